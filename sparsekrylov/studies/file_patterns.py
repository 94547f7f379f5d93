"""File names with fields, such as H{qubits}_{seed:03d}.npz."""

import glob
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from sparsekrylov.operators.files import names_a_file, split_name

_FIELD = re.compile(r"\{(\w+)(?::([^{}]*))?\}")  # a name, and perhaps a format
_PIECES = re.compile(r"(\{\w+(?::[^{}]*)?\}|[*?])")
_WILDCARDS = {"*": r"[^/\\]*?", "?": r"[^/\\]"}
_WHOLE = ("qubits", "seed")


def is_file(value: Any) -> bool:
    return isinstance(value, Path) or (isinstance(value, str) and names_a_file(value))


def fields(pattern: Any) -> list[str]:
    """Their names, if `pattern` names a file at all."""
    return [name for name, _ in _FIELD.findall(str(pattern))] if is_file(pattern) else []


def find_file(folder: Path, pattern: str, labels: Mapping[str, Any]) -> Path:
    """The file that has these `labels` in its fields."""
    template = _FIELD.sub("%s", pattern.replace("%", "%%"))
    spelt = (_spellings(labels[name], spec) for name, spec in _FIELD.findall(pattern))
    names = dict.fromkeys(template % texts for texts in product(*spelt))
    paths = [folder / Path(name).expanduser() for name in names]
    present = [path for path in paths if split_name(path)[0].exists()]
    if len(present) > 1:
        raise ValueError(
            f"{pattern} fits both {present[0]} and {present[1]}; "
            "remove one, or give the field a format, as in {h:.1f}"
        )
    return (present or paths)[0]


def matching_files(pattern: str) -> dict[Path, dict[str, str]]:
    """The files that fit a pattern of fields, * and ?, each with the text in its fields."""
    file, array = split_name(pattern)
    wildcards, expression, seen = "", "", set()
    for k, piece in enumerate(_PIECES.split(str(file.expanduser()))):
        field = _FIELD.fullmatch(piece) if k % 2 else None
        wildcards += "*" if field else piece if k % 2 else glob.escape(piece)
        if not field:
            expression += _WILDCARDS[piece] if k % 2 else re.escape(piece)
        elif (name := field[1]) in seen:
            expression += f"(?P=_{name})"
        else:
            expression += rf"(?P<_{name}>\d+)" if name in _WHOLE else rf"(?P<_{name}>[^/\\]+?)"
            seen.add(name)
    found = (re.fullmatch(expression, x) for x in glob.glob(wildcards))  # noqa: PTH207
    return {
        Path(match[0] + f":{array}" * bool(array)): {name: match[f"_{name}"] for name in seen}
        for match in found
        if match and Path(match[0]).is_file()
    }


def _spellings(label: Any, spec: str) -> list[str]:
    """How a file's name may write `label`. An axis does not tell 1 from 1.0."""
    if isinstance(label, str) and spec[-1:] in tuple("defg"):  # as it stood in another file's name
        with suppress(ValueError):
            label = float(label)
    if isinstance(label, bool) or not isinstance(label, int | float):
        return [format(label, spec)]
    whole = label == int(label)
    if not spec:
        return [str(int(label)), f"{int(label)}.0", str(float(label))] if whole else [str(label)]
    with suppress(ValueError):
        text = format(int(label) if whole else label, spec)
        if float(text) == float(label):
            return [text]
    raise ValueError(f"the format {spec!r} in a file's name cannot write {label} exactly")
