"""The report of a study."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekrylov.display import view, words
from sparsekrylov.reports import averages, fits, quantities
from sparsekrylov.reports.fits import Fit
from sparsekrylov.studies import results, seeds, store, values

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import Dataset

_ROWS_SHOWN, _FITS_SHOWN = 40, 12  # of each measure, so that it fits on a screen
_COLUMNS = ("mean", "error", "lower", "upper", "seeds", "spread", "own_error")


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """A study's means over its `seeds`, which print as tables.

    `means[measure]` is a Dataset of `mean`, `error`, `seeds`, `spread` and `own_error`. A count
    also has `lower` and `upper`, and no mean where those differ. `notes` say what is missing.
    """

    means: dict[str, "Dataset"]
    seeds: int
    notes: list[str]

    @cached_property
    def fits(self) -> list[Fit]:
        """Exponential and power-law scaling with size, at each point of the other axes."""
        return [fit for name, x in self.means.items() for fit in fits.scaling_laws(name, x)]

    @cached_property
    def table(self) -> "DataFrame":
        """A row for each measure and point, for `write_table`."""
        import pandas as pd

        parts = [_rows(x).assign(measure=name) for name, x in self.means.items()]
        table = pd.concat(parts, ignore_index=True)
        axes = [x for x in table if x not in ("measure", *_COLUMNS)]
        return table[["measure", *axes, *(x for x in _COLUMNS if x in table)]]

    def __repr__(self) -> str:
        blocks = [
            "\n".join([title, *([] if rows.empty else [rows.to_string(index=False)]), *lines])
            for title, rows, lines in self._sections()
        ]
        return "\n\n".join(blocks + ["\n".join(self.notes)] * bool(self.notes))

    def _repr_html_(self) -> str:
        parts = []
        for title, rows, lines in self._sections():
            parts += [f"<b>{escape(title)}</b>", rows.to_html(index=False)]
            parts += [f"<div>{escape(line)}</div>" for line in lines]
        parts += [f"<p>{escape(note)}</p>" for note in self.notes]
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def _sections(self) -> Iterator[tuple[str, "DataFrame", list[str]]]:
        """Each measure's title, some of its rows as text, and the lines below them."""
        for name, means in self.means.items():
            rows, axes, lines = _rows(means), list(means["mean"].dims), []
            if len(rows) > _ROWS_SHOWN:
                lines.append(f"({_ROWS_SHOWN} of {len(rows)} rows; the CSV and JSON have all)")
                rows = rows.iloc[view.spread_indices(len(rows), _ROWS_SHOWN)]
            shown = rows[axes].map(words.label)
            shown["mean" if self.seeds > 1 else "value"] = list(map(cell, rows.to_dict("records")))
            if self.seeds > 1:
                shown["seeds"] = rows["seeds"]
            # A law for each time or each coefficient is seldom wanted, and is in `fits` if it is.
            laws = [x for x in self.fits if x.measure == name]
            if len(laws) > _FITS_SHOWN:
                lines.append(f"({len(laws)} fits against size; choose a point, or see the JSON)")
            else:
                lines += map(describe, laws)
            yield name, shown, lines


def report_study(
    study: "str | os.PathLike | Dataset",
    measures: str | Sequence[str] | None = None,
    at: Mapping[str, Any] | None = None,
) -> Report:
    """Means over seeds with their errors, and fits against size, of a stored study or its Dataset.

    The study may be unfinished. `measures` may also name their parts, such as "ipc_by_degree".
    `at` keeps one label or a list of them on some axes, as in {"T": 20, "qubits": [6, 8, 10]}.

    >>> import sparsekrylov as sk
    >>> found = sk.run_study({"qubits": [3, 4, 5], "seeds": 2, "measures": ["grade"]})
    >>> report = report_study(found)
    >>> report.means["grade"]["mean"].values
    array([ 25., 113., 481.])
    >>> report.fits[0].law, round(report.fits[0].exponent, 2)
    ('exponential', 1.48)
    """
    import xarray as xr

    if not isinstance(study, str | os.PathLike | xr.Dataset):
        raise TypeError(f"study must be a stored study or its Dataset, got {type(study).__name__}")
    stored = study if isinstance(study, xr.Dataset) else store.load_study(study)
    stored = quantities.select(stored, at or {})
    names = _chosen(stored, measures)
    alike = seeds.note_on_stored(stored) if "seed" in stored.dims else ""
    stored = quantities.without_clashes(stored)
    each = {key: x for name in names for key, x in quantities.read(stored, name).items()}
    for axis in at or {}:
        if not any({axis, f"{axis}_"} & x.labels.keys() for x in each.values()):
            raise ValueError(f"{axis} is no axis of {', '.join(names)}, so it cannot be chosen")
    count = max(x.seeds for x in each.values())
    means = {name: averages.over_seeds(x, count > 1) for name, x in each.items()}
    notes = [note for name in means for note in _notes(name, means[name], each[name].seeds)]
    notes += _notes_on_pieces(stored, names) + [alike] * bool(alike)
    if count == 1:
        notes.append("There is one seed, so these are no averages, and the errors are their own.")
    return Report(means, count, notes)


def cell(row: Mapping[str, Any]) -> str:
    """A row's mean or bracket, as text."""
    if not row["seeds"]:
        return "-"
    if not row.get("upper", np.nan) > row.get("lower", np.nan):
        return words.uncertain(row["mean"], row["error"])
    error = "?" if np.isnan(row["error"]) else f"{row['error']:.2g}"
    return words.bracket(row["lower"], row["upper"]) + f" +- {error}" * (error != "0")


def describe(fit: Fit) -> str:
    where, sizes = words.place(fit.at), ", ".join(map(str, fit.sizes))
    return f"{where}{where and ': '}{fit}, misfit {fit.misfit:.2g} over N = {sizes}"


def _chosen(stored: "Dataset", measures: str | Sequence[str] | None) -> list[str]:
    known = quantities.names(stored)
    if measures is None:
        own = results.names(stored)
        measures = [x for x in known if x in own or quantities.measure_of(stored, x) is None]
    names = list(dict.fromkeys([measures] if isinstance(measures, str) else measures))
    if not names:
        raise ValueError("there is no measure to report")
    for name in names:
        values.known(name, known, "measure")
    return names


def _is_shown(means: "Dataset") -> np.ndarray:
    """False at the points at which finished pieces have no value, such as b_n after the last."""
    return np.asarray((means.variables["seeds"].values > 0) | ~means.variables["finished"].values)


def _rows(means: "Dataset") -> "DataFrame":
    import pandas as pd

    wanted = _is_shown(means)
    positions = np.argwhere(wanted).T
    labels = {
        axis: pd.Series(means[axis].values[index], dtype=object)
        for axis, index in zip(means["mean"].dims, positions, strict=True)
    }
    return pd.DataFrame(labels | {x: means[x].values[wanted] for x in _COLUMNS if x in means})


def _notes(name: str, means: "Dataset", count: int) -> Iterator[str]:
    shown, held = _is_shown(means), means.variables
    total = int(shown.sum())
    if short := int((shown & held["incomplete"].values).sum()):
        lack = f"lack some of the {count} seeds" if count > 1 else "are missing"
        yield f"{name}: {short} of {total} points {lack}."
    if "upper" in means and (wide := int((held["upper"].values > held["lower"].values).sum())):
        yield f"{name}: {wide} of {total} points are only brackets."


def _notes_on_pieces(stored: "Dataset", names: list[str]) -> list[str]:
    notes = []
    for name in names:
        measure = quantities.measure_of(stored, name)
        failures = stored.variables.get(f"{measure}_failure")
        if failures is not None and len(texts := failures.values[failures.values != ""]):
            notes.append(
                f"{measure}: {len(texts)} pieces failed, which may bias the mean of the others. "
                f"The first: {texts[0]}"
            )
        has_own = f"{name}_error" in stored or f"{name}_upper" in stored
        if not has_own and measure and (stored.get(f"{measure}_error", np.zeros(1)) > 0).any():
            notes.append(f"{name}: the errors leave out that of {measure}, of which it is a part.")
    return list(dict.fromkeys(notes))
