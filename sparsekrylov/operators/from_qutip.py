"""Reading QuTiP's operators and states."""

import math
import sys
from typing import Any

from sparsekrylov.operators.optional import is_instance
from sparsekrylov.operators.sites import NoSites


def is_driven(value: Any) -> bool:
    """A `QobjEvo`, or the list [H0, [H1, f]] that QuTiP's solvers also take."""
    pairs = (x for x in value if isinstance(x, list | tuple) and x) if type(value) is list else ()
    return is_instance(value, "qutip", "QobjEvo") or any(
        is_instance(pair[0], "qutip", "Qobj") for pair in pairs
    )


def read_operator(value: Any, name: str) -> Any:
    if is_driven(value):
        raise ValueError(f"{name} is time-dependent (driven); pass a constant Qobj")
    if value.issuper:
        raise TypeError(f"{name} must be an operator or a state, got a QuTiP superoperator")
    if value.isoperbra:
        raise TypeError(f"{name} must be an operator or a state, got a QuTiP operator-bra")
    value = _unstacked(value)
    if value.shape[0] == value.shape[1] and value.dims[0] != value.dims[1]:
        raise ValueError(f"{name} must map a space to itself, but has the dims {value.dims}")
    return value.to("csr").data_as("csr_matrix") if value.isoper else value.full()


def read_basis(value: Any) -> tuple[int, ...] | NoSites | None:
    """One flat dimension is what QuTiP gives any plain matrix, so it says nothing of sites."""
    value = _unstacked(value)
    side = int(value.isbra)
    dims, size = tuple(value.dims[side]), value.shape[side]
    if math.prod(dims) != size:
        return NoSites(f"{size} states of the modes {list(dims)}, as with limited excitations")
    return dims if len(dims) > 1 else None


def _unstacked(value: Any) -> Any:
    """An operator-ket stands for the operator whose columns it stacks."""
    return sys.modules["qutip"].vector_to_operator(value) if value.isoperket else value
