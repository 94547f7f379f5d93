"""Building Hamiltonians."""

import numpy as np
from plain import models as plain
from scipy import sparse

import sparsekrylov as sk
from features import once, random_terms, reals


def action(H):
    H = H if isinstance(H, np.ndarray) else H.tocsr()
    return H @ reals(H.shape[0])


def traces(H):
    """Of the first powers of H, which do not depend on the order or the signs of its states."""
    A = sparse.csr_array(H.tocsr())
    return np.array([A.trace(), (A * A.T).sum(), (A @ A * A.T).sum()])


def model(ours, script, read=action, arguments=lambda n: (n,)):
    return once(arguments, ours, script, read=read, read_plain=read)


def terms(n):
    return n, random_terms(n, ["XY", "ZZ", "XZX", "Y"], n)


ROWS = {
    "`hamiltonian`": model(sk.hamiltonian, plain.hamiltonian, arguments=terms),
    "`PauliSum.tocsr`": model(lambda *x: sk.PauliSum(*x).tocsr(), plain.pauli_sum, arguments=terms),
    "`ising`": model(sk.ising, plain.ising),
    "`mixed_field_ising`": model(sk.mixed_field_ising, plain.mixed_field_ising),
    "`xxz`, in a sector": model(
        lambda n: sk.xxz(n, sector={"magnetisation": 0, "reflection": 1}), plain.xxz_sector, traces
    ),
    "`pxp`": model(sk.pxp, plain.pxp),
    "`syk`": model(sk.syk, plain.syk),
    "`complex_syk`, half filled": model(
        lambda n: sk.complex_syk(n, sector={"magnetisation": 0}), plain.complex_syk, traces
    ),
    "`majorana`, and its matrix": model(
        lambda n: sk.majorana(n, 5).tocsr(), lambda n: plain.pauli_sum(n, {"Z0 Z1 Y2": 0.5**0.5})
    ),
    "`kicked_ising`": model(lambda n: sk.kicked_ising(n).unitary.array, plain.kicked_ising),
    "`pauli_strings`, to weight 3": model(
        sk.pauli_strings,
        plain.pauli_strings,
        lambda strings: np.array([plain.masks(x) for x in sorted(strings)]),
        lambda n: (n, 3),
    ),
}
