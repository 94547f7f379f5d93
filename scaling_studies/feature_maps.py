"""Figs. 1-8 of Vlasic, Solanki and Pham (arXiv:2410.22084), and a test of their Hypothesis 17.

Each experiment draws one figure, and yields rows (case, quantity, value) of one table.
"""

import os
from itertools import combinations

import numpy as np
import pandas as pd
from feature_maps_data import MAPS, METRICS, MODELS, circuits, data_sets, scale, scores, separable
from matplotlib.ticker import MultipleLocator
from options import parse
from scipy import stats

import sparsekrylov as sk
from sparsekrylov.plots import style
from sparsekrylov.plots.entropy import QUANTITIES

LOOKS = [{"color": c, "marker": m, "ms": 4} for c, m in zip(style.PALETTE, "osx^v", strict=False)]


def data(run, panels):
    for axes, (name, (X, y)) in zip(
        panels(
            "Fig. 1: two features of each data set (fires: F. Abid, CC BY 4.0)", 1, len(run.sets)
        )[0],
        run.sets.items(),
        strict=True,
    ):
        a, b = (3, 4) if name == "fires" else (0, 1)
        for label in (0, 1):
            axes.plot(*X[y == label][:, [a, b]].T, ls="", label=f"class {label}", **LOOKS[label])
        axes.set(title=name, xlabel=f"feature {a}", ylabel=f"feature {b}")
        yield name, "rows", len(X)


def entropies(run, panels):
    grid = panels("Fig. 2: entropies of each row", len(QUANTITIES), len(run.sets), 1.9)
    for column, (data_set, (X, _)) in zip(grid.T, run.sets.items(), strict=True):
        for name, look in zip(MAPS, LOOKS, strict=False):
            table, rows = sk.analyse_feature_maps(X, maps=name, scale=scale(name, X))
            for axes, quantity in zip(column, QUANTITIES, strict=True):
                axes.plot(rows[quantity].to_numpy().round(9), ls="", label=name, **look | {"ms": 2})
                axes.set(xlabel="row", ylabel=QUANTITIES[quantity])
                if "transition" in quantity and rows[quantity].abs().max() > 20:
                    axes.set_yscale("symlog", linthresh=1)
            for quantity in ("re_S", "abs_im_S", "von_neumann", "kernel_mean", "kernel_variance"):
                yield f"{data_set}, {name}", quantity, table.loc[name, quantity]
            yield f"{data_set}, {name}", "share of complex S", np.mean(rows["im_S"].abs() > 1e-9)
        column[0].set_title(data_set)


def distances(run, panels):
    axes, X = panels("Fig. 3: distances between maps", 1, 1)[0, 0], run.sets["separable"][0]
    for (a, b), look in zip(combinations(MAPS, 2), LOOKS, strict=False):
        d = np.abs(list(map(sk.pseudo_entropy_distance, circuits(a, X), circuits(b, X))))
        axes.hist(
            d,
            np.arange(0, d.max() + 0.02, 0.02),
            histtype="step",
            lw=2,
            color=look["color"],
            label=f"{a}, {b}",
        )
        yield f"{a}, {b}", "mean distance", d.mean()
        roots = [2 ** (sk.encode(X[0], name).qubits / 2) for name in (a, b)]
        A, B = ((sk.feature_entropy(X, m) / r + 1) / r for m, r in zip((a, b), roots, strict=True))
        yield f"{a}, {b}", "mean distance with 1/D in Eq. 2", np.abs(np.log(B / A)).mean()
    axes.set(xlabel="|d| of Definition 8", ylabel="rows")


def dimensions(run, panels):
    pair = panels("Fig. 4: mean and standard deviation of S, separable data", 1, 2)[0]
    for name, look in zip(MAPS, LOOKS, strict=False):
        S = np.array([sk.feature_entropy(separable(d, run.rows)[0], name) for d in run.qubits])
        for axes, part, text in zip(pair, (S.real, S.imag), ("Re S", "Im S"), strict=True):
            axes.errorbar(run.qubits, part.mean(1), part.std(1), label=name, capsize=2, **look)
            axes.set(xlabel="features", ylabel=text, yscale="log" if text == "Re S" else "linear")
        for k in (0, -1):
            case, n = f"{name}, d = {run.qubits[k]}", sk.encode([0] * run.qubits[k], name).qubits
            yield case, "mean Re S", S[k].real.mean()
            yield case, "standard deviation of S", S[k].std()
            yield case, "the same with 1/D in Eq. 2", S[k].std() / 2 ** (n / 2)


def classification(run, panels):
    grid = panels("Fig. 5: separable data (mean and standard deviation over splits)", 2, 3)
    for name, look in zip(MAPS, LOOKS, strict=False):
        found = np.array([scores(name, *separable(d, run.rows), run.splits) for d in run.features])
        for (i, j), axes in np.ndenumerate(grid):
            axes.errorbar(
                run.features, found[..., i, j].mean(1), found[..., i, j].std(1), label=name, **look
            )
            axes.set(xlabel="features", ylabel=f"{MODELS[i]} {METRICS[j]}", ylim=(0, 1.03))
        for i, model in enumerate(MODELS):
            yield f"{name}, d = {run.features[-1]}", f"{model} accuracy", found[-1, :, i, 0].mean()
        firm = scores(name, *run.sets["separable"], run.splits, C=100)[:, 0, 0].mean()
        yield f"{name}, d = {run.features[-1]}", "SVM accuracy with C = 100", firm


def fires(run, panels):
    pair = panels("Fig. 6: forest fires (mean and standard deviation over splits)", 1, 2)[0]
    for k, name in enumerate(MAPS):
        found = scores(name, *run.sets["fires"], run.splits)
        for axes, model, part in zip(pair, MODELS, found.swapaxes(0, 1), strict=True):
            at = np.arange(3) + (k - 1) / 4
            axes.bar(at, part.mean(0), 0.25, yerr=part.std(0), color=LOOKS[k]["color"], label=name)
            axes.set(title=model, ylabel="score", xticks=range(3), xticklabels=METRICS)
            yield name, f"{model} accuracy", part[:, 0].mean()


def eigenvectors(run, panels):
    row = panels("Fig. 7: eigenvector entries (first 7 features, 60 rows)", 1, len(run.sets))[0]
    for axes, (data_set, (X, _)) in zip(row, run.sets.items(), strict=True):
        for name, look, dashes in zip(MAPS, LOOKS, ("-", "-", ":"), strict=False):
            V = np.array([sk.eigenvector_entries(c) for c in circuits(name, X[:60, :7])])
            entries = V.ravel() * len(V[0]) ** 0.5
            shares, edges = np.histogram(entries, np.arange(0.025, 2.1, 0.05))
            axes.stairs(shares / V.size, edges, color=look["color"], ls=dashes, lw=2, label=name)
            yield f"{data_set}, {name}", "standard deviation of the entries", entries.std()
        axes.set(title=data_set, xlabel=r"$\sqrt{D}\,|V_{jk}|$", ylabel="share of entries")


def uploads(run, panels):
    def circuit(depth, theta):
        one = [("H", 0), ("RZ", 0, theta), ("H", 0)]
        two = [("P", 0, -np.pi / 2), ("RX", 0, theta), ("S", 0)]
        three = [("P", 0, -np.pi / 4), ("RY", 0, theta), ("T", 0)]
        return sk.Circuit(1, [one, two, three][:depth])

    entropy, distance, output = panels("Fig. 8: one and three uploads of an angle", 1, 3)[0]
    thetas = np.linspace(0, 2 * np.pi, 202)[1:-1]
    made = {depth: [circuit(depth, theta) for theta in thetas] for depth in (1, 3)}
    for (depth, family), look in zip(made.items(), ("-", "--"), strict=True):
        S, case = sk.pseudo_entropy(family).real, f"{depth}-layer"
        w, c = sk.fourier_spectrum(lambda theta, depth=depth: circuit(depth, theta))
        entropy.plot(thetas, S, look, color=style.PALETTE[depth // 2], label=case)
        output.plot(
            thetas,
            (np.exp(1j * np.outer(thetas, w)) @ c).real,
            look,
            color=style.PALETTE[depth // 2],
        )
        yield case, "mean S below pi", S[:100].mean()
        yield case, "mean S above pi", S[100:].mean()
        yield case, "Im S at 2 pi", sk.pseudo_entropy(circuit(depth, 2 * np.pi)).imag
        yield case, "positive frequencies", np.count_nonzero(np.abs(c[w > 0]) > 1e-9)
    distance.plot(thetas, np.abs(list(map(sk.pseudo_entropy_distance, *made.values()))), "k")
    for axes, text in ((entropy, "S"), (distance, "|d| of Definition 8"), (output, "<Z>")):
        axes.set(xlabel=r"$\theta$", ylabel=text)


def symmetry(run, panels):
    axes = panels("Symmetric encodings of the unit circle", 1, 1)[0, 0]
    for gate, look, dashes in zip(("RY", "RZ"), LOOKS, ("-", "--"), strict=False):
        for count in (100, 1000):
            thetas = np.sort(np.random.default_rng(0).uniform(-np.pi, np.pi, count))
            layers = ([(gate, 0, np.cos(t)), (gate, 1, np.sin(t))] for t in thetas)
            S = sk.pseudo_entropy([sk.Circuit(2, [layer]) for layer in layers]).real
            yield f"{gate}, {count} points", "Spearman", stats.spearmanr(thetas, S).statistic
            yield f"{gate}, {count} points", "xi", stats.chatterjeexi(thetas, S).statistic
        axes.plot(thetas, S, dashes, color=look["color"], label=gate)
    axes.set(xlabel=r"$\theta$", ylabel="S")


def hypothesis(run, panels):
    imaginary, variance = panels("Hypothesis 17: Im S and kernel concentration", 1, 2, 3.6)[0]
    cases = [(name, how) for name in ("angle", "iqp") for how in ("sigmoid", "unit")]
    for (name, how), look in zip([*cases, ("amplitude", "sigmoid")], LOOKS, strict=True):
        found, case = [], name if name == "amplitude" else f"{name}, {how}"
        for n in run.qubits:
            features = 2**n - 1 if name == "amplitude" else n
            X = np.random.default_rng(n).uniform(
                0 if how == "unit" else -1, 1, (run.rows, features)
            )
            S = (
                sk.feature_entropy(X, name, how)
                if features < 128
                else np.full(1, complex(np.nan, np.nan))
            )
            found.append(
                [np.abs(S.imag).mean(), *sk.kernel_concentration(sk.fidelity_kernel(X, name, how))]
            )
        size, mean, spread = np.transpose(found)
        imaginary.plot(run.qubits, size, label=case, **look)
        variance.semilogy(run.qubits, spread, **look)
        upper = slice(len(found) // 2 - 1, None)
        slope = np.polyfit(run.qubits[upper], np.log(spread[upper]), 1)[0]
        yield case, "largest mean |Im S|", np.nanmax(size)
        yield case, f"kernel mean at {run.qubits[-1]} qubits", mean[-1]
        yield case, f"kernel variance at {run.qubits[-1]} qubits", spread[-1]
        yield case, f"variance factor per qubit from {run.qubits[upper][0]}", np.exp(slope)
    imaginary.set(xlabel="qubits", ylabel="mean |Im S|")
    imaginary.set_yscale("symlog", linthresh=0.1)
    variance.set(xlabel="qubits", ylabel="kernel variance")


EXPERIMENTS = [
    data,
    entropies,
    distances,
    dimensions,
    classification,
    fires,
    eigenvectors,
    uploads,
    symmetry,
    hypothesis,
]


def perform(experiment, run):
    figures = []

    def panels(title, rows, columns, height=3.0):
        figures.append(style.figure(title, max(3.6 * columns, 5.5), height * rows + 0.7))
        return figures[0].subplots(rows, columns, squeeze=False)

    rows = [(experiment.__name__, *row) for row in experiment(run, panels)]
    (figure,) = figures
    for axes in figure.axes:
        if axes.get_xlabel() in ("features", "qubits"):
            axes.xaxis.set_major_locator(MultipleLocator(2))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(run.out / f"feature_maps_{experiment.__name__}.png", dpi=40 if run.quick else 80)
    return rows


def main():
    path = os.environ.get("SPARSEKRYLOV_FOREST_FIRES")
    file = {"default": path, "help": "the forest-fire file; skipped if not given"}
    run = parse(__doc__, "small sizes, for a check", fires=file)
    run.rows, run.splits, most, largest = (30, 1, 3, 5) if run.quick else (300, 5, 10, 16)
    run.features, run.qubits = range(2, most + 1), range(2, largest + 1)
    run.sets = data_sets(most, run.rows, run.fires)
    rows = [
        row for each in EXPERIMENTS if run.fires or each is not fires for row in perform(each, run)
    ]
    table = pd.DataFrame(rows, columns=["experiment", "case", "quantity", "value"])
    table["value"] = [float(f"{round(value, 10):.4g}") for value in table["value"]]
    table.to_csv(run.out / "feature_maps.csv", index=False)
    print(table.to_string(index=False))


if __name__ == "__main__":
    main()
