"""Operators in QuSpin's symmetry sectors are right or refused, as the full space tells."""

import numpy as np
import pytest
import quspin.basis
from numba import carray, cfunc
from quspin import basis as bases
from quspin.basis.user import map_sig_32, op_sig_32, pre_check_state_sig_32, user_basis
from quspin.operators import hamiltonian, quantum_LinearOperator, quantum_operator
from scipy import linalg

import sparsekrylov as sk
from sparsekrylov.operators.quspin_basis import unconserved
from sparsekrylov.operators.sector_bases import on_basis

QUIET = {"check_herm": False, "check_symm": False, "check_pcon": False}
LEAVES = "leaves the symmetry sector"


def build(terms, basis, dtype=complex):
    return hamiltonian(terms, [], basis=basis, dtype=np.dtype(dtype).type, **QUIET)


def matrix_of(H):
    return sk.System(H).generator.matrix.toarray()


def candidates(L, kind):
    """Hermitian sums with many patterns of couplings, symmetric and not."""
    sign = -1 if "fermion" in kind else 1
    patterns = [np.ones(L), (-1.0) ** np.arange(L), np.eye(L)[0], np.arange(L) < L - 1]
    patterns += [np.eye(L)[0] + np.eye(L)[-1], np.eye(L)[0] - np.eye(L)[-1]]
    for pattern in patterns:

        def on(string, c, *steps, pattern=pattern):
            rows = [[c * p, *((i + s) % L for s in steps)] for i, p in enumerate(pattern) if p]
            return [string, rows]

        sums = [[on("z", 1, 0)], [on("zz", 1, 0, 1)], [on("+-", 1, 0, 0)]]
        sums += [
            [on("+-", c, 0, s), on("-+", sign * np.conj(c), 0, s)] for c in (1, 1j) for s in (1, 2)
        ]
        sums += [[on("++", 1, 0, 1), on("--", sign, 0, 1)], [on("+", 1, 0), on("-", 1, 0)]]
        if kind != "spin":
            sums += [[on("nn", 1, 0, 1)], [on("+-+-", 1, 0, 1, 1, 0)]]
        if kind == "spinful_fermion":
            up, down = (
                [[[f.format(s), rows] for s, rows in each] for each in sums] for f in ("{}|", "|{}")
            )
            sums = [*up, *(a + b for a, b in zip(up, down, strict=True)), [on("n|n", 1, 0, 0)]]
            sums += [[on("+|-", 1, 0, 0), on("-|+", -1, 0, 0)]]
        yield from sums


def maps(L):
    sites = np.arange(L)
    return (sites + 1) % L, sites[::-1], -(sites + 1)


SHIFT, MIRROR, FLIP = maps(6)
SECTORS = [
    *(("spin", "1d", 6, {"pauli": p}, {"Nup": 3, "kblock": 0, "zblock": 1}) for p in (1, 0, -1)),
    ("spin", "1d", 6, {}, {"Nup": [2, 4], "pblock": 1}),
    ("spin", "1d", 6, {}, {"Nup": [0, 2, 4, 6], "pblock": -1}),
    ("spin", "1d", 6, {}, {"kblock": 1, "pblock": 1}),
    ("spin", "1d", 6, {}, {"pzblock": 1}),
    ("spin", "1d", 6, {}, {"zAblock": 1}),
    ("spin", "1d", 5, {}, {"zBblock": -1}),
    ("spin", "1d", 6, {}, {"kblock": 1, "a": 2}),
    ("spin", "1d", 4, {"S": "1"}, {"Nup": 4, "zblock": 1}),
    ("spin", "general", 4, {"S": "3/2"}, {"Nup": 5, "k": (maps(4)[0], 1)}),
    ("spin", "general", 6, {}, {"pz": (FLIP[::-1], 0)}),
    ("boson", "1d", 5, {"sps": 3}, {"Nb": 3, "kblock": 0}),
    ("boson", "general", 5, {"sps": 3}, {"Nb": 3, "k": (maps(5)[0], 0)}),
    ("boson", "1d", 6, {"sps": 2}, {"Nb": 3, "cblock": 1}),
    ("boson", "general", 4, {"sps": 4}, {"Nb": 3, "p": (maps(4)[1], 0)}),
    ("spinless_fermion", "1d", 6, {}, {"Nf": 2, "kblock": 1}),
    ("spinless_fermion", "1d", 6, {}, {"pblock": 1}),
    ("spinless_fermion", "general", 6, {}, {"Nf": 3, "k": (SHIFT, 1)}),
    ("spinless_fermion", "general", 6, {}, {"Nf": 3, "c": (FLIP, 0)}),
    ("spinless_fermion", "general", 8, {}, {"Nf": 4, "c": (maps(8)[2], 0)}),
    ("spinful_fermion", "1d", 4, {}, {"Nf": (2, 2), "sblock": 1}),
    ("spinful_fermion", "1d", 4, {}, {"Nf": (2, 1), "pblock": 1}),
    ("spinful_fermion", "general", 4, {}, {"Nf": (2, 2), "s": (maps(4)[2], 0)}),
]


@pytest.mark.parametrize(("kind", "form", "L", "sites", "sector"), SECTORS)
def test_exactly_the_terms_that_leave_a_sector_are_refused(kind, form, L, sites, sector):
    make = getattr(bases, f"{kind}_basis_{form}")
    basis, full = make(L, **sites, **sector), make(L, **sites)
    P, verdicts = basis.get_proj(np.complex128).toarray(), set()
    for terms in candidates(L, kind):
        image, H = build(terms, full).tocsr() @ P, build(terms, basis)
        inside = P.conj().T @ image
        if not H.tocsr().data.any():
            continue
        verdicts.add(keeps := np.allclose(P @ inside, image))
        if keeps:
            np.testing.assert_allclose(matrix_of(H), inside, atol=1e-12, err_msg=str(terms))
        else:
            with pytest.raises(ValueError, match=LEAVES):
                sk.System(H)
    assert verdicts == {True, False}


def ring(L, *strings, c=1.0):
    return [[string, [[c, i, (i + 1) % L] for i in range(L)]] for string in strings]


@pytest.mark.parametrize("pauli", [1, 0, -1])
@pytest.mark.parametrize("make", [bases.spin_basis_1d, bases.spin_basis_general])
def test_strings_are_pauli_matrices_in_every_convention(make, pauli):
    basis, O = make(4, Nup=2, pauli=pauli), {"X0 X1": 1, "Y0 Y1": 1, "Z2 I3": 0.3, "I": 2}
    H, P = build(ring(4, "+-", "-+"), basis), basis.get_proj(np.float64).toarray()
    np.testing.assert_allclose(
        sk.evolve(H, O, 0), P.T @ sk.hamiltonian(4, O).toarray() @ P, atol=1e-13
    )
    # XX less its "++" and "--" conserves the magnetisation, with the convention's own factor.
    pairs = {1: -1 / 4, 0: -1 / 4, -1: -1}[pauli]
    sk.System(build(ring(4, "xx") + ring(4, "++", "--", c=pairs), basis))
    with pytest.raises(ValueError, match="magnetisation"):
        sk.System(build(ring(4, "xx") + ring(4, "++", "--", c=2 * pairs), basis))


def test_faint_leaks_scaled_operators_and_single_precision():
    basis = bases.spin_basis_1d(8, Nup=4, kblock=0)
    terms = ring(8, "xx", "yy", "zz")
    scaled = build([*terms, ["z", [[1, 0]]]], basis, np.float32)
    scaled *= 0.3
    faint = [*terms, ["zz", [[1e-9, 0, 1]]]]
    for H in (build(faint, basis), quantum_LinearOperator(faint, basis=basis, **QUIET), scaled):
        with pytest.raises(ValueError, match="kblock"):
            sk.System(H)
    basis = bases.spin_basis_1d(4, Nup=2)
    total = build(ring(4, "xx"), basis)
    total += build(ring(4, "yy"), basis)
    np.testing.assert_allclose(matrix_of(total), build(ring(4, "xx", "yy"), basis).toarray())


def test_tensor_and_photon_bases():
    basis = bases.tensor_basis(bases.spin_basis_1d(4, kblock=0), bases.boson_basis_1d(2, Nb=2))
    good = [["x|n", [[1, i, 0] for i in range(4)]], *ring(2, "|+-")]
    jaynes = [["+|-", [[1, 0], [0.5, 1]]], ["-|+", [[1, 0], [0.5, 1]]], ["|n", [[1]]]]
    # QuSpin 1.0.1 can build no operator at a fixed number of excitations.
    cavity = bases.photon_basis(bases.spin_basis_1d, 2, Ntot=3)
    assert not unconserved([("+|-", [0], 1), ("-|+", [0], 1)], cavity)
    assert unconserved([("x|", [0], 1)], cavity)
    for space, terms, leaks in [
        (basis, good, [[["z|n", [[1, 0, 0]]]], [["|+", [[1, 0]]], ["|-", [[1, 0]]]]]),
        (bases.photon_basis(bases.spin_basis_1d, 2, Nph=3, pblock=1), [["|n", [[1]]]], [jaynes]),
    ]:
        H = build(terms, space)
        np.testing.assert_allclose(sk.evolve(H, H, 1), H.toarray(), atol=1e-12)
        for leak in leaks:
            with pytest.raises(ValueError, match=LEAVES):
                sk.System(build(terms + leak, space))


def test_the_t_j_model_is_written_by_projection():
    basis = bases.spinful_fermion_basis_general(4, Nf=(1, 1), double_occupancy=False)
    H = build(ring(4, "+-|", "|+-") + ring(4, "-+|", "|-+", c=-1), basis)
    np.testing.assert_allclose(matrix_of(H), H.toarray())


def test_a_user_basis_with_a_constraint():
    @cfunc(op_sig_32)
    def flip(pointer, letter, site, N, args):
        carray(pointer, 1)[0].state ^= 1 << (N - site - 1)
        return 0

    @cfunc(pre_check_state_sig_32)
    def blockade(s, N, args):
        return (s & ((s >> 1) | (s << (N - 1)))) == 0

    @cfunc(map_sig_32)
    def shift(s, N, sign, args):
        return (s >> 1) | ((s & 1) << (N - 1))

    none = np.array([], np.uint32)
    options = {"allowed_ops": "x", "pre_check_state": (blockade, None), "Ns_block_est": 99}
    basis = user_basis(
        np.uint32, 8, {"op": flip, "op_args": none}, k=(shift, 8, 0, none), **options
    )
    H = build([["x", [[1, i] for i in range(8)]]], basis)
    np.testing.assert_allclose(matrix_of(H), H.toarray(), atol=1e-14)
    with pytest.raises(ValueError, match=LEAVES):
        sk.System(build([["x", [[1 + (i == 3), i] for i in range(8)]]], basis))


@pytest.mark.parametrize("make", [bases.spin_basis_1d, bases.spin_basis_general])
def test_more_than_64_sites(make):
    H = build(ring(70, "xx", "yy"), make(70, Nup=1))
    U = linalg.expm(-0.3j * H.toarray())
    for O in ("Z66", build([["z", [[1, 66]]]], make(70, Nup=1))):
        Z = np.diag(2.0 * (np.arange(70) == 66) - 1)
        np.testing.assert_allclose(sk.evolve(H, O, 0.3), U.conj().T @ Z @ U, atol=1e-12)
    with pytest.raises(ValueError, match=LEAVES):
        sk.evolve(H, "X66", 0.3)
    study = sk.run_study({"model": lambda n: H, "qubits": [70], "measures": ["heisenberg_time"]})
    assert study.heisenberg_time.item() == pytest.approx(sk.heisenberg_time(H.toarray()))


def test_a_missing_or_ill_fitting_basis_has_no_qubits():
    basis, terms = bases.spin_basis_1d(4, zblock=1), ring(4, "zz", "xx")
    forgotten = quantum_operator({"a": terms}, basis=basis, **QUIET).tohamiltonian({"a": 1.0})
    projected = build(terms, bases.spin_basis_1d(4)).project_to(basis.get_proj(np.float64))
    O = build([["zz", [[1, 0, 1]]]], basis)
    expected = sk.evolve(build(terms, basis), O, 0.7)
    for H, cause in [(forgotten, "tohamiltonian"), (projected, "project_to")]:
        np.testing.assert_allclose(sk.evolve(H, O, 0.7), expected, atol=1e-12)
        for call in (lambda H: sk.evolve(H, "X0", 1), lambda H: sk.partial_trace(H, [0])):
            with pytest.raises(ValueError, match=cause):
                call(H)
        with pytest.raises(ValueError, match="qubits"):
            sk.Reservoir(H, O, T=1, V=2)
    restored = hamiltonian([forgotten.tocsr()], [], basis=basis)
    np.testing.assert_allclose(sk.evolve(restored, "Z0 Z1", 0.7), expected, atol=1e-12)


def test_sectors_are_compared_by_their_vectors():
    H = build(ring(6, "zz", "xx"), bases.spin_basis_1d(6, zblock=1))
    field = [["x", [[1, 0]]]]
    same = build(field, bases.spin_basis_general(6, flip=(FLIP, 0)))
    np.testing.assert_allclose(sk.evolve(H, same, 1), sk.evolve(H, "X0", 1), atol=1e-12)
    for other in ({"zblock": -1}, {"zBblock": 1}):
        with pytest.raises(ValueError, match="another QuSpin basis"):
            sk.evolve(H, build(field, bases.spin_basis_1d(6, **other)), 1)


@pytest.mark.parametrize("attribute", ["_pauli", "_blocks_1d", "_Nps", "_static_opstr_list"])
def test_a_private_attribute_that_is_gone_fails_loudly(attribute):
    H = build(ring(4, "xx", "yy"), bases.spin_basis_1d(4, Nup=2))
    delattr(H if hasattr(H, attribute) else H.basis, attribute)
    with pytest.raises(TypeError, match=attribute):
        sk.System(H)


@pytest.mark.filterwarnings("ignore")
def test_terms_that_quspin_dropped_are_missed():
    moving = bases.spin_basis_general(6, Nup=3, k=(SHIFT, 1))
    with pytest.raises(ValueError, match="real dtype"):
        sk.System(build(ring(6, "+-", "-+", "zz"), moving, float))
    basis = bases.spin_basis_general(3)
    with pytest.raises(ValueError, match="real dtype"):
        sk.System(build([*ring(3, "zz"), ["y", [[0.5, 0]]]], basis, float))
    with pytest.raises(ValueError, match="rescale"):
        sk.System(build(ring(3, "zz", c=1e-13) + ring(3, "x", c=1e-15), basis))
    H = build(ring(3, "yy") + ring(3, "x", c=np.cos(np.pi / 2)), basis, float)
    np.testing.assert_allclose(matrix_of(H), H.toarray())


@pytest.mark.parametrize("kind", ["spin_basis_1d", "spin_basis_general"])
@pytest.mark.parametrize("pauli", [-1, 0, 1])
def test_hopping_strings_mean_the_same_in_each_convention(kind, pauli):
    basis = getattr(quspin.basis, kind)(4, Nup=2, pauli=pauli)
    terms = {"X0 X2": 0.7, "Y0 Y2": 0.7, "X1 X3": 0.2, "Y3 Y1": 0.2, "Z0 Z1": 1}
    H = on_basis(np.diag(np.arange(6.0)), basis)
    kept = 15 - basis.states
    expected = sk.PauliSum(4, terms).toarray()[np.ix_(kept, kept)]
    np.testing.assert_allclose(sk.evolve(H, terms, 0), expected, atol=1e-14)
