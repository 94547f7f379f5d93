"""The mean and covariance of a reservoir's state under independent, uniform inputs.

A step is x' = (B + sum_c f_c(u) C_c) x, with f_c orthonormal and of mean 0. So the mean state obeys
m = B m, and the covariance S = B S B^T + sum_c C_c (S + m m^T) C_c^T.
"""

from functools import cached_property, reduce
from itertools import product

import numpy as np
from numpy.polynomial import legendre
from scipy.sparse.linalg import LinearOperator, gmres

from sparsekrylov.reservoir.encoding import Encoding, density
from sparsekrylov.reservoir.variance import no_fading_memory

RESTART = 30
SQUARINGS = 27  # memory must fade within 2^27 steps, or rounding would build up
_FADED = 1e-8


class InputMoments:
    """The input's coordinates e(u) as `mean` + sum_c f_c(u) `spread`[c].

    `degrees[g]` is the part of `spread` that Legendre polynomials of total degree g make up.
    """

    def __init__(self, encoding: Encoding, max_degree: int) -> None:
        self._encoding, nodes = encoding, 40 + max_degree
        u, weights, E = self._sample(2 * nodes)
        moment, rough = (
            _second_moment(*each[1:]) for each in ((u, weights, E), self._sample(nodes))
        )
        self.smooth = np.abs(moment - rough).max() < 1e-12 and (E != E[0]).any()
        """Whether the quadrature has converged, on something that varies."""
        scales = np.sqrt(2 * np.arange(max_degree + 1) + 1)
        terms = np.tensordot((legendre.legvander(u, max_degree) * scales).T * weights, E, 1)
        deviations = (np.sqrt(weights)[:, None, None] * (E - terms[0])).reshape(-1, 4)
        self._terms = terms
        self._factors = _compressed(deviations.view(float)).view(complex).reshape(-1, 2, 2)

    @cached_property
    def mean(self) -> np.ndarray:
        return self._products([[self._terms[0]] * self._encoding.sites])[0]

    @cached_property
    def spread(self) -> np.ndarray:
        choices = list(product([self._terms[0], *self._factors], repeat=self._encoding.sites))
        return _compressed(self._products(choices)[1:])

    @cached_property
    def degrees(self) -> list[np.ndarray]:
        parts: list[list[tuple[int, ...]]] = [[()], *([] for _ in self._terms[1:])]
        for _ in range(self._encoding.sites):
            parts = [
                [(*p, k) for k in range(g + 1) for p in parts[g - k]] for g in range(len(parts))
            ]
        rows = [self._products([self._terms[list(p)] for p in part]) for part in parts]
        return [rows[0], *map(_compressed, rows[1:])]

    def _products(self, choices: list) -> np.ndarray:
        return self._encoding.coordinates(np.array([reduce(np.kron, each) for each in choices]))

    def _sample(self, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Gauss's rule in arccos |u|, in which sqrt(1 - u^2) is smooth, on each side of 0."""
        x, weights = legendre.leggauss(count)
        angles = np.pi / 4 * (x + 1)
        u, weights = np.cos(angles), np.pi / 8 * weights * np.sin(angles)
        u, weights = np.concatenate([-u, u]), np.tile(weights, 2)
        return u, weights, density(self._encoding.site(u)).astype(complex)


class StateMoments:
    """`mean`, `covariance` and its parts `degrees[g - 1]`, for the step maps A."""

    def __init__(self, A: np.ndarray, inputs: InputMoments, start: np.ndarray) -> None:
        B, spread = np.tensordot(inputs.mean, A, 1), np.tensordot(inputs.spread, A, 1)
        drift, size = B @ start.ravel() - start.ravel(), len(start)
        self._powers, conserved = _fading_powers(B, np.eye(size).reshape(1, -1) / size**0.5)
        # What never fades does no harm as long as it stays as it started, as a symmetry does.
        if max(np.abs(conserved @ moved).max(initial=0) for moved in (drift, spread)) > 1e-11:
            raise no_fading_memory(2.0**SQUARINGS)
        for P in self._powers:
            drift += P @ drift
        self.mean = start.ravel() + drift
        self.covariance = self._solve(spread)
        self.degrees: list[np.ndarray] = []
        for g in range(1, len(inputs.degrees)):
            kicks = inputs.degrees[g] @ (A @ self.mean)
            source = kicks.T @ kicks
            for k in range(1, g):
                for C in np.tensordot(inputs.degrees[k], A, 1):
                    source += _sandwich(C, self.degrees[g - k - 1])
            self.degrees.append(_accumulate(self._powers, source))

    def _solve(self, spread: np.ndarray) -> np.ndarray:
        """By GMRES, with the first terms of sum_l B^l S B^lT as the preconditioner."""
        size, kicks = len(self.mean), spread @ self.mean
        count = next(j for j, P in enumerate(self._powers) if _is_small(P))
        head, last = self._powers[:count], self._powers[count]

        def apply(x: np.ndarray) -> np.ndarray:
            S = x.reshape(size, size)
            stirred = sum((_sandwich(C, S) for C in spread), np.zeros_like(S))
            return (S - _sandwich(last, S) - _accumulate(head, stirred)).ravel()

        source = _accumulate(head, kicks.T @ kicks).ravel()
        equation = LinearOperator((size**2,) * 2, apply, dtype=float)
        tolerance = max(1e-14, 2e-16 * 2 ** (count / 2))
        x, failed = gmres(equation, source, rtol=tolerance, restart=RESTART, maxiter=8)
        if failed and np.linalg.norm(apply(x) - source) > 1e-11 * np.linalg.norm(source):
            raise no_fading_memory(2.0 ** len(self._powers))
        return (x.reshape(size, size) + x.reshape(size, size).T) / 2


def _fading_powers(B: np.ndarray, conserved: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """B, B^2, B^4, ... away from the rows `conserved`, which gain whatever else does not fade."""
    for _ in range(2):
        powers = [B - (B @ conserved.T) @ conserved]
        while np.linalg.norm(powers[-1]) > _FADED and len(powers) <= SQUARINGS:
            powers.append(powers[-1] @ powers[-1])
        if np.linalg.norm(powers[-1]) <= _FADED:
            return (powers[:-1] if len(powers) > 1 and _is_small(powers[-2]) else powers), conserved
        _, values, rows = np.linalg.svd(powers[-1])
        conserved = np.vstack([conserved, rows[values > 0.1]])
    raise no_fading_memory(2.0**SQUARINGS)


def _is_small(P: np.ndarray) -> bool:
    return np.vdot(P, P) < 0.3


def _accumulate(powers: list[np.ndarray], S: np.ndarray) -> np.ndarray:
    """sum_l B^l S B^lT, each power doubling the number of terms."""
    for P in powers:
        S += _sandwich(P, S)
    return S


def _sandwich(P: np.ndarray, S: np.ndarray) -> np.ndarray:
    """P S P^T for a symmetric S. A large one is computed up to its diagonal and mirrored."""
    left, size = P @ S, len(P)
    if size < 512:
        return left @ P.T
    out, step = np.empty_like(S), size // 4
    for start in range(0, size, step):
        rows = slice(start, start + step)
        out[rows, : rows.stop] = left[rows] @ P[: rows.stop].T
        out[:start, rows] = out[rows, :start].T
    return out


def _second_moment(weights: np.ndarray, E: np.ndarray) -> np.ndarray:
    return E.reshape(-1, 4).T * weights @ E.reshape(-1, 4)


def _compressed(rows: np.ndarray) -> np.ndarray:
    """The fewest rows with the same rows^T rows."""
    _, values, directions = np.linalg.svd(rows, full_matrices=False)
    return np.ascontiguousarray((values[:, None] * directions)[values > 1e-13])
