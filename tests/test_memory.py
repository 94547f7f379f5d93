import numpy as np
import pytest

import sparsekrylov as sk
from sparsekrylov import memory


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sk.ising(40).tocsr(), "40 qubits needs about"),
        (lambda: sk.ising(10**6), "too many terms"),
        (lambda: sk.evolve(sk.ising(10), "Z0", np.ones(10**6)), "iter_evolve"),
        (lambda: sk.krylov_basis(sk.ising(9), "Z0", "snapshots"), "max_dimension"),
        (lambda: sk.krylov_grade(sk.ising(10), "Z0", "sparse"), "method='spectral' would fit"),
        (lambda: sk.observability(sk.ising(2), "Z0", np.ones(10**6), np.ones(10**6)), "grid"),
        (lambda: sk.partial_trace(np.ones(2**22), range(22)), "22 sites"),
    ],
)
def test_jobs_that_cannot_fit_are_refused(call, message):
    with pytest.raises(MemoryError, match=message):
        call()


def test_the_users_limit(monkeypatch):
    H = sk.ising(10)
    with pytest.raises(MemoryError, match="20 MB is available"):
        sk.krylov_grade(sk.System(H, memory_limit="20MB"), "Z0", "spectral")
    monkeypatch.setenv("SPARSEKRYLOV_MEMORY_LIMIT", "20 MB")
    with pytest.raises(MemoryError, match="20 MB is available"):
        sk.krylov_grade(H, "Z0", "spectral")
    assert sk.krylov_grade(sk.System(H, memory_limit="1GiB"), "Z0").exact


def test_a_batch_jobs_limit(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "500")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "2")
    assert memory.available() < 1000 * 2**20
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1")
    assert memory.available() == 0


@pytest.mark.parametrize(
    ("line", "folder", "names"),
    [
        ("0::/job/step", "job", ("memory.max", "memory.current")),
        ("4:memory:/job/step", "memory/job", ("memory.limit_in_bytes", "memory.usage_in_bytes")),
        ("0::/", "", ("memory.max", "memory.current")),
    ],
)
def test_a_containers_limit_may_be_set_on_a_parent_group(tmp_path, line, folder, names):
    files = {
        "proc/self/cgroup": f"1:cpu:/\n{line}\n",
        f"sys/fs/cgroup/{folder}/step/{names[0]}": "max\n",
        f"sys/fs/cgroup/{folder}/{names[0]}": "1000\n",
        f"sys/fs/cgroup/{folder}/{names[1]}": "700\n",
        f"sys/fs/cgroup/{folder}/memory.stat": "anon 500\ninactive_file 200\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(memory.cgroup_rooms(tmp_path)) == [500]


@pytest.mark.parametrize(
    ("line", "files"),
    [
        (
            "0::/",
            {"memory.max": "max", "memory.high": "1000", "memory.current": "900"}
            | {"memory.stat": "file 750\nshmem 50\ninactive_file 200\nactive_file 500"},
        ),
        (
            "4:cpu,memory:/",
            {"memory/memory.limit_in_bytes": "1000", "memory/memory.usage_in_bytes": "900"}
            | {"memory/memory.stat": "active_file 1\ntotal_inactive_file 9\ntotal_active_file 691"},
        ),
    ],
)
def test_all_file_cache_counts_as_free(tmp_path, line, files):
    paths = {"proc/self/cgroup": line} | {f"sys/fs/cgroup/{x}": files[x] for x in files}
    for name, text in paths.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(memory.cgroup_rooms(tmp_path)) == [800]


def test_the_choice_weighs_time_and_remembers_the_diagonalisation():
    system = sk.System(sk.mixed_field_ising(13))
    assert sk.plan(sk.autocorrelation, system, "Z0", 1e-3).method == "chebyshev"
    assert sk.plan(sk.autocorrelation, system, "Z0", 100).method == "spectral"
    assert not system.is_diagonalised
    system = sk.System(sk.ising(8))
    sk.krylov_grade(system, "Z0")
    spectrum = system.spectrum
    sk.observability(system, "Z1", 1, 2)
    assert system.spectrum is spectrum is sk.System(system).spectrum


def test_a_recent_reading_allows_for_what_the_process_has_taken_since(monkeypatch):
    held = memory.psutil.Process().memory_info().rss
    monkeypatch.setattr(memory, "_reading", lambda *_: (5e8, held - 2e8))
    assert memory.available() == pytest.approx(3e8, rel=0.05)
