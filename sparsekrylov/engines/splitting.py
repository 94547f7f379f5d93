"""Algorithm 1 in frequency space: how several observables share their joint Krylov space.

A snapshot of observable k is column k of the rows of `Frequencies`, each turned by its phase. If
the rows, taken in order of frequency, can be dealt into J hands that each span all observables,
then the snapshots at J generic times are independent: the hands give the determinant its leading
exponential. That proves an even split at any size. Other splits need Gram-Schmidt.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csgraph

from sparsekrylov import kernels, memory, progress
from sparsekrylov.engines import gram_schmidt
from sparsekrylov.engines.frequencies import Frequencies
from sparsekrylov.engines.gram_schmidt import Basis, Bracket
from sparsekrylov.engines.rows import Rows

LITERAL_LIMIT = 6000  # the most snapshots that are orthogonalised
_OPEN_HANDS = 64


def split_dimension(table: Frequencies, caps: np.ndarray, limit: float | None) -> Bracket:
    """Each observable's share of the table's dimension, counted at least as far as its cap."""
    if len(caps) == 1:
        return Bracket.within(np.array([table.dimension]), table.dimension)
    rows = table.rows
    present = np.abs(rows.values) > rows.errors[:, None]
    present[np.arange(len(present)), np.abs(rows.values).argmax(axis=1)] = True
    shared = np.array([present[column].any(axis=0) for column in present.T])
    families = csgraph.connected_components(shared)[1]
    lower, upper = np.zeros_like(caps), np.zeros_like(caps)
    for family in np.unique(families):  # observables that share no frequency do not compete
        members = families == family
        own = rows.select(present[:, members].any(axis=1), members)
        part = _split_family(own, caps[members], table.resolution, limit)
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


def _split_family(rows: Rows, caps: np.ndarray, resolution: float, limit: float | None) -> Bracket:
    if len(caps) == 1 or not rows.dimension:
        return Bracket.within(np.full(len(caps), rows.dimension), rows.dimension)
    # An observable capped at 1 can take no more than that one dimension from the others.
    lasting = caps > 1 if caps.max() > 1 else caps > 0
    taken = int((~lasting).sum())
    lower = np.ones_like(caps)
    lower[lasting] = _deal(rows.select(slice(None), lasting), int(caps.max()) + taken) - taken
    lower = np.maximum(lower, 0)
    if (lower >= caps).all() or lower.sum() == rows.dimension:
        return Bracket.within(lower, rows.dimension)
    needed = gram_schmidt.capacity(caps, rows.dimension)
    part = _certificate(rows, needed) if needed < min(rows.dimension, LITERAL_LIMIT) else rows
    affordable = needed * part.dimension <= LITERAL_LIMIT**2
    if not affordable or not memory.fits(Basis.bytes(part.dimension, needed + 600), limit):
        return Bracket.within(lower, rows.dimension)
    basis = Basis(part.dimension, min(needed, part.dimension))
    found = gram_schmidt.span_snapshots(basis, _snapshots(part, resolution), caps, rows.dimension)
    if (found.lower < found.upper).any() and (found.lower < lower).any():
        found = Bracket.within(np.maximum(found.lower, lower), rows.dimension)
    return found


def _deal(rows: Rows, most: int) -> np.ndarray:
    """Lower bounds on the dimensions, from the hands that span all observables."""
    count, moving = rows.values.shape[1], ~rows.still
    values = np.concatenate([rows.values[::-1], rows.values[moving].conj()])
    errors = np.concatenate([rows.errors[::-1], rows.errors[moving]])
    frequency = np.concatenate([rows.frequency[::-1], -rows.frequency[moving]])
    hands = min(most, len(values) // count + 1)
    dealt = kernels.deal_rows(values, errors, frequency, hands, _OPEN_HANDS)
    full = int(np.argmax(np.bincount(dealt + 1, minlength=hands + 2)[1:] < count))
    lower = np.full(count, full)
    last = np.flatnonzero(dealt == full)
    if len(last):  # the last, short hand serves the first observables if it spans them
        leading = np.ascontiguousarray(values[last, : len(last)])
        spanned = kernels.deal_rows(leading, errors[last], frequency[last], 1, 1) == 0
        lower[: len(last)] += spanned.all()
    return lower


def _certificate(rows: Rows, snapshots: int) -> Rows:
    """Few rows that make the same ones of the first `snapshots` independent as all rows do.

    The hands' spans shrink at most once per observable, so among this many hands one span recurs
    for every time. The rows that are left out lie in it.
    """
    order = rows.clearest_first()
    chosen, hands = rows.select(order, slice(None)), snapshots + rows.values.shape[1]
    dealt = kernels.deal_rows(chosen.values, chosen.errors, chosen.frequency, hands, hands)
    return rows.select(np.isin(rows.frequency, chosen.frequency[dealt >= 0]), slice(None))


def _snapshots(rows: Rows, resolution: float) -> Iterator[tuple[np.ndarray, float]]:
    rows = rows.balanced()
    columns = rows.values.T
    length = np.linalg.norm(columns, axis=1).max()
    noise = float(np.linalg.norm(rows.errors) / length)
    times, batch = generic_times(rows.frequency), max(1, 96 // len(columns))
    for _ in progress.track(range(LITERAL_LIMIT), "orthogonalising"):
        t = np.fromiter(times, float, batch)
        turned = np.exp(1j * np.multiply.outer(t, rows.frequency))[:, None] * (columns / length)
        # Rounding breaks the sum rules between frequencies by a fraction of the resolution.
        drift = t.max() * resolution / 2
        yield rows.to_real(turned).reshape(-1, rows.dimension), noise + drift
