"""A circuit or a channel that depends on a reservoir's input."""

import inspect
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from sparsekrylov import costs
from sparsekrylov.circuits.channels import Stages, as_channel
from sparsekrylov.circuits.unitary import call
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.real_form import conjugated
from sparsekrylov.dynamics.stepped import SteppedSystem
from sparsekrylov.dynamics.system import Dynamics, System, as_system
from sparsekrylov.dynamics.whole_motion import MotionByInput, WholeMotion
from sparsekrylov.operators.operator import Operator
from sparsekrylov.operators.optional import is_instance

OUTSIDE_DOMAIN = ArithmeticError, LookupError, ValueError  # from a function of only some inputs
_IRREGULAR = (0.382, 0.853)  # shares of the input's range at which no symmetry is likely to hold


class InputMap(Dynamics):
    """Stands where a reservoir's H does: one step of time applies `function(u)` for the input u.

    That is a unitary, a circuit, a list of Kraus operators, or a channel of Qiskit or QuTiP. A
    Qiskit circuit may hold resets, measurements and Kraus instructions, and one with free
    parameters may stand for the function. The input has a column for each argument or parameter.
    The function is first called at the `example` input, to learn its size.

    A `Reservoir` also takes the function or the circuit itself.

    >>> import sparsekrylov as sk
    >>> def relax(u):  # Z' = 0.6 Z + 0.4 u
    ...     up, down = np.sqrt(0.2 * (1 + u)), np.sqrt(0.2 * (1 - u))
    ...     units = np.eye(4).reshape(4, 2, 2) * np.array([up, up, down, down])[:, None, None]
    ...     return [np.sqrt(0.6) * np.eye(2), *units]
    >>> sk.Reservoir(sk.InputMap(relax), "Z0", V=1).run([1, 0]).round(12)
    array([[0.4 ],
           [0.24]])
    """

    def __init__(self, function: Any, example: float = 1.0) -> None:
        if not self.takes(function):
            raise TypeError(
                "InputMap needs a function of the input, or a Qiskit circuit with free "
                f"parameters, got a {type(function).__name__}"
            )
        self.function, self.columns = function, _count_arguments(function)
        self.example, self.basis = self._read([example] * self.columns)
        self.dimension = self.example[0].shape[1]

    def __repr__(self) -> str:
        return f"InputMap(dimension={self.dimension}, columns={self.columns})"

    @staticmethod
    def takes(value: Any) -> bool:
        """QuSpin's and QuTiP's operators can be called too, but have a shape."""
        if is_instance(value, "qiskit", "QuantumCircuit"):
            return bool(value.num_parameters)
        plain = inspect.isroutine(value) or isinstance(value, partial)
        return plain or (callable(value) and not {"shape", "get_shape", "dim"} & {*dir(value)})

    @staticmethod
    def system_class() -> type[System]:
        return InputMapSystem

    def stages(self, u: Sequence[float]) -> Stages:
        stages = self._read(u)[0]
        if (size := stages[0].shape[1]) != self.dimension:
            raise ValueError(
                f"the map must keep its dimension {self.dimension}, but has {size} at the input {u}"
            )
        return stages

    def _read(self, u: Sequence[float]) -> tuple[Stages, Any]:
        name = f"the map at the input {', '.join(f'{x:g}' for x in u)}"
        return as_channel(call(self.function, *u), name)


def as_reservoir_system(H: Any, example: float) -> System:
    """Where there is an input, a bare function or circuit of it is dynamics too."""
    return as_system(InputMap(H, example) if InputMap.takes(H) else H)


def _count_arguments(function: Any) -> int:
    if is_instance(function, "qiskit", "QuantumCircuit"):
        return function.num_parameters
    named = inspect.signature(function).parameters.values()
    return max(sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in named), 1)


class InputMapSystem(SteppedSystem, MotionByInput):
    """Only a reservoir can use it, since nothing else supplies an input."""

    description = "a map that depends on a reservoir's input"
    engines = ()
    keeps_norms = False

    def _read(self, source: InputMap) -> None:
        self._map, self.basis, self.input_columns = source, source.basis, source.columns
        self.generator = Operator(source.example[0][0])
        self.calls_user_function = not is_instance(source.function, "qiskit", "QuantumCircuit")

    def __repr__(self) -> str:
        return f"System(dimension={self.dimension}, InputMap)"

    @property
    def other_operators(self) -> list[Operator]:
        """At one input, which is no end of a usual range."""
        return [Operator(K) for stage in self._at_share(_IRREGULAR[0], (0, 1)) for K in stage]

    def forgets(self, ends: tuple[float, float]) -> bool:
        """Unless the map is unitary at the example, and at two more inputs."""
        others = (self._at_share(share, ends) for share in _IRREGULAR)
        return _mixes(self._map.example) or any(map(_mixes, others))

    def _at_share(self, share: float, ends: tuple[float, float]) -> Stages:
        """So far along the range, or at the example if the function takes no such input."""
        u = [ends[0] + (ends[1] - ends[0]) * share / (k + 1) for k in range(self.input_columns)]
        try:
            return self._map.stages(u)
        except OUTSIDE_DOMAIN:
            return self._map.example

    def by_input(self, drive: Operator | None, ends: tuple[float, float]) -> MotionByInput:
        return self if drive is None else super().by_input(drive, ends)

    def at(self, u: np.ndarray) -> WholeMotion:
        return _KrausMotion(self._map.stages(u.tolist()))

    def cost(self, time: float, stops: int, count: int = 1) -> Cost:
        size, operators = self.dimension, sum(map(len, self._map.example))
        seconds = time * operators * (costs.CALL + 16 * count * size**3 / costs.FLOPS)
        return Cost(costs.MAP_CALL + seconds, 16.0 * (2 * operators + 4 * count) * size**2)


def _mixes(stages: Stages) -> bool:
    return any(len(stage) > 1 for stage in stages)


class _KrausMotion(WholeMotion):
    def __init__(self, stages: Stages) -> None:
        super().__init__(stages[0].shape[1])
        self._stages = stages

    def advance(self, x: np.ndarray, time: float) -> np.ndarray:
        return self._apply(self._stages[::-1], x, time)

    advance_all = advance

    def advance_state(self, x: np.ndarray, time: float) -> np.ndarray:
        return self._apply([stage.conj().mT for stage in self._stages], x, time)

    def kraus(self, time: float) -> np.ndarray | None:
        return self._stages[0] if len(self._stages) == round(time) == 1 else None

    def _apply(self, stages: Stages, x: np.ndarray, time: float) -> np.ndarray:
        M: Any = x.reshape(*x.shape[:-1], self.size, self.size)
        for stage in stages * round(time):
            M = sum(conjugated(M, K) for K in stage)
        return M.reshape(x.shape)
