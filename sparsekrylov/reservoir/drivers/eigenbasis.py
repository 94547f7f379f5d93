"""A reservoir's features at any number of times, without storing evolved observables."""

import numpy as np

from sparsekrylov.dynamics.spectrum import Spectrum
from sparsekrylov.linalg.blocks import Pair
from sparsekrylov.reservoir.drivers.kraus_map import KrausMap
from sparsekrylov.reservoir.setup import Setup


class EigenbasisFeatures:
    """Features from the state in the eigenbasis, on the `pairs` of tiles that observables touch.

    For N and M the forms Re + Im of an observable and the state, and w_mn = E_m - E_n, the feature
    is sum_mn M_mn (N_mn cos w_mn t + N_nm sin w_mn t): a matrix product for all t at once.
    A tile is a group of H's symmetry blocks, and `waves` are the cosines and sines of E_m t.
    """

    def __init__(
        self, setup: Setup, spectrum: Spectrum, times: np.ndarray, pairs: list[Pair]
    ) -> None:
        q, d = setup.layout.shape
        self._tiles, self._count = spectrum.blocks.tiles, len(setup.observables)
        inputs, rest = np.divmod(np.argsort(setup.layout.ravel())[spectrum.blocks.order], d)
        W = np.zeros((q, q * d, 1, d), float if setup.is_real else complex)
        for span, vectors in zip(self._tiles, spectrum.vectors, strict=True):
            W[inputs[span], span, 0, rest[span]] = vectors.conj()
        self._change = KrausMap(W, setup.dtype)
        del W
        angles = np.multiply.outer(spectrum.energies, times)
        c, s = np.cos(angles), np.sin(angles)
        waves = [np.hstack(parts) for parts in ([c, s], [s, -c], [c + s, s - c])]
        self._waves = np.array(waves, setup.dtype)
        # Each term is an observable, its tile N or N^T, and which waves weigh its product.
        self._terms: dict[Pair, list[tuple[int, np.ndarray, int]]] = {pair: [] for pair in pairs}
        for k, O in enumerate(setup.observables):
            for (a, b), tile in spectrum.into_eigenbasis(O.array / O.rms).items():
                parts = [(tile, 2)]
                if np.iscomplexobj(tile):
                    parts = [(tile.real + tile.imag, 0), (tile.real - tile.imag, 1)]
                for (N, kind), (mirror, _) in zip(parts, parts[::-1], strict=True):
                    self._terms[a, b].append((k, np.asarray(N, setup.dtype), kind))
                    if a != b:
                        flipped = np.asarray(mirror.T, setup.dtype, order="C")
                        self._terms[b, a].append((k, flipped, kind))

    def read(self, states: np.ndarray, psi: np.ndarray, out: np.ndarray) -> None:
        tiles, waves = self._tiles, self._waves
        sums = np.zeros((len(psi), self._count, waves.shape[-1]))
        for step, parts in enumerate(self._change.weights(psi)):
            for weights in parts:
                self._change.load(weights, np.asarray(states[step], waves.dtype))
                for (a, b), terms in self._terms.items():
                    M = self._change.product(tiles[a], tiles[b])
                    for k, N, kind in terms:
                        summed = (N * M) @ waves[0, tiles[b]]
                        sums[step, k] += np.einsum("mt,mt->t", summed, waves[kind, tiles[a]])
        out[...] = sums.reshape(len(psi), self._count, 2, -1).sum(axis=2).reshape(out.shape)
