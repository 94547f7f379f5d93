"""Reservoirs with dissipation, with the input in the dynamics, and on sites that are no qubits."""

import pickle

import literal
import literal_open
import numpy as np
import pytest
import qutip
from literal_open import kron, master_equation
from qiskit import QuantumCircuit, quantum_info
from qiskit.circuit import Parameter, ParameterVector
from references import chain
from scipy.linalg import expm

import sparsekrylov as sk

u = np.random.default_rng(0).uniform(-1, 1, 400)
ISING, SUM_X = sk.Lindblad(sk.ising(3), decay=0.2), {"X0": 1, "X1": 1, "X2": 1}
COMPLEX = chain(3, XY=1, ZZ=0.4, X=0.7).toarray()
OPEN_PAIR = sk.Lindblad(sk.ising(2), decay=0.2)
METHODS = ["direct", "linear"]
REFERENCES = {
    "replaced": (
        {},
        [
            [-0.22160631241, -0.34403482703, 0.03853279154, -0.172367154],
            [-0.09757471045, -0.42942679779, 0.12418585609, 0.01974604998],
            [-0.33261681987, -0.34989051257, -0.00899292651, -0.14218809398],
        ],
        3.81616253,
        [0.92750485317, 0.9290084347, 0.0444970201, 0.00386609105],
    ),
    "driven": (
        {"drive": SUM_X, "input_sites": []},
        [
            [-0.17337675406, -0.30865176198, 0.04114291665, 0.02526255174],
            [-0.10999669779, -0.2831731127, -0.15264047343, 0.08321361569],
            [-0.08850302668, -0.16584981548, 0.10712922689, -0.04920975313],
        ],
        3.91556122,
        [0.59739769189, 0.48111739778, 0.17190452782, 0.00326985528],
    ),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_references(name):
    options, features, ipc, memory = REFERENCES[name]
    for method in METHODS:
        found = sk.Reservoir(ISING, ["Z0", "Y1"], 3, 2, **options).run([0.3, -1, 0.8], method)
        assert found == pytest.approx(np.array(features), abs=1e-10)
    capacity = sk.reservoir_ipc(ISING, ["Z0", "Y1"], 3, 2, 0.01, **options)
    assert capacity.method == "exact" and capacity.value == pytest.approx(ipc, abs=1e-7)
    assert capacity.linear_memory[:4] == pytest.approx(memory, abs=1e-9)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("rate", "drive", "sites", "backaction"),
    [
        (0.3, None, [2, 0], None),
        (0.3, {"Y0": 1, "Z1 X2": 2, "I0": 5}, [], None),
        (0.3, "Y2", [1], 0.7),
        (0, {"Y0": 1, "Z1 X2": 2}, [1], None),
        (0, "X1", [], 0.7),
        (0, None, [0], 0.7),
        (0, "Y2", [2, 0], 0.7),
    ],
)
def test_follows_the_definition(rate, drive, sites, backaction, method):
    jumps, names = literal_open.decay(3, rate), ["Y0", {"X2": 2, "Y0 Z1": 1, "I0": 3}]
    rho, pointers = (
        qutip.rand_dm(8, seed=0).full(),
        [literal.pauli(3, P) for P in ("Y0", "Z1", "X2")],
    )
    move = master_equation(COMPLEX, jumps, 0.9, literal.pauli(3, drive) if drive else 0)
    dense = [literal.pauli(3, O) for O in names]
    expected = literal_open.reservoir(
        move, dense, 3, u[:4], rho, sites, backaction and (backaction, pointers)
    )
    G = sk.Lindblad(COMPLEX, jumps) if rate else COMPLEX
    options = {"drive": drive, "input_sites": sites, "backaction": backaction, "initial_state": rho}
    assert sk.Reservoir(G, names, 2.7, 3, **options).run(u[:4], method) == pytest.approx(
        expected, abs=1e-10
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [1e-20, 1e9])
def test_units_and_several_V(scale, method):
    def run(s, V):
        G = sk.Lindblad(s * COMPLEX, decay=0.1 * s, dephasing=0.05 * s)
        return sk.Reservoir(G, {"Z1": s}, 2 / s, V, drive={"X0": s}).run(u[:3], method)

    for V, found in zip([3, 2], run(scale, [3, 2]), strict=True):
        assert found / scale == pytest.approx(run(1, V), abs=1e-10)


def test_backaction_under_a_floquet_unitary():
    U, Z = expm(-1j * COMPLEX), literal.pauli(3, "Z1")
    W = U @ U
    expected = literal_open.reservoir(
        lambda rho, _: W @ rho @ W.conj().T, [Z], 2, u[:4], np.eye(8) / 8, [0], (1, [Z])
    )
    for method in METHODS:
        found = sk.Reservoir(sk.Floquet(U), Z, 4, 2, backaction=1).run(u[:4], method)
        assert found == pytest.approx(expected, abs=1e-11)


def circuit_with_resets(x, y):
    circuit = QuantumCircuit(3)
    circuit.reset(1)
    circuit.ry(2 * x + 1, 1)
    circuit.cx(1, 0)
    circuit.rzz(0.7, 0, 2)
    circuit.rx(y, 2)
    noise = quantum_info.random_quantum_channel(4, rank=2, seed=0)
    circuit.append(quantum_info.Kraus(noise).to_instruction(), [2, 0])
    circuit.h(0)
    return circuit


@pytest.mark.parametrize(
    ("form", "method"),
    [(x, "direct") for x in ("function", "parameters", "channel")] + [("one parameter", "linear")],
)
def test_a_circuit_with_resets_agrees_with_qiskit(form, method):
    inputs = u[:10].reshape(5, 2) if form != "one parameter" else np.column_stack([u[:5]] * 2)
    rho, expected = quantum_info.DensityMatrix(np.eye(8) / 8), []
    for x, y in inputs:
        samples = []
        for _ in range(2):
            rho = rho.evolve(circuit_with_resets(x, y))
            samples.append(
                [rho.expectation_value(quantum_info.Pauli(P)).real for P in ("IIZ", "YXI")]
            )
        expected.append(np.transpose(samples).ravel())
    source = {
        "function": lambda: circuit_with_resets,
        "parameters": lambda: circuit_with_resets(*ParameterVector("u", 2)),
        "one parameter": lambda: circuit_with_resets(*[Parameter("u")] * 2),
        "channel": lambda: lambda x, y: quantum_info.SuperOp(circuit_with_resets(x, y)),
    }[form]()
    inputs = inputs[:, 0] if form == "one parameter" else inputs
    found = sk.Reservoir(source, ["Z0", "X1 Y2"], V=2).run(inputs, method)
    assert found == pytest.approx(np.array(expected), abs=1e-10)


def damping(x):
    turn, p = expm(-1j * np.arccos(x) * literal.PAULI["Y"]), 0.3
    return [np.diag([1, (1 - p) ** 0.5]) @ turn, p**0.5 * np.eye(2, k=1) @ turn]


@pytest.mark.parametrize("method", METHODS)
def test_kraus_operators_and_qutip_channels(method):
    def move(rho, x):
        return sum(K @ rho @ K.conj().T for K in damping(x))

    expected = literal_open.reservoir(move, [literal.PAULI["X"]], 1, u[:6], np.eye(2) / 2)
    for source in (damping, lambda x: qutip.kraus_to_super([*map(qutip.Qobj, damping(x))]))[
        : 1 + (method == "direct")
    ]:
        found = sk.Reservoir(source, "X0", V=1).run(u[:6], method)
        assert found == pytest.approx(expected, abs=1e-9)


def turned(x):
    return [np.cos(x), np.sin(x)]


def test_a_map_of_two_inputs_has_an_exact_capacity():
    def channel(x, y):
        return [K @ np.diag([1, np.exp(0.5j * y)]) @ literal.PAULI["X"] for K in damping(x / 9)]

    reservoir, inputs = sk.Reservoir(channel, ["X0", "Y0"], V=1), u[:10].reshape(5, 2)
    assert reservoir.run(inputs, "linear") == pytest.approx(
        reservoir.run(inputs, "direct"), abs=1e-10
    )
    exact, run = (
        sk.reservoir_ipc(channel, ["X0", "Y0"], V=1, noise=0.02, steps=x) for x in (None, 3000)
    )
    assert exact.method == "exact" and abs(exact.value - run.value) < 4 * run.error < 0.1


@pytest.mark.parametrize("V", [1, 3])
@pytest.mark.parametrize("H", [COMPLEX, sk.ising(3).toarray()])
def test_a_complex_input_state_under_a_drive_and_under_kraus_operators(H, V):
    def state(x):
        return np.array([np.cos(x), np.exp(1j * x) * np.sin(x)])

    def kraus(x, weights=(0.6, 0.8)):
        U = expm(-1j * (H + x * literal.pauli(3, "X1")))
        return [weights[0] * literal.pauli(3, "Y1") @ U, weights[1] * U]

    for source, weights, drive in [(H, (0, 1), "X1"), (kraus, (0.6, 0.8), None)]:
        rho, expected = np.eye(8) / 8, []
        for x in u[:4]:
            for site in (2, 0):
                rho = literal.replace_site(rho, site, np.outer(state(x), state(x).conj()))
            for _ in range(V):
                rho = sum(K @ rho @ K.conj().T for K in kraus(x, weights))
                expected.append(np.vdot(literal.pauli(3, "Y1"), rho).real)
        reservoir = sk.Reservoir(
            source, "Y1", V, V, drive=drive, input_sites=[2, 0], encoding=state
        )
        assert reservoir.run(u[:4], "direct").ravel() == pytest.approx(expected, abs=1e-12)


def test_a_unitary_of_the_input_with_a_replaced_site():
    def U(x):
        return expm(-1j * (COMPLEX + x * literal.pauli(3, "Z2")))

    found = sk.Reservoir(U, "Z1", V=2, input_sites=0).run(u[:5])
    assert found == pytest.approx(sk.Reservoir(COMPLEX, "Z1", 2, 2, drive="Z2").run(u[:5]))


@pytest.mark.parametrize(
    "source", [lambda x: damping(np.sign(x) / 2), {-1: damping(-0.5), 1: damping(0.5)}.__getitem__]
)
def test_a_step_that_is_not_smooth_is_never_interpolated(source):
    inputs, reservoir = np.sign(u), sk.Reservoir(lambda x: source(x), "X0", V=1)
    assert reservoir.run(inputs) == pytest.approx(
        sk.Reservoir(damping, "X0", V=1).run(inputs / 2), abs=1e-9
    )
    with pytest.raises(ValueError, match="smooth"):
        reservoir.run(inputs, "linear")
    with pytest.raises(ValueError, match="smooth"):
        sk.reservoir_ipc(lambda x: source(x), "X0", V=1, noise=0.1, method="exact")


@pytest.mark.parametrize("special", [lambda x: 0.2 < x < 0.25, lambda x: x == u[7]])
def test_a_function_may_treat_any_input_as_a_special_case(special):
    def angle(x):
        return 0.9 if special(x) else x / 2

    changed = [angle(x) for x in u]
    found = sk.Reservoir(lambda x: damping(angle(x)), "X0", V=1).run(u)
    assert found == pytest.approx(sk.Reservoir(damping, "X0", V=1).run(changed), abs=1e-9)
    own = sk.Reservoir(OPEN_PAIR, "Z1", 1, 1, encoding=lambda x: turned(angle(x)), drive="X1")
    assert own.run(np.tile(u, 3))[:400] == pytest.approx(own.run(u, "direct"), abs=1e-9)


def test_the_exact_capacity_sees_a_narrow_window():
    def windowed(x):
        return damping(x / 2 + 0.5 * (0.21 < x < 0.22))

    with pytest.raises(ValueError, match="smooth"):
        sk.reservoir_ipc(windowed, "X0", V=1, noise=0.1, method="exact")


def test_a_function_is_needed_at_its_own_inputs_only():
    unitaries = {x: expm(-1j * x * COMPLEX) for x in (-1, 1)}
    with pytest.raises(ValueError, match="nothing makes it forget"):
        sk.Reservoir(lambda x: unitaries[x], "Z0", V=1)
    shifted = sk.InputMap(lambda x: damping((x - 2) / 2 if x >= 2 else {}[x]), example=2)
    study = {"qubits": 1, "V": 1, "T": 1, "noise": 0.1, "input_range": [2, 3], "measures": ["ipc"]}
    expected = sk.reservoir_ipc(damping, "Z0", V=1, noise=0.1, input_range=(0, 0.5)).value
    assert sk.run_study(study | {"model": lambda n: shifted}).ipc.item() == pytest.approx(expected)


def test_a_resumed_study_notices_an_input_site_beside_the_map(tmp_path):
    study = {"model": lambda n: sk.InputMap(damping), "qubits": 1, "V": 1, "T": 1, "noise": 0.1}
    sk.run_study(study | {"measures": ["ipc"]}, tmp_path / "study.nc")
    for sites in (0, [0]):
        measures = {"ipc": {"input_sites": sites}}
        with pytest.raises(ValueError, match="input_sites"):
            sk.run_study(study | {"measures": measures}, tmp_path / "study.nc")


def test_long_runs_take_the_maps_and_used_reservoirs_pickle():
    reservoir = sk.Reservoir(circuit_with_resets(Parameter("u"), 0.3), "X0", V=1)
    assert sk.plan(reservoir.run, u[:5]).method == "direct"
    assert sk.plan(reservoir.run, u).method == "linear"
    for each in (
        reservoir,
        sk.Reservoir(ISING, "Z0", 1, 2, drive="X1", shots=9, backaction=1, seed=0),
    ):
        each.run(u[:9])
        twin = pickle.loads(pickle.dumps(each))
        assert twin.run(u[:3], resume=True) == pytest.approx(each.run(u[:3], resume=True))


A = np.diag(np.sqrt([1.0, 2]), 1)
CAVITY = (
    kron(np.eye(3), literal.PAULI["Z"])
    + kron(A + A.T, literal.PAULI["X"])
    + kron(A.T @ A, np.eye(2))
)


@pytest.mark.parametrize("rate", [0, 0.5])
def test_a_cavity_is_the_rest(rate):
    N, jump, sigma, expected = (
        kron(A.T @ A, np.eye(2)),
        rate * kron(A, np.eye(2)),
        np.eye(3) / 3,
        [],
    )
    for x in u[:5]:
        psi = literal.amplitude_encoding(x)
        psi = psi if psi.ndim == 2 else np.outer(psi, psi)
        rho = master_equation(CAVITY, [jump], 2)(kron(sigma, psi), 0)
        sigma = np.trace(rho.reshape(3, 2, 3, 2), axis1=1, axis2=3)
        expected.append([np.trace(N @ rho).real])
    for wrap, dims in ((lambda X: qutip.Qobj(X, dims=[[3, 2]] * 2), None), (np.array, [3, 2])):
        G = sk.Lindblad(wrap(CAVITY), [wrap(jump)]) if rate else wrap(CAVITY)
        reservoir = sk.Reservoir(
            G, wrap(N), 2, 1, input_sites=1, dims=dims, initial_state=qutip.qeye(3) / 3
        )
        assert reservoir.run(u[:5]) == pytest.approx(np.array(expected), abs=1e-11)
        assert reservoir.state == pytest.approx(sigma, abs=1e-11)


def test_fermions_are_the_rest_and_a_sector_can_be_driven():
    from quspin.basis import spin_basis_1d, spinless_fermion_basis_1d, tensor_basis
    from quspin.operators import hamiltonian

    def operator(terms, basis):
        return hamiltonian(
            terms, [], basis=basis, check_symm=False, check_herm=False, check_pcon=False
        )

    fermions = spinless_fermion_basis_1d(3, Nf=1)
    hops = [[1.0, 0, 1], [1.0, 1, 2]], [[-1.0, 0, 1], [-1.0, 1, 2]]
    basis = tensor_basis(fermions, spin_basis_1d(1))
    H = operator(
        [["+-|", hops[0]], ["-+|", hops[1]], ["n|x", [[1.0, 0, 0]]], ["n|z", [[1.0, 1, 0]]]], basis
    )
    O = operator([["n|", [[1.0, 2]]]], basis)
    plain = sk.Reservoir(H.toarray(), O.toarray(), 2, 2, input_sites=1, dims=[3, 2]).run(u[:5])
    assert (
        sk.Reservoir(H, O, 2, 2, input_sites=3).run(u[:5]) == pytest.approx(plain)
        and plain.std() > 0.01
    )
    with pytest.raises(ValueError, match=r"the qubits are \[3\]"):
        sk.Reservoir(H, O, 2, 2)
    H, n, J = (
        operator(x, fermions)
        for x in ([["+-", hops[0]], ["-+", hops[1]]], [["n", [[1.0, 0]]]], [["+-", [[0.5, 0, 2]]]])
    )
    move = master_equation(H.toarray(), [J.toarray()], 1, n.toarray())
    expected = literal_open.reservoir(move, [n.toarray()], 2, u[:5], np.eye(3) / 3)
    found = sk.Reservoir(sk.Lindblad(H, J), n, 2, 2, drive=n, input_sites=[]).run(u[:5])
    assert found == pytest.approx(expected, abs=1e-11)


def test_input_ranges():
    s, plain = (1 + u[:5]) / 2, sk.Reservoir(COMPLEX, "Z1", 1, 2).run(u[:5])
    for options in (
        {"encoding": "fujii-nakajima"},
        {"input_range": (0, 1)},
        {"input_range": (0, 1), "encoding": lambda s: np.sqrt([1 - s, s])},
    ):
        assert sk.Reservoir(COMPLEX, "Z1", 1, 2, **options).run(s) == pytest.approx(plain)
        capacity = sk.reservoir_ipc(COMPLEX, "Z1", 1, 2, 0.01, **options)
        assert capacity.value == pytest.approx(sk.reservoir_ipc(COMPLEX, "Z1", 1, 2, 0.01).value)
    wide = sk.Reservoir(ISING, "Z1", 1, 2, drive="X0", input_sites=[], input_range=(0, 9))
    unit = sk.Reservoir(ISING, "Z1", 1, 2, drive={"X0": 9}, input_sites=[])
    assert wide.run(9 * s) == pytest.approx(unit.run(s), abs=1e-11)
    with pytest.raises(ValueError, match=r"in \[0, 9\], got -1"):
        wide.run([-1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drive": "X0", "input_sites": []}, "nothing makes it forget"),
        ({"H": sk.Lindblad(COMPLEX, decay=0), "drive": "X0", "input_sites": []}, "forget"),
        ({"H": lambda x: expm(1j * x * COMPLEX)}, "nothing makes it forget"),
        ({"H": ISING, "input_sites": []}, "at least one site"),
        ({"H": lambda x: [np.eye(2), np.eye(2) / 2]}, "not trace preserving"),
        ({"H": lambda x: [x * K for K in damping(x)]}, "input 0.5 is not trace preserving"),
        ({"H": lambda x: np.eye(2) / 2}, "not trace preserving"),
        ({"H": lambda x: qutip.to_super(qutip.sigmax()) * -1}, "completely positive"),
        ({"H": lambda x: damping(x) if x == 1 else np.eye(4)}, "keep its dimension"),
        ({"H": damping, "drive": "X0"}, "a drive needs a Hamiltonian"),
        ({"H": damping, "encoding": "angle"}, "there are none"),
        ({"H": damping, "T": 3}, "V must divide T"),
        ({"H": sk.Floquet(np.eye(2)), "drive": "X0"}, "a drive needs a Hamiltonian"),
        ({"drive": np.eye(8, k=1)}, "drive is not Hermitian"),
        ({"input_range": (1, 0)}, "a lower and a higher"),
        ({"dims": [2, 3]}, "dims must be those of H"),
        ({"H": CAVITY, "observables": CAVITY}, "give the sites' dimensions"),
        ({"H": CAVITY, "observables": CAVITY, "dims": [3, 2]}, "site 0 is not"),
        ({"H": sk.Lindblad(sk.ising(17, matrix_free=True), decay=1)}, "memory"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        sk.Reservoir(**{"H": COMPLEX, "observables": "Z0", "T": 2, "V": 2} | options).run([0.5])


def test_only_a_reservoir_takes_a_map_of_the_input():
    for measure in (sk.krylov_grade, sk.lanczos_coefficients, lambda *x: sk.evolve(*x, 1)):
        with pytest.raises(TypeError, match="reservoir's input"):
            measure(sk.InputMap(damping), "Z0")


@pytest.mark.parametrize(("T", "forgets_soon"), [(2, True), (1e-3, False)])
def test_stretches_side_by_side_make_up_the_run(monkeypatch, T, forgets_soon):
    from sparsekrylov.reservoir.drivers import linear

    inputs = np.random.default_rng(0).uniform(-1, 1, 2100)
    plain, shared = (sk.Reservoir(ISING, ["Z0", "Y1"], T, 2) for _ in "ab")
    expected = plain.run(inputs, "linear")
    monkeypatch.setattr(linear, "_BEYOND_CACHE", 0)
    assert shared.run(inputs, "linear") == pytest.approx(expected, abs=1e-11)
    assert shared.state == pytest.approx(plain.state, abs=1e-11)
    assert shared._drivers["linear"]._forgets_soon == forgets_soon


def on_cavity(X):
    return qutip.Qobj(X, dims=[[4, 2]] * 2)


def test_pauli_strings_name_the_qubits_among_other_sites():
    """A cavity of 4 levels and a qubit have the dimension of three qubits."""
    X, Y, Z = (kron(np.eye(4), literal.PAULI[P]) for P in "XYZ")
    n = kron(np.diag([0.0, 1, 2, 3]), np.eye(2))
    move = master_equation(COMPLEX, [0.3 * (X - 1j * Y)], 1, Y)
    expected = literal_open.reservoir(move, [Z, n], 2, u[:4], np.eye(8) / 8, [2])
    plain = sk.Lindblad(COMPLEX, 0.3 * (X - 1j * Y))
    for G, number, dims in (
        (plain, n, [4, 2]),
        (plain, on_cavity(n), None),
        (sk.Lindblad(COMPLEX, on_cavity(0.3 * (X - 1j * Y))), n, None),
        (sk.Lindblad(on_cavity(COMPLEX), "0.3 X1 - 0.3j Y1"), n, None),
    ):
        reservoir = sk.Reservoir(G, ["Z1", number], 2, 2, input_sites=1, drive="Y1", dims=dims)
        assert reservoir.run(u[:4]) == pytest.approx(expected, abs=1e-11)
        predicted = sk.krylov_capacity(G, ["Z1", number], 2, 2, 0.1, input_sites=1, dims=dims)
        on_qubits = sk.krylov_capacity(plain, [Z, n], 2, 2, 0.1, input_sites=2)
        assert predicted.value == pytest.approx(on_qubits.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"observables": "Z0"}, r"site 0 is none; the qubits are \[1\]"),
        ({"backaction": 1}, "backaction needs qubits"),
        ({"H": sk.Lindblad(COMPLEX, decay=0.1)}, "dims must be those of H"),
        ({"H": sk.Lindblad(COMPLEX, "Z1")}, "dims must be those of H"),
        ({"observables": qutip.sigmaz() & qutip.qeye(4)}, "dims must be those of H"),
        ({"drive": on_cavity(COMPLEX), "dims": None, "input_sites": 0}, "site 0 is not"),
    ],
)
def test_a_cavity_of_four_levels_never_passes_for_two_qubits(options, message):
    settings = {"H": COMPLEX, "observables": "Z1", "input_sites": 1, "dims": [4, 2]}
    with pytest.raises(ValueError, match=message):
        sk.Reservoir(T=1, V=1, **settings | options)


def test_dephasing_keeps_a_sector_of_fixed_magnetisation():
    sector, rates = sk.xxz(4, 0.5, sector={"magnetisation": 0}), [0.1, 0, 0.3, 0.2]
    states = [i for i in range(16) if i.bit_count() == 2]
    whole = sk.evolve(sk.Lindblad(sk.xxz(4, 0.5), dephasing=rates), "Z0", 2)
    found = sk.evolve(sk.Lindblad(sector, dephasing=rates), "Z0", 2)
    assert found == pytest.approx(whole[np.ix_(states, states)], abs=1e-11)
    with pytest.raises(ValueError, match=r"decay .* leaves the symmetry sector"):
        sk.Lindblad(sector, decay=0.1)
