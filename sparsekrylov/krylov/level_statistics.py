"""The ratio of consecutive level spacings, which tells chaotic from integrable spectra."""

from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.dynamics.level_sectors import Sector
from sparsekrylov.dynamics.system import as_system
from sparsekrylov.engines.capabilities import FindsLevels
from sparsekrylov.engines.chooser import Calculation, planned
from sparsekrylov.krylov.methods import choice
from sparsekrylov.result import SpacingRatio, warn_inexact

_FEWEST_LEVELS = 8  # of a sector that counts; smaller ones have no statistics to speak of
_LEAST_USED = 0.5  # of all states must lie in sectors that count
_MOST_SHARED = 0.05  # of the levels may be degenerate by accident, like the zero modes of PXP
_SAME_RATIO = 8  # decimals, to which the ratios of sectors with one spectrum agree
_GOE, _BEYOND_CHANCE = 0.5307, 4  # the lowest ratio of a chaotic sector, and errors under it


@planned
def level_spacing_ratio(
    H: Any, fraction: float = 1.0, method: str = "auto"
) -> Calculation[SpacingRatio]:
    """The mean of r_n = min(s_n, s_n+1) / max(s_n, s_n+1), for the spacings s_n within each sector.

    It is 0.386 for Poisson's statistics, and 0.531, 0.600 and 0.674 for the GOE, GUE and GSE (Atas
    et al., Phys. Rev. Lett. 110, 084101 (2013)). H may be a `Floquet`. Only the central `fraction`
    of each sector's levels is used. `.error` is the standard error of the mean.

    Symmetries that permute the basis states or rotate the qubits are resolved, and so is the total
    spin. One that a dense change of basis hides is not, and a low ratio then comes with a warning.
    A degeneracy that all levels of a sector share, such as Kramers', counts once. A spectrum that
    cannot be sorted in this way is refused.

    >>> import sparsekrylov as sk
    >>> r = sk.level_spacing_ratio(sk.mixed_field_ising(9))
    >>> round(r.value, 2), [len(levels) for levels in r.levels]
    (0.53, [272, 240])
    """
    system, fraction = as_system(H), arguments.real(fraction, "fraction")
    if not 0 < fraction <= 1:
        raise ValueError(f"fraction must be above 0 and at most 1, got {fraction:g}")
    if system.period and fraction < 1:
        raise ValueError("quasi-energies lie on a circle, which has no centre; leave out fraction")

    def compute(chosen: str, engine: FindsLevels) -> SpacingRatio:
        used, shared = _sorted_out(engine.sectors(), system.dimension)
        ratios = np.concatenate([_ratios(x, shared, fraction, system.period) for x in used])
        if not len(ratios):
            raise ValueError(f"fraction={fraction:g} leaves no three neighbouring levels")
        centre = 0 if system.period else system.generator.centre
        levels = [sector.levels + centre for sector in used]
        mean, error = ratios.mean(), _standard_error(ratios)
        unsplit = len(used) == len({sector.multiplicity for sector in used})
        if unsplit and mean < _GOE - _BEYOND_CHANCE * error and engine.may_hide_sectors():
            warn_inexact(
                f"the ratio {mean:.3f} may be low from a hidden symmetry: the eigenvectors of H "
                "look random but its levels do not repel as in one sector, and a dense matrix "
                "shows no sectors; give H in the basis of its sites, or one sector of it"
            )
        result = SpacingRatio(mean, error, chosen, ratios, levels)
        return result.labelled("level_spacing_ratio")

    user = "level_spacing_ratio"
    return choice(system, (FindsLevels,), (), method, lambda x: x.sectors_cost(), user).then(
        compute
    )


def _sorted_out(sectors: list[Sector], dimension: int) -> tuple[list[Sector], list[Sector]]:
    """The sectors that count, and the degenerate or lone levels that may be missing from those."""
    fewest = max(min(_FEWEST_LEVELS, dimension), 3)
    used = [x for x in sectors if len(x.levels) >= fewest]
    blocks = {x.block for x in used}
    shared = [x for x in sectors if len(x.levels) < fewest and x.block in blocks]
    shared = [x for x in shared if x.multiplicity > 1 or len(x.levels) == 1]
    if sum(len(x.levels) * x.multiplicity for x in used) < _LEAST_USED * dimension:
        raise ValueError(
            f"most of the {dimension} states are degenerate or lie in symmetry sectors of fewer "
            f"than {fewest} levels, as in a free or very small system, so there are no statistics"
        )
    if sum(len(x.levels) for x in shared) > _MOST_SHARED * sum(len(x.levels) for x in used):
        raise ValueError(
            "many levels are degenerate or belong to no sector, so a symmetry cannot be resolved; "
            "build H in one of its sectors and in double precision, or add a little disorder"
        )
    return used, shared


def _ratios(sector: Sector, shared: list[Sector], fraction: float, period: float) -> np.ndarray:
    """Spacings that span a shared level are left out, since it may belong between their ends."""
    left_out = round(len(sector.levels) * (1 - fraction) / 2)
    levels = sector.levels[left_out : len(sector.levels) - left_out]
    if period:
        levels = np.append(levels, levels[:2] + period)
    spacings = np.diff(levels)
    for others in (x.levels for x in shared if x.block == sector.block):
        spanning = np.searchsorted(levels, np.append(others, others + period)) - 1
        spacings[spanning[(spanning >= 0) & (spanning < len(spacings))]] = np.nan
    ratios = np.minimum(spacings[1:], spacings[:-1]) / np.maximum(spacings[1:], spacings[:-1])
    return ratios[~np.isnan(ratios)]


def _standard_error(ratios: np.ndarray) -> float:
    """Neighbouring ratios share a spacing, and those that a symmetry repeats count once."""
    x, distinct = ratios - ratios.mean(), len(np.unique(ratios.round(_SAME_RATIO)))
    variance = (x @ x + 2 * max(x[1:] @ x[:-1], 0)) / len(x)
    return float(np.sqrt(variance / (distinct - 1))) if distinct > 1 else 0.0
