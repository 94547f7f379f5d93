"""Lanczos coefficients as the Jacobi matrix of a spectral measure.

An operator's measure has the weight |O_mn|^2 at each Bohr frequency E_m - E_n. Late coefficients
depend on its faintest weights, so much depends on which of those are real and which are rounding.
"""

import numpy as np

from sparsekrylov.dynamics.closed import RESOLUTION, ClosedSystem
from sparsekrylov.engines import rounding
from sparsekrylov.engines.capabilities import Certify
from sparsekrylov.engines.coefficients import Coefficients, drift
from sparsekrylov.engines.spectral.frequencies import Frequencies
from sparsekrylov.linalg.blocks import Pair
from sparsekrylov.linalg.jacobi import Chain, SpectralMeasure
from sparsekrylov.linalg.storage import dense
from sparsekrylov.operators.operator import Operator

_HARMLESS = 1e-11  # a drift so small that even a thousand times more would not matter
# At most so many more perturbed runs, within this many rotations (a few milliseconds). Sorting a
# node costs as much as the last number of rotations.
_MORE_RUNS, _MORE_ROTATIONS, _ROTATIONS_PER_NODE = 4, 1e7, 200
_NODE_ERROR = 0.1  # of the resolution: as much as rounding does to most frequencies
# Elements sink into the rounding, and no symmetry removes them, if the faintest kept one is within
# this factor of its threshold and at least this share of those that the blocks allow is kept.
_SINKING, _NEARLY_ALL = 2, 0.75


def chains(
    system: ClosedSystem,
    best: SpectralMeasure,
    other: SpectralMeasure,
    amplitude_errors: np.ndarray | float,
    count: int,
) -> tuple[Chain, list[Chain]]:
    """The chain of the `best` measure, and some of the `other` one under fresh rounding errors.

    Where the error comes from a few close nodes, one run can leave them in place by chance. So if
    the first shows any error at all, more follow while they are cheap.
    """
    rng, node_error = np.random.default_rng(0), _NODE_ERROR * rounding.resolution(system)

    def run() -> Chain:
        return other.perturbed(node_error, amplitude_errors, rng).chain(count)

    chain, first = best.chain(count), run()
    if drift(chain, first).max(initial=0) < _HARMLESS:
        return chain, [first]
    more = int(_MORE_ROTATIONS // (len(other.nodes) * max(len(first.b), _ROTATIONS_PER_NODE)))
    return chain, [first, *(run() for _ in range(min(more, _MORE_RUNS)))]


def operator_coefficients(
    system: ClosedSystem,
    O: Operator,
    tiles: dict[Pair, np.ndarray],
    table: Frequencies,
    count: int,
    certify: Certify,
) -> Coefficients:
    """The first `count` coefficients of O, whose `tiles` in the eigenbasis gave the `table`."""
    parts, lower, upper = table.components, table.dimension, table.dimension_bound
    weights, at_zero = np.abs(parts.values[:, 0]) ** 2, parts.self_conjugate
    best = other = SpectralMeasure(
        parts.frequency[~at_zero], weights[~at_zero], True, weights[at_zero].sum()
    )
    certified = certify(lower, upper) if lower < upper else None
    if certified is not None:
        lower, upper = certified.lower, certified.upper
    errors: np.ndarray | float
    if upper == table.dimension:
        errors = parts.errors[~at_zero] / rounding.SIGNIFICANCE
    elif (
        sinks_into_rounding(table.clearance, table.dimension / upper)
        and not table.has_small_parameter
    ):
        # The elements that sink into the rounding are real, and are kept. They lie far from the
        # large ones in frequency, where rounding is at its lowest.
        best = _every_element(system, O, tiles).merged(table.resolution)
        errors = least_rounding(system, O)
        other = best.select(best.weights > errors**2)
    else:  # whatever hides under the rounding is in the elements as they were computed
        other, errors = _every_element(system, O, tiles), O.rounding
    both = chains(system, best, other, errors, min(count, upper - 1))
    return Coefficients(*both, system.width, lower, upper, certified=certified)


def sinks_into_rounding(clearance: float, share_kept: float) -> bool:
    """Whether the elements under their threshold are the tail of the real ones."""
    return clearance < _SINKING and share_kept > _NEARLY_ALL


def least_rounding(system: ClosedSystem, O: Operator) -> float:
    """A bound on the error of the elements that lie far from the large ones in frequency."""
    precision = max(O.rounding, 2 * rounding.resolution(system) / RESOLUTION / system.width)
    return rounding.SIGNIFICANCE * precision / O.dimension**0.5


def _every_element(
    system: ClosedSystem, O: Operator, tiles: dict[Pair, np.ndarray]
) -> SpectralMeasure:
    """Every element that the blocks allow, at its own frequency and never quite 0."""
    blocks, energies = system.blocks, system.spectrum.energies
    joined, floor = dense(blocks.joined_by(O.array)), (O.rounding / O.dimension) ** 2
    nodes, weights, at_zero = [], [], 0.0
    for (a, b), tile in tiles.items():
        rows, columns = blocks.tiles[a], blocks.tiles[b]
        allowed = joined[blocks.labels[rows]][:, blocks.labels[columns]]
        allowed = np.triu(allowed, 1) if a == b else allowed
        nodes.append(np.abs(energies[rows, None] - energies[columns])[allowed])
        weights.append(2 * np.abs(tile[allowed]) ** 2 + floor)
        at_zero += float(np.linalg.norm(tile.diagonal())) ** 2 * (a == b)
    return SpectralMeasure(np.concatenate(nodes), np.concatenate(weights), True, at_zero)
