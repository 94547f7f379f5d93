"""A hash table that adds up the coefficients of equal strings.

A slot is a row of strings_bits and one more float: the sum of the magnitudes of what was added,
which is 0 in an empty slot. The table is cut into segments, each written by one thread, so sums do
not depend on the number of threads. Probing is linear, and runs on into a segment's spare `tail`.
"""

import numpy as np

from sparsekrylov.kernels.runtime import kernel
from sparsekrylov.kernels.strings_bits import (
    ONE,
    ZERO,
    as_float,
    as_word,
    prefetch,
    random_number,
    scramble,
)

_AHEAD = 40  # slots that are on their way from memory while one is written
_CHUNK = 4096  # rows from which a thread picks its own at a time


@kernel
def find_slots(
    rows: np.ndarray, n_words: int | None, segments: int, length: int, tail: int, slots: np.ndarray
) -> None:
    """The first slot to try for each row. The number of segments is a power of two up to 256."""
    words = 1 if n_words is None else n_words
    for i in range(len(rows)):
        hashed = ZERO
        for w in range(words):
            hashed = (hashed << 7 | hashed >> 57) + scramble(rows[i, w])
        if n_words is not None:
            hashed = scramble(hashed)
        segment = np.int64(hashed >> 56) & segments - 1
        slots[i] = segment * length + np.int64((hashed << 8 >> 32) * np.uint64(length - tail) >> 32)


@kernel
def add_to_table(
    first: int,
    last: int,
    table: np.ndarray,
    n_words: int | None,
    length: int,
    tail: int,
    rows: np.ndarray,
    slots: np.ndarray,
) -> bool:
    """Add the rows that belong to segments `first` to `last`. False if the table is too full."""
    words = 1 if n_words is None else n_words
    own, lowest, span = np.empty(_CHUNK + 1, np.uint64), first * length, (last - first) * length
    for start in range(0, len(rows), _CHUNK):
        count = 0
        for k in range(np.uint64(start), np.uint64(min(start + _CHUNK, len(rows)))):
            own[np.uint64(count)] = k
            count += int(np.uint64(slots[k] - lowest) < np.uint64(span))
        for j in range(-_AHEAD, count):
            if j + _AHEAD < count:
                ahead = slots[own[np.uint64(j + _AHEAD)]] * (words + 3)
                prefetch(table, ahead)
                prefetch(table, ahead + words + 6)  # the end of the next slot
            if j < 0:
                continue
            i = own[np.uint64(j)]
            slot = np.uint64(slots[i])
            end = slot + np.uint64(tail)
            while True:
                difference = ZERO
                for w in range(words):
                    difference |= table[slot, w] ^ rows[i, w]
                if not min(difference, table[slot, words + 2]):  # the same string, or none
                    break
                slot += ONE
                if slot == end:
                    return False
            for w in range(words):
                table[slot, w] = rows[i, w]
            value, perturbed = as_float(rows[i, words]), as_float(rows[i, words + 1])
            table[slot, words] = as_word(as_float(table[slot, words]) + value)
            table[slot, words + 1] = as_word(as_float(table[slot, words + 1]) + perturbed)
            table[slot, words + 2] = as_word(as_float(table[slot, words + 2]) + abs(value))
    return True


@kernel
def pack_table(
    segment: np.ndarray,
    n_words: int | None,
    cancelled: float,
    rounding: float,
    seed: int,
    prime: int,
) -> tuple[int, int]:
    """Move a flat segment's rows to its front. Returns how many are kept, and how many there were.

    A coefficient under `cancelled` times the sum of its magnitudes is dropped. The perturbed one
    gets a random error of up to `rounding` times that sum.
    """
    words = 1 if n_words is None else n_words
    kept = filled = 0
    for slot in range(len(segment) // (words + 3)):
        source, target = slot * (words + 3), kept * (words + 2)
        value, perturbed = as_float(segment[source + words]), as_float(segment[source + words + 1])
        magnitude = as_float(segment[source + words + 2])
        if (n_words is not None or prime) and not magnitude:
            continue
        if prime:
            value, perturbed, magnitude = float(int(value) % prime), 0.0, 1.0
        for w in range(words):
            segment[target + w] = segment[source + w]
        random = random_number(seed, slot)
        segment[target + words] = as_word(value)
        segment[target + words + 1] = as_word(perturbed + rounding * random * magnitude)
        kept += abs(value) > cancelled * magnitude
        filled += magnitude > 0
    return kept, filled
