"""What rounding does to eigenvectors, energies and long evolutions."""

from collections.abc import Iterator

import numpy as np

from sparsekrylov import kernels
from sparsekrylov.engines.gram_schmidt import stands_clear
from sparsekrylov.engines.system import System
from sparsekrylov.operators.operator import frobenius
from sparsekrylov.operators.storage import coordinates

SIGNIFICANCE = 30  # an amplitude is real beyond this many times its estimated noise
MEAN_STEP = 30  # between snapshots, in units of one over the bandwidth
SNAPSHOT_FAINTEST = 1e-5  # snapshots see less than a spectrum does
_BAND = 128  # neighbouring eigenstates whose mixing is summed one by one


def spectral_norm(system: System) -> float:
    """The largest |energy| of H as given."""
    if system.periodic:
        return np.pi
    return float(np.abs(system.spectrum.energies + system.generator.centre).max())


def resolution(system: System) -> float:
    """That of the diagonalised system."""
    return system.resolution(spectral_norm(system))


def spread(
    system: System, tile: int, rows: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """out[i] = sum_k weights[k] ||H||^2 / (E_m - E_k)^2 for m = rows[i], or a little more.

    Rounding mixes eigenvectors, which spreads this many squared roundings of the weights to m.
    """
    span, norm = system.blocks.tiles[tile], spectral_norm(system) or 1.0
    energies, labels = system.spectrum.energies[span] / norm, system.blocks.labels[span]
    total, gap = weights.sum(axis=0), system.resolution(1.0)
    for start in range(0, len(rows), _BAND):
        strip, sums = rows[start : start + _BAND], out[start : start + _BAND]
        mixing = kernels.mixing(energies, labels, strip, gap, system.period / norm)
        near = slice(max(strip[0] - _BAND, 0), strip[-1] + _BAND + 1)
        np.matmul(mixing[:, near], weights[near], out=sums)
        mixing[:, near] = 0
        sums += mixing.max(axis=1, keepdims=True) * total


def merges_are_real(system: System, gaps: np.ndarray) -> bool:
    """Whether the gaps under the resolution are so far from the others that they must be 0."""
    least, width = resolution(system), system.period or system.width
    wide = gaps[gaps > least]
    if not len(wide):
        return not width or width > 1e8 * least
    if gaps.max(where=gaps <= least, initial=0) > least / 3:
        return False  # wider than rounding makes them
    if wide.min() < 1e4 * least or np.median(wide) < 0.05 * wide.mean():
        return False  # the gaps reach down to the resolution, or crowd into multiplets
    return stands_clear(wide / width, wide.min() / least)


def has_small_parameter(system: System, faintest: float = 1e-10) -> bool:
    """Whether H's entries lie on two scales whose ratio, to the power log2(D), is under `faintest`.

    Perturbation theory then reaches splittings and matrix elements that no spectrum shows, as in a
    ferromagnet in a weak field.
    """
    H, size = system.generator, system.dimension
    if system.periodic or size == 1:
        return False
    if H.paulis:
        moving = H.paulis.flips != 0
        diagonal, others = (
            H.paulis.coefficients[x & ~H.paulis.is_identity] for x in (~moving, moving)
        )
        least = 1
    else:
        rows, columns, values = coordinates(system.centred_array)
        diagonal, others = values[rows == columns], values[rows != columns]
        least = size // 2
    sizes = np.sort(np.abs(np.append(diagonal, others)))
    sizes = sizes[sizes > system.resolution()]
    if not others.any() or not len(sizes):
        return False
    ratios = (sizes[:-1] / sizes[1:])[least - 1 : max(len(sizes) - least, 0)]
    norms = sorted([frobenius(diagonal), frobenius(others)])
    if H.row_entries <= size / 2 and norms[0] > system.resolution() * np.sqrt(len(diagonal)):
        ratios = np.append(ratios, norms[0] / norms[1])
    return bool(np.min(ratios, initial=1) ** np.log2(size) < faintest)


def irregular_times(bandwidth: float) -> Iterator[float]:
    """From 0, in steps long and uneven enough to keep snapshots apart."""
    rng, now = np.random.default_rng(0), 0.0
    while True:
        yield now
        now += rng.uniform(1 / 3, 5 / 3) * MEAN_STEP / bandwidth


def gathered(system: System, rounding: float, time: float) -> float:
    """A bound on the error of a unit vector that was given with `rounding`, after this time."""
    return 100 * rounding + time * system.resolution() / 2
