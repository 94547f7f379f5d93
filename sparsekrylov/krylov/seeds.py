"""What starts a Lanczos chain: an operator under an inner product, or a state."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from sparsekrylov.dynamics.system import System, as_hamiltonian
from sparsekrylov.dynamics.thermal import InnerProduct
from sparsekrylov.engines.algorithm_one import UNCAPPED
from sparsekrylov.engines.capabilities import (
    Certify,
    FindsAnyCoefficients,
    FindsCoefficients,
    FindsStateCoefficients,
    FindsThermalCoefficients,
    FindsThermofieldCoefficients,
)
from sparsekrylov.engines.chooser import certified_grade
from sparsekrylov.operators.non_hermitian import as_non_hermitian
from sparsekrylov.operators.pauli import NotHermitian
from sparsekrylov.operators.states import THERMOFIELD, is_state, is_thermofield, read_state


def _uncertified(lower: int, upper: int) -> None:
    return None


@dataclass(frozen=True)
class Seed:
    """The engines with this `capability` take the `operands`.

    Only a state has a `centre`: the constant that its engines leave out of H, and so of each a_n.
    """

    capability: type
    operands: tuple[Any, ...]
    certify: Certify = _uncertified
    centre: float | None = None
    hermitian: bool = False


def any_seed(system: System, O: Any, beta: Any, inner: Any, user: str) -> Seed:
    if not is_state(O):
        return operator_seed(system, O, beta, inner)
    if inner != "wightman":
        raise ValueError(f"inner is for operators, got inner={inner!r} with a state")
    return state_seed(system, O, beta, user)


def operator_seed(system: System, O: Any, beta: Any, inner: Any) -> Seed:
    product, operator = inner_product(system, beta, inner), any_operator(system, O)
    if not is_hermitian(operator):
        capability = FindsThermalCoefficients if product.beta else FindsAnyCoefficients
        return Seed(capability, ([operator], product))
    certify = partial(certified_grade, system, operator, UNCAPPED)
    if product.beta:
        return Seed(FindsThermalCoefficients, ([operator], product), certify, hermitian=True)
    return Seed(FindsCoefficients, ([operator],), certify, hermitian=True)


def state_seed(system: System, state: Any, beta: Any, user: str) -> Seed:
    product, closed = (
        InnerProduct.of(beta, "wightman"),
        as_hamiltonian(system, f"{user} of a state"),
    )
    centre = closed.generator.centre
    if is_thermofield(state):
        return Seed(FindsThermofieldCoefficients, (product,), centre=centre)
    if product.beta:
        raise ValueError(
            f"beta is for operators and the state {THERMOFIELD!r}, got beta={product.beta:g} with "
            "another state"
        )
    vector = read_state(state, closed.dimension, closed.basis)
    return Seed(FindsStateCoefficients, vector, centre=centre)


def inner_product(system: System, beta: Any, inner: Any) -> InnerProduct:
    product = InnerProduct.of(beta, inner)
    if product.beta:
        as_hamiltonian(system, "a temperature (beta > 0)")
    return product


def any_operator(system: System, O: Any, name: str = "observable") -> Any:
    """The system's own observable if it is Hermitian, and else a `NonHermitian`."""
    if is_state(O):
        raise TypeError(f"{name} must be an operator, got a state; see spread_complexity")
    try:
        return system.observable(O, name)
    except NotHermitian as error:
        if not system.has_matrices:
            raise NotHermitian(f"{error}; such an operator needs {system.lacks}") from None
    return as_non_hermitian(O, system.dimension, system.basis, name)


def is_hermitian(operator: Any) -> bool:
    """Pauli strings without a matrix always are."""
    return getattr(operator, "hermitian", True)
