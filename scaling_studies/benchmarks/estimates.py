"""The time and the memory that `plan` estimates, over those that the job then takes. For Linux.

Every method of every measure runs on a held-out model. Tune the constants of an estimate with
`--models frustrated chiral`. The memory is the rise of the resident size. Each job first runs at a
small size, so that imports and compilation do not count.
"""

import argparse
import ctypes
import multiprocessing
import re
import signal
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial as call
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import peak_bytes

import sparsekrylov as sk

PATIENCE = 60  # seconds of processor time, after which a job counts as failed
LONG, LARGE = 1.0, 50e6  # seconds and bytes, from which a job counts in the ranges
TIME_TARGET, MEMORY_TARGET = (1 / 3, 3), (1, 1.5)  # for the planned figure over the measured one
# The coupling of each string on every run of sites, where I leaves a site out.
MODELS = {
    "frustrated": {"ZZ": 1, "ZIZ": 0.5, "X": 0.75, "Z": 0.25},  # real, and without a symmetry
    "chiral": {"XX": 0.5, "YZ": 0.75, "ZZ": 0.25, "X": 0.5},  # complex, with two sectors
    "held-out": {"XX": 0.75, "YY": 0.5, "ZXZ": 0.25, "Y": 0.25, "Z": 0.5},  # complex, no symmetry
}
T, V, FOUR = np.arange(1, 41), np.arange(5, 121, 5), ["Z0", "Z1", "Z2", "Z3"]
AXES = (r"\g<0>,0", r"0,\g<0>")  # site i of a chain, on either axis of the square lattice
RAISING = {"X1": 0.5, "Y1": 0.5j}


class Model(NamedTuple):
    name: str
    qubits: int

    def terms(self, sites):
        """The couplings vary along the chain, in eighths so that exact arithmetic applies."""
        eighths = call(np.random.default_rng(0).integers, 6, 11)
        return {
            " ".join(f"{p}{i + j}" for j, p in enumerate(s) if p != "I"): c * eighths() / 8
            for s, c in MODELS[self.name].items()
            for i in range(sites or self.qubits - len(s) + 1)
        }

    @property
    def H(self):
        return sk.hamiltonian(self.qubits, self.terms(None))

    @property
    def pauli_sum(self):
        return sk.PauliSum(self.qubits, self.terms(None))

    @property
    def lattice(self):
        return sk.Lattice(self.terms(1))

    @property
    def square(self):
        """The terms of the chain, along both axes."""
        along = (lambda term, site=site: re.sub(r"\d+", site, term) for site in AXES)
        return sk.Lattice({turn(term): c for turn in along for term, c in self.terms(1).items()})

    @property
    def open(self):
        return sk.Lindblad(self.H, dephasing=0.02, decay=0.05)

    @property
    def circuit(self):
        words = {term: term.split() for term in self.terms(None)}
        gates = [
            ("R" + "".join(x[0] for x in words[term]), [int(x[1:]) for x in words[term]], c)
            for term, c in self.terms(None).items()
        ]
        return sk.Circuit(self.qubits, [gates])

    @property
    def floquet(self):
        return sk.Floquet(self.circuit)

    @property
    def state(self):
        return "0" * self.qubits


class Job(NamedTuple):
    """`build(model, length)` gives the call. A tuple has a value for each model, or a pair
    one for the real model and one for the complex ones."""

    build: Callable
    qubits: int | tuple[int, ...]
    length: int | tuple[int, ...] = 1


def measure(function, kind, *arguments, **options):
    """`function` of a `kind` of dynamics. An argument that is a function gets the job's length."""

    def build(model, length):
        given = [x(length) if callable(x) else x for x in arguments]
        named = {name: x(length) if callable(x) else x for name, x in options.items()}
        return call(function, getattr(model, kind), *given, **named)

    return build


def run(kind, V, **options):
    def build(model, steps):
        reservoir = sk.Reservoir(getattr(model, kind), FOUR, 2, V, **options)
        return call(reservoir.run, np.random.default_rng(0).uniform(-1, 1, steps))

    return build


def spread(model, longest):
    return call(sk.spread_complexity, model.H, model.state, until(longest))


def encoded(model, rows):
    maps = [("amplitude", 1023), ("iqp", 25), ("iqp", 24)]
    feature_map, features = maps[list(MODELS).index(model.name)]
    X = np.random.default_rng(0).normal(size=(rows, features))
    return call(sk.feature_entropy, X, feature_map)


def length(k):
    return k


def until(longest):
    return np.linspace(0, longest, 41)


def first(count):
    return np.arange(count)


EVOLVE = measure(sk.evolve, "H", "Z1", lambda k: np.linspace(0.1, 0.5, k))
CORRELATION = measure(sk.autocorrelation, "H", "Z1", until)
GRADE = measure(sk.krylov_grade, "H", "Z1", max_dimension=length)
BASIS = measure(sk.krylov_basis, "H", "Z1", max_dimension=length)
OBSERVABILITY = measure(sk.observability, "H", FOUR[:2], lambda k: T * k / 40, V[:2])
LANCZOS = measure(sk.lanczos_coefficients, "H", "Z1", length)
COMPLEXITY = measure(sk.krylov_complexity, "H", "Z1", until)
LATE = measure(
    sk.krylov_complexity, "H", "Z1", lambda k: np.append(np.geomspace(1e3, 1e6, k), np.inf)
)
OPEN_EVOLVE = measure(sk.evolve, "open", "Z1", lambda k: [k / 2, k])
PREDICTOR = measure(sk.krylov_capacity, "H", "Z1", lambda k: T[::8] * k / 200, 10, 1e-3)
ARNOLDI = measure(sk.arnoldi_coefficients, "floquet", "Z1", length)
STRING_CORRELATION = measure(sk.autocorrelation, "pauli_sum", "Z1", lambda k: until(k / 10))
STRING_GRADE = measure(sk.krylov_grade, "pauli_sum", "Z1", max_dimension=length)
STRING_LANCZOS = measure(sk.lanczos_coefficients, "pauli_sum", "Z1", length)
LATTICE = measure(sk.lanczos_coefficients, "lattice", "Z0", length)
THERMAL_LANCZOS = measure(sk.lanczos_coefficients, "H", "Z1", length, beta=1)
THERMAL_CORRELATION = measure(sk.autocorrelation, "H", "Z1", until, beta=1)
SPECTRAL_FUNCTION = measure(sk.spectral_function, "H", "Z1", until(10), 0.1)
FLOQUET_CORRELATION = measure(sk.autocorrelation, "floquet", "Z1", first)
FLOQUET_COMPLEXITY = measure(sk.krylov_complexity, "floquet", "Z1", first)
OPEN_GRADE = measure(sk.krylov_grade, "open", "Z1", max_dimension=length)
OPEN_OBSERVABILITY = measure(sk.observability, "open", "Z1", length, 10)
DIMENSIONS = measure(sk.krylov_dimensions, "H", FOUR[:2], max_dimension=length)
STRING_DIMENSIONS = measure(sk.krylov_dimensions, "pauli_sum", FOUR[:2], max_dimension=length)
OPEN_DIMENSIONS = measure(sk.krylov_dimensions, "open", FOUR[:2], max_dimension=length)
SQUARE = measure(sk.lanczos_coefficients, "square", "sum Z0,0", length)
RAISING_LANCZOS = measure(sk.lanczos_coefficients, "H", RAISING, length)
RAISING_CORRELATION = measure(sk.autocorrelation, "H", RAISING, until)
THERMOFIELD = measure(sk.spread_complexity, "H", "thermofield", until, beta=1)
FLOQUET_GRADE = measure(sk.krylov_grade, "floquet", "Z1", max_dimension=length)
OPEN_COMPLEXITY = measure(sk.krylov_complexity, "open", "Z1", until)
DRIVE = {"drive": "X1"}


def ipc(kind, V=10, **options):
    return measure(sk.reservoir_ipc, kind, FOUR, 4, V, 1e-3, **options)


# By name, and after the last comma the method.
JOBS = {
    "evolve, spectral": Job(EVOLVE, (11, 10), (2, 5)),
    "evolve, sparse": Job(EVOLVE, 10, 2),
    "evolve, chebyshev": Job(EVOLVE, 11, 2),
    "correlation, chebyshev": Job(CORRELATION, 11, 3),
    "correlation, spectral": Job(CORRELATION, 11, 20),
    "correlation, sparse": Job(CORRELATION, 10, 1),
    "correlation, stochastic": Job(CORRELATION, (17, 16), 1),
    "correlation, strings": Job(STRING_CORRELATION, 30, (12, 10, 8)),
    "grade, spectral": Job(measure(sk.krylov_grade, "H", "Z1"), 11),
    "grade, sparse": Job(measure(sk.krylov_grade, "H", "Z1"), 5),
    "grade, stochastic": Job(GRADE, 17, 20),
    "grade, modular": Job(GRADE, 11, 100),
    "grade, strings": Job(STRING_GRADE, 30, (18, 13, 12)),
    "dimensions, spectral": Job(measure(sk.krylov_dimensions, "H", FOUR[:2]), 11),
    "dimensions, sparse": Job(DIMENSIONS, 5, 200),
    "dimensions, stochastic": Job(DIMENSIONS, 16, 10),
    "dimensions, strings": Job(STRING_DIMENSIONS, 30, (18, 14, 12)),
    "basis, spectral": Job(BASIS, 10, 10),
    "basis, sparse": Job(BASIS, 11, 8),
    "observability, spectral": Job(measure(sk.observability, "H", FOUR, T, V), (11, 10)),
    "observability, sparse": Job(OBSERVABILITY, 10, 2),
    "observability, stochastic": Job(OBSERVABILITY, 16, 2),
    "Lanczos, spectral": Job(LANCZOS, 11, 200),
    "Lanczos, sparse": Job(LANCZOS, 11, 12),
    "Lanczos, strings": Job(STRING_LANCZOS, 30, (19, 14, 12)),
    "Lanczos of a lattice, strings": Job(LATTICE, 4, (17, 12, 11)),
    "Lanczos of a square lattice, strings": Job(SQUARE, 4, (11, 7, 6)),
    "non-Hermitian Lanczos, spectral": Job(RAISING_LANCZOS, (11, 10), 100),
    "non-Hermitian Lanczos, sparse": Job(RAISING_LANCZOS, 10, 12),
    "non-Hermitian correlation, spectral": Job(RAISING_CORRELATION, 11, 20),
    "thermal Lanczos, spectral": Job(THERMAL_LANCZOS, 11, 100),
    "thermal correlation, spectral": Job(THERMAL_CORRELATION, 11, 20),
    "spectral function, spectral": Job(SPECTRAL_FUNCTION, 11),
    "complexity, spectral": Job(COMPLEXITY, 11, 5),
    "complexity, sparse": Job(COMPLEXITY, 10, 1),
    "late complexity, spectral": Job(LATE, 7, (70, 300)),
    "spread complexity, spectral": Job(spread, 11, 50),
    "spread complexity, sparse": Job(spread, 17, 2),
    "thermofield complexity, spectral": Job(THERMOFIELD, 11, 50),
    "level spacings, spectral": Job(measure(sk.level_spacing_ratio, "H"), 11),
    "Floquet correlation, spectral": Job(FLOQUET_CORRELATION, 10, 100),
    "Floquet correlation, sparse": Job(FLOQUET_CORRELATION, 10, 6),
    "Floquet grade, spectral": Job(measure(sk.krylov_grade, "floquet", "Z1"), 10),
    "Floquet grade, sparse": Job(FLOQUET_GRADE, 9, 30),
    "Floquet Arnoldi, spectral": Job(ARNOLDI, 9, 60),
    "Floquet Arnoldi, sparse": Job(ARNOLDI, 9, 30),
    "Floquet complexity, spectral": Job(FLOQUET_COMPLEXITY, 8, 150),
    "Lindblad evolve, chebyshev": Job(OPEN_EVOLVE, 10, 4),
    "Lindblad evolve, sparse": Job(OPEN_EVOLVE, 10, 1),
    "Lindblad evolve, dense": Job(measure(sk.evolve, "open", "Z1", lambda k: first(k) ** 2), 5, 5),
    "Lindblad grade, modular": Job(OPEN_GRADE, 6, 300),
    "Lindblad dimensions, modular": Job(OPEN_DIMENSIONS, 6, 150),
    "Lindblad grade, chebyshev": Job(OPEN_GRADE, 8, 40),
    "Lindblad complexity, auto": Job(OPEN_COMPLEXITY, 8, 2),
    "Lindblad observability, chebyshev": Job(OPEN_OBSERVABILITY, 9, 7),
    "Lindblad Arnoldi, auto": Job(measure(sk.arnoldi_coefficients, "open", "Z1", length), 9, 50),
    "reservoir, spectral": Job(run("H", 10), 10, 25),
    "small reservoir, spectral": Job(run("H", 30), 5, 100_000),
    "reservoir, sparse": Job(run("H", 2), 10, 1),
    "Floquet reservoir, auto": Job(run("floquet", 2), 10, 10),
    "open reservoir, direct": Job(run("open", 4), 10, 3),
    "open reservoir, linear": Job(run("open", 4), 6, 1000),
    "driven reservoir, direct": Job(run("H", 4, **DRIVE), (10, 9), (2, 6)),
    "driven reservoir, linear": Job(run("H", 4, **DRIVE), 5, 15_000),
    "capacity, exact": Job(ipc("H"), 5),
    "capacity, covariance": Job(ipc("H", steps=lambda k: 500 + k), 9, 100),
    "capacity, regression": Job(ipc("H", steps=lambda k: 2000 + k), 5, 50_000),
    "Floquet capacity, covariance": Job(ipc("floquet", 4, steps=lambda k: 500 + k), 8, 500),
    "open capacity, exact": Job(ipc("open"), 5),
    "open capacity, covariance": Job(ipc("open", steps=lambda k: 500 + k), 6, 1000),
    "driven capacity, covariance": Job(ipc("open", steps=lambda k: 500 + k, **DRIVE), 5, 3000),
    "predictor, spectral": Job(PREDICTOR, (10, 10, 9), 50),
    "predictor, sparse": Job(PREDICTOR, (8, 8, 7), 1),
    "predictor, stochastic": Job(PREDICTOR, (9, 9, 8), 1),
    "entropy of a circuit, auto": Job(measure(sk.pseudo_entropy, "circuit"), 11),
    "entropy of a matrix, auto": Job(lambda m, _: call(sk.pseudo_entropy, m.circuit.matrix()), 11),
    "entropy of exp(-iHt), auto": Job(
        lambda m, _: call(sk.pseudo_entropy, sk.Propagator(m.H, 1)), 12
    ),
    "entropy of data, auto": Job(encoded, 10, 30),
}


def prepared(name, model, warm_up=False):
    build, *sizes = JOBS[name]
    qubits, length = (int(np.take(x, list(MODELS).index(model), mode="clip")) for x in sizes)
    if warm_up:
        qubits, length = min(qubits - 1, 6), min(length, 3)
    job, method = build(Model(model, max(qubits, 4)), length), name.rpartition(", ")[2]
    return job if method == "auto" else call(job, method=method)


def start():
    def give_up(*_):
        raise TimeoutError(f"over {PATIENCE} s")

    signal.signal(signal.SIGVTALRM, give_up)
    from scipy.linalg import blas

    A = np.ones((2048, 400))  # each BLAS keeps the buffers that it has touched
    A @ A.T.copy(), blas.dgemm(1, A, A, trans_b=True)


def compare(name, model, clock):
    """The planned seconds and bytes, and the measured ones."""
    prepared(name, model, warm_up=True)()
    plan, job = sk.plan(prepared(name, model)), prepared(name, model)
    cost = plan.costs[plan.require()]
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    signal.setitimer(signal.ITIMER_VIRTUAL, PATIENCE)
    before, began = peak_bytes(), clock()
    try:
        job()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return cost.seconds, cost.bytes, clock() - began, max(peak_bytes() - before, 1)


def summarise(what, ratios, target):
    if not ratios:
        return
    low, middle, high = np.quantile(list(ratios.values()), [0, 0.5, 1])
    outside = {job: x for job, x in ratios.items() if not target[0] <= x <= target[1]}
    print(
        f"\n{what}: {low:.2f} to {high:.2f}, median {middle:.2f}, in {len(ratios)} jobs. "
        f"Outside {target[0]:.2g} to {target[1]:.2g}: {len(outside)}."
    )
    for job in sorted(outside, key=outside.get):
        print(f"- {job}: {outside[job]:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the jobs")
    parser.add_argument("--models", nargs="+", default=["held-out"], choices=MODELS)
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    new_pool = call(ProcessPoolExecutor, 1, multiprocessing.get_context("spawn"), start)
    pool, times, sizes, failed = new_pool(), {}, {}, []
    print(
        "| Job | Model | Time | Planned over it | Memory | Planned over it |\n" + "|---" * 6 + "|"
    )
    for name in filter(re.compile(options.pattern).search, JOBS):
        for model in options.models:
            try:
                seconds, size, taken, peak = pool.submit(compare, name, model, clock).result()
            except Exception as error:
                print(f"| {name} | {model} | failed: {error!r} | | | |", flush=True)
                failed.append(f"{name} ({model})")
                pool = new_pool() if type(error) is BrokenProcessPool else pool
                continue
            if taken >= LONG:
                times[f"{name} ({model})"] = seconds / taken
            if peak >= LARGE:
                sizes[f"{name} ({model})"] = size / peak
            cells = (
                f"{taken:.2f} s | {seconds / taken:.2f} | {peak / 1e6:.0f} MB | {size / peak:.2f}"
            )
            print(f"| {name} | {model} | {cells} |", flush=True)
    pool.shutdown()
    summarise(f"Time, from {LONG:g} s", times, TIME_TARGET)
    summarise(f"Memory, from {LARGE / 1e6:g} MB", sizes, MEMORY_TARGET)
    print(f"\nFailed: {'; '.join(failed) or 'none'}.")


if __name__ == "__main__":
    main()
