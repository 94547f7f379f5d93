"""One measure of a study. Its function is given the arguments that it names."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from sparsekrylov.dynamics.system import System
from sparsekrylov.engines.chooser import can_plan
from sparsekrylov.operators.files import load_matrix
from sparsekrylov.operators.from_quspin import is_operator
from sparsekrylov.operators.states import is_bit_string
from sparsekrylov.reservoir.setup import UsualSite
from sparsekrylov.studies import catalogue, operands, released_names, sources, values
from sparsekrylov.studies.fingerprint import changed, describe
from sparsekrylov.studies.namespace import COUNT, LABELS, Claim
from sparsekrylov.studies.signature import REQUIRED, Signature, signature
from sparsekrylov.studies.sketch import sketch_of_value

_ONE_OBSERVABLE = ("O", "observable")
_ARRAYS = ("state", "initial_state", "series", "drive")  # which may be files
_NEVER_SWEPT = (*_ARRAYS, "input_sites", "max_delay", "input_range", "dims")  # a list is one value
_DEFAULT_OBSERVABLE = "Z0"


@dataclass(frozen=True)
class StudyMeasure:
    """One call is a piece: it takes whole `grids`, and one label of each `swept` axis.

    `takes` are the names of the arguments after H that the study may give. The function's own
    defaults stand for those that are `kept`, although the study has defaults for them too.
    """

    name: str
    function: Callable[..., Any]
    takes: tuple[str, ...]
    options: dict[str, Any]
    grids: values.Axes
    swept: values.Axes
    labels: list[str]
    observables: Any
    kept: list[str]
    version: Any
    from_study: set[str]  # the keys that it would take from the top of the study
    folder: Path  # from which the names of its files start

    @cached_property
    def built_in(self) -> bool:
        return catalogue.is_built_in(self.function)

    @property
    def planned(self) -> bool:
        return self.built_in and can_plan(self.function)

    @cached_property
    def slow_axis(self) -> str | None:
        return catalogue.slow_axis(self.function)

    @property
    def members(self) -> str | None:
        """The axis of the observables that it takes together: "" for one, None for no such list."""
        if "observables" not in self.takes:
            return None
        return ("member", "", "observable")[min(len(self.labels), 2)]

    @property
    def axes(self) -> values.Axes:
        """Those on which a piece's arrays have labels."""
        return self.grids | ({"observable": self.labels} if self.members == "observable" else {})

    @property
    def claims(self) -> list[Claim]:
        axes = [(axis, LABELS) for axis in self.swept | self.axes]
        axes += [("member", COUNT)] * (self.members == "member")
        return catalogue.claims(self.function, self.name) + axes

    @property
    def has_user_code(self) -> bool:
        """Whether a call runs a function of the user's, as the measure or as one of its options."""
        return not self.built_in or any(map(operands.is_function, self.options.values()))

    @property
    def given_by_functions(self) -> list[Any]:
        """The observables, the state and the drive, where they are functions of the size."""
        given = [*operands.listed(self.observables), *map(self.options.get, ("state", "drive"))]
        return list(filter(operands.is_function, given))

    @property
    def may_need_quspin(self) -> bool:
        """Whether H may meet the user's code, or an operator on a QuSpin basis."""
        given = [*operands.listed(self.observables), *self.options.values()]
        given += [x for each in given if isinstance(each, list | tuple) for x in each]
        return self.has_user_code or any(operands.is_function(x) or is_operator(x) for x in given)

    def function_values(self, qubits: int) -> list[Any]:
        """Sketches of what those functions return."""
        returned = (operands.listed(function(qubits)) for function in self.given_by_functions)
        return [[sketch_of_value(operands.sized(x, qubits)) for x in each] for each in returned]

    def settings(self) -> list[dict[str, Any]]:
        """All that decides its values as of now, in the two forms of `Walk`."""
        function: Any = self.function.__name__ if self.built_in else self.function
        if self.version is not None:
            function = {"version": self.version}
        own = {"function": function, "observables": self.observables, "labels": self.labels}
        own |= {"swept": sorted(self.swept), "own defaults": self.kept}
        defaults = signature(self.function).takes if self.built_in else {}
        defaults.pop("seed", None)  # without an option, it is the study's
        grids = describe(self.grids)
        options = changed(self.options, released_names.DEFAULTS if self.built_in else {})
        options = {key: self.options[key] for key in options}
        return [
            describe(own, portable) | {"options": grids | changed(options, defaults, portable)}
            for portable in (False, True)
        ]

    def check_system(self, system: System) -> None:
        """The settings omit `input_sites = 0` as the default, but under a map it is not that."""
        sites = self.options.get("input_sites") if self.built_in and system.input_columns else None
        if not isinstance(sites, UsualSite) and describe(sites) == describe(0):
            raise ValueError(
                f"{self.name}: where a circuit or channel takes the input, a study needs "
                "input_sites as a list; write [0]"
            )

    def files(self, at: Mapping[str, Any]) -> dict[str, Path]:
        """For the piece `at` these labels, the file behind each name that has fields."""
        given = operands.listed(self.observables)
        if "observable" in self.swept:
            given = [given[self.labels.index(at["observable"])]]
        given += map(self.options.get, _ARRAYS)
        return {x: path for x in given if (path := operands.file_at(x, self.folder, at))}

    def arguments(self, H: Any, at: Mapping[str, Any]) -> dict[str, Any]:
        """For the piece `at` these labels. `at` also holds the model's parameters."""
        grids = {key: np.array(labels) for key, labels in self.grids.items()}
        qubits, given = at["qubits"], {"hamiltonian": H, **at, **grids, **self.options}
        files = {name: load_matrix(path) for name, path in self.files(at).items()}

        def read(value: Any) -> Any:
            return files.get(value, value) if isinstance(value, str) else value

        given |= {key: read(given[key]) for key in _ARRAYS if key in self.options}
        if self.observables is not None:
            listed = [
                operands.sized(read(O), qubits)
                for O in operands.listed(operands.sized(self.observables, qubits))
            ]
            one = listed[self.labels.index(at["observable"]) if "observable" in self.swept else 0]
            one = operands.state(one, qubits) if is_bit_string(one) else one
            given |= {"observables": listed} | dict.fromkeys(_ONE_OBSERVABLE, one)
        if "state" in self.options:
            given["state"] = operands.state(given["state"], qubits)
        if "drive" in self.options:
            given["drive"] = operands.sized(given["drive"], qubits)
        return {key: given[key] for key in self.takes if key in given}


def entries(given: Any) -> list[dict[str, Any]]:
    """Each measure as a table that has its `name`, and its function as `measure`."""
    if isinstance(given, Mapping):
        chosen: dict[str, Any] = {
            name: {} if x is True else x for name, x in given.items() if x is not False
        }
        tables = [{"measure": name, **_table(x), "name": name} for name, x in chosen.items()]
    else:
        tables = [_table(x) for x in (given if isinstance(given, list | tuple) else [given])]
    if not tables:
        raise ValueError("measures must name at least one measure, got none")
    for table in tables:
        function = table.setdefault("measure", table.get("name"))
        if isinstance(function, partial) and catalogue.is_built_in(function.func):
            function = _unbind(function, table)
        if not callable(function):
            if not isinstance(function, str) or function not in catalogue.ALIASES:
                values.known(function, catalogue.MEASURES, "measure")
            table["measure"] = catalogue.ALIASES[function]
        elif inspect.isfunction(function):
            table["measure"] = catalogue.STAND_INS.get(function, function)
        name = table.setdefault("name", getattr(function, "__name__", function))
        if not isinstance(name, str) or not name.isidentifier():
            raise ValueError(
                f"a measure needs a name of letters, digits and _, got {name!r}; "
                "give measures as a table of names, as in {'gap': function}"
            )
    return tables


def _unbind(function: partial, table: dict[str, Any]) -> Callable[..., Any]:
    """Keywords bound to one of the library's measures become its options in `table`."""
    if function.args:
        raise ValueError(
            f"bind the arguments of {function.func.__name__} by keyword; H comes first"
        )
    bound = dict(function.keywords)
    if "O" in bound:
        bound["observables"] = [bound.pop("O")]
    Signature({}, bound).require_free(table, function.func.__name__)
    table.update(bound, measure=function.func)
    return function.func


def _kept_defaults(
    takes: dict[str, Any], given: Mapping[str, Any], model: sources.Model
) -> list[str]:
    """The arguments whose defaults the user wrote, and for which the study has only its own."""
    unwritten = {key: x for key, x in model.fixed.items() if key not in given.get("parameters", {})}
    if "observables" not in given:
        unwritten |= dict.fromkeys(_ONE_OBSERVABLE, _DEFAULT_OBSERVABLE)
        unwritten["observables"] = [_DEFAULT_OBSERVABLE]
    if "seeds" not in given and takes.get("seed") is not None:
        unwritten["seed"] = model.axes["seed"][0]
    defaults = {key: x for key, x in takes.items() if key in unwritten and x is not REQUIRED}
    return list(changed(defaults, unwritten))


def parse_measure(
    table: Mapping[str, Any], shared: Mapping[str, Any], model: sources.Model, folder: Path
) -> StudyMeasure:
    """`shared` are the study's settings for all measures."""
    name, function = table["name"], table["measure"]
    found, built_in = signature(function), catalogue.is_built_in(function)
    found.require_free(table.keys() - {"name", "measure"}, name)
    given = {**shared, **table}
    kept = [] if built_in else _kept_defaults(found.takes, given, model)
    takes = {key: x for key, x in found.takes.items() if key not in kept}
    supplied = ["hamiltonian", *model.axes, *model.fixed]
    if built_in:
        supplied = [] if "seed" in table else ["seed"]
    single = any(key in takes for key in _ONE_OBSERVABLE)
    observed = single or "observables" in takes
    own = [key for key in takes if key not in (*supplied, *_ONE_OBSERVABLE, "observables")]
    extra = ["name", "measure"] + ["observables"] * observed + ["version"] * (not built_in)
    for key in table:
        values.known(key, own + extra, f"option of {name}")
    for key in own:
        if takes[key] is REQUIRED and key not in given:
            raise ValueError(f"the measure {name} needs {key}")
    chosen = {key: takes[key] for key in own if built_in} | {k: given[k] for k in own if k in given}
    on_grids = [key for key in own if key in values.GRIDS and key in given]
    grids = {key: values.grid(chosen.pop(key), key) for key in on_grids}
    lists = [key for key in chosen if key not in _NEVER_SWEPT and values.is_axis(chosen[key])]
    swept = {key: values.axis(chosen.pop(key), key) for key in lists}
    if "method" in swept:
        raise ValueError(f"method must be one name; to compare methods, list {name} once for each")
    if (slow := catalogue.slow_axis(function)) in grids:
        swept[slow] = grids.pop(slow)
    asked = given.get("observables", _DEFAULT_OBSERVABLE)
    labels, observables = operands.parse_observables(asked, folder) if observed else ([], None)
    if built_in and isinstance(observables, list):
        operands.check_strings(observables, model)
    if single and not labels:
        raise ValueError(f"{name} takes one observable at a time, so observables must be a list")
    if single and len(labels) > 1:
        swept = {"observable": labels, **swept}
    options = {
        key: operands.loaded(x, folder) if key in _ARRAYS else x for key, x in chosen.items()
    }
    operands.check_fields([*operands.listed(observables), *map(options.get, _ARRAYS)], model)
    version = table.get("version")
    from_study = {key for key in (*own, *["observables"] * observed) if key not in table}
    return StudyMeasure(
        name,
        function,
        (*takes,),
        options,
        grids,
        swept,
        labels,
        observables,
        kept,
        version,
        from_study,
        folder,
    )


def _table(entry: Any) -> dict[str, Any]:
    return dict(entry) if isinstance(entry, Mapping) else {"measure": entry}
