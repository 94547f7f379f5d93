"""A new channel or measurement is one class, and every method then serves it."""

import numpy as np
import pytest

import sparsekrylov as sk
from sparsekrylov.costs import Cost
from sparsekrylov.reservoir.channels import registry
from sparsekrylov.reservoir.channels.channel import Channel
from sparsekrylov.reservoir.measurements import registry as measurements
from sparsekrylov.reservoir.measurements.gaussian import GaussianNoise

KEPT = 0.6


class Relaxation(Channel):
    """One qubit whose polarisation obeys z' = KEPT z + (1 - KEPT) u. The feature is z'."""

    terms = 2

    class expansion:
        columns = 1
        checked = staticmethod(lambda inputs: np.reshape(inputs, (-1, 1)))
        factors = staticmethod(lambda u: np.column_stack([np.ones(len(u)), u]))
        coefficients = staticmethod(lambda factors: factors[:, 0].copy())

    applies = staticmethod(lambda setup: True)

    def step_maps(self):
        one, Z = np.eye(2).ravel(), np.diag([1.0, -1.0]).ravel()
        free = np.outer(one, one) + KEPT * np.outer(Z, Z)
        return np.array([free, (1 - KEPT) * np.outer(Z, one)]) / 2

    def feature_maps(self, dtype):
        return (np.diag([1.0, -1.0]).ravel() @ self.step_maps())[None]

    def preparation_cost(self, working):
        return Cost(0, working)


class ProjectionNoise(GaussianNoise):
    """The variance 1 - <P>^2 of a Pauli operator's outcomes."""

    def draw(self, expectations, level, rng):
        return super().draw(expectations, level, rng) * np.sqrt(1 - expectations**2)

    def covariance(self, moments):
        mean, covariance = moments()
        return np.diag(1 - mean**2 - covariance.diagonal())


@pytest.fixture(autouse=True)
def relaxation(monkeypatch):
    monkeypatch.setattr(registry, "CHANNELS", [Relaxation])


def test_a_new_channel_runs():
    states = sk.Reservoir(sk.ising(2), "Z1", 1, 1).run([1, -0.5])
    assert states.ravel() == pytest.approx([0.4, 0.6 * 0.4 - 0.2])


@pytest.mark.parametrize("method", ["exact", "covariance", "regression"])
@pytest.mark.parametrize("measurement", [GaussianNoise, ProjectionNoise])
def test_every_method_serves_a_new_channel_and_measurement(method, measurement, monkeypatch):
    monkeypatch.setattr(measurements, "GaussianNoise", measurement)
    signal = (1 - KEPT) / (1 + KEPT) / 3
    noise = 0.3**2 * (1 if measurement is GaussianNoise else 1 - signal)
    options = {"max_degree": 1} | ({} if method == "exact" else {"steps": 100_000})
    found = sk.reservoir_ipc(sk.ising(2), "Z1", 1, 1, 0.3, method, **options)
    expected = pytest.approx(signal / (signal + noise), abs=1e-9 if method == "exact" else 0.008)
    assert found.value == expected and found.by_degree[1] == expected
