"""Studies: two workers against one, cost against the number of tasks, and runs that are killed.

Each job checks its values against an undisturbed run in one process. Words select jobs.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import xarray as xr

import sparsekrylov as sk

ENSEMBLES = {
    "grade and observability, 6 qubits": (6, 5000, '["grade", "observability"]'),
    "grade and observability, 4 qubits": (4, 8000, '["grade", "observability"]'),
    "Lanczos and complexity, 7 qubits": (7, 1600, '["lanczos", "complexity"]'),
    "IPC, 4 qubits": (4, 1200, '["ipc"]'),
}
KILLED = """
import sys, sparsekrylov as sk
def logged(H, qubits, seed, log=sys.argv[1] + ".log"):
    with open(log, "a") as file:
        print(qubits, seed, file=file)
    return sk.observability(H, "Z0", [5, 20], [10, 30])
study = {"qubits": [6, 7], "seeds": 500, "measures": ["grade", logged]}
sk.run_study(study, sys.argv[1], workers=int(sys.argv[2]) or None)
"""


def settings(qubits: int, seeds: int, measures: str) -> str:
    grids = "T = [5, 20]\nV = [10, 30]\nnoise = 1e-3\ntimes = { start = 0, stop = 10, num = 51 }"
    return f"qubits = {qubits}\nseeds = {seeds}\nmeasures = {measures}\n{grids}"


def command(text: str, *options: str) -> tuple[float, xr.Dataset]:
    """The seconds that `sparsekrylov run` takes from the shell, and its results."""
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "study.toml")
        study.write_text(text)
        line = [sys.executable, "-m", "sparsekrylov", "run", study, *options]
        start = time.perf_counter()
        subprocess.run(line, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start, sk.load_study(study.with_suffix(".nc"))


def workers(name: str) -> None:
    text = settings(*ENSEMBLES[name])
    command(settings(ENSEMBLES[name][0], 1, ENSEMBLES[name][2]))  # compiles
    (one, expected), (two, found) = (command(text, "--workers", count) for count in "12")
    xr.testing.assert_allclose(found, expected, rtol=1e-6)
    print(f"{name}: one worker {one:.1f} s, two {two:.1f} s, {one / two:.2f} times faster")


def tasks() -> None:
    for options in ((), ("--workers", "2")):
        counts = (1, 100, 1000, 10_000)
        texts = (settings(4, seeds, '["grade", "zeno_time"]') for seeds in counts)
        times = [command(text, *options)[0] for text in texts]
        cells = (f"{n} seeds {t:.2f} s" for n, t in zip(counts, times, strict=True))
        print(f"{' '.join(options) or 'in one process'}: {', '.join(cells)}")


def kills(count: int = 20) -> None:
    """SIGKILL at random moments from the first import on, with and without workers."""
    rng, finished, repeated, hit = np.random.default_rng(0), set(), 0, 0
    with tempfile.TemporaryDirectory() as folder:
        out, calm = Path(folder, "killed.nc"), Path(folder, "calm.nc")
        log = Path(f"{out}.log")
        for delay in (*rng.uniform(0.3, 1.9, count), None):
            log.write_text("")
            line = [sys.executable, "-c", KILLED, out, rng.choice(["0", "2"])]
            try:
                subprocess.run(line, timeout=delay, check=True, stderr=subprocess.DEVNULL)
            except subprocess.TimeoutExpired:  # `run` has sent SIGKILL
                hit += 1
                time.sleep(0.3)  # for its workers to notice
            called = {tuple(map(int, line.split())) for line in log.read_text().splitlines()}
            repeated += len(called & finished)
            if out.exists():
                done = (sk.load_study(out).logged_method != "").to_series()
                assert finished <= set(done.index[done])
                finished = set(done.index[done])
        subprocess.run([sys.executable, "-c", KILLED, calm, "0"], check=True)
        xr.testing.assert_allclose(sk.load_study(out), sk.load_study(calm), rtol=1e-9)
    print(f"{hit} kills: the same values, and {repeated} of {len(finished)} pieces recomputed")


if __name__ == "__main__":
    jobs = {f"workers: {name}": lambda name=name: workers(name) for name in ENSEMBLES}
    for title, job in (jobs | {"tasks": tasks, "kills": kills}).items():
        if all(word.lower() in title.lower() for word in sys.argv[1:]):
            job()
