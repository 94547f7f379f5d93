import numpy as np
import pytest
import qutip
from qiskit.circuit import Parameter
from qiskit.quantum_info import SparsePauliOp
from quspin.basis import spin_basis_1d
from quspin.operators import hamiltonian, quantum_operator

import sparsekrylov as sk

QUIET = {"check_herm": False, "check_symm": False, "check_pcon": False}
H, FIELD = sk.ising(2), [["x", [[1.0, 0]]]]
MEASURES = {
    "evolve": lambda H, O: sk.evolve(H, O, 1),
    "iter_evolve": lambda H, O: sk.iter_evolve(H, O, [1]),
    "autocorrelation": lambda H, O: sk.autocorrelation(H, O, 1),
    "grade": sk.krylov_grade,
    "basis": sk.krylov_basis,
    "dimensions": sk.krylov_dimensions,
    "observability": lambda H, O: sk.observability(H, O, 1, 2),
    "zeno": sk.zeno_time,
}
SECTOR = spin_basis_1d(2, Nup=1)
BAD_OPERATORS = [
    (np.triu(np.ones((4, 4))), "Z0", "H is not Hermitian"),
    (1e-20 * np.triu(np.ones((4, 4))), "Z0", "H is not Hermitian"),
    (H, np.triu(np.ones((4, 4))), "observable is not Hermitian"),
    (H, {"Z0": 1j}, "not Hermitian"),
    (np.full((4, 4), np.nan), "Z0", "H must be finite"),
    (H, {"Z0": np.inf}, "finite"),
    (np.ones((4, 2)), "Z0", "square"),
    (H, np.eye(8), r"shape \(8, 8\), but H has shape \(4, 4\)"),
    (H, np.zeros((4, 4)), "zero"),
    (H, {"Z0": 1, "z0": -1}, "zero"),
    (H, "Z2", "site 2 is out of range"),
    (H, "Z0 X0", "site twice"),
    (H, "Z0,Z1", "Pauli string"),
    (H, "", "Pauli string"),
    (np.eye(3), "Z0", "no power of 2"),
    (None, "Z0", "H must be a NumPy"),
    ({"Z0": 1}, "Z0", "hamiltonian"),
    (hamiltonian([], [[*FIELD[0], np.cos, ()]], N=2, **QUIET), "Z0", "driven"),
    (quantum_operator({"h": FIELD}, N=2, **QUIET), "Z0", "free parameters"),
    (1e-20 * H, "Z0", "QuSpin drops"),
    (np.eye(2), hamiltonian(FIELD, [], basis=SECTOR, **QUIET), "symmetry sector"),
    (qutip.QobjEvo([qutip.sigmax(), lambda t: t]), "Z0", "time-dependent"),
    (SparsePauliOp("X", np.array([Parameter("a")])), "Z0", "free parameters"),
]


@pytest.mark.parametrize("measure", MEASURES)
def test_bad_operators_are_named(measure):
    for hamiltonian_, observable, cause in BAD_OPERATORS:
        if measure == "autocorrelation" and hamiltonian_ is H and "not Hermitian" in cause:
            continue  # it takes any operator
        with pytest.raises((ValueError, TypeError), match=cause):
            MEASURES[measure](hamiltonian_, observable)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sk.observability(H, "Z0", 1, 0), "V must be at least 1, got 0"),
        (lambda: sk.observability(H, "Z0", 1, 2.5), "V must be a whole number"),
        (lambda: sk.observability(H, "Z0", V=2), "needs the clock cycle T"),
        (lambda: sk.observability(H, "Z0", -1, 2), "T must be at least 0"),
        (lambda: sk.observability(H, "Z0", [1, np.nan], 2), "T must be finite"),
        (lambda: sk.observability(H, [], 1, 2), "at least one observable"),
        (lambda: sk.observability(H, ["Z0", "Z5"], 1, 2), r"observables\[1\]"),
        (lambda: sk.observability(H, "Z0", 1, 2, "cosine"), "overlap must be one of"),
        (lambda: sk.observability(H, "Z0", 1, 2, lambda F: 1 - F), "overlap must be 1"),
        (lambda: sk.evolve(H, "Z0", 1j), "times must be real"),
        (lambda: sk.evolve(H, "Z0", 1e20), "rounding decides the phases"),
        (lambda: sk.evolve(H, "Z0", 1, "dense"), "method must be one of"),
        (lambda: sk.krylov_grade(H, "Z0", max_dimension=0), "max_dimension must be at least 1"),
        (lambda: sk.krylov_basis(H, "Z0", kind="arnoldi"), "kind must be one of"),
        (lambda: sk.ising(0), "qubits must be at least 1"),
        (lambda: sk.ising(3, seed=-1), "seed"),
        (lambda: sk.xxz(3, np.nan), "delta must be finite"),
        (lambda: sk.System(H, memory_limit="lots"), "memory_limit"),
        (lambda: sk.fidelity(np.eye(2), np.eye(3)), "one shape"),
        (lambda: sk.fidelity(np.eye(2), np.zeros((2, 2))), "B is zero"),
        (lambda: sk.partial_trace(np.eye(4), [2]), "keep must be a site"),
        (lambda: sk.partial_trace(np.eye(4), [0, 0]), "twice"),
        (lambda: sk.partial_trace(np.eye(3), [0]), "no power of 2"),
        (lambda: sk.partial_trace(np.ones((4, 2)), [0]), "vector or a square matrix"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()


@pytest.mark.parametrize(
    "T",
    [range(1, 10**12), range(10**30), [range(10**12)], np.broadcast_to(1.0, 10**12)],
    ids=list("abcd"),
)
def test_more_values_than_fit_are_named(T):
    with pytest.raises(MemoryError, match=r"T, with [\d,]+ values.*fewer values"):
        sk.observability(H, "Z0", T, 2)


def test_an_endless_range_of_sites_is_refused_at_once():
    with pytest.raises(ValueError, match="keep must be a site"):
        sk.partial_trace(np.eye(4), range(10**12))
