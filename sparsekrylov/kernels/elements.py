"""Matrix elements in the eigenbasis, told apart from their rounding noise."""

import numpy as np

from sparsekrylov.kernels.runtime import kernel


@kernel
def mixing(energies: np.ndarray, blocks: np.ndarray, rows: np.ndarray, gap: float) -> np.ndarray:
    """1 / (E_m - E_k)^2 for m in `rows`; 0 across blocks, and between levels within `gap`."""
    out = np.empty((len(rows), len(energies)), np.float32)
    for i, m in enumerate(rows):
        for k in range(len(energies)):
            square = (energies[m] - energies[k]) ** 2
            out[i, k] = 1 / square if (square > gap * gap) & (blocks[m] == blocks[k]) else 0
    return out


@kernel
def collect_elements(
    tiles: np.ndarray,
    variances: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    energies: np.ndarray,
    symmetric: bool,
    count: int,
    frequency: np.ndarray,
    states: np.ndarray,
    value: np.ndarray,
    variance: np.ndarray,
) -> int:
    """Append to the last four arrays each element that exceeds its noise in some observable.

    tiles[k, i, j] joins the eigenstates rows[i] and columns[j]. An element stands for its
    conjugate too, is stored from the higher energy to the lower, and is scaled so that the real
    part of a dot product is Tr(AB). Returns the new `count`.
    """
    for i, m in enumerate(rows):
        for j in range(i if symmetric else 0, len(columns)):
            seen = False
            for k in range(len(tiles)):
                element = tiles[k, i, j]
                seen |= element.real**2 + element.imag**2 > variances[k, i, j]
            if not seen:
                continue
            n = columns[j]
            falls = energies[m] >= energies[n]
            frequency[count] = abs(energies[m] - energies[n])
            states[count, 0], states[count, 1] = (m, n) if falls else (n, m)
            for k in range(len(tiles)):
                element = tiles[k, i, j] if falls else np.conj(tiles[k, i, j])
                value[count, k] = element.real if m == n else element * np.sqrt(2.0)
                variance[count, k] = variances[k, i, j] * (1 if m == n else 2)
            count += 1
    return count
