"""The compiled callbacks of QuSpin's `user_basis`, for spins under a Rydberg blockade.

QuSpin's state has site 0 as its highest bit, and a set bit for Z = +1.
"""

from typing import Any

import numba
from quspin.basis.user import map_sig_32, op_sig_32, pre_check_state_sig_32

from sparsekrylov.kernels.runtime import callback

_I, _X, _Y, _Z = b"Ixyz"


@callback(op_sig_32)
def apply_pauli(pointer: Any, letter: int, site: int, sites: int, _: Any) -> int:
    element, bit = numba.carray(pointer, 1)[0], 1 << (sites - 1 - site)
    spin = 1 if element.state & bit else -1
    if letter in (_Y, _Z):
        element.matrix_ele *= spin * (1j if letter == _Y else 1)
    if letter in (_X, _Y):
        element.state ^= bit
    return 0 if letter in (_I, _X, _Y, _Z) else -1


@callback(pre_check_state_sig_32)
def obeys_blockade(state: int, sites: int, periodic: Any) -> bool:
    excited = ~numba.int64(state) & ((1 << sites) - 1)
    return not excited & ((excited >> 1) | (excited & periodic[0]) << (sites - 1))


@callback(map_sig_32)
def translate_spins(state: int, sites: int, _sign: Any, _: Any) -> int:
    return (state >> 1) | (state & 1) << (sites - 1)


@callback(map_sig_32)
def reflect_spins(state: int, sites: int, _sign: Any, _: Any) -> int:
    image = 0
    for bit in range(sites):
        image |= (state >> bit & 1) << (sites - 1 - bit)
    return image
