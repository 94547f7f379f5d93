"""Every engine by its name. Each kind of dynamics lists the names of those that apply to it."""

from typing import Any

from sparsekrylov.dynamics.system import System
from sparsekrylov.engines.capabilities import Engine
from sparsekrylov.engines.commutator import Commutator
from sparsekrylov.engines.hessenberg import OpenHessenberg, SparseHessenberg, SpectralHessenberg
from sparsekrylov.engines.levels import Levels
from sparsekrylov.engines.modular import Modular
from sparsekrylov.engines.open.engine import OpenChebyshev, OpenDense, OpenSparse
from sparsekrylov.engines.open.modular import OpenModular
from sparsekrylov.engines.sparse.arnoldi import SparseArnoldi
from sparsekrylov.engines.sparse.chebyshev import Chebyshev
from sparsekrylov.engines.sparse.engine import Sparse
from sparsekrylov.engines.sparse.non_hermitian import SparseNonHermitian
from sparsekrylov.engines.sparse.states import SparseState
from sparsekrylov.engines.spectral.arnoldi import SpectralArnoldi
from sparsekrylov.engines.spectral.engine import Spectral
from sparsekrylov.engines.spectral.general import SpectralGeneral
from sparsekrylov.engines.spectral.states import SpectralState, Thermofield
from sparsekrylov.engines.stochastic.engine import Stochastic
from sparsekrylov.engines.strings.engine import PauliStrings

ENGINES: dict[str, type[Engine]] = {
    "spectral": Spectral,
    "spectral arnoldi": SpectralArnoldi,
    "spectral general": SpectralGeneral,
    "spectral states": SpectralState,
    "thermofield": Thermofield,
    "sparse": Sparse,
    "sparse arnoldi": SparseArnoldi,
    "sparse non-hermitian": SparseNonHermitian,
    "sparse states": SparseState,
    "chebyshev": Chebyshev,
    "stochastic": Stochastic,
    "modular": Modular,
    "open chebyshev": OpenChebyshev,
    "open dense": OpenDense,
    "open sparse": OpenSparse,
    "open modular": OpenModular,
    "spectral hessenberg": SpectralHessenberg,
    "sparse hessenberg": SparseHessenberg,
    "open hessenberg": OpenHessenberg,
    "levels": Levels,
    "commutator": Commutator,
    "strings": PauliStrings,
}


def offers(system: System, capability: type[Engine]) -> bool:
    """Whether any engine that applies to the system has it."""
    return any(issubclass(ENGINES[name], capability) for name in system.engines)


def offering(
    system: System, capabilities: tuple[type[Engine], ...], *operands: Any, **options: Any
) -> dict[str, Any]:
    """The engines that apply to the system and have all the `capabilities`, by their methods.

    Each is built on the system and the `operands`, with those of the `options` that it takes.
    """
    kinds: list[Any] = [ENGINES[name] for name in system.engines]
    return {
        kind.method: kind(
            system, *operands, **{x: options[x] for x in kind.options if x in options}
        )
        for kind in kinds
        if all(issubclass(kind, capability) for capability in capabilities)
    }
