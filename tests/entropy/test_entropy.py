"""The pseudo-entropy of matrices, propagators and circuits, and the entropies of states."""

import literal
import literal_entropy as plain
import numpy as np
import pytest
from literal_entropy import close, with_phases
from scipy import linalg, sparse
from scipy.stats import ortho_group, unitary_group

import sparsekrylov as sk
from sparsekrylov.linalg.eigenphases import POLE

X, Z = literal.PAULI["X"], literal.PAULI["Z"]


def of_phases(phases):
    a = np.asarray(phases)
    return np.sum(a * np.sin(a) - 1j * a * np.cos(a)) / len(a) ** 0.5


def random_state(n, seed):
    return np.random.default_rng(seed).normal(size=(2**n, 2)) @ [1, 1j]


@pytest.mark.parametrize(
    ("U", "expected"),
    [
        (np.eye(4), 0),
        (X, -2.2214414690792j),
        (Z, -2.2214414690792j),
        (plain.HADAMARD, -2.2214414690792j),
        (plain.HADAMARD.astype(np.complex64), -2.2214414690792j),
        (-np.eye(2), -4.4428829381584j),
        (np.eye(4)[[0, 1, 3, 2]], -1.5707963267949j),
        (np.eye(4)[[0, 2, 1, 3]], -1.5707963267949j),
        (np.diag([1, 1j]), 1.1107207345396),
        ([[1j]], np.pi / 2),
    ],
)
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_references(U, expected, kind):
    close(sk.pseudo_entropy(kind(U)), expected, 1e-6 if np.asarray(U).dtype == "c8" else 1e-12)


@pytest.mark.parametrize("size", [2, 3, 17, 70, 150])
@pytest.mark.parametrize("group", [unitary_group, ortho_group])
def test_general_matrices_and_stacks(size, group):
    stack = group.rvs(size, size=4, random_state=size)
    kept, expected = stack.copy(), [plain.pseudo_entropy(U) for U in stack]
    close([sk.pseudo_entropy(U) for U in stack], expected)
    close([sk.pseudo_entropy(np.asfortranarray(U)) for U in stack], expected)
    close(sk.pseudo_entropy(stack.reshape(2, 2, size, size)), np.reshape(expected, (2, 2)))
    close(sk.pseudo_entropy([sparse.csr_array(U) for U in stack]), expected)
    np.testing.assert_array_equal(stack, kept)


def test_the_definition_by_the_matrix_logarithm():
    U = unitary_group.rvs(16, random_state=1)
    close(sk.pseudo_entropy(U), -np.trace(U @ linalg.logm(U)) / 4)


@pytest.mark.parametrize("size", [4, 16, 130])
def test_the_eigenvalue_minus_one_in_random_bases(size):
    phases = np.append([-np.pi] * 3, np.random.default_rng(0).uniform(-3, 3, size - 3))
    bases = range(100 if size < 100 else 10)
    close([sk.pseudo_entropy(with_phases(phases, seed)) for seed in bases], of_phases(phases))
    V = ortho_group.rvs(size, size=10, random_state=0)
    close(
        sk.pseudo_entropy(V * np.append([-1] * 3, [1] * (size - 3)) @ V.mT), -3j * np.pi / size**0.5
    )


@pytest.mark.parametrize("gap", [1e-4, 1e-7, 1e-10])
def test_a_phase_near_pi_keeps_its_side(gap):
    phases = [np.pi - gap, 0.3, -1, 2]
    close(sk.pseudo_entropy(with_phases(phases)), of_phases(phases))
    close(sk.pseudo_entropy(plain.rotation(np.pi - gap)), of_phases([np.pi - gap, gap - np.pi]))


@pytest.mark.parametrize("size", [6, 130])
@pytest.mark.parametrize("gap", [0, 1e-15, 1e-11, 1e-7])
def test_eigenvalues_at_the_cayley_pole(size, gap):
    phases = np.append([POLE + gap, POLE - 1, -np.pi], np.linspace(-3, 3, size - 3))
    close(sk.pseudo_entropy(with_phases(phases)), of_phases(phases))
    close(sk.pseudo_entropy(np.diag(np.exp(1j * phases))[None]), of_phases(phases))


@pytest.mark.parametrize("group", [unitary_group, ortho_group])
def test_sparse_blocks_and_cycles(group):
    rng = np.random.default_rng(0)
    blocks = [group.rvs(size, random_state=rng) for size in (2, 5, 5, 40, 2, 30)]
    order = rng.permutation(87)
    U = linalg.block_diag(*blocks, -np.eye(3))[order][:, order]
    turns = np.exp(1j * rng.normal(size=87)) if group is unitary_group else rng.choice([-1, 1], 87)
    for matrix in (U, np.eye(87)[order] * turns):
        close(sk.pseudo_entropy(sparse.coo_matrix(matrix)), plain.pseudo_entropy(matrix))
        close(sk.pseudo_entropy(matrix), plain.pseudo_entropy(matrix))
    size = 2**16
    shift = sparse.csr_array((np.ones(size), np.roll(np.arange(size), 1), np.arange(size + 1)))
    close(sk.pseudo_entropy(shift), of_phases(np.linspace(-np.pi, np.pi, size + 1)[:-1]), 1e-9)


@pytest.mark.parametrize("scale", [1, 1e-20, 1e9])
@pytest.mark.parametrize("n", [2, 7])
def test_propagators(scale, n):
    for terms in ({"X0 X1": 0.7, "Z0": 0.3, "": 2.0}, {"X0 Y1": 0.7, "Z1": 0.4, "X1": 1.1}):
        H = literal.pauli(n, terms)
        expected, system = plain.pseudo_entropy(linalg.expm(-2.5j * H)), sk.System(H * scale)
        for form in (H * scale, sparse.csr_array(H * scale), system):
            close(sk.pseudo_entropy(sk.Propagator(form, 2.5 / scale)), expected)
        sk.krylov_grade(system, "Z0", "spectral")
        close(sk.pseudo_entropy(sk.Propagator(system, 2.5 / scale)), expected)
    close(sk.pseudo_entropy(sk.Propagator(X, 100_001 * np.pi)), -4.4428829381584j)


def test_a_single_precision_hamiltonian_counts_as_exact():
    A = np.random.default_rng(0).normal(size=(256, 256))
    shifted = sk.ising(6).toarray() + 1e4 * np.eye(64)
    for H, t in [(A + A.T, 100), (A + A.T, 1e3), (A + A.T, 1e4), (shifted, 10)]:
        single = H.astype("f4")
        energies, system = np.linalg.eigvalsh(single.astype(float)), sk.System(single)
        expected = of_phases(np.angle(np.exp(-1j * t * energies)))
        close(sk.pseudo_entropy(sk.Propagator(single, t)), expected, 1e-7)
        assert system.spectrum
        close(sk.pseudo_entropy(sk.Propagator(system, t)), expected, 1e-7)


def test_the_branch_is_narrow_however_large_the_rounding():
    def U(gap):
        return sk.Propagator(np.diag([gap - np.pi, 2e10 * np.pi]), 1)

    close(sk.pseudo_entropy(U(1e-4)), of_phases([np.pi - 1e-4, 0]), 1e-5)
    with pytest.raises(ValueError, match=r"rounding .* decides its side"):
        sk.pseudo_entropy(U(2e-5))


@pytest.mark.parametrize("field", ["X", "Y", "Z"])
def test_propagators_with_a_mirror_or_a_flip(field):
    terms = {f"{P}{i} {P}{i + 1}": J for i in range(7) for P, J in (("X", 0.7), ("Z", 0.4))}
    H = literal.pauli(8, terms | {f"{field}{i}": 0.3 for i in range(8)})
    close(sk.pseudo_entropy(sk.Propagator(H, 1)), plain.pseudo_entropy(linalg.expm(-1j * H)))


def test_lists_of_mixed_kinds():
    U, circuit = unitary_group.rvs(2, random_state=0), sk.Circuit(1, [[("S", 0)]])
    for other in (circuit, np.eye(4), U.astype("c8"), sparse.csr_array(U)):
        expected = [0, sk.pseudo_entropy(other)]
        close(sk.pseudo_entropy([np.eye(2), other]), expected)
        close(sk.pseudo_entropy([other, np.eye(2).tolist()]), expected[::-1])


@pytest.mark.parametrize("chain", [[1, 0, 0], [1, 1, 0], [1, 0, 1], [1, 1, 1], [0.01, 0, 0]])
@pytest.mark.parametrize("kind", ["c16", "c8"])
def test_a_defective_negative_eigenvalue_in_random_bases(chain, kind):
    values = np.array([-1.0] * 4 + [1.25] * 4)
    a = np.diag(values) + np.diag([*chain, 0, 0, 0, 0], 1)
    expected = -4j * np.pi - 5 * np.log(1.25)
    for group in (unitary_group, ortho_group):
        for V, W in group.rvs(8, 40, random_state=0).reshape(20, 2, 8, 8):
            phi, psi = (V @ a @ W).ravel().astype(kind), (V @ W).ravel().astype(kind)
            S = sk.transition_entropy(phi, psi, [0, 1, 2])
            close(S, expected, 1e-7 if kind == "c16" else 1e-3)


@pytest.mark.parametrize("gap", [1e-2, 1e-5, 1e-8])
def test_eigenvalues_beside_the_negative_axis_keep_their_sides(gap):
    values = np.array([-1 + 1j * gap, -1 - 1j * gap, 1.5, 1.5])
    V = unitary_group.rvs(4, random_state=0)
    close(sk.transition_entropy((V * values).ravel(), V.ravel(), [0, 1]), -values @ np.log(values))


def test_a_large_propagator_is_answered_or_refused_by_its_blocks():
    pair = sk.hamiltonian(16, {"X0 X15": 1, "Y0 Y15": 1}, matrix_free=True)
    close(sk.pseudo_entropy(sk.Propagator(pair, 1)), 2**7 * of_phases([0, 0, 2, -2]))
    with pytest.raises(MemoryError, match=r"block of dimension .* or more"):
        sk.pseudo_entropy(sk.Propagator(sk.System(sk.ising(16, matrix_free=True), "1GB"), 1))


def test_proposition_4_and_equation_5():
    rng = np.random.default_rng(0)
    for _ in range(20):
        gates = [U / np.linalg.det(U) ** 0.5 for U in unitary_group.rvs(2, 7, random_state=rng)]
        S = sk.pseudo_entropy(sk.Circuit(7, [list(zip(gates, range(7), strict=True))]))
        assert S.real > 0 and abs(S.imag) < 1e-12
        A, B = (with_phases(rng.uniform(-1.5, 1.5, size), rng) for size in (2, 8))
        SA, SB = sk.pseudo_entropy(A), sk.pseudo_entropy(B)
        close(
            sk.pseudo_entropy(np.kron(A, B)), np.trace(B) * SA / 8**0.5 + np.trace(A) * SB / 2**0.5
        )


@pytest.mark.parametrize("gate", ["RY", "RZ"])
def test_equation_18(gate):
    def S(a, b):
        return sk.pseudo_entropy(sk.Circuit(2, [[(gate, 0, a), (gate, 1, b)]]))

    for a, b in np.random.default_rng(0).uniform(-np.pi, np.pi, (10, 2)):
        close([S(b, a), S(-a, -b), S(-b, -a)], S(a, b))


def test_the_distance():
    A, B = unitary_group.rvs(2, random_state=0), unitary_group.rvs(8, random_state=0)
    SA, SB = ((plain.pseudo_entropy(U) + 1) / len(U) ** 0.5 / np.log(2) for U in (A, B))
    close(sk.pseudo_entropy_distance(A, B), np.log(SB) - np.log(SA))
    close(sk.pseudo_entropy_distance(B, A), np.log(SA) - np.log(SB))


@pytest.mark.parametrize("keep", [[], [0], [3, 1], [0, 2, 4], [4, 3, 2, 1], range(5)])
@pytest.mark.parametrize("scale", [1, 1e-20, 1e170])
def test_state_entropies(keep, scale):
    phi, psi, keep = random_state(5, 0), random_state(5, 1), list(keep)
    for a, b in ((phi, psi), (phi.real, psi.real), (phi.real * np.exp(0.7j), 1j * psi.real)):
        close(sk.transition_entropy(a * scale, b, keep), plain.transition_entropy(a, b, keep), 1e-9)
    close(sk.von_neumann_entropy(phi * scale, keep), plain.transition_entropy(phi, phi, keep).real)
    rho = np.outer(phi, phi.conj()) + np.outer(psi, psi.conj())
    expected = plain.minus_trace_log(np.linalg.eigvalsh(plain.reduced(rho / rho.trace(), keep)))
    for kind in (np.asarray, sparse.csr_array):
        close(sk.von_neumann_entropy(kind(rho * scale), keep), expected.real)


def test_closed_forms_of_state_entropies():
    for t in (0, 0.4, 2.5):
        expected = np.log(2 * np.cos(t / 2)) + t / 2 * np.tan(t / 2)
        close(sk.transition_entropy([1, 0, 0, np.exp(1j * t)], [1, 0, 0, 1], [0]), expected)
    product = np.kron(random_state(2, 0), random_state(3, 1))
    assert sk.transition_entropy(product, random_state(5, 2), [0, 1]) == 0
    assert sk.transition_entropy([1, 2, 3], [1, 1j, 0]) == sk.von_neumann_entropy([1, 2, 3]) == 0
    close(sk.von_neumann_entropy(np.eye(3)), np.log(3))
    ghz = sk.Circuit(18, [[("H", 0)], [("CX", [i, i + 1]) for i in range(17)]])
    close(sk.transition_entropy(ghz, ghz, range(1, 18)), np.log(2))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: sk.pseudo_entropy([[1, 1], [0, 1]]), ValueError, "U is not unitary"),
        (lambda: sk.pseudo_entropy(1e-20 * X), ValueError, "not unitary"),
        (lambda: sk.pseudo_entropy(1e200 * X), ValueError, "not unitary"),
        (lambda: sk.pseudo_entropy([X, X + 1e-7]), ValueError, r"U\[1\] is not unitary"),
        (lambda: sk.pseudo_entropy(sparse.eye_array(99, k=1)), ValueError, "not unitary"),
        (lambda: sk.pseudo_entropy(X * np.nan), ValueError, "finite"),
        (lambda: sk.pseudo_entropy(np.ones((2, 3))), ValueError, "square"),
        (lambda: sk.pseudo_entropy("X0"), TypeError, "U must be"),
        (lambda: sk.pseudo_entropy_distance([X, X], X), ValueError, "U1 must be a square"),
        (lambda: sk.Propagator(1j * X, 1), ValueError, "not Hermitian"),
        (lambda: sk.Propagator(X, 1e15), ValueError, "rounding decides"),
        (lambda: sk.Propagator(sk.Floquet(X), 1), TypeError, "Hamiltonian"),
        (lambda: sk.transition_entropy([1, 0, 0, 1], [1, 0, 0, -1], [0]), ValueError, "orthogonal"),
        (lambda: sk.transition_entropy([1, 0], [0, 1]), ValueError, "orthogonal"),
        (lambda: sk.transition_entropy([1, 0], [1, 0, 0, 0], [0]), ValueError, "one length"),
        (lambda: sk.von_neumann_entropy([0, 0]), ValueError, "zero"),
        (lambda: sk.von_neumann_entropy(Z), ValueError, "negative eigenvalue"),
        (lambda: sk.von_neumann_entropy([[1, 1], [0, 1]]), ValueError, "not Hermitian"),
        (lambda: sk.von_neumann_entropy([1, 0, 0, 1], [2]), ValueError, "range 0 to 1"),
        (lambda: sk.layer_entropies(sk.Circuit(2, [[("X", 0)]])), ValueError, "layer 1 are orth"),
        (lambda: sk.layer_entropies(np.eye(4)), TypeError, "Circuit"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(("entry", "value"), [((0, 1), 0.1), ((1, 3), 0.1), ((1, 1), np.nan)])
def test_a_part_of_a_matrix_that_is_no_density_matrix_is_refused(entry, value):
    rho = np.eye(4) / 4
    rho[entry] = value
    with pytest.raises(ValueError, match=r"not Hermitian|finite"):
        sk.von_neumann_entropy(rho, keep=[0])


def test_only_the_entries_that_the_partial_trace_sums_reach_the_entropy():
    A = np.random.default_rng(0).normal(size=(8, 8, 2)) @ [1, 1j]
    rho = A @ A.conj().T
    right = sk.von_neumann_entropy(sk.partial_trace(rho, [0, 2]))
    for i, j in np.ndindex(8, 8):
        read = not (i ^ j) & 2 or not i * j
        for value in (np.nan, rho[i, j] + 1j):
            spoilt = rho.copy()
            spoilt[i, j] = value
            if read:
                with pytest.raises(ValueError, match=r"not Hermitian|finite"):
                    sk.von_neumann_entropy(spoilt, keep=[0, 2])
            else:
                close(sk.von_neumann_entropy(spoilt, keep=[0, 2]), right)


def test_the_error_names_the_layer_among_many():
    layers = [[("RY", 0, 0.1), ("CZ", [0, 7])]] * 20 + [[("X", 1)], [("H", 1)]]
    with pytest.raises(ValueError, match="layer 21 are orthogonal"):
        sk.layer_entropies(sk.Circuit(8, layers))
