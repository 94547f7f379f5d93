"""The tables of methods that the measures choose from."""

from collections.abc import Callable
from functools import partial

from sparsekrylov import arguments
from sparsekrylov.engines.engine import Correlator, Counter, Evolver
from sparsekrylov.engines.floquet import SparseFloquet, SpectralFloquet
from sparsekrylov.engines.modular import Modular
from sparsekrylov.engines.sparse import Sparse
from sparsekrylov.engines.spectral import Spectral
from sparsekrylov.engines.states import SparseState, SpectralState
from sparsekrylov.engines.stochastic import Stochastic
from sparsekrylov.engines.system import System

OPERATOR_CHAINS: dict[str, Callable[..., Spectral | Sparse]] = {
    "spectral": Spectral,
    "sparse": Sparse,
}
STATE_CHAINS: dict[str, Callable[..., SpectralState | SparseState]] = {
    "spectral": SpectralState,
    "sparse": SparseState,
}


def evolvers(system: System) -> dict[str, Callable[..., Evolver]]:
    if system.periodic:
        return {"spectral": SpectralFloquet, "sparse": SparseFloquet}
    return {**OPERATOR_CHAINS}


def correlators(
    system: System, samples: int | None = None, seed: int | None = 0
) -> dict[str, Callable[..., Correlator]]:
    samples = None if samples is None else arguments.integer(samples, "samples", 2)
    sampled = {"stochastic": partial(Stochastic, samples=samples, seed=arguments.seed(seed))}
    return {**evolvers(system), **({} if system.periodic else sampled)}


def graders(system: System) -> dict[str, Callable[..., Counter]]:
    return {**correlators(system), **({} if system.periodic else {"modular": Modular})}
