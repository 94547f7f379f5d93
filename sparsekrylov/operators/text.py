"""Pauli strings as text: sums that are written out, and lists of all strings up to a weight."""

import math
import re
from collections.abc import Mapping
from itertools import chain, combinations, product
from typing import Any

from sparsekrylov import arguments

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?j?"
# A minus sign directly after a letter or a comma belongs to a site of a lattice, as in "Z0,-1".
_STRING = r"(?:[^+-]|(?:(?<=[IXYZ_,])|(?<=,\s))-(?=[0-9]))*"
_TERM = re.compile(rf"\s*([+-]?)\s*({_NUMBER})?[\s*]*({_STRING})", re.IGNORECASE)
_MOST_STRINGS = 10**6  # in a list, which then takes about a second to write


def written_terms(terms: str | Mapping[str, Any], name: str) -> list[tuple[str, Any]]:
    """The strings and coefficients of a mapping, or of a text such as "Z0 + 0.5 X1"."""
    if not isinstance(terms, str):
        return list(terms.items())
    found = []
    for sign, number, string in _TERM.findall(terms)[:-1] or [("", "", "")]:
        if not string.strip():
            raise ValueError(
                f"{name} must be a Pauli string such as 'X0 X1', or a sum such as 'Z0 + 0.5 X1'; "
                f"got {terms!r}"
            )
        value = complex(sign + (number or "1"))
        found.append((string.strip(), value if value.imag else value.real))
    return found


def pauli_strings(sites: Any, max_weight: int, letters: str = "XYZ") -> list[str]:
    """All Pauli strings that act on 1 to `max_weight` of the `sites`, the lightest first.

    `sites` is a number of qubits, or a list of sites. There are sum_w C(n, w) 3^w strings, or fewer
    with fewer `letters`. The list goes wherever several observables go, as for a readout.

    >>> pauli_strings(2, 2, letters="XZ")
    ['X0', 'Z0', 'X1', 'Z1', 'X0 X1', 'X0 Z1', 'Z0 X1', 'Z0 Z1']
    """
    if hasattr(sites, "__len__"):
        places: Any = sorted(arguments.sites(sites, "sites", _MOST_STRINGS))
    else:
        places = range(arguments.integer(sites, "sites"))
    known = isinstance(letters, str) and set(letters) <= set("XYZ")
    if not known or not 0 < len(letters) == len(set(letters)):
        raise ValueError(f"letters must be some of X, Y and Z, as in 'XZ', got {letters!r}")
    weights, count = range(1, min(arguments.integer(max_weight, "max_weight"), len(places)) + 1), 0
    for weight in weights:
        if (
            count := count + math.comb(len(places), weight) * len(letters) ** weight
        ) > _MOST_STRINGS:
            raise MemoryError(
                f"{len(places)} sites have {count:,} Pauli strings up to weight {weight}; "
                f"the limit is {_MOST_STRINGS:,}"
            )
    factors = [[f"{letter}{site}" for letter in letters] for site in places]
    words = (product(*where) for weight in weights for where in combinations(factors, weight))
    return list(map(" ".join, chain.from_iterable(words)))
