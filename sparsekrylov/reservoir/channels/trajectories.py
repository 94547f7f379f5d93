"""A state near the stationary one, from quantum trajectories.

Measuring the input sites before they are replaced keeps the rest pure, and the mean over outcomes
is the density matrix (Dalibard, Castin and Mølmer, Phys. Rev. Lett. 68, 580 (1992)). A step of a
pure state takes d times less arithmetic, so trajectories can wait for the slow modes to relax.
"""

import numpy as np

from sparsekrylov import costs, progress
from sparsekrylov.reservoir.encoding import Encoding

_SMALLEST = 1024  # the dimension of the state under which exact steps get as near in the same time
_COUNT = 64  # trajectories; fewer would misjudge the weight of rare states that trap one for long
_LONGEST = 4096  # steps, a few times the life of the slowest modes of the Ising model at 12 qubits
_SNAPSHOTS = 64  # of each trajectory, in each half of its steps
_MIXED = 1.25  # how much more a trajectory may resemble its own past than that of another


def stationary_state(
    U: np.ndarray, encoding: Encoding, most: int, rng: np.random.Generator
) -> np.ndarray | None:
    """Its real form, after at `most` so many uniform inputs, for the propagator U[a, i, b, j].

    None if the trajectories keep to sectors of their own, as under a conservation law or strong
    disorder: so few of them would then give the sectors wrong weights.
    """
    q, d = U.shape[:2]
    W = np.asarray(U.transpose(2, 1, 0, 3), np.complex64, order="C").reshape(q * d, q * d)
    del U
    states = np.exp(2j * np.pi * rng.random((_COUNT, d))) / d**0.5
    each, snapshots = np.arange(_COUNT), []
    for _ in progress.track(range(2 * _SNAPSHOTS), "approaching the stationary state"):
        for _ in range(_spacing(most)):
            psi = encoding.states(rng.uniform(-1, 1, (_COUNT, encoding.columns)))
            whole = (_collapsed(psi, each, rng)[:, :, None] * states[:, None]).astype(W.dtype)
            states = _collapsed((whole.reshape(_COUNT, -1) @ W.T).reshape(-1, q, d), each, rng)
        snapshots.append(states)
    early, late = (
        np.array(snapshots[_SNAPSHOTS // 2 : _SNAPSHOTS : 2]),
        np.array(snapshots[_SNAPSHOTS:]),
    )
    overlaps = (
        np.abs(early.reshape(-1, d) @ late[-_SNAPSHOTS // 2 :: 2].reshape(-1, d).conj().T) ** 2
    )
    overlaps = overlaps.reshape(len(early), _COUNT, -1, _COUNT).mean(axis=(0, 2))
    if np.median(overlaps.diagonal()) > _MIXED * np.median(overlaps):
        return None
    rho = late.reshape(-1, d).T @ late.reshape(-1, d).conj()
    M = (rho.real + rho.imag).astype(float)
    return M / np.trace(M)


def seconds(q: int, d: int, most: int) -> float:
    """0 where they are not worth running."""
    step = 4 * _COUNT * (q * d) ** 2 / costs.FLOPS
    return 2 * _SNAPSHOTS * _spacing(most) * step * (d >= _SMALLEST)


def _spacing(most: int) -> int:
    return max(min(_LONGEST, most) // (2 * _SNAPSHOTS), 1)


def _collapsed(branches: np.ndarray, each: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One of the vectors branches[trajectory, :], drawn by its squared norm, and normalised."""
    weights = (np.abs(branches) ** 2).sum(axis=2)
    edges = weights.cumsum(axis=1)
    chosen = (edges < rng.random((len(each), 1)) * edges[:, -1:]).sum(axis=1)
    return branches[each, chosen] / np.sqrt(weights[each, chosen, None])
