"""Entropies of states: von Neumann's, and the pseudo-entropy of a transition between two."""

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
_VON_NEUMANN_BYTES, _TRANSITION_BYTES = 52, 68  # of working memory, for each amplitude


class OrthogonalStates(ValueError):
    """A transition matrix would divide by zero."""


def von_neumann_entropy(state: Any, keep: Any = None) -> float:
    """-Tr(rho log rho) of the sites in `keep`, or of all.

    `state` is a vector, a density matrix or a circuit, and is normalised. A vector costs one
    Hermitian eigenproblem on the smaller side of the cut. Of a matrix, only the entries that the
    partial trace sums and the first row and column are read and checked.

    >>> round(von_neumann_entropy([1, 0, 0, 1], keep=[0]), 4)
    0.6931
    """
    array, sites, precision = _read(state, keep, "state", _VON_NEUMANN_BYTES)
    if array.ndim == 1:
        return 0.0 if sites is None else entanglement(across_cut(_unit(array), sites))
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
    if (
        not max(np.abs(reduced @ x - (x @ reduced).conj()).max(), np.abs(edge).max())
        <= slack * scale
    ):
        raise ValueError("state must be a vector or a density matrix, but it is not Hermitian")
    weights = np.linalg.eigvalsh(reduced)
    if not scale or min(weights[0], array.diagonal().real.min()) < -slack * scale:
        raise ValueError(
            "state must be a vector or a density matrix, "
            f"but it {'has a negative eigenvalue' if scale else 'is zero'}"
        )
    return _shannon(weights)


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
    return _transition(A, B, max(rounding, other), "phi and psi")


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
    return walk_layers(layered, sites)[0]


def walk_layers(circuit: Circuit, sites: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The layers' entropies, and the last state across the cut."""
    memory.require(
        walk_bytes(circuit, len(sites)), f"each layer entropy of {circuit.qubits} qubits"
    )
    states = (across_cut(state, sites).copy() for state in circuit.walk())
    before, values = next(states), []
    for layer, after in enumerate(states, 1):
        subject = f"the states before and after layer {layer}"
        values.append(_transition(after, before, circuit.rounding, subject))
        before = after
    return np.array(values, complex), before


def walk_bytes(circuit: Circuit, kept: int) -> float:
    side = 2 ** min(kept, circuit.qubits - kept)
    return circuit.state_bytes() + 16.0 * (3 * circuit.dimension + 2 * side**2)


def entanglement(amplitudes: np.ndarray) -> float:
    """Of a state given as a matrix across the cut."""
    A = amplitudes if len(amplitudes) <= amplitudes.shape[1] else amplitudes.T
    return 0.0 if _is_product(A, EPS) else _shannon(np.linalg.eigvalsh(A @ A.conj().T))


def _transition(A: np.ndarray, B: np.ndarray, rounding: float, subject: str) -> complex:
    A, B = (A, B) if len(A) <= A.shape[1] else (A.T, B.T)  # both sides share their eigenvalues
    overlap = np.vdot(B, A)
    size = abs(overlap) * EPS / rounding
    if size > ORTHOGONAL and (_is_product(A, rounding) or _is_product(B, rounding)):
        return 0j
    if abs(overlap) <= max(_NEARLY_ORTHOGONAL, _OVERLAP_MARGIN * rounding):
        raise OrthogonalStates(
            f"{subject} are orthogonal, or too nearly so (overlap {abs(overlap):.2g}), "
            "so their transition entropy is undefined"
        )
    T = A @ B.conj().T / overlap
    values = np.linalg.eigvals(T if T.imag.any() else T.real).astype(complex)
    values, perturbation = values[np.abs(values) > EPS / abs(overlap)], rounding / abs(overlap)
    if values.real.min() > 0:  # far from the cut
        return complex(-values @ np.log(values))
    _merge_defective(values, T, _SPLIT_MARGIN * perturbation)
    logarithms, errors = np.log(values), perturbation * (1 + 1 / np.abs(values))
    logarithms.imag[on_cut(logarithms.imag, branch_width(3 * errors))] = -np.pi
    if ((logarithms.imag > np.pi - errors) & (np.abs(values * overlap) > _NEGLIGIBLE_WEIGHT)).any():
        raise ValueError(
            f"for {subject}, an eigenvalue is so near the negative axis, where the entropy jumps, "
            "that rounding decides its side; use double precision"
        )
    return complex(-values @ logarithms)


def _merge_defective(values: np.ndarray, T: np.ndarray, perturbation: float) -> None:
    """Replace by their mean the eigenvalues near the cut into which rounding split a defective one.

    They scatter by a root of the perturbation, yet their mean and their summed squares about it
    move only in first order. And T - z is singular, within the perturbation, for each z among them.
    """
    for k in np.flatnonzero(
        (values.imag > 0) & (values.imag < -_CUT_SLOPE * values.real - _CUT_OFFSET)
    ):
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


def _is_product(A: np.ndarray, rounding: float) -> bool:
    """Whether a normalised matrix has rank 1 within rounding."""
    if len(A) == 1:
        return True
    i, j = divmod(int(np.abs(A).argmax()), A.shape[1])
    row, column = A[i] / A[i, j], A[:, j]
    if np.abs(A[i - 1] - column[i - 1] * row).max() > _RANK_MARGIN * rounding:
        return False
    residual = np.multiply.outer(column, row)
    residual -= A
    return bool(np.linalg.norm(residual) <= _RANK_MARGIN * rounding)


def _shannon(weights: np.ndarray) -> float:
    p = weights[weights > 0] / weights.sum()
    return max(0.0, float(-p @ np.log(p)))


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
