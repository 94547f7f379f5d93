"""The strings engine: every measure that follows from the Lanczos chains of observables.

The recurrence on Pauli strings is that of Viswanath and Mueller's recursion method, as Parker, Cao,
Avdoshkin, Scaffidi and Altman use it (Phys. Rev. X 9, 041017 (2019)). The number of strings grows
exponentially, so memory decides how many coefficients there are, and with that the longest time.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from itertools import islice
from typing import Any

import numpy as np

from sparsekrylov import costs, memory, progress
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.system import System
from sparsekrylov.engines import coefficients
from sparsekrylov.engines.algorithm_one import UNCAPPED, Bracket
from sparsekrylov.engines.capabilities import (
    CertifiesGrade,
    Certify,
    Correlates,
    FallsShort,
    FindsCoefficients,
    FindsDimensions,
    FindsRate,
)
from sparsekrylov.engines.coefficients import Coefficients, relative_error
from sparsekrylov.engines.strings import joint, truncation
from sparsekrylov.engines.strings.estimate import estimate, most_steps, trial
from sparsekrylov.engines.strings.exact import step_seconds
from sparsekrylov.engines.strings.grade import generic_grade
from sparsekrylov.engines.strings.recurrence import SAFETY, Step, steps, with_input_errors
from sparsekrylov.engines.strings.sparse import FEWER
from sparsekrylov.engines.strings.terms import Problem
from sparsekrylov.linalg.jacobi import Chain
from sparsekrylov.operators.pauli import Strings

_BEYOND_STATES = 24  # qubits, above which `auto` takes strings for more than Lanczos chains
_WHOLE_COUNT = 10  # qubits, up to which a count with no cap goes on to its end
# Seconds that are spent on what is not asked for outright (more digits, or a count that cannot
# reach its cap), and the most that a count is given to reach its cap.
_BRIEF, _PATIENT = 5.0, 600.0
_CHECKING = 0.3  # seconds for which a count at generic couplings is compared with floating point
_PLAIN_STEPS = 8  # the cost of commutators with no use of symmetry, over that of coefficients
_RESIDUES = 1.5  # the time of a step modulo a prime, over that of one in floating point
_BLURRED = 1e-9  # the share of a small coupling that a matrix may have lost before it shows
_TRIAL = 12  # coefficients that take milliseconds, and show how the later ones will grow
_ORTHOGONAL = 300  # steps, by which a system small enough to diagonalise has lost orthogonality


class PauliStrings(FindsCoefficients, Correlates, FindsDimensions, CertifiesGrade, FindsRate):
    method, accuracy, accurate_steps = "strings", 3e-10, _ORTHOGONAL
    options = ("packets",)
    takes_pairs = False

    def __init__(self, system: System, observables: Sequence[Any], packets: bool = False) -> None:
        """A job that follows wave `packets` takes longer to price."""
        self.system, self.observables = system, observables
        self.least_seconds = costs.STRING_PACKET_TRIAL if packets else costs.STRING_TRIAL

    def volunteers(self, capabilities: tuple[type, ...]) -> bool:
        chains = capabilities == (FindsCoefficients,)
        return chains or self.system.qubits > _BEYOND_STATES

    @cached_property
    def applies(self) -> bool:
        return all(each.strings is not None for each in (self.system, *self.observables))

    @cached_property
    def _each(self) -> list["PauliStrings"]:
        """An engine for each observable alone."""
        several = len(self.observables) > 1
        return [PauliStrings(self.system, [O]) for O in self.observables] if several else [self]

    # Lanczos coefficients

    def coefficients(self, count: int, certify: Certify) -> Coefficients:
        found = self.leading_coefficients(count)
        exact = certify(found.lower, found.upper) if found.determined is not None else None
        return found.with_grade(exact)

    def leading_coefficients(self, count: int, dimension: int = 1) -> Coefficients:
        found = self._grow(min(count, self._allowed - 1))
        if found.lower == found.upper < self._allowed:  # unless the next is merely very small
            exact = generic_grade(*self._operands, found.upper + 1, _PATIENT)
            if not exact.closed or exact.count > found.upper:
                return replace(found, upper=self._allowed, determined=found.lower - 1)
        return found

    def coefficients_cost(self, count: int) -> Cost:
        if not self.applies:
            return Cost(math.inf, 0, unasked=False)
        H, O = self._operands
        cost = estimate(H.terms, O.terms, min(count, self._allowed - 1), summed=O.summed)
        return replace(cost, advice=FEWER)

    def packet_coefficients(self, longest: float, certify: Certify) -> Coefficients:
        return self._until_converged(longest, truncation.change_of_packet)

    def packet_cost(self, longest: float) -> Cost:
        return self._convergence_cost(longest, truncation.change_of_packet)

    # What follows from them

    def rate(self) -> float:
        return float(self._grow(1).chain.b.sum())

    def correlation(self, k: int, l: int, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The amplitude that stays on the chain's first site.

        That stays accurate when the recurrence loses orthogonality (Druskin, Greenbaum and
        Knizhnerman, SIAM J. Sci. Comput. 19, 38 (1998)), so here it goes on.
        """
        if k != l:
            raise FallsShort("method='strings' gives no correlation between two observables")
        longest = times.max(initial=0)
        found = self._each[k]._until_converged(longest, truncation.change_of_return, go_on=True)
        values, *others = (x.return_amplitude(times).real for x in (found.chain, *found.perturbed))
        change = np.max(np.abs(np.subtract(others, values)), axis=0)
        return values, relative_error(np.maximum.accumulate(change))

    def correlation_cost(self, count: int, longest: float) -> Cost:
        change = truncation.change_of_return
        return reduce(Cost.after, (each._convergence_cost(longest, change) for each in self._each))

    # The grade

    def dimensions(self, caps: np.ndarray) -> Bracket:
        cap = min(int(caps[0]), self._allowed)
        if len(caps) > 1:
            observables = [each._operands[1] for each in self._each]
            seconds = [each._joint_seconds(caps) for each in self._each]
            found = joint.dimensions(self._operands[0], observables, caps, seconds)
            return Bracket(found.lower, np.minimum(found.upper, self._allowed))
        return self._count(cap, self._counting_seconds(cap), lambda: self._rounded_count(cap))

    def dimensions_cost(self, caps: np.ndarray) -> Cost:
        if len(caps) > 1:
            if not self.applies:
                return Cost(math.inf, 0, unasked=False)
            cost = reduce(Cost.after, (each._joint_cost(caps) for each in self._each))
            size = cost.bytes + joint.sketches_bytes(caps)
            return Cost(cost.seconds, size, spare=size)  # it stops where memory does
        cap = min(int(caps[0]), self._allowed)
        steps = cap + cap % 2  # moments show a dimension only in pairs
        whole, seconds = self.coefficients_cost(steps), self._counting_seconds(cap)
        if caps[0] == UNCAPPED and not memory.fits(whole.bytes):  # such a count cannot end
            return replace(whole, spare=0, advice="max_dimension asks for a lower bound alone")
        if seconds == math.inf:
            return replace(whole, seconds=_RESIDUES * whole.seconds)
        size = self.coefficients_cost(min(steps, self._most_coefficients(seconds))).bytes
        return Cost(min(seconds, whole.seconds), size, spare=size)

    def certify(self, lower: int, upper: int, cap: int, seconds: float) -> Bracket | None:
        """Only a count in doubt is repeated, since this needs H's terms."""
        if lower >= upper or lower * step_seconds(lower / 2, 1) > seconds or not self.applies:
            return None
        return self._count(min(cap, upper), seconds, lambda: 1)

    def certifying_seconds(self, grade: int) -> float | None:
        if not self.applies or not generic_grade(*self._operands, 1, math.inf).generic:
            return None
        return 2 * grade * step_seconds(grade, len(self._operands[0].terms))

    def _count(self, cap: int, seconds: float, otherwise: Callable[[], int]) -> Bracket:
        """`otherwise` gives a lower bound for couplings that may be special."""
        found = generic_grade(*self._operands, cap, seconds)
        upper = found.count if found.closed else self._allowed
        lower = found.count if found.generic else min(otherwise(), upper)
        if found.generic and found.presumed:  # a relation that went unseen may end the chain sooner
            run = self._grow(min(lower - 1, self._most_coefficients(_CHECKING)))
            lower = min(lower, run.upper)
        return Bracket(np.array([lower]), np.array([upper]))

    def _rounded_count(self, cap: int) -> int:
        count = min(cap, self._most_coefficients(_BRIEF))
        return self.leading_coefficients(count).lower

    def _joint_seconds(self, caps: np.ndarray) -> float:
        """For this observable's commutators: enough to reach the caps, if all can afford that."""
        cost = self.coefficients_cost(min(int(caps.max()), joint.MOST_SNAPSHOTS // len(caps)))
        seconds, share = _PLAIN_STEPS * cost.seconds, 1 / len(caps)
        affordable = seconds < share * _PATIENT and memory.fits(_PLAIN_STEPS * cost.bytes)
        return share * _BRIEF + (seconds if affordable else 0)

    def _joint_cost(self, caps: np.ndarray) -> Cost:
        """Of those commutators, which store a string and each of its mirror images."""
        (H, O), most = self._operands, self._joint_seconds(caps)
        images = len(Problem.read(H.terms, O.terms, O.summed).symmetries)
        steps = min(int(caps.max()) - 1, self._most_coefficients(most / images))
        cost = self.coefficients_cost(steps)
        seconds = _RESIDUES * images * cost.seconds if steps == caps.max() - 1 else most
        return Cost(min(seconds, most), images * cost.bytes)

    def _counting_seconds(self, cap: int) -> float:
        cost = self.coefficients_cost(cap)
        reaches_cap = cost.seconds < _PATIENT and memory.fits(cost.least_bytes)
        return math.inf if reaches_cap or self.system.qubits <= _WHOLE_COUNT else _BRIEF

    # Running the recurrence

    @cached_property
    def _operands(self) -> tuple[Strings, Strings]:
        """H and the first observable."""
        H, O = self.system.strings, self.observables[0].strings
        if H is None or O is None:
            raise ValueError(
                f"method='strings' needs {'H' if H is None else 'the observable'} to be a sum of "
                "few Pauli strings on the whole space of qubits; use another method"
            )
        return H, O

    @cached_property
    def _allowed(self) -> int:
        """D levels have at most D^2 - D + 1 differences."""
        size = 2 ** min(self.system.qubits, 64)
        return min(round(size) ** 2 - round(size) + 1, UNCAPPED)

    def _steps(self, go_on: bool, goal: int) -> Iterator[Step]:
        H, O = self._operands
        run = steps(H.terms, O.terms, summed=O.summed, go_on=go_on, goal=goal)
        if H.error < _BLURRED * H.smallest_scale and O.error < _BLURRED * O.smallest_scale:
            return run
        return with_input_errors(run, steps(_within_error(H), _within_error(O), summed=O.summed))

    def _grow(
        self, count: int, enough: Callable[[list[Step]], bool] | None = None, go_on: bool = False
    ) -> Coefficients:
        """Up to `count` coefficients: fewer if they end, or are `enough`.

        They also stop where they are lost to rounding, unless they are to `go_on`.
        """
        found: list[Step] = []
        ended, determined = count > 0, None
        run = self._steps(go_on, 0 if enough else count)
        for step in progress.track(islice(run, count), "Lanczos"):
            if step.error >= step.b and not go_on:
                ended, determined = False, len(found)
                break
            found.append(step)
            if len(found) == count or (enough and enough(found)):
                ended = False
                break
        b, errors, perturbed = np.reshape([(x.b, x.error, x.perturbed) for x in found], (-1, 3)).T
        if (errors < b).all() and (ended or not go_on):
            perturbed = b + SAFETY / coefficients.SAFETY * (perturbed - b)  # to the usual scale
        a, size = np.zeros(len(b) + 1), len(b) + 1
        upper = size if ended else self._allowed
        width = self.system.width_bound
        return Coefficients(
            Chain(a, b), [Chain(a, perturbed)], width, size, upper, determined, errors=errors
        )

    def _until_converged(
        self, time: float, change: truncation.Change, go_on: bool = False
    ) -> Coefficients:
        """As many coefficients as it takes for the last few to make no `change` at this time."""
        most, easy, check_at = self._most_coefficients(), self._most_coefficients(_BRIEF), 1

        def enough(found: list[Step]) -> bool:
            nonlocal check_at
            if len(found) < check_at:
                return False
            check_at, b = len(found) + 1 + len(found) // 50, np.array([x.b for x in found])
            if len(b) >= _TRIAL and found[-1].strings > truncation.MANY_STRINGS:
                truncation.require_reach(b, most, time, change)
            return change(b, time) < truncation.tolerance(len(b), easy)

        found = self._grow(most, enough, go_on)
        if found.lower == found.upper:
            return found
        truncation.require_reach(found.chain.b, 0, time, change)
        shorter = found.perturbed[0].cut(max(len(found.chain.b) - truncation.LAST, 0))
        return replace(found, perturbed=[shorter], determined=None, cut_short=True)

    def _convergence_cost(self, time: float, change: truncation.Change) -> Cost:
        """A time that is out of reach is no shortage of memory, and the run names it."""
        if not self.applies:
            return Cost(math.inf, 0, unasked=False)
        first = self.leading_coefficients(min(_TRIAL, self._most_coefficients(0.05)))
        count, most = len(first.chain.b), self._most_coefficients()
        if first.lower < first.upper:
            easy = self._most_coefficients(_BRIEF)
            count = truncation.coefficients_needed(first.chain.b, most, easy, time, change)
        cost = self.coefficients_cost(count) if count <= most else self._price(most)
        return replace(cost, spare=cost.bytes, fallback=count > min(most, _ORTHOGONAL))

    def _most_coefficients(self, seconds: float = math.inf) -> int:
        """That fit in memory, and in so many seconds."""
        return min(self._allowed - 1, most_steps(self._price, seconds))

    @cached_property
    def _price(self) -> Callable[[int], Cost]:
        H, O = self._operands
        return trial(H.terms, O.terms, O.summed)


def _within_error(operator: Strings) -> dict[Any, float]:
    """The terms as another rounding of their matrix might have left them."""
    changes = operator.error * np.random.default_rng(0).uniform(-1, 1, len(operator.terms))
    return dict(zip(operator.terms, np.add(changes, [*operator.terms.values()]), strict=True))
