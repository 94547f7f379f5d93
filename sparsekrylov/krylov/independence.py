"""Linear relations that observables have before any evolution."""

from collections.abc import Callable, Sequence

import numpy as np

from sparsekrylov import memory
from sparsekrylov.dynamics.system import System
from sparsekrylov.engines.algorithm_one import UNCAPPED, Bracket
from sparsekrylov.engines.capabilities import CertifiesGrade, Engine
from sparsekrylov.engines.chooser import certified_grade, way_to_close
from sparsekrylov.engines.strings import joint
from sparsekrylov.linalg.gram_schmidt import Basis
from sparsekrylov.operators.operator import Operator
from sparsekrylov.result import Count

_STATE_BYTES = 100.0  # for each observable and each entry of a state, while they are compared
_ROUNDINGS = 100  # of an operator's image on one vector, under which it counts as dependent


class ObservableSet:
    """Observables whose dimensions are counted up to `limit`. Engines get the independent ones."""

    def __init__(self, system: System, observables: Sequence[Operator], limit: int) -> None:
        self._system, self._ceilings = system, ceilings(system, observables)
        self.members = np.flatnonzero(self._ceilings)
        self.independent = [observables[k] for k in self.members.tolist()]
        self.caps = np.minimum(self._ceilings[self.members], limit)

    def count(self, engine: Engine, found: Bracket, certify: bool) -> Count:
        """What the engine found. With `certify`, exact arithmetic replaces it where cheap."""
        method, resolution, advice = engine.method, engine.resolution, ""
        if certify and len(self.caps) == 1 and found.lower[0] < self.caps[0]:
            subject = self._system, self.independent[0]
            bounds = int(found.lower[0]), int(found.upper[0])
            if not isinstance(engine, CertifiesGrade):
                exact = certified_grade(*subject, int(self.caps[0]), *bounds)
                if exact is not None:
                    bounds = exact.lower, min(exact.upper, UNCAPPED)
                    method, resolution = exact.method, exact.resolution
            found, advice = Bracket(*np.reshape(bounds, (2, 1))), way_to_close(*subject, *bounds)
        lower, upper = np.zeros((2, len(self._ceilings)), np.int64)
        upper[self.members] = np.maximum(found.upper, 1)
        upper = np.minimum(upper, self._ceilings)
        lower[self.members] = np.clip(found.lower, 1, self.caps)
        return Count.between(lower, upper, method, resolution, advice)


def ceilings(system: System, observables: Sequence[Operator]) -> np.ndarray:
    """The most that each observable can add to the space of those before it.

    That is 0 for a combination of them, and 1 if it differs from such a combination by a conserved
    quantity, as the last Z does when the magnetisation is conserved.
    """
    if len(observables) == 1:
        return np.array([UNCAPPED])
    states = _STATE_BYTES * len(observables) * 2.0 ** min(system.qubits, 64)
    if "strings" in system.engines and not memory.fits(states):
        strings = [O.strings for O in observables if O.strings is not None]
        if system.strings is not None and len(strings) == len(observables):
            return joint.ceilings(system.strings, strings)
    H, size = system.generator, system.dimension
    rounding = max(O.rounding for O in observables)

    def images(x: np.ndarray) -> list[np.ndarray]:
        return [O.apply(x, scale=1 / O.norm) for O in observables]

    def commutators(x: np.ndarray) -> list[np.ndarray]:
        pairs = zip(images(x), images(H.apply(x)), strict=True)
        return [H.apply(Ox, OHx, 1 / scale, keep=-1 / scale) for Ox, OHx in pairs]

    scale = system.norm_bound or 1
    memory.require(_STATE_BYTES * len(observables) * size, "comparing the observables")
    new = _independent(images, size, rounding)
    if not system.keeps_norms:  # what commutes with H may still decay
        return np.where(new, UNCAPPED, 0)
    evolving = _independent(commutators, size, max(rounding, H.rounding))
    return np.where(new, np.where(evolving, UNCAPPED, 1), 0)


def _independent(
    act: Callable[[np.ndarray], list[np.ndarray]], dimension: int, rounding: float
) -> np.ndarray:
    """Which operators are independent of those before, judged by their action on random vectors.

    As many vectors as there are operators tell any such set apart; the first mostly does.
    """
    rng = np.random.default_rng(0)
    R: list[np.ndarray] = []  # the triangular factor of the images so far
    probes = 0
    while True:
        images = np.vstack(act(rng.standard_normal((1, dimension)) + 0j)).view(float).T
        R, probes = [np.asarray(np.linalg.qr(np.vstack([*R, images]), mode="r"))], probes + 1
        (length, count), error = R[0].shape, _ROUNDINGS * rounding * np.sqrt(probes)
        new = np.array(list(Basis(length, count + 1).extend(R[0].T, error))) > error
        if new.all() or probes > count:
            return new
