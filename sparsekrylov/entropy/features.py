"""Data points as circuits, and what a feature map makes of a data set."""

from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from sparsekrylov import arguments, costs, memory, progress
from sparsekrylov.circuits.circuit import Circuit, dimension_of
from sparsekrylov.circuits.unitary import ParametrisedCircuit, Unitary, call
from sparsekrylov.costs import Cost
from sparsekrylov.engines.chooser import Calculation, only_way, planned
from sparsekrylov.entropy.data import as_rows, stacked
from sparsekrylov.entropy.maps import IQP, MAPS, FeatureMap, Layers, log_softmax
from sparsekrylov.entropy.pseudo import Entropies, entropies, entropies_cost
from sparsekrylov.linalg.storage import EPS

_CACHED_ENTRIES = 2**15  # of a kernel, whose deviations stay in the cache
SCALES = ("sigmoid", "unit")
SMALLER = "choose fewer features (--features, --pca), or other maps such as amplitude (--map)"


class EncodedPoint(Circuit):
    """One data point under a built-in map. Its gates are made only if they are needed."""

    def __init__(self, feature_map: FeatureMap, parameters: np.ndarray, qubits: int) -> None:
        self.map, self.parameters, self.qubits = feature_map, parameters, qubits
        self.phase, self.rounding = 0.0, EPS * (1 + qubits)

    @cached_property
    def layers(self) -> Layers:
        if isinstance(self.map, IQP):
            memory.require(16.0 * self.dimension, f"the phases of {self.qubits} qubits")
        return self.map.layers(self.parameters)

    def __repr__(self) -> str:
        return f"Circuit(qubits={self.qubits}, {type(self.map).__name__} map)"

    def state_bytes(self) -> float:
        return super().state_bytes() * (1 + isinstance(self.map, IQP))

    def entropies(self) -> Entropies:
        dimension_of(self.qubits, "the circuit")
        found = self.map.entropies(self.parameters[None])
        return Entropies(found.values[0], found.minus_ones[0])

    def entropies_cost(self) -> Cost:
        dimension_of(self.qubits, "the circuit")
        return self.map.entropies_cost(1, self.qubits)


class EncodedData:
    """A data set under one feature map: a built-in one's name, or a user's function."""

    def __init__(self, X: np.ndarray, feature_map: Any, scale: str | None) -> None:
        if scale is not None:
            arguments.one_of(scale, "scale", SCALES)
        self.rows, self.family, self.map = X, ParametrisedCircuit(feature_map), None
        self.function, self.scale, self._data = feature_map, scale, X
        if isinstance(feature_map, str):
            self.name = feature_map.lower()
            arguments.one_of(self.name, "a feature map's name", MAPS)
            if scale == "unit" and self.name != "amplitude":
                arguments.expect((X >= 0) & (X <= 1), X, "features", "in [0, 1] for scale='unit'")
            self.map = MAPS[self.name]
            self.rows = self.map.parameters(X, scale or "sigmoid")
            self.qubits = self.map.qubits(X.shape[1])
        elif scale == "sigmoid":
            raise ValueError(
                "scale='sigmoid' belongs to the built-in maps, and your own gets each row as it "
                "is; leave scale out, and apply the sigmoid in your function"
            )
        elif scale == "unit":
            arguments.expect((X >= 0) & (X <= 1), X, "features", "in [0, 1] for scale='unit'")

    def stretched(self, bandwidth: float) -> "EncodedData":
        """The same map of the rows times `bandwidth`."""
        return EncodedData(bandwidth * self._data, self.function, self.scale)

    def check_size(self) -> None:
        if self.map:
            dimension_of(self.qubits, f"the {self.name} map of these features", SMALLER)

    def dimension(self) -> int:
        self.check_size()
        return self.unitary(0).dimension

    @cached_property
    def product_overlaps(self) -> np.ndarray | None:
        return self.map.product_overlaps(self.rows) if self.map else None

    def kernel_bytes(self, rows: int, pairs: int, dimension: int) -> float:
        if self.map:
            return self.map.kernel_bytes(rows, pairs, self.qubits)
        return 32.0 * rows * dimension + 24.0 * pairs

    def unitary(self, row: int) -> Unitary:
        if self.map:
            return EncodedPoint(self.map, self.rows[row], self.qubits)
        return self.family.unitary(self.rows[row].copy(), f"the map of row {row}")

    def entropies(self) -> Entropies:
        self.check_size()
        count = len(self.rows)
        found = Entropies(np.empty(count, complex), np.empty(count))
        step = self.map.batch(self.qubits) if self.map else 1
        for start in progress.track(range(0, count, step), "pseudo-entropy"):
            rows = slice(start, start + step)
            found.values[rows], found.minus_ones[rows] = (
                self.map.entropies(self.rows[rows]) if self.map else entropies(self.unitary(start))
            )
        return found

    def entropies_cost(self) -> Cost:
        """A user's map is taken to cost for each row what it does for the first."""
        self.check_size()
        count = len(self.rows)
        if self.map:
            return self.map.entropies_cost(count, self.qubits) + Cost(0, 4.0 * self.rows.nbytes)
        one = entropies_cost(self.unitary(0))
        return Cost(count * (costs.MAP_CALL + one.seconds), one.bytes)

    def kernel(self, chosen: np.ndarray, split: int | None = None) -> np.ndarray:
        """Among the chosen rows, or between the first `split` of them and the others."""
        self.check_size()
        count, job = len(chosen), f"the kernel of {len(chosen)} rows"
        left, right, pairs = slice(split), slice(split, None), count**2
        if split is not None:
            pairs = split * (count - split)
        if self.map:
            memory.require(self.map.kernel_bytes(count, pairs, self.qubits), job)
            K = self.map.kernel(self.rows[chosen], left, right)
        else:
            first = self.family.state(self.rows[0].copy(), "the map of row 0")
            limit = memory.limit_of(call(self.function, self.rows[0].copy()))  # of a Propagator
            memory.require(self.kernel_bytes(count, pairs, len(first)), job, limit)
            stack = self.family.states(self.rows[chosen], lambda k: f"the map of row {chosen[k]}")
            K = np.abs(stack[left].conj() @ stack[right].T)
            K *= K
        if split is None:
            np.fill_diagonal(K, 1)
        return np.minimum(K, 1, out=K)


def encode(x: Any, feature_map: str, scale: str = "sigmoid") -> Circuit:
    """One data point as the circuit of the map "angle", "amplitude", "iqp" or "iqp-printed".

    With scale="sigmoid", Angle and IQP take s = sigmoid(x). With "unit", x lies in [0, 1], Angle
    takes s = x and IQP s = 2 pi x. Amplitude takes x as it is.

    >>> encode([0.36], "angle", scale="unit").state().real
    array([0.8, 0.6])
    """
    point = arguments.reals(x, "x")
    if point.ndim != 1 or not point.size:
        raise ValueError(f"x must be one data point, a vector of features; got shape {point.shape}")
    if not isinstance(feature_map, str):
        arguments.one_of(feature_map, "feature_map", MAPS)
    encoding = EncodedData(point[None], feature_map, scale)
    assert encoding.map
    return EncodedPoint(encoding.map, encoding.rows[0], encoding.qubits)


@planned
def feature_entropy(X: Any, feature_map: Any, scale: str | None = None) -> Calculation[np.ndarray]:
    """The pseudo-entropy of each row of X under a feature map.

    X is an array, a DataFrame or the path of a file. The map is named as in `encode`, with the
    scale "sigmoid" by default, or is a function from a row, unscaled, to any unitary.
    Angle and IQP take at most O(2^n) time for each row, and form neither a matrix nor a state.

    >>> feature_entropy([[0.2, 0.7, 0.9]], "iqp").round(4)
    array([2.2344+0.3964j])
    """
    data = EncodedData(as_rows(X), feature_map, scale)
    return only_way("spectral", data.entropies_cost, "this size", lambda: data.entropies().values)


def fidelity_kernel(
    X: Any, feature_map: Any, scale: str | None = None, *, Y: Any = None
) -> np.ndarray:
    """K[i, j] = |<0|U(x_i)† U(y_j)|0>|^2, for the rows of X and those of Y, which is X by default.

    An SVM that was trained on the kernel of `train` predicts from that of `test` with Y=train.

    >>> fidelity_kernel([[0], [0.36]], "angle", scale="unit")
    array([[1.  , 0.64],
           [0.64, 1.  ]])
    """
    rows, split = (as_rows(X), None) if Y is None else stacked(X, Y)
    return EncodedData(rows, feature_map, scale).kernel(np.arange(len(rows)), split)


def kernel_concentration(K: Any) -> tuple[float, float]:
    """The mean and the variance of a kernel's entries over all pairs of different rows.

    A kernel is concentrated if the variance falls exponentially with the number of qubits.
    """
    K = arguments.reals(K, "K")
    if K.ndim != 2 or not K.shape[0] == K.shape[1] > 1:
        raise ValueError(f"K must be a square matrix of two rows or more, got shape {K.shape}")
    others = K.reshape(-1)[1:].reshape(len(K) - 1, -1)[:, :-1]
    mean, step = others.mean(), max(_CACHED_ENTRIES // len(K), 1)
    deviations = ((others[i : i + step] - mean).ravel() for i in range(0, len(others), step))
    return float(mean), float(sum(np.einsum("i,i", x, x) for x in deviations) / others.size)


def simplex_entropy(x: Any) -> Any:
    """The Shannon entropy of softmax(x, 0): of a data point on the simplex, or of each row.

    >>> round(simplex_entropy([0.0]), 4)
    0.6931
    """
    is_table = isinstance(x, str | PathLike) or hasattr(x, "columns")
    points = as_rows(x) if is_table else arguments.reals(x, "x")
    if not points.ndim or not points.shape[-1]:
        raise ValueError(f"x must be a data point or rows of them, got shape {points.shape}")
    logs = log_softmax(np.concatenate([points, np.zeros_like(points[..., :1])], axis=-1))
    values = 0 - (np.exp(logs) * logs).sum(axis=-1)
    return values if values.ndim else float(values)
