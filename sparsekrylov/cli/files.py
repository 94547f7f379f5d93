"""The user's own Hamiltonians: files, folders and patterns."""

import re
from dataclasses import dataclass
from pathlib import Path

from sparsekrylov.operators.files import names_a_file, split_name
from sparsekrylov.studies import file_patterns


@dataclass(frozen=True)
class MatrixFile:
    """`fields` are the parts of its name that a pattern gave names to, such as {qubits}."""

    path: Path
    fields: dict[str, str]


def is_plain(given: Path) -> bool:
    """Whether it names one file, and is neither a folder nor a pattern."""
    file = split_name(given)[0].expanduser()
    return file.is_file() or not (file.is_dir() or re.search(r"[*?]|\{\w+.*\}", str(file)))


def hamiltonians(given: list[Path], observables: list[str]) -> list[MatrixFile]:
    """In the order given, and by the numbers in their names within a folder or a pattern.

    The files of the `observables` may lie among them, and are left out.
    """
    found: dict[Path, dict[str, str]] = {}
    others = {
        path.resolve()
        for name in filter(names_a_file, observables)
        for path in file_patterns.matching_files(name)
    }
    for each in given:
        if is_plain(each):
            found.setdefault(each, {})
            continue
        if (folder := each.expanduser()).is_dir():
            visible = (x for x in folder.iterdir() if x.is_file() and x.name[0] != ".")
            matches: dict[Path, dict[str, str]] = {x: {} for x in visible if names_a_file(x.name)}
        else:
            matches = file_patterns.matching_files(str(each))
        paths = sorted((x for x in matches if x.resolve() not in others), key=_by_numbers)
        if not paths:
            raise ValueError(f"--hamiltonian {each} finds no matrix file")
        found |= {path: matches[path] for path in paths}
    return [MatrixFile(path, fields) for path, fields in found.items()]


def one(given: Path) -> MatrixFile:
    first, *others = hamiltonians([given], [])
    if others:
        raise ValueError(f"--hamiltonian {given} finds {len(others) + 1} files; give one")
    return first


def _by_numbers(path: Path) -> list[str | float]:
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", str(path))
    return [float(part) if k % 2 else part for k, part in enumerate(parts)]
