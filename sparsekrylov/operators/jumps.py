"""The jump operators of an open system, which need not be Hermitian."""

from collections.abc import Iterator, Mapping
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov import arguments
from sparsekrylov.linalg.storage import entries
from sparsekrylov.operators.convert import as_array, basis_of, double, is_pauli_text, precision_of
from sparsekrylov.operators.observables import as_observable, each_observable
from sparsekrylov.operators.pauli import PauliMasks, count_qubits
from sparsekrylov.operators.sites import require_all_qubits, require_same_sites

_SHORTCUTS: dict[str, dict[str, complex]] = {"dephasing": {"Z": 1}, "decay": {"X": 0.5, "Y": -0.5j}}
Jump = tuple[sparse.csr_array, float]  # a matrix, and the relative precision in which it came


def as_jumps(values: Any, dimension: int, basis: Any) -> list[Jump]:
    """None, one or several. Those that are zero, as at a rate of 0, are left out."""
    values = list(values) if isinstance(values, Iterator) else values
    if values is None or (isinstance(values, list | tuple) and not values):
        return []
    listed = each_observable(values).values()
    jumps = [_as_jump(J, dimension, basis, f"jumps[{k}]") for k, J in enumerate(listed)]
    return [(_with_plain_phase(J), rounding) for J, rounding in jumps if J.data.any()]


def site_jumps(name: str, rates: Any, dimension: int, basis: Any) -> list[sparse.csr_array]:
    """Those of the shortcut `name`, with one rate for all sites or one for each."""
    rates = arguments.reals(rates, name)
    arguments.expect(rates >= 0, rates, name, "a rate that is not negative")
    if not rates.any():
        return []
    require_all_qubits(basis, f"{name}= (unlike jumps=)", "H")
    qubits = count_qubits(dimension, f"{name}= (unlike jumps=)")
    if rates.shape not in ((), (qubits,)):
        raise ValueError(
            f"{name} must be one rate, or one for each of the {qubits} sites, "
            f"got shape {rates.shape}"
        )
    return [
        PauliMasks.from_factors(
            qubits, [(letter, [site], rate**0.5 * c) for letter, c in _SHORTCUTS[name].items()]
        ).matrix()
        for site, rate in enumerate(np.broadcast_to(rates, qubits))
        if rate
    ]


def _as_jump(value: Any, dimension: int, basis: Any, name: str) -> Jump:
    J = _from_strings(value, dimension, basis, name) if is_pauli_text(value) else None
    array = as_array(value if J is None else J, name)
    if array.shape != (dimension, dimension):
        raise ValueError(f"{name} has shape {array.shape}, but H has shape {(dimension,) * 2}")
    require_same_sites(basis_of(value), basis, name)
    return sparse.csr_array(double(array)), precision_of(entries(array))


def _from_strings(terms: Any, dimension: int, basis: Any, name: str) -> sparse.csr_array:
    """Their coefficients may be complex."""
    terms, total = terms if isinstance(terms, Mapping) else {terms: 1}, 0
    for text, c in terms.items():
        if not isinstance(c, Number):
            raise TypeError(f"{name}: the coefficient of {text!r} must be a number, got {c!r}")
    for unit, part in ((1, np.real), (1j, np.imag)):
        if own := {text: part(c) for text, c in terms.items() if part(c)}:
            total = total + unit * as_observable(own, dimension, basis, name).matrix
    return sparse.csr_array((dimension, dimension)) + total


def _with_plain_phase(J: sparse.csr_array) -> sparse.csr_array:
    """A jump's phase has no effect, and a real matrix such as iY costs a quarter as much."""
    J = J if J.data.real.any() else 1j * J
    J = J if J.data.imag.any() else J.real.copy()
    J.eliminate_zeros()
    return J
