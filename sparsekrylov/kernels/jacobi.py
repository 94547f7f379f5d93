"""Jacobi matrices: built from a measure, exponentiated, and diagonalised."""

import numpy as np

from sparsekrylov.kernels.runtime import kernel

_LEAST_PIVOT = 1e-30  # stands for 0, and changes the matrix by far less than a rounding
_LEAST_ENTRY = 1e-100  # of an eigenvector: products of smaller ones would be slow subnormal numbers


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
        for i in range(high - low + 1):  # no slices, which cost more than a short wave does
            j, k = np.uintp(top - high + i), np.uintp(wave - high + i)
            moved = q[k] + shifts[j]
            ratio = e[k] / moved
            kept, added = ratio * q[k], moved * sines[j]
            shifts[j] = gaps[j] + shifts[j] * ratio
            q[k], e[k] = moved * cosines[j], kept + added
            inverse = 1 / (kept + added)
            cosines[j], sines[j] = kept * inverse, added * inverse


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


@kernel
def twisted_eigenvectors(
    a: np.ndarray, b: np.ndarray, energies: np.ndarray, out: np.ndarray, work: np.ndarray
) -> None:
    """out[:, k] becomes the unit eigenvector of the eigenvalue energies[k], for a norm up to 1.

    The three-term recurrence is stable only where the vector grows. So it is run from both ends, as
    ratios of neighbouring entries, and joined near the largest entry: the twisted factorisation of
    Parlett and Dhillon, Linear Algebra Appl. 267, 247 (1997). The eigenvalues fill the SIMD lanes.
    """
    size, lanes = out.shape
    ratio, least, twist = np.zeros(lanes), np.full(lanes, np.inf), np.zeros(lanes)
    for n in range(size):  # out[n] = -v(n) / v(n + 1), from the top
        onsite, left, right = a[n], b[n - 1] if n else 0.0, b[n] if n < size - 1 else 0.0
        row = out[n]
        for k in range(lanes):
            row[k] = ratio[k] = right / _off_zero(onsite - energies[k] - left * ratio[k])
    for n in range(size - 1, -1, -1):  # work[n] = -v(n) / v(n - 1), from the bottom
        onsite, left, right = a[n], b[n - 1] if n else 0.0, b[n] if n < size - 1 else 0.0
        row, above = work[n], out[max(n - 1, 0)]
        for k in range(lanes):
            pivot = onsite - energies[k] - right * ratio[k]
            row[k] = ratio[k] = left / _off_zero(pivot)
            residual = abs(pivot - left * above[k])
            twist[k] = n if residual < least[k] else twist[k]
            least[k] = min(residual, least[k])
    entry, squares = np.zeros(lanes), np.zeros(lanes)
    for n in range(size - 1, -1, -1):
        row = out[n]
        for k in range(lanes):
            row[k] = entry[k] = 1.0 if n == twist[k] else _flushed(-row[k] * entry[k])
    for n in range(size):
        row, ratios = out[n], work[n]
        for k in range(lanes):
            below, above = _flushed(-ratios[k] * entry[k]), row[k]
            row[k] = entry[k] = below if n > twist[k] else above
            squares[k] += entry[k] ** 2
    scale = 1 / np.sqrt(squares)
    for n in range(size):
        row = out[n]
        for k in range(lanes):
            row[k] *= scale[k]


@kernel
def _off_zero(pivot: float) -> float:
    return pivot if abs(pivot) > _LEAST_PIVOT else _LEAST_PIVOT


@kernel
def _flushed(x: float) -> float:
    return x if abs(x) > _LEAST_ENTRY else 0.0
