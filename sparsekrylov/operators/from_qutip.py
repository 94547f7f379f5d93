"""Reading QuTiP's operators and states."""

from typing import Any

from sparsekrylov.operators.optional import is_instance


def read_operator(value: Any, name: str) -> Any:
    if is_instance(value, "qutip", "QobjEvo"):
        raise ValueError(f"{name} is time-dependent (driven); pass a constant Qobj")
    if value.issuper:
        raise TypeError(f"{name} must be an operator or a state, got a QuTiP superoperator")
    return value.to("csr").data_as("csr_matrix") if value.isoper else value.full()
