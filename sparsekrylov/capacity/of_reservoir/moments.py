"""The mean and covariance of a reservoir's state under independent, uniform inputs.

A step is x' = (B + sum_c f_c(u) C_c) x, with f_c orthonormal and of mean 0. So the mean state obeys
m = B m, and the covariance S = B S B^T + sum_c C_c (S + m m^T) C_c^T.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from scipy.sparse.linalg import LinearOperator, gmres

from sparsekrylov import progress
from sparsekrylov.capacity.of_reservoir.fading import HORIZON, SQUARINGS, no_fading_memory
from sparsekrylov.linalg.storage import EPS
from sparsekrylov.reservoir.channels.channel import InputExpansion

RESTART = 30  # of GMRES, which stores so many covariance matrices
_FADED = 1e-8  # the norm of a power of B whose square, which enters a covariance, is rounding
_CONTRACTING = 0.3  # the squared norm of a power of B from which GMRES soon sums the rest
_PERSISTS = 0.1  # a singular value of the last power; those of what fades are far smaller
_NODES = 40  # of the quadrature, besides one for each degree; the named encodings need fewer
_DOUBLINGS = 4  # of those nodes, for a strong drive, which makes the step wavy in the input
_CONVERGED = 1e-12  # the change of a moment when the nodes are doubled, if it is only rounding
_NEGLIGIBLE = 1e-13  # a singular value of the input's moments, which are of order 1
_RESIDUAL = 1e-11  # by which an equation may miss after the rounding of many products
_MANY_TERMS = 8  # of the input, from which rough solutions save time, as under a drive
_ROUGH = 1e-5  # the relative residual of one, which single precision reaches
_MIRRORED_FROM = 512  # the size from which computing half of a symmetric product saves time

_gauss_rule = cache(legendre.leggauss)


class InputMoments:
    """The input's coefficients e(u) as `mean` + sum_c f_c(u) `spread`[c].

    `degrees[g]` is the part of `spread` that Legendre polynomials of total degree g make up.
    """

    def __init__(self, expansion: InputExpansion, max_degree: int) -> None:
        self.expansion, nodes = expansion, _NODES + max_degree
        moment = _second_moment(*self._sample(nodes)[1:])
        for doubling in range(1, _DOUBLINGS + 1):
            u, weights, E = self._sample(nodes << doubling)
            rough, moment = moment, _second_moment(weights, E)
            if np.abs(moment - rough).max() < _CONVERGED:
                break
        self.smooth = np.abs(moment - rough).max() < _CONVERGED and (E != E[0]).any()
        """Whether the quadrature has converged, on something that varies."""
        scales = np.sqrt(2 * np.arange(max_degree + 1) + 1)
        terms = np.tensordot((legendre.legvander(u, max_degree) * scales).T * weights, E, 1)
        self._terms = terms
        self.factors = _compressed(np.sqrt(weights)[:, None] * (E - terms[0]))
        """The `spread` of one column's factors."""

    @cached_property
    def mean(self) -> np.ndarray:
        return self._products([[self._terms[0]] * self.expansion.columns])[0]

    @cached_property
    def spread(self) -> np.ndarray:
        choices = list(product([self._terms[0], *self.factors], repeat=self.expansion.columns))
        return _compressed(self._products(choices)[1:])

    @cached_property
    def degrees(self) -> list[np.ndarray]:
        parts: list[list[tuple[int, ...]]] = [[()], *([] for _ in self._terms[1:])]
        for _ in range(self.expansion.columns):
            parts = [
                [(*p, k) for k in range(g + 1) for p in parts[g - k]] for g in range(len(parts))
            ]
        rows = [self._products([self._terms[list(p)] for p in part]) for part in parts]
        return [rows[0], *map(_compressed, rows[1:])]

    @cached_property
    def pairing(self) -> np.ndarray:
        """G[g - 1, j, a, b]: the input's moments of the degree that makes up g with j."""
        moments = [rows.T @ rows for rows in self.degrees]
        degrees = range(len(moments))
        return np.array([[moments[abs(g - j)] * (j <= g) for j in degrees] for g in degrees[1:]])

    def _products(self, choices: list) -> np.ndarray:
        return self.expansion.coefficients(np.array(choices))

    def _sample(self, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Gauss's rule in arccos |u|, in which sqrt(1 - u^2) is smooth, on each side of 0."""
        x, weights = _gauss_rule(count)
        angles = np.pi / 4 * (x + 1)
        u, weights = np.cos(angles), np.pi / 8 * weights * np.sin(angles)
        u, weights = np.concatenate([-u, u]), np.tile(weights, 2)
        return u, weights, self.expansion.factors(u)


class StateMoments:
    """The `mean` and the `covariance` for the step maps A, from inputs within the horizon.

    `check_fading` is called if some memory outlasts it, and `oldest` is then the part of the
    covariance that is older than half the horizon.
    """

    def __init__(
        self,
        A: np.ndarray,
        inputs: InputMoments,
        start: np.ndarray,
        check_fading: Callable[[], Any],
    ) -> None:
        self._A, self._inputs = A, inputs
        self._B, self._spread = np.tensordot(inputs.mean, A, 1), np.tensordot(inputs.spread, A, 1)
        drift = self._B @ start.ravel() - start.ravel()
        self._powers, self._faded = _fading_powers(self._B, drift, self._spread)
        if not self._faded:
            check_fading()
        for P in self._powers:
            drift += P @ drift
        self.mean = start.ravel() + drift
        self._kicks = self._spread @ self.mean
        self.covariance, self.oldest = self._solve(), None
        if not self._faded:
            source = self._driven(self.covariance) + self._kicks.T @ self._kicks
            self.oldest = _congruence(self._powers[-1], _smith_sum(self._powers[:-1], source))

    def parts(self, max_delay: int | None) -> np.ndarray:
        """The covariance and then its part of each degree, from the last `max_delay` inputs."""
        A, rows = self._A, self._inputs.degrees
        maps = [np.tensordot(each, A, 1) for each in rows[:-1]]
        kicks = [each @ (A @ self.mean) for each in rows]

        def source(g: int, parts: np.ndarray) -> np.ndarray:
            lower = (_congruence(C, parts[g - k]) for k in range(1, g) for C in maps[k])
            return sum(lower, kicks[g].T @ kicks[g])

        parts = np.zeros((len(rows), *self._B.shape))
        if max_delay is None or max_delay >= HORIZON:
            parts[0] = self.covariance
            for g in range(1, len(rows)):
                parts[g] = _smith_sum(self._powers, source(g, parts))
            return parts
        for _ in progress.track(range(max_delay), "delays"):
            new = [self._driven(parts[0]) + self._kicks.T @ self._kicks]
            new += [source(g, parts) for g in range(1, len(rows))]
            before, parts = parts[0], self._B @ parts @ self._B.T + new
            if np.trace(parts[0] - before) <= EPS * np.trace(before):
                break
        return parts

    def responses(self, delays: int) -> np.ndarray:
        """x[l, row]: the state's part that is linear in the input l + 1 steps ago."""
        x = (self._inputs.degrees[1] @ (self._A @ self.mean))[None]
        for P in self._powers[: max(delays - 1, 0).bit_length()]:
            x = np.concatenate([x, x @ P.T])
        sizes = np.linalg.norm(x[:delays], axis=(1, 2))
        return x[: np.flatnonzero(sizes > _FADED * sizes.max(initial=0)).max(initial=-1) + 1]

    def lagged(self, terms: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Lags, and the covariance at each of the features with the maps terms[feature, c]."""
        carried = self._carried @ terms.reshape(len(terms), -1).T
        yield 1, terms[:, 0] @ carried
        for j, P in enumerate(self._powers):
            yield 1 + 2**j, terms[:, 0] @ P @ carried
        if self._faded:
            yield 1 + 2 ** len(self._powers), np.zeros((len(terms),) * 2)

    @cached_property
    def _carried(self) -> np.ndarray:
        """The covariance of the next state with this one times 1 and each f_c(u)."""
        second = self.covariance + np.outer(self.mean, self.mean)
        return np.hstack([self._B @ self.covariance, *(self._spread @ second)])

    def _driven(self, S: np.ndarray) -> np.ndarray:
        return sum((_congruence(C, S) for C in self._spread), np.zeros_like(S))

    def _solve(self) -> np.ndarray:
        """By GMRES, with the first terms of sum_l B^l S B^lT as the preconditioner.

        Saad and Schultz, SIAM J. Sci. Stat. Comput. 7, 856 (1986). Where memory outlasts the
        horizon, those are all the terms up to it, and the later ones are left out.
        """
        size, count = len(self.mean), len(self._powers)
        if self._faded:
            count = next(j for j, P in enumerate(self._powers) if _is_small(P))
        head, last = self._powers[:count], self._powers[count : count + 1]

        source = _smith_sum(head, self._kicks.T @ self._kicks).ravel()
        equation, tolerance = (
            _equation(head, last, self._spread),
            max(1e-14, 2e-16 * 2 ** (count / 2)),
        )
        x = None
        if len(self._spread) >= _MANY_TERMS:
            weights = np.einsum("cij,cij->c", self._spread, self._spread)
            strong = self._spread[weights >= _ROUGH * weights.max()]
            rough = _equation(*(np.array(each, np.float32) for each in (head, last, strong)))
            x = _refined(equation, rough, source, tolerance)
        x, failed = gmres(equation, source, x, rtol=tolerance, restart=RESTART, maxiter=8)
        if failed and np.linalg.norm(equation @ x - source) > _RESIDUAL * np.linalg.norm(source):
            raise no_fading_memory()
        return (x.reshape(size, size) + x.reshape(size, size).T) / 2


def _equation(head: Any, last: Any, spread: np.ndarray) -> LinearOperator:
    """The map of the flattened S that `_solve` inverts, in the precision of `spread`."""
    size = spread.shape[-1]

    def apply(x: np.ndarray) -> np.ndarray:
        S = x.reshape(size, size).astype(spread.dtype, copy=False)
        later, driven = (sum((_congruence(P, S) for P in Ps), 0 * S) for Ps in (last, spread))
        return (S - later - _smith_sum(head, driven)).ravel().astype(float, copy=False)

    return LinearOperator((size**2,) * 2, apply, dtype=float)


def _refined(
    equation: LinearOperator, rough: LinearOperator, source: np.ndarray, tolerance: float
) -> np.ndarray:
    """Iterative refinement, for as long as solving the `rough` equation gains a digit."""
    x, residual, goal = np.zeros_like(source), source, tolerance * np.linalg.norm(source)
    while (miss := np.linalg.norm(residual)) > goal:
        rtol = max(_ROUGH, goal / miss / 2)
        step = miss * gmres(rough, residual / miss, rtol=rtol, restart=RESTART, maxiter=1)[0]
        residual = source - equation @ (x + step)
        if not np.linalg.norm(residual) < miss / 10:
            break
        x += step
    return x


def _fading_powers(
    B: np.ndarray, drift: np.ndarray, spread: np.ndarray
) -> tuple[list[np.ndarray], bool]:
    """B, B^2, B^4, ... up to the horizon, and whether they have faded by then.

    The trace is taken out, and so is whatever else persists if it stays as it started, as a
    symmetry does.
    """
    size = math.isqrt(len(B))
    conserved = np.eye(size).reshape(1, -1) / size**0.5
    for _ in range(2):
        powers = [B - (B @ conserved.T) @ conserved]
        while np.linalg.norm(powers[-1]) > _FADED and len(powers) <= SQUARINGS:
            powers.append(powers[-1] @ powers[-1])
        if np.linalg.norm(powers[-1]) <= _FADED:
            return (powers[:-1] if len(powers) > 1 and _is_small(powers[-2]) else powers), True
        _, values, rows = np.linalg.svd(powers[-1])
        conserved = np.vstack([conserved, rows[values > _PERSISTS]])
        if max(np.abs(conserved @ moved).max(initial=0) for moved in (drift, spread)) > _RESIDUAL:
            break
    return powers[:-1], False


def _is_small(P: np.ndarray) -> bool:
    return np.vdot(P, P) < _CONTRACTING


def _smith_sum(powers: list[np.ndarray], S: np.ndarray) -> np.ndarray:
    """sum_l B^l S B^lT, by Smith's iteration (R. A. Smith, SIAM J. Appl. Math. 16, 198 (1968))."""
    for P in powers:
        S += _congruence(P, S)
    return S


def _congruence(P: np.ndarray, S: np.ndarray) -> np.ndarray:
    """P S P^T for a symmetric S. A large one is computed up to its diagonal and mirrored."""
    left, size = P @ S, len(P)
    if size < _MIRRORED_FROM:
        return left @ P.T
    out, step = np.empty_like(S), size // 4
    for start in range(0, size, step):
        rows = slice(start, start + step)
        out[rows, : rows.stop] = left[rows] @ P[: rows.stop].T
        out[:start, rows] = out[rows, :start].T
    return out


def _second_moment(weights: np.ndarray, E: np.ndarray) -> np.ndarray:
    return E.T * weights @ E


def _compressed(rows: np.ndarray) -> np.ndarray:
    """The fewest rows with the same rows^T rows."""
    _, values, directions = np.linalg.svd(rows, full_matrices=False)
    return np.ascontiguousarray((values[:, None] * directions)[values > _NEGLIGIBLE])
