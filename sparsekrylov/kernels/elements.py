"""Matrix elements in the eigenbasis, told apart from their rounding errors."""

import numpy as np

from sparsekrylov.kernels.runtime import kernel


@kernel
def _wrapped(difference: float, period: float) -> float:
    return difference - period * ((2 * difference > period) - (2 * difference < -period))


@kernel
def mixing(
    energies: np.ndarray, blocks: np.ndarray, rows: np.ndarray, gap: float, period: float
) -> np.ndarray:
    """1 / (E_m - E_k)^2 for m in `rows`; 0 across blocks, and between levels within `gap`.

    Here and below, differences are taken modulo `period`, unless that is 0.
    """
    out = np.empty((len(rows), len(energies)), np.float32)
    for i, m in enumerate(rows):
        for k in range(len(energies)):
            square = _wrapped(energies[m] - energies[k], period) ** 2
            out[i, k] = 1 / square if (square > gap * gap) & (blocks[m] == blocks[k]) else 0
    return out


@kernel
def collect_elements(
    tiles: np.ndarray,
    spread: np.ndarray,
    mirror: np.ndarray,
    gain: float,
    floor: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    energies: np.ndarray,
    period: float,
    symmetric: bool,
    frequency: np.ndarray,
    states: np.ndarray,
    value: np.ndarray,
    variance: np.ndarray,
) -> int:
    """Write to the last four arrays each element that exceeds its threshold in some observable.

    tiles[k, i, j] joins the eigenstates rows[i] and columns[j], and its squared threshold is
    gain (spread[k, i, j] + mirror[k, j, i]) + floor[k]. An element stands for its conjugate too,
    is stored from the higher energy to the lower, and is scaled so that the real part of a dot
    product is Tr(AB). Returns the number of elements.
    """
    count = np.uintp(0)
    for left in range(0, len(columns), 8):  # strips keep the transposed reads in the cache
        right = min(left + 8, len(columns))
        for i in range(right if symmetric else len(rows)):
            for j in range(max(left, i) if symmetric else left, right):
                m, n = rows[i], columns[j]
                difference = _wrapped(energies[m] - energies[n], period)
                frequency[count] = abs(difference)
                states[count, 0] = m if difference >= 0 else n
                states[count, 1] = n if difference >= 0 else m
                seen = False
                for k in range(len(tiles)):
                    element = tiles[k, i, j] if difference >= 0 else np.conj(tiles[k, i, j])
                    threshold = gain * (spread[k, i, j] + mirror[k, j, i]) + floor[k]
                    seen |= element.real**2 + element.imag**2 > threshold
                    value[count, k] = element.real if m == n else element * np.sqrt(2.0)
                    variance[count, k] = threshold if m == n else 2 * threshold
                count += np.uintp(seen)
    return int(count)
