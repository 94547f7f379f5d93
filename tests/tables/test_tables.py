"""Data files as people save them, and the command `entropy`."""

import csv
import json
import os
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sparsekrylov as sk
from sparsekrylov.cli import main

CLEAN = "a,b,c,class\n1.5,-2,1200.25,yes\n0.25,3,7,no\n4,5.125,-0.5,yes\n2,1e-3,8,no\n"
X = [[1.5, -2, 1200.25], [0.25, 3, 7], [4, 5.125, -0.5], [2, 1e-3, 8]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)
FIRES = os.environ.get("SPARSEKRYLOV_FOREST_FIRES", "")


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text, **options):
        Path("data.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", sk.TableWarning)
            return sk.read_table("data.csv", **options)

    return read


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (CLEAN, ""),
        (EUROPEAN, ""),
        (EUROPEAN.replace("1200", "1.200"), ""),
        (EUROPEAN.replace("1200", "1\N{NO-BREAK SPACE}200").replace(";", "\t"), ""),
        (CLEAN.replace("1200.25", '"1,200.25"'), ""),
        ("\n".join('"' + line.replace(";", '","') + '"' for line in EUROPEAN.split()), ""),
        *((CLEAN.replace(",", delimiter), "") for delimiter in ("\t", ";", "|", "  ", " , ")),
        *((CLEAN.replace("\n", end), "") for end in ("\r\n", "\r", "\n\n", ",,\n", "\n,,,\n")),
        ("\ufeff" + CLEAN.replace("-", "\N{MINUS SIGN}"), ""),
        (CLEAN.replace(HEADER, HEADER.upper()), ""),
        ("sep=;\n" + EUROPEAN, "title: line 1"),
        ("Fires, 2012\n" + CLEAN, "title: line 1"),
        ("Fires, Bejaia, June, 2012\n" + CLEAN, "title: line 1"),
        ("One, two, three, four, five\n" + CLEAN, "title: line 1"),
        ("Fires;;;\nRows;4;;\n;;;\n" + EUROPEAN, "title: lines 1, 2"),
        (CLEAN + "\nSource: a survey\n", "line 7"),
        (CLEAN.replace("4,5", "# checked\n4,5"), "line 4"),
        (CLEAN.replace("4,5", f"{HEADER}\n4,5"), "line 4"),
        (CLEAN + "\nSecond\n" + CLEAN, "first of 2 tables"),
        (CLEAN + "\np,q,r,s,t\n" + "1,2,3,4,5\n" * 9, "first of 2 tables"),
        (CLEAN.replace("8,no", "8,No"), "'No' is read as 'no'"),
        (pd.DataFrame(X, columns=[*"abc"]).assign(Class=["yes", "no"] * 2).to_csv(), "index"),
        ("day," + CLEAN.strip().replace("\n", "\n01.06.2012,"), "'day' holds text"),
        ("\n".join("," + line for line in CLEAN.split()), "is empty"),
    ],
)
def test_files_that_mean_the_same(read, text, note):
    table = read(text)
    np.testing.assert_array_equal(table.X, X)
    assert [name.lower() for name in table.features] == ["a", "b", "c"]
    assert table.y.tolist() == ["yes", "no"] * 2
    assert note in " ".join(table.notes) and bool(note) == bool(table.notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (HEADER, "no row holds a number"),
        (CLEAN.replace("3,7", "3 7"), "line 3 has 3 cells"),
        (CLEAN.replace("1.5", "1,5"), "line 2 has 5 cells"),
        (CLEAN.replace(".", ","), "line 1 has too few cells.*decimal marks"),
        (CLEAN.replace("1.5,", ""), "line 2 has 3 cells"),
        *(
            (CLEAN.replace("1.5", bad), "line 2, column 'a'")
            for bad in ("", "NaN", "x", "1e999", "1_5", "5%")
        ),
        (CLEAN.replace("0.25,3,7", "x,y,z"), "line 3, column 'a'"),
        (CLEAN.replace("8,no", "8,"), "line 5 has no label"),
        (CLEAN.replace("3,7,no", '3,7,"no'), "line 3: a quotation mark"),
        (CLEAN + "Total,6,7,\n", "line 6 looks like a summary"),
        (f"{HEADER}\nm,s,kg,text\n{BODY}", "lines 1 and 2 both"),
        (EUROPEAN.replace("\n0,25", "\n0.25"), "line 3.*decimal mark is ','"),
        ("a;b\n1,234;5\n2;6", "line 2: '1,234' may have"),
        ("a;b\n1.234;5\n2;6", "line 2: '1.234' may have"),
        ("a\n1,5\n2,25\n", "commas are both"),
        ("0,1,2\n0.5,3,1\n", "names or data"),
        ("a,label,class\n1,2,3", "may be the label"),
        (CLEAN.encode("utf-16"), "encoding"),
        (CLEAN.replace("no", "nö").encode("cp1252"), "encoding"),
    ],
)
def test_files_that_are_wrong_or_ambiguous(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_options_settle_doubts(read):
    assert read("a;b\n1,234;5", decimal=",").X.tolist() == [[1.234, 5]]
    assert read("a;b\n1,234;5", decimal=".").X.tolist() == [[1234, 5]]
    assert read("a\n1,5\n", delimiter=";").X.tolist() == [[1.5]]
    assert read("0,1\n0.5,3", header=True).X.tolist() == [[0.5, 3]]
    assert read("0,1\n0.5,3", header=False).X.tolist() == [[0, 1], [0.5, 3]]
    assert read("name,2020,2021\n1,2,3\n4,5,6", header=True).features == ("name", "2020", "2021")
    np.testing.assert_array_equal(read(BODY).X, X)
    np.testing.assert_array_equal(read(CLEAN.encode("utf-16"), encoding="utf-16").X, X)


@pytest.mark.parametrize("delimiter", ",;\t| ")
@pytest.mark.parametrize("decimal", ".,")
def test_every_way_to_save_numbers(read, delimiter, decimal):
    rng = np.random.default_rng(0)
    marks, sizes = ["", "," if decimal == "." else ".", " "], [10, 1e3, 1e5, 1e8, [10, 1e3, 1e7]]
    for header, label, group, size, width in product([0, 1], [0, 1], marks, sizes, [2, 3]):
        values = (rng.uniform(-0.2, 1, (12, 3)) * size).round(digits := rng.choice([1, 2, 4]))
        spelling = str.maketrans({".": decimal, ",": group})
        lines = [[*"abc"[:width], "kind"]] * header + [
            [*(f"{x:,.{digits}f}".translate(spelling) for x in row[:width]), "uv"[k % 2]]
            for k, row in enumerate(values)
        ]
        text = "\n".join(
            delimiter.join(f'"{c}"' if delimiter in c else c for c in line[: width + label])
            for line in lines
        )
        table = read(text)
        np.testing.assert_array_equal(table.X, values[:, :width], text)
        assert (table.y is not None) == label and table.lines[0] == 1 + header


TWO_TABLES = "First\na,b\n" + "1.5,2\n" * 10 + "\nSecond\nc,d,e\n" + "1,2.5,3\n" * 40


@pytest.mark.parametrize(
    ("text", "options", "names", "expected"),
    [
        ("a\tb\n5,1\t350,2\n4,9\t300,1\n", {}, "a b", [[5.1, 350.2], [4.9, 300.1]]),
        ("a\tb\n1,234.5\t2,345.5\n", {}, "a b", [[1234.5, 2345.5]]),
        ("RI,Na,Mg,Type\n1.52,13.6,4.4,1\n", {}, "RI Na Mg Type", [[1.52, 13.6, 4.4, 1]]),
        ("Na,Mg\n13.6,4.4\n", {"header": True}, "Na Mg", [[13.6, 4.4]]),
        ("a,NA,c\n1,2,3\n", {}, "a NA c", [[1, 2, 3]]),
        ("NA,null\n1,2\n", {"header": True}, "NA null", [[1, 2]]),
        ("Site,Bejaia\nRows,4\n" + CLEAN, {"table": 2}, "a b c", X),
        ("a,b,2020\n1,2,3\n", {"header": True}, "a b 2020", [[1, 2, 3]]),
        (",0,1\n0,1.5,2\n1,3,4\n", {}, "0 1", [[1.5, 2], [3, 4]]),
        ("name,400.5,450.5\ns1,0.1,0.2\n", {"header": True}, "400.5 450.5", [[0.1, 0.2]]),
        (",2.5\n1,2\n", {"header": False, "features": "2"}, "2", [[2.5], [2]]),
        (TWO_TABLES, {"table": 1}, "a b", [[1.5, 2]] * 10),
        (TWO_TABLES, {"table": 2}, "c d e", [[1, 2.5, 3]] * 40),
        ("a,b\n1,2\n\nc,d,e\n" + "1,2,3\n" * 9, {"table": 1}, "a b", [[1, 2]]),
        ("k,v\nx,1\ny,2\n\nc,d,e\n" + "1,2,3\n" * 9, {"table": 1}, "v", [[1], [2]]),
        ("a,b\n1,2\n3,4\n\nTable 2: May, 2019\nc,NA,e\n5,6,7", {"table": 2}, "c NA e", [[5, 6, 7]]),
        ("# made by me, in May\na,b\n1,2\n3,4\n", {}, "a b", [[1, 2], [3, 4]]),
        ("#made by me, in May\na,b\n1,2\n3,4\n", {}, "a b", [[1, 2], [3, 4]]),
        ("# generated 2024 05 01\n1.5 2 3\n3 4 5\n", {}, "1 2 3", [[1.5, 2, 3], [3, 4, 5]]),
        ("a,b,c\n1,2,3\n# day 2, 14\n7,8,9\n", {}, "a b c", [[1, 2, 3], [7, 8, 9]]),
        ("# Run 1\n# a b\n1.0e+00 2.0e+00\n", {}, "a b", [[1, 2]]),
        ("# a,b\n1.0e+00,2.0e+00\n# end; 1, 2, 3\n", {}, "a b", [[1, 2]]),
        ("a,b\n1,2\n3,4\n\nSource: UCI, 2019\n", {}, "a b", [[1, 2], [3, 4]]),
        ("k,v\nx,2\ny,4\n\nSource: UCI, 2019\n", {}, "v", [[2], [4]]),
        ("a,b,c\n1,2,3\n\nFrom UCI, 2019\n", {"rows": [0]}, "a b c", [[1, 2, 3]]),
        ("x y\n1 2\n3 4\n\nSource: UCI, 2019\n", {}, "x y", [[1, 2], [3, 4]]),
        ("My data\nname a b\nx 1 2\ny 3 5\n", {}, "a b", [[1, 2], [3, 5]]),
        ("Fires, 2012\na;b\n1;2\n", {}, "a b", [[1, 2]]),
        ("#,a,b\n1,2,3\n2,5,6\n", {}, "a b", [[2, 3], [5, 6]]),
        ("id,a,b\n#1,2,3\n#x,5,6\n", {}, "a b", [[2, 3], [5, 6]]),
        ("name,a\nAnn,1\nMax,2\n", {}, "a", [[1], [2]]),
    ],
)
def test_headers_comments_and_tables(read, text, options, names, expected):
    table = read(text, **options)
    assert (table.features, table.X.tolist()) == (tuple(names.split()), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *(
            (text, "line 1 may be names.*--header")
            for text in [
                "name,400.5,450.5,500.5\ns1,0.1,0.2,0.3\ns2,0.2,0.3,0.5\n",
                "country,2020,2019,2018\nA,2500,2000,1500\nB,1000,900,2800\n",
                "400.5,450.5,500.5,class\n0.1,0.2,0.3,a\n0.2,0.1,0.3,b\n",
                "400.5,372.1,500.2\n0.1,0.2,0.3\n0.2,0.1,0.4\n",
                "0.5,0.2,kind\n" + "0.1,0.3,a\n0.6,0.1,b\n" * 2,
                *(f"{bad},2.5,4.4\n1.1,2,3\n4.5,5,6\n" for bad in ("", "n.a.", "2.5x", "x", "?")),
                *(f"{bad}\n1.1,2,3\n4.5,5,6\n" for bad in ("1.5,,", "1.5,2,", "NA,NA,NA")),
                "NA,x,y\n1.5,x,y\n2.5,x,y\n",
            ]
        ),
        ("a,b,c\nx,1.5,2\ny,3,4\n\ncountry,2021,2022\nx,5,6\n", "line 5 may be names"),
        ("A, b, c, d\nname,400.5,450.5,500.5\ns1,.1,.2,.3\ns2,.3,.1,.2\n", "line 2 may be names"),
        ("a,b,c\n1,2,3\n#day 2, 14\n7,8,9\n", "line 3 has 2 cells"),
        ("a,b,2020\n1,2,3\n", "line 1 may be names.*--header"),
        ("a,b,c\n1,2,3\n\nFrom UCI, 2019\n", "line 4 has 2 cells.*--rows"),
        ("Site,Bejaia\nRows,4\nYear,2012\n" + CLEAN, "may be notes.*--table"),
        ("26,28\n4,07\n126,53\n", "decimal marks.*--delimiter.*--no-header"),
        ("2.5x,yes\n1,yes\n2,no\n", "line 1 may be names"),
        ("a,b,c\n1,2,3\n#1,2,3\n4,5,6\n", "line 3, column 'a'"),
        ("a,b,c\n1,2,3\n#N/A,#N/A,#N/A\n4,5,6\n", "line 3, column 'a'"),
        ("Site,Bejaia\nRows,4\nYear,2012\n\n" + CLEAN, "may be notes.*--table"),
        (CLEAN.replace("8,no", "8,NA"), "line 5 has no label.*'NA'"),
        (CLEAN + "Mean,1,2,\nSD,1,2,\n", "line 6 looks like a summary"),
        ("k,v\nx,1\ny,3\nMean,2\nSD,1\n", "line 4 looks like a summary"),
        ("k,v\nx,1\ny,3\nMin,1\nMax,3\n", "line 4 looks like a summary"),
    ],
)
def test_no_row_is_guessed_away(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_a_workbook_reads_as_its_text_does(tmp_path):
    frame = pd.DataFrame(X, columns=[*"abc"]).assign(species=["NA1", "no"] * 2)
    with pd.ExcelWriter(path := tmp_path / "data.xlsx") as book:
        frame.to_excel(book, sheet_name="raw", startrow=2)
        book.sheets["raw"]["A1"] = "A title"
        pd.DataFrame({"u": [1.234, 5.678], "v": [2, 3]}).to_excel(book, sheet_name="B", index=False)
    with pytest.warns(sk.TableWarning, match="first of the sheets|index"):
        table = sk.read_table(path)
    assert (table.X.tolist(), table.label, table.lines.tolist()) == (X, "species", [4, 5, 6, 7])
    for decimal in (None, ".", ","):
        assert sk.read_table(path, sheet="B", decimal=decimal).X.tolist() == [
            [1.234, 2],
            [5.678, 3],
        ]
    for options, message in [({"sheet": "C"}, "'raw', 'B'"), ({"delimiter": ";"}, "for text")]:
        with pytest.raises(ValueError, match=message):
            sk.read_table(path, **options)


def test_labels(read):
    def column(name, *cells):
        return read(f"a,{name}\n" + "".join(f"{k}.5,{cell}\n" for k, cell in enumerate(cells)))

    assert column("class", 1, "1.0", 0, "0.0").y.tolist() == ["1", "1", "0", "0"]
    assert column("class", "None", "Na", "+", "-").y.tolist() == ["None", "Na", "+", "-"]
    assert "taken for the label" in column("flag", *["TRUE", "FALSE"] * 2).notes[0]
    assert column("kind", "cat", "dog", "Cat", "dog").y.tolist() == ["cat", "dog"] * 2
    assert column("age", *["10-19", "20-29"] * 2).label == "age"
    for cells in (["2020-01-01", "2020-01-02"] * 2, ["1-May", "2-May"] * 2, ["", "", "ok", ""]):
        table = column("other", *cells)
        assert table.y is None and "'other' holds text" in table.notes[0]
    assert read("a,kind,notes\n1,u,\n2,v,ok\n3,u,\n4,v,\n").label == "kind"
    assert read("a,site,species\n" + "1.5,u,p\n2.5,v,q\n" * 2).label == "species"


def test_choosing_columns_and_rows(read):
    table = read(CLEAN.replace("\n0.25,", "\n"), features=["C", " a"], label="B", rows=[3, 0])
    assert (table.X.tolist(), table.y.tolist()) == ([[8, 2], [1200.25, 1.5]], ["1e-3", "-2"])
    assert table.lines.tolist() == [5, 2]
    assert read(CLEAN, exclude="a,b", rows=slice(1, 3)).X.tolist() == [[7], [-0.5]]
    with pytest.warns(sk.TableWarning, match="'class' holds text"):
        assert sk.read_table("data.csv", label=False).y is None
    assert read(CLEAN + "\nMore\np,q\n1,2\n", table=2).X.tolist() == [[1, 2]]
    for options, message in [
        ({"features": "clas"}, "did you mean 'class'"),
        ({"features": "a,class"}, "'yes' is not a finite number"),
        ({"features": "a", "label": "a"}, "both"),
        ({"rows": [4]}, "4 rows"),
        ({"rows": 2}, "a slice or a list"),
        ({"table": 2}, "at most 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            read(CLEAN, **options)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    risky = ["=1+1", "+a", "-1", "@x", "\t=1", "007", "3/4", "1e5", "TRUE", "SEPT2"]
    sk.write_table(tmp_path / "out.csv", pd.DataFrame({"=a": [*risky, "fire", "12"], "b": -1.5}))
    header, *rows = csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert header == ["'=a", "b"]
    assert rows == [[text, "-1.5"] for text in [*(f"'{r}" for r in risky), "fire", "12"]]
    with pytest.raises(ValueError, match="written as CSV"):
        sk.write_table(tmp_path / "out.xlsx", pd.DataFrame({"a": [1]}))


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["entropy", *arguments])
    return stop.value.code, *capsys.readouterr()


def test_the_command(read, capsys):
    read(EUROPEAN.replace("yes", r"=$\x$").replace("no", "_no"))
    code, out, _ = run(capsys, "data.csv", "--map", "IQP", "--json", "--out", "rows.csv")
    document, expected = json.loads(out), sk.feature_entropy(sk.minmax_scale(X), "iqp", "unit")
    assert (code, document["rows"], document["maps"][0]["qubits"]) == (0, 4, 3)
    assert [row["re_S"] + 1j * row["im_S"] for row in document["values"]] == expected.tolist()
    written = pd.read_csv("rows.csv")
    np.testing.assert_allclose(written["im_S"], expected.imag)
    assert written["label"].tolist() == [r"'=$\x$", "_no"] * 2
    assert written["line"].tolist() == [2, 3, 4, 5]
    assert Path("entropy.png").stat().st_size > 10_000
    code, out, _ = run(capsys, "data.csv", "--features", "a,B", "--rows", "2-4", "--map", "angle")
    assert code == 0
    assert all(text in out for text in ("3 rows", "min-max", "No accuracy", "entropy-2.png"))
    assert "1 row, on line 4." in run(capsys, "data.csv", "--rows", "3-3", "--map", "angle")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "no file missing.csv"),
        (["data.csv", "--out", "./data.csv"], "would overwrite the input"),
        (["data.csv", "--out", "nowhere/rows.csv"], "cannot write"),
        (["data.csv", "--rows", "3"], "write 1-3 for the first 3 rows, or 3-3"),
        (["data.csv", "--map", "zz"], "'iqp'"),
        (["data.csv", "--scale", "unit"], "[0, 1]"),
    ],
)
def test_the_commands_errors(read, capsys, arguments, message):
    read(CLEAN)
    code, out, error = run(capsys, *arguments)
    assert (code, out) == (1, "") and message in error
    assert os.listdir() == ["data.csv"] and Path("data.csv").read_text() == CLEAN  # noqa: PTH208


@pytest.mark.skipif(not Path(FIRES).is_file(), reason="SPARSEKRYLOV_FOREST_FIRES names no file")
def test_the_algerian_forest_fires():
    table = sk.read_table(FIRES, table=1)
    assert table.X.shape == (122, 13) and np.count_nonzero(table.y == "fire") == 59
    assert (sk.compare_feature_maps(table.X, table.y)["kernel_mean"] < 0.99).all()
    with pytest.raises(ValueError, match="line 171 has 13 cells"):
        sk.read_table(FIRES, table=2)


def long_table(rows=400):
    """Long enough for pandas to convert it, and for its middle to need no look."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, 3)) * 10.0 ** rng.integers(-30, 30, (rows, 3))
    return values, ["a,b,c", *(",".join(map(repr, row)) for row in values.tolist())]


@pytest.mark.parametrize("marks", [",.", ";,", "\t.", " .", "|,"])
def test_a_long_table_is_read_to_the_last_bit(read, marks):
    values, lines = long_table()
    table = read("\n".join(lines).translate(str.maketrans(",.", marks)))
    np.testing.assert_array_equal(table.X, values)


@pytest.mark.parametrize("remark", ["# restart,2", "a,b,c", ""])
def test_a_remark_deep_in_a_long_table_is_no_row(read, remark):
    values, lines = long_table()
    table = read("\n".join([*lines[:200], remark, *lines[200:]]))
    np.testing.assert_array_equal(table.X, values)
    assert table.lines.tolist() == [*range(2, 201), *range(202, 403)]


@pytest.mark.parametrize(
    "bad",
    [
        *("1,2", "1,2,3,4", "1,,3", "x,y,z", "Source: 1,2,3"),
        *(f"1,{cell},3" for cell in ["inf", "1e999", "NA", "True", "1e", "1d5", "0x1", "1_0"]),
    ],
)
def test_a_bad_row_deep_in_a_long_table_is_named(read, bad):
    lines = long_table()[1]
    with pytest.raises(ValueError, match="line 201"):
        read("\n".join([*lines[:200], bad, *lines[200:]]))


def test_a_second_table_below_a_long_one_is_found(read):
    values, lines = long_table()
    table = read("\n".join([*lines[:200], "", "d,e,f", *lines[200:]]), table=2)
    np.testing.assert_array_equal(table.X, values[199:])
