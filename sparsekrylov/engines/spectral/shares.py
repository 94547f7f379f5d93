"""Algorithm 1 in frequency space: how several observables share their joint Krylov space.

Each frequency component is a row, with an entry for each observable. A snapshot of observable k is
column k with every row turned by its phase. Suppose that the rows, taken in order of frequency, can
be sorted into J disjoint sets, each of full rank. Then the snapshots at J generic times are
independent: in their determinant, those sets give the fastest exponential, which nothing cancels.
That proves an even split at any size. Other splits need Gram-Schmidt on the snapshots.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csgraph

from sparsekrylov import kernels, memory, progress
from sparsekrylov.engines.algorithm_one import Bracket, most_vectors, span_snapshots
from sparsekrylov.engines.spectral.components import Components
from sparsekrylov.engines.spectral.frequencies import Frequencies
from sparsekrylov.linalg.gram_schmidt import Basis

LITERAL_LIMIT = 6000  # the most snapshots that are orthogonalised, which takes about a minute
_OPEN_SETS = 64  # that a row is tried in; more would cost time and rarely fill another set
_SNAPSHOTS_AT_ONCE = 96  # enough for BLAS to run at full speed


def split_dimension(table: Frequencies, caps: np.ndarray) -> Bracket:
    """Each observable's share of the table's dimension, counted at least as far as its cap."""
    if len(caps) == 1:
        return Bracket.within(np.array([table.dimension]), table.dimension)
    rows = table.components
    present = np.abs(rows.values) > rows.errors[:, None]
    present[np.arange(len(present)), np.abs(rows.values).argmax(axis=1)] = True
    shared = np.array([present[column].any(axis=0) for column in present.T])
    groups = csgraph.connected_components(shared)[1]
    lower, upper = np.zeros_like(caps), np.zeros_like(caps)
    for group in np.unique(groups):  # observables that share no frequency do not compete
        members = groups == group
        own = rows.select(present[:, members].any(axis=1), members)
        part = _split_group(own, caps[members], table.resolution)
        lower[members], upper[members] = part.lower, part.upper
    return Bracket(lower, upper)


def generic_times(frequency: np.ndarray) -> Iterator[float]:
    """0, then random times far enough apart to tell all the frequencies from each other."""
    distinct = np.unique(np.append(frequency, 0))
    span = 0.1 / np.diff(distinct).min() + 60 * len(distinct) / distinct[-1] if distinct[-1] else 1
    rng = np.random.default_rng(0)
    yield 0.0
    while True:
        yield rng.uniform(0, span)


def _split_group(rows: Components, caps: np.ndarray, resolution: float) -> Bracket:
    if len(caps) == 1 or not rows.dimension:
        return Bracket.within(np.full(len(caps), rows.dimension), rows.dimension)
    # An observable capped at 1 can take no more than that one dimension from the others.
    lasting = caps > 1 if caps.max() > 1 else caps > 0
    taken = int((~lasting).sum())
    lower = np.ones_like(caps)
    lower[lasting] = _even_split(rows.select(slice(None), lasting), int(caps.max()) + taken) - taken
    lower = np.maximum(lower, 0)
    if (lower >= caps).all() or lower.sum() == rows.dimension:
        return Bracket.within(lower, rows.dimension)
    needed = most_vectors(caps, rows.dimension)
    part = _sufficient_rows(rows, needed) if needed < min(rows.dimension, LITERAL_LIMIT) else rows
    affordable = needed * part.dimension <= LITERAL_LIMIT**2
    if not affordable or not memory.fits(Basis.bytes(part.dimension, needed + 600)):
        return Bracket.within(lower, rows.dimension)
    basis = Basis(part.dimension, min(needed, part.dimension))
    found = span_snapshots(basis, _snapshots(part, resolution), caps, rows.dimension)
    if (found.lower < found.upper).any() and (found.lower < lower).any():
        found = Bracket.within(np.maximum(found.lower, lower), rows.dimension)
    return found


def _even_split(rows: Components, most: int) -> np.ndarray:
    """Lower bounds on the dimensions, from the disjoint sets of rows that have full rank."""
    count, paired = rows.values.shape[1], ~rows.self_conjugate
    values = np.concatenate([rows.values[::-1], rows.values[paired].conj()])
    errors = np.concatenate([rows.errors[::-1], rows.errors[paired]])
    frequency = np.concatenate([rows.frequency[::-1], -rows.frequency[paired]])
    sets = min(most, len(values) // count + 1)
    set_of = kernels.partition_rows(values, errors, frequency, sets, _OPEN_SETS)
    full = int(np.argmax(np.bincount(set_of + 1, minlength=sets + 2)[1:] < count))
    lower = np.full(count, full)
    last = np.flatnonzero(set_of == full)
    if len(last):  # the last, short set serves the first observables if it spans them
        leading = np.ascontiguousarray(values[last, : len(last)])
        spanned = kernels.partition_rows(leading, errors[last], frequency[last], 1, 1) == 0
        lower[: len(last)] += spanned.all()
    return lower


def _sufficient_rows(rows: Components, snapshots: int) -> Components:
    """Few rows that make the same ones of the first `snapshots` independent as all rows do.

    The spans of the disjoint sets shrink at most once per observable, so among this many sets one
    span recurs for every time. The rows that are left out lie in it.
    """
    order = rows.clearest_first()
    chosen, sets = rows.select(order, slice(None)), snapshots + rows.values.shape[1]
    set_of = kernels.partition_rows(chosen.values, chosen.errors, chosen.frequency, sets, sets)
    return rows.select(np.isin(rows.frequency, chosen.frequency[set_of >= 0]), slice(None))


def _snapshots(rows: Components, resolution: float) -> Iterator[tuple[np.ndarray, float]]:
    rows = rows.balanced()
    columns = rows.values.T
    length = np.linalg.norm(columns, axis=1).max()
    error = float(np.linalg.norm(rows.errors) / length)
    times, batch = generic_times(rows.frequency), max(1, _SNAPSHOTS_AT_ONCE // len(columns))
    for _ in progress.track(range(LITERAL_LIMIT), "orthogonalising"):
        t = np.fromiter(times, float, batch)
        turned = np.exp(1j * np.multiply.outer(t, rows.frequency))[:, None] * (columns / length)
        # Rounding breaks the sum rules between frequencies by a fraction of the resolution.
        drift = t.max() * resolution / 2
        yield rows.to_real(turned).reshape(-1, rows.dimension), error + drift
