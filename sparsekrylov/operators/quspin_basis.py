"""What a QuSpin basis says of its sites and its symmetry sector.

Terms are (string, sites, coupling), as in ("+-", [0, 1], 0.5).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from sparsekrylov.operators.optional import is_instance
from sparsekrylov.operators.pauli import MAX_QUBITS
from sparsekrylov.operators.sectors import (
    LEAK,
    Factor,
    ParticleNumber,
    SiteMap,
    Terms,
    broken_symmetry,
)

Term = tuple[str, Sequence[int], complex]
_SAMPLED_STATES = 4096  # of a user_basis, whose check costs the order of its group for each state
_SAME_AMPLITUDE = 1e-12  # two bases' amplitudes differ by rounding, or else by a number near 1


def private(owner: Any, attribute: str) -> Any:
    """What QuSpin offers in no public way. A guess in its place would give wrong numbers."""
    if not hasattr(owner, attribute):
        from importlib.metadata import version

        raise TypeError(
            f"this {type(owner).__name__} of QuSpin {version('quspin')} has no {attribute}, which "
            "is needed to read it; install QuSpin 1.0, or pass the matrix from .tocsr()"
        )
    return getattr(owner, attribute)


def is_basis(value: Any) -> bool:
    return is_instance(value, "quspin.basis.base", "basis")


def is_spin_half(basis: Any) -> bool:
    spins = _is(basis, "spin_basis_1d", "spin_basis_general") and basis.sps == 2
    return spins or has_pauli_operators(basis)


def has_pauli_operators(basis: Any) -> bool:
    """As our own `user_basis` for the Rydberg blockade has."""
    return getattr(basis, "has_pauli_operators", False)


def is_all_qubits(basis: Any) -> bool:
    """Whether the basis is that of Kronecker products of spins 1/2, in their order."""
    return is_spin_half(basis) and spin_dimensions(basis) is not None


def spin_dimensions(basis: Any) -> tuple[int, ...] | None:
    """Those of a full basis of spins, which has QuTiP's order. That of particles is reversed."""
    if _is(basis, "tensor_basis"):
        left, right = spin_dimensions(basis.basis_left), spin_dimensions(basis.basis_right)
        return left and right and left + right
    if not _is(basis, "spin_basis_1d", "spin_basis_general") or basis.Ns != basis.sps**basis.N:
        return None
    return (basis.sps,) * basis.N if (basis.states[:-1] > basis.states[1:]).all() else None


def pauli_convention(basis: Any) -> int:
    """1: Pauli matrices, 0: spin operators, -1: Pauli matrices, but S+ and S-."""
    return 1 if has_pauli_operators(basis) else int(private(basis, "_pauli"))


def has_complex_vectors(basis: Any) -> bool:
    """As at a momentum other than 0 and pi. On a chain QuSpin refuses a real dtype itself."""
    return any(
        (2 * private(factor, "_qs") % private(factor, "_pers")).any()
        for factor in tensor_factors(basis)
        if not _is_chain(factor) and not _is(factor, "ho_basis")
    )


def state_labels(basis: Any) -> np.ndarray:
    """The basis states as whole numbers, Python's own beyond 64 bits. Empty if it has none."""
    states = np.asarray(getattr(basis, "states", []))
    if states.dtype.kind in "uifO" and states.ndim == 1:
        return states
    from quspin.basis import basis_int_to_python_int

    return np.array([basis_int_to_python_int(state) for state in states], object)


def same_basis(a: Any, b: Any) -> bool:
    """Whether the two have the same vectors, whatever their symmetries are called."""
    if a is b:
        return True
    if _is(a, "tensor_basis") or _is(b, "tensor_basis"):
        ours, theirs = tensor_factors(a), tensor_factors(b)
        return len(ours) == len(theirs) and all(map(same_basis, ours, theirs))
    if _is(a, "ho_basis") or _is(b, "ho_basis"):
        return type(a) is type(b) and a.Ns == b.Ns
    if (a.N, a.sps) != (b.N, b.sps) or not np.array_equal(state_labels(a), state_labels(b)):
        return False
    if not _is(a, "user_basis") and not _is(b, "user_basis"):
        maps = [[(s.images.tolist(), s.flips.tolist()) for s in _symmetries(x)] for x in (a, b)]
        if not any(maps):
            return True
        if type(a) is type(b) and maps[0] == maps[1]:
            return _quantum_numbers(a) == _quantum_numbers(b)
        if a.sps**a.N > 2**MAX_QUBITS:
            return False
    difference = sparse.csc_array(a.get_proj(np.complex128)) - sparse.csc_array(
        b.get_proj(np.complex128)
    )
    return bool(np.abs(difference.data).max(initial=0) < _SAME_AMPLITUDE)


def unconserved(terms: list[Term], basis: Any) -> str | None:
    """The name of what the terms do not conserve, or None if they keep the sector of the basis.

    A constraint (sps, double_occupancy, pre_check_state) is no symmetry. It defines the Hilbert
    space, and projecting on it is how the t-J and PXP models are written.
    """
    factors = tensor_factors(basis)
    if _is(basis, "user_basis"):
        return _unconserved_by_user_terms(terms, basis)
    lattices = [_Lattice.of(factor) for factor in factors]
    starts = np.cumsum([0] + [lattice.sites for lattice in lattices]).tolist()
    symmetries, numbers = [], []
    for factor, start in zip(factors, starts, strict=False):
        symmetries += [_embedded(each, start, starts[-1]) for each in _symmetries(factor)]
        if number := _particle_number(factor):
            numbers.append(replace(number, groups=[group + start for group in number.groups]))
    if _is(basis, "photon_basis") and (total := private(basis, "_Ntot")) is not None:
        numbers = [ParticleNumber([np.arange(starts[-1])], [(total,)])]
    if not symmetries and not numbers:
        return None
    products = []
    for string, sites, coupling in terms:
        parts = zip(lattices, starts, _split(string, sites, len(factors)), strict=False)
        local = [f for lattice, start, part in parts for f in lattice.factors(*part, start)]
        products.append((coupling, local))
    sizes = [lattice.size for lattice in lattices for _ in range(lattice.sites)]
    return broken_symmetry(Terms.of(sizes, products), symmetries, numbers)


@dataclass(frozen=True)
class _Lattice:
    """Sites with `size` states each. Those of spin-down fermions follow those of spin-up ones."""

    kind: str
    sites: int
    size: int
    pauli: int = 0
    chain: bool = False

    @classmethod
    def of(cls, basis: Any) -> "_Lattice":
        if _is(basis, "ho_basis"):
            return cls("boson", 1, basis.Ns)
        for kind in ("spin", "boson", "spinful_fermion", "spinless_fermion"):
            if _is(basis, f"{kind}_basis_1d"):
                sites = basis.L * (2 if kind == "spinful_fermion" else 1)
            elif _is(basis, f"{kind}_basis_general"):
                sites = private(basis, "_N")
            else:
                continue
            return cls(
                kind,
                sites,
                basis.sps,
                pauli_convention(basis) if is_spin_half(basis) else 0,
                _is_chain(basis),
            )
        raise TypeError(
            f"the sector of a {type(basis).__name__} cannot be checked; pass its .tocsr()"
        )

    def factors(self, string: str, sites: Sequence[int], start: int) -> list[Factor]:
        up = string.index("|") if "|" in string else len(string)
        found = []
        for j, (letter, site) in enumerate(zip(string.replace("|", ""), sites, strict=True)):
            if letter != "I":
                odd = "fermion" in self.kind and letter in "+-xy"
                matrix = _site_matrix(self.kind, self.size, self.pauli, self.chain, letter)
                found.append(
                    Factor(start + site + (j >= up) * self.sites // 2, matrix, odd * (start + 1))
                )
        return found


@cache
def _site_matrix(kind: str, size: int, pauli: int, chain: bool, letter: str) -> np.ndarray:
    """QuSpin's own operator on one site, by occupation. A boson's "z" differs on a chain."""
    from quspin import basis as bases

    matrix = np.zeros((size, size), complex)
    if size == 1:
        return matrix
    if kind == "spin":
        spin = str(size // 2) if size % 2 else f"{size - 1}/2"
        site = bases.spin_basis_general(1, S=spin, pauli=pauli)
    elif kind == "boson":
        site = (bases.boson_basis_1d if chain else bases.boson_basis_general)(1, sps=size)
    else:
        site = bases.spinless_fermion_basis_general(1)
    values, rows, columns = site.Op(letter, [0], 1.0, np.complex128)
    matrix[site.states[rows], site.states[columns]] = values
    return matrix


def _is(basis: Any, *classes: str) -> bool:
    if classes == ("user_basis",):
        return is_instance(basis, "quspin.basis.basis_general.base_user", *classes)
    return is_instance(basis, "quspin.basis", *classes)


def _is_chain(basis: Any) -> bool:
    return is_instance(basis, "quspin.basis.basis_1d.base_1d", "basis_1d")


def tensor_factors(basis: Any) -> list[Any]:
    return (
        [basis.basis_left, *tensor_factors(basis.basis_right)]
        if _is(basis, "tensor_basis")
        else [basis]
    )


def _split(string: str, sites: Sequence[int], count: int) -> list[tuple[str, tuple[int, ...]]]:
    """A term's part on each factor of a tensor basis. A photon's site may be left out."""
    remaining = iter(sites)
    return [
        (part, tuple(next(remaining, 0) for _ in part.replace("|", "")))
        for part in string.split("|", count - 1)
    ]


def _quantum_numbers(basis: Any) -> list[Any]:
    if _is_chain(basis):
        blocks = private(basis, "_blocks_1d")
        return [blocks.get(symmetry.name) for symmetry in _symmetries(basis)]
    return list(private(basis, "_qs") % private(basis, "_pers"))


def _symmetries(basis: Any) -> list[SiteMap]:
    if _is(basis, "ho_basis"):
        return []
    lattice = _Lattice.of(basis)
    sites = np.arange(lattice.sites)
    if _is_chain(basis):
        maps = _chain_maps(basis, sites)
    else:
        maps = {f"the symmetry {row.tolist()}": row for row in private(basis, "_maps") if len(row)}
    # A negative entry -(j + 1) sends a site to j and flips it. For fermions that exchanges
    # particles and holes, with a sign on every other site.
    return [
        SiteMap(
            name, np.where(to < 0, ~to, to), to < 0, np.where((to < 0) & (sites % 2 == 1), -1, 1)
        )
        for name, to in maps.items()
    ]


def _chain_maps(basis: Any, sites: np.ndarray) -> dict[str, np.ndarray]:
    """The blocks of a one-dimensional basis, written as the maps of a general one."""
    blocks, L = private(basis, "_blocks_1d"), basis.L
    chain, place = sites - sites % L, sites % L
    mirror = chain + L - 1 - place
    flip = (sites + L) % (2 * L) if len(sites) > L else ~sites  # spinful fermions swap their spins
    maps = {
        "kblock": chain + (place + blocks["a"]) % L,
        "pblock": mirror,
        "zblock": flip,
        "pzblock": flip[mirror],
        "zAblock": np.where((L - place) % 2, ~sites, sites),
        "zBblock": np.where((L - place) % 2, sites, ~sites),
    }
    return {name: to for name, to in maps.items() if blocks.get(name) is not None}


def _embedded(symmetry: SiteMap, start: int, sites: int) -> SiteMap:
    images, own = np.arange(sites), slice(start, start + len(symmetry.images))
    flips, signs = np.zeros(sites, bool), np.ones(sites, int)
    images[own], flips[own], signs[own] = symmetry.images + start, symmetry.flips, symmetry.signs
    return SiteMap(symmetry.name, images, flips, signs)


def _particle_number(basis: Any) -> ParticleNumber | None:
    if _is(basis, "ho_basis") or (numbers := private(basis, "_Np")) is None:
        return None
    lattice = _Lattice.of(basis)
    groups = np.split(np.arange(lattice.sites), 2 if lattice.kind == "spinful_fermion" else 1)
    allowed = np.reshape(private(basis, "_Nps") if _is_chain(basis) else numbers, (-1, len(groups)))
    return ParticleNumber(groups, list(map(tuple, allowed.tolist())))


def _unconserved_by_user_terms(terms: list[Term], basis: Any) -> str | None:
    """A user_basis is compiled code, so the terms are applied to a random state of the sector."""
    if not basis.blocks and private(basis, "_Np") is None:
        return None
    rng, last = np.random.default_rng(0), np.uint64(basis.sps**basis.N - 1)
    embedding = sparse.csc_array(basis.get_proj(np.complex128))
    chosen = rng.permutation(basis.Ns)[:_SAMPLED_STATES]
    sample = embedding[:, chosen].tocoo()
    kets = last - sample.row.astype(np.uint64)
    amplitudes = sample.data * np.exp(2j * np.pi * rng.random(len(chosen)))[sample.col]
    plain, states, values = _without_symmetries(basis), [], []
    for string, sites, coupling in terms:
        elements, bras, _ = plain.Op_bra_ket(string, sites, coupling, np.complex128, kets, False)
        kept = (elements != 0) & (np.atleast_1d(plain.normalization(bras)) > 0)
        states.append(last - bras[kept].astype(np.uint64))
        values.append((elements * amplitudes)[kept])
    # Only the product states that occur are numbered: a small sector may have many sites.
    rows, places = np.unique(
        np.concatenate([embedding.indices.astype(np.uint64), *states]), return_inverse=True
    )
    P = sparse.csc_array(
        (embedding.data, places[: embedding.nnz], embedding.indptr), (len(rows), basis.Ns)
    )
    image, parts = np.zeros(len(rows), complex), np.concatenate([[], *values])
    np.add.at(image, places[embedding.nnz :], parts)
    outside = image - P @ (image.conj() @ P).conj()
    leaves = np.linalg.norm(outside) > LEAK * np.linalg.norm(parts)
    return "the symmetries or the particle number of the user_basis" if leaves else None


def _without_symmetries(basis: Any) -> Any:
    """A user_basis with the same operators and constraint, whose states are never listed."""
    from quspin.basis.user import user_basis

    class Unlisted(user_basis):
        def make(self) -> None:  # QuSpin 1.0.1 fails on its own _make_basis=False
            self._basis = np.zeros(1, private(basis, "_basis_dtype"))

    *_, constraint, constraint_args, _, _, _, op, op_args = private(basis, "_core_args")
    return Unlisted(
        private(basis, "_basis_dtype"),
        basis.N,
        {"op": op, "op_args": op_args},
        sps=basis.sps,
        pre_check_state=constraint and (constraint, constraint_args),
        allowed_ops=private(basis, "_allowed_ops"),
    )
