"""The pseudo-entropy of a unitary (Vlasic, Solanki and Pham, arXiv:2410.22084)."""

import cmath
import math
from collections.abc import Iterator
from functools import partial, reduce
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from sparsekrylov import kernels, memory
from sparsekrylov.circuits.circuit import Circuit
from sparsekrylov.circuits.eigenphases import circuit_phases, circuit_phases_cost
from sparsekrylov.circuits.unitary import (
    WIDEST_BRANCH,
    Exponential,
    Unitary,
    as_unitary,
    branch_width,
    check_wires,
    phase_rounding,
)
from sparsekrylov.costs import Cost
from sparsekrylov.engines.chooser import Calculation, only_way, planned
from sparsekrylov.kernels.branch_cut import on_cut
from sparsekrylov.linalg.eigenphases import matrix_phases, matrix_phases_cost
from sparsekrylov.linalg.storage import EPS

_DENSE = (list, tuple, np.ndarray)
_NARROWEST = branch_width(EPS)


class Entropies(NamedTuple):
    """Pseudo-entropies, and how many eigenvalues at -1 went into each."""

    values: Any
    minus_ones: Any


@planned
def pseudo_entropy(U: Any) -> Calculation[Any]:
    """S(U) = -Tr(U log U) / sqrt(D) = sum(a sin a - i a cos a) / sqrt(D), over eigenphases a.

    Phases lie in [-pi, pi), and one within rounding of +-pi is -pi. S depends on the global phase.
    U is a dense or sparse matrix, a `Circuit`, a `Propagator`, or a circuit of Qiskit or PennyLane.
    A stack or a list of them gives an array. Without any structure the cost is O(D^3).

    >>> f"{pseudo_entropy([[0, 1], [1, 0]]):.4f}"
    '0.0000-2.2214j'
    """
    several = isinstance(U, list | tuple) and not _is_one_array(U)

    def unitaries() -> Iterator[Unitary]:
        if several:
            return (as_unitary(u, f"U[{k}]") for k, u in enumerate(U))
        return iter([as_unitary(U, "U", stack=True)])

    def compute() -> Any:
        values = [entropies(u).values for u in unitaries()]
        if several:
            return np.array(values)
        return values[0] if np.ndim(values[0]) else complex(values[0])

    def cost() -> Cost:
        return reduce(Cost.after, map(entropies_cost, unitaries()), Cost(0, 0))

    return only_way("spectral", cost, "this size", compute)


def pseudo_entropy_distance(U1: Any, U2: Any) -> complex:
    """d = log(S(U2) + 1) - log(S(U1) + 1) + log(D1 / D2) / 2, the paper's Definition 8.

    It is complex and changes sign with the order. Its modulus is a pseudometric.

    >>> round(abs(pseudo_entropy_distance(np.eye(4), np.eye(1))), 4)
    0.6931
    """
    first, second = as_unitary(U1, "U1"), as_unitary(U2, "U2")
    check_wires(first, second, "U1", "U2")
    S1, S2 = entropies(first).values, entropies(second).values
    return cmath.log(S2 + 1) - cmath.log(S1 + 1) + math.log(first.dimension / second.dimension) / 2


def entropies(U: Unitary) -> Entropies:
    """A feature map's circuit brings its own spectrum, unless it was given a phase."""
    if isinstance(U, Circuit):
        if hasattr(U, "entropies") and not U.phase:
            return U.entropies()
        spectra = circuit_phases(U)
    else:
        spectra = [U.eigenphases() if isinstance(U, Exponential) else matrix_phases(U.array)]
    measure = partial(_of_product, spectra) if spectra[1:] else partial(of_phases, spectra[0])
    rounding = phase_rounding(U)
    found = measure(U.dimension, branch_width(rounding))
    if 3 * rounding > WIDEST_BRANCH and np.any(
        measure(U.dimension, 3 * rounding).minus_ones != found.minus_ones
    ):
        raise ValueError(
            f"an eigenvalue is so near -1, where S jumps, that rounding ({rounding:.1g}) decides "
            "its side; use double precision or, in a Propagator, a shorter time"
        )
    return found


def entropies_cost(U: Unitary) -> Cost:
    if not isinstance(U, Circuit):
        return U.eigenphases_cost() if isinstance(U, Exponential) else matrix_phases_cost(U.array)
    if hasattr(U, "entropies_cost") and not U.phase:
        return U.entropies_cost()
    return circuit_phases_cost(U)


def of_phases(phases: np.ndarray, dimension: int, width: float = _NARROWEST) -> Entropies:
    a = phases - 2 * np.pi * np.rint(phases / (2 * np.pi))
    cut = on_cut(a, width)
    terms = np.where(cut, -1j * np.pi, -1j * a * np.exp(1j * a))
    share = dimension / phases.shape[-1]
    return Entropies(terms.sum(-1) * (share / dimension**0.5), cut.sum(-1) * share)


def of_pairs(
    high: np.ndarray, low: np.ndarray, polynomial: np.ndarray, dimension: int, widths: np.ndarray
) -> Entropies:
    """For each row, the phases are a quadratic `polynomial` of every high[j] + low[k]."""
    sums = kernels.phase_sums(high, low, polynomial, widths)
    sums *= dimension / (high.shape[1] * low.shape[1])
    return Entropies((sums[:, 0] - 1j * sums[:, 1]) / dimension**0.5, sums[:, 2])


def _of_product(spectra: list[np.ndarray], dimension: int, width: float) -> Entropies:
    halves = [np.zeros(1), np.zeros(1)]
    for phases in sorted(spectra, key=len, reverse=True):
        halves.sort(key=len)
        memory.require(8.0 * len(halves[0]) * len(phases), "the circuit's eigenphases")
        halves[0] = np.add.outer(halves[0], phases).ravel()
    high, low = (half[None] for half in sorted(halves, key=len))
    found = of_pairs(high, low, np.array([[0.0, 1, 0]]), dimension, np.array([width]))
    return Entropies(found.values[0], found.minus_ones[0])


def _is_one_array(items: Any) -> bool:
    """Whether a list holds the rows of a matrix, or dense matrices of one shape and precision."""
    if not all(issubclass(t, Number) or t in _DENSE for t in set(map(type, items))):
        return False
    try:
        kinds = {(array.shape, array.dtype) for array in map(np.asarray, items)}
    except ValueError:  # ragged
        return False
    return len(kinds) < 2 or all(len(shape) < 2 for shape, _ in kinds)
