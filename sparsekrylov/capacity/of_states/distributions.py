"""The distributions that inputs may have, each with the polynomials that are orthonormal for it."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from numpy.polynomial import hermite_e, legendre

from sparsekrylov import arguments
from sparsekrylov.capacity.of_states.targets import MOST_DEGREES
from sparsekrylov.reservoir.inputs import ROUNDING, Scaling, as_range

# Limits that independent, uniform inputs pass in all but 1 of 10^6 series. In units of
# 1 / sqrt(steps): the Kolmogorov-Smirnov distance, a Legendre moment, and a correlation.
_DISTANCE, _MOMENT, _CORRELATION = 3.3, 6, 7.5
_FEW_TERMS = 10  # added to the limit of a correlation, since a short sum is not yet Gaussian
_END_GAP = 32  # the gap to an end of [-1, 1], in units of 1 / steps
_HARMLESS_GAP = 0.004  # one that is allowed at any length, as rounded inputs leave it
_EVENTS = 50  # the fewest steps that must carry the variance of a product of binary inputs
_OTHERS = "name their input_range or distribution ('gaussian', 'binary'), or pass them ranked"


class Inputs(ABC):
    """The record u[step, channel] of one distribution, in its standard form."""

    has_powers: ClassVar[bool] = True
    """Whether one input has polynomials beyond the first degree."""
    highest_degree = 2 * MOST_DEGREES
    """That the record can show."""

    def __init__(self, u: np.ndarray, input_range: Any) -> None:
        if input_range is not None:
            raise ValueError("input_range is for uniform inputs; the others need none")
        if not np.ptp(u, axis=0).all():
            raise ValueError("inputs must vary in every column, got a constant one")
        self.u = (u - u.mean(axis=0)) / u.std(axis=0)

    @abstractmethod
    def polynomials(self, degree: int) -> np.ndarray:
        """Those of the degrees from 1, with variance 1, as [degree, channel, step]."""

    @abstractmethod
    def check(self, delay: int) -> None:
        """Refuse inputs that are plainly not independent, or of another distribution."""


class Uniform(Inputs):
    def __init__(self, u: np.ndarray, input_range: Any) -> None:
        self._ends, self._given = as_range(input_range), u
        x = Scaling(self._ends)(u)
        expected = "in [{:g}, {:g}], unless they have another input_range or distribution"
        arguments.expect(np.abs(x) <= 1 + ROUNDING, u, "inputs", expected.format(*self._ends))
        self.u = x.clip(-1, 1)

    def polynomials(self, degree: int) -> np.ndarray:
        return _legendre(self.u, degree)

    def check(self, delay: int) -> None:
        if not _is_uniform(self.u):
            (low, high), u = self._ends, self._given
            raise ValueError(
                f"inputs must be uniform on all of [{low:g}, {high:g}], but they run from "
                f"{u.min():.3g} to {u.max():.3g} with variance {u.var():.3g}, not "
                f"{(high - low) ** 2 / 12:.3g}; {_OTHERS}"
            )
        _require_independent(self.polynomials(3), delay, _FEW_TERMS)


class Gaussian(Inputs):
    """Of any mean and variance. Its polynomials are Hermite's."""

    def polynomials(self, degree: int) -> np.ndarray:
        scales = np.cumprod(np.arange(1.0, degree + 1))[:, None, None] ** -0.5
        return scales * np.moveaxis(hermite_e.hermevander(self.u.T, degree), -1, 0)[1:]

    def check(self, delay: int) -> None:
        """By way of their quantiles, which are uniform."""
        from scipy.special import erf

        if not _is_uniform(quantiles := erf(self.u / 2**0.5)):
            raise ValueError(
                f"inputs must be Gaussian, but they run from {self.u.min():.2g} to "
                f"{self.u.max():.2g} standard deviations with skewness {np.mean(self.u**3):.2f} "
                f"and kurtosis {np.mean(self.u**4):.2f}, not 0 and 3"
            )
        _require_independent(_legendre(quantiles, 3), delay, _FEW_TERMS)


class Binary(Inputs):
    """Any two values, with any odds. The products of distinct inputs span all functions of them."""

    has_powers = False

    def __init__(self, u: np.ndarray, input_range: Any) -> None:
        """The kurtosis of a product is that of its factors, multiplied."""
        super().__init__(u, input_range)
        kurtosis = np.mean(self.u**4, axis=0).max()
        events = len(u) * kurtosis ** -np.arange(1.0, self.highest_degree + 1)
        self.highest_degree = int((events >= _EVENTS).sum())

    def polynomials(self, degree: int) -> np.ndarray:
        return self.u.T[None]

    def check(self, delay: int) -> None:
        if (count := max(len(np.unique(column)) for column in self.u.T)) != 2:
            raise ValueError(f"binary inputs must take two values, but they take {count:,}")
        _require_independent(self.polynomials(1), delay, _FEW_TERMS * np.max(self.u**2))


_NAMED: dict[str, type[Inputs]] = {"uniform": Uniform, "gaussian": Gaussian, "binary": Binary}


def as_inputs(u: np.ndarray, distribution: str, input_range: Any) -> Inputs:
    arguments.one_of(distribution, "distribution", _NAMED)
    return _NAMED[distribution](u, input_range)


def _legendre(u: np.ndarray, degree: int) -> np.ndarray:
    scales = np.sqrt(2 * np.arange(1, degree + 1) + 1)[:, None, None]
    return scales * np.moveaxis(legendre.legvander(u.T, degree), -1, 0)[1:]


def _is_uniform(u: np.ndarray) -> bool:
    steps = len(u)
    distance = np.abs(np.sort(u, axis=0).T - np.linspace(-1, 1, 2 * steps + 1)[1::2]).max() / 2
    unreached = 1 - np.min([u.max(axis=0), -u.min(axis=0)])
    moments = np.abs(_legendre(u, 4).mean(axis=-1)).max()
    even = max(distance / _DISTANCE, moments / _MOMENT) <= steps**-0.5
    return even and unreached <= max(_END_GAP / steps, _HARMLESS_GAP)


def _require_independent(polynomials: np.ndarray, delay: int, slack: float) -> None:
    from scipy import fft

    _, channels, steps = polynomials.shape
    size = fft.next_fast_len(2 * steps, real=True)
    spectra = fft.rfft(polynomials.reshape(-1, steps).astype(np.float32), size)
    lags = np.arange(min(max(steps // 2, delay), steps - 16) + 1)
    for i, spectrum in enumerate(spectra):
        scores = np.abs(fft.irfft(spectrum * spectra.conj(), size)[:, : len(lags)])
        scores[i % channels :: channels, 0] = 0
        excess = scores / (_CORRELATION * np.sqrt(steps - lags) + slack)
        if excess.max() > 1:
            lag = np.argmax(excess.max(axis=0))
            between = f"inputs {lag} steps apart" if lag else "their columns"
            raise ValueError(f"inputs must be independent, but {between} are correlated")
