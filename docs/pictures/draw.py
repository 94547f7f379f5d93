"""Draw the manual's pictures: `python docs/pictures/draw.py [NAME ...]`, by default all of them."""

import io
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import sparsekrylov as sk
from sparsekrylov.display.view import PALETTE

PICTURES = {}


def picture(draw):
    PICTURES[draw.__name__] = draw
    return draw


def panels(count=1, **shared):
    figure = Figure((6.4, 3.5) if count == 1 else (8.4, 3.3), layout="constrained")
    return figure, figure.subplots(1, count, **shared)


def overlay(ax, results, **options):
    """Several results in one panel, with their names in the legend."""
    for name, result in results.items():
        first = len(ax.lines)
        result.plot(ax, **options)
        ax.lines[first].set_label(name)
    ax.set_title("")
    ax.legend(fontsize="small")


@picture
def first_look():
    figure, (left, middle, right) = panels(3)
    H = sk.System(sk.ising(4))
    sk.autocorrelation(H, "Z0", np.linspace(0, 10, 201)).plot(left)
    sk.krylov_complexity(H, "Z0", np.linspace(0, 40, 201)).plot(middle)
    sk.reservoir_ipc(H, "Z0", T=np.arange(2, 31, 2), V=30, noise=1e-3).plot(right)
    for ax, title in zip(figure.axes, ["Relaxation", "Spreading", "Computing"], strict=True):
        ax.set_title(title)
    return figure


@picture
def autocorrelation():
    figure, ax = panels()
    times = np.linspace(0, 10, 301)
    overlay(ax, {f"{n} qubits": sk.autocorrelation(sk.ising(n), "Z0", times) for n in (4, 8)})
    return figure


@picture
def observability():
    H, T, V = sk.System(sk.ising(4)), np.arange(1, 41), np.arange(1, 121)
    timescales = sk.zeno_time(H, "Z0"), sk.heisenberg_time(H)
    figure = sk.plots.observability_map(T, V, sk.observability(H, "Z0", T, V).value, *timescales)
    figure.set_size_inches(6.4, 4.2)
    return figure


@picture
def lanczos():
    H, times = sk.System(sk.ising(4)), np.linspace(0, 100, 501)
    b, K = sk.lanczos_coefficients(H, "Z0"), sk.krylov_complexity(H, "Z0", times)
    figure = sk.plots.lanczos(b, times, K)
    figure.set_size_inches(8.4, 3.3)
    return figure


@picture
def wave_packet():
    figure, ax = panels()
    times = np.linspace(0, 30, 301)
    K = sk.krylov_complexity(sk.ising(4), "Z0", times, offset=0)
    weights = np.abs(K.amplitudes.T) ** 2
    mesh = ax.pcolormesh(times, np.arange(len(weights)), weights, cmap="Blues", vmax=0.15)
    figure.colorbar(mesh, label=r"$|\beta_n(t)|^2$", extend="max")
    ax.plot(times, K.value, color=PALETTE[1], label="mean position")
    ax.set(xlabel="time $t$", ylabel="site $n$ of the Lanczos chain")
    ax.legend(loc="upper left")
    return figure


@picture
def rounding():
    figure, ax = panels()
    H = sk.System(sk.mixed_field_ising(10))
    methods = {f'method="{x}"': x for x in ("auto", "spectral")}
    overlay(ax, {k: sk.lanczos_coefficients(H, "Z0", 45, method=x) for k, x in methods.items()})
    ax.set_ylim(0, 25)
    return figure


@picture
def plans():
    figure, (left, right) = panels(2)
    sizes = range(8, 17, 2)
    chains = (sk.mixed_field_ising(n, disorder=1, matrix_free=True) for n in sizes)
    costs = [sk.plan(sk.observability, H, "Z0", T=20, V=30).costs for H in chains]
    for method, colour in zip(("spectral", "sparse", "stochastic"), PALETTE, strict=False):
        left.semilogy(sizes, [x[method].seconds for x in costs], "o-", color=colour, label=method)
        right.semilogy(sizes, [x[method].bytes / 1e9 for x in costs], "o-", color=colour)
    left.set(xlabel="qubits", ylabel="planned time (s)")
    right.set(xlabel="qubits", ylabel="planned memory (GB)")
    left.legend()
    return figure


@picture
def study():
    settings = {"qubits": [4, 5, 6, 7, 8], "seeds": 10, "T": [5, 20], "V": 30}
    figure = sk.plots.study(sk.run_study(settings | {"measures": ["grade", "observability"]}))
    figure.set_size_inches(8.4, 3.6)
    return figure


@picture
def own_study():
    def tilted(n, tilt):
        hopping = {f"{P}{i} {P}{i + 1}": 1 for i in range(n - 1) for P in "XY"}
        return sk.hamiltonian(n, hopping | {f"Z{i}": tilt * i for i in range(n)})

    model = {"model": tilted, "qubits": 6, "parameters": {"tilt": [0, 1, 4]}}
    measure = {"observables": ["Z3"], "times": np.linspace(0, 5, 201)}
    figure = sk.plots.study(sk.run_study(model | measure | {"measures": ["autocorrelation"]}))
    figure.set_size_inches(6.4, 3.7)
    return figure


@picture
def infinite_chain():
    chain, times = sk.mixed_field_ising(np.inf), np.linspace(0, 1, 41)
    b, K = sk.lanczos_coefficients(chain, "Z0", 24), sk.krylov_complexity(chain, "Z0", times)
    figure = sk.plots.lanczos(b, times, K)
    figure.set_size_inches(8.4, 3.3)
    return figure


@picture
def pseudo_entropy():
    figure, ax = panels()
    H, times = sk.System(sk.ising(6)), np.linspace(0, 4, 401)
    S = np.array([sk.pseudo_entropy(sk.Propagator(H, t)) for t in times])
    ax.plot(times, S.real, color=PALETTE[0], label="Re $S$")
    ax.plot(times, S.imag, color=PALETTE[1], label="Im $S$")
    ax.axhline(8, color="0.4", linestyle="--", linewidth=1, label=r"$\sqrt{D}$")
    ax.set(xlabel="time $t$", ylabel="pseudo-entropy of $e^{-iHt}$")
    ax.legend()
    return figure


@picture
def kernels():
    figure, axes = panels(3, sharey=True)
    X = np.random.default_rng(0).random((50, 4))
    X = sk.minmax_scale(X[X[:, 0].argsort()])
    for ax, name in zip(axes, ("angle", "amplitude", "iqp"), strict=True):
        image = ax.imshow(sk.fidelity_kernel(X, name, "unit"), vmin=0, vmax=1)
        ax.set(title=name, xlabel="data row")
    axes[0].set_ylabel("data row")
    figure.colorbar(image, ax=axes, label="fidelity", shrink=0.7)
    figure.set_size_inches(8.4, 2.9)
    return figure


@picture
def models():
    figure, ax = panels()
    chains = {"xxz": sk.xxz(8), "mixed_field_ising": sk.mixed_field_ising(8), "syk": sk.syk(8)}
    times = np.linspace(0, 10, 301)
    overlay(ax, {name: sk.autocorrelation(H, "Z0", times) for name, H in chains.items()})
    return figure


@picture
def reservoir():
    figure, ax = panels()
    u, T, V = np.array([0.8, -0.6, 0.3, -0.9]), 10, 20
    features = sk.Reservoir(sk.ising(4), ["Z0", "Z1"], T=T, V=V).run(u).reshape(len(u), 2, V)
    times = np.arange(1, len(u) * V + 1) * T / V
    for k, colour in enumerate(PALETTE[:2]):
        ax.plot(times, features[:, k].ravel(), ".-", color=colour, label=rf"$\langle Z_{k}\rangle$")
    ax.plot(T * np.arange(len(u)), -u, "kx", label="$-u$, written into site 0")
    ax.set(xlabel="time $t$", ylabel="feature", xticks=T * np.arange(len(u) + 1))
    ax.grid(axis="x")
    ax.legend(fontsize="small")
    return figure


@picture
def forecast():
    figure, ax = panels()
    series = sk.mackey_glass(3151, spacing=3)
    task = sk.prediction_task(series[:3001])
    paulis = [f"{P}{site}" for P in "XYZ" for site in range(4)]
    G = sk.Lindblad(sk.ising(4), decay=0.15)
    machine = sk.Reservoir(G, paulis, T=2, V=10, noise=1e-5, seed=0)
    readout = sk.train_readout(machine.run(task.inputs), task.targets, ridge="cv")
    ax.plot(np.arange(-50, 150), series[2950:3150], color=PALETTE[0], label="Mackey-Glass series")
    ax.plot(machine.generate(readout, 150, task.scaling), "--", color=PALETTE[1], label="forecast")
    ax.set(xlabel="steps after the last input", ylabel="value")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


@picture
def capacity():
    T, V = np.arange(2, 21, 2), np.arange(4, 33, 4)
    figure = sk.plots.capacity(T, V, sk.reservoir_ipc(sk.ising(4), ["Z0", "Z1"], T, V, noise=1e-3))
    figure.set_size_inches(8.4, 3.6)
    return figure


@picture
def predicted_capacity():
    figure, ax = panels()
    job = sk.System(sk.ising(5)), "Z0", np.arange(2, 31, 2), 30, 1e-3
    overlay(ax, {f.__name__: f(*job) for f in (sk.reservoir_ipc, sk.krylov_capacity)})
    ax.set_ylabel("information processing capacity")
    return figure


@picture
def dissipation():
    figure, ax = panels()
    times = np.linspace(0, 10, 201)
    systems = {f"decay={rate}": sk.Lindblad(sk.ising(3), decay=rate) for rate in (0.02, 0.2, 1)}
    overlay(ax, {name: sk.autocorrelation(G, "Z0", times) for name, G in systems.items()})
    return figure


@picture
def spectral_function():
    figure, ax = panels()
    H, omega = sk.System(sk.mixed_field_ising(4)), np.linspace(-8, 8, 641)
    spectra = {f"beta={x}": sk.spectral_function(H, "Z0", omega, 0.2, beta=x) for x in (0, 1)}
    overlay(ax, spectra)
    return figure


@picture
def disorder_average():
    results = sk.run_study({"qubits": [3, 4, 5, 6], "seeds": 4, "measures": ["zeno_time"]})
    figure = sk.plots.study(results)
    figure.set_size_inches(6.4, 3.7)
    return figure


@picture
def phase_diagram():
    fields = {"hx": [0.5, 1, 2, 4], "disorder": [0.25, 0.5, 1, 2, 4]}
    model = {"model": "mixed_field_ising", "qubits": 4, "seeds": 5, "parameters": fields}
    results = sk.run_study(model | {"T": 4, "V": 10, "noise": 1e-3, "measures": ["ipc"]})
    figure = sk.plots.phase_diagram(results, "ipc_by_degree", "hx", "disorder", {"degree": 1})
    figure.set_size_inches(8.4, 3.6)
    return figure


if __name__ == "__main__":
    for name in sys.argv[1:] or PICTURES:
        PICTURES[name]().savefig(buffer := io.BytesIO(), dpi=110)
        few_colours = Image.open(buffer).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
        few_colours.save(Path(__file__).with_name(f"{name}.png"), optimize=True)
