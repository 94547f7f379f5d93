"""Propagators and conjugation, against their definitions."""

import numpy as np
import pytest
from scipy.linalg import expm

import sparsekrylov as sk
from sparsekrylov.dynamics.real_form import conjugated, pack

MODELS = [
    sk.xxz(7, h=0.3, periodic=True),
    sk.mixed_field_ising(7),
    sk.hamiltonian(3, {"X0 Y1": 1, "Z1 Z2": 0.4, "X2": 0.7, "I": 50}),
    sk.hamiltonian(2, {"I": 2}),
]


@pytest.mark.parametrize("H", MODELS)
@pytest.mark.parametrize("t", [0, -0.7, 1e-9])
def test_a_propagator_is_the_exponential_and_a_short_one_keeps_its_digits(H, t):
    U, expected = sk.Propagator(H, t).matrix(), expm(-1j * t * H.toarray())
    miss = np.abs(U - expected)
    assert miss.max() < 1e-12
    assert (miss - np.diag(miss.diagonal())).max() <= 1e-12 * abs(t)


def test_conjugation_of_real_forms_holds_for_a_stack_and_any_matrix():
    K, *parts = np.random.default_rng(0).normal(size=(4, 5, 10)).view(complex)
    O = np.array([A + A.conj().T for A in parts])
    np.testing.assert_allclose(conjugated(pack(O), K), pack(K.conj().T @ O @ K), atol=1e-12)
