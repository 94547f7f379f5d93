"""What a resumed study notices, and what must not stop it."""

import errno
import fcntl
import json
import os
import runpy
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from filelock import FileLock

import sparsekrylov as sk
from sparsekrylov.studies import lock, pieces, results
from sparsekrylov.studies.fingerprint import describe

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(function, seeds=1, out="a.nc", **options):
    measures = {"m": {"measure": function, **options}}
    return sk.run_study({"qubits": 2, "seeds": seeds, "measures": measures}, out).m[0].data.tolist()


def write(factor):
    np.save("f.npy", factor)
    Path("f.txt").write_text(str(factor))
    with h5py.File("f.h5", "w") as file:
        file["f"] = factor


def from_hdf5(H):
    with h5py.File("f.h5") as file:
        return file["f"][()]


def from_a_thread(H):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(np.load, "f.npy").result()


@pytest.mark.parametrize(
    "function",
    [
        lambda H: np.load("f.npy"),
        lambda H: np.loadtxt("f.txt"),
        lambda H: float(Path("f.txt").absolute().read_text()),
        lambda H: pd.read_csv("f.txt", header=None).iloc[0, 0],
        from_hdf5,
        from_a_thread,
    ],
)
def test_a_changed_file_is_noticed(function):
    initialise = h5py.File.__init__
    write(1.0)
    assert run(function) == [1]
    assert run(function, 2) == [1, 1]
    write(2.0)
    with pytest.raises(ValueError, match=r"m read the file .*f\.\w+ .* has changed"):
        run(function, 2)
    assert run(function, 3, version=1) == [1, 1, 2]
    with pytest.raises(ValueError, match="function was"):
        run(function, 3, version=2)
    assert h5py.File.__init__ is initialise


def test_a_file_that_changes_during_the_run_fails_the_later_pieces():
    write(1.0)
    measures = {"m": lambda H: np.load("f.npy"), "edit": lambda H: write(2.0) or 0}
    with pytest.warns(sk.StudyWarning, match="f.npy changed while the study ran"):
        found = sk.run_study({"qubits": 2, "seeds": 2, "measures": measures}, "a.nc")
    np.testing.assert_array_equal(found.m[0], [1, np.nan])


def test_a_functions_own_log_is_no_input():
    def counting(H):
        path = Path("count")
        return path.write_text(path.read_text() + "x")

    Path("count").touch()
    run(counting, 2)
    assert run(counting, 3) == [1, 2, 3]


def test_a_folder_may_move_with_its_files(tmp_path, monkeypatch):
    def beside(H):
        return np.load(Path.cwd() / "f.npy")

    Path("old").mkdir()
    monkeypatch.chdir("old")
    write(1.0), run(beside)
    monkeypatch.chdir(shutil.move(tmp_path / "old", tmp_path / "new"))
    assert run(beside, 2) == [1, 1]
    Path("f.npy").unlink()
    with pytest.raises(ValueError, match="is missing"):
        run(beside, 2)


def pauli(n):
    return os.environ["STUDY_PAULI"]


def matrix(n):
    return sk.hamiltonian(n, {pauli(n): 1})


@pytest.mark.parametrize(
    "settings",
    [
        {"observables": [pauli], "measures": "grade"},
        {"observables": ["Z1", matrix], "measures": "zeno_time"},
        {"observables": lambda n: [matrix(n).toarray(), "Z1"], "measures": "dimensions"},
        {"state": lambda n: matrix(n).toarray()[0], "times": 1, "measures": "spread_complexity"},
    ],
)
def test_a_changed_observable_or_state_is_noticed(settings, monkeypatch):
    study = {"qubits": 3} | settings
    monkeypatch.setenv("STUDY_PAULI", "Z0")
    sk.run_study(study, "a.nc")
    assert sk.run_study(study | {"seeds": 2}, "a.nc").missing == 0
    monkeypatch.setenv("STUDY_PAULI", "X0")
    with pytest.raises(ValueError, match=r"at 3 qubits, the function .* returns something else"):
        sk.run_study(study | {"qubits": 4}, "a.nc")


def test_an_observable_may_be_random():
    study = {"qubits": 2, "observables": [lambda n: np.diag([*os.urandom(3), -1.0])]}
    for seeds in (2, 3):
        assert not sk.run_study(study | {"seeds": seeds, "measures": "grade"}, "a.nc").missing


SOURCE = """
from dataclasses import dataclass
@dataclass
class Setup:
    scale: float = 2.0
    def __call__(self, x): return self.scale * x
def m(H, setup=Setup()):
    return sum(setup(x) for x in range(H.dimension)) + len(f"{H.dimension:>3}")
"""


def test_the_portable_digest_is_that_of_every_python():
    Path("mine.py").write_text(SOURCE)
    assert (
        describe(runpy.run_path("mine.py")["m"], portable=True)
        == "function:9a396eaeea9b776fe9b9bd508a1875df"
    )


def test_other_bytecode_for_the_same_source_resumes():
    Path("mine.py").write_text(SOURCE)
    function = runpy.run_path("mine.py")["m"]
    assert run(function) == [15]
    stored = sk.load_study("a.nc")
    by_bytecode, portable = json.loads(results.notes(stored, "m")["settings"])
    forms = [by_bytecode | {"function": "function:of another Python"}, portable]
    results.notes(stored, "m")["settings"] = json.dumps(forms)
    sk.save_study(stored, "a.nc")
    assert run(function, 2) == [15, 15]


def test_a_file_edited_after_its_import_does_not_speak_for_the_old_code():
    Path("mine.py").write_text(SOURCE)
    old = runpy.run_path("mine.py")["m"]
    Path("mine.py").write_text(SOURCE.replace("* x", "** x"))
    assert run(old) == [15]
    with pytest.raises(ValueError, match="function was"):
        run(runpy.run_path("mine.py")["m"], 2)


def test_the_librarys_functions_keep_the_digests_that_were_stored():
    assert describe(sk.reservoir_ipc) == "function:6f205c300d18f41d11f75e8f70ae11f3"


def test_deleting_the_output_starts_afresh(monkeypatch):
    measures = {"m": lambda H: float(os.environ["STUDY_FACTOR"]), "grade": {}}
    study = {"qubits": 2, "seeds": 2, "measures": measures}
    monkeypatch.setenv("STUDY_FACTOR", "1")
    sk.run_study(study, "a.nc", shard="0/2")
    Path("a.nc").unlink()
    monkeypatch.setenv("STUDY_FACTOR", "2")
    with pytest.warns(UserWarning, match=r"1 finished pieces .*a\.nc\.pieces and are reused"):
        assert sk.run_study(study, "a.nc").m.values.tolist() == [[2, 2]]
    assert not pieces.folder_of(Path("a.nc")).exists()


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_run_needs_no_flock(monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    run(lambda H: 1)
    Path(".a.nc.busy").touch()
    os.utime(".a.nc.busy", (0, 0))  # from a run that was killed long ago
    monkeypatch.setattr(fcntl, "flock", refuse)
    assert run(lambda H: 1, 2) == [1, 1]
    assert not Path(".a.nc.busy").exists()


def test_without_flock_a_run_outwaits_one_that_was_just_killed(monkeypatch):
    monkeypatch.setattr(lock, "_QUIET_SECONDS", 0.02)
    monkeypatch.setattr(lock, "_PATIENCE_SECONDS", 0.2)
    monkeypatch.setattr(lock, "_has_flock", lambda _: False)
    Path(".a.nc.busy").touch()
    with lock.locked(Path("a.nc")):
        assert Path(".a.nc.busy").exists()
    assert not Path(".a.nc.busy").exists()


def test_a_wait_for_the_lock_is_announced_and_ends(monkeypatch, caplog):
    monkeypatch.setattr(lock, "_QUIET_SECONDS", 0.01)
    monkeypatch.setattr(lock, "_PATIENCE_SECONDS", 0.05)
    with FileLock(".a.nc.lock"), pytest.raises(TimeoutError, match=r"held the lock .*a\.nc\.lock"):
        run(lambda H: 1)
    assert "Waiting up to" in caplog.text


def test_complex_results_beside_netcdf4():
    pytest.importorskip("netCDF4")
    study = {"qubits": 2, "seeds": 2, "times": [1, 2], "measures": "pseudo_entropy"}
    whole = sk.run_study(study, "a.nc")
    assert whole.pseudo_entropy.dtype == complex
    sk.save_study(whole.sel(seed=[0]), "b.nc")
    whole.sel(seed=[0]).to_netcdf("c.nc", engine="netcdf4", auto_complex=True)
    xr.load_dataset("a.nc", engine="netcdf4").sel(seed=[0]).pipe(sk.save_study, "d.nc")
    for name in ("b.nc", "c.nc", "d.nc"):
        xr.testing.assert_equal(sk.load_study(name), whole.sel(seed=[0]))
        xr.testing.assert_equal(sk.run_study(study, name), whole)
    xr.testing.assert_equal(xr.load_dataset("a.nc", auto_complex=True), whole)


def test_an_option_at_its_released_default_is_no_change():
    """Release 0.2 did not store dtype="float64", which was its default."""
    study = {"qubits": 2, "T": 2, "V": 2, "noise": 0.1, "measures": ["ipc"]}
    first = sk.run_study(study, "a.nc")
    assert sk.run_study(study | {"dtype": "float64"}, "a.nc").ipc.equals(first.ipc)
    with pytest.raises(ValueError, match="dtype"):
        sk.run_study(study | {"dtype": "float32"}, "a.nc")
