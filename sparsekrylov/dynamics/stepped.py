"""Dynamics whose time comes in whole steps, each one application of a map."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.dynamics.system import System


class SteppedSystem(System):
    width_bound = 2 * np.pi

    def times(self, values: Any, name: str) -> np.ndarray:
        times = super().times(values, name)
        arguments.expect(times == np.rint(times), times, name, "whole applications of the map")
        return times

    def sampling(
        self, T: Any, V: Any, user: str, any_count: bool = False
    ) -> tuple[np.ndarray | None, np.ndarray]:
        """One number alone is V, whichever place it was given in."""
        if (T is None) != (V is None):
            return None, arguments.integers(T if V is None else V, "V")
        if any_count and T is not None:
            raise TypeError(
                f"{self.description} takes V but no T: samples are one application apart"
            )
        return super().sampling(T, V, user)

    def check_cycle(self, T: float, V: Sequence[int]) -> None:
        if any(T % count for count in V):
            raise ValueError(f"under {self.description} V must divide T = {T:g}, got V = {list(V)}")
