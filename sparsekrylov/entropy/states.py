"""Entropies of states: von Neumann's, and the pseudo-entropy of a transition between two."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from scipy import linalg, sparse

from sparsekrylov import arguments, memory
from sparsekrylov.circuits.circuit import Circuit
from sparsekrylov.circuits.unitary import as_circuit, branch_width, check_wires
from sparsekrylov.kernels.branch_cut import on_cut
from sparsekrylov.linalg.storage import EPS, dense, entries, frobenius
from sparsekrylov.operators.algebra import (
    across_cut,
    kept_sites,
    reduced_matrix,
    state_or_matrix,
)
from sparsekrylov.operators.convert import as_array, basis_of, precision_of, require_finite
from sparsekrylov.operators.sites import require_same_sites

ORTHOGONAL = 1e-14  # a smaller overlap is rounding alone
_NEARLY_ORTHOGONAL = 1e-10  # under this one, rounding reaches the sixth digit of the entropy
_MATRIX_SLACK = 1e-9  # of the trace: what a solver's density matrix may miss of being one
_OVERLAP_MARGIN = 1e3  # times the rounding: a smaller overlap leaves under three digits
_SPLIT_MARGIN = 30  # times the rounding of T: the backward error allowed to its eigensolver
_RANK_MARGIN = 20  # times the rounding: what a product state keeps of a second Schmidt value
_NEGLIGIBLE_WEIGHT = 1e-6  # an eigenvalue times the overlap: its side of the cut hardly matters
_CUT_SLOPE = 0.3  # Im / |Re| within which a negative Jordan block's eigenvalues scatter
_CUT_OFFSET = 1e-7  # about the root of the rounding: nearer to zero, they are of a zero eigenvalue
_STACKED_AMPLITUDES = 2**12  # of the small states of several layers, which share each call to NumPy
_VON_NEUMANN_BYTES, _TRANSITION_BYTES = 52, 68  # of working memory, for each amplitude


class OrthogonalStates(ValueError):
    """A transition matrix would divide by zero."""


def von_neumann_entropy(state: Any, keep: Any = None) -> float:
    """-Tr(rho log rho) of the sites in `keep`, or of all.

    `state` is a vector, a density matrix or a circuit, and is normalised. A vector costs one
    Hermitian eigenproblem on the smaller side of the cut. Of a matrix, only the entries that the
    partial trace sums and the first row and column are read and checked; no other entry can change
    the answer.

    >>> round(von_neumann_entropy([1, 0, 0, 1], keep=[0]), 4)
    0.6931
    """
    array, sites, precision = _read(state, keep, "state", _VON_NEUMANN_BYTES)
    if array.ndim == 1:
        return 0.0 if sites is None else entanglement(across_cut(_unit(array), sites)[None]).item()
    size, slack = (
        2 ** len(sites) if sites is not None else array.shape[0],
        _MATRIX_SLACK + 100 * precision,
    )
    memory.require(2.1 * array.dtype.itemsize * size**2, f"a density matrix of dimension {size}")
    reduced = require_finite(
        dense(array) if sites is None else reduced_matrix(array, sites), "state"
    )
    scale, x = np.abs(array.diagonal()).sum(), np.cos(np.arange(size) ** 2.0)  # as good as random
    edge = dense(array[:1, :] - array[:, :1].conj().T)  # which a partial trace might hide
    require_finite(edge, "state")
    asymmetry = max(np.abs(reduced @ x - (x @ reduced).conj()).max(), np.abs(edge).max())
    if not asymmetry <= slack * scale:
        raise ValueError("state must be a vector or a density matrix, but it is not Hermitian")
    weights = np.linalg.eigvalsh(reduced)
    if not scale or min(weights[0], array.diagonal().real.min()) < -slack * scale:
        raise ValueError(
            "state must be a vector or a density matrix, "
            f"but it {'has a negative eigenvalue' if scale else 'is zero'}"
        )
    return float(_shannon(weights))


def transition_entropy(phi: Any, psi: Any, keep: Any = None) -> complex:
    """-Tr(T log T) for T = |phi><psi| / <psi|phi>, reduced to the sites in `keep` (Eqs. 9-12).

    A negative eigenvalue has the phase -pi. Only a matrix on the smaller side of the cut is formed.

    >>> f"{transition_entropy([1, 0, 0, 1j], [1, 0, 0, 1], keep=[0]).real:.4f}"
    '1.1320'
    """
    phi, psi = as_circuit(phi, "phi") or phi, as_circuit(psi, "psi") or psi
    check_wires(phi, psi, "phi", "psi")
    a, sites, rounding = _read(phi, keep, "phi", _TRANSITION_BYTES)
    b, _, other = _read(psi, keep, "psi", _TRANSITION_BYTES)
    if a.ndim != 1 or a.shape != b.shape:
        raise ValueError(f"phi and psi must be vectors of one length, got {a.shape} and {b.shape}")
    require_same_sites(basis_of(phi), basis_of(psi), "phi", "psi")
    A, B = (across_cut(v, sites) if sites is not None else v[:, None] for v in (_unit(a), _unit(b)))
    return _transitions(A[None], B[None], max(rounding, other), lambda _: "phi and psi").item()


def layer_entropies(circuit: Any, keep: Any = None) -> np.ndarray:
    """The transition entropy between the states after and before each layer (Eqs. 13-15).

    Their mean is Eq. 16. By default the first n // 2 sites are kept. In a circuit of Qiskit or
    PennyLane, barriers end the layers; without any, each gate joins the earliest that it can.
    Templates and wrapped circuits count as their gates.

    >>> layer_entropies(Circuit(2, [[("H", 0), ("H", 1)], [("CZ", [0, 1])]]))
    array([0.+0.j, 0.+0.j])
    """
    if (layered := as_circuit(circuit, "circuit")) is None:
        raise TypeError(
            f"circuit must be a Circuit or one of Qiskit or PennyLane, got {type(circuit).__name__}"
        )
    sites = arguments.sites(
        range(layered.qubits // 2) if keep is None else keep, "keep", layered.qubits
    )
    memory.require(
        walk_bytes(layered, len(sites)), f"each layer entropy of {layered.qubits} qubits"
    )
    stacks = (across_cut(state, sites)[None].copy() for state in layered.walk())
    return walk_layers(stacks, layered.rounding)[0][:, 0]


def walk_layers(
    stacks: Iterator[np.ndarray], rounding: float, strict: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The entropies [layer, circuit] and the last states, from a stack of states for each layer.

    Orthogonal states are an error if `strict`, and otherwise give NaN.
    """
    last, values = next(stacks), list[complex]()

    def subject(k: int) -> str:
        return f"the states before and after layer {(len(values) + k) // len(last) + 1}"

    while new := list(islice(stacks, max(_STACKED_AMPLITUDES // last.size, 1))):
        after, before = (np.concatenate(x) if x[1:] else x[0] for x in (new, [last, *new[:-1]]))
        values.extend(_transitions(after, before, rounding, subject, strict))
        last = new[-1]
        del after, before
    return np.array(values, complex).reshape(-1, len(last)), last


def walk_bytes(circuit: Circuit, kept: int) -> float:
    side = 2 ** min(kept, circuit.qubits - kept)
    return circuit.state_bytes() + 16.0 * (3 * circuit.dimension + 2 * side**2)


def entanglement(amplitudes: np.ndarray) -> np.ndarray:
    """Of a stack of states, each given as a matrix across the cut."""
    A = amplitudes if amplitudes.shape[1] <= amplitudes.shape[2] else amplitudes.mT
    if (product := _is_product(A, EPS)).all():
        return np.zeros(len(A))
    return np.where(product, 0, _shannon(np.linalg.eigvalsh(A @ A.conj().mT)))


def _transitions(
    A: np.ndarray,
    B: np.ndarray,
    rounding: float,
    subject: Callable[[int], str],
    strict: bool = True,
) -> np.ndarray:
    """Between two stacks of states across the cut. Both sides of it share their eigenvalues."""
    overlaps = np.vecdot(B.reshape(len(B), -1), A.reshape(len(A), -1))
    A, B = (A, B) if A.shape[1] <= A.shape[2] else (A.mT, B.mT)
    sizes, product = np.abs(overlaps), _is_product(A, rounding) | _is_product(B, rounding)
    product &= sizes * EPS / rounding > ORTHOGONAL
    needed = ~product & (sizes > max(_NEARLY_ORTHOGONAL, _OVERLAP_MARGIN * rounding))
    if strict and not (defined := product | needed).all():
        k = int(defined.argmin())
        raise OrthogonalStates(
            f"{subject(k)} are orthogonal, or too nearly so (overlap {sizes[k]:.2g}), "
            "so their transition entropy is undefined"
        )
    found = np.where(product, 0, complex(np.nan, np.nan))
    if needed.any():
        rows = slice(None) if needed.all() else needed
        T = A[rows] @ B[rows].conj().mT / overlaps[rows, None, None]
        found[rows] = _trace_entropies(T, sizes[rows, None], rounding)
    if (unsure := needed & np.isnan(found)).any():
        raise ValueError(
            f"for {subject(int(unsure.argmax()))}, an eigenvalue is so near the negative axis, "
            "where the entropy jumps, that rounding decides its side; use double precision"
        )
    return found


def _trace_entropies(T: np.ndarray, overlaps: np.ndarray, rounding: float) -> np.ndarray:
    """-Tr(T log T) of each matrix, or NaN if rounding decides on which side of the cut it is.

    Real arithmetic keeps the real eigenvalues of a real matrix exactly on the axis.
    """
    values, is_complex = np.empty(T.shape[:2], complex), T.imag.any(axis=(1, 2))
    for rows, matrices in ((is_complex, T), (~is_complex, T.real)):
        if rows.any():
            values[rows] = np.linalg.eigvals(matrices if rows.all() else matrices[rows])
    perturbation, kept = rounding / overlaps, np.abs(values) > EPS / overlaps
    values[~kept] = 1  # which adds as little as 0 does
    if values.real.min() > 0:  # far from the cut
        return -(values * np.log(values)).sum(axis=1)
    for k in np.flatnonzero(_near_cut(values).any(axis=1)):
        own = values[k, kept[k]]
        _merge_defective(own, T[k], _SPLIT_MARGIN * perturbation[k, 0])
        values[k, kept[k]] = own
    logarithms, errors = np.log(values), perturbation * (1 + 1 / np.abs(values))
    logarithms.imag[on_cut(logarithms.imag, branch_width(3 * errors))] = -np.pi
    unsure = (logarithms.imag > np.pi - errors) & (np.abs(values) * overlaps > _NEGLIGIBLE_WEIGHT)
    unsure &= values.real < 0
    return np.where(unsure.any(axis=1), np.nan, -(values * logarithms).sum(axis=1))


def _near_cut(values: np.ndarray) -> np.ndarray:
    return (values.imag > 0) & (values.imag < -_CUT_SLOPE * values.real - _CUT_OFFSET)


def _merge_defective(values: np.ndarray, T: np.ndarray, perturbation: float) -> None:
    """Replace by their mean the eigenvalues near the cut into which rounding split a defective one.

    They scatter by a root of the perturbation, yet their mean and their summed squares about it
    move only in first order. And T - z is singular, within the perturbation, for each z among them.
    """
    for k in np.flatnonzero(_near_cut(values)):
        order = np.argsort(np.abs(values - values[k]))
        offsets, counts = values[order] - values[k], np.arange(1, len(values) + 1)
        squares = np.abs(np.cumsum(offsets**2) - np.cumsum(offsets) ** 2 / counts)
        likely = squares <= counts * perturbation * frobenius(T)
        near = (offsets != 0) & (np.abs(offsets) < abs(values[k]) / 2)
        for count in counts[likely & near][::-1]:
            mean = values[order[:count]].mean()
            between = (mean + values[order[count - 1]]) / 2
            if linalg.svdvals(T - between * np.eye(len(T)))[-1] <= perturbation:
                values[order[:count]] = mean
                break


def _is_product(A: np.ndarray, rounding: float) -> np.ndarray:
    """Whether each normalised matrix has rank 1 within rounding."""
    each, slack = np.arange(len(A)), _RANK_MARGIN * rounding
    if A.shape[1] == 1:
        return np.ones(len(A), bool)
    # No minor exceeds the second singular value, so this one mostly settles it.
    likely = np.abs(A[:, 0, 0] * A[:, -1, -1] - A[:, 0, -1] * A[:, -1, 0]) <= 2 * slack
    if not likely.any():
        return likely
    i, j = np.divmod(np.abs(A).reshape(len(A), -1).argmax(axis=1), A.shape[2])
    row, column = A[each, i] / A[each, i, j, None], A[each, :, j]
    residual = np.multiply(column[:, :, None], row[:, None], order="C")
    residual -= A
    residual = residual.reshape(len(A), -1)
    return np.vecdot(residual, residual).real <= slack**2


def _shannon(weights: np.ndarray) -> np.ndarray:
    p = np.where(weights > 0, weights / weights.sum(axis=-1, keepdims=True), 1)
    return np.maximum(0 - np.vecdot(p, np.log(p)), 0.0)


def _read(state: Any, keep: Any, name: str, work: int) -> tuple[Any, list[int] | None, float]:
    """A vector or a matrix, the kept sites, and the precision in which it came.

    The caller takes `work` bytes for each amplitude.
    """
    if circuit := as_circuit(state, name):
        sites = None if keep is None else arguments.sites(keep, "keep", circuit.qubits)
        memory.require(circuit.state_bytes() + work * circuit.dimension, f"the entropy of {name}")
        return circuit.state(), sites, circuit.rounding
    given = as_array(state, name, checked=False)
    size = given.shape[0] if given.ndim else 0
    if given.ndim == 1 or (sparse.issparse(given) and given.shape[1] == 1):
        memory.require(work * size, f"the entropy of {name}")
    array = state_or_matrix(given, name)
    if array.ndim == 1 and not require_finite(array, name).any():
        raise ValueError(f"{name} is zero, so it cannot be normalised")
    return (
        array,
        None if keep is None else kept_sites(state, size, keep),
        precision_of(entries(given)),
    )


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / frobenius(vector)
