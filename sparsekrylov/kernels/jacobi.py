"""Jacobi matrices: built from a measure, and exponentiated."""

import numpy as np

from sparsekrylov.kernels.runtime import kernel


@kernel
def add_nodes(
    first: int,
    last: int,
    q: np.ndarray,
    e: np.ndarray,
    gaps: np.ndarray,
    shifts: np.ndarray,
    cosines: np.ndarray,
    sines: np.ndarray,
) -> None:
    """Waves `first` to `last` of the rotations that add the nodes of a measure to q and e.

    The Jacobi matrix is held as a product of bidiagonal factors, with diagonal q_k + e_(k-1) and
    squared off-diagonal q_k e_k. The highest node comes first. Each next one moves the origin down
    by its gap and is rotated in there; `cosines` and `sines` are the rotations' squares. Nothing
    is ever subtracted, so tiny weights and gaps keep their relative accuracy.

    In wave s, node j (counted from the top) works on entry s - j. Those steps are independent,
    so they fill the SIMD lanes. The arrays of the nodes are in ascending order.
    """
    top = len(gaps) - 1
    for wave in range(first, last):
        low, high = max((wave + 2) // 2, wave - len(q) + 1), min(wave, top)
        nodes, entries = slice(top - high, top - low + 1), slice(wave - high, wave - low + 1)
        _rotate(q[entries], e[entries], gaps[nodes], shifts[nodes], cosines[nodes], sines[nodes])


@kernel
def _rotate(
    q: np.ndarray,
    e: np.ndarray,
    gaps: np.ndarray,
    shifts: np.ndarray,
    cosines: np.ndarray,
    sines: np.ndarray,
) -> None:
    for i in range(len(q)):
        moved = q[i] + shifts[i]
        ratio = e[i] / moved
        kept, added = ratio * q[i], moved * sines[i]
        shifts[i] = gaps[i] + shifts[i] * ratio
        q[i], e[i] = moved * cosines[i], kept + added
        inverse = 1 / (kept + added)
        cosines[i], sines[i] = kept * inverse, added * inverse


@kernel
def chain_series(a: np.ndarray, b: np.ndarray, psi: np.ndarray, series: np.ndarray) -> np.ndarray:
    """sum_k series[k] T_k(J) psi, for the Jacobi matrix J with diagonal a and off-diagonal b.

    Every array has one padding site at each end; b[n] joins the sites n - 1 and n.
    """
    size = len(psi)
    now, before, total = np.zeros((2, size)), np.zeros((2, size)), np.zeros((2, size))
    now[0], now[1] = psi.real, psi.imag
    onsite, left, right = a[1:], b[1:], b[2:]
    for k, weight in enumerate(series):
        factor = 2.0 if k else 1.0
        for part in range(2):
            x, below, above, y = now[part, 1:], now[part], now[part, 2:], before[part, 1:]
            same, other = total[part, 1:], total[1 - part, 1:]
            real, imag = weight.real, weight.imag * (1 - 2 * part)
            target, share = (same, real) if real else (other, imag)  # one of them is 0
            for n in range(size - 2):
                target[n] += share * x[n]
                y[n] = factor * (onsite[n] * x[n] + left[n] * below[n] + right[n] * above[n]) - y[n]
        now, before = before, now
    return total[0] + 1j * total[1]
