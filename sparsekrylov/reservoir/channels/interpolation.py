"""A step that depends smoothly on the input, as a combination of the steps at a few inputs.

The coefficients and those inputs are found from a cheap probe of the step, by empirical
interpolation (Barrault, Maday, Nguyen and Patera, C. R. Math. 339, 667 (2004)).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np
import scipy
from numpy.polynomial import chebyshev
from scipy import linalg

_DEGREES = (8, 16, 32, 64, 128, 256, 512)  # each has the Chebyshev points of the one before
_MOST_POINTS = 1200  # of one grid; probing more would take longer than most runs
_NEGLIGIBLE = 1e-12  # of a coefficient: the probe's values are of order 1, and good to about 1e-13
_MISS = 1e-10  # that the series may have between its points
_OFF_GRID = 0.382  # where a test lies within its part of the range, so that it is on no grid


@dataclass(frozen=True)
class Interpolation:
    """step(u) = sum_a e_a(u) sum_i `mixing`[a, i] step(`nodes`[i]), where e_0 = 1.

    e(u) is a Chebyshev series with the coefficients `series`[degree of each column..., a]. If it is
    `angular`, its variable is arcsin u, in which sqrt(1 - u^2) is smooth too.
    """

    series: np.ndarray
    angular: bool
    nodes: np.ndarray
    mixing: np.ndarray

    @cached_property
    def sizes(self) -> np.ndarray:
        """The largest coefficient of each degree, in any column."""
        each = (np.abs(np.moveaxis(self.series, k, 0)) for k in range(self.series.ndim - 1))
        return np.max([x.reshape(len(x), -1).max(axis=1) for x in each], axis=0).clip(_NEGLIGIBLE)


def polynomials(u: np.ndarray, count: int, angular: bool) -> np.ndarray:
    return chebyshev.chebvander(np.arcsin(u) * 2 / np.pi if angular else u, count - 1)


def contracted(series: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """The series at each of the points factors[point, column, degree]."""
    values = np.tensordot(factors[:, 0], series, 1)
    for column in range(1, factors.shape[1]):
        values = np.einsum("pk,pk...->p...", factors[:, column], values)
    return values


def interpolate(
    probe: Callable[[np.ndarray], np.ndarray], columns: int, angular: bool, most: int, tests: int
) -> Interpolation | None:
    """For a `probe` of the input in [-1, 1]. None if it needs a degree above `most`.

    The series must also hold at so many more inputs, the `tests`, which cover the range evenly.
    """
    rng = np.random.default_rng(0)
    parts = np.column_stack([rng.permutation(tests) for _ in range(columns)])
    between = 2 * (parts + _OFF_GRID) / tests - 1
    at = cache(lambda *u: probe(np.array(u)))
    for degree in (n for n in _DEGREES if n <= most and (n + 1) ** columns <= _MOST_POINTS):
        y = np.sin(np.pi * (0.5 - np.arange(degree + 1) / degree))
        points = list(product((np.sin(np.pi / 2 * y) if angular else y).tolist(), repeat=columns))
        values = np.array([at(*u) for u in points])
        series = _series(values, degree, columns)
        if len(series) < degree - 1:
            found = contracted(series, polynomials(between, len(series), angular))
            if np.abs(found - [at(*u) for u in between.tolist()]).max() < _MISS:
                return _compressed(np.array(points), values, degree, angular)
    return None


def _series(values: np.ndarray, degree: int, columns: int) -> np.ndarray:
    """From the values on a grid, up to the last degree that matters."""
    c, kept = values.reshape(*[degree + 1] * columns, -1), 1
    for _ in range(columns):
        c = scipy.fft.dct(np.moveaxis(c, columns - 1, 0), 1, axis=0) / degree
        c[[0, -1]] /= 2
    kept += np.argwhere(np.abs(c) > _NEGLIGIBLE)[:, :-1].max(initial=0)
    return c[(slice(kept),) * columns]


def _compressed(
    points: np.ndarray, values: np.ndarray, degree: int, angular: bool
) -> Interpolation:
    """Changes from the first point are interpolated, so what no input changes stays exact."""
    left, sizes, _ = np.linalg.svd(values - values[0], full_matrices=False)
    sizes /= np.sqrt(values.shape[1])
    rank = int((sizes > _NEGLIGIBLE * np.sqrt(len(points)) / 10).sum())
    chosen = linalg.qr(left[:, :rank].T, mode="r", pivoting=True)[1][:rank]
    scales = sizes[:rank] / sizes[0] * np.sqrt(len(points)) if rank else sizes[:0]
    mixing = linalg.block_diag(1, np.linalg.inv(left[chosen, :rank]) / scales[:, None])
    mixing[1:, 0] = -mixing[1:].sum(axis=1)
    e = np.column_stack([np.ones(len(points)), left[:, :rank] * scales])
    return Interpolation(_series(e, degree, points.shape[1]), angular, points[[0, *chosen]], mixing)
