"""A script for each command: `python -m plain.commands NAME ARGUMENTS`. It prints JSON.

The model is the mixed-field chain with disorder 0.5, and the observable is Z0.
"""

import json
import sys
from types import SimpleNamespace

import numpy as np

from plain import krylov


def chain(n, seed=0):
    states, H = np.arange(2**n), np.zeros((2**n, 2**n))
    Z = 1 - 2 * (states >> np.arange(n)[::-1, None] & 1)
    fields = 0.5 + 0.5 * np.random.default_rng(seed).uniform(-1, 1, n)
    H[states, states] = (Z[1:] * Z[:-1]).sum(axis=0) + fields @ Z
    H[states, states ^ 1 << np.arange(n)[:, None]] = -1.05
    E, V = np.linalg.eigh(H)
    return SimpleNamespace(E=E, V=V, X=V.T @ (Z[0][:, None] * V))


def draw(*panels):
    """A panel is a curve or a heat map."""
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(1, len(panels), squeeze=False, layout="constrained")
    for ax, values in zip(axes[0], panels, strict=True):
        figure.colorbar(ax.pcolormesh(values)) if np.ndim(values) == 2 else ax.plot(values)
        ax.set(xlabel="$x$", ylabel="$y$")
    figure.savefig("plain.png", dpi=150)


def grade_of(system):
    return len(krylov.measure(system.E, system.X)[0])


def observability_of(system, T, V):
    """For a grade above V."""
    times, w = np.divide.outer(T, V), krylov.weights(system.E, system.X)
    return 1 + (V - 1) * (
        1 - abs(krylov.phase_sum(system.E, w, times.ravel()).reshape(times.shape))
    )


def timescales(system):
    E, w = system.E, krylov.weights(system.E, system.X)
    return np.vdot(w, np.subtract.outer(E, E) ** 2) ** -0.5, 2 * np.pi * (len(E) - 1) / np.ptp(E)


def grade(n):
    return grade_of(chain(int(n)))


def observability(n):
    system = chain(int(n))
    values = observability_of(system, np.arange(1.0, 41), np.arange(5, 121, 5))
    print(timescales(system), file=sys.stderr)
    draw(values)
    return values


def lanczos(n):
    system = chain(int(n))
    nodes = np.subtract.outer(system.E, system.E).ravel()
    a, b = krylov.recurrence(nodes, abs(system.X).ravel(), 30)
    levels, vectors = np.linalg.eigh(np.diag(a) + np.diag(b, -1))
    packets = vectors @ (
        np.exp(-1j * np.outer(levels, np.linspace(0, 1, 101))) * vectors[0, :, None]
    )
    K = 1 + np.arange(len(a)) @ abs(packets) ** 2
    draw(b[:20], K)
    return K


def scaling(n):
    systems = map(chain, range(4, int(n) + 1))
    rows = np.array([[grade_of(x), observability_of(x, 20, 30), *timescales(x)] for x in systems])
    draw(*rows.T)
    return rows[:, 1:]


def ipc(n):
    from plain.reservoirs import Reservoir, above_noise

    system = chain(int(n))
    reservoir = Reservoir(system.E, system.V, system.X, 10, 10)
    states = np.array([reservoir.step(u) for u in np.random.default_rng(0).uniform(-1, 1, 800)])
    total = above_noise(np.cov(states[200:].T), 1e-3)
    draw([total])
    return total


def entropy(path):
    import pandas as pd

    from plain.entropy import compare_iqp

    frame = pd.read_csv(path)
    table, S = compare_iqp(frame.drop(columns="label").values, frame["label"].values)
    draw(S.real, S.imag)
    return table["re_S"]


def sweep(n, seeds):
    """The observability at three sizes up to n."""
    sizes = range(n - 2, n + 1)
    return np.array([[observability_of(chain(k, s), 20, 30) for s in range(seeds)] for k in sizes])


def run(n, seeds):
    np.save("plain.npy", values := sweep(int(n), int(seeds)))
    return values


def report(path):
    import xarray as xr

    values = xr.load_dataset(path, engine="h5netcdf")["observability"].squeeze()
    mean, error = values.mean("seed"), values.std("seed", ddof=1) / values.sizes["seed"] ** 0.5
    print(error.values, np.polyfit(mean.qubits, np.log(mean), 1, cov=True), file=sys.stderr)
    draw(mean.values)
    return mean.values


if __name__ == "__main__":
    print(json.dumps(np.asarray(globals()[sys.argv[1]](*sys.argv[2:])).tolist()))
