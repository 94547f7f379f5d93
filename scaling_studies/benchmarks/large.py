"""Beyond 12 qubits: the stochastic method beside QuSpin, and the largest exact grade."""

from functools import partial

import numpy as np
from harness import Case, main
from krylov import check_grade, grade, z

import sparsekrylov as sk

TIMES, SAMPLES = np.linspace(0, 5, 51), 8
T, V = np.arange(1, 11), np.arange(10, 101, 10)


def autocorrelation(matrix_free, n):
    H = sk.ising(n, matrix_free=matrix_free)
    return partial(sk.autocorrelation, H, "Z0", TIMES, "stochastic", SAMPLES)


def quspin(n):
    """The same estimate: random phases r and O r, all stepped together through the times."""
    from quspin.tools.evolution import ExpmMultiplyParallel

    H, O = sk.ising(n).tocsr(), z(n, 0)[:, None]

    def estimate():
        step = ExpmMultiplyParallel(H, a=-1j * TIMES[1], dtype=np.complex128)
        r = np.exp(2j * np.pi * np.random.default_rng(1).random((2**n, SAMPLES)))
        states, values = np.hstack([r, O * r]), [1.0]
        for _ in TIMES[1:]:
            states = step.dot(states, overwrite_v=True)
            values.append(np.vdot(states[:, SAMPLES:], O * states[:, :SAMPLES]).real / r.size)
        return values

    return estimate


def check_autocorrelation(n, ours, others):
    scatter = (SAMPLES * 2**n) ** -0.5
    assert ours.error.max() < 3 * scatter
    for answer in others.values():
        np.testing.assert_allclose(ours, answer, atol=6 * scatter)


def observability(n):
    return partial(sk.observability, sk.ising(n, matrix_free=True), "Z0", T, V, method="stochastic")


def check_observability(n, ours, _):
    """At the shortest step, 1 - F = t^2 / 2 tau^2."""
    step = T[0] / V[-1] / sk.zeno_time(sk.ising(n, matrix_free=True), "Z0")
    np.testing.assert_allclose(ours[0, -1] - 1, (V[-1] - 1) * step**2 / 2, rtol=0.02)
    assert ours.error.max() < 3 * V[-1] * (SAMPLES * 2**n) ** -0.5


PEER = {"ExpmMultiplyParallel": quspin}
CASES = [
    Case("C(t), matrix-free", 16, partial(autocorrelation, True), check_autocorrelation, PEER),
    Case("C(t), sparse matrix", 16, partial(autocorrelation, False), check_autocorrelation),
    Case("Observability, 10 x 10 grid", 20, observability, check_observability),
    Case("Grade", 14, grade, check_grade),
]

if __name__ == "__main__":
    main(CASES)
