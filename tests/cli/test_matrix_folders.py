"""Folders of the user's own matrices, in each format."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import sparsekrylov as sk
from sparsekrylov.cli import main

SECTORS = {4: 1, 6: 3, 10: 1}  # sites, and spins that point down. The first has 2^2 states


@pytest.fixture
def grades(tmp_path):
    """Of the sectors that it saves."""
    (tmp_path / "in").mkdir()
    found = []
    for n, down in SECTORS.items():
        keep = np.flatnonzero(np.bitwise_count(np.arange(2**n)) == down)
        H, O = (x.tocsr()[keep][:, keep] for x in (sk.xxz(n), sk.hamiltonian(n, {"Z0": 1})))
        sparse.save_npz(tmp_path / f"in/H{n}.npz", H)
        io.mmwrite(tmp_path / f"in/O{n}.mtx", O)
        io.savemat(tmp_path / f"L{n:02d}.mat", {"H": H, "O": O})
        found.append(sk.krylov_grade(H, O).value)
    return found


def test_each_format_gives_the_matrix(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    H = sk.hamiltonian(2, {"X0 Y1": 0.3, "Z0": np.pi}).toarray()
    io.mmwrite("dense.mtx", H)
    io.mmwrite("half.mtx", sparse.coo_array(H), symmetry="hermitian")
    Path("half.mtx.gz").write_bytes(gzip.compress(Path("half.mtx").read_bytes()))
    Path("CRLF.MTX").write_bytes(Path("half.mtx").read_bytes().replace(b"\n", b"\r\n"))
    io.savemat("one.mat", {"anything": H}, do_compression=True)
    io.savemat("two.mat", {"n": 2, "H": sparse.csc_array(H)})
    np.savez("two.npz", H=H, format=np.eye(2))
    names = "dense.mtx", "half.mtx", "half.mtx.gz", "CRLF.MTX", "one.mat", "two.mat:H", "two.npz:H"
    for name in names:
        np.testing.assert_array_equal(sparse.csr_array(sk.load_matrix(name)).toarray(), H)
    np.testing.assert_array_equal(sk.load_matrix("two.npz", "H"), H)
    io.savemat("text.mat", {"H": "ising"})
    Path("new.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    for name in ("half.mtx", "one.mat"):
        Path(f"cut_{name}").write_bytes(Path(name).read_bytes()[:-30])
        Path(f"empty_{name}").touch()
    for name, cause in {
        "two.mat": r"arrays are \['n', 'H'\]; name one",
        "two.mat:O": "no array 'O'",
        "two.npz:O": "no array 'O'",
        "half.mtx:H": "without a name",
        "text.mat": "must be a matrix",
        "new.mat": "-v7",
        **dict.fromkeys(
            ["cut_half.mtx", "cut_one.mat", "empty_half.mtx", "empty_one.mat"], "damaged"
        ),
    }.items():
        with pytest.raises(ValueError, match=cause):
            sk.load_matrix(name)


def test_a_table_of_grades(run, grades):
    for line in (
        "--hamiltonian in/H{qubits}.npz --observable in/O{qubits}.mtx",
        "L{qubits}.mat:H --observable L{qubits}.mat:O",
    ):
        rows = run(f"grade {line} --json --csv t.csv")["rows"]
        assert [(x["qubits"], x["grade"]) for x in rows] == list(zip(SECTORS, grades, strict=True))
        assert pd.read_csv("t.csv").grade.tolist() == grades
        assert str(grades[1]) in run(f"grade {line}").splitlines()[2]
    rows = run("scaling --hamiltonian in/H{qubits}.npz --observable in/O{qubits}.mtx --json")[
        "rows"
    ]
    assert [x["grade"] for x in rows] == grades


def test_several_files_a_folder_and_a_wildcard(run):
    for n in (3, 4):
        np.save(f"=H{n}.npy", sk.ising(n).toarray())
        np.save(f"O{n}.npy", sk.hamiltonian(n, {"Z0": 1}).toarray())
    for given in ("=H3.npy =H4.npy", "--hamiltonian =H3.npy --hamiltonian =H4.npy", "=H*.npy", "."):
        rows = run(f"grade {given} --observable O{{qubits}}.npy --json")["rows"]
        assert [x["grade"] for x in rows] == [25, 113]
    assert "10 to 113" in run("grade =H?.npy --max-dimension 10 --csv t.csv")
    table = pd.read_csv("t.csv")
    assert table.hamiltonian[0] == "'=H3.npy" and table.grade.isna().all()
    assert run("grade --qubits 4 --observable O{qubits}.npy --json")["grade"] == 113
    assert "finds no matrix file" in run("grade G*.npy", fails=True)
    assert "finds 2 files" in run("lanczos --hamiltonian =H*.npy", fails=True)


def test_a_sector_is_not_taken_for_qubits(run, grades, capsys):
    assert "not all of 4 qubits" in run("grade in/H{qubits}.npz", fails=True)
    assert "nothing tells the qubits" in run(
        "grade in/H6.npz --observable in/O{qubits}.mtx", fails=True
    )
    Path("in/O6.mtx").unlink()
    with pytest.raises(SystemExit, match="1"):
        main(["grade", "in/H{qubits}.npz", "--observable", "in/O{qubits}.mtx", "--json"])
    out, err = capsys.readouterr()
    assert [x.get("grade") for x in json.loads(out)["rows"]] == [grades[0], None, grades[2]]
    assert "cannot read in/O6.mtx" in err


def test_a_study_of_sectors_notices_a_changed_observable(run, grades):
    study = {"model": "L{qubits:02d}.mat:H", "qubits": [4, 6], "measures": ["grade"]}
    study["observables"] = ["in/O{qubits}.mtx"]
    assert sk.run_study(study, "s.nc").grade.values.ravel().tolist() == grades[:2]
    study["qubits"] = [4, 6, 10]
    assert sk.run_study(study, "s.nc").grade.values.ravel().tolist() == grades
    io.mmwrite("in/O4.mtx", np.eye(4))
    with pytest.raises(ValueError, match=r"O4.mtx .* has changed"):
        sk.run_study(study, "s.nc")
    with pytest.raises(ValueError, match="unknown field in a file's name 'size'"):
        sk.run_study(study | {"observables": ["O{size}.mtx"]})


def test_a_state_follows_the_size(run):
    for n in (2, 3):
        np.save(f"psi{n}.npy", np.eye(2**n)[0])
    study = {"qubits": [2, 3], "times": 1, "measures": ["spread_complexity"]}
    found, expected = (sk.run_study(study | {"state": x}) for x in ("psi{qubits}.npy", "0"))
    assert found.spread_complexity.equals(expected.spread_complexity)


def test_the_version(run):
    assert run("--version") == f"sparsekrylov {sk.__version__}\n"


@pytest.mark.parametrize(
    ("kind", "entries", "cause"),
    [
        *(("real general", f"2 1 1\n1 2 {x}", "line 5") for x in ("1,5", "1.5D+01", "1/2", "1 2")),
        ("integer general", "1 1 1.5\n2 2 1", "line 4.*whole number"),
        ("pattern general", "1 1 3\n2 2 1", "line 4.*no value"),
        ("real symmetric", "2 1 1.5\n1 2 1.5", "given twice"),
    ],
)
def test_a_matrix_market_entry_is_never_read_in_part(tmp_path, kind, entries, cause):
    def load(kind, entries):
        text = f"%%MatrixMarket matrix coordinate {kind}\n% by hand\n2 2 2\n{entries}"
        (tmp_path / "H.mtx").write_text(text)
        return sk.load_matrix(tmp_path / "H.mtx").toarray().tolist()

    with pytest.raises(ValueError, match=cause):
        load(kind, entries)
    assert load("real symmetric", " 1\t1  -.5\n\n2 1 1.E+01 ") == [[-0.5, 10], [10, 0]]
