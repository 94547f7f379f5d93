import copy
import pickle

import literal
import numpy as np
import pytest
from quspin.basis import spin_basis_1d
from quspin.operators import hamiltonian
from references import MODELS, chain
from scipy.linalg import expm

import sparsekrylov as sk
from sparsekrylov.reservoir.drivers.spectral import SpectralDriver

STATES = {
    "ising4": [
        [-0.0532575862833, -0.0394625583581, -0.0209847178837, -0.0597020821821],
        [0.1714354275616, 0.0251852447877, -0.0456130019372, 0.0596066465588],
        [-0.0729445034809, 0.1400850658701, 0.0058288679766, -0.0866599746868],
    ],
    "complex4": [
        [-0.0082375810584, 0.0543706587908, -0.0708288518372, 0.0243993599635],
        [0.0459925491032, 0.0690925992136, -0.0203801602447, 0.0613550550662],
        [-0.1001495308744, 0.1204673270303, 0.0046600406975, 0.0238785477271],
    ],
}
SYSTEMS = {
    "one qubit": chain(1, X=1, Z=0.3),
    "ising3": sk.ising(3),
    "complex4": MODELS["complex4"],
    "degenerate5": MODELS["heisenberg5"],
    "ising7": sk.ising(7),
    "many blocks": chain(7, XX=1, YY=1, ZZ=0.4, Z=0.2),
    "complex blocks": chain(7, XY=1, XX=0.3, Z=0.7),
}
u = np.random.default_rng(0).uniform(-1, 1, 300)


def twisted(x):
    return np.array([np.cos(x), np.exp(3j * x) * np.sin(x)])


def blurred(x):
    return 0.7 * np.outer(twisted(x), twisted(x).conj()) + 0.15 * np.eye(2)


@pytest.fixture(params=["stored", "eigenbasis", "sparse"])
def method(request, monkeypatch):
    monkeypatch.setattr(SpectralDriver, "_should_store", lambda *_: request.param == "stored")
    return "sparse" if request.param == "sparse" else "spectral"


@pytest.mark.parametrize("model", STATES)
def test_references(model, method):
    states = sk.Reservoir(MODELS[model], ["Z0", "Y1"], 3, 2).run([0.3, -1.0, 0.8], method)
    assert states == pytest.approx(np.array(STATES[model]), abs=1e-11)


@pytest.mark.parametrize("name", SYSTEMS)
def test_follows_the_definition(name, method):
    H = SYSTEMS[name].toarray()
    n = len(H).bit_length() - 1
    terms = ["Z0", f"X{n - 1}", {"Y0": 2, f"Z{n - 1}": -1, "I0": 3}]
    dense = [literal.pauli(n, O) for O in terms]
    expected = literal.reservoir(expm(-0.4j * H), dense, 3, u[:5])
    assert sk.Reservoir(H, terms, 1.2, 3).run(u[:5], method) == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("n", [3, 6])
@pytest.mark.parametrize(
    ("encoding", "plain"),
    [
        ("amplitude", literal.amplitude_encoding),
        ("mixed", lambda x: np.diag([1 - x, 1 + x]) / 2),
        ("angle", lambda x: expm(-0.25j * np.pi * (1 + x) * literal.PAULI["Y"])[:, 0]),
        (twisted, twisted),
        (blurred, blurred),
    ],
)
def test_sites_encodings_and_initial_states(n, encoding, plain, method):
    H, rng = sk.ising(n).toarray(), np.random.default_rng(n)
    state = rng.normal(size=2**n) + 1j * rng.normal(size=2**n)
    rho = np.outer(state, state.conj()) / np.vdot(state, state)
    dense, inputs = [literal.pauli(n, O) for O in ("Y2", "Z1 X0")], u[:8].reshape(4, 2)
    expected = literal.reservoir(expm(-0.5j * H), dense, 2, inputs, (2, 0), plain, rho)
    for start in (state, rho):
        reservoir = sk.Reservoir(H, dense, 1, 2, 0, [2, 0], encoding, start)
        assert reservoir.run(inputs, method) == pytest.approx(expected, abs=1e-11)


def test_one_column_feeds_every_input_site():
    reservoir = sk.Reservoir(sk.ising(4), "Z1", 2, 2, input_sites=[0, 3])
    assert np.array_equal(reservoir.run(u[:9]), reservoir.run(np.column_stack([u[:9]] * 2)))


@pytest.mark.parametrize(("T", "applications"), [(None, 1), (6, 2)])
def test_floquet(T, applications, method):
    U = expm(-1j * MODELS["complex4"].toarray()) @ expm(-1j * sk.ising(4).toarray())
    step = np.linalg.matrix_power(U, applications)
    expected = literal.reservoir(step, [literal.pauli(4, "Y2")], 3, u[:6])
    states = sk.Reservoir(sk.Floquet(U), "Y2", T, 3).run(u[:6], method)
    assert states == pytest.approx(expected, abs=1e-11)


def test_one_pass_serves_several_V(method):
    together = sk.Reservoir(sk.ising(5), ["Z0", "X1"], 2, [4, 1, 6], 0.1).run(u[:4], method, 0)
    for V, states in zip([4, 1, 6], together, strict=True):
        assert states == pytest.approx(
            sk.Reservoir(sk.ising(5), ["Z0", "X1"], 2, V, 0.1).run(u[:4], seed=0)
        )


@pytest.mark.parametrize("n", [3, 6])
def test_a_resumed_run_is_the_same_as_a_whole_one(n):
    inputs, reservoir = np.tile(u, 9), sk.Reservoir(sk.ising(n), "Z1", 0.7, 3, noise=0.01)
    whole = reservoir.run(inputs, seed=4)
    pieces = [reservoir.run(inputs[:7], seed=4)]
    with pytest.raises(ValueError, match="inputs"):
        reservoir.run([0, 2], resume=True)
    pieces += [reservoir.run(part, resume=True) for part in (inputs[7:7], inputs[7:])]
    assert np.vstack(pieces) == pytest.approx(whole, abs=1e-12)


def test_the_final_state_starts_another_reservoir():
    first = sk.Reservoir(MODELS["complex4"], "Z1", 0.2, 3, input_sites=2)
    whole = first.run(u[:20])
    first.run(u[:10])
    second = sk.Reservoir(
        MODELS["complex4"], "Z1", 0.2, 3, input_sites=2, initial_state=first.state
    )
    assert second.run(u[10:20]) == pytest.approx(whole[10:], abs=1e-12)


def test_noise_is_gaussian_and_follows_the_seed():
    clean = sk.Reservoir(sk.ising(3), {"Z0": 50}, 2, 20).run(u)
    reservoir = sk.Reservoir(sk.ising(3), {"Z0": 50}, 2, 20, noise=0.1)
    noise = reservoir.run(u, seed=1) - clean
    assert noise.std() == pytest.approx(0.1, rel=0.03) and abs(noise.mean()) < 0.005
    assert reservoir.run(u, seed=1) - clean == pytest.approx(noise)
    assert abs(np.corrcoef(noise.ravel(), (reservoir.run(u, seed=2) - clean).ravel())[0, 1]) < 0.05


def noise_only(V=3, **options):
    """Its features are 0, so that a run returns the noise."""
    return sk.Reservoir(sk.ising(2), "Z1", 0, V, noise=1, **options)


def all_differ(runs):
    values = np.concatenate([np.ravel(run) for run in runs]).round(12)
    return len(set(values)) == len(values)


def test_noise_never_repeats_without_a_seed():
    first = noise_only()
    runs = [first.run(u[:4]), first.run(u[:4]), noise_only().run(u[:4])]
    for each in (copy.deepcopy(first), copy.copy(first), first):
        runs += [each.run(u[:4], resume=True), each.run(u[:4])]
    assert all_differ(runs + noise_only([3, 3, 2]).run(u[:4]))


def test_a_seeded_reservoir_repeats_its_sequence_of_different_runs():
    def sequence(reservoir):
        calls = [{}, {"resume": True}, {}, {"seed": 7}, {"resume": True}, {}]
        return [reservoir.run(u[:4], **options) for options in calls]

    runs = sequence(noise_only(seed=7))
    assert all_differ(runs) and np.array_equal(runs, sequence(noise_only(seed=7)))
    assert np.array_equal(runs[3], noise_only().run(u[:4], seed=7))


def test_a_seed_with_resume_goes_on_or_starts_other_noise():
    reservoir = noise_only()
    pieces = [reservoir.run(u[:4], seed=1, resume=True) for _ in range(2)]
    assert np.vstack(pieces) == pytest.approx(noise_only().run(u[:8], seed=1))
    other = reservoir.run(u[:4], seed=2, resume=True)
    assert other == pytest.approx(noise_only().run(u[:4], seed=2))


@pytest.mark.parametrize("H", [sk.ising(3), sk.ising(6), sk.Floquet(np.roll(np.eye(32), 3, 0))])
def test_a_used_reservoir_pickles_and_copies(H, method):
    reservoir = sk.Reservoir(H, ["Z0", "Y1"], 2, 2, 0.1, encoding=twisted, seed=1)
    reservoir.run(u[:3], method)
    twins = pickle.loads(pickle.dumps(reservoir)), copy.deepcopy(reservoir), copy.copy(reservoir)
    expected = reservoir.run(u[3:6], method, resume=True)
    for twin in twins:
        assert twin.run(u[3:6], method, resume=True) == pytest.approx(expected, abs=1e-12)


def test_assignments_are_refused_and_results_pickle():
    reservoir, task = sk.Reservoir(sk.ising(3), "Z0", 5, 3, 1e-3, seed=0), sk.memory_task(500)
    states = reservoir.run(task.inputs)
    results = [sk.train_readout(states, task.targets), sk.ipc(states, task.inputs, 1, 2), task]
    results.append(sk.reservoir_ipc(sk.ising(2), "Z0", 5, 3, 1e-3))
    for each in (reservoir, *results):
        assert repr(pickle.loads(pickle.dumps(each))) == repr(copy.deepcopy(each)) == repr(each)
        for name in ("T", "noise", "state", "memory_limit", "value", "weights", "inputs"):
            with pytest.raises(AttributeError):
                setattr(each, name, 1)
    with pytest.raises(ValueError, match="read-only"):
        reservoir.state[0, 0] = 1


def test_a_plan_runs_nothing():
    calls, system = [], sk.System(sk.ising(6))
    reservoir = sk.Reservoir(system, "Z0", 5, 3, encoding=lambda x: calls.append(x) or [1, 0])
    assert sk.plan(reservoir.run, u).method == "spectral"
    assert sk.plan(reservoir.run, u, method="sparse").method == "sparse"
    assert not calls and not system.is_diagonalised


def test_the_memory_limit_holds_in_every_check():
    system = sk.System(sk.ising(9), memory_limit="1MB")
    reservoir = sk.Reservoir(system, "Z0", 1, 2)
    assert sk.plan(reservoir.run, u).method is None
    for call in (
        lambda: reservoir.state,
        lambda: reservoir.run(u),
        lambda: sk.Reservoir(system, "Z0", 1, 10**5),
        lambda: sk.Reservoir(system, "Z0", 1, 2, initial_state=np.ones(256)),
        lambda: sk.reservoir_ipc(system, "Z0", 1, 2, 0.1),
    ):
        with pytest.raises(MemoryError, match="1 MB is available"):
            call()
    with pytest.raises(MemoryError, match="in pieces"):
        sk.Reservoir(sk.System(sk.ising(2), "1MB"), "Z0", 1, 1000).run(u)


@pytest.mark.parametrize("method", ["stored", "eigenbasis"], indirect=True)
def test_single_precision_does_not_drift(method):
    inputs = np.tile(u, 10)
    exact = sk.Reservoir(sk.ising(5), ["Z0", "Y1"], 5, 2).run(inputs)
    single = sk.Reservoir(sk.ising(5), ["Z0", "Y1"], 5, 2, dtype="float32").run(inputs, method)
    assert single.dtype == np.float32 and single == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize("scale", [1e-20, 1e9])
def test_units_do_not_matter(scale, method):
    H, O = MODELS["complex4"].toarray(), literal.pauli(4, "Y1")
    states = sk.Reservoir(scale * H, scale * O, 1 / scale, 2).run(u[:4], method)
    assert states / scale == pytest.approx(sk.Reservoir(H, O, 1, 2).run(u[:4]), abs=1e-11)


def test_a_symmetry_sector_is_refused():
    basis = spin_basis_1d(4, Nup=1)  # of dimension 4, like two qubits
    quiet = {"check_symm": False, "check_herm": False, "check_pcon": False}
    H = hamiltonian([["zz", [[1.0, 0, 1]]]], [], basis=basis, **quiet)
    with pytest.raises(ValueError, match="symmetry sector"):
        sk.Reservoir(H, "Z0", 1, 1)


@pytest.mark.parametrize(
    ("options", "inputs", "message"),
    [
        ({}, [0, 1.01], r"inputs must be in \[-1, 1\], got 1.01"),
        ({}, [0, np.nan], "inputs must be finite"),
        ({}, np.zeros((3, 2)), "a column for each"),
        ({"T": -1}, [0], "T must be at least 0"),
        ({"T": [1, 2]}, [0], "T must be one number"),
        ({"T": None}, [0], "clock cycle"),
        ({"V": 0}, [0], "V must be at least 1"),
        ({"V": 10**12}, [0], "memory"),
        ({"noise": -1}, [0], "noise must be at least 0"),
        ({"input_sites": 3}, [0], "range 0 to 2"),
        ({"input_sites": [1, 1]}, [0], "twice"),
        ({"encoding": "phase"}, [0], "must be one of"),
        ({"encoding": lambda x: [x, 1 - x]}, [0.5], "norm"),
        ({"encoding": lambda x: [1, 0, 0]}, [0.5], "dimension 2"),
        ({"initial_state": np.eye(4)}, [0], "trace 1"),
        ({"initial_state": np.diag([2, -1, 0, 0])}, [0], "negative eigenvalue"),
        ({"initial_state": [1, 0]}, [0], "dimension 4 or 8"),
        ({"dtype": int}, [0], "float64 or float32"),
        ({"H": np.eye(3), "observables": np.eye(3)}, [0], "needs qubits"),
        ({"H": sk.Floquet(np.eye(4)), "T": 3}, [0], "V must divide T"),
        ({"H": sk.ising(17, matrix_free=True)}, [0], "memory"),
    ],
)
def test_bad_input(options, inputs, message):
    settings = {"H": sk.ising(3), "observables": "Z0", "T": 1, "V": 2} | options
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        sk.Reservoir(**settings).run(inputs)
