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
from sparsekrylov.dynamics.system import System
from sparsekrylov.operators.files import load_matrix
from sparsekrylov.operators.models import MODELS
from sparsekrylov.studies import seeds, sources, values
from sparsekrylov.studies.signature import signature

Model = Annotated[str | None, Option(help=f"{', '.join(MODELS)}.  [default: ising]")]
Qubits = Annotated[int | None, Option(help="The model's size.")]
Seed = Annotated[int | None, Option(help="Of the model's couplings or disorder.  [default: 0]")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="A parameter of the model, as in periodic=true."),
]
File = Annotated[Path | None, Option(help="A .npy or .npz matrix, in place of a model.")]
Observables = Annotated[
    list[str] | None,
    Option(
        "--observable",
        help="A Pauli string such as 'X0 X1', or a matrix file. Repeat for several.  [default: Z0]",
    ),
]
Method = Annotated[str, Option(help="auto, spectral, sparse, stochastic or, for a grade, modular.")]
Overlap = Annotated[str, Option(help="fidelity or sine.")]
Samples = Annotated[int | None, Option(help="Random states of the stochastic method.")]
MemoryLimit = Annotated[str | None, Option(metavar="SIZE", help="Such as 4GB.")]
Figure = Annotated[
    Path | None, Option(help="Where the figure goes.  [default: a new COMMAND.png here]")
]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
GRID = "A number, a list 5,10,20, or a range start:stop or start:stop:count."


@dataclass(frozen=True)
class Source:
    """Where Hamiltonians come from: a model at some size, or a file."""

    model: str | None
    seed: int | None
    settings: list[str] | None
    memory_limit: str | None

    def load(self, qubits: int | None, file: Path | None) -> tuple[System, dict[str, Any]]:
        """The system, and a record of what it is."""
        record: dict[str, Any]
        if file is not None:
            if self.model or self.settings or self.seed is not None:
                raise ValueError("--hamiltonian replaces --model, --seed and --set; give either")
            system, record = (
                System(load_matrix(file), self.memory_limit),
                {"hamiltonian": str(file)},
            )
            sites = system.dimension.bit_length() - 1
            own = sites if system.dimension == 2**sites else None
            if qubits not in (None, own):
                raise ValueError(
                    f"--qubits is {qubits}, but {file} has dimension {system.dimension}"
                )
            return system, record | {"qubits": own, "dimension": system.dimension}
        if qubits is None:
            raise ValueError("give --qubits for a built-in model, or --hamiltonian for a file")
        name = sources.model_name(self.model or "ising")
        arguments.one_of(name, "--model", MODELS)
        parameters = self._parameters(name)
        point = {"qubits": qubits, "seed": self.seed or 0}
        model = sources.parse_model(name, [qubits], [point["seed"]], parameters, Path.cwd())
        system = System(model.build(point), self.memory_limit)
        if self.seed and seeds.ignores_seed(model):
            warnings.warn(
                f"--seed changes nothing, since {name} has no disorder with these parameters",
                stacklevel=1,
            )
        record = {"model": name, "seed": point["seed"], **parameters}
        return system, record | {"qubits": qubits, "dimension": 2**qubits}

    def _parameters(self, model: str) -> dict[str, Any]:
        known = sources.parameter_names(signature(MODELS[model]).takes)
        parameters = {}
        for setting in self.settings or []:
            name, _, text = (part.strip() for part in setting.partition("="))
            arguments.one_of(name, f"a parameter of {model}", known)
            if name in parameters:
                raise ValueError(f"--set gives {name} twice; to sweep it, run a study")
            try:
                flag = text.lower() in ("true", "false")
                parameters[name] = json.loads(text.lower()) if flag else float(text)
            except ValueError:
                raise ValueError(
                    f"--set {name}= needs a number, true or false, got {text!r}"
                ) from None
        return parameters


def observables(texts: list[str] | None) -> tuple[list[str], list[Any]]:
    """The names of the observables, and the Pauli strings or matrices that they stand for."""
    names = texts or ["Z0"]
    is_file = [Path(name).is_file() or bool(re.search(r"\.np[yz]$|[/\\]", name)) for name in names]
    return names, [load_matrix(n) if file else n for n, file in zip(names, is_file, strict=True)]


def observable(texts: list[str] | None, command: str) -> tuple[str, Any]:
    names, operators = observables(texts)
    if len(names) > 1:
        raise ValueError(f"{command} takes one --observable, got {len(names)}")
    return names[0], operators[0]


def grid(text: str, name: str, whole: bool = False) -> np.ndarray:
    """The numbers in "20", "5,10,20", "4-12", "1:40" (steps of 1) or "1:40:79".

    With `whole`, the inner points of a range are rounded.
    """
    points: list[float] = []
    for item in text.split(","):
        try:
            numbers = [float(x) for x in re.split(r":|(?<=[\d. ])-", item.strip())]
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
