"""Open, driven and sampled reservoirs in a study, and the tasks as measures."""

import numpy as np
import pytest
import qutip
from qiskit.quantum_info import SparsePauliOp

import sparsekrylov as sk
from sparsekrylov.studies import fingerprint

STUDY = {"qubits": 3, "observables": ["Z0", "Y1"], "T": 3, "V": 2}
OPEN = sk.Lindblad(sk.ising(3), decay=0.2)


def sum_x(qubits):
    return {f"X{site}": 1 for site in range(qubits)}


def test_rates_are_parameters_of_any_model():
    study = STUDY | {"parameters": {"decay": [0, 0.2]}, "noise": 0.01, "measures": ["ipc"]}
    for model in ("ising", lambda qubits: sk.ising(qubits)):
        found = sk.run_study(study | {"model": model}).ipc.values.ravel()
        assert found == pytest.approx([3.87288884, 3.81616253])
    own = sk.run_study(study | {"model": lambda n, decay: sk.Lindblad(sk.ising(n), decay=decay)})
    assert own.ipc.values.ravel() == pytest.approx(found)


def test_a_drive_and_shots(tmp_path):
    np.save(tmp_path / "X3.npy", sk.hamiltonian(3, sum_x(3)).toarray())
    study = STUDY | {"parameters": {"decay": 0.2}, "noise": 0.01, "input_sites": []}
    for drive in (sum_x, sum_x(3), str(tmp_path / "X{qubits}.npy")):
        found = sk.run_study(study | {"drive": drive, "measures": ["ipc"]})
        assert found.ipc.item() == pytest.approx(3.91556122)
    options = {"shots": [10, 1000], "input_range": [0, 1], "measures": ["ipc", "krylov_capacity"]}
    found = sk.run_study(STUDY | options).sel(shots=1000)
    assert found.ipc.item() == pytest.approx(3.18645197)
    assert found.krylov_capacity.item() == pytest.approx(found.ipc.item(), abs=1)


def test_a_changed_rate_in_a_model_stops_a_study_from_resuming(tmp_path):
    study = STUDY | {"measures": ["observability"]}
    sk.run_study(study | {"model": lambda n: OPEN}, tmp_path / "a.nc")
    with pytest.raises(ValueError, match="model"):
        other = sk.Lindblad(sk.ising(3), decay=0.3)
        sk.run_study(study | {"model": lambda n: other}, tmp_path / "a.nc")


def test_an_operator_of_another_library_counts_without_that_source(monkeypatch):
    monkeypatch.setattr(fingerprint, "syntax_of", lambda function: pytest.fail(repr(function)))
    for X in (sk.hamiltonian(3, sum_x(3)), qutip.sigmax(), SparsePauliOp("XI")):
        same, again, other = (fingerprint.describe(c * X, portable=True) for c in (2, 2, 3))
        assert same == again != other


def test_tasks_are_measures(tmp_path):
    measures = {
        "memory_capacity": {"delays": 5},
        "parity_capacity": {"delays": 2},
        "narma_nmse": {"order": [2, 5]},
        "prediction_nmse": {"horizon": 3},
    }
    study = STUDY | {"T": [1, 3], "V": [1, 2], "shots": 10**5, "steps": 600, "measures": measures}
    study |= {"parameters": {"decay": 0.2}, "encoding": "fujii-nakajima"}
    sk.run_study(study, tmp_path / "a.nc")
    found = sk.run_study(study, tmp_path / "a.nc").sel(T=3, V=2, order=5)
    reservoir = sk.Reservoir(OPEN, ["Z0", "Y1"], 3, 2, shots=10**5)
    tasks = {
        "memory_capacity": sk.memory_task(600, 5),
        "parity_capacity": sk.parity_task(600, [1, 2]),
        "narma_nmse": sk.narma_task(600, 5),
        "prediction_nmse": sk.prediction_task(sk.mackey_glass(603), 3),
    }
    for name, (inputs, targets) in tasks.items():
        readout = sk.train_readout(reservoir.run(inputs, seed=0), targets, ridge="cv")
        expected = readout.test_nmse if "nmse" in name else readout.capacity.sum()
        assert found[name].item() == pytest.approx(expected)
        assert 0 < found[f"{name}_error"].item() < 0.2
    assert found.memory_capacity_delay_line.item() == pytest.approx(3, abs=0.1)


def test_the_error_of_a_score_is_its_scatter_over_inputs():
    study = {"model": lambda n, seed: sk.ising(2), "qubits": 2, "seeds": 30, "T": 3, "V": 2}
    with pytest.warns(UserWarning, match="same Hamiltonian"):
        found = sk.run_study(study | {"order": 2, "steps": 1000, "measures": ["narma_nmse"]})
    assert found.narma_nmse.std() / found.narma_nmse_error.mean() == pytest.approx(1, abs=0.4)


def test_a_series_may_be_a_file(tmp_path):
    np.save(tmp_path / "x.npy", np.sin(0.3 * np.arange(500)))
    study = STUDY | {"series": str(tmp_path / "x.npy"), "measures": ["prediction_nmse"]}
    assert sk.run_study(study).prediction_nmse_delay_line.item() < 1e-10


def test_the_predictor_does_not_pass_over_a_drive():
    with pytest.raises((TypeError, ValueError), match="not a drive"):
        sk.run_study(STUDY | {"noise": 0.1, "drive": "X0", "measures": ["krylov_capacity"]})
