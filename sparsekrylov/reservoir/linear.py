"""A reservoir's step and features as linear maps.

With e the coordinates of the input's density matrix and x the flattened state, the features are
sum_a e_a R[:, a] x, and the next state is sum_a e_a A[a] x.
"""

import numpy as np

from sparsekrylov.dynamics.real_form import unpack
from sparsekrylov.engines.capabilities import Evolves
from sparsekrylov.engines.registry import offering
from sparsekrylov.linalg.storage import product
from sparsekrylov.reservoir.setup import Setup


def propagator(setup: Setup, T: float) -> np.ndarray:
    """U[a, i, b, j]: exp(-iHT) from input state a and rest j, to input state b and rest i."""
    spectrum, (q, d) = setup.system.spectrum, setup.layout.shape
    place = np.argsort(setup.layout.ravel())[spectrum.blocks.order]
    U = np.zeros((q * d, q * d), complex)
    for span, vectors in zip(spectrum.blocks.tiles, spectrum.vectors, strict=True):
        turned = vectors.conj().T * np.exp(-1j * T * spectrum.energies[span])[:, None]
        U[np.ix_(place[span], place[span])] = product(vectors, np.ascontiguousarray(turned))
    return U.reshape(q, d, q, d).transpose(2, 1, 0, 3)


def step_maps(setup: Setup, T: float) -> np.ndarray:
    """A[a, output, input]. Each entry of the next state is an observable like any other."""
    U, (q, d) = propagator(setup, T), setup.layout.shape
    units = np.eye(d * d).reshape(-1, d, d)
    forward = U.transpose(1, 2, 0, 3).reshape(d, q * q * d)
    images = (unpack(units, units).reshape(-1, d) @ forward).reshape(d * d, q * d, q * d)
    operators = forward.reshape(q * d, q * d).conj().T @ images
    return np.ascontiguousarray(_folded(setup, operators).swapaxes(0, 1))


def feature_maps(setup: Setup, times: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """R[feature, a, input], for each observable in turn at each of the times."""
    system, order = setup.system, setup.layout.ravel()
    shape = len(setup.observables) * len(times), setup.encoding.components.sum(), setup.d**2
    R, row = np.empty(shape, dtype), 0
    for O in setup.observables:
        for stack in offering(system, (Evolves,), [O])["spectral"].evolve(times):
            if (np.diff(order) < 0).any():
                stack = stack[:, order[:, None], order]
            np.divide(_folded(setup, stack), O.rms, out=R[row : row + len(stack)])
            row += len(stack)
    return R


def _folded(setup: Setup, operators: np.ndarray) -> np.ndarray:
    """The rows that give Tr(O (E x sigma)), for Hermitian O in the order of the layout."""
    q, d = setup.layout.shape
    M = (operators.real + operators.imag).reshape(-1, q, d, q, d)
    components = np.argwhere(setup.encoding.components)
    out = np.empty((len(M), len(components), d, d))
    for place, (a, b) in enumerate(components):
        one, other = M[:, a, :, b], M[:, b, :, a]
        out[:, place] = one if a == b else one + other if a < b else (one - other).swapaxes(1, 2)
    return out.reshape(len(M), -1, d * d)
