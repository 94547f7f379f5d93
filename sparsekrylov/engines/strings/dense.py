"""The two latest vectors of the recurrence, as the coefficients of all strings of a few qubits.

If H is real, each step changes the parity of the number of Y's. If O has one parity too, only that
half of the strings is stored. A block of them is then of one of two kinds: it holds the strings
whose inner sites have an even number of Y's, or an odd one.
"""

import numpy as np

from sparsekrylov import costs, kernels
from sparsekrylov.engines.strings.sparse import SparseVectors
from sparsekrylov.engines.strings.table import PERTURBATION
from sparsekrylov.engines.strings.window import Window

_MOST_SITES = 18  # whose two vectors take a terabyte
_INNER_SITES = 4  # of a block, which is then long enough to stream and fits in the first cache
_POWERS = np.array([[0, 0, 0, 0], [0, 0, 1, 3], [0, 3, 0, 1], [0, 1, 3, 0]])  # of i in a product


def least_products(window: Window) -> float:
    """The products of a sparse step past which a dense step is faster. It may be infinite."""
    if window.edge or not window.terms or len(window.sites) > _MOST_SITES:
        return np.inf
    return dense_seconds(window) / (costs.STRING_PRODUCT + costs.STRING_WORD)


def dense_seconds(window: Window) -> float:
    return costs.CALL + costs.DENSE_STRING_TERM * _stored_strings(window) * len(window.terms)


def dense_bytes(window: Window, strings: float) -> float:
    """Two vectors in two runs, a little for each block, and copies of the sparse `strings`."""
    return 33 * _stored_strings(window) + 120 * strings


def _stored_strings(window: Window) -> float:
    """Blocks of the odd kind are padded to the length of the even ones, just over a half."""
    even = (1 + 0.5**_INNER_SITES) / 2
    return 4.0 ** len(window.sites) * (1 if window.y_parity is None else even)


def _y_parities(sites: int) -> np.ndarray:
    """The parity of the number of Y's in each key of so many sites."""
    parities = np.zeros(1, np.int8)
    for _ in range(sites):
        parities = np.concatenate([parities, parities, 1 - parities, parities])
    return parities


class DenseVectors:
    def __init__(self, sparse: SparseVectors) -> None:
        window, self.steps, self.squares = sparse.window, sparse.steps, sparse.squares
        self._inner = min(len(window.sites), _INNER_SITES)
        self._parity, self._cancelled = window.y_parity, window.problem.cancelled
        halved = self._parity is not None
        self._outer_kinds = _y_parities(len(window.sites) - self._inner) * halved
        kinds = _y_parities(self._inner) * halved
        members = [np.flatnonzero(kinds == kind) for kind in (0, 1)]
        self._places = np.empty(len(kinds), np.int64)  # of each inner key, within its block
        for keys in members:
            self._places[keys] = np.arange(len(keys))
        self._length = len(members[0])
        self.current = self._spread(sparse.current, window)
        self.previous = self._spread(sparse.previous, window)
        self._hamiltonian = self._tabulate(window, members)
        self._perturbations = np.zeros(2**14)
        self._perturbations[1::2] = np.random.default_rng(0).uniform(
            -PERTURBATION, PERTURBATION, 2**13
        )

    def __len__(self) -> int:
        return self.current.size // 2

    def step(self, forward: np.ndarray, backward: np.ndarray) -> None:
        """Move on to forward i [H, current] + backward previous, with a factor for each run."""
        self.steps += 1
        kinds = self._outer_kinds
        if self._parity is not None and (self._parity + self.steps) % 2:
            kinds = 1 - kinds
        scales, squares = np.tile([forward, backward], self._length), np.empty((2, len(kinds)))
        vectors = (self.current, self.previous, scales, kinds)
        rounding = (self._cancelled, self._perturbations, self.steps)
        work = len(self) * len(self._hamiltonian[0])
        kernels.split(
            kernels.dense_step, len(kinds), work, *vectors, *self._hamiltonian, *rounding, squares
        )
        self.current, self.previous, self.squares = self.previous, self.current, squares.sum(axis=1)

    def _spread(self, rows: np.ndarray, window: Window) -> np.ndarray:
        """The dense vector of these rows. A string and its mirror image share their row's sum."""
        vector = np.zeros((len(self._outer_kinds), self._length, 2))
        for symmetry in window.problem.symmetries:
            image = window.adopt(rows, map(symmetry, window.sites))
            blocks, keys = np.divmod(image[:, 0].astype(np.int64), 4**self._inner)
            share = rows[:, 1:].view(float) / len(window.problem.symmetries)
            vector[blocks, self._places[keys]] += share
        return vector.reshape(len(vector), -1)

    def _tabulate(self, window: Window, members: list[np.ndarray]) -> tuple[np.ndarray, ...]:
        """The terms, couplings, ends and moves that `kernels.dense_step` takes."""
        outer, inner = np.divmod([window.key(string) for string in window.terms], 4**self._inner)
        parts = np.union1d(inner, [0])
        shifts, moves = 2 * np.arange(self._inner), []
        for part in parts:
            for keys in members:
                powers = _POWERS[part >> shifts & 3, keys[:, None] >> shifts & 3].sum(axis=1) % 4
                pairs = 2 * self._places[np.stack([keys, keys ^ part], axis=1)]
                moves += [pairs[powers == power] for power in range(4)]
        return (
            np.stack([outer, np.searchsorted(parts, inner)], axis=1).astype(np.uint64),
            2 * np.array(list(window.terms.values())),
            np.cumsum([0, *map(len, moves)]).astype(np.uint64),
            np.concatenate(moves).astype(np.uint16),
        )
