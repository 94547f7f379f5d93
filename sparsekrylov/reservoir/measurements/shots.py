"""Each feature is the mean of a finite number of outcomes, which are truly sampled."""

from typing import Any

import numpy as np

from sparsekrylov.reservoir.measurements.measurement import Measurement, Moments
from sparsekrylov.reservoir.measurements.outcomes import commuting_groups, outcomes_of
from sparsekrylov.reservoir.setup import Setup

_NO_VARIANCE = 1e-12  # of the largest possible: what rounding leaves where a shot is certain
_DRAWN_AT_ONCE = 2**20  # probabilities


class Sampler:
    """The outcomes of a reservoir's observables. It makes the reservoir read their projectors.

    With `shared`, observables that commute are read from the same shots.
    """

    def __init__(self, setup: Setup, shared: bool) -> None:
        K = self.observables = setup.measured
        self.unit = setup.unit
        self.sizes, own = setup.sizes[:K], setup.observables[:K]
        groups = commuting_groups(own) if shared else [[k] for k in range(K)]
        found = [outcomes_of(own, group) for group in groups]
        count, most = sum(len(x.projectors) for x in found), max(len(x.values) for x in found)
        # The probabilities are `constant` + expectation values @ `linear`, by group and outcome.
        self._constant = np.zeros((len(found), most))
        self._linear = np.zeros((K + count, len(found), most))
        self.values = np.zeros((len(found), most, K))
        """What each outcome shows of each observable, less its offset."""
        self.offsets, self.together = setup.offsets[:K], np.zeros((K, K), bool)
        for g, each in enumerate(found):
            values, last = each.values * self.sizes[each.members], len(each.values) - 1
            self.values[g][: last + 1, each.members] = values
            self.together[np.ix_(each.members, each.members)] = True
            self._constant[g, last] = 1
            if each.projectors:
                rows = len(setup.observables) + np.arange(last)
                self._linear[rows, g, np.arange(last)], self._linear[rows, g, last] = 1, -1
                setup.also_read(each.projectors)
            elif last and (gap := values[0, 0] - values[1, 0]):
                k, signs = each.members[0], np.array([1, -1]) / gap
                self._linear[k, g, :2] = signs
                self._constant[g, :2] -= signs * (self.offsets[k] + values[1, 0])

    def probabilities(self, expectations: np.ndarray) -> np.ndarray:
        """p[..., time, group, outcome], from expectations[..., feature]."""
        by_time = expectations.reshape(*expectations.shape[:-1], len(self._linear), -1).mT
        p = (np.tensordot(by_time, self._linear, 1) + self._constant).clip(0)
        return p / p.sum(axis=-1, keepdims=True)


class Shots(Measurement):
    """`blur`[k, i] is what the standard normal number i adds to one outcome of observable k."""

    def __init__(self, sampler: Sampler, shots: Any, noise: float, blur: np.ndarray) -> None:
        self._sampler, self._noise, self._blur = sampler, noise, blur
        self.levels = sampler.unit / np.sqrt(shots)

    def draw(self, expectations: np.ndarray, level: float, rng: np.random.Generator) -> np.ndarray:
        """Step after step, so that a run in pieces draws the same as a whole one."""
        sampler, shots = self._sampler, round((self._sampler.unit / level) ** 2)
        spread = np.hstack([self._blur / shots**0.5, self._noise * np.eye(len(self._blur))])
        spread = spread[:, spread.any(axis=0)]
        values, parts = sampler.values.reshape(-1, sampler.observables), []
        rows = 1 if spread.size else _DRAWN_AT_ONCE // (len(values) * expectations.shape[1]) + 1
        for first in range(0, len(expectations), rows):
            p = sampler.probabilities(expectations[first : first + rows])
            noise = (rng.multinomial(shots, p) / shots - p).reshape(*p.shape[:2], -1) @ values
            if spread.size:
                noise += rng.standard_normal((p.shape[1], spread.shape[1])) @ spread.T
            parts.append(noise.mT.reshape(len(p), -1))
        return np.concatenate(parts) if parts else np.zeros(())

    def covariance(self, moments: Moments) -> np.ndarray:
        """E[<O_k O_l> - <O_k><O_l>] between observables of one shot, and the Gaussian parts."""
        sampler, (mean, signal) = self._sampler, moments()
        K, p, values = sampler.observables, sampler.probabilities(mean), sampler.values
        V, each = len(p), np.arange(len(p))
        centre = np.tensordot(p, values, 2)
        blocks = np.einsum("jgm,gmk,gml->jkl", p, values, values, optimize=True)
        blocks -= (
            centre[:, :, None] * centre[:, None] + signal.reshape(K, V, K, V)[:, each, :, each]
        )
        blocks = blocks * sampler.together + self._blur @ self._blur.T
        if self._noise:  # there is then one level
            blocks += (self._noise * sampler.unit / self.levels) ** 2 * np.eye(K)
        out = np.zeros((K, V, K, V))
        out[:, each, :, each] = self._definite(blocks, signal.reshape(K, V, K, V)[:, each, :, each])
        return out.reshape(K * V, -1) / sampler.unit**2

    def _definite(self, blocks: np.ndarray, signal: np.ndarray) -> np.ndarray:
        """A combination without noise is mostly a constant, whose rounding must not count."""
        sizes = np.where(self._sampler.sizes > 0, self._sampler.sizes, self._sampler.unit)
        scale = np.outer(sizes, sizes)
        variances, directions = np.linalg.eigh(blocks / scale)
        varies = (directions * (signal / scale @ directions)).sum(axis=1) > _NO_VARIANCE**0.5
        variances = np.where(variances > _NO_VARIANCE, variances, np.where(varies, _NO_VARIANCE, 1))
        return directions * variances[:, None] @ directions.mT * scale
