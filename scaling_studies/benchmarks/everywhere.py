"""Each function beside its plain script, on three kinds of input that nothing was tuned to.

A cell is the plain script's time over ours: the lowest and the highest of the kinds. A star marks
a loss of more than 200 microseconds. A time is the best of as many calls as fit in 0.2 s.
"""

import argparse
import time
from functools import cache

import numpy as np
import plain
from scipy.linalg import expm

import sparsekrylov as sk

T, V = np.arange(1.0, 41), np.arange(5, 121, 5)
TIMES, MANY = np.linspace(0, 2, 101), np.linspace(0, 50, 100_000)


def random_terms(n, strings, seed):
    """Each string, such as "XY", on every run of sites with a random coupling."""
    rng = np.random.default_rng(seed)
    places = [(s, i) for s in strings for i in range(n - len(s) + 1)]
    names = [" ".join(f"{p}{i + j}" for j, p in enumerate(s)) for s, i in places]
    return dict(zip(names, rng.uniform(0.5, 1.5, len(names)), strict=True))


@cache
def problem(kind, n):
    if kind == "complex, no symmetry":
        return sk.hamiltonian(n, random_terms(n, ["XY", "ZZ", "X", "Z"], n)), f"Z{n // 2}"
    if kind == "many blocks, non-local O":
        dimers = {f"{p}{i} {p}{i + 1}": 1 + i / 7 for p in "XY" for i in range(0, n, 2)}
        O = " ".join(f"{'XZZ'[i % 3]}{i}" for i in range(n))
        return sk.hamiltonian(n, dimers | random_terms(n, ["ZZ", "Z"], n)), O
    A = np.random.default_rng(n).normal(size=(2**n, 2**n))
    return sk.xxz(n, delta=1, periodic=n > 2), A + A.T


@cache
def array(*shape):
    return np.random.default_rng(0).normal(size=(*shape, 2)).view(complex)[..., 0]


def inputs(n):
    return np.random.default_rng(0).uniform(-1, 1, {2: 1000, 4: 1000, 8: 100}.get(n, 1))


def record(features):
    u = np.random.default_rng(0).uniform(-1, 1, 10_000)
    return np.tanh(
        u[:, None] * np.roll(u, 1)[:, None] + array(len(u), features).real + u[:, None]
    ), u


KINDS = ["complex, no symmetry", "many blocks, non-local O", "degenerate, dense O"]
# Each feature maps (n, H, O) to its arguments, and has our function, the plain one and a tolerance.
FEATURES = {
    "`evolve`, one time": (lambda n, H, O: (H, O, 0.7), sk.evolve, plain.evolve, 1e-8),
    "`evolve`, 101 times": (
        lambda n, H, O: n < 12 and (H, O, TIMES),
        sk.evolve,
        plain.evolve,
        1e-8,
    ),
    "`autocorrelation`, one time": (
        lambda n, H, O: (H, O, 0.7),
        *(sk.autocorrelation, plain.autocorrelation, 1e-8),
    ),
    "`autocorrelation`, 100,000 times": (
        lambda n, H, O: n < 12 and (H, O, MANY),
        *(sk.autocorrelation, plain.autocorrelation, 1e-8),
    ),
    "`krylov_grade`": (
        lambda n, H, O: (H, O),
        lambda *x: sk.krylov_grade(*x).lower,
        plain.grade,
        0.5,
    ),
    "`krylov_basis`, 3 operators": (
        lambda n, H, O: (H, O, 3),
        *(lambda H, O, count: sk.krylov_basis(H, O, max_dimension=count), plain.basis, 1e-8),
    ),
    "`observability`, 40 x 24": (
        lambda n, H, O: (H, O, T, V),
        *(sk.observability, plain.observability, 1e-6),
    ),
    "`lanczos_coefficients`, 2 n - 2": (
        lambda n, H, O: (H, O, 2 * n - 2),
        *(sk.lanczos_coefficients, plain.lanczos, 1e-2),
    ),
    "`krylov_complexity`": (
        lambda n, H, O: (H, O, TIMES),
        *(sk.krylov_complexity, plain.krylov_complexity, 1e-2),
    ),
    "`spread_complexity`": (
        lambda n, H, O: (H, array(2**n), TIMES),
        *(sk.spread_complexity, plain.spread_complexity, 1e-6),
    ),
    "`zeno_time`": (lambda n, H, O: (H, O), sk.zeno_time, plain.zeno_time, 1e-8),
    "`heisenberg_time`": (lambda n, H, O: (H,), sk.heisenberg_time, plain.heisenberg_time, 1e-8),
    "`fidelity`": (lambda n, H, O: tuple(array(2, 2**n, 2**n)), sk.fidelity, plain.fidelity, 1e-8),
    "`partial_trace`": (
        lambda n, H, O: (array(2**n, 2**n), n // 2),
        *(lambda rho, kept: sk.partial_trace(rho, range(kept)), plain.partial_trace, 1e-8),
    ),
    "`Reservoir.run`, V = 4": (
        lambda n, H, O: (H, O, 3.0, 4, inputs(n)),
        *(lambda *x: sk.Reservoir(*x[:4]).run(x[4]), plain.reservoir, 1e-8),
    ),
    "`reservoir_ipc`, V = 4": (
        lambda n, H, O: n < 12 and (H, O, 3.0, 4, 1e-2, 1000),
        *(lambda *x: sk.reservoir_ipc(*x[:5], steps=x[5]), plain.reservoir_ipc, 0.5),
    ),
    "`pseudo_entropy`, `Propagator`": (
        lambda n, H, O: (H, 0.7),
        *(lambda H, t: sk.pseudo_entropy(sk.Propagator(H, t)), plain.propagator_entropy, 1e-8),
    ),
    "`pseudo_entropy`, matrix": (
        lambda n, H, O: n < 12 and (expm(-0.7j * H.toarray()),),
        *(sk.pseudo_entropy, plain.pseudo_entropy, 1e-8),
    ),
    "`von_neumann_entropy`": (
        lambda n, H, O: (array(2**n), range(n // 2)),
        *(sk.von_neumann_entropy, plain.von_neumann_entropy, 1e-8),
    ),
    "`transition_entropy`": (
        lambda n, H, O: (*array(2, 2**n), range(n // 2)),
        *(sk.transition_entropy, plain.transition_entropy, 1e-8),
    ),
    "`feature_entropy`, 100 rows": (
        lambda n, H, O: (array(100, n).real, "iqp"),
        *(sk.feature_entropy, plain.iqp_entropy, 1e-8),
    ),
    "`fidelity_kernel`, 100 rows": (
        lambda n, H, O: (array(100, n).real, "iqp"),
        *(sk.fidelity_kernel, plain.iqp_kernel, 1e-8),
    ),
    "`ipc`, 5 n features": (
        lambda n, H, O: (*record(5 * n), 2, 10),
        *(lambda *x: sum(sk.ipc(*x).raw.values()), plain.ipc, 1e-8),
    ),
    "`train_readout`, 5 n features": (
        lambda n, H, O: record(5 * n),
        *(lambda *x: sk.train_readout(*x).test_nmse, plain.test_nmse, 1e-6),
    ),
}


def best(function, arguments):
    times = []
    while sum(times) < 0.2 and len(times) < 300:
        plain.spared.clear()
        start = time.perf_counter()
        answer = function(*arguments)
        times.append(time.perf_counter() - start + sum(plain.spared))
    return answer, min(times)


def compare(name, kind, n):
    """Our time and the plain script's, once the answers agree."""
    prepare, ours, theirs, tolerance = FEATURES[name]
    if not (arguments := prepare(n, *problem(kind, n))):
        return None
    if n < 12:
        ours(*arguments)  # loads its modules and kernels
    (answer, seconds), (expected, baseline) = best(ours, arguments), best(theirs, arguments)
    slack = tolerance * np.abs(expected).max() + 3 * getattr(answer, "error", 0) + 1e-12
    assert (np.abs(np.asarray(answer) - expected) <= slack).all(), name
    return seconds, baseline


def cell(pairs):
    ratios = sorted(baseline / seconds for seconds, baseline in pairs)
    lost = any(seconds > baseline + 200e-6 for seconds, baseline in pairs)
    ends = [f"{float(f'{ratio:.2g}'):g}" for ratio in ratios[:1] + ratios[-1:]]
    return " to ".join(dict.fromkeys(ends)) + r"\*" * lost


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run the features that have this")
    parser.add_argument("--qubits", type=int, nargs="+", default=[2, 4, 8, 12])
    options = parser.parse_args()
    names = [name for name in FEATURES if options.pattern in name]
    times = {(name, n): [] for name in names for n in options.qubits}
    for n in options.qubits:
        for kind in KINDS:
            for name in names:
                if pair := compare(name, kind, n):
                    times[name, n].append(pair)
                    print(f"{n} {kind}; {name}: {pair[0]:.3g} s, plain {pair[1]:.3g} s", flush=True)
    print("| Feature |", " | ".join(f"{n} qubits" for n in options.qubits), "|")
    print("|---" * (1 + len(options.qubits)) + "|")
    for name in names:
        print(f"| {name} |", " | ".join(cell(times[name, n]) for n in options.qubits), "|")
    large = [b / s for (_, n), pairs in times.items() if n >= 8 for s, b in pairs]
    if large:
        print(f"From 8 qubits up, the median ratio is {np.median(large):.2g}.")


if __name__ == "__main__":
    main()
