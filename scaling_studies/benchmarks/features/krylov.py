"""Operators and states under a Hamiltonian, a Lindbladian or a repeated unitary."""

import numpy as np
from plain import krylov as plain
from plain import stepped, strings

import sparsekrylov as sk
from features import (
    CHEAPER,
    COMPLEX,
    ONCE,
    REAL,
    TIMES,
    Row,
    array,
    once,
    problem,
    random_terms,
    reals,
    unitary,
)

T, V, MANY = np.arange(1.0, 41), np.arange(5, 121, 5), np.linspace(0, 50, 100_000)
DECAY = 0.05
CHAIN = {"Z0 Z1": 0.8, "X0 Z1": 0.3, "X0": 1.1, "Z0": 0.6}


def given(*others):
    return lambda n, H, O: (H, O, *others)


def with_decay(function):
    return lambda H, *others: function(sk.Lindblad(H, decay=others[-1]), *others[:-1])


def repeated(function):
    return lambda U, *others: function(sk.Floquet(U), *others)


def two_sectors(n):
    """X0 from one magnetisation of a disordered XXZ chain to the next, as plain matrices."""
    H, X = sk.xxz(n, disorder=1).tocsr(), sk.PauliSum(n, "X0").tocsr()
    ups = np.bitwise_count(np.arange(2**n))
    source, target = ups == n // 2, ups == n // 2 + 1
    return X[target][:, source], H[source][:, source], H[target][:, target], TIMES


ROWS = {
    "`evolve`, one time": Row(given(0.7), sk.evolve, plain.evolve, large=CHEAPER),
    "`evolve`, 101 times": Row(given(TIMES), sk.evolve, plain.evolve, large=()),
    "`iter_evolve`, 101 times": Row(
        given(TIMES), lambda *x: [O[0] for O in sk.iter_evolve(*x)], plain.iter_evolve, large=()
    ),
    "`autocorrelation`, one time": Row(
        given(0.7), sk.autocorrelation, plain.autocorrelation, large=CHEAPER
    ),
    "`autocorrelation`, 100,000 times": Row(
        given(MANY), sk.autocorrelation, plain.autocorrelation, large=()
    ),
    "`autocorrelation`, beta = 1": Row(
        given(TIMES, 1.0),
        lambda H, O, times, beta: sk.autocorrelation(H, O, times, beta=beta),
        plain.autocorrelation,
        large=(),
    ),
    "`correlation`": Row(given("Z1", TIMES), sk.correlation, plain.correlation, large=CHEAPER),
    "`between_sectors`, then C(t)": once(
        two_sectors,
        lambda *x: sk.autocorrelation(*sk.between_sectors(*x[:3]), x[3]),
        plain.between_sectors,
    ),
    "`spectral_function`": Row(
        given(np.linspace(-8, 8, 401), 0.1),
        sk.spectral_function,
        plain.spectral_function,
        1e-2,
        large=CHEAPER,
    ),
    "`moments`, to order 8": Row(given(8), sk.moments, plain.moments),
    "`krylov_grade`": Row(given(), sk.krylov_grade, plain.grade, 0.5, read=lambda x: x.lower),
    "`krylov_dimensions`, up to 2 x 10": Row(
        lambda n, H, O: (H, [O, "X0"], 10),
        lambda H, observables, most: sk.krylov_dimensions(H, observables, max_dimension=most),
        plain.dimensions,
        large=(),
        read=lambda x: x.lower,
    ),
    "`krylov_basis`, 3 operators": Row(
        given(3), lambda H, O, count: sk.krylov_basis(H, O, max_dimension=count), plain.basis
    ),
    "`observability`, 40 x 24": Row(given(T, V), sk.observability, plain.observability, 1e-6),
    "`lanczos_coefficients`, 2 n - 2": Row(
        lambda n, H, O: (H, O, 2 * n - 2), sk.lanczos_coefficients, plain.lanczos, 1e-2
    ),
    "`lanczos_coefficients`, 6 at beta = 1": Row(
        given(6, 1.0),
        lambda H, O, count, beta: sk.lanczos_coefficients(H, O, count, beta=beta),
        plain.thermal_lanczos,
        1e-6,
        large=CHEAPER,
    ),
    "`lanczos_coefficients`, n + 2 on 30 sites": once(
        lambda n: (random_terms(30, ["ZZ", "XZ", "X", "Z"], n), "Z15", n + 2),
        lambda terms, *x: sk.lanczos_coefficients(sk.PauliSum(30, terms), *x),
        strings.lanczos,
    ),
    "`lanczos_coefficients`, n + 4 on a `Lattice`": once(
        lambda n: (CHAIN, "Z0", n + 4),
        lambda terms, O, count: sk.lanczos_coefficients(sk.Lattice(terms), sk.Lattice(O), count),
        lambda *x: strings.lanczos(*x, summed=True),
    ),
    "`growth_rate`": once(
        lambda n: (np.arange(4 * n) + 5 + reals(4 * n),), sk.growth_rate, plain.growth_rate
    ),
    "`krylov_complexity`": Row(
        given(TIMES), sk.krylov_complexity, plain.krylov_complexity, 1e-2, large=CHEAPER
    ),
    "`krylov_complexity`, t = inf on n - 3 qubits": once(
        lambda n: (*problem(REAL, max(n - 3, 2)), np.inf),
        sk.krylov_complexity,
        plain.krylov_complexity,
        1e-4,
        large=(),
    ),
    "`spread_complexity`": Row(
        lambda n, H, O: (H, array(2**n), TIMES), sk.spread_complexity, plain.spread_complexity, 1e-6
    ),
    "`spread_complexity`, t = inf": Row(
        lambda n, H, O: (H, array(2**n), np.inf),
        sk.spread_complexity,
        plain.spread_complexity,
        1e-4,
        large=(),
    ),
    "`zeno_time`": Row(given(), sk.zeno_time, plain.zeno_time),
    "`heisenberg_time`": Row(lambda n, H, O: (H,), sk.heisenberg_time, plain.heisenberg_time),
    "`level_spacing_ratio`": Row(
        lambda n, H, O: (H,),
        lambda H: sk.level_spacing_ratio(H).value,
        plain.level_spacing_ratio,
        1e-6,
        kinds=(COMPLEX, REAL),
        large=ONCE,
    ),
    "`Propagator.matrix`": Row(
        lambda n, H, O: (H, 0.7), lambda *x: sk.Propagator(*x).matrix(), plain.propagator, large=()
    ),
    "`fidelity`": once(lambda n: tuple(array(2, 2**n, 2**n)), sk.fidelity, plain.fidelity),
    "`partial_trace`": once(
        lambda n: (array(2**n, 2**n), n // 2),
        lambda rho, kept: sk.partial_trace(rho, range(kept)),
        plain.partial_trace,
    ),
    "`Lindblad`: `evolve`": Row(
        given(0.7, DECAY), with_decay(sk.evolve), stepped.open_evolve, large=()
    ),
    "`Lindblad`: `autocorrelation`": Row(
        given(TIMES[:51:5], DECAY),
        with_decay(sk.autocorrelation),
        stepped.open_autocorrelation,
        large=(),
    ),
    "`Lindblad`: `observability`": Row(
        given(1.0, 5, DECAY), with_decay(sk.observability), stepped.open_observability, large=()
    ),
    "`Lindblad`: `arnoldi_coefficients`, 12": Row(
        given(12, DECAY),
        with_decay(sk.arnoldi_coefficients),
        stepped.open_arnoldi,
        large=(),
    ),
    "`Floquet`: `autocorrelation`, 10 steps": once(
        lambda n: (unitary(2**n), "Z1", np.arange(10)),
        repeated(sk.autocorrelation),
        stepped.floquet_autocorrelation,
        large=(),
    ),
    "`Floquet`: `autocorrelation`, 1,000 steps": once(
        lambda n: (unitary(2**n), "Z1", np.arange(1000)),
        repeated(sk.autocorrelation),
        stepped.floquet_autocorrelation,
        large=(),
    ),
    "`Floquet`: `arnoldi_coefficients`, 30": once(
        lambda n: (unitary(2**n), "Z1", 30),
        repeated(sk.arnoldi_coefficients),
        stepped.floquet_arnoldi,
        large=(),
    ),
}
