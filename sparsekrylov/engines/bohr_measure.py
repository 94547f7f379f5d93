"""An operator's Lanczos coefficients, from its weights on the Bohr frequencies."""

import numpy as np

from sparsekrylov.engines import noise
from sparsekrylov.engines.blocks import Pair
from sparsekrylov.engines.chain import Coefficients
from sparsekrylov.engines.frequencies import Frequencies
from sparsekrylov.engines.measure import Measure
from sparsekrylov.engines.modular import Modular
from sparsekrylov.engines.system import RESOLUTION, System
from sparsekrylov.operators.operator import Operator
from sparsekrylov.operators.storage import dense


def coefficients(
    system: System, O: Operator, tiles: dict[Pair, np.ndarray], table: Frequencies, count: int
) -> Coefficients:
    """The first `count` coefficients of O, whose `tiles` in the eigenbasis gave the `table`."""
    rows, lower, upper = table.rows, table.dimension, table.dimension_bound
    weights, moving = np.abs(rows.values[:, 0]) ** 2, ~rows.still
    clean = Measure(rows.frequency[moving], weights[moving], True, weights[rows.still].sum())
    exact, certified = Modular(system, [O]), None
    if lower < upper and (grade := exact.certify(lower)):
        lower = upper = int(grade.lower[0])
        certified = exact.resolution
    jitter, best = table.resolution / 20, clean
    if upper == table.dimension:
        twin = clean.shaken(jitter, rows.errors[moving] / noise.SIGNIFICANCE)
    elif (
        table.clearance < 2
        and table.dimension > 0.75 * upper
        and not noise.has_small_parameter(system)
    ):
        # No symmetry removes elements, so those that sink into the noise are real, and are kept.
        # They lie far from the large ones in frequency, where the noise is at its lowest.
        best = _raw_measure(system, O, tiles).merged(table.resolution)
        rounding = max(O.rounding, 2 * table.resolution / RESOLUTION / system.width)
        floor = noise.SIGNIFICANCE * rounding / O.dimension**0.5
        seen = best.weights > floor**2
        twin = Measure(best.nodes[seen], best.weights[seen], True, best.still).shaken(jitter, floor)
    else:  # whatever hides under the noise is in the elements as they were computed
        twin = _raw_measure(system, O, tiles).shaken(jitter, O.rounding)
    count = min(count, upper - 1)
    return Coefficients(
        best.chain(count), twin.chain(count), system.width, lower, upper, certified=certified
    )


def _raw_measure(system: System, O: Operator, tiles: dict[Pair, np.ndarray]) -> Measure:
    """Every element that the blocks allow, at its own frequency and never quite 0."""
    blocks, energies = system.blocks, system.spectrum.energies
    reach, floor = dense(blocks.reach(O.array)), (O.rounding / O.dimension) ** 2
    nodes, weights, still = [], [], 0.0
    for (a, b), tile in tiles.items():
        rows, columns = blocks.tiles[a], blocks.tiles[b]
        allowed = reach[blocks.labels[rows]][:, blocks.labels[columns]]
        allowed = np.triu(allowed, 1) if a == b else allowed
        nodes.append(np.abs(energies[rows, None] - energies[columns])[allowed])
        weights.append(2 * np.abs(tile[allowed]) ** 2 + floor)
        still += float(np.linalg.norm(tile.diagonal())) ** 2 * (a == b)
    return Measure(np.concatenate(nodes), np.concatenate(weights), True, still)
