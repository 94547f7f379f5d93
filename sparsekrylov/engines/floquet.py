"""The engines under a repeated unitary, O_l = U†^l O U^l.

Snapshots one application apart are too nearly parallel to orthogonalise as they are. Applying U to
the latest orthonormal vector instead (Arnoldi's process) gives the same spaces, stably.
"""

from collections import deque
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from sparsekrylov import kernels, progress
from sparsekrylov.engines import gram_schmidt
from sparsekrylov.engines.choice import Cost
from sparsekrylov.engines.engine import Evolver
from sparsekrylov.engines.frequencies import Frequencies
from sparsekrylov.engines.gram_schmidt import Bracket
from sparsekrylov.engines.recurrence import Product, perturbed
from sparsekrylov.engines.rows import Rows
from sparsekrylov.engines.spectral import Spectral
from sparsekrylov.engines.spectrum import DENSE, unpack
from sparsekrylov.operators.storage import dense

_LITERAL_LIMIT = 2500  # the most vectors that are orthogonalised in frequency space
_SLOW_SCHUR = 1024  # the dimension from which a few applications of U compete on time


def arnoldi(
    apply: Product,
    starts: np.ndarray,
    noise: float,
    caps: np.ndarray,
    capacity: int,
    total: int,
    ends: np.ndarray | None = None,
) -> tuple[np.ndarray, Bracket]:
    """Algorithm 1 for a real orthogonal map: the orthonormal vectors, and each observable's share.

    starts[k] holds observable k and its perturbed twin. The twin, which gets `noise` at every step,
    shows how large a residual rounding alone could make. `ends` are the shares, if already known.
    """
    basis, rng = np.zeros((2, capacity, starts.shape[-1])), np.random.default_rng(0)
    counts, alive = np.zeros_like(caps), np.ones(len(caps), bool)
    queue = deque(enumerate(starts))
    residuals: list[float] = []
    for _ in progress.track(range(capacity + len(caps)), "orthogonalising"):
        if not queue or len(residuals) == capacity or not (alive & (counts < caps)).any():
            break
        (k, pair), known = queue.popleft(), basis[:, : len(residuals)]
        for _ in range(2):
            pair = pair - ((known @ pair[:, :, None]).swapaxes(1, 2) @ known)[:, 0]
        lengths, drift = np.linalg.norm(pair, axis=1), np.linalg.norm(pair[0] - pair[1])
        if ends is not None or lengths[0] > 1e4 * drift + 1e-14:
            pair = basis[:, len(residuals)] = pair / lengths[:, None]
            counts[k] += 1
            residuals.append(lengths[0])
            if ends is None or counts[k] < ends[k]:
                queue.append((k, np.array([apply(pair[0]), perturbed(apply(pair[1]), noise, rng)])))
        elif lengths[0] <= 3 * drift + 1e-14 and gram_schmidt.ends_cleanly(
            residuals, 3 * drift + 1e-14
        ):
            alive[k] = False
        else:
            return basis[0, : len(residuals)], Bracket.within(counts, total)
    upper = np.where(alive, Bracket.within(counts, total).upper, counts)
    return basis[0, : len(residuals)], Bracket(counts, upper)


class SpectralFloquet(Spectral):
    lanczos_basis = Evolver.lanczos_basis

    def _split(self, table: Frequencies, caps: np.ndarray) -> Bracket:
        rows = table.rows
        if len(caps) == 1 or not rows.dimension:
            return Bracket.within(np.full(len(caps), rows.dimension), rows.dimension)
        size = gram_schmidt.capacity(caps, rows.dimension)
        whole = size * rows.dimension <= _LITERAL_LIMIT**2
        if not whole:  # the clearest rows give a lower bound
            size = size if size <= _LITERAL_LIMIT else _LITERAL_LIMIT // 4
            rows = rows.select(np.sort(rows.clearest_first()[: 2 * size]), slice(None))
        rows, rng = rows.balanced(), np.random.default_rng(0)
        exact = rows.to_real(rows.values.T)
        twin = exact + rows.to_real((1 + 1j) * rows.errors) * rng.uniform(-0.5, 0.5, exact.shape)
        starts = np.stack([exact, twin], axis=1) / np.linalg.norm(exact, axis=1).max()
        size, noise = min(size, rows.dimension), self.resolution / 10
        found = arnoldi(_turn(rows), starts, noise, caps, size, rows.dimension)[1]
        return found if whole else Bracket.within(found.lower, table.rows.dimension)

    def _snapshot_coordinates(self, counts: np.ndarray, size: int) -> np.ndarray:
        rows = self.frequencies.rows
        starts = np.repeat(rows.to_real(rows.values.T)[:, None], 2, axis=1)
        return arnoldi(_turn(rows), starts, 0, counts, size, size, counts)[0]


def _turn(rows: Rows) -> Product:
    phases = np.exp(1j * rows.frequency)
    return lambda x: rows.to_real(phases * rows.to_complex(x))


class SparseFloquet(Evolver):
    """Products with U itself, on the real form Re O + Im O of the whole operator."""

    def evolve(self, times: np.ndarray, out: np.ndarray | None = None) -> Iterator[np.ndarray]:
        for j, X in enumerate(self.trajectory(dense(self.observables[0].array), times)):
            stack = self._new_operators(1) if out is None else out[j : j + 1]
            stack[0] = X
            yield stack

    def autocorrelation(self, k: int, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        O = dense(self.observables[k].array) / self.observables[k].norm
        values = [kernels.overlap(O.ravel(), X.ravel()).real for X in self.trajectory(O, times)]
        return np.array(values), np.zeros(len(times))

    def dimensions(self, caps: np.ndarray) -> Bracket:
        return self._arnoldi(caps, gram_schmidt.capacity(caps, self.allowed))[1]

    def snapshot_basis(self, caps: np.ndarray, most: int) -> tuple[np.ndarray, Bracket]:
        vectors, found = self._arnoldi(caps, min(most, self.allowed))
        packed = vectors.reshape(len(vectors), self.system.dimension, -1)
        return unpack(packed, packed), found

    def evolve_cost(self, times: np.ndarray) -> Cost:
        return self._steps_cost(float(np.abs(np.diff(times, prepend=0)).sum()))

    def autocorrelation_cost(self, count: int, longest: float) -> Cost:
        return self._steps_cost(longest * len(self.observables))

    def dimensions_cost(self, caps: np.ndarray) -> Cost:
        return self._span_cost(gram_schmidt.capacity(caps, self.allowed))

    def basis_cost(self, caps: np.ndarray, most: int) -> Cost:
        size = min(most, self.allowed)
        return self._span_cost(size) + Cost(0, 24.0 * size * self.system.dimension**2)

    @cached_property
    def _unitaries(self) -> dict[int, np.ndarray]:
        """The left factor of a step forward (1) and back (-1)."""
        U = self.system.generator.array
        U = dense(U) if self.system.generator.row_entries > DENSE * U.shape[0] else U
        return {1: U.conj().T, -1: U}

    def _step(self, X: np.ndarray, direction: int = 1) -> np.ndarray:
        left = self._unitaries[direction]
        return left @ (left @ X).conj().T

    def trajectory(self, X: np.ndarray, times: np.ndarray) -> Iterator[np.ndarray]:
        for step in progress.track(np.diff(times, prepend=0).astype(int), "evolving"):
            for _ in range(abs(step)):
                X = self._step(X, np.sign(step))
            yield X

    def _arnoldi(self, caps: np.ndarray, size: int) -> tuple[np.ndarray, Bracket]:
        def apply(x: np.ndarray) -> np.ndarray:
            packed = x.reshape(self.system.dimension, -1)
            return pack(self._step(unpack(packed, packed)))

        def pack(X: np.ndarray) -> np.ndarray:
            return (X.real + X.imag).ravel()

        rng, starts = np.random.default_rng(0), []
        for O in self.observables:
            x = pack(dense(O.array)) / O.norm
            starts.append([x, perturbed(x, 10 * O.rounding, rng)])
        noise = 3 * self.system.generator.rounding
        return arnoldi(apply, np.array(starts), noise, caps, size, self.allowed)

    def _steps_cost(self, steps: float) -> Cost:
        size, filled = self.system.dimension, self.system.generator.row_entries
        seconds = 2e-5 + size**2 * (1e-8 + min(4e-9 * filled, 2e-10 * size))
        return Cost(steps * seconds, 128.0 * size**2)

    def _span_cost(self, size: int) -> Cost:
        stored = 16.0 * (size + 2 * len(self.observables)) * self.system.dimension**2
        fallback = self.system.dimension < _SLOW_SCHUR or size == self.allowed
        span = Cost(
            1e-10 * size * stored, stored, fallback, "a smaller max_dimension or V needs less"
        )
        return self._steps_cost(2 * size) + span
