"""Grade, observability and sparse evolution, beside NumPy, SciPy and QuTiP."""

from functools import partial

import numpy as np
from harness import Case, main
from scipy import sparse
from scipy.sparse.linalg import expm_multiply

import sparsekrylov as sk

T, V = np.linspace(1, 40, 40), np.arange(1, 121)
STEP = 2 / 3


def z(n, site):
    return 1.0 - 2 * (np.arange(2**n) >> n - 1 - site & 1)


def eigh(n):
    """One dense diagonalisation: where any plain script starts. It is the unit of time here."""
    return partial(np.linalg.eigh, sk.ising(n).toarray())


def grade(n):
    return partial(sk.krylov_grade, sk.ising(n), "Z0")


def check_grade(n, ours, _):
    assert ours.lower <= 4**n // 2 - 2**n + 1 <= ours.upper <= 1.0001 * ours.lower


def grid(sites, n):
    return partial(sk.observability, sk.ising(n), [f"Z{i}" for i in range(sites)], T, V)


def check_grid(sites, n, ours, others):
    energies, vectors = others["eigh"]
    R = np.minimum(V[::17], (4**n // 2 - 2**n) // sites + 1)
    phases = np.exp(1j * np.outer(energies, T[::13, None] / R))
    expected = 0
    for site in range(sites):
        weights = (vectors.T * z(n, site) @ vectors) ** 2 / 2**n
        C = (phases.conj() * (weights @ phases)).sum(axis=0).reshape(-1, len(R))
        expected += 1 + (R - 1) * (1 - abs(C))
    np.testing.assert_allclose(ours.value[::13, ::17], expected, atol=1e-9)


def evolve(model, n):
    return partial(sk.evolve, model(n), "Z0", STEP, method="sparse")


def kronecker(model, n):
    """Building the Liouvillian is not timed."""
    H, one = sparse.csr_array(model(n).tocsr()), sparse.eye_array(2**n)
    L = (1j * STEP * (sparse.kron(H, one, "csr") - sparse.kron(one, H.T, "csr"))).tocsr()
    O = np.diag(z(n, 0)).astype(complex)
    return lambda: expm_multiply(L, O.ravel(), traceA=0).reshape(O.shape)


def mesolve(model, matrix_form, n):
    import qutip

    H, O = qutip.Qobj(-model(n).tocsr()), qutip.Qobj(np.diag(z(n, 0)))
    options = {"atol": 1e-10, "rtol": 1e-10, "normalize_output": False, "nsteps": 10**6}
    options |= {"matrix_form": True} if matrix_form else {}
    return lambda: qutip.mesolve(H, O, [0, STEP], options=options).final_state.full()


def check_evolution(model, n, ours, others):
    energies, vectors = np.linalg.eigh(model(n).toarray())
    U = vectors * np.exp(1j * STEP * energies) @ vectors.T
    np.testing.assert_allclose(ours, U * z(n, 0) @ U.conj().T, atol=1e-11)
    for answer in others.values():
        np.testing.assert_allclose(answer, ours, atol=1e-5)


def evolution_case(name, model, n):
    peers = {
        "Kronecker": partial(kronecker, model),
        "mesolve": partial(mesolve, model, False),
        "mesolve, matrix form": partial(mesolve, model, True),
    }
    check = partial(check_evolution, model)
    return Case(f"Sparse step, {name}", n, partial(evolve, model), check, peers if n <= 10 else {})


CASES = [
    Case("Grade", 12, grade, check_grade, {"eigh": eigh}),
    Case("Grid, Z0", 12, partial(grid, 1), partial(check_grid, 1), {"eigh": eigh}, warm_up=9),
    Case("Grid, Z0 to Z3", 12, partial(grid, 4), partial(check_grid, 4), {"eigh": eigh}, warm_up=9),
    *(evolution_case("Ising", sk.ising, n) for n in (8, 9, 10, 12)),
    *(evolution_case("mixed-field chain", sk.mixed_field_ising, n) for n in (8, 10)),
]

if __name__ == "__main__":
    main(CASES)
