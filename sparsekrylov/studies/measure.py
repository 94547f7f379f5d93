"""One measure of a study. Its function is given the arguments that it names."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sparsekrylov.engines.system import System
from sparsekrylov.studies import catalogue, sources, values
from sparsekrylov.studies.fingerprint import changed, describe

_ONE_OBSERVABLE = ("O", "observable")
_STATES = ("state", "initial_state")  # which may be files
_NEVER_SWEPT = (*_STATES, "input_sites", "max_delay")  # a list is one value of these
_SLOW_ALONG = {"reservoir_ipc": "T"}  # each label on this grid is a piece of its own


@dataclass(frozen=True)
class Measure:
    """One call is a piece: it takes whole `grids`, and one label of each `swept` axis.

    `takes` are the names of the function's arguments after H.
    """

    name: str
    function: Callable[..., Any]
    takes: tuple[str, ...]
    options: dict[str, Any]
    grids: values.Axes
    swept: values.Axes
    labels: list[str]
    observables: Any
    version: Any = None

    @cached_property
    def built_in(self) -> bool:
        return self.function in catalogue.MEASURES.values()

    @property
    def planned(self) -> bool:
        return self.built_in and "method" in self.takes

    @property
    def slow_axis(self) -> str | None:
        return _SLOW_ALONG.get(self.function.__name__) if self.built_in else None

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

    def settings(self) -> dict[str, Any]:
        """All that decides its values, as of now."""
        function: Any = self.function.__name__ if self.built_in else self.function
        if self.version is not None:
            function = {"version": self.version}
        own = {"function": function, "observables": self.observables, "labels": self.labels}
        options = changed(self.options, options_of(self.function) if self.built_in else {})
        return describe(own | {"swept": sorted(self.swept)} | self.grids) | options

    def arguments(self, H: Any, system: System, at: Mapping[str, Any]) -> dict[str, Any]:
        """For the piece `at` these labels. `at` also holds the model's parameters."""
        grids = {key: np.array(labels) for key, labels in self.grids.items()}
        qubits, given = at["qubits"], {"hamiltonian": H, **at, **grids, **self.options}
        if self.observables is not None:
            listed = [sources.sized(O, qubits) for O in sources.sized(self.observables, qubits)]
            one = listed[self.labels.index(at["observable"]) if "observable" in at else 0]
            given |= {"observables": listed} | dict.fromkeys(_ONE_OBSERVABLE, one)
        if "state" in given:
            given["state"] = sources.state(given["state"], qubits, system)
        return {key: given[key] for key in self.takes if key in given}


def options_of(function: Callable[..., Any]) -> dict[str, Any]:
    """The arguments after H, with their defaults."""
    named = list(inspect.signature(function).parameters.values())[1:]
    return {p.name: p.default for p in named if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}


def entries(given: Any) -> list[dict[str, Any]]:
    """Each measure as a table that has its `name`, and its function as `measure`."""
    if isinstance(given, Mapping):
        tables = [{"measure": name, **_table(entry), "name": name} for name, entry in given.items()]
    else:
        tables = [_table(x) for x in (given if isinstance(given, list | tuple) else [given])]
    if not tables:
        raise ValueError("measures must name at least one measure, got none")
    for table in tables:
        function = table.setdefault("measure", table.get("name"))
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


def parse_measure(
    table: Mapping[str, Any], shared: Mapping[str, Any], supplied: list[str], folder: Path
) -> Measure:
    """`shared` are the study's settings for all measures; each point has the `supplied` names."""
    name, function = table["name"], table["measure"]
    takes, built_in = options_of(function), function in catalogue.MEASURES.values()
    supplied = ["seed"] if built_in else ["hamiltonian", *supplied]
    single = any(key in takes for key in _ONE_OBSERVABLE)
    observed = single or "observables" in takes
    own = [key for key in takes if key not in (*supplied, *_ONE_OBSERVABLE, "observables")]
    extra = ["name", "measure"] + ["observables"] * observed + ["version"] * (not built_in)
    for key in table:
        values.known(key, own + extra, f"option of {name}")
    given = {"observables": ["Z0"], **shared, **table}
    for key in own:
        if takes[key] is inspect.Parameter.empty and key not in given:
            raise ValueError(f"the measure {name} needs {key}")
    chosen = {key: takes[key] for key in own if built_in} | {k: given[k] for k in own if k in given}
    on_grids = [key for key in own if key in values.GRIDS and key in given]
    grids = {key: values.grid(chosen.pop(key), key) for key in on_grids}
    lists = [key for key in chosen if key not in _NEVER_SWEPT and values.is_axis(chosen[key])]
    swept = {key: values.axis(chosen.pop(key), key) for key in lists}
    if "method" in swept:
        raise ValueError(f"method must be one name; to compare methods, list {name} once for each")
    if built_in and (slow := _SLOW_ALONG.get(function.__name__, "")) in grids:
        swept[slow] = grids.pop(slow)
    labels, observables = (
        sources.parse_observables(given["observables"], folder) if observed else ([], None)
    )
    if single and not labels:
        raise ValueError(f"{name} takes one observable at a time, so observables must be a list")
    if single and len(labels) > 1:
        swept = {"observable": labels, **swept}
    options = {key: sources.loaded(x, folder) if key in _STATES else x for key, x in chosen.items()}
    version = table.get("version")
    return Measure(name, function, (*takes,), options, grids, swept, labels, observables, version)


def _table(entry: Any) -> dict[str, Any]:
    return dict(entry) if isinstance(entry, Mapping) else {"measure": entry}
