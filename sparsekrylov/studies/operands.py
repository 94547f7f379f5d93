"""A study's observables and states: texts, files, matrices, or functions of the size."""

import inspect
import math
import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sparsekrylov import memory
from sparsekrylov.dynamics.system import System
from sparsekrylov.operators.convert import is_pauli_text
from sparsekrylov.operators.files import load_matrix
from sparsekrylov.operators.pauli import parse_terms
from sparsekrylov.operators.sites import require_all_qubits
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


def state(given: Any, qubits: int, system: System) -> Any:
    """A text of 0 and 1 is a product state, repeated along the sites: "01" is Neel's."""
    if not isinstance(given, str):
        return sized(given, qubits)
    if not re.fullmatch("[01]+", given) or len(given) > qubits:
        raise ValueError(f"state must be a file, or up to {qubits} bits as in '01'; got {given!r}")
    if system.dimension != 2**qubits:
        raise ValueError(f"state {given!r} needs H on all states of {qubits} qubits; give a vector")
    require_all_qubits(system.basis, f"state {given!r}, unlike a vector,", "H")
    memory.require(24.0 * 2**qubits, f"a state of {qubits} qubits")
    return np.eye(1, 2**qubits, int((given * qubits)[:qubits], 2))[0]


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
