"""A step of the recurrence with i [H, .] stored as a sparse matrix between numbered strings."""

import numpy as np

from sparsekrylov.kernels.runtime import kernel
from sparsekrylov.kernels.strings_bits import random_number, times


@kernel
def matrix_step(
    current: np.ndarray,
    previous: np.ndarray,
    forward: np.ndarray,
    backward: np.ndarray,
    columns: np.ndarray,
    targets: np.ndarray,
    entries: np.ndarray,
    ties: np.ndarray,
    cancelled: float,
    rounding: float,
    seed: int,
    prime: int,
) -> tuple[np.ndarray, int, np.ndarray]:
    """previous = forward i [H, current] + backward previous, rounded as `pack_table` does it.

    String s has its targets and entries from columns[s, 0] to columns[s, 1], which is -1 until they
    are known. Returns the sums of ties times squared coefficients in both runs, the number of
    strings in the result, and those of them whose columns are not known.
    """
    magnitudes = np.empty(len(current))
    for s in range(len(current)):
        previous[s, 0] = times(backward[0], previous[s, 0], prime) if previous[s, 0] else 0.0
        previous[s, 1] *= backward[1]
        magnitudes[s] = abs(previous[s, 0])
    for s in range(len(current)):
        if not current[s, 0]:
            continue
        value, perturbed = forward[0] * current[s, 0], forward[1] * current[s, 1]
        for k in range(np.uint64(columns[s, 0]), np.uint64(columns[s, 1])):
            target, term = targets[k], times(entries[k], value, prime)
            previous[target, 0] += term
            previous[target, 1] += entries[k] * perturbed
            magnitudes[target] += abs(term)
    square = perturbed_square = 0.0
    unknown, count, missing, residue = np.empty(len(current), np.int64), 0, 0, 0
    for s in range(len(current)):
        if not magnitudes[s]:
            continue
        value = previous[s, 0]
        perturbed = previous[s, 1] + rounding * random_number(seed, s) * magnitudes[s]
        if prime:
            value, perturbed = float(int(value) % prime), 0.0
            residue += int(times(value, value, prime)) * ties[s]
        elif abs(value) <= cancelled * magnitudes[s]:
            value = perturbed = 0.0
        previous[s, 0], previous[s, 1] = value, perturbed
        square += value**2 * ties[s]
        perturbed_square += perturbed**2 * ties[s]
        count += value != 0
        if value and columns[s, 1] < 0:
            unknown[missing] = s
            missing += 1
    squares = [float(residue % prime) if prime else square, perturbed_square]
    return np.array(squares), count, unknown[:missing]
