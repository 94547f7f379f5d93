"""The library as a guest in someone else's process."""

import copy
import multiprocessing
import pickle
import subprocess
import sys

import numpy as np
import pytest

import sparsekrylov as sk
from sparsekrylov.kernels import runtime


def test_import_loads_no_heavy_library():
    code = "import sys, sparsekrylov; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"quspin", "numba", "matplotlib", "xarray", "pandas", "qutip", "qiskit"} & {*loaded}


def test_numpys_global_generator_is_neither_moved_nor_heeded():
    results = []
    for seed in (1, 2):
        np.random.seed(seed)  # noqa: NPY002
        np.random.normal()  # noqa: NPY002
        results.append(sk.evolve(sk.ising(4), "Z0", 30, "sparse"))
        assert np.random.normal() == np.random.RandomState(seed).normal(size=2)[1]  # noqa: NPY002
    np.testing.assert_array_equal(*results)


def threaded_job():
    return float(sk.autocorrelation(sk.ising(9), "Z0", 0.1, "sparse"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:This process")
def test_a_child_forked_after_use_works():
    expected = threaded_job()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(threaded_job).get(timeout=120) == pytest.approx(expected)


def test_kernels_compile_without_a_cache_folder():
    nowhere = {}
    exec("def double(x): return 2 * x", nowhere)  # numba has no place to cache this
    assert runtime.kernel(nowhere["double"])(21) == 42


def test_results_behave_like_their_values():
    grade = sk.krylov_grade(sk.ising(4), "Z0")
    assert grade == int(grade) == len(range(grade)) == 113
    assert (grade + 1, f"{grade}", f"{grade:05d}") == (114, "113", "00113")
    grid = sk.observability(sk.ising(3), "Z0", [1, 2], [3, 4, 5])
    assert np.asarray(grid).shape == (2, 3)
    assert "\n" not in repr(grid)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(grid)).value, copy.deepcopy(grid))
    with pytest.raises(AttributeError):
        grid.value = 0
