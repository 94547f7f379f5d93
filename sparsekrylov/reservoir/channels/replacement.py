"""The input's state E replaces some sites: the whole density matrix becomes E x sigma."""

import numpy as np

from sparsekrylov.reservoir.setup import Setup


def with_inputs(setup: Setup, E: np.ndarray, M: np.ndarray) -> np.ndarray:
    """The flattened real form of E x sigma in the order of the sites. M is that of sigma."""
    whole = E.real[:, None, :, None] * M[:, None]
    if np.iscomplexobj(E):
        whole += E.imag[:, None, :, None] * M.T[:, None]
    if setup.sites == list(range(len(setup.sites))):
        return whole.ravel()
    place = np.argsort(setup.layout.ravel())
    return whole.reshape(len(place), -1)[np.ix_(place, place)].ravel()


def expectation_rows(setup: Setup, operators: np.ndarray) -> np.ndarray:
    """The rows that give Tr(O (E x sigma)), for Hermitian O or their real forms.

    Those are in the order of the layout. There is a row for each of E's coordinates.
    """
    q, d = setup.layout.shape
    M = (operators.real + operators.imag).reshape(-1, q, d, q, d)
    components = np.argwhere(setup.encoding.components)
    out = np.empty((len(M), len(components), d, d))
    for place, (a, b) in enumerate(components):
        one, other = M[:, a, :, b], M[:, b, :, a]
        out[:, place] = one if a == b else one + other if a < b else (one - other).swapaxes(1, 2)
    return out.reshape(len(M), -1, d * d)
