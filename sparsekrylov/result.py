"""Answers together with their evidence."""

import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from xarray import Dataset

UNBOUNDED = 2**59  # a count's upper end from here on stands for no bound at all
_ROUGH = 0.1  # a relative error from which a result warns when it is used as a plain number
_NOT_THE_USER = ("sparsekrylov.", "numpy.")


class InexactWarning(UserWarning):
    """A bracket, a bound or a rough estimate was used where a plain number is expected."""


def warn_inexact(message: str) -> None:
    """An `InexactWarning` that points to the user's own line, however deep the call."""
    frame: Any = sys._getframe()
    level = 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_NOT_THE_USER):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, InexactWarning, stacklevel=level)


@dataclass(frozen=True, repr=False, eq=False)
class Result(NDArrayOperatorsMixin):
    """A number or array that converts, indexes and computes like its `value`.

    `error` has the shape of `value`, and is 0 where the method is exact up to rounding. Otherwise
    it is a standard error for a sampled value, the width of the bracket for a count, and the
    sensitivity to rounding for a Lanczos chain. A value whose error passes 10% warns when it is
    used as a plain number. `method` is the one that ran.
    """

    value: Any
    error: Any
    method: str
    quantity: str = field(default="value", kw_only=True)
    axes: dict[str, np.ndarray] = field(default_factory=dict, kw_only=True)

    def __post_init__(self) -> None:
        for name, part in vars(self).items():
            if isinstance(part, np.ndarray | np.generic) and part.ndim == 0:
                object.__setattr__(self, name, part.item())

    def labelled(self, quantity: str, /, **axes: Any) -> Self:
        """A copy that knows its `quantity`, and the grids along its `axes` in their order."""
        grids = {name: np.array(labels) for name, labels in axes.items() if labels is not None}
        if (shape := sum((grid.shape for grid in grids.values()), ())) != self.shape:
            raise ValueError(f"axes must make up the shape {self.shape}, got {shape}")
        copy = object.__new__(type(self))  # `dataclasses.replace` would show in the smallest calls
        vars(copy).update(vars(self), quantity=quantity, axes=grids)
        return copy

    def to_xarray(self) -> "Dataset":
        """A Dataset of `value`, `error` and the other parts, on the grids of the call."""
        from sparsekrylov.display import results

        return results.as_dataset(self)

    def plot(
        self,
        ax: "Axes | None" = None,
        part: str = "value",
        x: str | None = None,
        y: str | None = None,
    ) -> "Axes":
        """Curves along the axis `x` with their errors, or a heat map over x and `y`.

        `part` is a variable of `to_xarray`. Without `ax`, the plot gets a figure of its own.
        """
        from sparsekrylov.display import results

        return results.plot(self, ax, part, x, y)

    def _repr_html_(self) -> str | None:
        from sparsekrylov.display import results

        return results.html(self) if self.shape and np.size(self.value) else None

    @property
    def shape(self) -> tuple[int, ...]:
        return np.shape(self.value)

    def _number(self, index: Any = None) -> Any:
        """The value, or part of it, where it is used without its error."""
        if np.any(self.error):
            rough = np.asarray(self._uncertainty > _ROUGH * self._scale)
            if (rough if index is None else rough[index]).any():
                warn_inexact(f"the error of {self} passes 10%; see .error, or use .value knowingly")
        return self.value if index is None else self.value[index]

    @property
    def _uncertainty(self) -> Any:
        return self.error

    @property
    def _scale(self) -> Any:
        """What the error is compared with. A correlation near 0 is compared with its start, 1."""
        return np.abs(self.value) if type(self) is not Result else np.maximum(np.abs(self.value), 1)

    def _summary(self) -> str:
        text, error = _brief(self.value), np.max(self.error, initial=0)
        return f"{text} +- {'at most ' * bool(np.ndim(self.error))}{error:.2g}" if error else text

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._summary()}, method={self.method!r})"

    def __format__(self, spec: str) -> str:
        return format(self._number(), spec) if spec else self._summary()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._number(), dtype=dtype, copy=copy or None)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        plain = (x._number() if isinstance(x, Result) else x for x in inputs)
        if any(isinstance(x, Result) for x in options.get("out", ())):
            del options["out"]  # frozen, so `result += 1` rebinds as it does for a float
        return getattr(ufunc, method)(*plain, **options)

    def __float__(self) -> float:
        return float(self._number())

    def __int__(self) -> int:
        return int(self._number())

    def __complex__(self) -> complex:
        return complex(self._number())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._number(), digits)

    def __bool__(self) -> bool:
        return bool(self._number())

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._number())

    def __getitem__(self, index: Any) -> Any:
        return self.value[None] if index is None else self._number(index)


@dataclass(frozen=True, repr=False, eq=False)
class Count(Result):
    """A Krylov dimension, or one for each observable, known to lie in [lower, upper].

    `value` is `lower`, and `error` is the width of the bracket. Bohr frequencies closer than
    `resolution` count as one. The `advice` of a wide bracket says what would close it.
    """

    resolution: float
    advice: str = ""

    @classmethod
    def between(
        cls, lower: Any, upper: Any, method: str, resolution: float, advice: str = ""
    ) -> "Count":
        """An `upper` end that is too large for an integer becomes infinite."""
        width = np.maximum(np.subtract(upper, lower), 0)
        unbounded = np.asarray(upper) >= UNBOUNDED
        error = np.where(unbounded, np.inf, width) if unbounded.any() else width
        return cls(lower, error, method, resolution, advice)

    @property
    def lower(self) -> Any:
        return self.value

    @property
    def upper(self) -> Any:
        return self.value + self.error

    @property
    def exact(self) -> bool:
        return not np.any(self.error)

    def _number(self, index: Any = None) -> Any:
        if not self.exact:
            warn_inexact(f"the count is only known to be {self}; using its lower end{self._advice}")
        return self.value if index is None else self.value[index]

    @property
    def _advice(self) -> str:
        return f"; {self.advice}" if self.advice else ""

    def __repr__(self) -> str:
        return f"Count({self._summary()}, method={self.method!r}{self._advice})"

    def _summary(self) -> str:
        ends = zip(np.ravel(self.lower), np.ravel(self.upper), strict=True)
        text = ", ".join(f"{low}" if low == high else f"{low} to {high}" for low, high in ends)
        return f"[{text}]" if np.ndim(self.value) else text

    def __index__(self) -> int:
        return self._number()


@dataclass(frozen=True, repr=False, eq=False)
class Observability(Result):
    """Krylov observability; `per_observable[k]` is observable k's share of `value`."""

    per_observable: np.ndarray


@dataclass(frozen=True, repr=False, eq=False)
class Lanczos(Result):
    """b_1, b_2, ..., and what the computation showed of the `grade`, at which they end.

    `a` has the diagonal a_0, a_1, ...: as many as there are b_n, or one more where the chain ends
    before the count. `error[n]` covers `a[n]` too. They are zero for a Hermitian operator.
    """

    grade: Count
    a: np.ndarray


@dataclass(frozen=True, repr=False, eq=False)
class Arnoldi(Result):
    """Arnoldi's Hessenberg matrix. Its `error` is each column's sensitivity to rounding."""

    @property
    def subdiagonal(self) -> Result:
        """h_10, h_21, ...: how much of each product is new."""
        parts = (np.diagonal(part, -1).copy() for part in (self.value, self.error))
        result = Result(next(parts), next(parts), self.method)
        return result.labelled("arnoldi", n=np.arange(1, len(result) + 1))

    @property
    def _scale(self) -> Any:
        return np.abs(self.value).max()


@dataclass(frozen=True, repr=False, eq=False)
class SpacingRatio(Result):
    """The mean of the `ratios` of level spacings, and the distinct `levels` of each sector used."""

    ratios: np.ndarray
    levels: list[np.ndarray]


@dataclass(frozen=True, repr=False, eq=False)
class Complexity(Result):
    """The mean site of a wave packet on the Lanczos chain, and its Shannon `entropy`."""

    entropy: Any
    entropy_error: Any
    _packet: Callable[[], np.ndarray]

    @cached_property
    def amplitudes(self) -> np.ndarray:
        """Of shape `times.shape + (sites,)`. They are computed when first asked for."""
        return self._packet()

    @property
    def probabilities(self) -> np.ndarray:
        """|amplitudes|^2, on the sites n."""
        return np.abs(self.amplitudes) ** 2

    @property
    def profile(self) -> np.ndarray | None:
        """The long-time average of the `probabilities`, if inf is among the times."""
        late = np.isinf(self.axes.get("times", 0))
        return self.probabilities[late][0] if late.any() else None


@dataclass(frozen=True, repr=False, eq=False)
class Capacity(Result):
    """An information processing capacity. `by_degree[g]` is that of the targets of degree g.

    The covariance method knows no targets, so its `by_degree` is None. `linear_memory[..., d]` is
    the memory function: the capacity for the input d steps ago, summed over its columns.
    """

    by_degree: Any
    linear_memory: np.ndarray

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.by_degree and not self.shape:
            object.__setattr__(self, "by_degree", {g: float(c) for g, c in self.by_degree.items()})


@dataclass(frozen=True, repr=False, eq=False)
class ReservoirCapacity(Capacity):
    """The capacity of a reservoir, and its `memory_time`.

    That is the number of steps after which the measured features' squared correlations with their
    past add up to 1 / e^2: the time constant, for one feature that relaxes exponentially. It is inf
    if it is longer than the method can see. `memory_time_error` is the standard error of a run's.
    """

    memory_time: Any
    memory_time_error: Any

    def __repr__(self) -> str:
        return f"Capacity({self._summary()}, method={self.method!r})"


@dataclass(frozen=True, repr=False, eq=False)
class RecordedCapacity(Capacity):
    """The capacity of recorded states, which cannot exceed their `rank`.

    `by_delay[d]` is that of the targets whose oldest input lies d steps back. `by_target` has the
    significant ones, largest first, each named by the (delay, degree) of its factors, and their
    channel if there are several. `cut_by_degree` and `cut_by_delay` are the capacity found just
    beyond each limit. Noise cannot be told from the capacity of untried targets, so `error` is all
    that the rank leaves room for. `sampling_error` is the standard error of what was found.
    """

    by_delay: np.ndarray
    by_target: dict[tuple[tuple[int, ...], ...], float]
    rank: int
    sampling_error: float
    cut_by_degree: float
    cut_by_delay: float
    _raw: Callable[[], dict[tuple[tuple[int, ...], ...], float]]

    @cached_property
    def raw(self) -> dict[tuple[tuple[int, ...], ...], float]:
        """Every target's R^2, with no threshold and no correction of its bias."""
        return self._raw()

    @property
    def _uncertainty(self) -> Any:
        return self.sampling_error

    def _summary(self) -> str:
        cuts = {"max_degree": self.cut_by_degree, "max_delay": self.cut_by_delay}
        notes = (f"; {limit} cut off at least {cut:.2g}" for limit, cut in cuts.items() if cut)
        return f"{super()._summary()} of rank {self.rank}{''.join(notes)}"


@dataclass(frozen=True, repr=False, eq=False)
class Prediction(Result):
    """A model's value for a capacity. Its `error` is that of sampling, not that of the model."""


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Prediction):
    """What was `chosen`, its `index` or indices among the candidates, and its prediction."""

    chosen: Any
    index: Any

    def _summary(self) -> str:
        return f"{super()._summary()} predicted for candidate {self.index}"


def _brief(value: Any) -> str:
    if np.ndim(value) == 0:
        return f"{value:.10g}"
    if value.ndim == 1 and value.size <= 6:
        return "[" + ", ".join(f"{x:.6g}" for x in value) + "]"
    sizes, of = (np.abs(value), " of modulus") if np.iscomplexobj(value) else (value, "")
    span = f"{of} from {sizes.min():.6g} to {sizes.max():.6g}" if value.size else ""
    return f"{' x '.join(map(str, value.shape))} values{span}"
