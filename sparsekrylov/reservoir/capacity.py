"""The information processing capacity of recorded states, by regression."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from sparsekrylov import arguments, kernels, progress
from sparsekrylov.reservoir import targets
from sparsekrylov.reservoir.encoding import in_unit_range
from sparsekrylov.reservoir.whitening import as_states, whiten
from sparsekrylov.result import RecordedCapacity

_BLOCKS = 32  # stretches of the record, whose scatter gives each target its own threshold
_TARGETS, _SAMPLES = 192, 1024  # that are multiplied out at once
_PROBES = 400  # the fewest targets of each degree that are tried beyond the limits
_PROBED_DEGREES = 2  # beyond the limit; a symmetry may leave the next one empty


def ipc(
    states: Any,
    inputs: Any,
    max_degree: int = 3,
    max_delay: Any = 20,
    washout: int = 0,
    significance: float = 0.01,
) -> RecordedCapacity:
    """The sum over targets of the share of their variance that a linear readout explains.

    Row t of `states` follows `inputs[t]`, which are independent and uniform on [-1, 1], in one or
    several columns. Targets are products of Legendre polynomials of the inputs, up to a total
    degree `max_degree` and with delays from 0 to `max_delay`, one number or one for each degree.
    The first `washout` rows are left out, and at least `max_delay`. `significance` is the chance
    that any target of no capacity passes its threshold.

    >>> import sparsekrylov as sk
    >>> u = np.random.default_rng(0).uniform(-1, 1, 5000)
    >>> taps = np.column_stack([np.roll(u, delay) for delay in range(3)])
    >>> sk.ipc(taps, u)
    RecordedCapacity(3, method='regression')
    >>> sk.ipc(taps, u, max_delay=1)
    RecordedCapacity(2 +- 1; max_delay cut off at least 1, method='regression')
    """
    (S, rounding), u = as_states(states), in_unit_range(arguments.reals(inputs, "inputs"))
    if u.ndim not in (1, 2) or len(u) != len(S) or 0 in u.shape[1:]:
        raise ValueError(f"inputs need a row for each of the {len(S)} states, got shape {u.shape}")
    u = u[:, None] if u.ndim == 1 else u
    channels, chance = u.shape[1], arguments.real(significance, "significance")
    if not 0 < chance < 1:
        raise ValueError(f"significance must lie between 0 and 1, got {chance:g}")
    limits = targets.delay_limits(max_delay, targets.degree_limit(max_degree), channels)
    first = max(arguments.integer(washout, "washout", 0), *limits)
    basis = _basis(S[first:], rounding)
    inside = [targets.count(g, channels, delay) for g, delay in enumerate(limits, 1)]
    probes = max(_PROBES, sum(inside) // (2 * len(inside)))
    reaches = [
        max(min(targets.reach(g, channels, count + probes), len(S) // 4), delay + 1)
        for g, (count, delay) in enumerate(zip(inside, limits, strict=True), 1)
    ]
    for g in range(len(limits) + 1, len(limits) + 1 + _PROBED_DEGREES):
        reaches.append(min(targets.reach(g, channels, probes), len(S) // 4))
    polynomials = targets.Polynomials(u, max(len(reaches), 3), max(reaches))
    targets.check_inputs(polynomials, u, max(limits))
    within, beyond, rough = [], [], basis.astype(np.float32)
    for g, delay in enumerate(reaches, 1):
        rows = targets.multisets(g, channels * (delay + 1))
        count = inside[g - 1] if g <= len(inside) else 0
        within.append(_fit(basis, polynomials, rows[:count], first, chance / sum(inside)))
        each = chance / len(reaches) / (len(rows) - count)
        beyond.append(_fit(rough, polynomials, rows[count:], first, each))
    return _summary(within[: len(limits)], beyond, basis.shape, channels, max(limits))


@dataclass(frozen=True)
class _Fits:
    """Of targets of one degree: the plain R^2, the capacity without bias, and if it counts."""

    multisets: np.ndarray
    raw: np.ndarray
    capacity: np.ndarray
    significant: np.ndarray

    @property
    def kept(self) -> np.ndarray:
        return self.capacity * self.significant

    def faint(self, steps: int, rank: int) -> float:
        """The capacity under the thresholds, if in sum it is clear of chance."""
        rest = self.capacity[~self.significant]
        chance = (6 * np.sqrt(2 * rank * len(rest)) + rank * len(rest) / 2) / steps
        return rest.sum() if rest.sum() > chance else 0.0


def _basis(S: np.ndarray, rounding: float) -> np.ndarray:
    """Orthonormal columns that span the centred states, and then the constant."""
    basis = whiten(S, rounding).basis if len(S) else S
    least = max(5 * basis.shape[1], 4 * _BLOCKS)
    if len(S) < least:
        raise ValueError(
            f"too few samples: {S.shape[1]} features need at least {least} rows of states after "
            f"the washout and max_delay, got {len(S)}"
        )
    return np.column_stack([basis, np.full(len(S), len(S) ** -0.5)])


def _fit(
    basis: np.ndarray, polynomials: targets.Polynomials, rows: np.ndarray, first: int, chance: float
) -> _Fits:
    steps, rank = len(basis), basis.shape[1] - 1
    series = polynomials.series.astype(basis.dtype, copy=False)
    edges = np.linspace(0, steps, _BLOCKS + 1).astype(int)
    raw, significant = np.zeros(len(rows)), np.zeros(len(rows), bool)
    buffer = np.empty(_TARGETS * _SAMPLES, basis.dtype)
    for start in progress.track(range(0, len(rows) if rank else 0, _TARGETS), "targets"):
        own = slice(start, start + _TARGETS)
        starts = polynomials.starts(rows[own])
        sums, squares = np.zeros((_BLOCKS, len(starts), rank + 1)), np.zeros(len(starts))
        for block, (low, high) in enumerate(pairwise(edges)):
            stops = np.linspace(low, high, -((low - high) // _SAMPLES) + 1).astype(int)
            for begin, end in pairwise(stops.tolist()):
                values = buffer[: len(starts) * (end - begin)].reshape(len(starts), -1)
                kernels.fill_targets(series, starts, first + begin, values, squares)
                sums[block] += values @ basis[begin:end]
        whole = sums.sum(axis=0)
        lengths = np.sqrt(squares - whole[:, -1] ** 2)
        raw[own] = (((whole[:, :-1] / lengths[:, None]) ** 2).sum(axis=1)).clip(0, 1)
        scatter = sums - np.diff(edges)[:, None, None] / steps * whole
        significant[own] = _passes(raw[own], scatter[..., :-1] / lengths[:, None], steps, chance)
    return _Fits(rows, raw, 1 - (1 - raw) * (steps - 1) / (steps - 1 - rank), significant)


def _passes(raw: np.ndarray, scatter: np.ndarray, steps: int, chance: float) -> np.ndarray:
    """Whether each R^2 is too large for a target of no capacity.

    If states and targets shared no inputs, R^2 would follow a beta law. As they do, the scatter of
    the projection between blocks must also be beaten, by Box's approximation to its law.
    """
    from scipy import special

    rank = scatter.shape[-1]
    passes = raw > special.betainccinv(rank / 2, (steps - 1 - rank) / 2, chance)
    blocks = scatter[:, passes].swapaxes(0, 1)
    gram = blocks @ blocks.mT * _BLOCKS / (_BLOCKS - 1)
    mean, free = np.trace(gram, axis1=1, axis2=2), _BLOCKS - 1
    square = ((gram**2).sum(axis=(1, 2)) - mean**2 / free) * free**2 / ((free + 2) * (free - 1))
    degrees = (mean**2 / np.maximum(square, 1e-300)).clip(1, rank)
    ratio = raw[passes] / np.maximum(mean * (1 - raw[passes]), 1e-300)
    passes[passes] = special.fdtrc(degrees, free * degrees, ratio) < chance
    return passes


def _summary(
    within: list[_Fits], beyond: list[_Fits], shape: tuple[int, ...], channels: int, delay: int
) -> RecordedCapacity:
    steps, rank = shape[0], shape[1] - 1
    found = sum(fits.kept.sum() for fits in within)
    scale = min(1, rank / (found or 1))  # a finite sample's targets are not quite orthogonal
    total, by_delay, by_target = min(found, rank), np.zeros(delay + 1), {}
    for fits in within:
        by_delay += np.bincount(fits.multisets[:, 0] // channels, scale * fits.kept, delay + 1)
        for i in np.flatnonzero(fits.significant):
            by_target[targets.name(fits.multisets[i], channels)] = float(scale * fits.capacity[i])
    room = rank - total if rank - total > 1e-9 else 0.0
    cut_by_delay = min(sum(fits.kept.sum() for fits in beyond[: len(within)]), room)
    cut_by_degree = min(sum(fits.kept.sum() for fits in beyond[len(within) :]), room - cut_by_delay)
    kept = np.concatenate([fits.kept for fits in within])
    sampling = 2 * np.sqrt((kept * (1 - kept) ** 2).sum() / steps)
    unbounded = cut_by_delay or cut_by_degree or any(fits.faint(steps, rank) for fits in beyond)
    faint = min(sum(fits.faint(steps, rank) for fits in within), room)
    error = max(room if unbounded else faint, sampling)
    return RecordedCapacity(
        total,
        error if error > 1e-9 else 0.0,
        "regression",
        by_degree={g: float(scale * fits.kept.sum()) for g, fits in enumerate(within, 1)},
        by_delay=by_delay,
        by_target=dict(sorted(by_target.items(), key=lambda item: -item[1])),
        rank=rank,
        cut_by_degree=float(cut_by_degree),
        cut_by_delay=float(cut_by_delay),
        _raw=partial(_named, within, channels),
    )


def _named(within: list[_Fits], channels: int) -> dict[targets.Target, float]:
    return {
        targets.name(row, channels): value
        for fits in within
        for row, value in zip(fits.multisets, fits.raw.tolist(), strict=True)
    }
