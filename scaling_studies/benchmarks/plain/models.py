"""Hamiltonians, built with QuSpin with its checks off, or from bit masks."""

from functools import reduce
from itertools import combinations, product

import numpy as np
import scipy

_QUIET = {"check_herm": False, "check_symm": False, "check_pcon": False}


def masks(string, n=None):
    """Of X and of Z. Site i is bit i, or bit n - 1 - i."""
    bits = [(f[0], 1 << (int(f[1:]) if n is None else n - 1 - int(f[1:]))) for f in string.split()]
    return sum(bit for p, bit in bits if p in "XY"), sum(bit for p, bit in bits if p in "YZ")


def pauli_sum(n, terms):
    columns, rows, values = np.arange(2**n), [], []
    for string, c in terms.items():
        x, z = masks(string, n)
        rows.append(columns ^ x)
        values.append(c * 1j ** string.count("Y") * (1 - 2.0 * (np.bitwise_count(columns & z) & 1)))
    places = np.concatenate(rows), np.tile(columns, len(rows))
    return scipy.sparse.csr_array((np.concatenate(values), places))


def quspin_operator(n, static, dtype=float, **sector):
    from quspin import basis, operators

    spins = basis.spin_basis_1d(n, **sector)
    return operators.hamiltonian(static, [], basis=spins, dtype=np.dtype(dtype).type, **_QUIET)


def hamiltonian(n, terms):
    factors = [(string.split(), c) for string, c in terms.items()]
    static = [
        ["".join(f[0] for f in x).lower(), [[c, *(int(f[1:]) for f in x)]]] for x, c in factors
    ]
    return quspin_operator(n, static, complex)


def bonds(n, c):
    return [[c, i, i + 1] for i in range(n - 1)]


def field(n, h):
    return [[h, i] for i in range(n)]


def ising(n):
    J = np.random.default_rng(0).uniform(0.25, 0.75, n * (n - 1) // 2)
    pairs = [[c, *pair] for c, pair in zip(J, combinations(range(n), 2), strict=True)]
    return quspin_operator(n, [["xx", pairs], ["z", field(n, 0.5)]])


def mixed_field_ising(n):
    return quspin_operator(n, [["zz", bonds(n, 1)], ["x", field(n, -1.05)], ["z", field(n, 0.5)]])


def xxz_sector(n):
    static = [["+-", bonds(n, 0.5)], ["-+", bonds(n, 0.5)], ["zz", bonds(n, 0.5)]]
    return quspin_operator(n, static, Nup=n // 2, pblock=1)


def pxp(n):
    states = np.arange(2**n)
    states = states[states & states >> 1 == 0]
    flipped = states[:, None] ^ 1 << np.arange(n)
    columns, _ = allowed = np.nonzero(flipped & flipped >> 1 == 0)
    rows = np.searchsorted(states, flipped[allowed])
    return scipy.sparse.csr_array((np.ones(len(rows)), (rows, columns)))


def syk(n):
    """Each Majorana fermion is a flip and a phase for every state."""
    states, strings = np.arange(2**n), []
    for i, letter in product(range(n), "XY"):
        x, z = masks(" ".join([*(f"Z{j}" for j in range(i)), f"{letter}{i}"]), n)
        strings.append((x, 1j ** (letter == "Y") * (1 - 2.0 * (np.bitwise_count(states & z) & 1))))

    def times(A, B):
        return A[0] ^ B[0], A[1][states ^ B[0]] * B[1]

    pairs = {(a, b): times(strings[a], strings[b]) for a, b in combinations(range(2 * n), 2)}
    quadruples, diagonals = list(combinations(range(2 * n), 4)), {}
    J = np.random.default_rng(0).standard_normal(len(quadruples)) * (6 / (2 * n) ** 3) ** 0.5
    for sites, c in zip(quadruples, -J / 4, strict=True):
        x, phases = times(pairs[sites[:2]], pairs[sites[2:]])
        diagonals[x] = diagonals.get(x, 0) + c * phases
    places = (np.array([*diagonals])[:, None] ^ states).ravel(), np.tile(states, len(diagonals))
    return scipy.sparse.csr_array((np.concatenate([*diagonals.values()]), places))


def complex_syk(n):
    """At half filling."""
    from quspin import basis, operators

    pairs = list(combinations(range(n), 2))
    G = np.random.default_rng(0).standard_normal((len(pairs), len(pairs), 2)) @ [1, 1j]
    J = 2 / (2 * n) ** 1.5 * (G + G.conj().T)
    terms = [[c, *p, *q] for c, (p, q) in zip(J.ravel(), product(pairs, pairs), strict=True)]
    fermions = basis.spinless_fermion_basis_1d(n, Nf=n // 2)
    return operators.hamiltonian([["++--", terms]], [], basis=fermions, **_QUIET)


def kicked_ising(n):
    Z = 1 - 2 * (np.arange(2**n) >> np.arange(n)[:, None] & 1)
    kick = np.cos(0.9) * np.eye(2) - 1j * np.sin(0.9) * np.eye(2)[::-1]
    energies = 0.7 * (Z[1:] * Z[:-1]).sum(axis=0) + 0.9 * Z.sum(axis=0)
    return reduce(np.kron, [kick] * n) * np.exp(-1j * energies)


def pauli_strings(n, weight):
    return [
        " ".join(f"{p}{i}" for p, i in zip(letters, sites, strict=True))
        for w in range(1, weight + 1)
        for sites in combinations(range(n), w)
        for letters in product("XYZ", repeat=w)
    ]
