"""The information processing capacity of recorded states, by regression.

Dambre, Verstraeten, Schrauwen and Massar, Sci. Rep. 2, 514 (2012).
"""

from functools import partial
from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.capacity.of_states import targets
from sparsekrylov.capacity.of_states.distributions import as_inputs
from sparsekrylov.capacity.of_states.fitting import BLOCKS, Fits, fit
from sparsekrylov.reservoir.whitening import as_states, whiten
from sparsekrylov.result import RecordedCapacity

_PROBES = 60  # the fewest targets of each degree that are tried beyond the limits
_PROBED_DEGREES = 2  # beyond the limit; a symmetry may leave the next one empty
_ROWS_PER_FEATURE = 5  # under which chance alone explains a fifth of every target
_ROWS_PER_BLOCK = 4  # the fewest that give a scatter between stretches
_ROUNDING = 1e-9  # of a sum of capacities; a smaller error is reported as 0


def ipc(
    states: Any,
    inputs: Any,
    max_degree: int = 3,
    max_delay: Any = 20,
    washout: int = 0,
    significance: float = 0.01,
    *,
    distribution: str = "uniform",
    input_range: tuple[float, float] | None = None,
) -> RecordedCapacity:
    """The sum over targets of the share of their variance that a linear readout explains.

    Row t of `states` follows `inputs[t]`, which are independent and uniform on [-1, 1], in one or
    several columns. Targets are products of Legendre polynomials of the inputs, up to a total
    degree `max_degree` and with delays from 0 to `max_delay`, one number or one for each degree.
    The first `washout` rows are left out, and at least `max_delay`. `significance` is the chance
    that any target of no capacity passes its threshold.

    Uniform inputs may have another `input_range`, such as (0, 1). The `distribution` may also be
    "gaussian", of any mean and variance, with Hermite polynomials; or "binary", of any two values,
    with products of distinct inputs.

    >>> import sparsekrylov as sk
    >>> u = np.random.default_rng(0).uniform(-1, 1, 5000)
    >>> taps = np.column_stack([np.roll(u, delay) for delay in range(3)])
    >>> sk.ipc(taps, u)
    RecordedCapacity(3 of rank 3, method='regression')
    >>> sk.ipc(taps, u, max_delay=1)
    RecordedCapacity(2 +- 1 of rank 3; max_delay cut off at least 1, method='regression')
    """
    (S, rounding), u = as_states(states), arguments.reals(inputs, "inputs")
    if u.ndim not in (1, 2) or len(u) != len(S) or 0 in u.shape[1:]:
        raise ValueError(f"inputs need a row for each of the {len(S)} states, got shape {u.shape}")
    u = u[:, None] if u.ndim == 1 else u
    channels, chance = u.shape[1], arguments.real(significance, "significance")
    if not 0 < chance < 1:
        raise ValueError(f"significance must lie between 0 and 1, got {chance:g}")
    given = as_inputs(u, distribution, input_range)
    powers = given.has_powers
    limits = targets.delay_limits(max_delay, targets.degree_limit(max_degree), channels, powers)
    first = max(arguments.integer(washout, "washout", 0), *limits)
    basis = _basis(S[first:], rounding)
    inside = [targets.count(g, channels, delay, powers) for g, delay in enumerate(limits, 1)]
    probes = max(_PROBES, sum(inside) // (2 * len(inside)))

    def reach(degree: int, count: int) -> int:
        return min(targets.longest_delay(degree, channels, count, powers), len(S) // 4)

    probed = [
        max(reach(g, count + probes), delay + 1)
        for g, (count, delay) in enumerate(zip(inside, limits, strict=True), 1)
    ]
    given.check(max(limits))
    if len(limits) > given.highest_degree:
        raise ValueError(
            f"one value of the inputs is so rare that {len(u):,} rows show their products only to "
            f"degree {given.highest_degree}; lower max_degree, or record longer"
        )
    for g in range(len(limits), min(len(limits) + _PROBED_DEGREES, given.highest_degree)):
        probed.append(reach(g + 1, probes))
    polynomials = targets.Polynomials(given.polynomials(len(probed)), max(probed))
    within, beyond, rough = [], [], basis.astype(np.float32)
    for g, delay in enumerate(probed, 1):
        rows = targets.multisets(g, channels * (delay + 1), powers)
        count = inside[g - 1] if g <= len(inside) else 0
        within.append(fit(basis, polynomials, rows[:count], first, chance / sum(inside)))
        each = chance / len(probed) / max(len(rows) - count, 1)
        beyond.append(fit(rough, polynomials, rows[count:], first, each))
    return _summary(within[: len(limits)], beyond, basis.shape, channels, max(limits))


def least_samples(features: int) -> int:
    return max(_ROWS_PER_FEATURE * features, _ROWS_PER_BLOCK * BLOCKS)


def _basis(S: np.ndarray, rounding: float) -> np.ndarray:
    """Orthonormal columns that span the centred states, and then the constant."""
    basis = whiten(S, rounding).basis if len(S) else S
    least = least_samples(basis.shape[1])
    if len(S) < least:
        raise ValueError(
            f"too few samples: {S.shape[1]} features need at least {least} rows of states after "
            f"the washout and max_delay, got {len(S)}"
        )
    return np.column_stack([basis, np.full(len(S), len(S) ** -0.5)])


def _summary(
    within: list[Fits], beyond: list[Fits], shape: tuple[int, ...], channels: int, delay: int
) -> RecordedCapacity:
    steps, rank = shape[0], shape[1] - 1
    found = sum(fits.kept.sum() for fits in within)
    scale = min(1, rank / (found or 1))  # a finite sample's targets are not quite orthogonal
    total, by_delay, by_target = min(found, rank), np.zeros(delay + 1), {}
    for fits in within:
        by_delay += np.bincount(fits.multisets[:, 0] // channels, scale * fits.kept, delay + 1)
        for i in np.flatnonzero(fits.significant):
            by_target[targets.name(fits.multisets[i], channels)] = float(scale * fits.capacity[i])
    room = rank - total if rank - total > _ROUNDING else 0.0
    cut_by_delay = min(sum(fits.kept.sum() for fits in beyond[: len(within)]), room)
    cut_by_degree = min(sum(fits.kept.sum() for fits in beyond[len(within) :]), room - cut_by_delay)
    kept = np.concatenate([fits.kept for fits in within])
    # The law of R^2 for normal data; heavy tails scatter more, which the record's blocks show.
    scatter = np.linalg.norm(sum(fits.influence for fits in within))
    sampling = max(2 * np.sqrt((kept * (1 - kept) ** 2).sum() / steps), scatter)
    sampling = float(sampling) if sampling > _ROUNDING else 0.0
    return RecordedCapacity(
        total,
        max(room, sampling),
        "regression",
        by_degree={g: float(scale * fits.kept.sum()) for g, fits in enumerate(within, 1)},
        linear_memory=np.bincount(within[0].multisets[:, 0] // channels, scale * within[0].kept),
        by_delay=by_delay,
        by_target=dict(sorted(by_target.items(), key=lambda item: -item[1])),
        rank=rank,
        sampling_error=sampling,
        cut_by_degree=float(cut_by_degree),
        cut_by_delay=float(cut_by_delay),
        _raw=partial(_named, within, channels),
    )


def _named(within: list[Fits], channels: int) -> dict[targets.Target, float]:
    return {
        targets.name(row, channels): value
        for fits in within
        for row, value in zip(fits.multisets, fits.raw.tolist(), strict=True)
    }
