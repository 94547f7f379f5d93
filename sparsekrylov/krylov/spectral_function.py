"""The spectral measure of an operator or a state: broadened, and by its moments."""

from typing import Any

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.system import as_hamiltonian
from sparsekrylov.engines.capabilities import Broadens
from sparsekrylov.engines.chooser import Calculation, planned
from sparsekrylov.engines.coefficients import relative_error
from sparsekrylov.krylov.lanczos import lanczos_calculation
from sparsekrylov.krylov.methods import choice
from sparsekrylov.krylov.seeds import any_operator, inner_product
from sparsekrylov.result import Lanczos, Result

_FREQUENCY_ERROR = 0.1  # of the resolution: what rounding does to most frequencies
_NARROWEST = 1e3  # resolutions: under this width, rounding decides where a line lies
_HIGHEST_ORDER = 2000  # by which every moment has overflowed, unless H was scaled to avoid it


@planned
def spectral_function(
    H: Any,
    O: Any,
    omega: Any,
    width: float,
    beta: float = 0,
    inner: str = "wightman",
    method: str = "auto",
) -> Calculation[Result]:
    """Phi(omega) = sum_mn w_mn g(omega - E_m + E_n), in the shape of `omega`. Its integral is 1.

    g is the normal density of deviation `width`, and w_mn is |O_mn|^2 times the thermal weight of
    the `inner` product, normalised. So the autocorrelation is the integral of exp(i omega t) Phi
    as the width goes to 0, and a positive omega is energy that O adds.

    >>> import sparsekrylov as sk
    >>> sk.spectral_function([[1, 0], [0, -1]], [[0, 1], [0, 0]], [-2, 2], 0.1)
    Result([0, 3.98942], method='spectral')
    """
    system = as_hamiltonian(H, "spectral_function")
    omega, width = arguments.reals(omega, "omega"), arguments.real(width, "width")
    if width <= (least := _NARROWEST * system.resolution()):
        raise ValueError(f"width must be above {least:.2g} for this H, got {width:g}")

    def cost(engine: Broadens) -> Cost:
        return engine.broadening_cost(omega.size, width)

    def compute(chosen: str, engine: Broadens) -> Result:
        values, error = engine.broadened(omega.ravel(), width)
        change = np.array(error + _FREQUENCY_ERROR * engine.resolution / width)
        errors = np.full(omega.shape, relative_error(change) / (width * np.sqrt(2 * np.pi)))
        result = Result(values.reshape(omega.shape), errors, chosen)
        return result.labelled("spectral_function", omega=omega)

    product = inner_product(system, beta, inner)
    return choice(system, (Broadens,), ([any_operator(system, O)], product), method, cost).then(
        compute
    )


@planned
def moments(
    H: Any, O: Any, order: int, beta: float = 0, inner: str = "wightman", method: str = "auto"
) -> Calculation[Result]:
    """mu_k = (O|L^k O) / (O|O) with L = [H, .], for k = 0 to `order`. For a state, <H^k>.

    They come from the first order / 2 Lanczos coefficients, so H and O may be all that
    `lanczos_coefficients` takes, an infinite `Lattice` included.

    >>> import sparsekrylov as sk
    >>> sk.moments(sk.Lattice({"Z0 Z1": 1, "X0": 1}), "Z0", 4)
    Result([1, 0, 4, 0, 48], method='strings')
    """
    order = arguments.integer(order, "order", 0)
    if order > _HIGHEST_ORDER:
        raise ValueError(f"order must be at most {_HIGHEST_ORDER}, got {order}")
    count = (order + 1) // 2
    chain = lanczos_calculation(H, O, count, method, beta, inner, "moments", needs_grade=False)

    def compute(chosen: str, engine: Any) -> Result:
        b: Lanczos = chain.compute(chosen, engine)
        hops, errors = b.value, b.error
        a = np.append(b.a, 0)[: len(hops) + 1]  # a walk that reaches the last site has to turn back
        a_errors = np.append(b.error, b.error.max(initial=0))[: len(a)] * a.any()
        with np.errstate(over="ignore", invalid="ignore"):
            values, plain = _closed_walks(a, hops, order), _closed_walks(np.abs(a), hops, order)
            error = _closed_walks(np.abs(a) + a_errors, hops + errors, order) - plain
        if not (finite := np.isfinite(error)).all():
            raise ValueError(
                f"the moments overflow from order {finite.argmin()}; lower the order, or rescale H"
            )
        return Result(values, error, b.method).labelled("moments", k=np.arange(order + 1))

    return chain.choice.then(compute)


def _closed_walks(a: np.ndarray, b: np.ndarray, order: int) -> np.ndarray:
    """The first entry of each power of the Jacobi matrix."""
    x, found = np.eye(1, len(a))[0], [1.0]
    for _ in range(order):
        x, before = a * x, x
        x[:-1] += b * before[1:]
        x[1:] += b * before[:-1]
        found.append(x[0])
    return np.array(found)
