"""Symmetries that H's pattern does not show: mirroring the sites, and flipping them all."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from sparsekrylov.operators.operator import EPS

WORTH_A_LOOK = 256  # the dimension of a block


def involutions(H: sparse.csr_array) -> list[np.ndarray]:
    """Those of the mirror, the flip and their product that leave H as it is, to its rounding."""
    states, qubits = np.arange(H.shape[0]), H.shape[0].bit_length() - 1
    if len(states) != 2**qubits:
        return []
    mirror = states.reshape([2] * qubits).T.ravel()
    probe = np.random.default_rng(0).standard_normal(len(states))
    image, size, found = H @ probe, np.abs(H.data).max(initial=0), []
    for images in (mirror, states[::-1], mirror[::-1]):
        likely = np.abs(H @ probe[images] - image[images]).max() <= 1e-10 * size
        if likely and np.abs((H[images][:, images] - H).data).max(initial=0) <= 4 * EPS * size:
            found.append(images)
    return found


def sectors(states: np.ndarray, symmetries: list[np.ndarray]) -> Iterator[sparse.csr_array]:
    """For the ascending `states` of a block, isometries onto the sectors of its own symmetries."""
    size, group = len(states), [np.arange(len(states))]
    signs: np.ndarray = np.ones((1, 1))
    for images in symmetries:
        places = np.searchsorted(states, images[states]) % size
        if len(group) < 4 and (states[places] == images[states]).all():
            group, signs = group + [places[g] for g in group], np.kron([[1, 1], [1, -1]], signs)
    orbits = np.array(group)[:, np.min(group, axis=0) == group[0]]
    columns = np.tile(np.arange(orbits.shape[1]), len(group))
    for character in signs:
        weights = np.repeat(character, orbits.shape[1])
        P = sparse.csc_array((weights, (orbits.ravel(), columns)), (size, orbits.shape[1]))
        lengths = np.sqrt(P.power(2).sum(axis=0))
        if lengths.any():
            yield (P[:, lengths > 0] / lengths[lengths > 0]).tocsr()
