"""The inner product of operators at a temperature, which weights their elements O_mn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsekrylov import arguments

INNER_PRODUCTS = ("wightman", "standard")


@dataclass(frozen=True)
class InnerProduct:
    """With rho = exp(-beta H), "wightman" is (A|B) = Tr(rho^1/2 A† rho^1/2 B).

    "standard" is Tr(rho (A†B + B A†)) / 2. At beta = 0 both are Tr(A†B).
    """

    beta: float
    kind: str

    @classmethod
    def of(cls, beta: Any, inner: Any) -> "InnerProduct":
        """From a user's arguments."""
        arguments.one_of(inner, "inner", INNER_PRODUCTS)
        infinite = isinstance(beta, float | np.floating) and beta == np.inf
        beta = np.inf if infinite else arguments.real(beta, "beta")
        if beta < 0:
            raise ValueError(
                f"beta must be at least 0, got {beta:g}; "
                "a negative temperature of H is a positive one of -H"
            )
        return cls(beta, inner)

    def log_populations(self, energies: np.ndarray, resolution: float) -> np.ndarray:
        """-beta (E - E_0). At beta = inf, levels within `resolution` of E_0 are ground states."""
        excitations = energies - energies.min()
        if self.beta == np.inf:
            return np.where(excitations > resolution, -np.inf, 0)
        return -self.beta * excitations

    def population_error(self, energy_error: float) -> float:
        """What an error of the energies does to a population, relative to it."""
        return min(self.beta * energy_error, 1) if self.beta < np.inf else 0.0

    def log_weights(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """For the elements between levels with these `log_populations`. They are at most 0."""
        if self.kind == "wightman":
            return np.add.outer(left / 2, right / 2)
        return np.logaddexp.outer(left - np.log(2), right - np.log(2))
