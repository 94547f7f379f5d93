"""Options and limits of the entropy functions are honoured or refused."""

import numpy as np
import pytest

import sparsekrylov as sk


def turn(x):
    return sk.Circuit(1, [[("RY", 0, x[0])]])


def test_no_option_is_ignored():
    for scale in ("sigmoid", "unit"):
        with pytest.raises(ValueError, match=scale):
            sk.feature_entropy([[2.0]], turn, scale)
    with pytest.raises(ValueError, match="needs labels"):
        sk.compare_feature_maps([[1], [2]], C=10)


@pytest.mark.parametrize("measure", [sk.pseudo_entropy, sk.eigenvector_entries])
def test_a_propagator_keeps_its_memory_limit(measure):
    with pytest.raises(MemoryError):
        measure(sk.Propagator(sk.System(sk.mixed_field_ising(9), memory_limit="200kB"), 1.0))


def test_expressibility_needs_bins_that_resolve_the_dimension():
    def state(theta):
        return np.exp(1j * np.outer(np.arange(4096) ** 2, theta)[:, 0]) / 64

    with pytest.raises(ValueError, match="bins=16384"):
        sk.expressibility(state, 1, samples=10)


def test_a_kernel_keeps_the_memory_limit_of_its_propagators():
    system = sk.System(sk.ising(2), memory_limit="1MB")
    with pytest.raises(MemoryError, match="kernel"):
        sk.fidelity_kernel(np.ones((1000, 1)), lambda x: sk.Propagator(system, x[0]))
