"""Symmetries that H's pattern does not show: mirroring the sites, and flipping them all."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg, sparse

from sparsekrylov.linalg.blocks import Blocks
from sparsekrylov.linalg.storage import EPS, Matrix
from sparsekrylov.operators.operator import Operator

WORTH_A_LOOK = 256  # the dimension from which a block costs more to diagonalise than to split
_QUICK_TEST = 1e-10  # on one random vector, which rules out most candidates cheaply
_ROUNDINGS = 4  # by which equal entries may differ, having been summed in another order


def involutions(H: Matrix, blocks: Blocks) -> list[np.ndarray]:
    """Those of the mirror, the flip and their product that leave H as it is, to its rounding."""
    if blocks.sizes[0] < WORTH_A_LOOK or not sparse.issparse(H):
        return []
    size = np.abs(H.data).max(initial=0)
    return [
        images
        for images in _likely_involutions(H, size)
        if np.abs((H[images][:, images] - H).data).max(initial=0) <= _ROUNDINGS * EPS * size
    ]


def allowed_share(G: Operator, operators: list[Matrix]) -> float:
    """About the share of all operators to which their parities confine these, as they evolve.

    It is for estimates of cost, and takes a few products with a vector.
    """
    found = _likely_involutions(G.array, G.rms)
    return 1 / selection_rules(operators, np.array([np.arange(G.dimension), *found]))


def _likely_involutions(G: Matrix, size: float) -> list[np.ndarray]:
    """Those that commute with G on one random vector. Its entries are of about this `size`."""
    states, qubits = np.arange(G.shape[0]), G.shape[0].bit_length() - 1
    if len(states) != 2**qubits:
        return []
    mirror = states.reshape([2] * qubits).T.ravel()
    probe = np.random.default_rng(0).standard_normal(len(states))
    image, candidates = G @ probe, (mirror, states[::-1], mirror[::-1])
    return [x for x in candidates if np.abs(G @ probe[x] - image[x]).max() <= _QUICK_TEST * size]


def group(states: np.ndarray, symmetries: list[np.ndarray]) -> np.ndarray:
    """The permutations that the symmetries make of a block's ascending `states`, if it is large."""
    found = [np.arange(len(states))]
    for images in symmetries if len(states) >= WORTH_A_LOOK else []:
        places = np.searchsorted(states, images[states]) % len(states)
        if len(found) < 4 and (states[places] == images[states]).all():
            found += [places[each] for each in found]
    return np.array(found)


def selection_rules(operators: list[Matrix], group: np.ndarray) -> int:
    """The number of the group's permutations under which the operators are all even or all odd."""
    if len(group) == 1:
        return 1
    probe = np.random.default_rng(0).standard_normal(len(group[0]))
    images = np.array([O @ probe[group].T for O in operators])
    expected, tolerance = images[:, group.T, 0], _QUICK_TEST * np.abs(images).max()
    misses = [np.abs(images - sign * expected).max(axis=(0, 1)) for sign in (1, -1)]
    return int(np.count_nonzero(np.minimum(*misses) <= tolerance))


def sectors(
    H: sparse.csr_array, group: np.ndarray
) -> Iterator[tuple[sparse.csr_array, sparse.csr_array]]:
    """For each character of the group, the isometry P onto its sector, and P^T H P."""
    size, signs = group.shape[1], linalg.hadamard(len(group), float)
    orbits = group[:, np.min(group, axis=0) == group[0]]
    columns = np.tile(np.arange(orbits.shape[1]), len(group))
    for character in signs:
        weights = np.repeat(character, orbits.shape[1])
        P = sparse.csc_array((weights, (orbits.ravel(), columns)), (size, orbits.shape[1]))
        lengths = np.sqrt(P.power(2).sum(axis=0))
        if lengths.any():
            P = (P[:, lengths > 0] / lengths[lengths > 0]).tocsr()
            yield P, (P.T @ H @ P).tocsr()
