"""The Lanczos recurrence on Pauli strings, each a pair of 32-bit masks for X and for Z."""

import numpy as np

from plain.models import masks

_LOW = 2**32 - 1


def merged(keys, values):
    keys, where = np.unique(np.concatenate(keys), return_inverse=True)
    return keys, np.bincount(where, np.concatenate(values))


def lanczos(terms, O, count, summed=False):
    """With `summed`, O is summed over an infinite chain, and each string starts at bit 4."""
    terms = [(*masks(string), c) for string, c in terms.items()]
    if summed:
        terms = [(x << i, z << i, c) for x, z, c in terms for i in range(count + 6)]
    x, z = (mask << 4 * summed for mask in masks(O))
    keys, values, before, b = np.array([x << 32 | z]), np.ones(1), ([0], np.zeros(1)), [0]
    for _ in range(count):
        x, z = keys >> 32, keys & _LOW
        reach, found = np.bitwise_or.reduce(x | z), [(before[0], b[-1] * before[1])]
        for p, q, c in (term for term in terms if (term[0] | term[1]) & reach):
            odd = np.flatnonzero(np.bitwise_count(keys & (q << 32 | p)) & 1)
            X, Z = x[odd] ^ p, z[odd] ^ q
            turns = 1 + (p & q).bit_count() + np.bitwise_count(x[odd] & z[odd])
            turns += 2 * np.bitwise_count(x[odd] & q) - np.bitwise_count(X & Z)
            if summed:
                shift = np.bitwise_count(((X | Z) & -(X | Z)) - 1)
                X, Z = X >> shift << 4, Z >> shift << 4
            found.append((X << 32 | Z, 2 * c * (1.0 - (turns & 2)) * values[odd]))
        before = keys, values
        keys, values = merged(*zip(*found, strict=True))
        b.append(np.linalg.norm(values))
        values /= b[-1]
    return np.array(b[1:])
