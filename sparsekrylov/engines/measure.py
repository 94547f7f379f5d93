"""Lanczos coefficients as the Jacobi matrix of a spectral measure, one node at a time."""

from dataclasses import dataclass

import numpy as np

from sparsekrylov import kernels, progress
from sparsekrylov.engines.chain import Chain

SECONDS_PER_ROTATION = 4e-10
_ROTATIONS_PER_CALL = 2e8


@dataclass(frozen=True)
class Measure:
    """Positive `weights` at `nodes`, which must ascend for `chain`.

    A `symmetric` measure has half of each weight at minus its node, and `still` more at 0.
    """

    nodes: np.ndarray
    weights: np.ndarray
    symmetric: bool
    still: float = 0.0

    def merged(self, resolution: float) -> "Measure":
        """A symmetric measure in order, with nodes within `resolution` of each other made one."""
        order = np.argsort(self.nodes)
        nodes, weights = self.nodes[order], self.weights[order]
        starts = np.flatnonzero(np.diff(nodes, prepend=0) > resolution)
        still = self.still + weights[: starts.min(initial=len(nodes))].sum()
        return Measure(nodes[starts], np.add.reduceat(weights, starts), True, still)

    def shaken(self, node_error: float, amplitude_errors: np.ndarray | float) -> "Measure":
        """The measure as another rounding might have left it."""
        rng = np.random.default_rng(0)
        nodes = self.nodes + rng.uniform(-node_error, node_error, len(self.nodes))
        nodes = np.abs(nodes) if self.symmetric else nodes
        amplitudes = np.sqrt(self.weights) + amplitude_errors * rng.uniform(-1, 1, len(nodes))
        order = np.argsort(nodes)
        return Measure(nodes[order], amplitudes[order] ** 2 + 1e-60, self.symmetric, self.still)

    def chain(self, count: int) -> Chain:
        """The first `count` coefficients, or all if there are fewer. Time O(nodes count)."""
        if self.symmetric:
            # In the square of the frequency there are half the nodes, and b^2 = q_0, e_0, q_1, ...
            count = min(count, 2 * len(self.nodes) - (not self.still))
            if count <= 0:
                return Chain(np.zeros(1), np.zeros(0))
            nodes = np.append(0, self.nodes) / self.nodes[-1]
            gaps = np.diff(nodes) * (nodes[1:] + nodes[:-1])
            q, e = _factors(gaps, np.append(self.still, self.weights), (count + 1) // 2)
            b = np.sqrt(np.column_stack([q, e]).ravel()[:count]) * self.nodes[-1]
            return Chain(np.zeros(count + 1), b)
        count, span = min(count, len(self.nodes) - 1), float(np.ptp(self.nodes)) or 1.0
        q, e = _factors(np.diff(self.nodes) / span, self.weights, count + 1)
        a = self.nodes[0] + span * (q + np.append(0, e[:-1]))
        return Chain(a, span * np.sqrt(q * e)[:count])


def _factors(gaps: np.ndarray, weights: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading q and e of the measure whose lowest node is at 0."""
    gaps = np.append(np.maximum(gaps, 1e-32), 0)
    above = np.cumsum(weights[::-1])[::-1]
    nodes = gaps, gaps.copy(), np.append(above[1:], 0) / above, weights / above
    q, e = np.zeros((2, size))
    waves, step = len(gaps) + min(size, len(gaps)), int(_ROTATIONS_PER_CALL // size) + 1
    for first in progress.track(range(1, waves, step), "rotations"):
        kernels.add_nodes(first, min(first + step, waves), q, e, *nodes)
    return q, e
