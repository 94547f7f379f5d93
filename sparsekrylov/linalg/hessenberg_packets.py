"""A wave packet that starts on the first vector of Arnoldi's basis, and moves under its matrix h.

Each function returns unit packets in rows, and the logarithms of the norms that they had. The time
grows only with the logarithm of t.
"""

import numpy as np
from scipy.linalg import expm

from sparsekrylov import kernels
from sparsekrylov.linalg.eigenvectors import unitary_eigensystem

_TAYLOR_TERMS = 18  # give exp(x) to a rounding for |x| <= 1
Packets = tuple[np.ndarray, np.ndarray]


def powers(h: np.ndarray, times: np.ndarray) -> Packets:
    """h^t for whole t. For t = inf, where h is orthogonal, the root mean square over all t."""
    late, first = np.isinf(times), np.eye(1, len(h)).repeat(len(times), axis=0)
    packets, logs = _by_squaring(h, np.where(late, 0, times).astype(np.int64), first)
    if late.any():
        closed = h / np.append(np.ones(len(h) - 1), np.linalg.norm(h[:, -1]))
        weights = np.abs(unitary_eigensystem(closed.astype(complex))[1]) ** 2
        packets[late] = np.sqrt(weights @ weights[0])
    return packets, logs


def exponentials(h: np.ndarray, times: np.ndarray) -> Packets:
    """exp(th), by a Taylor series for what is left of t after whole short steps."""
    scale = np.linalg.norm(h, 1) or 1.0
    steps, rests = np.divmod(times * scale, 1)
    terms = [np.eye(1, len(h))[0]]
    for k in range(1, _TAYLOR_TERMS + 1):
        terms.append(h @ terms[-1] / (k * scale))
    first = rests[:, None] ** np.arange(len(terms)) @ np.array(terms)
    with kernels.one_thread_if_small(len(h)):
        step = expm(h / scale)
    return _by_squaring(step, steps.astype(np.int64), first)


def _by_squaring(step: np.ndarray, counts: np.ndarray, packets: np.ndarray) -> Packets:
    """step^counts[j] on packets[j]. Norms are taken out on the way, so that nothing underflows."""
    logs, log_step = np.zeros(len(counts)), 0.0
    for bit in range(int(counts.max(initial=1)).bit_length()):
        if bit:
            step = step @ step
            size = np.abs(step).max() or 1.0
            step, log_step = step / size, 2 * log_step + np.log(size)
        moved = (counts >> bit) & 1 == 1
        packets[moved] = packets[moved] @ step.T
        norms = np.linalg.norm(packets, axis=1)
        packets /= norms[:, None]
        logs += np.log(norms) + log_step * moved
    return packets, logs
