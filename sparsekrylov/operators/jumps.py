"""The jump operators of an open system, which need not be Hermitian."""

from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov import arguments
from sparsekrylov.linalg.storage import entries
from sparsekrylov.operators.convert import as_array, basis_of, double, is_pauli_text, precision_of
from sparsekrylov.operators.observables import listed, on_sites, read_terms, spin_sector
from sparsekrylov.operators.pauli import count_qubits
from sparsekrylov.operators.sites import require_same_sites

_SHORTCUTS: dict[str, dict[str, complex]] = {"dephasing": {"Z": 1}, "decay": {"X": 0.5, "Y": -0.5j}}
Jump = tuple[sparse.csr_array, float]  # a matrix, and the relative precision in which it came


def listed_jumps(values: Any) -> list[Any]:
    """None, one or several, each as it was given."""
    return [] if values is None else listed(values)


def as_jumps(values: list[Any], dimension: int, basis: Any) -> list[Jump]:
    """Those that are zero, as at a rate of 0, are left out."""
    jumps = [_as_jump(J, dimension, basis, f"jumps[{k}]") for k, J in enumerate(values)]
    return [(_with_plain_phase(J), rounding) for J, rounding in jumps if J.data.any()]


def site_jumps(name: str, rates: Any, dimension: int, basis: Any) -> list[sparse.csr_array]:
    """Those of the shortcut `name`, with one rate for all sites or one for each."""
    rates = arguments.reals(rates, name)
    arguments.expect(rates >= 0, rates, name, "a rate that is not negative")
    if not rates.any():
        return []
    label = f"{name}="
    qubits = basis.N if spin_sector(basis, label, "jumps") else count_qubits(dimension, label)
    if rates.shape not in ((), (qubits,)):
        raise ValueError(
            f"{name} must be one rate, or one for each of the {qubits} sites, "
            f"got shape {rates.shape}"
        )
    each = (
        {f"{letter}{site}": rate**0.5 * c for letter, c in _SHORTCUTS[name].items()}
        for site, rate in enumerate(np.broadcast_to(rates, qubits).tolist())
        if rate
    )
    return [_with_plain_phase(_as_jump(terms, dimension, basis, name)[0]) for terms in each]


def _as_jump(value: Any, dimension: int, basis: Any, name: str) -> Jump:
    value = on_sites(value, dimension, basis, name)
    source = read_terms(value, dimension, basis, name) if is_pauli_text(value) else value
    array = as_array(source, name)
    if array.shape != (dimension, dimension):
        raise ValueError(f"{name} has shape {array.shape}, but H has shape {(dimension,) * 2}")
    require_same_sites(basis_of(value), basis, name)
    return sparse.csr_array(double(array)), precision_of(entries(array))


def _with_plain_phase(J: sparse.csr_array) -> sparse.csr_array:
    """A jump's phase has no effect, and a real matrix such as iY costs a quarter as much."""
    J = J if J.data.real.any() else 1j * J
    J = J if J.data.imag.any() else J.real.copy()
    J.eliminate_zeros()
    return J
