import literal
import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import random_clifford
from references import MODELS
from scipy.linalg import expm
from scipy.stats import unitary_group

import sparsekrylov as sk

METHODS = ["spectral", "sparse"]
Z0, X1, Z1 = (literal.pauli(2, string) for string in ("Z0", "X1", "Z1"))
GENERIC = unitary_group.rvs(4, random_state=0)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("phases", "grade"),
    [
        ([0, np.pi], 2),
        ([0, 2 * np.pi], 1),
        ([0, 2 * np.pi / 3, -2 * np.pi / 3], 3),
        ([3, -3, 0.1], 7),
        (np.pi / 2 * np.arange(4), 4),
        ([np.pi, -np.pi, 1], 3),
    ],
)
def test_frequencies_merge_modulo_two_pi(phases, grade, method):
    V = unitary_group.rvs(len(phases), random_state=1)
    U = V * np.exp(1j * np.array(phases)) @ V.conj().T
    O = literal.random_hermitian(np.random.default_rng(0), len(U), "complex")
    result = sk.krylov_grade(sk.Floquet(U), O, method)
    assert result.lower == result.upper == grade


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(12))
def test_dimensions_basis_and_observability_are_literal(seed, method):
    U = (
        random_clifford(2, seed).to_matrix()
        if seed % 3
        else unitary_group.rvs(4, random_state=seed)
    )
    observables = [Z0, X1 + Z1, U.conj().T @ Z0 @ U, Z0]
    counts, F = literal.floquet_dimensions(U, observables), sk.Floquet(U)
    assert list(sk.krylov_dimensions(F, observables, method)) == counts

    novelty = [1 - literal.fidelity(O, U.conj().T @ O @ U) for O in observables]
    expected = [
        sum(1 + (min(V, M) - 1) * x for M, x in zip(counts, novelty, strict=True) if M)
        for V in (1, 3, 50)
    ]
    np.testing.assert_allclose(
        sk.observability(F, observables, V=[1, 3, 50], method=method), expected
    )

    assert len(sk.krylov_basis(F, observables, "snapshots", method=method)) == sum(counts)
    basis = sk.krylov_basis(F, Z0, method=method)
    powers = literal.krylov_vectors(lambda O: U.conj().T @ O @ U, Z0, len(basis))
    np.testing.assert_allclose(basis, powers, atol=1e-9)


@pytest.mark.parametrize("step", [0.01, 0.37])
@pytest.mark.parametrize(("model", "grade"), [("heisenberg4", 23), ("free5", 41), ("ising4", 113)])
def test_a_time_step_of_h_has_the_grade_of_h(model, grade, step):
    F = sk.Floquet(expm(-1j * step * MODELS[model].toarray()))
    assert sk.krylov_grade(F, "Z0") == grade
    bracket = sk.krylov_grade(F, "Z0", "sparse")
    assert bracket.lower <= grade <= bracket.upper


def test_several_observables_under_a_generic_unitary_split_evenly():
    F = sk.Floquet(unitary_group.rvs(16, random_state=0))
    assert list(sk.krylov_dimensions(F, ["Z0", "Z1"])) == [121, 121]
    large = sk.krylov_dimensions(sk.Floquet(unitary_group.rvs(128, random_state=0)), ["Z0", "Z1"])
    assert 100 < large.lower[0] <= 8129 <= large.upper[0]


@pytest.mark.parametrize("method", METHODS)
def test_evolution_counts_applications(method):
    power = np.linalg.matrix_power
    expected = [power(GENERIC, -l) @ Z0 @ power(GENERIC, l) for l in (0, 3, -2)]
    F = sk.Floquet(GENERIC)
    np.testing.assert_allclose(sk.evolve(F, "Z0", [0, 3, -2], method), expected, atol=1e-13)
    C = [np.trace(Z0 @ O).real / 4 for O in expected]
    np.testing.assert_allclose(sk.autocorrelation(F, "Z0", [0, 3, -2], method), C, atol=1e-13)


def test_a_circuit_layer_keeps_its_qubit_numbers():
    layer = QuantumCircuit(3)
    layer.rx(0.3, 0)
    F = sk.System(sk.Floquet(layer))
    assert (sk.krylov_grade(F, "Z0").value, sk.krylov_grade(F, "Z2").value) == (2, 1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sk.Floquet(1.001 * GENERIC), "not unitary"),
        (lambda: sk.observability(sk.Floquet(GENERIC), "Z0", 3, 4), "no T"),
        (lambda: sk.evolve(sk.Floquet(GENERIC), "Z0", 0.5), "whole applications"),
        (lambda: sk.zeno_time(sk.Floquet(GENERIC), "Z0"), "needs a Hamiltonian"),
        (lambda: sk.lanczos_coefficients(sk.Floquet(GENERIC), "Z0"), "needs a Hamiltonian"),
    ],
)
def test_errors(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()
