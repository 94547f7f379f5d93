"""A study never puts strings or bits on qubits that its Hamiltonian does not have."""

import numpy as np
import pytest
from quspin.basis import spin_basis_1d, spinless_fermion_basis_1d
from quspin.operators import hamiltonian

import sparsekrylov as sk
from sparsekrylov.operators.from_quspin import QUIET


def even_sector(n, terms=None):
    bonds = [[1 + i / 10, i, i + 1] for i in range(n - 1)]
    terms = terms or [["zz", bonds], ["x", [[0.8, i] for i in range(n)]]]
    return hamiltonian(terms, [], basis=spin_basis_1d(n, zblock=1), **QUIET)


@pytest.mark.parametrize(
    "model",
    [lambda n: even_sector(n).tocsr(), lambda n: sk.Floquet(np.eye(2 ** (n - 1))[::-1])],
)
def test_a_plain_matrix_that_is_too_small_has_no_qubits(model):
    study = {"model": model, "qubits": 5, "times": 1, "measures": ["autocorrelation"]}
    with pytest.raises(ValueError, match="16 states, not all of 5 qubits"):
        sk.run_study(study)


def test_the_plain_matrix_of_a_sector_takes_matrices():
    study = {"model": lambda n: even_sector(n).tocsr(), "qubits": 5, "times": 0.7}
    study["observables"] = [lambda n: even_sector(n, [["x", [[1.0, 0]]]]).tocsr()]
    found = sk.run_study(study | {"measures": ["autocorrelation"]})
    assert found.autocorrelation.item() == pytest.approx(0.316543, abs=1e-6)


def test_bits_are_no_occupations():
    """The first vector of a basis of particles is the full lattice, not the empty one."""

    def hopping(n):
        hops = [["+-", [[1.0, 0, 1]]], ["-+", [[-1.0, 0, 1]]]]
        return hamiltonian(hops, [], basis=spinless_fermion_basis_1d(n), **QUIET)

    study = {"model": hopping, "qubits": 3, "times": 1, "state": "100"}
    with pytest.raises(ValueError, match="state '100' needs spin-1/2 sites"):
        sk.run_study(study | {"measures": ["spread_complexity"]})
