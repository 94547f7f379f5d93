"""What rounding does to eigenvectors, energies and long evolutions, and when a count is certain.

A count in floating point separates what is real from what rounding made. The tests here say when
that separation is so clean that nothing real is likely to hide under the rounding. They are
evidence and not proof; a count that fails them is given as a bracket.
"""

import numpy as np

from sparsekrylov import kernels
from sparsekrylov.dynamics.closed import ClosedSystem
from sparsekrylov.linalg.storage import entries
from sparsekrylov.operators.operator import Operator

SIGNIFICANCE = 30  # an amplitude is real beyond this many times its estimated rounding error
# The faintest effect of a small parameter that a spectrum still shows, and that snapshots do.
SPECTRUM_FAINTEST, SNAPSHOT_FAINTEST = 1e-10, 1e-5
_CLEARANCE = 1e3  # real values this far above their rounding are not the tail of a smooth decay
_SCALE_STEP = 20  # a step this wide among the lower values shows a second scale
_NO_CHANCE = 1e4  # and one this wide does so anywhere: chance makes it once in so many times
_CHANCE_STEP = 300  # random times alone can make the distances of snapshots drop this far
_GAP_CLEARANCE = 1e4  # resolutions, under which the narrowest real gap has a likely neighbour below
_MULTIPLETS = 0.05  # a median gap under this share of the mean shows levels in tight clusters
_ROUNDED_GAP = 1 / 3  # of the resolution: the widest gap that rounding alone opens
_START_ROUNDINGS = 100  # that a vector gathers in being built, normalised and orthogonalised
_RESIDUE = (
    1e-6  # of the largest entry: hardly a value that a model gives, but one that rounding may
)
_FULL = 0.9  # of its entries are not zero in a matrix that a model hardly gives term by term
_BAND = 128  # neighbouring eigenstates whose mixing is summed one by one


def resolution(system: ClosedSystem) -> float:
    """That of the diagonalised system, whose norm is known exactly."""
    return system.resolution(system.spectral_norm)


def spread(
    system: ClosedSystem, tile: int, rows: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """out[i] = sum_k weights[k] ||H||^2 / (E_m - E_k)^2 for m = rows[i], or a little more.

    By first-order perturbation theory, rounding mixes eigenvector k into m with an amplitude of one
    rounding of ||H|| over their gap. So this many squared roundings of the weights spread to m.
    """
    span, norm = system.blocks.tiles[tile], system.spectral_norm or 1.0
    energies, labels = system.spectrum.energies[span] / norm, system.blocks.labels[span]
    total, gap = weights.sum(axis=0), system.resolution(1.0)
    for start in range(0, len(rows), _BAND):
        strip, sums = rows[start : start + _BAND], out[start : start + _BAND]
        mixing = kernels.mixing(energies, labels, strip, gap, system.period / norm)
        near = slice(max(strip[0] - _BAND, 0), strip[-1] + _BAND + 1)
        np.matmul(mixing[:, near], weights[near], out=sums)
        mixing[:, near] = 0
        sums += mixing.max(axis=1, keepdims=True) * total


def looks_computed(O: Operator) -> bool:
    """Whether a matrix has the tiny entries that a numerical change of basis leaves for zeros."""
    if O.paulis:
        return False
    sizes = np.abs(entries(O.array))
    return bool(sizes.min(where=sizes > 0, initial=np.inf) < _RESIDUE * sizes.max())


def from_a_change_of_basis(H: Operator) -> float:
    """The roundings in each entry of a full matrix, taken to be two products of full matrices."""
    return 2 * H.dimension**0.5 if H.row_entries > _FULL * H.dimension else 1.0


def spread_across_blocks(system: ClosedSystem, weights: np.ndarray) -> np.ndarray:
    """`spread` of a whole matrix of weights, with mixing between any two eigenstates.

    Our own rounding keeps to the blocks. But if the user's diagonalisation made those blocks, its
    rounding is in the observable, and that mixed all eigenstates.
    """
    norm, states = system.spectral_norm or 1.0, np.arange(system.dimension)
    levels = system.spectrum.energies / norm, np.zeros_like(system.blocks.labels)
    return kernels.mixing(*levels, states, system.resolution(1.0), system.period / norm) @ weights


def carried(system: ClosedSystem, O: Operator) -> float:
    """The relative error of an observable, for the methods that never see its eigenbasis.

    One that was brought into the eigenbasis of a diagonal generator has the error of those
    eigenvectors: a rounding of ||H|| over the narrowest gap.
    """
    if system.blocks.sizes[0] > 1 or not looks_computed(O):
        return O.rounding
    gaps = np.diff(np.sort(system.spectrum.energies))
    narrowest = gaps.min(where=gaps > resolution(system), initial=np.inf)
    return max(O.rounding, system.generator.rounding * system.spectral_norm / narrowest)


def gathered(system: ClosedSystem, rounding: float, time: float) -> float:
    """A bound on the error of a unit vector that was given with `rounding`, after this time."""
    return _START_ROUNDINGS * rounding + time * system.resolution() / 2


def perturbed(x: np.ndarray, size: float, rng: np.random.Generator) -> np.ndarray:
    """x plus a random vector of about this length. Exact zeros, which symmetry keeps, stay."""
    parts = x.view(float)
    change = rng.random(parts.shape)
    change -= 0.5
    if not (kept := parts != 0).all():
        change *= kept
    change *= size / (np.linalg.norm(change) or 1)
    change += parts
    return change.view(x.dtype)


def merges_are_real(system: ClosedSystem, gaps: np.ndarray) -> bool:
    """Whether the gaps under the resolution are so far from the others that they must be 0."""
    least, width = resolution(system), system.width
    wide = gaps[gaps > least]
    if not len(wide):
        return not width or width > _GAP_CLEARANCE**2 * least
    if gaps.max(where=gaps <= least, initial=0) > _ROUNDED_GAP * least:
        return False
    if wide.min() < _GAP_CLEARANCE * least or forms_multiplets(wide):
        return False
    return stands_clear(wide / width, wide.min() / least)


def stands_clear(values: np.ndarray, clearance: float) -> bool:
    """Whether nothing real is likely to hide under the rounding, beneath these `values` up to 1.

    The nearest value is `clearance` times its rounding error. That must be a wider step than any
    between the values, or they could be the top of a series such as 1, 1e-7, 1e-14. Nor may many
    values lie on a lower scale than the rest.
    """
    if clearance < _CLEARANCE:
        return False
    return bool(_steps(values).max(initial=1) < clearance and not has_two_scales(values))


def has_two_scales(values: np.ndarray) -> bool:
    """Whether the sorted `values` have a step with many below it, or one too wide for chance.

    That shows a small parameter, whose powers can be any size.
    """
    steps = _steps(values)[:-1]
    many_below = steps[max(1, len(values) // 4) :]
    return bool(many_below.max(initial=1) > _SCALE_STEP or steps.max(initial=1) > _NO_CHANCE)


def forms_multiplets(gaps: np.ndarray) -> bool:
    """Whether the levels with these positive `gaps` crowd into tight clusters."""
    return bool(len(gaps) and np.median(gaps) < _MULTIPLETS * gaps.mean())


def ends_cleanly(distances: list[float], error: float) -> bool:
    """Whether the vectors that were kept at these distances hint at none under their `error`."""
    clear = min([1, *distances]) > _CLEARANCE * error
    return clear and _steps(np.array(distances)).max(initial=1) < _CHANCE_STEP


def _steps(values: np.ndarray) -> np.ndarray:
    """The ratio of each value to the next smaller, from the smallest up to 1."""
    ladder = np.append(np.sort(values), 1)
    return ladder[1:] / ladder[:-1]
