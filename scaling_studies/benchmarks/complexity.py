"""Late times, circuits and level statistics, beside SciPy's eigensolvers."""

from functools import partial

import numpy as np
from harness import Case, main
from scipy.linalg import eigh_tridiagonal, schur

import sparsekrylov as sk

LATE = np.linspace(0, 9e5, 200)


def late(n):
    """All of the job: diagonalising H, the Lanczos coefficients, K(t) and its errors."""
    return partial(sk.krylov_complexity, sk.ising(n), "Z0", LATE)


def late_by_scipy(n):
    """The coefficients are prepared untimed, and there are no errors."""
    b = sk.lanczos_coefficients(sk.ising(n), "Z0").value

    def run():
        energies, vectors = eigh_tridiagonal(np.zeros(len(b) + 1), b)
        angles = np.outer(energies, LATE)
        parts = (vectors @ (wave(angles) * vectors[0, :, None]) for wave in (np.cos, np.sin))
        return np.arange(1, len(b) + 2) @ sum(part**2 for part in parts)

    return run


def check_late(_, ours, others):
    np.testing.assert_allclose(ours.value, others["eigh_tridiagonal"], rtol=1e-7)


def average(n):
    def run():
        K = sk.krylov_complexity(H, "Z0", np.inf)
        return K.value, K.error

    H = sk.ising(n)
    return run


def check_average(n, ours, _):
    """The mean over late times, which is within a few standard errors of the average."""
    times = np.random.default_rng(0).uniform(1e8, 1e9, 50)
    K = sk.krylov_complexity(sk.ising(n), "Z0", times).value
    assert abs(K.mean() - ours[0]) < 4 * K.std() / len(K) ** 0.5 and ours[1] < 1e-4 * ours[0]


def kicked(n):
    return sk.kicked_ising(n, disorder=0.5)


def floquet_grade(n):
    return partial(sk.krylov_grade, kicked(n), "Z0")


def schur_alone(n):
    U = kicked(n).unitary.array
    return lambda: schur(U)[0].diagonal()


def check_grade(n, ours, _):
    assert ours.exact and ours.value == 4**n - 2**n + 1


def disordered(n):
    return sk.mixed_field_ising(n, disorder=0.2)


def spacing_ratio(n):
    return partial(sk.level_spacing_ratio, disordered(n))


def eigenvalues_alone(n):
    """Right only because this H has no symmetry, which it does not check."""
    return partial(np.linalg.eigvalsh, disordered(n).toarray())


def check_ratio(_, ours, others):
    s = np.diff(others["eigvalsh"])
    assert abs(ours.value - np.mean(np.minimum(s[1:], s[:-1]) / np.maximum(s[1:], s[:-1]))) < 1e-8


CASES = [
    Case(
        "Late K(t), 200 times to 9e5", 7, late, check_late, {"eigh_tridiagonal": late_by_scipy}, 5
    ),
    Case("Long-time average of K", 8, average, check_average),
    Case("Floquet grade", 10, floquet_grade, check_grade, {"schur alone": schur_alone}),
    Case("Level spacing ratio", 11, spacing_ratio, check_ratio, {"eigvalsh": eigenvalues_alone}),
]

if __name__ == "__main__":
    main(CASES)
