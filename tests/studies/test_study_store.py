"""Stored studies resume, grow, and never hold a value from other settings."""

import errno
import os
import shutil
import subprocess
import sys
from functools import partial, update_wrapper
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
import xarray as xr

import sparsekrylov as sk
from sparsekrylov.studies import pieces, worker
from sparsekrylov.studies.fingerprint import describe

STUDY = {"qubits": [3, 4], "seeds": 2, "T": [5], "V": [10], "measures": ["grade", "observability"]}
DATA = Path(__file__).parents[1] / "data"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "study.nc"


@pytest.fixture
def computed(monkeypatch):
    """The pieces that this process computes."""
    log, compute = [], worker._compute
    monkeypatch.setattr(worker, "_compute", lambda *x: log.append(x[-1]) or compute(*x))
    return log


def refused(study, out, message):
    before = out.read_bytes()
    with pytest.raises(ValueError, match=message):
        sk.run_study(study, out)
    assert out.read_bytes() == before


def test_only_what_is_new_is_computed(out, computed):
    sk.run_study(STUDY, out)
    written = out.stat().st_ino
    sk.run_study(STUDY, out)
    assert (len(computed), out.stat().st_ino) == (8, written)
    more = STUDY | {"qubits": [4, 2, 3], "seeds": 3, "measures": [*STUDY["measures"], "lanczos"]}
    found = sk.run_study(more, out)
    assert len(computed) == 27
    xr.testing.assert_equal(found, sk.run_study(more))
    assert not pieces.folder_of(out).exists()


def test_a_swept_parameter_may_gain_values(out, computed):
    sk.run_study(STUDY | {"parameters": {"h": [1, 2]}}, out)
    finer = STUDY | {"parameters": {"h": [1.0, 1.5, 2.0]}}
    found = sk.run_study(finer, out)
    assert len(computed) == 24
    xr.testing.assert_equal(found, sk.run_study(finer))


def test_asking_for_less_drops_nothing(out):
    whole = sk.run_study(STUDY, out)
    whole.assign(mine=whole.grade * 2).to_netcdf(out, engine="h5netcdf")
    out.chmod(0o600)
    part = sk.run_study(STUDY | {"qubits": [5], "seeds": [1], "measures": ["grade"]}, out)
    assert (part.grade.values.tolist(), "observability" in part) == ([[481]], False)
    kept = sk.load_study(out).sel(qubits=[3, 4])
    xr.testing.assert_equal(kept, whole.assign(mine=whole.grade * 2))
    assert out.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"T": [6]}, r"observability .* T was \[5.0\], and is now \[6.0\]"),
        ({"observables": ["X0"]}, "observables was"),
        ({"overlap": "sine"}, "overlap was"),
        ({"overlap": lambda F: F**2}, "overlap was"),
        ({"method": "sparse"}, "method was"),
        ({"model": "xxz"}, "model was"),
        ({"model": partial(sk.ising, h=1)}, "model was"),
        ({"parameters": {"h": 0.6}}, "h was"),
        ({"parameters": {"h": [0.5, 0.6]}}, "axes was.*Only a list can gain values"),
        ({"measures": {"grade": "zeno_time"}}, "function was"),
    ],
)
def test_changed_settings_are_refused(out, change, message):
    sk.run_study(STUDY, out)
    refused(STUDY | change, out, message)


def test_the_same_settings_in_other_words_are_not(out, computed):
    sk.run_study(STUDY, out)
    same = {
        "model": sk.ising,
        "parameters": {"h": 0.5},
        "T": 5.0,
        "method": "auto",
        "seeds": [1, 0],
    }
    assert sk.run_study(STUDY | same, out).seed.values.tolist() == [1, 0]
    assert len(computed) == 8


def test_changed_files_are_refused(out, tmp_path):
    H, O = sk.ising(3).toarray(), np.diag(np.arange(8.0))
    files = {"model": tmp_path / "H.npy", "observables": [tmp_path / "O.npy"]}
    study = STUDY | files | {"qubits": 3, "seeds": 1}
    np.save(tmp_path / "H.npy", H), np.save(tmp_path / "O.npy", O)
    sk.run_study(study, out)
    np.save(tmp_path / "O.npy", O**2)
    refused(study, out, "observables was")
    np.save(tmp_path / "O.npy", O)
    for changed in (H + np.diag([1e-10] + [0] * 7), H[::-1, ::-1], -H, 2 * H):
        np.save(tmp_path / "H.npy", changed)
        refused(study, out, "another Hamiltonian")
    np.save(tmp_path / "H.npy", H * (1 + 2e-16))  # as on a machine that rounds otherwise
    assert sk.run_study(study, out).missing == 0


@pytest.mark.parametrize("matrix_free", [False, True])
def test_a_changed_model_is_refused_even_for_new_seeds(out, matrix_free):
    field = [0.5]
    study = STUDY | {"model": lambda n, seed: sk.ising(n, field[0], seed, matrix_free=matrix_free)}
    sk.run_study(study, out)
    field[0] = 0.5001
    refused(study | {"seeds": [7]}, out, "another Hamiltonian")


SOURCE = """
import numpy as np
SCALE = {"a": 1}
class Helper:
    def twice(self, x): return 2 * x
def inner(x, power=3): return Helper().twice(x) ** power
def measure(H):
    import study_helpers
    return inner(H.dimension) * SCALE["a"] * np.ones(1)[0] + study_helpers.OFFSET
"""


@pytest.mark.parametrize(
    "edit", [("2 * x", "3 * x"), ("=3", "=4"), (": 1", ": 2"), ("ones", "zeros"), ("= 5", "= 60")]
)
def test_a_changed_function_is_refused(out, tmp_path, monkeypatch, computed, edit):
    def study(edit=("", "")):
        (tmp_path / "study_helpers.py").write_text("OFFSET = 5".replace(*edit))
        sys.modules.pop("study_helpers", None)
        exec(SOURCE.replace(*edit), namespace := {"__name__": "__main__"})
        return STUDY | {"measures": [namespace["measure"]]}

    monkeypatch.syspath_prepend(tmp_path)
    assert sk.run_study(study(), out).measure[0, 0] == 16**3 + 5
    sk.run_study(study(), out)
    assert len(computed) == 4
    refused(study(edit), out, "function was")


@pytest.mark.parametrize(
    "body",
    [
        "return cfg.scale",
        "return helper(cfg)",
        "return getattr(cfg, 'scale')",
        "return cfg.__dict__['scale']",
        "return helper(package.inner)",
        "return globals()['cfg'].scale",
        "import study_cfg as alias; return helper(alias)",
        "from study_cfg import scale; return scale",
    ],
)
def test_a_module_counts_however_it_is_read(out, monkeypatch, body):
    cfg, package = ModuleType("study_cfg"), ModuleType("study_package")
    cfg.scale, package.inner = 1, cfg
    monkeypatch.setitem(sys.modules, "study_cfg", cfg)
    namespace = {"__name__": "__main__", "cfg": cfg, "package": package}
    exec(f"def helper(c): return c.scale\ndef m(H): {body}", namespace)
    study = {"qubits": 2, "measures": [namespace["m"]]}
    assert sk.run_study(study, out).m == 1
    if "cfg.scale" in body:
        cfg.unrelated = 1
    assert sk.run_study(study, out).m == 1
    cfg.scale = 5
    refused(study, out, "function was")


@pytest.mark.parametrize("option", ["function", "labels", "swept", "options"])
def test_no_option_hides_the_code(out, option):
    def study(factor):
        function = eval(f"lambda H, {option}: {factor} * {option}", {"__name__": "__main__"})
        return {"qubits": 2, "measures": {"m": {"measure": function, option: 2}}}

    assert sk.run_study(study(1), out).m == 2
    refused(study(100), out, "function was")


def test_bound_keywords_and_kept_defaults_are_settings(out):
    def mine(H, x, seed=7):
        return x + seed

    def study(x):
        return {"qubits": 2, "measures": [update_wrapper(partial(mine, x=x), mine)]}

    assert sk.run_study(study(1), out).mine == 8
    refused(study(2), out, "function was")
    refused(study(1) | {"seeds": 2}, out, "own defaults was")


@pytest.mark.parametrize(
    "pair",
    [
        ({"complexity": {}}, {"complexity_entropy": lambda H: 42}),
        ({"lanczos": {"count": 5}}, {"m": {"measure": lambda H, n: n, "n": [0, 2, 4]}}),
        ({"ipc": {"noise": 0.1}}, {"m": {"measure": lambda H, degree: degree, "degree": [2]}}),
        ({"autocorrelation": {}}, {"times": lambda H: 1}),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_stored_name_is_not_taken(out, pair, order):
    first, second = (STUDY | {"qubits": 3, "times": [1, 2], "measures": x} for x in pair[::order])
    sk.run_study(first, out)
    refused(second, out, "both need the name")


def test_a_clash_that_only_a_result_shows_fails_its_pieces(out):
    sk.run_study({"qubits": 3, "measures": {"m": {"measure": lambda H, n: n, "n": [0, 2]}}}, out)
    with pytest.warns(sk.StudyWarning, match="both need the name n"):
        sk.run_study(
            {"qubits": 3, "measures": {"b": lambda H: sk.lanczos_coefficients(H, "Z0")}}, out
        )
    assert sk.load_study(out).m.values.tolist() == [[[0, 2]]]


def test_a_measure_owns_only_its_own_variables(out):
    study = {"qubits": 3, "times": [1, 2], "measures": ["pseudo_entropy"]}
    first = sk.run_study(study, out)
    with pytest.warns(sk.StudyWarning):
        sk.run_study(study | {"measures": {"pseudo": lambda H: 1 / 0}}, out)
    assert sk.run_study(study | {"measures": {"pseudo": lambda H: 1}}, out).pseudo == 1
    xr.testing.assert_equal(sk.run_study(study, out), first)


def test_shards_end_alike_if_a_size_cannot_be_planned(out):
    measures = {"zeno_time": {}, "lanczos": {"method": "sparse"}}
    study = {"qubits": [3, 8], "memory_limit": "3MB", "measures": measures}
    with pytest.warns(sk.StudyWarning, match="lanczos at qubits 8"):
        sk.run_study(study, out, shard="1/2")
    with pytest.warns(sk.StudyWarning, match="lanczos at qubits 8"):
        whole = sk.run_study(study)
    xr.testing.assert_equal(sk.run_study(study, out, shard="2/2"), whole)


def test_a_malformed_piece_is_computed_again(out):
    study = {"qubits": 3, "seeds": 2, "measures": ["zeno_time"]}
    sk.run_study(study, out, shard="0/2")
    (path,) = pieces.folder_of(out).iterdir()
    good = path.read_text()
    edits = [('"parts"', '"prts"'), ('="', '!"'), ("<f8", "<f9"), ("<f8", "<i8"), ("seed", "x")]
    for text in ("{}", "null", "[]", *(good.replace(*edit) for edit in edits)):
        path.write_text(text)
        assert pieces.read_piece(path) is None
        assert sk.load_study(out).missing == 1
    out.unlink()
    xr.testing.assert_equal(sk.run_study(study, out), sk.run_study(study))


def test_a_saved_selection_opens_and_resumes_if_its_pieces_are_whole(out):
    study = STUDY | {"T": [5, 6], "measures": ["observability", "lanczos"]}
    whole = sk.run_study(study)
    whole.sel(qubits=[3]).to_netcdf(out, engine="h5netcdf")
    xr.testing.assert_equal(sk.load_study(out), whole.sel(qubits=[3]))
    xr.testing.assert_equal(sk.run_study(study, out), whole)
    cuts = [whole.sel(x) for x in ({"T": [5]}, {"n": [1, 2]}, {"qubits": 3})]
    for cut in (*cuts, whole.transpose(), whole.drop_vars("lanczos")):
        cut.to_netcdf(out, engine="h5netcdf")
        xr.testing.assert_equal(sk.load_study(out), cut)
        refused(study, out, "cut or rearranged")


def test_a_function_may_keep_its_own_records(out):
    calls = []

    def size(H):
        calls.append(H.dimension)
        return H.dimension

    for seeds in (1, 2, 3):
        sk.run_study(STUDY | {"measures": [size], "seeds": seeds}, out)
    assert calls == [8, 16] * 3


def test_a_stated_version_stands_for_the_code(out):
    for value, seeds in ((1, 1), (2, 2)):
        measures = {"mine": {"measure": lambda H, value=value: value, "version": 1}}
        found = sk.run_study(STUDY | {"measures": measures, "seeds": seeds}, out)
    assert found.mine.values.tolist() == [[1, 2], [1, 2]]


def test_digests_are_the_same_in_every_process():
    code = """
import numpy as np, sparsekrylov as sk, threading
from sparsekrylov.studies.fingerprint import describe
held = sk.ising(3), sk.System(sk.ising(2)), np.random.default_rng(0), threading.Lock()
print(describe(lambda x: x in {"a", "b", "c"} and held))"""
    environments = (os.environ | {"PYTHONHASHSEED": seed} for seed in "12")
    found = {subprocess.check_output([sys.executable, "-c", code], env=x) for x in environments}
    assert len(found) == 1
    assert describe(sk.ising(3)) != describe(sk.ising(3, seed=1))


def test_failures_are_reported_and_retried(out, tmp_path, computed):
    def fragile(H, seed):
        if seed == 1 and not (tmp_path / "mended").exists():
            raise RuntimeError("no luck")
        return seed

    study = STUDY | {"qubits": [3, 4, 70], "measures": ["grade", fragile]}
    with pytest.warns(sk.StudyWarning, match=r"(?s)5 pieces failed.*no luck \(in fragile"):
        sk.run_study(study, out)
    found = sk.load_study(out)
    np.testing.assert_array_equal(found.grade[:, 1], [25, 113, np.nan])
    assert "MemoryError" in found.grade_failure.sel(qubits=70, seed=0).item()
    (tmp_path / "mended").touch()
    computed.clear()
    found = sk.run_study(study | {"qubits": [3, 4]}, out)
    assert (len(computed), found.missing, "fragile_failure" in found) == (2, 0, False)


def test_results_that_do_not_fit_together_fail_alone(out):
    def uneven(H, seed):
        return np.ones((2,) * seed)

    with pytest.warns(sk.StudyWarning, match=r"(?s)2 pieces failed.*shape \(2,\) does not fit"):
        sk.run_study(STUDY | {"measures": [uneven, "grade"]}, out)
    np.testing.assert_array_equal(sk.load_study(out).uneven, [[1, np.nan]] * 2)


def test_axes_of_texts_and_flags_grow(out):
    for overlap, periodic in ((["sine"], [True]), (["fidelity"], [False, True])):
        changes = {"model": "xxz", "overlap": overlap, "parameters": {"periodic": periodic}}
        sk.run_study(STUDY | changes, out)
    found = sk.load_study(out).sel(qubits=4, seed=0, T=5, V=10, periodic=True)
    for overlap in ("sine", "fidelity"):
        direct = sk.observability(sk.xxz(4, periodic=True), "Z0", 5, 10, overlap)
        assert found.observability.sel(overlap=overlap).item() == pytest.approx(direct.value)


def test_a_measure_without_results_may_be_mended(out):
    with pytest.warns(sk.StudyWarning, match="must return a number"):
        sk.run_study(STUDY | {"measures": {"grade": {}, "mine": lambda H: None}}, out)
    assert sk.run_study(STUDY | {"measures": {"mine": lambda H: 1}}, out).mine.sum() == 4


@pytest.mark.parametrize("room", [0, 1, 4, 9])
def test_a_full_disk_damages_nothing(out, monkeypatch, computed, room):
    first = sk.run_study(STUDY, out)
    more, writes = STUDY | {"seeds": 4}, iter(range(100))

    def filling(path, *args, **options):
        file = open(path, *args, **options)  # noqa: PTH123, SIM115
        if next(writes) >= room:
            with file:
                file.write(b"{")
            raise OSError(errno.ENOSPC, "No space left on device")
        return file

    with monkeypatch.context() as patch:
        patch.setattr(pieces, "open", filling, raising=False)
        with pytest.raises(OSError, match="No space left"):
            sk.run_study(more, out)
    kept = sk.load_study(out)
    xr.testing.assert_equal(kept.sel(seed=[0, 1]), first)
    computed.clear()
    found = sk.run_study(more, out)
    assert len(computed) == 8 - max(room - 1, 0)
    xr.testing.assert_equal(found, sk.run_study(more))


def test_the_run_stores_pieces_for_workers_that_cannot(out, monkeypatch):
    def peek(H):
        return 12 - sk.load_study(out).missing

    monkeypatch.setattr(worker, "_stored", lambda *_: False)
    found = sk.run_study(STUDY | {"measures": [*STUDY["measures"], peek]}, out)
    assert found.peek.values.tolist() == [[2, 5], [8, 11]]


def test_loose_pieces_count_only_if_whole_and_of_these_settings(out, computed):
    sk.run_study(STUDY, out, shard="0/2")
    out.unlink()
    files = sorted(pieces.folder_of(out).iterdir())
    cut = next(path for path in files if pieces.read_piece(path).name == "grade")
    cut.write_bytes(cut.read_bytes()[:-9])
    computed.clear()
    found = sk.run_study(STUDY | {"T": [6]}, out)
    assert len(computed) == 7
    xr.testing.assert_equal(found, sk.run_study(STUDY | {"T": [6]}))
    assert len(list(pieces.folder_of(out).iterdir())) == 2


def test_other_files_are_left_alone(out):
    xr.Dataset({"mine": 1}).to_netcdf(out, engine="h5netcdf")
    refused(STUDY, out, "not a stored study")
    sk.run_study(STUDY).assign_attrs(format_version=2).to_netcdf(out, engine="h5netcdf")
    refused(STUDY, out, "format version 2")
    out.write_bytes(out.read_bytes()[:3000])
    refused(STUDY, out, "damaged")


def test_format_1_opens_whole_and_resumes(tmp_path, computed):
    """Release 0.1 wrote the files in data/format-1. They must never be written again."""
    out = shutil.copytree(DATA / "format-1", tmp_path / "copy") / "study.nc"
    old = sk.load_study(out)
    assert (old.format_version, len(old.data_vars), old.missing) == (1, 19, 20)
    assert xr.load_dataset(out).missing == 24
    at = old.sel(qubits=4, seed=0, observable="Z0", V=10, noise=1e-3)
    assert (at.grade_lower.sel(h=1), at.grade_upper.sel(h=1)) == (100, 113)
    assert at.observability_method.sel(h=1) == "stochastic"
    for stored, expected in [
        (at.observability.sel(h=1, T=5), 7.62335597),
        (at.observability_error.sel(h=1, T=5), 1.64173749),
        (at.lanczos.sel(h=1), [1.47577296, 3.22803018, 3.40917128]),
        (at.ipc.sel(h=0.5, T=10), 9.9907799),
        (at.ipc_by_degree.sel(h=0.5, T=10, degree=1).round(4), 4.0068),
    ]:
        np.testing.assert_allclose(stored, expected, rtol=1e-8)
    whole = sk.run_study(out.with_suffix(".toml"), out)
    assert (len(computed), whole.missing) == (20, 0)
    xr.testing.assert_equal(whole.lanczos.where(old.lanczos.notnull()), old.lanczos)


def test_format_1_keeps_complex_values_failures_and_sketches(tmp_path):
    out = shutil.copytree(DATA / "format-1", tmp_path / "copy") / "own.nc"
    old = sk.load_study(out).sel(qubits=2)
    np.testing.assert_allclose(old.phase.sel(seed=0), np.exp(1j * np.arange(4)))
    assert old.phase_failure.sel(seed=1).item().startswith("RuntimeError: no luck")
    study = {"qubits": 2, "seeds": 2, "measures": ["heisenberg_time"]}
    refused(study | {"model": partial(sk.ising, h=0.6)}, out, "model")
    same = sk.run_study(study | {"model": lambda n, seed: sk.ising(n, seed=seed)}, out)
    np.testing.assert_array_equal(same.heisenberg_time[0], old.heisenberg_time)
