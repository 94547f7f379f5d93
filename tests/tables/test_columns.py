"""An index, an identifier or a label never becomes a qubit unnoticed."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import sparsekrylov as sk

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.random((24, 2)).round(6), columns=["a", "b"])
BITS, COUNT, CODES = np.arange(24) % 2, np.arange(24), RNG.permutation(9000)[:24] + 1000


def first(name, values):
    return pd.concat([pd.Series(values, name=name), DATA], axis=1)


@pytest.fixture
def save(tmp_path):
    def save(text):
        (path := tmp_path / "data.csv").write_text(text)
        return path

    return save


@pytest.mark.parametrize(
    "frame",
    [
        *(first(name, CODES) for name in ("", "Unnamed: 0", "ID", "Sample code number", "patient")),
        *(first(name, COUNT // 3) for name in ("", "index", "PatientID", "subject_id", "level_0")),
        *(DATA.assign(**{name: BITS}) for name in ("y", "Outcome", "class_label")),
        DATA.assign(quality=COUNT % 4 + 3),
    ],
)
def test_a_plain_index_or_label_is_left_out_with_a_warning(save, frame):
    with pytest.warns(sk.TableWarning, match="no feature"):
        np.testing.assert_array_equal(sk.read_table(save(frame.to_csv(index=False))).X, DATA)
    with pytest.warns(sk.TableWarning, match="no feature"):
        np.testing.assert_array_equal(sk.minmax_scale(frame), sk.minmax_scale(DATA.to_numpy()))


@pytest.mark.parametrize(
    "text", ['"a" "b"\n"7" 0.5 2\n"3" 1.5 4\n', '"","a","b"\n"7",0.5,2\n"3",1.5,4']
)
def test_the_row_names_of_R(save, text):
    with pytest.warns(sk.TableWarning, match="index"):
        assert sk.read_table(save(text)).X.tolist() == [[0.5, 2], [1.5, 4]]


@pytest.mark.parametrize(
    ("frame", "header", "role"),
    [
        *((DATA.assign(c=y), False, "label") for y in (BITS, 2 * BITS - 1, COUNT % 3 + 1)),
        (first("c", 3 - COUNT // 8), False, "label"),
        (DATA.assign(y=DATA.a**2), True, "label"),
        (DATA.assign(Type=COUNT % 3), True, "label"),
        (first("X", COUNT + 1), True, "index"),
        (first("n", RNG.permutation(24)), True, "index"),
        (first("patient", COUNT // 3), True, "index"),
        (first("n", COUNT % 12), False, "index"),
        (first("n", CODES), False, "identifier"),
    ],
)
def test_a_doubt_names_the_option_that_decides(save, frame, header, role):
    path = save(frame.to_csv(index=False, header=header))
    with pytest.raises(ValueError, match=f"may be \\w+ {role}.*--(no-label|exclude)"):
        sk.read_table(path, header=header)
    np.testing.assert_array_equal(sk.read_table(path, "*", header=header).X, frame)
    with pytest.raises(ValueError, match=f"may be \\w+ {role}.*to_numpy"):
        sk.feature_entropy(frame if header else pd.DataFrame(frame.to_numpy()), "angle")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "frame",
    [
        DATA.set_axis(["x", "y"], axis=1),
        pd.DataFrame({"x": COUNT // 4, "y": COUNT % 4, "height": DATA.a}),
        first("price", CODES).assign(refractive_index=DATA.a + 1, NO=DATA.b, age=COUNT % 7 + 30),
    ],
)
def test_measurements_stay_features(save, frame):
    np.testing.assert_array_equal(sk.read_table(save(frame.to_csv(index=False))).X, frame)
    np.testing.assert_array_equal(sk.minmax_scale(frame), sk.minmax_scale(frame.to_numpy()))


@pytest.mark.parametrize("frame", [first("Wine", COUNT // 8 + 1), DATA.assign(smoker=BITS)])
def test_class_codes_under_any_name_are_pointed_out(save, frame):
    with pytest.warns(sk.TableWarning, match="may be a label"):
        np.testing.assert_array_equal(sk.read_table(save(frame.to_csv(index=False))).X, frame)


def test_a_label_in_a_frame_or_a_file_is_used(save):
    frame, expected = DATA.assign(y=BITS), sk.compare_feature_maps(DATA, BITS, "angle")
    other = DATA.assign(smoker=BITS)
    for data in [(frame,), (save(frame.to_csv()),), (other, other.smoker)]:
        with pytest.warns(sk.TableWarning):
            pd.testing.assert_frame_equal(sk.compare_feature_maps(*data, maps="angle"), expected)


def test_a_frame_may_hold_its_label_as_text():
    frame = DATA.assign(species=np.array(["cat", "dog"])[BITS])
    expected = sk.compare_feature_maps(DATA, BITS, "angle")
    pd.testing.assert_frame_equal(sk.compare_feature_maps(frame, maps="angle"), expected)


def test_whole_numbers_above_fractions_may_be_names(save):
    with pytest.raises(ValueError, match="names or data"):
        sk.read_table(save("2,1,3\n" + DATA.assign(c=DATA.a * 3).to_csv(index=False, header=False)))


def test_a_binary_file_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "<workbook/>")
    np.save(tmp_path / "data.npy", DATA)
    for name, message in [("data.xlsx", "workbook.*CSV"), ("data.npy", ".npy file.*CSV")]:
        with pytest.raises(ValueError, match=message):
            sk.read_table(tmp_path / name)
