"""One representative for all the strings that translations and the point group relate.

Each kernel replaces every key by the least of its images, and writes to `ties` how many elements
of the point group give that image: the order of the string's stabiliser.
"""

import numpy as np

from sparsekrylov.kernels.runtime import kernel
from sparsekrylov.kernels.strings_bits import (
    LETTER,
    ONE,
    ZERO,
    occupied,
    reverse_sites,
    straddle,
    trailing_zeros,
)


@kernel
def represent_on_chain(
    rows: np.ndarray, ties: np.ndarray, n_words: int | None, sites: int, margin: int, mirror: bool
) -> None:
    """Strings are shifted to start at site `margin`, or stay in place if that is negative."""
    if n_words is None:
        for i in range(len(rows)):
            key, image = rows[i, 0], reverse_sites(rows[i, 0])
            if margin < 0:
                image >>= 64 - 2 * sites
            else:
                key = key >> (trailing_zeros(key) & 62) << 2 * margin
                image = image >> (trailing_zeros(image) & 62) << 2 * margin
            rows[i, 0] = min(key, image) if mirror else key
            ties[i] = 1 + (mirror & (key == image))
        return
    words = rows.shape[1] - 2
    padded = np.zeros((2, 3 * words + 1), np.uint64)  # the key and its image, with room to shift
    for i in range(len(rows)):
        for w in range(words):
            padded[0, words + w] = rows[i, w]
            padded[1, 2 * words - 1 - w] = reverse_sites(rows[i, w])
        own, other = 64 * words, 128 * words - 2 * sites  # the bits at which they start
        if margin >= 0:
            low = high = words
            while not padded[0, low]:
                low += 1
            while not padded[1, high]:
                high += 1
            own = 64 * low + (trailing_zeros(padded[0, low]) & 62) - 2 * margin
            other = 64 * high + (trailing_zeros(padded[1, high]) & 62) - 2 * margin
        key = image = ZERO
        for w in range(words - 1 if mirror else -1, -1, -1):
            key = straddle(padded[0, own // 64 + w], padded[0, own // 64 + w + 1], own & 63)
            image = straddle(padded[1, other // 64 + w], padded[1, other // 64 + w + 1], other & 63)
            if key != image:
                break
        ties[i] = 1 + (mirror & (key == image))
        side, bit = (1, other) if image < key else (0, own)
        least = padded[side, bit // 64 :]
        for w in range(words):
            rows[i, w] = straddle(least[w], least[w + 1], bit & 63)


@kernel
def represent_on_lattice(
    rows: np.ndarray,
    ties: np.ndarray,
    places: np.ndarray,
    coordinates: np.ndarray,
    strides: np.ndarray,
    corner: int,
) -> None:
    """Element g of the point group takes site s to places[s, g].

    Unless `corner` is negative, the image is then shifted so that its bounding box starts at that
    site. For this, places[s, g] must be coordinates[s] . strides[:, g], in three dimensions.
    Only the images whose highest letter comes first are written out and compared.
    """
    words, order = rows.shape[1] - 2, places.shape[1]
    sites, letters = np.empty(32 * words, np.uint64), np.empty(32 * words, np.int32)
    shifts, highest = np.empty(order, np.int32), np.empty(order, np.int32)
    image = np.empty(words, np.uint64)
    for i in range(len(rows)):
        weight = 0
        for w in range(words):
            left = occupied(rows[i, w])
            while left:
                bit = trailing_zeros(left)
                left &= left - ONE
                sites[weight], letters[weight] = 32 * w + bit // 2, rows[i, w] >> bit & LETTER
                weight += 1
        for g in range(order):
            shifts[g], highest[g] = max(corner, 0), 0
        for axis in range(3 if corner >= 0 else 0):
            low = high = coordinates[sites[0], axis]
            for k in range(1, weight):
                x = coordinates[sites[k], axis]
                low, high = min(low, x), max(high, x)
            for g in range(order):
                shifts[g] -= min(strides[axis, g] * low, strides[axis, g] * high)
        for k in range(weight):
            site, letter = sites[k], letters[k]
            for g in range(order):
                highest[g] = max(highest[g], np.int32(4 * (places[site, g] + shifts[g]) + letter))
        least = highest[0]
        for g in range(order):
            least = min(least, highest[g])
        count = 0
        for g in range(order):
            if highest[g] != least:
                continue
            for w in range(words):
                image[w] = ZERO
            for k in range(weight):
                place = 2 * (places[sites[k], g] + shifts[g])
                image[np.uint64(place >> 6)] |= np.uint64(letters[k]) << (place & 63)
            top = words - 1
            while count and top and image[top] == rows[i, top]:
                top -= 1
            if not count or image[top] < rows[i, top]:
                count = 1
                for w in range(words):
                    rows[i, w] = image[w]
            elif image[top] == rows[i, top]:
                count += 1
        ties[i] = count
