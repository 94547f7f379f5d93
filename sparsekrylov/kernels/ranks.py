"""Ranks of many small matrices with rounding errors. A row has one entry for each observable."""

import numpy as np

from sparsekrylov.kernels.runtime import kernel

_TRUSTED = 1e-2  # the largest error of a direction that later rows are tested against


@kernel
def factor_frequencies(
    value: np.ndarray, variance: np.ndarray, starts: np.ndarray, real_groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Pivoted QR of each group of elements value[starts[g]:starts[g + 1]], down to its rounding.

    Returns the rows of all the R factors and, for each row, its group, its pivot and its error.
    The pivot's column of `value` is overwritten by the unit vector that goes with the row.
    `real_groups` are factored over the real numbers.
    """
    count = value.shape[1]
    most = np.minimum(starts[1:] - starts[:-1], count).sum() + len(real_groups) * count
    rows, errors = np.zeros((most, count), value.dtype), np.empty(most)
    groups, pivots = np.empty(most, np.int32), np.empty(most, np.int16)
    rounding, used = np.empty(count), np.empty(count, np.bool_)
    size = 0
    for group in range(len(starts) - 1):
        first, last = starts[group], starts[group + 1]
        real = False
        for special in real_groups:
            real |= special == group
        for k in range(count):
            total = 0.0
            for e in range(first, last):
                total += variance[e, k]
            rounding[k], used[k] = np.sqrt(total), False
        for rank in range(min(count, (last - first) * (2 if real else 1))):
            pivot, length, clearance = 0, 0.0, 0.0
            for k in range(count):
                total = 0.0
                for e in range(first, last):
                    total += value[e, k].real ** 2 + value[e, k].imag ** 2
                if not used[k] and np.sqrt(total) > clearance * rounding[k]:
                    pivot, length, clearance = k, np.sqrt(total), np.sqrt(total) / rounding[k]
            if rank and clearance <= 1:
                break
            used[pivot] = True
            for e in range(first, last):
                value[e, pivot] /= length
            rows[size, pivot], error = length, rounding[pivot] ** 2
            for k in range(count):
                if used[k]:
                    continue
                error += rounding[k] ** 2
                for _ in range(2 if last - first > 1 or real else 1):
                    along = rows[size, k] * 0
                    for e in range(first, last):
                        along += np.conj(value[e, pivot]) * value[e, k]
                    if real:
                        along = (along + np.conj(along)) / 2
                    for e in range(first, last):
                        value[e, k] -= along * value[e, pivot]
                    rows[size, k] += along
                rounding[k] += abs(rows[size, k]) / clearance
            groups[size], pivots[size], errors[size] = group, pivot, np.sqrt(error)
            size += 1
    return rows[:size], groups[:size], pivots[:size], errors[:size]


@kernel
def partition_rows(
    rows: np.ndarray, errors: np.ndarray, frequency: np.ndarray, sets: int, window: int
) -> np.ndarray:
    """Give each row to the first of `sets` sets in which it is independent beyond its error.

    Rows of one frequency must be adjacent. They stand for their span, so a set that takes one is
    eliminated from the others, in place. Only `window` sets are open at once, from the first that
    does not span all columns. Returns each row's set, or -1.
    """
    count = rows.shape[1]
    # A member is a unit vector, followed by its dependence on the members' errors.
    members = np.zeros((window, count, 2 * count), rows.dtype)
    sizes = np.zeros(window, np.intp)
    new = np.empty(2 * count, rows.dtype)
    set_of = np.full(len(rows), -1, np.int32)
    first = start = 0
    while start < len(rows) and first < sets:
        stop = start + 1
        while stop < len(rows) and frequency[stop] == frequency[start]:
            stop += 1
        last, left = min(first + window, sets) - 1, stop - start
        # The last set spans the least, so it is asked first: a row that it refuses, all refuse.
        for number in range(first - (sizes[last % window] > 0 and left == 1), last + 1):
            slot = (last if number < first else number) % window
            for i in range(start, stop):
                size = sizes[slot]
                if size == count or set_of[i] >= 0:
                    continue
                length, error = _residual(new, rows[i], errors[i], members[slot], size)
                if number < first:
                    left -= length <= error
                elif length * (1 if size == count - 1 else _TRUSTED) > error:
                    for k in range(2 * count):
                        members[slot, size, k] = new[k] / length
                    sizes[slot], set_of[i], left = size + 1, number, left - 1
                    for other in range(start, stop):
                        if set_of[other] < 0:
                            share = (np.conj(new[:count]) * rows[other]).sum() / length**2
                            doubt = errors[other] + _length(rows[other]) * error / length
                            doubt = (doubt + abs(share) * error) / length  # of the share
                            rows[other] -= share * rows[i]
                            errors[other] += abs(share) * errors[i] + doubt * _length(rows[i])
            if not left:
                break
        while first < sets and sizes[first % window] == count:
            sizes[first % window] = 0
            first += 1
        start = stop
    return set_of


@kernel
def _residual(
    new: np.ndarray, row: np.ndarray, error: float, members: np.ndarray, size: int
) -> tuple[float, float]:
    """Write the row's part outside the members' span into `new`; return its length and error."""
    count = len(row)
    for k in range(count):
        new[k], new[count + k] = row[k], error if k == size else 0
    for _ in range(2):
        for member in range(size):
            along = new[0] * 0
            for k in range(count):
                along += np.conj(members[member, k]) * new[k]
            for k in range(2 * count):
                new[k] -= along * members[member, k]
    return _length(new[:count]), _length(new[count:])


@kernel
def _length(x: np.ndarray) -> float:
    total = 0.0
    for entry in x:
        total += entry.real**2 + entry.imag**2
    return np.sqrt(total)
