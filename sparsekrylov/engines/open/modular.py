"""Krylov dimensions of an open system by Gaussian elimination modulo a prime. Nothing fades there.

Between Pauli strings, a Lindbladian's entries are its couplings and rates. Each gets a random
residue that keeps the relations seen among them. A dimension can only fall at special values, so
the count is an upper bound, and it is exact unless the numbers show a relation that is not linear.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np
from scipy import linalg, sparse

from sparsekrylov import costs, memory
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.lindblad import LindbladSystem
from sparsekrylov.dynamics.real_form import pack
from sparsekrylov.engines.algorithm_one import Bracket, most_vectors
from sparsekrylov.engines.capabilities import CertifiesGrade, FallsShort, FindsDimensions
from sparsekrylov.engines.elimination import PRIMES, algorithm_one, generic_snapshots, reduced
from sparsekrylov.linalg.residues import generic_residues
from sparsekrylov.linalg.storage import EPS, dense
from sparsekrylov.operators.operator import Operator

_LARGEST = 64  # the dimension up to which sums of D^2 products of residues are exact
_ROUNDINGS = 8  # of the largest entry, that the change of basis may leave in any
_PATIENCE = 20.0  # seconds up to which `auto` prefers an exact count to a quick bracket


class OpenModular(FindsDimensions, CertifiesGrade):
    method = "modular"

    def __init__(self, system: LindbladSystem, observables: Sequence[Operator]) -> None:
        self.system, self.observables, self.allowed = system, observables, system.dimension**2

    @property
    def least_bytes(self) -> float:
        return 28.0 * self.allowed**2

    @property
    def resolution(self) -> float:
        return _ROUNDINGS * EPS * self.system.norm_bound

    def dimensions(self, caps: np.ndarray) -> Bracket:
        found, exact = self._count(caps) if self._applies else (None, False)
        if found is None or not exact:
            raise FallsShort(
                f"method='modular' needs a dimension up to {_LARGEST}, and a few couplings and "
                "rates in double precision, with no square roots among them; use method='auto'"
            )
        return found

    def dimensions_cost(self, caps: np.ndarray) -> Cost:
        """The dense table is gone before the powers and the eliminated rows are stored."""
        count, vectors = len(caps), most_vectors(caps, self.allowed)
        powers = count * min(2.0 * count * caps.max(), self.allowed) * (count > 1)
        seconds = self._seconds(vectors)
        size = max(self.least_bytes, 16.0 * (powers + vectors) * self.allowed)
        return Cost(seconds, size, unasked=self._applies and seconds < _PATIENCE)

    def certify(self, lower: int, upper: int, cap: int, seconds: float) -> Bracket | None:
        cost = self.dimensions_cost(np.array([min(upper + 1, cap)]))
        if not cost.unasked or cost.seconds > seconds or not memory.fits(cost.bytes):
            return None
        found, exact = self._count(np.array([min(upper + 1, cap)]))
        return found if exact else Bracket(np.array([1]), found.upper)

    def certifying_seconds(self, grade: int) -> float | None:
        exact = self._applies and self._seconds(1) < 1 and self._problem(PRIMES[0])[2]
        return self._seconds(grade) if exact else None

    @property
    def _applies(self) -> bool:
        rounding = max(self.system.rounding, *(O.rounding for O in self.observables))
        return self.system.dimension <= _LARGEST and rounding <= EPS

    def _seconds(self, vectors: float) -> float:
        passes = 1 + 4 * (len(self.observables) > 1)
        each = 3 * costs.CALL + passes * costs.RESIDUE_ELIMINATION * vectors * self.allowed / 2
        return costs.SPARSE_PRODUCT * self.allowed**2.5 / 2 + len(PRIMES) * vectors * each

    def _count(self, caps: np.ndarray) -> tuple[Bracket, bool]:
        best: Bracket | None = None
        for prime in PRIMES:
            G, starts, generic = self._problem(prime)
            found = algorithm_one(_snapshots(G, starts, caps, prime), caps, self.allowed, prime)
            best = found if best is None or found.lower.sum() > best.lower.sum() else best
            if best.lower.sum() == self.allowed or (best.lower >= caps).all():
                break
        assert best is not None
        return best, generic

    def _problem(self, prime: int) -> tuple[sparse.csr_array, np.ndarray, bool]:
        """G and the observables as residues, and whether those are sure to give the same count."""
        table = self._table.copy()
        if not table.nnz:
            return table[: self.allowed], table[self.allowed :].toarray(), True
        residues = generic_residues(table.data, self._error, prime, prime)
        table.data = reduced(residues.values, prime)
        return table[: self.allowed], table[self.allowed :].toarray(), residues.generic

    @property
    def _error(self) -> float:
        return self.resolution or _ROUNDINGS * EPS

    @cached_property
    def _table(self) -> sparse.csr_array:
        """The rows of G and then the observables, scaled by a power of 2 to G's size."""
        change, size = _to_pauli_strings(self.system.dimension), self.system.norm_bound or 1
        G = (change @ (change @ self.system.lindbladian().matrix().toarray()).T).T
        starts = np.array([change @ pack(dense(O.array)).ravel() for O in self.observables])
        starts *= 2 ** np.floor(np.log2(size / np.abs(starts).max(axis=1, keepdims=True)))
        table = np.vstack([G / (change[[0]].nnz), starts])
        return sparse.csr_array(table * (np.abs(table) > self._error))


def _to_pauli_strings(size: int) -> sparse.csr_array:
    """Rows that are the real forms of all strings, up to signs; the identity, if not on qubits."""
    if size & (size - 1):
        return sparse.eye_array(size**2, format="csr")
    flips, signs, state = np.indices((size,) * 3).reshape(3, -1)
    entries = linalg.hadamard(size, float)[signs, state]
    return sparse.csr_array((entries, (flips * size + signs, (state ^ flips) * size + state)))


def _snapshots(
    G: sparse.csr_array, x: np.ndarray, caps: np.ndarray, prime: int
) -> Iterator[np.ndarray]:
    """The observables x, then random polynomials of G on them, which stand for generic times.

    One observable spans the same with the plain powers of G.
    """

    def powers(x: np.ndarray) -> Iterator[np.ndarray]:
        while True:
            yield x.copy()
            x = reduced((G @ x.T).T, prime)

    if len(x) == 1:
        yield from powers(x)
    yield x.copy()
    stored = np.array(list(islice(powers(x), int(min(2.0 * len(x) * caps.max(), x.shape[1])))))
    yield from generic_snapshots(stored, prime)
