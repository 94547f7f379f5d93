"""Variables and axes share one namespace. Who holds which name, and what it names."""

from collections.abc import Iterable

# Measures may share an axis of labels, or one that counts, but no axis is of both kinds.
VARIABLE, LABELS, COUNT, PARAMETER = "variable", "labels", "count", "parameter"
SKETCH = "hamiltonian_sketch"
Claim = tuple[str, str]  # a name and its kind
Holders = dict[str, tuple[str, str]]  # a name -> its kind and who holds it


def of_model(axes: Iterable[str]) -> Holders:
    claims = [(SKETCH, VARIABLE), ("sketch", PARAMETER), *((axis, PARAMETER) for axis in axes)]
    return granted({}, claims, "the model")


def granted(holders: Holders, claims: Iterable[Claim], owner: str) -> Holders:
    """`holders` with the `claims` of `owner`, or a ValueError."""
    holders = dict(holders)
    for name, kind in claims:
        held, other = holders.get(name, ("", ""))
        if held and (held != kind or kind not in (LABELS, COUNT)):
            raise ValueError(
                f"{_use(kind, owner)} and {_use(held, other)} both need the name {name}; rename one"
            )
        holders.setdefault(name, (kind, owner))
    return holders


def _use(kind: str, owner: str) -> str:
    return f"{'a variable' if kind == VARIABLE else 'an axis'} of {owner}"
