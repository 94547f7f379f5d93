"""Where a study's Hamiltonians come from: a built-in model, a function, or files."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from sparsekrylov.dynamics.kicked import kicked_ising
from sparsekrylov.dynamics.lindblad import Lindblad
from sparsekrylov.operators.fermions import complex_syk, syk
from sparsekrylov.operators.files import load_hamiltonian
from sparsekrylov.operators.models import (
    is_best_matrix_free,
    ising,
    mixed_field_ising,
    pxp,
    without_quspin,
    xxz,
)
from sparsekrylov.studies import values
from sparsekrylov.studies.file_patterns import fields, find_file, is_file
from sparsekrylov.studies.fingerprint import changed
from sparsekrylov.studies.signature import REQUIRED, Signature, signature

_BUILT_IN: list[Any] = [ising, xxz, mixed_field_ising, kicked_ising, pxp, syk, complex_syk]
MODELS: dict[str, Callable[..., Any]] = {model.__name__: model for model in _BUILT_IN}
RATES = ("decay", "dephasing")  # of `Lindblad`: parameters of every model, which make it open


@dataclass(frozen=True)
class Model:
    """`function(qubits, **parameters)` gives H. `kind` is a built-in's name, "function" or "file".

    The `axes` are qubits, seed and the swept parameters. A point has a label on each.
    The `rates` among the parameters do not go to the function, but to a `Lindblad` on its H.
    """

    kind: str
    function: Callable[..., Any]
    fixed: dict[str, Any]
    axes: values.Axes
    seeded: bool
    rates: tuple[str, ...] = ()

    @property
    def built_in(self) -> bool:
        return self.kind in MODELS

    @property
    def only_fields_are_random(self) -> bool:
        """Of a built-in model with `disorder`. Random couplings lie between J_min and J_max."""
        swept = self.axes.keys() & {"J_min", "J_max"}
        return not swept and self.fixed.get("J_min") == self.fixed.get("J_max")

    @property
    def ignores_seed(self) -> bool:
        return self.built_in and (
            not self.seeded or (self.only_fields_are_random and self.fixed.get("disorder") == 0)
        )

    @cached_property
    def _may_be_matrix_free(self) -> bool:
        return self.built_in and "matrix_free" in signature(self.function).takes

    def settings(self) -> list[dict[str, Any]]:
        """In the two forms of `Walk`, either of which identifies the model."""
        defaults = signature(self.function).takes if self.built_in else {}
        own = {"model": self.kind, "axes": sorted(self.axes)}
        return [own | {"options": changed(self.fixed, defaults, x)} for x in (False, True)]

    def build(self, point: Mapping[str, Any], for_library: bool = False) -> Any:
        """A built-in model that is only `for_library` measures need not be QuSpin's."""
        options = self.fixed | {key: point[key] for key in self.axes}
        qubits = options.pop("qubits")
        if self._may_be_matrix_free:
            options["matrix_free"] = is_best_matrix_free(qubits) and options["sector"] is None
        if not self.seeded:
            del options["seed"]
        rates = {name: options.pop(name) for name in self.rates}
        with without_quspin() if for_library and self.built_in else nullcontext():
            H = self.function(qubits, **options)
        return Lindblad(H, **rates) if rates else H


def parse_model(
    model: Any, qubits: list[Any], seeds: list[int] | None, parameters: Any, folder: Path
) -> Model:
    """Without `seeds`, the one seed is the function's own, or else 0."""
    if not isinstance(parameters, Mapping):
        raise TypeError(f"parameters must be a table of names and values, got {parameters!r}")
    kind, function, found = _source(model, folder)
    takes, own_seed = found.takes, (found.takes | found.bound).get("seed")
    default = (
        values.whole_axis(own_seed, "seed", 0) if isinstance(own_seed, int | np.integer) else [0]
    )
    axes = {"qubits": qubits, "seed": seeds or default}
    found.require_free([*parameters, *["seed"] * (axes["seed"] != default)], "the model")
    seeded = "seed" in takes or (found.takes_any and "seed" not in found.bound)
    if kind == "file" and "qubits" not in takes and len(axes["qubits"]) > 1:
        raise ValueError("model names one file for several sizes; put {qubits} in its name")
    if not seeded and "seed" not in parameters and len(axes["seed"]) > 1:
        remedy = "put {seed} in its name" if kind == "file" else "give it an argument named seed"
        raise ValueError(f"the model takes no seed, so all seeds would be alike; {remedy}")
    own = parameter_names(takes)
    named = takes | found.bound
    rates = tuple(x for x in RATES if x in parameters and x not in named and not found.takes_any)
    for key in parameters:
        if key in axes or not found.takes_any:
            values.known(key, [*own, *RATES], "parameter of the model")
    for key in own:
        if takes[key] is REQUIRED and key not in parameters:
            raise ValueError(f"the model needs {key}; give it under parameters")
    swept = {key: values.axis(x, key) for key, x in parameters.items() if values.is_axis(x)}
    defaults = {key: takes[key] for key in own} if kind in MODELS else {}
    fixed = {key: x for key, x in (defaults | dict(parameters)).items() if key not in swept}
    return Model(kind, function, fixed, axes | swept, seeded, rates)


def model_name(text: str) -> str:
    return text.strip().lower().replace("-", "_")


def parameter_names(takes: Iterable[str]) -> list[str]:
    """Those arguments of a model that the user sets."""
    return [key for key in takes if key not in ("qubits", "seed", "matrix_free")]


def _source(model: Any, folder: Path) -> tuple[str, Callable[..., Any], Signature]:
    """The kind, the function, and what it takes."""
    if is_file(model):
        takes = dict.fromkeys(fields(model), REQUIRED)
        return "file", partial(_load_hamiltonian, folder, str(model)), Signature(takes, {})
    if isinstance(model, str):
        name = model_name(model)
        values.known(name, MODELS, "model")
        model = MODELS[name]
    if not inspect.isroutine(model) and (not callable(model) or hasattr(model, "shape")):
        raise TypeError(
            "model must be a built-in's name, a matrix file, or a function of the number of "
            f"qubits and seed that returns H; got a {type(model).__name__}"
        )
    kind = next((name for name in MODELS if MODELS[name] is model), "function")
    return kind, model, signature(model)


def _load_hamiltonian(folder: Path, pattern: str, qubits: int, **labels: Any) -> Any:
    return load_hamiltonian(find_file(folder, pattern, labels | {"qubits": qubits}), qubits)
