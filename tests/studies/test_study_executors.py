"""A study has the same values wherever it runs, and whatever happens to its processes."""

import asyncio
import ctypes
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import psutil
import pytest
import xarray as xr
from threadpoolctl import threadpool_info

import sparsekrylov as sk
from sparsekrylov import costs, memory
from sparsekrylov.studies import executors, pieces

STUDY = {
    "qubits": [3, 5],
    "seeds": 5,
    "T": [5, 20],
    "V": [10, 30],
    "measures": {
        "grade": {},
        "observability": {"method": "stochastic", "samples": 2},
        "lanczos": {"count": 5},
        "size": lambda H: H.dimension,
    },
}
SCRIPT = """
import time, sparsekrylov as sk
def logged(H, seed):
    with open(OUT + ".log", "a") as log:
        print(seed, file=log)
    time.sleep(0.02)
    return sk.heisenberg_time(H)
sk.run_study({"qubits": 3, "seeds": 40, "measures": [logged]}, OUT, workers=WORKERS)
"""


@pytest.fixture(scope="module")
def serial():
    return sk.run_study(STUDY)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def agree(found, serial):
    xr.testing.assert_allclose(found, serial, rtol=1e-9)
    assert found.missing == 0


def wait_for(condition):
    for _ in range(12_000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("waited in vain")


def start(out, workers=None):
    code = f"OUT, WORKERS = {str(out)!r}, {workers}\n{SCRIPT}"
    return subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL)


def logged(out):
    path = out.with_suffix(".nc.log")
    return [int(seed) for seed in path.read_text().split()] if path.exists() else []


def heisenberg_times():
    return [sk.heisenberg_time(sk.ising(3, seed=seed)) for seed in range(40)]


def test_local_workers(serial, tmp_path):
    agree(sk.run_study(STUDY, tmp_path / "a.nc", workers=2), serial)


@pytest.mark.parametrize("first", [0, 1])
def test_shards(serial, tmp_path, first):
    found = [sk.run_study(STUDY, tmp_path / "a.nc", shard=(first + k, 3)) for k in range(3)]
    assert [each.missing for each in found] == ([24, 12, 0], [28, 16, 0])[first]
    agree(found[-1], serial)


def test_threads_leave_blas_as_it_was(serial):
    before = threadpool_info()
    with ThreadPoolExecutor(2) as executor:
        agree(sk.run_study(STUDY, executor=executor), serial)
        assert executor.submit(int).result() == 0
    assert threadpool_info() == before


def test_a_process_pool_takes_lambdas_and_shares_the_cores():
    def threads(H):
        return max(x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas")

    study = {"qubits": 2, "seeds": 2, "measures": {"threads": lambda H: threads(H)}}
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        found = sk.run_study(study, executor=executor)
    assert found.threads.max() <= max(os.cpu_count() // 2, 1)


def test_tasks_that_fill_the_memory_run_one_at_a_time(monkeypatch):
    submitted, submit = [], executors._submit

    def watched(*arguments):
        assert all(future.done() for future in submitted)
        submitted.append(submit(*arguments))
        return submitted[-1]

    study = {"qubits": 8, "seeds": 4, "measures": ["grade"]}
    room = 1.5 * sk.plan_study(study).bytes[0] + 2 * costs.WORKER_BYTES
    monkeypatch.setattr(memory, "available", lambda limit=None: room)
    monkeypatch.setattr(executors, "_submit", watched)
    with ThreadPoolExecutor(2) as executor:
        assert (sk.run_study(study, executor=executor).grade == 32513).all()


def test_a_crash_fails_one_task_alone():
    measures = {"fatal": lambda H, seed: os._exit(1) if seed == 1 else seed}
    with pytest.warns(sk.StudyWarning, match="1 piece failed"):
        found = sk.run_study({"qubits": 2, "seeds": 4, "measures": measures}, workers=2)
    np.testing.assert_array_equal(found.fatal[0], [0, np.nan, 2, 3])


def test_workers_ignore_ctrl_c_while_they_start():
    code = """
import signal, time, psutil
from sparsekrylov.studies.executors import open_pool
with open_pool(None, 2, None) as pool:
    for _ in range(50):
        for child in psutil.Process().children():
            child.send_signal(signal.SIGINT)
        time.sleep(0.01)
    assert pool.executor.submit(int).result() == 0
assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, [])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_dask(serial, client, tmp_path):
    agree(sk.run_study(STUDY, executor=client), serial)
    agree(sk.run_study(STUDY, tmp_path / "a.nc", client.scheduler.address), serial)


def test_a_dask_task_stays_clear_of_its_workers_limit(client):
    def peak(H):
        return psutil.Process().memory_info().rss + H.memory_limit

    limit = max(x["memory_limit"] for x in client.scheduler_info()["workers"].values())
    found = sk.run_study({"qubits": 2, "measures": {"peak": peak}}, executor=client)
    assert 0.75 * limit < found.peak < 0.85 * limit


def test_a_dask_worker_may_be_silent_during_a_long_call(client):
    def silent(H):
        return ctypes.PyDLL(None).sleep(6)  # like LAPACK, it holds Python's global lock

    def set_limit(seconds, dask_scheduler):
        before, dask_scheduler.worker_ttl = dask_scheduler.worker_ttl, seconds
        return before

    async def check_soon(dask_scheduler):
        await asyncio.sleep(5.5)  # ten heartbeats are the least that Dask allows
        await dask_scheduler.check_worker_ttl()

    study = {"qubits": 2, "measures": {"silent": silent}}
    workers, usual = client.run(os.getpid), client.run_on_scheduler(set_limit, 1)
    client.run(exec, "import sparsekrylov.studies.run, quspin.operators")
    client.run_on_scheduler(check_soon, wait=False)
    assert sk.run_study(study, executor=client).silent == 0
    assert client.run_on_scheduler(set_limit, usual) == 1
    assert client.run(os.getpid) == workers


def test_dask_workers_get_todays_version_of_a_module(client, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "study_module.py").write_text("VALUE = 1\ndef mine(H): return VALUE")
    import study_module

    for study_module.VALUE in (1, 2):
        found = sk.run_study({"qubits": 2, "measures": [study_module.mine]}, executor=client)
        assert found.mine.item() == study_module.VALUE


def test_a_lost_dask_worker_costs_only_its_unfinished_piece(client, tmp_path):
    def note(kind, seed):
        with (tmp_path / "log").open("a") as log:
            print(f"{kind}{seed}", file=log)
        return seed

    def last(H, seed):
        note("last", seed)
        if seed == 3 and not (tmp_path / "lost").exists():
            (tmp_path / "lost").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return seed

    measures = {"first": lambda H, seed: note("first", seed), "last": last}
    found = sk.run_study({"qubits": 2, "seeds": 8, "measures": measures}, tmp_path / "a.nc", client)
    assert found["first"].values.tolist() == found["last"].values.tolist() == [list(range(8))]
    counts = Counter((tmp_path / "log").read_text().split())
    assert [call for call in counts if counts[call] > 1] == ["last3"]


def test_killed_runs_recompute_nothing_that_was_finished(tmp_path):
    out, finished = tmp_path / "a.nc", set()
    for workers, calls in ((None, 3), (2, 6), (None, 100)):
        seen, process = len(logged(out)), start(out, workers)
        wait_for(lambda: len(logged(out)) >= seen + calls or process.poll() is not None)  # noqa: B023
        children = psutil.Process(process.pid).children() if workers else []
        process.kill(), process.wait()
        wait_for(lambda: not any(map(is_alive, children)))  # noqa: B023
        assert not finished & set(logged(out)[seen:])
        found = sk.load_study(out).logged[0]
        finished = set(found.dropna("seed").seed.values)
        assert len(finished) >= len(set(logged(out))) - 2
    np.testing.assert_allclose(found, heisenberg_times())
    assert not pieces.folder_of(out).exists()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_two_runs_on_one_output(tmp_path):
    runs = [start(tmp_path / "a.nc") for _ in range(2)]
    assert [process.wait() for process in runs] == [0, 0]
    np.testing.assert_allclose(xr.load_dataset(tmp_path / "a.nc").logged[0], heisenberg_times())
