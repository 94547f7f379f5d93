"""Lanczos coefficients and Krylov complexity, beside full reorthogonalisation and `eigh`."""

from functools import partial

import numpy as np
from harness import Case, main
from krylov import eigh, z

import sparsekrylov as sk


def coefficients(count, n):
    return partial(sk.lanczos_coefficients, sk.ising(n), "Z0", count)


def recurrence(apply, start, count):
    """Full reorthogonalisation: two passes of BLAS over all earlier vectors, in real arithmetic."""
    basis, b = np.zeros((count + 1, len(start))), np.zeros(count)
    basis[0] = start / np.linalg.norm(start)
    for k in range(count):
        w = apply(basis[k])
        for _ in range(2):
            w -= basis[: k + 1] @ w @ basis[: k + 1]
        b[k] = np.linalg.norm(w)
        basis[k + 1] = w / b[k]
    return b


def reorthogonalised(n):
    """On the Bohr frequencies, prepared untimed. On whole matrices it is slower, and goes wrong."""
    H, parity = sk.ising(n).toarray(), np.bitwise_count(np.arange(2**n)) % 2
    frequencies, amplitudes, conserved = [], [], 0
    for block in (parity == 0, parity == 1):
        energies, vectors = np.linalg.eigh(H[np.ix_(block, block)])
        O, moving = vectors.T * z(n, 0)[block] @ vectors, ~np.eye(len(energies), dtype=bool)
        frequencies += list(np.subtract.outer(energies, energies)[moving])
        amplitudes += list(O[moving])
        conserved += (O.diagonal() ** 2).sum()
    multiply = partial(np.multiply, np.array([0, *frequencies]))
    return partial(recurrence, multiply, np.array([conserved**0.5, *amplitudes]), len(frequencies))


def check(count, n, ours, others):
    assert len(ours) == (count or 4**n // 2 - 2**n)
    H, shape = sk.ising(n).tocsr(), (2**n, 2**n)
    first = recurrence(
        lambda x: (H @ x.reshape(shape) - x.reshape(shape) @ H).ravel(),
        np.diag(z(n, 0)).ravel(),
        10,
    )
    np.testing.assert_allclose(ours[:10], first, rtol=1e-10)
    assert (ours.error < 1e-2 * ours.value).all()
    if "reorthogonalisation" in others:
        np.testing.assert_allclose(ours, others["reorthogonalisation"], rtol=1e-8)


def complexity(n):
    H = sk.ising(n)
    return lambda: sk.krylov_complexity(H, "Z0", np.linspace(0, 10, 201))


def check_complexity(n, ours, _):
    expected = sk.autocorrelation(sk.ising(n), "Z0", np.linspace(0, 10, 201))
    np.testing.assert_allclose(ours.amplitudes[:, 0], expected, atol=1e-10)


def chaotic(count, method, n):
    return partial(sk.lanczos_coefficients, sk.mixed_field_ising(n), "Z0", count, method)


def three_terms(n):
    """200 steps on whole matrices, with no reorthogonalisation and no errors."""
    H = sk.mixed_field_ising(n).tocsr()

    def run():
        now, before, b = np.diag(z(n, 0)) / 2 ** (n / 2), 0, [0]
        for _ in range(200):
            new = H @ now - now @ H - b[-1] * before
            b.append(np.linalg.norm(new))
            before, now = now, new / b[-1]
        return b[1:]

    return run


def check_chaotic(n, ours, _):
    exact = sk.lanczos_coefficients(sk.mixed_field_ising(n), "Z0", 60, "strings").value
    assert (abs(ours.value[:60] - exact) <= ours.error[:60] + 1e-9 * exact).all()


WHOLE = partial(coefficients, None), partial(check, None)
CASES = [
    Case("All coefficients", 6, *WHOLE, {"reorthogonalisation": reorthogonalised}, warm_up=4),
    Case("All coefficients", 8, *WHOLE),
    Case("100 coefficients", 12, partial(coefficients, 100), partial(check, 100), {"eigh": eigh}),
    Case("All, chaotic chain", 8, partial(chaotic, None, "auto"), check_chaotic),
    Case(
        "200, chaotic chain, sparse",
        10,
        partial(chaotic, 200, "sparse"),
        check_chaotic,
        {"three terms": three_terms},
        warm_up=7,
    ),
    Case("K(t), 201 times to 10", 12, complexity, check_complexity, {"eigh": eigh}),
]

if __name__ == "__main__":
    main(CASES)
