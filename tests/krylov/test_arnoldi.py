"""Arnoldi's coefficients and complexity, against the whole superoperator."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm

import sparsekrylov as sk

X = sk.PauliSum(3, "X0 + X1 + X2").toarray()
U = expm(-0.7j * X) @ expm(-1j * sk.ising(3).toarray())
Z0, OPEN = sk.PauliSum(3, "Z0").toarray(), sk.Lindblad(sk.ising(3), decay=0.2)


def adjoint_lindbladian(G):
    H, one = G.hamiltonian.generator.array, np.eye(G.hamiltonian.dimension)
    L = 1j * (np.kron(H, one) - np.kron(one, H.T))
    for J in (jump.array for jump in G.jumps):
        loss = J.conj().T @ J
        L = L + np.kron(J.conj().T, J.T) - (np.kron(loss, one) + np.kron(one, loss.T)) / 2
    return L


def basis(G, O, size):
    W = [O.ravel() / np.linalg.norm(O)]
    while len(W) < size:
        w = G @ W[-1]
        for v in W + W:
            w = w - np.vdot(v, w).real * v
        w = (w + w.reshape(O.shape).conj().T.ravel()) / 2
        W.append(w / np.linalg.norm(w))
    return np.array(W)


@pytest.mark.parametrize("method", ["auto", "spectral", "sparse"])
def test_a_floquet_unitary(method):
    h, G = sk.arnoldi_coefficients(sk.Floquet(U), "Z0", 6, method), np.kron(U.conj().T, U.T)
    below = [0.99774406544, 0.9929098434, 0.9974009593, 0.94696931296, 0.99592341554, 0.98848957846]
    assert_allclose(h.subdiagonal, below, rtol=1e-9)
    W = basis(G, Z0, 57)
    assert_allclose(h, W[:7].conj() @ G @ W[:6].T, atol=1e-12)
    assert not h.error.any()
    for times in ([[4, 0], [1, 4]], [3, 50, 1001]):
        K = sk.krylov_complexity(sk.Floquet(U), "Z0", times, method)
        steps = np.array([np.linalg.matrix_power(G, t) @ W[0] for t in np.ravel(times)])
        expected = (steps @ W.conj().T).real.reshape(*np.shape(times), -1)
        assert_allclose(K.value, expected**2 @ np.arange(1, 58), rtol=1e-8)
        assert_allclose(K.amplitudes[..., :5], expected[..., :5], atol=1e-9)


def test_the_floquet_average_is_that_of_many_steps():
    K = sk.krylov_complexity(sk.Floquet(U), "Z0", np.append(np.arange(20000), np.inf))
    assert_allclose(K.probabilities[:-1].mean(axis=0), K.profile, atol=3e-4)
    assert K.error[-1] < 1e-6


@pytest.mark.parametrize("method", ["spectral", "sparse"])
def test_the_matrix_ends_with_the_space(method):
    hadamard = sk.Floquet(np.array([[1, 1], [1, -1]]) / np.sqrt(2))
    h = sk.arnoldi_coefficients(hadamard, "Z0", 9, method)
    assert_allclose(h, [[0, 1], [1, 0], [0, 0]], atol=1e-14)
    assert_allclose(sk.arnoldi_coefficients(hadamard, "Y0", None, method), [[-1], [0]], atol=1e-14)
    assert sk.krylov_complexity(hadamard, "Z0", np.inf, method).value == pytest.approx(1.5)


def test_rounding_that_leaves_the_space_shows_in_the_errors():
    F, O, times = sk.kicked_ising(4, 0.3, 0.2, J=0.25), "Z0 + Z3", [5, 60, 400]
    right, leaky = (sk.krylov_complexity(F, O, times, method) for method in ("spectral", "sparse"))
    assert right.error.max() < 1e-5
    assert (np.abs(leaky.value - right.value) <= leaky.error + 1e-7).all()


def test_a_lindbladian():
    expected = [
        [-0.2, -1.35870693033, 0.00299617807],
        [1.38753503131, -0.19584470297, -1.88348049285],
        [0.0, 1.88434423409, -0.28959763738],
        [0.0, 0.0, 1.85009284099],
    ]
    assert_allclose(sk.arnoldi_coefficients(OPEN, "Z0", 3), expected, atol=1e-10)
    G, times = adjoint_lindbladian(OPEN), [0, 0.3, 5, 40, 1e4]
    W = basis(G, Z0, len(sk.arnoldi_coefficients(OPEN, "Z0")) - 1)
    evolved = np.array([expm(t * G) @ W[0] for t in times])
    p = np.abs(evolved @ W.conj().T) ** 2 / (np.abs(evolved) ** 2).sum(axis=1, keepdims=True)
    assert_allclose(p.sum(axis=1), 1)
    K = sk.krylov_complexity(OPEN, "Z0", times, offset=0)
    assert_allclose(K.value, p @ np.arange(len(W)), rtol=1e-8, atol=1e-12)


def test_without_jumps_the_complexity_is_that_of_the_hamiltonian():
    H, times = sk.ising(5), [0.5, 6]
    ours, closed = (sk.krylov_complexity(G, "Z0", times) for G in (sk.Lindblad(H), H))
    assert_allclose([ours.value, ours.entropy], [closed.value, closed.entropy], rtol=1e-9)
    assert ours.amplitudes.shape[1] < 100


def test_an_operator_that_fades_under_its_rounding_has_a_large_error():
    G = sk.Lindblad(sk.mixed_field_ising(2), dephasing=0.5)
    K = sk.krylov_complexity(G, "Z0", [1, 2000])
    traceless = adjoint_lindbladian(G) - np.outer(*2 * [np.eye(4).ravel()])
    traceless -= np.linalg.eigvals(traceless).real.max() * np.eye(16)
    W = basis(adjoint_lindbladian(G), Z0[::2, ::2], 15)
    p = np.abs(W.conj() @ expm(2000 * traceless) @ W[0]) ** 2
    assert abs(K.value[1] - p @ np.arange(1, 16) / p.sum()) <= K.error[1] + 1e-6
    assert not K.error[0]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: sk.arnoldi_coefficients(X, "Z0", 2), TypeError, "lanczos_coefficients"),
        (lambda: sk.arnoldi_coefficients(OPEN, "Z0", 0), ValueError, "count"),
        (lambda: sk.krylov_complexity(OPEN, "Z0", np.inf), ValueError, "long finite time"),
        (lambda: sk.krylov_complexity(OPEN, "Z0", 1, beta=1), TypeError, "temperature"),
        (lambda: sk.krylov_complexity(sk.Floquet(U), "Z0", -1), ValueError, "at least 0"),
        (lambda: sk.krylov_complexity(sk.Floquet(U), "Z0", 0.5), ValueError, "whole"),
        (lambda: sk.krylov_complexity(sk.kicked_ising(9), "Z0", np.inf), MemoryError, "fits"),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_in_a_study(tmp_path):
    measures = {"arnoldi": {"count": 4}, "complexity": True, "level_spacing_ratio": True}
    study = {"model": "kicked-ising", "qubits": [3, 4], "times": ["inf", 2], "measures": measures}
    study |= {"seeds": 2, "parameters": {"disorder": 0.5}}
    sk.run_study(study, tmp_path / "a.nc")
    found = sk.run_study(study, tmp_path / "a.nc").sel(qubits=4, seed=1)
    F = sk.kicked_ising(4, disorder=0.5, seed=1)
    K, h = sk.krylov_complexity(F, "Z0", [2, np.inf]), sk.arnoldi_coefficients(F, "Z0", 4)
    assert_allclose(found.complexity.sel(times=[2, np.inf]), K.value)
    assert_allclose(found.complexity_profile, K.profile)
    assert_allclose(found.arnoldi, h)
    assert_allclose(found.arnoldi_subdiagonal, h.subdiagonal)
    assert found.level_spacing_ratio == pytest.approx(sk.level_spacing_ratio(F).value)
    assert "level_spacing_ratio" in str(sk.report_study(tmp_path / "a.nc"))


def test_on_the_command_line(run):
    answer = run("lanczos --qubits 3 --set decay=0.2 --count 3 --times 1 --json")
    assert answer["subdiagonal"][2] == pytest.approx(1.85009284099)
    assert "h_(n,n-1)" in run("lanczos --model kicked-ising --qubits 3")
    assert "need a Hamiltonian" in run("lanczos --qubits 3 --set decay=1 --beta 1", fails=True)
    answer = run("lanczos --model mixed-field-ising --qubits 4 --times inf --json")
    assert answer["complexity"] == pytest.approx([121.27970918]) and len(answer["profile"]) == 241
