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
# With so few strings, two more runs join at the first distance. The largest of three distances is
# rarely small by chance, and counts for less by the second number.
_SECOND_OPINION, _THREE_DISTANCES = 1e-12, 5
_OTHER_UNIT = 0.5**0.5  # of energy, in which those runs round differently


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
    H: Terms,
    O: Terms,
    *,
    summed: bool = False,
    memory_limit: float | None = None,
    go_on: bool = False,
    goal: int = 0,
) -> Iterator[Step]:
    """b_1, b_2 and so on, each computed when it is asked for, until the Krylov space closes.

    A step that would not fit in memory raises MemoryError before it allocates, and so does one
    from which it is clear that coefficient `goal` would not. Once orthogonality is lost the errors
    are as large as the coefficients. The end is then still found if the operator has few strings.
    Otherwise, or with `go_on`, the sequence goes on past it.

    >>> H = {(((0,), "Z"), ((1,), "Z")): 1, (((0,), "X"),): -1.05, (((0,), "Z"),): 0.5}
    >>> next(steps(H, {(((0,), "Z"),): 1}, summed=True)).b
    2.1
    """
    return _steps(Problem.read(H, O, summed), memory_limit, go_on, goal)


def with_input_errors(run: Iterator[Step], other: Iterator[Step]) -> Iterator[Step]:
    """The steps of a `run`, whose errors also cover an `other` on slightly different couplings."""
    distance = 0.0
    for step in run:
        moved = next(other, None)
        distance = max(distance, abs(moved.b / step.b - 1) if moved else 1)
        yield replace(step, error=max(step.error, _INPUT_SAFETY * distance * step.b))


def _steps(problem: Problem, memory_limit: float | None, go_on: bool, goal: int) -> Iterator[Step]:
    scaled, unit = problem.in_units()
    vectors, exact = Vectors(scaled, memory_limit, goal), None
    earlier, b = np.ones(2), np.sqrt(vectors.squares)  # the norms of the two vectors
    others: Iterator[np.ndarray] | None = None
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
        if change > _SECOND_OPINION and len(vectors) <= _CHECKED_STRINGS and not go_on:
            others = others or islice(_rescaled(scaled, memory_limit), vectors.steps - 1, None)
        if others:
            moved = np.abs(next(others, np.zeros(2)) / b[0] - 1).max()
            change = max(change, moved) / _THREE_DISTANCES
            others = others if len(vectors) <= _CHECKED_STRINGS else None
        distance = max(distance, caution * change, magnified)
        if distance > _SUSPECT and not (go_on and distance >= _LOST):
            exact = exact or ExactRecurrence(problem, _CHECKED_STRINGS, memory_limit)
            if exact.vanishes(vectors.steps):
                return
        error = max(SAFETY * distance, _LEAST_ERROR) * b[0] if distance < _LOST else largest
        yield Step(float(unit * b[0]), float(unit * error), float(unit * b[1]), len(vectors))


def _rescaled(problem: Problem, memory_limit: float | None) -> Iterator[np.ndarray]:
    """The coefficients of both runs again, with other rounding errors."""
    vectors = Vectors(problem, memory_limit)
    earlier, b = np.ones(2), np.sqrt(vectors.squares)
    while b.all():
        vectors.step(_OTHER_UNIT / b, b / earlier)
        earlier, b = b, np.sqrt(vectors.squares)
        yield b / _OTHER_UNIT
