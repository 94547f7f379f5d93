"""Linear relations that observables have before any evolution."""

from collections.abc import Callable, Sequence

import numpy as np

from sparsekrylov import memory
from sparsekrylov.engines.engine import UNCAPPED
from sparsekrylov.engines.gram_schmidt import Basis
from sparsekrylov.engines.system import System
from sparsekrylov.operators.operator import Operator


def ceilings(system: System, observables: Sequence[Operator]) -> np.ndarray:
    """The most that each observable can add to the space of those before it.

    That is 0 for a combination of them, and 1 if it differs from such a combination by a conserved
    quantity, as the last Z does when the magnetisation is conserved.
    """
    if len(observables) == 1:
        return np.array([UNCAPPED])
    H, size = system.generator, system.dimension
    rounding = max(O.rounding for O in observables)

    def images(x: np.ndarray) -> list[np.ndarray]:
        return [O.apply(x, scale=1 / O.norm) for O in observables]

    def commutators(x: np.ndarray) -> list[np.ndarray]:
        pairs = zip(images(x), images(H.apply(x)), strict=True)
        return [H.apply(Ox, OHx, 1 / scale, keep=-1 / scale) for Ox, OHx in pairs]

    scale = system.norm_bound or 1
    memory.require(
        100.0 * len(observables) * size, "comparing the observables", system.memory_limit
    )
    new = _independent(images, size, rounding)
    moving = _independent(commutators, size, max(rounding, H.rounding))
    return np.where(new, np.where(moving, UNCAPPED, 1), 0)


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
        (length, count), noise = R[0].shape, 100 * rounding * np.sqrt(probes)
        new = np.array(list(Basis(length, count + 1).extend(R[0].T, noise))) > noise
        if new.all() or probes > count:
            return new
