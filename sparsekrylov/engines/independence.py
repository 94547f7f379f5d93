"""Linear relations that observables have before any evolution."""

from collections.abc import Callable, Sequence

import numpy as np

from sparsekrylov.engines.engine import UNCAPPED
from sparsekrylov.engines.gram_schmidt import Basis
from sparsekrylov.engines.system import System
from sparsekrylov.operators.convert import Hermitian


def ceilings(system: System, observables: Sequence[Hermitian]) -> np.ndarray:
    """The most that each observable can add to the space of those before it.

    That is 0 for a combination of them, and 1 if it differs from such a combination by a conserved
    quantity, as the last Z does when the magnetisation is conserved.
    """
    if len(observables) == 1:
        return np.array([UNCAPPED])
    matrices = [O.matrix / O.norm for O in observables]
    H = system.centred / (system.norm_bound or 1)
    rounding = max(O.rounding for O in observables)

    def commutators(x: np.ndarray) -> list[np.ndarray]:
        Hx = H @ x
        return [H @ (O @ x) - O @ Hx for O in matrices]

    new = _independent(lambda x: [O @ x for O in matrices], system.dimension, rounding)
    moving = _independent(commutators, system.dimension, max(rounding, system.hamiltonian.rounding))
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
        images = np.array(act(rng.standard_normal(dimension))).T
        parts = [images.real, images.imag] if np.iscomplexobj(images) else [images]
        R, probes = [np.asarray(np.linalg.qr(np.vstack(R + parts), mode="r"))], probes + 1
        (length, count), noise = R[0].shape, 100 * rounding * np.sqrt(probes)
        new = np.array(list(Basis(length, count + 1).extend(R[0].T, noise))) > noise
        if new.all() or probes > count:
            return new
