"""Each memory estimate of `plan`, over the measured rise of the resident size. For Linux."""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from everywhere import random_terms
from harness import peak_bytes

import sparsekrylov as sk

MODELS = {
    "Ising": sk.ising,
    "real": lambda n: sk.hamiltonian(n, random_terms(n, ["ZZ", "X", "Z"], 0)),
    "mirrored": sk.mixed_field_ising,
    "XXZ": lambda n: sk.xxz(n),
    "complex": lambda n: sk.hamiltonian(n, random_terms(n, ["XY", "ZZ", "X", "Z"], 0)),
}
T, V, TIMES, FOUR = np.arange(1, 41), np.arange(5, 121, 5), [0.02, 0.04], ["Z0", "Z1", "Z2", "Z3"]


def drive(H, V, method, steps):
    return partial(sk.Reservoir(H, "Z0", 0.05, V).run, np.zeros(steps), method)


JOBS = {
    "evolve": lambda H: partial(sk.evolve, H, "Z1", TIMES, "spectral"),
    "evolve, sparse": lambda H: partial(sk.evolve, H, "Z1", TIMES, "sparse"),
    "autocorrelation": lambda H: partial(sk.autocorrelation, H, "X1", T, "spectral"),
    "autocorrelation, sparse": lambda H: partial(sk.autocorrelation, H, "Z1", TIMES, "sparse"),
    "grade": lambda H: partial(sk.krylov_grade, H, "Z1", "spectral"),
    "dimensions": lambda H: partial(sk.krylov_dimensions, H, FOUR[:2], "spectral"),
    "basis": lambda H: partial(sk.krylov_basis, H, "Z1", max_dimension=4, method="spectral"),
    "basis, sparse": lambda H: partial(sk.krylov_basis, H, "Z1", max_dimension=4, method="sparse"),
    "observability": lambda H: partial(sk.observability, H, FOUR, T, V, method="spectral"),
    "Lanczos": lambda H: partial(sk.lanczos_coefficients, H, "Z1", 20, "spectral"),
    "Lanczos, sparse": lambda H: partial(sk.lanczos_coefficients, H, "Z1", 8, "sparse"),
    "spread complexity": lambda H: partial(
        sk.spread_complexity, H, np.ones(H.dimension), T, "spectral"
    ),
    "reservoir, few steps": lambda H: drive(H, 10, "spectral", 2),
    "reservoir, stored": lambda H: drive(H, 1, "spectral", 6),
    "reservoir, sparse": lambda H: drive(H, 1, "sparse", 1),
}


def measure(job, model, qubits):
    JOBS[job](sk.System(MODELS[model](7)))()
    for dtype in (float, complex):  # BLAS keeps its buffers
        np.ones((2048, 600), dtype) @ np.ones((600, 2048), dtype)
    system = sk.System(MODELS[model](qubits))
    plan = sk.plan(JOBS[job](system))
    Path("/proc/self/clear_refs").write_text("5")
    before = peak_bytes()
    JOBS[job](system)()
    return plan.costs[plan.method].bytes, peak_bytes() - before


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run the jobs that have this")
    parser.add_argument("--qubits", type=int, default=10)
    parser.add_argument("--models", nargs="+", default=list(MODELS), choices=MODELS)
    options = parser.parse_args()
    os.environ["MALLOC_MMAP_THRESHOLD_"] = "131072"  # freed arrays go back to the system
    print("| Job |", " | ".join(options.models), "|\n" + "|---" * (1 + len(options.models)) + "|")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for job in (job for job in JOBS if options.pattern in job):
            pairs = [pool.submit(measure, job, m, options.qubits).result() for m in options.models]
            cells = (f"{estimate / peak:.2f} of {peak / 1e6:.0f} MB" for estimate, peak in pairs)
            print(f"| {job} |", " | ".join(cells), "|", flush=True)
