"""The Angle, Amplitude and IQP feature maps, each on all rows of a data set at once."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from sparsekrylov import costs, kernels, memory, progress
from sparsekrylov.circuits.gates import Gate, as_gate
from sparsekrylov.circuits.unitary import branch_width
from sparsekrylov.costs import Cost
from sparsekrylov.entropy.pseudo import Entropies, of_pairs, of_phases
from sparsekrylov.linalg.eigenphases import spectrum_cost, stack_phases
from sparsekrylov.linalg.storage import EPS

Layers = tuple[tuple[Gate, ...], ...]
_INNER_QUBITS = 10  # qubits whose phases make the inner loop, and fit the first-level cache
_BATCH_AMPLITUDES = 2**21  # held at a time: 32 MB, enough for BLAS to run at full speed
_SORTED_QUBITS = 21  # from here on, sorting half the qubits' phases beats a sum over all pairs
_SATURATED = 200  # log-odds past which the angle is pi / 2 to the last bit; exp must not overflow


class FeatureMap(ABC):
    """Its methods take `parameters`, of which each data point has one row."""

    def qubits(self, features: int) -> int:
        return features

    @abstractmethod
    def parameters(self, X: np.ndarray, scale: str) -> np.ndarray: ...

    @abstractmethod
    def layers(self, parameters: np.ndarray) -> Layers:
        """The circuit of one row."""

    def walk(self, parameters: np.ndarray) -> Iterator[np.ndarray]:
        """As `Circuit.walk`, with a state for each row. A map of product states needs none."""
        raise NotImplementedError

    @abstractmethod
    def entropies(self, parameters: np.ndarray) -> Entropies: ...

    @abstractmethod
    def kernel(self, parameters: np.ndarray, left: slice, right: slice) -> np.ndarray:
        """The fidelities between two ranges of the rows."""

    @abstractmethod
    def kernel_bytes(self, rows: int, pairs: int, qubits: int) -> float: ...

    def entropy_bytes(self, rows: int, qubits: int) -> float:
        return 0

    def entropy_seconds(self, qubits: int) -> float:
        """For one row."""
        return costs.EIGENPHASE * 2.0**qubits

    def entropies_cost(self, rows: int, qubits: int) -> Cost:
        together = min(rows, self.batch(qubits))
        halves = 128 * together * 2 ** (qubits / 2)
        return Cost(
            rows * self.entropy_seconds(qubits), halves + self.entropy_bytes(together, qubits)
        )

    def product_overlaps(self, parameters: np.ndarray) -> np.ndarray | None:
        """Each row's <0|U|0> if the map makes only product states, whose size costs nothing."""
        return None

    def batch(self, qubits: int) -> int:
        """How many rows `entropies` should take at once."""
        return max(2**27 >> max(qubits, 17), 1)


class Angle(FeatureMap):
    """The Kronecker product of exp(-i theta_i Y), with sin(theta_i)^2 = s_i."""

    def parameters(self, X: np.ndarray, scale: str) -> np.ndarray:
        return _angle_of_odds(X) if scale == "sigmoid" else np.arctan2(X**0.5, (1 - X) ** 0.5)

    def layers(self, parameters: np.ndarray) -> Layers:
        return (tuple(Gate.of(R, site) for site, R in enumerate(_rotations(parameters))),)

    def entropy_seconds(self, qubits: int) -> float:
        if qubits < _SORTED_QUBITS:
            return super().entropy_seconds(qubits)
        return 10 * costs.CALL + 4 * costs.COMPLEX_EXPONENTIAL * 2 ** (qubits / 2)

    def entropies(self, parameters: np.ndarray) -> Entropies:
        rows, qubits = parameters.shape
        if qubits >= _SORTED_QUBITS:
            sums = np.array([_sorted_phase_sums(theta) for theta in parameters])
            return _of_real_matrix(
                Entropies(sums[:, 0] / 2 ** (qubits / 2) + 0j, sums[:, 1]), 2**qubits
            )
        linear = np.zeros((rows, 3))
        linear[:, 1] = 1
        found = of_pairs(
            *_signed_sums(parameters), linear, 2**qubits, np.full(rows, branch_width(EPS))
        )
        return _of_real_matrix(found, 2**qubits)

    def kernel(self, parameters: np.ndarray, left: slice, right: slice) -> np.ndarray:
        overlaps = np.ones((len(parameters[left]), len(parameters[right])))
        for start in range(0, parameters.shape[1], 5):  # five qubits to one matrix product
            states = np.ones((len(parameters), 1))
            for theta in parameters.T[start : start + 5, :, None]:
                states = np.hstack([states * np.cos(theta), states * np.sin(theta)])
            overlaps *= states[left] @ states[right].T
        return np.square(overlaps, out=overlaps)

    def kernel_bytes(self, rows: int, pairs: int, qubits: int) -> float:
        return 16.0 * pairs + 8 * rows * (100 + qubits) + 1e5

    def product_overlaps(self, parameters: np.ndarray) -> np.ndarray:
        return np.cos(parameters).prod(axis=1)


class Amplitude(FeatureMap):
    """A tree of controlled RY with U|0> = sqrt(softmax(x, 0)). Parameters are log-probabilities.

    The angles come from logarithms, because U depends even on branches whose weight underflows.
    """

    def qubits(self, features: int) -> int:
        return features.bit_length()

    def parameters(self, X: np.ndarray, scale: str) -> np.ndarray:
        logs = np.full((len(X), 2 ** self.qubits(X.shape[1])), -np.inf)
        logs[:, : X.shape[1]], logs[:, X.shape[1]] = X, 0
        return logs

    def layers(self, parameters: np.ndarray) -> Layers:
        tree = self._tree(parameters)
        return tuple((Gate.of(R, range(site + 1)),) for site, R in enumerate(tree))

    def walk(self, parameters: np.ndarray) -> Iterator[np.ndarray]:
        states = np.zeros(parameters.shape)
        states[:, 0] = 1
        yield states
        for R in self._tree(parameters):
            branches = states.reshape(*R.shape[:3], -1)[..., 0]
            branches[...] = branches[..., :1] * R[..., 0]
            yield states

    def entropies(self, parameters: np.ndarray) -> Entropies:
        rows, size = parameters.shape
        need = self.entropy_bytes(rows, size.bit_length() - 1)
        memory.require(need, f"the Amplitude map of dimension {size}")
        U = np.ones((rows, 1, 1))
        for R in self._tree(parameters):
            U = (U[:, :, None, :, None] * R[:, :, :, None, :]).reshape(rows, 2 * U.shape[1], -1)
        return _of_real_matrix(of_phases(stack_phases(U), size), size)

    def kernel(self, parameters: np.ndarray, left: slice, right: slice) -> np.ndarray:
        states = np.exp(log_softmax(parameters) / 2)
        overlaps = states[left] @ states[right].T
        return np.square(overlaps, out=overlaps)

    def kernel_bytes(self, rows: int, pairs: int, qubits: int) -> float:
        return 8.0 * pairs + 32 * rows * 2**qubits + 1e5

    def entropy_bytes(self, rows: int, qubits: int) -> float:
        return 26.0 * rows * 4**qubits

    def entropy_seconds(self, qubits: int) -> float:
        return spectrum_cost(np.array([2.0**qubits]), 0, float).seconds

    def batch(self, qubits: int) -> int:
        return max(2**18 >> 2 * qubits, 1)

    @staticmethod
    def _tree(logs: np.ndarray) -> list[np.ndarray]:
        """For each site, the rotation under each state of the earlier ones."""
        tree: list[np.ndarray] = []
        while logs.shape[-1] > 1:
            left, right = logs[..., ::2], logs[..., 1::2]
            odds = right - np.where(left == -np.inf, 0, left)  # padding lies to the right
            tree.insert(0, _rotations(_angle_of_odds(odds)))
            logs = np.logaddexp(left, right)
        return tree


class IQP(FeatureMap):
    """Hadamards, exp(-i sum_(i<j) c_i c_j Z_i Z_j - i sum_i s_i Z_i) with c = pi - s, Hadamards.

    With m = sum_i c_i z_i, the phases are m - (m^2 - sum c^2) / 2 - n pi, modulo 2 pi. As printed,
    the sum is over all i and j, and they are m - m^2 - n pi.
    """

    def __init__(self, printed: bool) -> None:
        self.printed = printed

    def parameters(self, X: np.ndarray, scale: str) -> np.ndarray:
        return np.pi - (0.5 + 0.5 * np.tanh(X / 2) if scale == "sigmoid" else 2 * np.pi * X)

    def layers(self, parameters: np.ndarray) -> Layers:
        row, qubits = parameters[None], len(parameters)
        diagonal = kernels.phase_factors(*_signed_sums(row), self._polynomial(row)).reshape(
            -1, 1, 1
        )
        return _hadamards(qubits), (Gate(diagonal, np.arange(qubits)),), _hadamards(qubits)

    def walk(self, parameters: np.ndarray) -> Iterator[np.ndarray]:
        rows, qubits = parameters.shape
        states = np.zeros((rows, 2**qubits), complex)
        states[:, 0] = 1
        yield states
        states[:] = 2 ** (-qubits / 2)
        yield states
        states *= kernels.phase_factors(*_signed_sums(parameters), self._polynomial(parameters))
        yield states
        kernels.apply_gates(_hadamards(qubits), states, rows)
        yield states

    def entropies(self, parameters: np.ndarray) -> Entropies:
        widths = branch_width(EPS / 8 * np.abs(parameters).sum(axis=1) ** 2)
        dimension = 2 ** parameters.shape[1]
        return of_pairs(*_signed_sums(parameters), self._polynomial(parameters), dimension, widths)

    def kernel(self, parameters: np.ndarray, left: slice, right: slice) -> np.ndarray:
        """The last Hadamards cancel, and the sum over basis states is taken in batches."""
        (high, low), polynomial = _signed_sums(parameters), self._polynomial(parameters)
        real, imaginary = (
            np.zeros((len(parameters[left]), len(parameters[right]))) for _ in range(2)
        )
        step = max(_BATCH_AMPLITUDES // low.size, 1)
        for start in progress.track(range(0, high.shape[1], step), "kernel"):
            amplitudes = kernels.phase_factors(
                high[:, start : start + step].copy(), low, polynomial
            )
            parts = amplitudes.view(float)  # half the work of a complex product
            real += parts[left] @ parts[right].T
            imaginary += amplitudes[left].real.copy() @ amplitudes[right].imag.copy().T
            if left != right:
                imaginary -= amplitudes[left].imag.copy() @ amplitudes[right].real.copy().T
            del amplitudes, parts
        if left == right:
            imaginary -= imaginary.T
        real *= real
        real += np.square(imaginary, out=imaginary)
        real *= 0.25 ** parameters.shape[1]
        return real

    def kernel_bytes(self, rows: int, pairs: int, qubits: int) -> float:
        low, high = (
            rows * 2 ** min(qubits, _INNER_QUBITS),
            rows * 2 ** max(qubits - _INNER_QUBITS, 0),
        )
        amplitudes = min(max(_BATCH_AMPLITUDES, low), rows * 2**qubits)
        return 24.0 * pairs + 32 * amplitudes + 8 * (low + high) + 500 * rows + 1e5

    def _polynomial(self, c: np.ndarray) -> np.ndarray:
        polynomial = np.empty((len(c), 3))
        polynomial[:] = np.pi * (c.shape[1] % 2), 1, -1 if self.printed else -0.5
        if not self.printed:
            polynomial[:, 0] += np.einsum("ij,ij->i", c, c) / 2
        return polynomial


MAPS = {"angle": Angle(), "amplitude": Amplitude(), "iqp": IQP(False), "iqp-printed": IQP(True)}


def log_softmax(logs: np.ndarray) -> np.ndarray:
    shifted = logs - logs.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def _hadamards(qubits: int) -> tuple[Gate, ...]:
    return tuple(as_gate(("H", site), qubits) for site in range(qubits))


def _angle_of_odds(x: np.ndarray) -> np.ndarray:
    """arcsin(sqrt(sigmoid(x))), without its loss of digits near 1."""
    return np.arctan(np.exp(np.minimum(x, _SATURATED) / 2))


def _rotations(theta: np.ndarray) -> np.ndarray:
    """exp(-i theta Y), on two new axes."""
    R = np.empty((*theta.shape, 2, 2))
    R[..., 0, 0] = R[..., 1, 1] = np.cos(theta)
    R[..., 1, 0] = np.sin(theta)
    R[..., 0, 1] = -R[..., 1, 0]
    return R


def _signed_sums(terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All sums of +-terms, over the leading qubits and over the inner ones."""
    return kernels.signed_sums(terms[:, :-_INNER_QUBITS].copy()), kernels.signed_sums(
        terms[:, -_INNER_QUBITS:].copy()
    )


def _sorted_phase_sums(theta: np.ndarray) -> tuple[float, float]:
    """The sum of a sin a over all signed sums a of theta, in [-pi, pi), and how many are -pi.

    With a = h + l over two halves of the qubits, the l for which a is wrapped by one multiple of
    2 pi are a range of the sorted l. So cumulative sums give the answer in O(n 2^(n/2)) time.
    """
    halves = (kernels.signed_sums(part[None].copy())[0] for part in np.array_split(theta, 2))
    high, low = (np.sort(a - 2 * np.pi * np.rint(a / (2 * np.pi))) for a in halves)
    outer, inner, width = np.exp(1j * high), np.exp(1j * low), branch_width(EPS)
    total = (high @ outer) * inner.sum() + outer.sum() * (low @ inner)
    below, on_cut = np.append(0, np.cumsum(inner)), 0
    for cut, start in ((-np.pi, 0), (np.pi, below[-1])):  # a < -pi gains 2 pi; a >= pi loses it
        first, last = (np.searchsorted(low, cut - high + side) for side in (-width, width))
        total += 2 * np.pi * (outer @ (below[first] - start))
        on_cut += (last - first).sum()
    return total.imag, on_cut


def _of_real_matrix(found: Entropies, dimension: int) -> Entropies:
    """Of a real matrix, whose only imaginary part comes from the eigenvalue -1."""
    found.values.imag = 0 - np.pi / dimension**0.5 * found.minus_ones
    return found
