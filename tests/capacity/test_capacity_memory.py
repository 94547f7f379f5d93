"""How far back a capacity reaches, and how long a run goes on."""

import itertools

import literal
import numpy as np
import pytest
from references import MODELS, chain
from scipy.linalg import expm
from scipy.signal import lfilter

import sparsekrylov as sk
from sparsekrylov.capacity.of_reservoir import checkpoint, run
from sparsekrylov.capacity.of_reservoir.estimate import estimate
from sparsekrylov.reservoir.channels import trajectories
from sparsekrylov.reservoir.measurements.gaussian import GaussianNoise

SMALL = sk.System(chain(3, XX=1, XY=0.5, Z=0.6, X=0.3))
POINT = sk.System(MODELS["ising4"]), "Z0", 10, 10, 1e-2


def partial_swap(angle):
    """Site 1 keeps cos^2 of its polarisation, and takes sin^2 of the input's."""
    return sk.hamiltonian(2, {"X0 X1": angle / 2, "Y0 Y1": angle / 2})


def test_linear_memory_reference():
    found = sk.reservoir_ipc(sk.ising(3), ["Z0", "Y1"], 3, 2, 0.01)
    expected = [0.88798246351, 0.80552457109, 0.08825582474, 0.03256052257]
    assert found.linear_memory[:4] == pytest.approx(expected, abs=1e-9)
    assert found.linear_memory.sum() == pytest.approx(found.by_degree[1], abs=1e-9)


@pytest.mark.parametrize("sites", [0, [0, 2]])
def test_every_method_finds_the_same_memory(sites):
    grid = POINT[0], "Z1", [2, 10], [4, 10], [1e-3, 1e-1]
    exact = sk.reservoir_ipc(*grid, input_sites=sites)
    found = sk.reservoir_ipc(*grid, steps=30_000, input_sites=sites)
    assert exact.linear_memory.shape[:-1] == found.memory_time.shape == (2, 2, 2)
    assert found.linear_memory[..., :100] == pytest.approx(exact.linear_memory[..., :100], abs=0.03)
    assert found.memory_time == pytest.approx(exact.memory_time, rel=0.15)


def test_recorded_states_have_a_linear_memory():
    u = np.random.default_rng(0).uniform(-1, 1, 20_000)
    found = sk.ipc(sk.Reservoir(*POINT).run(u, seed=0), u, 1, 12)
    assert found.linear_memory == pytest.approx(
        sk.reservoir_ipc(*POINT).linear_memory[:13], abs=0.02
    )


@pytest.mark.parametrize(("method", "tolerance"), [("exact", 1e-3), ("covariance", 0.15)])
def test_memory_time_is_that_of_an_exponential_relaxation(method, tolerance):
    found = sk.reservoir_ipc(partial_swap(0.3), "Z1", 1, 1, 1e-2, method, encoding="mixed")
    assert found.memory_time == pytest.approx(-1 / np.log(np.cos(0.3) ** 2), rel=tolerance)


def test_the_memory_time_of_a_run_has_an_error():
    point, options = (partial_swap(0.15), "Z1", 1, 1, 1e-2), {"encoding": "mixed"}
    exact = sk.reservoir_ipc(*point, **options)
    runs = [sk.reservoir_ipc(*point, seed=seed, steps=4000, **options) for seed in range(20)]
    misses = np.array([(x.memory_time - exact.memory_time) / x.memory_time_error for x in runs])
    assert exact.memory_time_error == 0
    assert (np.abs(misses) < 2).sum() >= 17 and misses.std() > 0.4


@pytest.mark.parametrize(("T", "steps"), [(2, 30_000), (0.5, 1000)])
def test_the_error_of_a_short_memory_time_holds(T, steps):
    point = sk.ising(3), "Z0", T, 1, 1e-2
    exact = sk.reservoir_ipc(*point).memory_time
    runs = [sk.reservoir_ipc(*point, seed=seed, steps=steps) for seed in range(8)]
    assert sum(abs(x.memory_time - exact) < 2 * x.memory_time_error for x in runs) >= 7


def test_the_capacity_of_slow_memory_is_extrapolated():
    """Twelve oscillating modes last 20 to 1,000 steps, and a run of 800 sees few vary in full."""
    channel = sk.Reservoir(SMALL, "Z0", 1, 12)._channel
    rng, noise, misses, errors = np.random.default_rng(0), np.array(1.0), [], []
    poles = np.exp(-1 / np.geomspace(20, 1000, 12) + 3j * rng.random(12))
    mixing = rng.normal(size=(12, 12)) / 2
    l = np.linalg.eigvalsh(mixing.T @ mixing)
    for _ in range(12):
        modes = [lfilter([1], [1, -z], rng.normal(size=(5000, 2)) @ [1, 1j]).real for z in poles]
        features = (np.transpose(modes)[-800:] * np.sqrt(1 - abs(poles) ** 2)) @ mixing
        features -= features.mean(axis=0)
        record = run.Record(channel, features[:, :1], features, np.zeros(12), features[:, :0], True)
        found = estimate(record, GaussianNoise(noise))
        misses += [found.value - np.sum(l / (l + 1))]
        errors += [found.error]
    assert abs(np.mean(misses)) < 0.15  # the jackknife alone is low by 0.3
    assert (np.abs(misses) < 2 * np.array(errors)).sum() >= 11


def test_slow_modes_that_the_start_excites_are_not_extrapolated():
    """In a weak field, a short run from the maximally mixed state is high already."""
    point = sk.System(sk.ising(7, 0.25, 16)), "Z0", 12, 30, 5e-3
    runs = [sk.reservoir_ipc(*point, seed=seed, steps=800) for seed in range(3)]
    long_run = 11.1  # +- 0.1, from 24,000 steps after a washout of 5,000
    assert all(0 < x.value - long_run < min(2.5 * x.error, 1.5) for x in runs)


def test_a_resumed_run_knows_that_it_began_near_the_stationary_state(tmp_path, monkeypatch):
    monkeypatch.setattr(trajectories, "_SMALLEST", 1)
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    channel, path = sk.Reservoir(SMALL, "Z0", 2, 1)._channel, tmp_path / "run.npz"
    for write in (path.write_bytes, lambda _: pytest.fail("it ran again")):
        with checkpoint.kept_in([checkpoint.Checkpoint(path, write)]):
            assert run.Run(channel, channel.drivers()["spectral"], 0, 50).record(10, 40).warm


def test_a_limit_on_the_delay_keeps_the_targets_within_it():
    point, u = (SMALL, "Z1", 2, 4, 1e-2), np.random.default_rng(0).uniform(-1, 1, 100_000)
    fitted = sk.ipc(sk.Reservoir(*point).run(u, seed=0), u, 6, 2, washout=100)
    exact = sk.reservoir_ipc(*point, max_delay=2, max_degree=40)
    assert (exact.method, exact.error, exact.linear_memory.shape) == ("exact", 0, (3,))
    assert exact.value == pytest.approx(sum(exact.by_degree.values()), abs=1e-3)
    assert fitted.by_degree == pytest.approx({g: exact.by_degree[g] for g in range(1, 7)}, abs=0.02)
    values = [sk.reservoir_ipc(*point, max_delay=x).value for x in (0, 2, 2000, None)]
    assert 0 < values[0] < values[1] < values[2] == pytest.approx(values[3], abs=1e-9)


def test_memory_beyond_the_horizon_is_not_counted():
    """Site 1 takes the whole input, and site 2 a share that it keeps for a million steps."""
    rate, noise, angle = 1e-6, 3e-4, np.arcsin(1e-3)
    weak, whole = (
        expm(-0.5j * a * literal.pauli(3, {f"X0 X{site}": 1, f"Y0 Y{site}": 1}))
        for a, site in ((angle, 2), (np.pi / 2, 1))
    )
    point = {"H": sk.Floquet(whole @ weak), "observables": "Z2", "V": 1, "noise": noise}
    exact = sk.reservoir_ipc(**point, encoding="mixed")
    variance, younger = rate / 6 * (1 - np.exp(-2 * rate * np.array([2**17, 2**16])))
    assert exact.value == pytest.approx(variance / (variance + noise**2), rel=1e-4)
    assert exact.error == pytest.approx((variance - younger) / (variance + noise**2), rel=1e-3)
    found = sk.reservoir_ipc(**point, encoding="mixed", method="covariance")
    assert abs(found.value - exact.value) < 2 * found.error


def test_a_localised_reservoir_has_a_capacity_by_either_method():
    point = sk.xxz(4, 1, disorder=15, seed=1), "Z0", 20, 10, 1e-3
    exact, found = sk.reservoir_ipc(*point), sk.reservoir_ipc(*point, "covariance")
    assert abs(found.value - exact.value) < 3 * np.hypot(found.error, exact.error) < 1


def test_the_error_covers_a_state_that_is_still_relaxing():
    """The mean input polarises this chain over many thousands of steps, and the capacity falls."""
    point = sk.mixed_field_ising(5, disorder=5, seed=20), "Z0", 20, 30, 1e-3
    exact, found = sk.reservoir_ipc(*point), sk.reservoir_ipc(*point, steps=1600)
    assert 1 < found.value - exact.value < 2 * found.error < 4


def test_a_run_goes_on_until_rtol_is_met():
    exact = sk.reservoir_ipc(*POINT).value
    rough, fine = (sk.reservoir_ipc(*POINT, "covariance", rtol=x) for x in (0.1, 1e-3))
    assert 0.5e-3 * exact < fine.error <= 1e-3 * fine.value < rough.error <= 0.1 * rough.value
    assert abs(fine.value - exact) < 3 * fine.error
    with pytest.warns(sk.InexactWarning, match="above rtol=0.001 after 500 steps"):
        sk.reservoir_ipc(*POINT, rtol=1e-3, steps=500)
    times = [sk.plan(sk.reservoir_ipc, sk.ising(9), *POINT[1:], rtol=x) for x in (0.1, 0.01)]
    assert times[1].costs["covariance"].seconds > 10 * times[0].costs["covariance"].seconds


def test_single_precision_is_taken_only_where_the_noise_hides_it():
    for noise, dtype in ((1e-3, "float32"), (1e-5, "float64")):
        point = sk.ising(6), "Z0", 10, 5, noise
        chosen = sk.reservoir_ipc(*point, steps=200).value
        assert chosen == sk.reservoir_ipc(*point, steps=200, dtype=dtype).value
        assert chosen == pytest.approx(
            sk.reservoir_ipc(*point, steps=200, dtype=float).value, abs=1e-4
        )


def interrupt_at_save(number, monkeypatch):
    """The list that gathers the path and the steps of each checkpoint, also after that one."""
    save, saves = checkpoint.Checkpoint.save, []

    def interrupted(self, **arrays):
        save(self, **arrays)
        saves.append((self.path, len(arrays["features"])))
        if len(saves) == number:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint.Checkpoint, "save", interrupted)
    return saves


def test_a_study_resumes_a_run_from_its_checkpoint(tmp_path, monkeypatch):
    options = {"T": 10, "V": 10, "noise": 1e-2, "steps": 8000}
    study, out = {"qubits": 4, "measures": {"ipc": options}}, tmp_path / "study.nc"
    whole = sk.run_study(study, tmp_path / "whole.nc").ipc.item()
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    saves = interrupt_at_save(3, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        sk.run_study(study, out)
    assert sk.run_study(study, out).ipc.item() == pytest.approx(whole, abs=1e-10)
    steps = [count for _, count in saves]
    assert all(a < b for a, b in itertools.pairwise(steps)) and steps[-1] == 10_000
    assert not list(tmp_path.rglob("*.npz"))


def test_each_run_of_a_piece_keeps_its_own_checkpoint(tmp_path, monkeypatch):
    ipc = {"T": 10, "V": [2, 3], "steps": 800, "backaction": 0.3, "shots": 100}
    study, out = {"qubits": 3, "measures": {"ipc": ipc}}, tmp_path / "study.nc"
    whole = sk.run_study(study, tmp_path / "whole.nc").ipc.values
    monkeypatch.setattr(checkpoint, "AT_A_STOP", 0)
    saves = interrupt_at_save(2, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        sk.run_study(study, out)
    assert sk.run_study(study, out).ipc.values == pytest.approx(whole, abs=1e-10)
    assert len({path for path, _ in saves}) == len(saves) == whole.size
    assert not list(tmp_path.glob("*.pieces"))


def test_a_foreign_or_damaged_checkpoint_is_not_used(tmp_path, monkeypatch):
    path, expected = tmp_path / "run.npz", sk.reservoir_ipc(*POINT, steps=500).value
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    with checkpoint.kept_in(itertools.repeat(checkpoint.Checkpoint(path, path.write_bytes))):
        for other in ((sk.ising(4, 0.6), *POINT[1:]), (*POINT, "auto", 1)):
            sk.reservoir_ipc(*other, steps=500)
            assert sk.reservoir_ipc(*POINT, steps=500).value == expected
        path.write_bytes(path.read_bytes()[:1000])
        assert sk.reservoir_ipc(*POINT, steps=500).value == expected


@pytest.mark.parametrize("encoding", ["amplitude", "mixed"])
def test_trajectories_find_the_stationary_state(encoding, monkeypatch):
    monkeypatch.setattr(trajectories, "_SMALLEST", 1)
    H = sk.hamiltonian(3, {"X0 X1": 1, "Y0 Y1": 0.7, "X1 X2": 0.8, "Y1 Y2": 1, "X0 Y2": 0.3})
    channel = sk.Reservoir(H, "Z0", 2, 1, input_sites=1, encoding=encoding)._channel
    mean = [0.5, np.pi / 8 * (encoding == "amplitude"), 0.5]
    step = np.linalg.matrix_power(np.tensordot(mean, channel.step_maps(), 1), 1000)
    found = channel.warm_start(run.WARMING * 50, np.random.default_rng(0))
    assert found.ravel() == pytest.approx(step @ channel.start().ravel(), abs=0.015)
    assert not np.array_equal(found, channel.start())


def test_trajectories_are_not_trusted_with_a_conserved_quantity(monkeypatch):
    monkeypatch.setattr(trajectories, "_SMALLEST", 1)
    H = sk.hamiltonian(3, {"X0 X1": 1, "Z0": 0.5, "Z1": 0.7, "Z1 Z2": 0.6})
    channel = sk.Reservoir(H, "Z0", 2, 1)._channel
    assert np.array_equal(channel.warm_start(400, np.random.default_rng(0)), channel.start())


@pytest.mark.parametrize(
    ("far", "options"),
    [(0.5, {}), (1, {"dtype": "float32"}), (1, {"initial_state": np.diag([1.0, 0] * 16) / 16})],
)
def test_a_checkpoint_is_foreign_although_its_run_begins_alike(far, options, tmp_path, monkeypatch):
    """The first steps hardly feel the far end of the chain, or the precision."""

    def capacity(far, **options):
        bonds = {f"{P}{i} {P}{i + 1}": 1 for P in "XY" for i in range(5)}
        H = sk.hamiltonian(6, bonds | {"Z5": far, "X0": 0.5})
        return sk.reservoir_ipc(H, "Z0", 0.3, 3, 1e-3, steps=1000, **{"dtype": float} | options)

    path, expected = tmp_path / "run.npz", capacity(1).value
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    with checkpoint.kept_in(itertools.repeat(checkpoint.Checkpoint(path, path.write_bytes))):
        assert capacity(far, **options).value != expected
        assert capacity(1).value == expected


def test_no_damaged_byte_of_a_checkpoint_is_believed(tmp_path):
    path, array = tmp_path / "run.npz", np.arange(1234.0)
    kept = checkpoint.Checkpoint(path, path.write_bytes)
    kept.save(state=array)
    whole = path.read_bytes()
    for place, bit in itertools.product([*range(140), *range(-90, 0)], (1, 8)):
        damaged = bytearray(whole)
        damaged[place] ^= bit
        path.write_bytes(damaged)
        assert np.array_equal(kept.load().get("state", array), array)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("options", [{}, {"drive": "X1"}, {"backaction": 0.3, "shots": 100}])
@pytest.mark.parametrize("decays", [False, True])
def test_every_kind_of_run_knows_its_checkpoint(decays, options, dtype, tmp_path, monkeypatch):
    H = sk.Lindblad(sk.ising(3), [0.3 * literal.pauli(3, "X2")]) if decays else sk.ising(3)
    path, values = tmp_path / "run.npz", []
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    for write in (path.write_bytes, lambda _: pytest.fail("it ran again")):
        with checkpoint.kept_in([checkpoint.Checkpoint(path, write)]):
            values.append(sk.reservoir_ipc(H, "Z0", 2, 3, 1e-2, steps=600, dtype=dtype, **options))
    assert values[0].value == values[1].value
