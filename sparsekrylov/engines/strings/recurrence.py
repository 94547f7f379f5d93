"""The three-term recurrence of i [H, .] on Pauli strings, with the error of each coefficient.

On strings, i [H, .] is real and antisymmetric, so b_(n+1) O_(n+1) = i [H, O_n] + b_n O_(n-1). Each
rounding error is as local as its string, and the recurrence stays accurate without
reorthogonalisation until the extreme frequencies of a finite system converge.

A perturbed run, with a few times the rounding, goes along and gives the errors. The step is fused
rather than built from sums and products of vectors: both runs share each look-up of a string, and
the new vector is summed in the place that already holds O_(n-1).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from sparsekrylov import progress
from sparsekrylov.engines.strings.exact import ExactRecurrence
from sparsekrylov.engines.strings.terms import Problem, Terms
from sparsekrylov.engines.strings.vectors import Vectors
from sparsekrylov.linalg.storage import EPS

# The error is this many times the largest relative distance so far between the two runs. Their
# errors are of one size, so they can be close by chance. More noise would be a worse guard, since
# the error of a run that loses orthogonality is quadratic in its noise.
SAFETY = 30
_INPUT_SAFETY = 10  # the same for a run on other couplings, whose effect is linear
_LOST = 0.1 / SAFETY  # a relative distance past which the runs say nothing about the truth
_LEAST_ERROR = 1e-11  # relative. Nearer to rounding, the distance of the runs is too erratic.
_RESIDUE = 1e-10  # of the largest b. A smaller b on which the runs disagree is rounding alone.
# A coefficient this far under the largest is what a cancellation left. It magnifies all rounding so
# far, some of which both runs share, so from then on their distance counts for more.
_NEARLY_CLOSED, _CAUTION = 1e-3, 10
_SUSPECT = 1e-10  # a relative distance past which floats may miss the end of the Krylov space
_CHECKED_STRINGS = 10_000  # the most for which exact arithmetic then looks for that end


@dataclass(frozen=True)
class Step:
    """A coefficient, its absolute error, its value in the perturbed run, and the strings stored.

    A quantity made from the coefficients has an error of `SAFETY` times its change in that run.
    """

    b: float
    error: float
    perturbed: float
    strings: int


def steps(
    H: Terms, O: Terms, *, summed: bool = False, memory_limit: float | None = None
) -> Iterator[Step]:
    """b_1, b_2 and so on, each computed when it is asked for, until the Krylov space closes.

    A step that would not fit in memory raises MemoryError before it allocates. Once orthogonality
    is lost the errors are as large as the coefficients. The end is then still found if the operator
    has few strings; otherwise the sequence goes on past it, and the caller must know the grade.
    """
    return _steps(Problem.read(H, O, summed), memory_limit)


def coefficients(
    H: Terms, O: Terms, count: int, *, summed: bool = False, memory_limit: float | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """b_1 to b_count, their errors and the perturbed run's. Fewer if the Krylov space closes.

    >>> H = {(((0,), "Z"), ((1,), "Z")): 1, (((0,), "X"),): -1.05, (((0,), "Z"),): 0.5}
    >>> coefficients(H, {(((0,), "Z"),): 1}, 3, summed=True)[0].round(6).tolist()
    [2.1, 3.0, 3.819249]
    """
    found = islice(steps(H, O, summed=summed, memory_limit=memory_limit), count)
    rows = [(step.b, step.error, step.perturbed) for step in progress.track(found, "Lanczos")]
    b, errors, perturbed = np.reshape(rows, (-1, 3)).T
    return b, errors, perturbed


def with_input_errors(run: Iterator[Step], other: Iterator[Step]) -> Iterator[Step]:
    """The steps of a `run`, whose errors also cover an `other` on slightly different couplings."""
    distance = 0.0
    for step in run:
        moved = next(other, None)
        distance = max(distance, abs(moved.b / step.b - 1) if moved else 1)
        yield replace(step, error=max(step.error, _INPUT_SAFETY * distance * step.b))


def _steps(problem: Problem, memory_limit: float | None) -> Iterator[Step]:
    scaled, unit = problem.in_units()
    vectors, exact = Vectors(scaled, memory_limit), None
    earlier, b = np.ones(2), np.sqrt(vectors.squares)  # the norms of the two vectors
    distance, largest, magnified, caution = 0.0, 0.0, EPS, 1
    while True:
        vectors.step(1 / b, b / earlier)
        earlier, b = b, np.sqrt(vectors.squares)
        if not b.all():
            return
        change, largest = abs(b[1] / b[0] - 1), max(largest, b[0])
        if change > _LOST and b[0] < _RESIDUE * largest:
            return
        if b[0] < _NEARLY_CLOSED * largest:
            magnified, caution = magnified * largest / b[0], _CAUTION
        distance = max(distance, caution * change, magnified)
        if distance > _SUSPECT:
            exact = exact or ExactRecurrence(problem, _CHECKED_STRINGS, memory_limit)
            if exact.vanishes(vectors.steps):
                return
        error = max(SAFETY * distance, _LEAST_ERROR) * b[0] if distance < _LOST else largest
        yield Step(float(unit * b[0]), float(unit * error), float(unit * b[1]), len(vectors))
