"""Wave packets on a Jacobi matrix from its eigenvectors, of which few are held at a time.

For M sites this takes O(M^2) time at any t, and O(M) memory. The packet is the sum over the
eigenvalues E_k of exp(-i E_k t) v_k(0) v_k(n), and the long-time average of its square is
sum_k v_k(0)^2 v_k(n)^2.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas, eigh_tridiagonal, eigvalsh_tridiagonal, lapack

from sparsekrylov import costs, kernels, memory, progress

_SMALL = 300  # sites, up to which LAPACK finds all eigenvectors in a few milliseconds
_SMALL_IF_KNOWN = 100  # and up to which it is as fast as finding them from known eigenvalues
_AT_ONCE = 64  # eigenvectors: enough for SIMD lanes and for a matrix product at full speed
_PACKET_ENTRIES = 2**23  # of the packets that are built together
# Of the matrix's norm. An eigenvector that is found alone errs by a rounding over its gap, so
# those of closer eigenvalues are found together, and orthogonalised.
_CLUSTERED = 1e-7
_COMPLETE = 1e-6  # by which the eigenvectors may miss the first site when they are added up


def seconds(size: float, times: int, eigenvalues_known: bool = True) -> float:
    """Of `packets`."""
    passes = 1 + (times * size) // _PACKET_ENTRIES
    entry = passes * costs.JACOBI_EIGENVECTOR + 2 * times / costs.FLOPS
    return 20 * costs.CALL + size**2 * (entry + costs.JACOBI_EIGENVALUE * (not eigenvalues_known))


def working_bytes(size: int, times: int) -> float:
    """The caller still holds one stack of packets while the next is built."""
    together = max(_PACKET_ENTRIES // size, 1)
    each = 48.0 * times if times <= together else 64.0 * together
    return size * max(32 * _AT_ONCE + each / 2, 8 * _AT_ONCE + each)


def packets(
    a: np.ndarray, b: np.ndarray, energies: np.ndarray | None, times: np.ndarray
) -> Iterator[np.ndarray]:
    """Stacks of exp(-iJt) on the first site, or at t = inf of its root mean square over all times.

    J has a norm of at most 1. Its ascending eigenvalues are the `energies`, if those are known.
    """
    size, step = len(a), max(_PACKET_ENTRIES // len(a), 1)
    memory.require(
        working_bytes(size, len(times)), f"late times on a Lanczos chain of {size} sites"
    )
    if energies is None and size > _SMALL:
        energies = eigvalsh_tridiagonal(a, b, lapack_driver="sterf")
    for start in range(0, len(times), step):
        yield _superposed(a, b, energies, times[start : start + step])


def _superposed(
    a: np.ndarray, b: np.ndarray, energies: np.ndarray | None, times: np.ndarray
) -> np.ndarray:
    """Without a diagonal, -E_k has the eigenvector (-1)^n v_k(n). So half of the eigenvectors are
    enough, and the packet is real on the even sites and imaginary on the odd ones."""
    energies = energies if len(a) > _SMALL_IF_KNOWN else None
    paired, size, late = not a.any() and energies is not None, len(a), np.isinf(times)
    finite = np.append(times[~late], 0)  # t = 0 tests the eigenvectors
    sites = (slice(0, None, 2), slice(1, None, 2)) if paired else (slice(None), slice(None))
    parts = [np.zeros((len(finite), len(a[each])), order="F") for each in sites]
    profile = np.zeros(size)
    for E, vectors, copies in _eigenvectors(a, b, energies, paired):
        angles, first = np.outer(finite, E), copies * vectors[0]
        for part, each, wave in zip(parts, sites, (np.cos(angles), -np.sin(angles)), strict=True):
            rows = np.ascontiguousarray(vectors[each])
            blas.dgemm(1.0, wave * first, rows.T, 1.0, part, overwrite_c=True)
        if late.any():
            profile += np.einsum("nk,nk,k->n", vectors, vectors, first * vectors[0])
    if not np.linalg.norm(parts[0][-1] - np.eye(1, parts[0].shape[1])) < _COMPLETE:
        raise ArithmeticError(
            "the eigenvectors of this Lanczos chain cannot be told apart in double precision; "
            "take shorter times"
        )
    out = np.zeros((len(times), size), complex)
    count = len(finite) - 1  # the times ascend, so those that are infinite come last
    out.real[:count, sites[0]], out.imag[:count, sites[1]] = (part[:-1] for part in parts)
    out[count:] = np.sqrt(profile)
    return out


def _eigenvectors(
    a: np.ndarray, b: np.ndarray, energies: np.ndarray | None, paired: bool
) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
    """Some eigenvalues, their eigenvectors in columns, and for how many each one stands."""
    if energies is None:
        E, vectors = eigh_tridiagonal(a, b)
        yield E, vectors, 1
        return
    starts = np.flatnonzero(np.diff(energies, prepend=-np.inf) > _CLUSTERED)
    ends = np.append(starts[1:], len(a))
    if paired:  # a cluster around 0 holds its own partners
        starts, ends = starts[2 * ends > len(a)], ends[2 * ends > len(a)]
    copies = 1 + (paired & (2 * starts >= len(a)))
    alone = (ends - starts == 1) & (copies == 1 + paired)
    single, out, work = energies[starts[alone]], *np.empty((2, len(a), _AT_ONCE))
    for start in progress.track(range(0, len(single), _AT_ONCE), "eigenvectors"):
        E = single[start : start + _AT_ONCE]
        kernels.twisted_eigenvectors(a, b, np.resize(E, _AT_ONCE), out, work)
        yield E, out[:, : len(E)], 1 + paired
    for start, end, count in zip(starts[~alone], ends[~alone], copies[~alone], strict=True):
        yield energies[start:end], _by_inverse_iteration(a, b, energies[start:end]), count


def eigensystem(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of any real tridiagonal matrix. Well separated eigenvalues give their vectors in O(M^2)."""
    energies = eigvalsh_tridiagonal(a, b, lapack_driver="sterf")
    norm = np.abs(energies).max()
    if not min(np.diff(energies).min(), np.abs(b).min()) > 2 * _CLUSTERED * norm:
        return eigh_tridiagonal(a, b)
    a, b, vectors = a / norm, b / norm, np.empty((len(a), len(a)))
    out, work = np.empty((2, len(a), _AT_ONCE))
    for start in range(0, len(a), _AT_ONCE):
        own = vectors[:, start : start + _AT_ONCE]
        E = np.resize(energies[start : start + _AT_ONCE] / norm, _AT_ONCE)
        kernels.twisted_eigenvectors(a, b, E, out, work)
        # A vector errs by its eigenvalue's error over the gap. Rayleigh's quotient mends that.
        np.multiply(a[:, None] - E, out, out=work)
        work[1:] += b[:, None] * out[:-1]
        work[:-1] += b[:, None] * out[1:]
        kernels.twisted_eigenvectors(a, b, E + np.einsum("nk,nk->k", out, work), out, work)
        own[...] = out[:, : own.shape[1]]
    return energies, vectors


def _by_inverse_iteration(a: np.ndarray, b: np.ndarray, energies: np.ndarray) -> np.ndarray:
    memory.require(24.0 * len(a) * len(energies), f"{len(energies)} nearly equal frequencies")
    one_block, its_end = np.ones(len(a), np.int32), np.full(len(a), len(a), np.int32)
    return lapack.dstein(a, b, energies, one_block, its_end)[0]
