"""The pseudo-entropy paper's definitions, written plainly. They share no code with the library."""

from functools import reduce

import numpy as np
from literal import PAULI, pauli
from scipy.linalg import block_diag, expm
from scipy.stats import unitary_group

HADAMARD = np.array([[1, 1], [1, -1]]) / np.sqrt(2)


def minus_trace_log(values):
    values = values[np.abs(values) > 1e-13].astype(complex)
    phases = np.where(np.abs(np.angle(values)) > np.pi - 1e-10, -np.pi, np.angle(values))
    return -np.sum(values * (np.log(np.abs(values)) + 1j * phases))


def pseudo_entropy(U):
    return minus_trace_log(np.linalg.eigvals(U)) / np.sqrt(len(U))


def reduced(matrix, keep):
    n = len(matrix).bit_length() - 1
    columns = [n + i if i in keep else i for i in range(n)]
    kept = [*keep, *(n + i for i in keep)]
    tensor = np.einsum(matrix.reshape([2] * 2 * n), [*range(n), *columns], kept)
    return tensor.reshape(2 ** len(keep), -1)


def transition_entropy(phi, psi, keep):
    T = np.outer(phi, np.conj(psi)) / np.vdot(psi, phi)
    return minus_trace_log(np.linalg.eigvals(reduced(T, keep)))


def on_sites(matrix, sites, n):
    order = np.argsort([*sites, *(i for i in range(n) if i not in sites)])
    tensor = np.kron(matrix, np.eye(2 ** (n - len(sites)))).reshape([2] * 2 * n)
    return tensor.transpose([*order, *(order + n)]).reshape(2**n, -1)


def rotation(theta):
    return expm(-1j * theta * PAULI["Y"])


def layers(x, name, scale="sigmoid"):
    """The matrices of a map's layers, first to last."""
    x, n = np.asarray(x, float), len(x)
    s = 1 / (1 + np.exp(-x)) if scale == "sigmoid" else x
    if name == "angle":
        return [reduce(np.kron, map(rotation, np.arcsin(np.sqrt(s))))]
    if name == "amplitude":
        n = int(np.ceil(np.log2(n + 1)))
        p, found = np.pad(np.exp([*x, 0]), (0, 2**n - len(x) - 1)), []
        for site in range(n):
            branches = np.sqrt(p.reshape(2**site, 2, -1).sum(axis=2))
            turns = block_diag(*(rotation(np.arctan2(right, left)) for left, right in branches))
            found.append(np.kron(turns, np.eye(2 ** (n - site - 1))))
        return found
    s = s if scale == "sigmoid" else 2 * np.pi * x
    Z = [pauli(n, f"Z{i}").diagonal() for i in range(n)]
    pairs = [(i, j) for i in range(n) for j in range(n) if i < j or name == "iqp-printed"]
    energies = s @ Z + sum((np.pi - s[i]) * (np.pi - s[j]) * Z[i] * Z[j] for i, j in pairs)
    hadamards = reduce(np.kron, [HADAMARD] * n)
    return [hadamards, np.diag(np.exp(-1j * energies)), hadamards]


def encode(x, name, scale="sigmoid"):
    return reduce(np.matmul, layers(x, name, scale)[::-1])


def close(value, expected, tolerance=1e-11):
    np.testing.assert_allclose(value, expected, rtol=0, atol=tolerance)


def with_phases(phases, seed=0):
    V = unitary_group.rvs(len(phases), random_state=seed)
    return V * np.exp(1j * np.asarray(phases)) @ V.conj().T
