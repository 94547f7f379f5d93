"""Options that the commands share, and what they stand for."""

import json
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

from sparsekrylov import arguments
from sparsekrylov.cli import files
from sparsekrylov.dynamics.system import System
from sparsekrylov.operators.files import load_hamiltonian, load_matrix, names_a_file
from sparsekrylov.studies import file_patterns, sources, values
from sparsekrylov.studies.signature import signature
from sparsekrylov.studies.sources import MODELS

Model = Annotated[str | None, Option(help=f"{', '.join(MODELS)}.  [default: ising]")]
Qubits = Annotated[
    float | None, Option(metavar="N", help="The model's size; inf for an infinite chain.")
]
Seed = Annotated[int | None, Option(help="Of the model's couplings or disorder.  [default: 0]")]
Settings = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="NAME=VALUE",
        help="Of the model, as in periodic=true or sector.magnetisation=0.",
    ),
]
_MATRIX = "A matrix in place of a model: .npy, .npz, .mtx, .mat, or FILE:NAME for a named array."
File = Annotated[Path | None, Option(help=_MATRIX)]
Files = Annotated[
    list[Path] | None,
    Option(help=f"{_MATRIX} Repeat it, or give a folder or a pattern such as 'H{{qubits}}.npz'."),
]
Observables = Annotated[
    list[str] | None,
    Option(
        "--observable",
        help="Pauli strings such as 'X0 X1' or 'Z0 + 0.5 X1', or a file such as 'O{qubits}.npz'. "
        "'sum Z0' is summed over an infinite chain. Repeat for several.  [default: Z0]",
    ),
]
Method = Annotated[
    str, Option(help="auto, spectral, sparse, strings, stochastic or, for a grade, modular.")
]
Overlap = Annotated[str, Option(help="fidelity or sine.")]
Samples = Annotated[int | None, Option(help="Random states of the stochastic method.")]
MemoryLimit = Annotated[str | None, Option(metavar="SIZE", help="Such as 4GB.")]
Figure = Annotated[
    Path | None, Option(help="Where the figure goes.  [default: a new COMMAND.png here]")
]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Csv = Annotated[Path | None, Option(help="Write the table to this CSV file.")]
DEFAULT_OBSERVABLE = "Z0"
GRID = "A number, a list 5,10,20, or a range start:stop or start:stop:count."


@dataclass(frozen=True)
class Source:
    """Where Hamiltonians come from: a model at some size, or a file."""

    model: str | None
    seed: int | None
    settings: list[str] | None
    memory_limit: str | None

    def load(
        self, qubits: float | None, file: Path | files.MatrixFile | None
    ) -> tuple[System, dict[str, Any]]:
        """The system, and a record of what it is."""
        if file is not None:
            self.require_no_model([file])
            return self._read(qubits, files.one(file) if isinstance(file, Path) else file)
        if qubits is None:
            raise ValueError("give --qubits for a built-in model, or --hamiltonian for a file")
        qubits, name = values.sizes(qubits)[0], self._name()
        parameters = self._parameters(name)
        point = {"qubits": qubits, "seed": self.seed or 0}
        model = sources.parse_model(name, [qubits], [point["seed"]], parameters, Path.cwd())
        system = System(model.build(point, for_library=True), self.memory_limit)
        if self.seed and model.ignores_seed:
            warnings.warn(
                f"--seed changes nothing, since {name} has no disorder with these parameters",
                stacklevel=1,
            )
        record = {"model": name, "seed": point["seed"], **parameters}
        dimension = 2**qubits if qubits < 64 else None
        if system.qubits < qubits:  # in a sector
            dimension = system.dimension
        return system, record | {"qubits": qubits, "dimension": dimension}

    def study(self, sizes: list[int], seeds: list[int]) -> dict[str, Any]:
        """The model's part of a study's settings."""
        name, limit = self._name(), {"memory_limit": self.memory_limit} if self.memory_limit else {}
        given = {"model": name, "qubits": sizes, "seeds": seeds}
        return given | {"parameters": self._parameters(name)} | limit

    def require_no_model(self, given: list[Any]) -> None:
        if given and (self.model or self.settings or self.seed is not None):
            raise ValueError("--hamiltonian replaces --model, --seed and --set; give either")

    def _read(self, qubits: float | None, file: files.MatrixFile) -> tuple[System, dict[str, Any]]:
        """The size is that in the file's name, if a pattern marks it: a sector does not show it."""
        own = int(file.fields["qubits"]) if "qubits" in file.fields else None
        matrix = load_matrix(file.path) if own is None else load_hamiltonian(file.path, own)
        system = System(matrix, self.memory_limit).among(own or 0)
        if own is None and system.dimension.bit_count() == 1:
            own = system.dimension.bit_length() - 1
        if qubits not in (None, own):
            raise ValueError(
                f"--qubits is {qubits:g}, but {file.path} has dimension {system.dimension}"
            )
        record = {"hamiltonian": str(file.path), "qubits": own, "dimension": system.dimension}
        return system, record | ({"fields": file.fields} if file.fields else {})

    def _name(self) -> str:
        name = sources.model_name(self.model or "ising")
        arguments.one_of(name, "--model", MODELS)
        return name

    def _parameters(self, model: str) -> dict[str, Any]:
        known = [*sources.parameter_names(signature(MODELS[model]).takes), *sources.RATES]
        parameters: dict[str, Any] = {}
        for setting in self.settings or []:
            name, _, text = (part.strip() for part in setting.partition("="))
            table = parameters
            if name.startswith("sector."):
                table, name = parameters.setdefault("sector", {}), name.removeprefix("sector.")
            elif name == "sector":
                raise ValueError("--set names a sector's numbers one by one: sector.reflection=1")
            else:
                arguments.one_of(name, f"a parameter of {model}", known)
            if name in table:
                raise ValueError(f"--set gives {name} twice; to sweep it, run a study")
            try:
                flag = text.lower() in ("true", "false")
                table[name] = json.loads(text.lower()) if flag else float(text)
            except ValueError:
                raise ValueError(
                    f"--set {name}= needs a number, true or false, got {text!r}"
                ) from None
        return parameters


def observables(
    texts: list[str] | None, record: dict[str, Any] | None = None
) -> tuple[list[str], list[Any]]:
    """The names of the observables, and the Pauli strings or matrices that they stand for.

    The fields in a file's name are filled from the `record` of the Hamiltonian.
    """
    names = [_filled(name, record or {}) for name in texts or [DEFAULT_OBSERVABLE]]
    is_file = [Path(x).is_file() or names_a_file(x) or bool(re.search(r"[/\\]", x)) for x in names]
    return names, [load_matrix(n) if file else n for n, file in zip(names, is_file, strict=True)]


def observable(
    texts: list[str] | None, command: str, record: dict[str, Any] | None = None
) -> tuple[str, Any]:
    require_one(texts, command)
    names, operators = observables(texts, record)
    return names[0], operators[0]


def require_one(texts: list[str] | None, command: str) -> None:
    if texts and len(texts) > 1:
        raise ValueError(f"{command} takes one --observable, got {len(texts)}")


def _filled(name: str, record: dict[str, Any]) -> str:
    if not (fields := file_patterns.fields(name)) or Path(name).is_file():
        return name
    labels = record | record.get("fields", {})
    for field in fields:
        if labels.get(field) is None:
            raise ValueError(
                f"nothing tells the {field} in --observable {name}; mark it in the names of the "
                f"Hamiltonians too, as in --hamiltonian 'H{{{field}}}.npz'"
            )
    return str(file_patterns.find_file(Path(), name, labels))


def grid(text: str, name: str, whole: bool = False) -> np.ndarray:
    """The numbers in "20", "5,10,20", "4-12", "1:40" (steps of 1) or "1:40:79".

    With `whole`, the inner points of a range are rounded.
    """
    points: list[float] = []
    for item in text.split(","):
        try:
            numbers = numbers_of_range(item)
        except ValueError:
            numbers = []
        if not 1 <= len(numbers) <= 3 or numbers[:2] != sorted(numbers[:2]):
            raise ValueError(
                f"{name} must be a number, a list such as 5,10,20, or a rising range such as 4-12 "
                f"or start:stop:count; got {text!r}"
            )
        if len(numbers) > 1:
            table = dict(zip(("start", "stop", "num"), numbers, strict=False))
            numbers = values.range_points(table, name, must_reach=False)
        points += values.rounded(numbers) if whole else dict.fromkeys(numbers)
    return arguments.integers(points, name) if whole else arguments.reals(points, name)


def numbers_of_range(text: str) -> list[float]:
    return [float(x) for x in re.split(r":|(?<=[\d. ])-", text.strip())]
