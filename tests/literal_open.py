"""Open systems and their reservoirs, straight from the definitions."""

from functools import reduce
from itertools import pairwise

import literal
import numpy as np
from scipy.linalg import expm


def decay(n, rate):
    return [
        rate**0.5 * (literal.pauli(n, f"X{i}") - 1j * literal.pauli(n, f"Y{i}")) / 2
        for i in range(n)
    ]


def dephasing(n, rate):
    return [rate**0.5 * literal.pauli(n, f"Z{i}") for i in range(n)]


def generator(H, jumps):
    """On row-major density matrices. Its conjugate transpose moves observables."""
    one = np.eye(len(H))
    G = -1j * (np.kron(H, one) - np.kron(one, H.T))
    for J in jumps:
        loss = J.conj().T @ J
        G = G + np.kron(J, J.conj()) - (np.kron(loss, one) + np.kron(one, loss.T)) / 2
    return G


def evolve(H, jumps, O, t):
    return (expm(t * generator(H, jumps).conj().T) @ O.ravel()).reshape(O.shape)


def observability(H, jumps, O, T, R):
    samples = [evolve(H, jumps, O, j * T / R) for j in range(1, R + 1)]
    return 1 + sum(1 - literal.fidelity(a, b) for a, b in pairwise(samples))


def reservoir(move, observables, V, inputs, rho, sites=(), backaction=None):
    """`move(rho, u)` leads from one sample time to the next. `backaction` is g and the Paulis."""
    rows = []
    for u in inputs:
        for site in sites:
            rho = literal.replace_site(rho, site, literal.amplitude_encoding(u))
        samples = []
        for _ in range(V):
            rho = move(rho, u)
            for P in backaction[1] if backaction else ():
                up, down = (np.eye(len(P)) + P) / 2, (np.eye(len(P)) - P) / 2
                coherences = up @ rho @ down + down @ rho @ up
                rho = rho - (1 - np.exp(-(backaction[0] ** 2) / 2)) * coherences
            samples.append([np.trace(O @ rho).real for O in observables])
        rows.append(np.transpose(samples).ravel())
    return np.array(rows)


def master_equation(H, jumps, time, drive=0):
    return lambda rho, u: (expm(time * generator(H + u * drive, jumps)) @ rho.ravel()).reshape(
        rho.shape
    )


def kron(*factors):
    return reduce(np.kron, factors)
