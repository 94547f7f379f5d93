"""Pseudo-entropy, beside `eigvals`, `logm`, `eigvalsh` and the matrices of PennyLane and Qiskit."""

from functools import partial

import numpy as np
from harness import Case, main
from scipy import linalg, sparse
from scipy.stats import entropy, unitary_group

import sparsekrylov as sk

ROWS = 1000


def of_phases(phases):
    a = np.angle(np.exp(1j * phases))
    return np.sum(a * np.sin(a) - 1j * a * np.cos(a)) / np.sqrt(len(a))


def by_eigvals(U):
    return of_phases(np.angle(linalg.eigvals(U.toarray() if sparse.issparse(U) else U)))


def by_logm(U):
    return -np.sum(U.T * linalg.logm(U)) / np.sqrt(len(U))


def on(make, function, n):
    return partial(function, make(n))


def haar(n):
    return unitary_group.rvs(2**n, random_state=0)


def stack(n):
    return unitary_group.rvs(2**n, size=ROWS, random_state=0)


def stacked_eigvals(U):
    return [of_phases(a) for a in np.angle(np.linalg.eigvals(U))]


def brickwork(n, depth=20):
    """Layers of Haar-random gates on neighbouring sites."""
    rng = np.random.default_rng(0)
    return [
        [(unitary_group.rvs(4, random_state=rng), [i, i + 1]) for i in range(k % 2, n - 1, 2)]
        for k in range(depth)
    ]


def qiskit_circuit(n):
    from qiskit import QuantumCircuit

    circuit = QuantumCircuit(n)
    for layer in brickwork(n):
        for gate, sites in layer:
            circuit.unitary(gate, sites)
    return circuit


def by_qiskit(circuit):
    from qiskit.quantum_info import Operator

    return by_eigvals(Operator(circuit).data)


def connected(n):
    """Two layers of 2 x 2 blocks in shuffled bases: four entries in a row, and one large block."""
    rng = np.random.default_rng(0)
    A, B = (sparse.block_diag(unitary_group.rvs(2, 2**n // 2, rng), "csr") for _ in range(2))
    return A[rng.permutation(2**n)] @ B[rng.permutation(2**n)]


def propagator(H):
    return sk.pseudo_entropy(sk.Propagator(H, 1.3))


def by_eigvalsh(n):
    H = sk.ising(n).toarray()
    return lambda: of_phases(-1.3 * np.linalg.eigvalsh(H))


def data(n):
    return np.random.default_rng(0).random((ROWS, n))


def features(name, n):
    return partial(sk.feature_entropy, data(n), name, "unit")


def by_pennylane(name, n):
    """The first row alone."""
    import pennylane as qml

    x = data(n)[0]
    if name == "angle":
        gates = [qml.RY(2 * np.arcsin(x[i] ** 0.5), i) for i in range(n)]
    else:
        c, hadamards = np.pi - 2 * np.pi * x, [qml.H(i) for i in range(n)]
        pairs = [qml.IsingZZ(2 * c[i] * c[j], [i, j]) for i in range(n) for j in range(i)]
        gates = [*hadamards, *(qml.RZ(4 * np.pi * x[i], i) for i in range(n)), *pairs, *hadamards]
    return lambda: by_eigvals(qml.matrix(qml.tape.QuantumScript(gates), range(n)))


def agree(n, ours, others):
    for answer in others.values():
        np.testing.assert_allclose(ours, answer, rtol=0, atol=1e-9)


def first_row(name, n, ours, others):
    agree(n, ours[0], others)
    x, sums, squares = data(n)[0], np.zeros(1), np.zeros(1)
    for s in np.arcsin(x**0.5) if name == "angle" else 2 * np.pi * x:
        sums, squares = (
            np.append(sums + s, sums - s),
            np.append(squares + np.pi - s, squares - np.pi + s),
        )
    pairs = (squares**2 - np.sum((np.pi - 2 * np.pi * x) ** 2)) / 2
    agree(n, ours[0], {"NumPy": of_phases(-sums - pairs * (name == "iqp"))})


def case(name, n, make, **baselines):
    others = {key: partial(on, make, function) for key, function in baselines.items()}
    return Case(name, n, partial(on, make, sk.pseudo_entropy), agree, others)


def ansatz(n, t):
    """Two layers of RY, RZ and a chain of CNOT."""
    chain = [("CNOT", [i, i + 1]) for i in range(n - 1)]
    turns = [[(("RY", "RZ")[k % 2], i, t[k * n + i]) for i in range(n)] for k in range(4)]
    return sk.Circuit(n, [*turns[:2], chain, *turns[2:], chain])


def expressibility(n):
    return lambda: sk.expressibility(partial(ansatz, n), 4 * n).value


def by_batched_numpy(n):
    def run():
        angles = np.random.default_rng(0).uniform(0, 2 * np.pi, (10_000, 4, n)).T / 2
        states = np.zeros((2**n, 10_000), complex)
        states[0] = 1
        for k in (0, 2):
            for i in range(n):
                up, down = states.reshape(2**i, 2, -1, 10_000).swapaxes(0, 1)
                c, s, z = np.cos(angles[i, k]), np.sin(angles[i, k]), np.exp(1j * angles[i, k + 1])
                up[:], down[:] = (c * up - s * down) * z.conj(), (s * up + c * down) * z
            for i in range(n - 1):
                pairs = states.reshape(2**i, 2, 2, -1)
                pairs[:, 1] = pairs[:, 1, ::-1].copy()
        fidelities = np.abs(np.sum(states[:, ::2].conj() * states[:, 1::2], axis=0)) ** 2
        counts, edges = np.histogram(fidelities, 75, (0, 1))
        return entropy(counts, -np.diff((1 - edges) ** (2**n - 1)))

    return run


CASES = [
    *(
        Case("Expressibility", n, expressibility, agree, {"batched NumPy": by_batched_numpy})
        for n in (4, 8)
    ),
    case("Haar unitary", 10, haar, eigvals=by_eigvals, logm=by_logm),
    case(f"Stack of {ROWS} unitaries", 4, stack, eigvals=stacked_eigvals),
    case("Qiskit circuit of depth 20", 12, qiskit_circuit, Operator_and_eigvals=by_qiskit),
    case("Connected sparse unitary", 12, connected, eigvals=by_eigvals),
    Case(
        "Ising propagator", 12, partial(on, sk.ising, propagator), agree, {"eigvalsh": by_eigvalsh}
    ),
    *(
        Case(
            f"{ROWS} rows of the {name} map",
            n,
            partial(features, name),
            partial(first_row, name),
            {"PennyLane, one row": partial(by_pennylane, name)} if n == 10 else {},
        )
        for n in (10, 20)
        for name in ("angle", "iqp")
    ),
]

if __name__ == "__main__":
    main(CASES)
