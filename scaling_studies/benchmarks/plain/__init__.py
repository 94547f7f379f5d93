"""The NumPy and SciPy scripts that a good physicist would write in place of each function.

They check nothing, and estimate no error. H is a QuSpin operator, and O a string or an array.
To keep the table short, some work is skipped, and the time that it would take goes to `spared`.
"""

import time
from functools import wraps

_LARGE = 0.5  # seconds; shorter steps are simply repeated
spared = []
known = {}


def shared(function):
    """A long step that many scripts have in common is done once, and charged to each."""

    @wraps(function)
    def once(*arguments):
        key = function, *map(id, arguments)
        if key in known:
            spared.append(known[key][1])
            return known[key][0]
        start, before = time.perf_counter(), sum(spared)
        answer = function(*arguments)
        seconds = time.perf_counter() - start + sum(spared) - before
        if seconds > _LARGE:
            known[key] = answer, seconds, arguments
        return answer

    return once


def first(count, steps):
    """The first few of a loop's equal steps. Their time is scaled up to that of all."""
    start = time.perf_counter()
    yield from steps[:count]
    spared.append((time.perf_counter() - start) * max(len(steps) / count - 1, 0))
