"""Jacobi matrices: the tridiagonal matrix of a measure, and a wave packet that spreads on it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sparsekrylov import costs, kernels, progress
from sparsekrylov.linalg import jacobi_modes
from sparsekrylov.linalg.bessel import LONGEST_STEP, bessel_series

_ROTATIONS_PER_CALL = 2e8  # a tenth of a second, so that progress shows and Ctrl-C works
_TINY = 1e-100  # stands for 0 where subnormal numbers would be slow
_LEAST_GAP = 1e-32  # keeps the rotations from dividing by 0
# Fainter weights could underflow in the rotations, and are raised to the first number. A perturbed
# measure raises them to the second, so its chain shows from where on that matters.
FAINTEST_WEIGHT, _LEAST_WEIGHT = 1e-200, 1e-180


@dataclass(frozen=True)
class Chain:
    """A Jacobi matrix J with diagonal `a` and off-diagonal `b`: hopping on a half-line."""

    a: np.ndarray
    b: np.ndarray
    energies: np.ndarray | None = None
    """Its ascending eigenvalues, if it is the whole chain of a measure with these nodes."""

    def cut(self, count: int) -> "Chain":
        """Only the first `count` coefficients."""
        return self if count >= len(self.b) else Chain(self.a[: count + 1], self.b[:count])

    def packets(self, times: np.ndarray) -> Iterator[np.ndarray]:
        """exp(-iJt) applied to the first site, for increasing `times` >= 0, in stacks.

        At t = inf it is the root mean square of the packet over all times.
        """
        size, hops = len(self.a), np.concatenate([[0], self.b, [0]])
        radius = float((np.abs(self.a) + hops[1:] + hops[:-1]).max()) or 1.0
        stepping, diagonalising = spreading_seconds(size, radius, times, self.energies is not None)
        if stepping < diagonalising or not len(times):
            return self._packets_from_series(times, radius)
        energies = None if self.energies is None else self.energies / radius
        return jacobi_modes.packets(self.a / radius, self.b / radius, energies, times * radius)

    def return_amplitude(self, times: np.ndarray) -> np.ndarray:
        """What those packets have on the first site."""
        return np.concatenate([np.zeros(0), *(stack[:, 0] for stack in self.packets(times))])

    def _packets_from_series(self, times: np.ndarray, radius: float) -> Iterator[np.ndarray]:
        a, b = np.pad(self.a, 1) / radius, np.pad(self.b, 2)[:-1] / radius
        psi = np.pad(np.full(len(self.a), _TINY * (1 + 1j)), 1)
        psi[1] = 1
        for step in progress.track(np.diff(times, prepend=0) * radius, "spreading"):
            parts = int(step // LONGEST_STEP) + 1
            series = bessel_series(np.array([step / parts]))[0]
            for _ in range(parts):
                psi = kernels.chain_series(a, b, psi, series)
            yield psi[None, 1:-1]


def spreading_seconds(
    size: int, radius: float, times: np.ndarray, eigenvalues_known: bool
) -> tuple[float, float]:
    """Of the wave packets on `size` sites: by Chebyshev series, and from the eigenvectors."""
    terms = (radius or 1.0) * float(times.max(initial=0)) + 15 * len(times)
    stepping = costs.CALL * (len(times) + 50) + costs.CHAIN_HOP * terms * size
    return stepping, jacobi_modes.seconds(size, len(times), eigenvalues_known)


@dataclass(frozen=True)
class SpectralMeasure:
    """Positive `weights` at `nodes`, which must ascend for `chain`.

    A `symmetric` measure has half of each weight at minus its node, and the weight `at_zero` at 0.
    """

    nodes: np.ndarray
    weights: np.ndarray
    symmetric: bool
    at_zero: float = 0.0

    def select(self, kept: np.ndarray) -> "SpectralMeasure":
        return replace(self, nodes=self.nodes[kept], weights=self.weights[kept])

    def merged(self, resolution: float) -> "SpectralMeasure":
        """The measure in order, with nodes within `resolution` of each other made one."""
        ordered = self.select(np.argsort(self.nodes))
        gaps = np.diff(ordered.nodes, prepend=0 if self.symmetric else -np.inf)
        starts = np.flatnonzero(gaps > resolution)
        at_zero = self.at_zero + ordered.weights[: starts.min(initial=len(gaps))].sum()
        weights = np.add.reduceat(ordered.weights, starts)
        return SpectralMeasure(ordered.nodes[starts], weights, self.symmetric, at_zero)

    def perturbed(
        self, node_error: float, amplitude_errors: np.ndarray | float, rng: np.random.Generator
    ) -> "SpectralMeasure":
        """The measure as another rounding might have left it. An amplitude is a weight's root."""
        nodes = self.nodes + rng.uniform(-node_error, node_error, len(self.nodes))
        nodes = np.abs(nodes) if self.symmetric else nodes
        amplitudes = np.sqrt(self.weights) + amplitude_errors * rng.uniform(-1, 1, len(nodes))
        moved = replace(self, nodes=nodes, weights=amplitudes**2 + _LEAST_WEIGHT)
        return moved.select(np.argsort(nodes)) if (nodes[1:] < nodes[:-1]).any() else moved

    def chain(self, count: int) -> Chain:
        """The first `count` coefficients, or all if there are fewer. Time O(nodes count).

        The nodes are added one at a time by rotations, as in Gragg and Harrod, Numer. Math. 44, 317
        (1984). The rotations have the form of the differential qd algorithm (Fernando and Parlett,
        Numer. Math. 67, 191 (1994)), in which tiny weights and gaps keep their relative accuracy.
        """
        if self.symmetric:
            # In the square of the frequency there are half the nodes, and b^2 = q_0, e_0, q_1, ...
            count = min(count, 2 * len(self.nodes) - (not self.at_zero))
            if count <= 0:
                return Chain(np.zeros(1), np.zeros(0))
            nodes = np.append(0, self.nodes) / self.nodes[-1]
            gaps = np.diff(nodes) * (nodes[1:] + nodes[:-1])
            q, e = _qd_factors(gaps, np.append(self.at_zero, self.weights), (count + 1) // 2)
            b = np.sqrt(np.column_stack([q, e]).ravel()[:count]) * self.nodes[-1]
            every = np.concatenate([-self.nodes[::-1], np.zeros(int(self.at_zero > 0)), self.nodes])
            return Chain(np.zeros(count + 1), b, every if len(every) == count + 1 else None)
        count, span = min(count, len(self.nodes) - 1), float(np.ptp(self.nodes)) or 1.0
        q, e = _qd_factors(np.diff(self.nodes) / span, self.weights, count + 1)
        a = self.nodes[0] + span * (q + np.append(0, e[:-1]))
        whole = len(self.nodes) == count + 1
        return Chain(a, span * np.sqrt(q * e)[:count], self.nodes if whole else None)


def _qd_factors(gaps: np.ndarray, weights: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading q and e of the measure whose lowest node is at 0."""
    gaps = np.append(np.maximum(gaps, _LEAST_GAP), 0)
    above = np.cumsum(weights[::-1])[::-1]
    nodes = gaps, gaps.copy(), np.append(above[1:], 0) / above, weights / above
    q, e = np.zeros((2, size))
    waves, step = len(gaps) + min(size, len(gaps)), int(_ROTATIONS_PER_CALL // size) + 1
    for first in progress.track(range(1, waves, step), "rotations"):
        kernels.add_nodes(first, min(first + step, waves), q, e, *nodes)
    return q, e
