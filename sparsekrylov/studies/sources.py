"""Where a study's Hamiltonians, observables and states come from."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sparsekrylov import memory
from sparsekrylov.engines.system import System
from sparsekrylov.operators.files import load_matrix
from sparsekrylov.operators.models import MATRIX_FREE_QUBITS, MODELS
from sparsekrylov.operators.operator import Operator
from sparsekrylov.studies import values
from sparsekrylov.studies.fingerprint import changed

_FILE = re.compile(r"\.np[yz]$", re.IGNORECASE)
_FIELD = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Model:
    """`function(qubits, **parameters)` gives H. `kind` is a built-in's name, "function" or "file".

    The `axes` are qubits, seed and the swept parameters. A point has a label on each.
    """

    kind: str
    function: Callable[..., Any]
    fixed: dict[str, Any]
    axes: values.Axes
    seeded: bool

    @property
    def built_in(self) -> bool:
        return self.kind in MODELS

    @property
    def settings(self) -> dict[str, Any]:
        defaults = _source(self.kind, Path())[2] if self.built_in else {}
        return changed(self.fixed, defaults) | {"model": self.kind, "axes": sorted(self.axes)}

    def build(self, point: Mapping[str, Any]) -> Any:
        options = self.fixed | {key: point[key] for key in self.axes}
        qubits = options.pop("qubits")
        if self.built_in:
            options["matrix_free"] = qubits >= MATRIX_FREE_QUBITS
        if not self.seeded:
            del options["seed"]
        return self.function(qubits, **options)


def parse_model(model: Any, axes: values.Axes, parameters: Any, folder: Path) -> Model:
    if not isinstance(parameters, Mapping):
        raise TypeError(f"parameters must be a table of names and values, got {parameters!r}")
    kind, function, takes = _source(model, folder)
    if kind == "file" and "qubits" not in takes and len(axes["qubits"]) > 1:
        raise ValueError("model names one file for several sizes; put {qubits} in its name")
    if "seed" not in takes and "seed" not in parameters and len(axes["seed"]) > 1:
        remedy = "put {seed} in its name" if kind == "file" else "give it an argument named seed"
        raise ValueError(f"the model takes no seed, so all seeds would be alike; {remedy}")
    own = [key for key in takes if key not in ("qubits", "seed", "matrix_free", "**")]
    for key in parameters:
        if key in axes or "**" not in takes:
            values.known(key, own, "parameter of the model")
    for key in own:
        if takes[key] is inspect.Parameter.empty and key not in parameters:
            raise ValueError(f"the model needs {key}; give it under parameters")
    swept = {key: values.axis(x, key) for key, x in parameters.items() if values.is_axis(x)}
    defaults = {key: takes[key] for key in own} if kind in MODELS else {}
    fixed = {key: x for key, x in (defaults | dict(parameters)).items() if key not in swept}
    return Model(kind, function, fixed, axes | swept, "seed" in takes)


def _source(model: Any, folder: Path) -> tuple[str, Callable[..., Any], dict[str, Any]]:
    """The kind, the function, and its arguments after the first with their defaults."""
    if _is_file(model):
        fields = dict.fromkeys(_FIELD.findall(str(model)), inspect.Parameter.empty)
        return "file", partial(_load_hamiltonian, folder, str(model)), fields
    if isinstance(model, str):
        name = model.strip().lower().replace("-", "_")
        values.known(name, MODELS, "model")
        model = MODELS[name]
    if not inspect.isroutine(model) and (not callable(model) or hasattr(model, "shape")):
        raise TypeError(
            "model must be a built-in's name, a matrix file, or a function of the number of "
            f"qubits and seed that returns H; got a {type(model).__name__}"
        )
    _, *others = inspect.signature(model).parameters.values()
    takes = {"**" if p.kind is p.VAR_KEYWORD else p.name: p.default for p in others}
    if "**" in takes:
        takes.setdefault("seed", None)
    return next((name for name in MODELS if MODELS[name] is model), "function"), model, takes


def _load_hamiltonian(folder: Path, pattern: str, qubits: int, **labels: Any) -> Any:
    labels["qubits"] = qubits
    path = folder / Path(_FIELD.sub(lambda field: str(labels[field[1]]), pattern)).expanduser()
    matrix = load_matrix(path)
    size = max(matrix.shape, default=0)
    if size != 2**qubits and size & (size - 1) == 0:
        raise ValueError(f"{path} has dimension {size}, which is not that of {qubits} qubits")
    return matrix


def parse_observables(given: Any, folder: Path) -> tuple[list[str], Any]:
    """Their labels and values. A function that lists them for each size has no labels."""
    if _is_function(given):
        return [], given
    listed = list(given) if isinstance(given, list | tuple) else [given]
    names = [_label(O, k) for k, O in enumerate(listed)]
    return values.axis(names, "observables"), [loaded(O, folder) for O in listed]


def loaded(value: Any, folder: Path) -> Any:
    """The matrix or vector in a file, if `value` names one."""
    return load_matrix(folder / Path(value).expanduser()) if _is_file(value) else value


def sized(value: Any, qubits: int) -> Any:
    """An observable or a state may be a function of the number of qubits."""
    return value(qubits) if _is_function(value) else value


def state(given: Any, qubits: int, system: System) -> Any:
    """A text of 0 and 1 is a product state, repeated along the sites: "01" is Neel's."""
    if not isinstance(given, str):
        return sized(given, qubits)
    if not re.fullmatch("[01]+", given) or len(given) > qubits:
        raise ValueError(f"state must be a file, or up to {qubits} bits as in '01'; got {given!r}")
    if system.dimension != 2**qubits:
        raise ValueError(f"state {given!r} needs H on all states of {qubits} qubits; give a vector")
    memory.require(24.0 * 2**qubits, f"a state of {qubits} qubits")
    return np.eye(1, 2**qubits, int((given * qubits)[:qubits], 2))[0]


def sketch(system: System) -> list[float]:
    """Four numbers that tell two systems apart unless they agree to rounding."""
    marks = _marks(system.generator)
    # What a Pauli string means depends on the sector's states, which H's matrix does not show.
    states = np.asarray(getattr(system.basis, "states", [])).astype(float)
    sector = np.sqrt(states).sum() if len(states) and states[0] + 1 != len(states) else 0
    return [system.dimension + system.period + float(sector), *marks]


def same_sketch(a: Any, b: Any) -> bool:
    return abs(a[0] - b[0]) <= 1e-14 * a[0] and np.abs(np.subtract(a, b)[1:]).max() <= 1e-13 * a[1]


def _marks(H: Operator) -> list[float]:
    """The norm, and the sum of the entries under irregular phases."""
    if H.paulis:
        rows, columns, entries = H.paulis.flips, H.paulis.signs, H.paulis.coefficients
    else:
        stored = H.matrix.tocoo()
        rows, columns, entries = stored.row, stored.col, stored.data
    total = (entries * np.exp(1j * np.sqrt(2.0 * rows + 3) * np.sqrt(5.0 * columns + 7))).sum()
    return [H.norm / H.dimension**0.5 if H.paulis else H.norm, float(total.real), float(total.imag)]


def _label(O: Any, k: int) -> str:
    if isinstance(O, str | Path):
        return str(O)
    if type(O) is dict:
        return " + ".join(f"{coefficient} {string}" for string, coefficient in O.items())
    name = getattr(O, "__name__", "")
    return name if name.isidentifier() else f"O{k}"


def _is_file(value: Any) -> bool:
    return isinstance(value, Path) or (isinstance(value, str) and bool(_FILE.search(value)))


def _is_function(value: Any) -> bool:
    """QuSpin's and QuTiP's operators can be called too."""
    return inspect.isroutine(value) or isinstance(value, partial)
