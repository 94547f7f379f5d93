"""A study's observables and states: texts, files, matrices, or functions of the size."""

import inspect
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sparsekrylov.operators.convert import is_pauli_text
from sparsekrylov.operators.files import load_matrix
from sparsekrylov.operators.pauli import NotHermitian, parse_terms
from sparsekrylov.operators.states import is_bit_string, is_state, is_thermofield
from sparsekrylov.studies import values
from sparsekrylov.studies.file_patterns import fields, find_file, is_file
from sparsekrylov.studies.sources import Model


def parse_observables(given: Any, folder: Path) -> tuple[list[str], Any]:
    """Their labels and values. A function that lists them for each size has no labels."""
    if is_function(given):
        return [], given
    observables = listed(given)
    names = [_label(O, k) for k, O in enumerate(observables)]
    alike = [k for k, O in enumerate(observables) if is_function(O) and names.count(names[k]) > 1]
    for k in alike:
        names[k] += f"_{k}"
    return values.axis(names, "observables"), [loaded(O, folder) for O in observables]


def listed(given: Any) -> list[Any]:
    """One observable or several, as a list."""
    stacked = isinstance(given, np.ndarray) and (given.ndim == 3 or given.dtype.kind in "UO")
    return list(given) if stacked or isinstance(given, list | tuple | Iterator) else [given]


def check_strings(observables: list[Any], model: Model) -> None:
    """Refuse Pauli strings that fit no size. Only a built-in model's sites are known."""
    sites: Any = max(model.axes["qubits"]) if model.built_in else math.inf
    if math.inf in model.axes["qubits"]:  # whose strings may have other forms
        return
    for O in (x for x in observables if is_pauli_text(x) and not is_file(x)):
        with suppress(NotHermitian):  # some measures take any operator, or a state
            if not is_state(O):
                parse_terms(sites, O, "observable")


def loaded(value: Any, folder: Path) -> Any:
    """The matrix or vector in a file, if `value` names one. A name with fields stays a text."""
    if not is_file(value):
        return value
    path = folder / Path(value).expanduser()
    return str(value) if fields(value) and not path.exists() else load_matrix(path)


def check_fields(given: list[Any], model: Model) -> None:
    """Refuse a file's name with a field that the model cannot fill."""
    for name in (name for each in given for name in fields(each)):
        values.known(name, [*model.axes, *model.fixed], "field in a file's name")


def file_at(value: Any, folder: Path, at: Mapping[str, Any]) -> Path | None:
    """The file that a name with fields stands for `at` one Hamiltonian."""
    return find_file(folder, value, at) if isinstance(value, str) and fields(value) else None


def sized(value: Any, qubits: int) -> Any:
    """An observable or a state may be a function of the number of qubits."""
    return value(qubits) if is_function(value) else value


def state(given: Any, qubits: int) -> Any:
    """A text of 0 and 1 is a product state, repeated along the sites: "01" is Neel's."""
    if not isinstance(given, str) or is_thermofield(given):
        return sized(given, qubits)
    if not is_bit_string(given) or not len(given) <= qubits < math.inf:
        raise ValueError(
            f"state must be a file, 'thermofield', or up to {qubits} bits as in '01'; got {given!r}"
        )
    return (given * qubits)[:qubits]


def _label(O: Any, k: int) -> str:
    if isinstance(O, str | Path):
        return str(O)
    if type(O) is dict:
        return " + ".join(f"{coefficient} {string}" for string, coefficient in O.items())
    name = getattr(O, "__name__", "")
    return name if name.isidentifier() else f"O{k}"


def is_function(value: Any) -> bool:
    """QuSpin's and QuTiP's operators can be called too."""
    return inspect.isroutine(value) or isinstance(value, partial)
