"""The reservoir and the IPC, beside a NumPy loop, qreservoir and ipc-module.

qreservoir needs Python 3.11 and ipc-module 3.12, so each job runs where its peer is installed.
"""

from functools import partial
from importlib.util import find_spec

import numpy as np
from harness import Case, main
from scipy.linalg import expm

import sparsekrylov as sk

T, NOISE = 10.0, 1e-3
STEPS = {4: 2000, 6: 1000, 8: 200, 10: 10, 12: 4}
GRID = np.arange(1, 41), np.arange(5, 121, 5)


def inputs(count):
    return np.random.default_rng(0).uniform(-1, 1, count)


def complex_chain(n):
    bonds = {"X{} X{}": 0.9, "X{} Y{}": 0.4, "Z{} Z{}": 0.6, "Z{} I{}": 0.5, "I{} X{}": 0.3}
    return sk.hamiltonian(
        n, {s.format(i, i + 1): c for s, c in bonds.items() for i in range(n - 1)}
    )


def ours(n, V, model=sk.ising, dtype="float64"):
    reservoir = sk.Reservoir(model(n), "Z0", T, V, dtype=dtype)
    reservoir.run(inputs(STEPS[n] * (10 if n < 12 else 1)))
    return lambda: reservoir.run(inputs(STEPS[n]))


def numpy_loop(n, V, model=sk.ising):
    U, d = expm(-1j * T / V * model(n).toarray()), 2 ** (n - 1)
    back, Z = U.conj().T.copy(), np.repeat([1, -1], d)

    def run():
        rest, rows = np.eye(d) / d, []
        for u in inputs(STEPS[n]):
            psi = np.sqrt([(1 - u) / 2, (1 + u) / 2])
            rho = np.kron(np.outer(psi, psi), rest)
            for _ in range(V):
                rho = U @ rho @ back
                rows.append(Z @ rho.diagonal().real)
            rest = rho[:d, :d] + rho[d:, d:]
        return np.reshape(rows, (-1, V))

    return run


def qreservoir(n):
    """Its own Ising reservoir, which is one dense gate like ours, with one input qubit."""
    from qreservoir.encoders import HEEncoder
    from qreservoir.models import RCModel
    from qreservoir.reservoirs import IsingMagTraverseReservoir
    from qulacs import Observable

    Z = Observable(n)
    Z.add_operator(1.0, "Z 0")
    model = RCModel(IsingMagTraverseReservoir(HEEncoder(1, 1), n - 1), [Z], None)
    return lambda: model.calculate_observables_for_sequence(inputs(STEPS[n])[:, None])


def products(n):
    """24 d^3 flops a step, as dgemm."""
    A, B, C = np.ones((3, 2 ** (n - 1), 2 ** (n - 1)))
    return lambda: [np.matmul(A, B, out=C)[0, 0] for _ in range(12 * STEPS[n])]


def same_features(n, features, others):
    assert np.abs(features).max() < 1 and features.std() > 1e-3
    if "NumPy" in others:
        np.testing.assert_allclose(features, others["NumPy"], atol=1e-9)


def exact_grid(n, model=sk.ising):
    H, sites = model(n), [[f"Z{i}" for i in range(count)] for count in (1, 2, 4)]
    return lambda: [sk.reservoir_ipc(H, each, *GRID, NOISE, "exact").value for each in sites]


def rises_with_sites(n, totals, others):
    assert (np.diff(totals, axis=0) > -1e-6).all()


def point(n, method, model=sk.ising):
    H = model(n)
    return lambda: sk.reservoir_ipc(H, "Z0", T, 30, NOISE, method)


def agree(n, total, others):
    assert 1 < total.value < 30
    for estimate in others.values():
        assert abs(estimate.value - total.value) < 4 * estimate.error


def record(n):
    u = inputs(50_000)
    return sk.Reservoir(sk.ising(n), ["Z0", "Z1"], T, 20, NOISE).run(u, seed=0), u


def our_ipc(n):
    states, u = record(n)
    return lambda: sk.ipc(states, u, max_degree=3, max_delay=20, washout=1000)


def ipc_module(n):
    from ipc_module import config
    from ipc_module.profiler import UnivariateProfiler

    config.SHOW_PROGRESS_BAR = False
    states, u = record(n)

    def run():
        profiler = UnivariateProfiler(u[:, None], states, "Legendre", surrogate_num=200)
        profiler.calc([1, 2, 3], [21] * 3)
        return {
            tuple(sorted(zip(delays, degrees, strict=True))): value.item()
            for degrees, (every, values, _) in profiler.items()
            for delays, value in zip(every, values, strict=True)
        }

    return run


def same_capacities(n, result, others):
    for theirs in others.values():
        assert theirs.keys() == result.raw.keys()
        worst = max(abs(theirs[target] - value) for target, value in result.raw.items())
        assert worst < 1e-3
        print(f"The capacities differ by at most {worst:.1g}.")


def steps(name, n, V, peers, **model):
    baselines = {"NumPy": partial(numpy_loop, V=V, **model)} | peers
    return Case(name, n, partial(ours, V=V, **model), same_features, baselines, warm_up=6)


QRESERVOIR = {"qreservoir": qreservoir} if find_spec("qreservoir") else {}
IPC_MODULE = {"ipc-module": ipc_module} if find_spec("ipc_module") else {}
CASES = [
    *(steps(f"{STEPS[n]} steps, V = 1", n, 1, QRESERVOIR) for n in (4, 8, 10)),
    *(steps(f"{STEPS[n]} steps, V = 10", n, 10, {}) for n in (8, 10)),
    *(steps(f"200 complex steps, V = {V}", 8, V, {}, model=complex_chain) for V in (1, 10)),
    Case("4 large steps, V = 30", 12, partial(ours, V=30), same_features, {"dgemm": products}),
    Case("4 large float32 steps", 12, partial(ours, V=30, dtype="float32"), same_features),
    Case("Exact IPC grids", 4, exact_grid, rises_with_sites),
    Case("Exact IPC grids, complex", 4, partial(exact_grid, model=complex_chain), rises_with_sites),
    Case(
        "Exact IPC point",
        6,
        partial(point, method="exact"),
        agree,
        {"covariance": partial(point, method="covariance")},
        warm_up=4,
    ),
    Case("Covariance IPC point", 8, partial(point, method="covariance"), agree, warm_up=4),
    Case("sk.ipc of 50,000 x 40 states", 4, our_ipc, same_capacities, IPC_MODULE),
]

if __name__ == "__main__":
    main(CASES)
