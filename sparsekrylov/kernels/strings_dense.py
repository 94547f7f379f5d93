"""A step of the recurrence on the coefficients of all Pauli strings of a few qubits."""

import numpy as np

from sparsekrylov.kernels.runtime import kernel
from sparsekrylov.kernels.strings_bits import ONE, count_bits, product_phases, random_number


@kernel
def dense_step(
    start: int,
    stop: int,
    current: np.ndarray,
    previous: np.ndarray,
    scales: np.ndarray,
    kinds: np.ndarray,
    terms: np.ndarray,
    couplings: np.ndarray,
    ends: np.ndarray,
    moves: np.ndarray,
    cancelled: float,
    rounding: np.ndarray,
    seed: int,
    squares: np.ndarray,
) -> None:
    """previous = scales[0] i [H, current] + scales[1] previous, for blocks `start` to `stop`.

    A block holds the strings that agree on the outer sites, whose key is its index. Coefficients
    alternate with those of the perturbed run, and `squares` gets each block's two squared norms.

    A term is (its key on the outer sites, the index of its inner part, which is 0 for none).
    Between neighbouring `ends`, `moves` lists (target, source) for one inner part, one kind of
    block and one power of i in term times target on the inner sites.
    """
    length = current.shape[1]
    total = np.empty(length)
    for block in range(start, stop):
        total[:] = 0
        for t in range(len(terms)):
            anticommuting, negative = product_phases(terms[t, 0], np.uint64(block))
            power = count_bits(anticommuting) + 2 * count_bits(negative)
            source = np.uint64(block) ^ terms[t, 0]
            if not terms[t, 1]:
                if power & 1:
                    coupling = couplings[t] * (1 - (power & 2))
                    for j in range(length):
                        total[j] += coupling * current[source, j]
                continue
            for inner in range(1 - (power & 1), 4, 2):
                coupling = couplings[t] * (1 - (power + inner & 2))
                case = (2 * np.int64(terms[t, 1]) + kinds[block]) * 4 + inner
                for m in range(ends[case], ends[case + 1]):
                    to, origin = np.uint64(moves[m, 0]), np.uint64(moves[m, 1])
                    value, perturbed = current[source, origin], current[source, origin + ONE]
                    total[to] += coupling * value
                    total[to + ONE] += coupling * perturbed
        random = rounding[2 * int(abs(random_number(seed, block)) * (len(rounding) - length) / 2) :]
        for j in range(length):
            new, old = scales[0, j] * total[j], scales[1, j] * previous[block, j]
            magnitude = abs(new) + abs(old)
            value = new + old + random[j] * magnitude
            previous[block, j] = value if abs(value) > cancelled * magnitude else 0.0
        square = perturbed_square = 0.0
        for j in range(length // 2):
            square += previous[block, 2 * j] ** 2
            perturbed_square += previous[block, 2 * j + 1] ** 2
        squares[0, block], squares[1, block] = square, perturbed_square
