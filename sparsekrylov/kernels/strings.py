"""The commutator of a Pauli sum with a list of strings. The rows are those of strings_bits."""

import numpy as np

from sparsekrylov.kernels.runtime import kernel
from sparsekrylov.kernels.strings_bits import (
    LETTER,
    ONE,
    ZERO,
    as_float,
    as_word,
    count_bits,
    occupied,
    product_phases,
    straddle,
    times,
    trailing_zeros,
)


@kernel
def commute_strings(
    start: int,
    stop: int,
    rows: np.ndarray,
    n_words: int | None,
    groups: np.ndarray,
    factors: np.ndarray,
    couplings: np.ndarray,
    counts: np.ndarray,
    out: np.ndarray,
    scales: np.ndarray,
    prime: int,
) -> None:
    """Fill `out` with a row scales i [term, string] for each term and each of rows[start:stop].

    Only terms that anticommute with a string give a row. If `out` is empty they are just counted,
    into `counts`. With a `prime`, coefficients are residues, and the second is not used.

    Up to 32 terms that are shifts of each other are tested at once. Such a group is (a bit for each
    shift that occurs, its first factor, the end of its factors, its first coupling). A factor is
    (its bit at shift 0, its letter on every site). The couplings include the commutator's 2.
    """
    words = 1 if n_words is None else n_words
    n = ZERO
    for i in range(np.uint64(start), np.uint64(stop)):
        value, perturbed = as_float(rows[i, words]), as_float(rows[i, words + 1])
        value, perturbed, count = value * scales[0], perturbed * scales[1], 0
        for group in range(np.uint64(len(groups))):
            shifts, first, last = groups[group, 0], groups[group, 1], groups[group, 2]
            pattern = ZERO  # the term's key at shift 0, if that is one word
            odd = twos = ZERO  # the two bits of the power of i in term times string, at each shift
            for f in range(first, last):
                word, bit = factors[f, 0] >> 6, np.int64(factors[f, 0]) & 63
                letters = straddle(rows[i, word], rows[i, word + ONE], bit)
                anticommuting, negative = product_phases(factors[f, 1], letters)
                twos ^= odd & anticommuting ^ negative
                odd ^= anticommuting
                pattern |= (factors[f, 1] & LETTER) << bit
            odd &= shifts
            if not len(out):
                count += count_bits(odd)
                continue
            key, offset = rows[i, 0], groups[group, 3]
            while odd:
                shift = np.uint64(trailing_zeros(odd))
                odd &= odd - ONE
                if n_words is None:
                    out[n, 0] = key ^ pattern << shift
                else:
                    for w in range(words):
                        out[n, w] = rows[i, w]
                    for f in range(first, last):
                        place = factors[f, 0] + shift
                        out[n, place >> 6] ^= (factors[f, 1] & LETTER) << (np.int64(place) & 63)
                term = offset + np.uint64(count_bits(shifts & (ONE << shift) - ONE))
                coupling = as_float(as_word(couplings[term]) ^ (~twos >> shift) << 63)
                out[n, words] = as_word(times(coupling, value, prime))
                out[n, words + 1] = as_word(coupling * perturbed)
                n += ONE
        if not len(out):
            counts[i] = count


@kernel
def move_sites(
    start: int, stop: int, rows: np.ndarray, places: np.ndarray, out: np.ndarray
) -> None:
    """Copy the rows to `out`, which is zero, with the letter of site s on site places[s]."""
    for i in range(start, stop):
        for w in range(rows.shape[1] - 2):
            sites = occupied(rows[i, w])
            while sites:
                bit = trailing_zeros(sites)
                sites &= sites - ONE
                place = 2 * places[32 * w + bit // 2]
                out[i, place >> 6] |= (rows[i, w] >> bit & LETTER) << (place & 63)
        out[i, -2], out[i, -1] = rows[i, -2], rows[i, -1]
