"""Feature maps, the measures that they are compared by, and the table of them all."""

import tracemalloc
from itertools import accumulate, pairwise

import literal_entropy as plain
import numpy as np
import pandas as pd
import pytest
from literal_entropy import close, with_phases
from scipy.stats import entropy, unitary_group
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

import sparsekrylov as sk
from sparsekrylov import memory
from sparsekrylov.entropy import comparison

NAMES = ["angle", "amplitude", "iqp", "iqp-printed"]
ROWS = np.random.default_rng(0).random((60, 20))


@pytest.mark.parametrize(
    ("name", "scale", "expected"),
    [
        ("angle", "sigmoid", 2.265273601504),
        ("angle", "unit", 2.4069022861532),
        ("amplitude", "sigmoid", 1.5603386606414),
        ("iqp", "sigmoid", 2.2343547928038 + 0.3964493154048j),
        ("iqp", "unit", 2.425031414077 + 1.9418420931635j),
    ],
)
def test_references(name, scale, expected):
    circuit = sk.encode([0.2, 0.7, 0.9], name, scale=scale)
    close([sk.pseudo_entropy(circuit), sk.pseudo_entropy(circuit.matrix())], expected)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("scale", ["sigmoid", "unit"])
@pytest.mark.parametrize("features", [1, 2, 5, 6])
def test_maps_match_their_definitions(name, scale, features):
    X = np.vstack([ROWS[:3, :features], np.outer([0, 0.5, 1], np.ones(features))])
    matrices = np.array([plain.encode(x, name, scale) for x in X])
    close([sk.encode(x, name, scale).matrix() for x in X], matrices)
    close(sk.feature_entropy(X, name, scale), [plain.pseudo_entropy(U) for U in matrices])
    states = matrices[:, :, 0]
    close(sk.fidelity_kernel(X, name, scale), np.abs(states.conj() @ states.T) ** 2)
    layers, half = (
        plain.layers(X[0], name, scale),
        list(range((states.shape[1].bit_length() - 1) // 2)),
    )
    walk = accumulate(layers, lambda v, U: U @ v, initial=np.eye(states.shape[1])[0])
    expected = [plain.transition_entropy(b, a, half) for a, b in pairwise(walk)]
    close(sk.layer_entropies(sk.encode(X[0], name, scale)), expected, 1e-8)


def test_more_qubits_than_one_inner_loop():
    X, z = ROWS[:3, :13], 1 - 2 * (np.arange(2**13)[:, None] >> np.arange(13) & 1)
    s = 2 * np.pi * X
    iqp = [
        -z @ row - np.sum(z @ np.triu(np.outer(c, c), 1) * z, 1)
        for row, c in zip(s, np.pi - s, strict=True)
    ]
    for name, phases in {"angle": np.arcsin(X**0.5) @ z.T, "iqp": iqp}.items():
        expected = [plain.minus_trace_log(np.exp(1j * a)) / 2**6.5 for a in phases]
        close(sk.feature_entropy(X, name, "unit"), expected, 1e-9)
        states = np.array([sk.encode(x, name, "unit").state() for x in X])
        close(sk.fidelity_kernel(X, name, "unit"), np.abs(states.conj() @ states.T) ** 2)


@pytest.mark.parametrize("name", NAMES)
def test_a_row_depends_on_no_other(name):
    X = np.random.default_rng(1).normal(size=(1100, 11)) * 300
    close(sk.feature_entropy(X, name)[-2:], sk.feature_entropy(X[-2:], name))


def test_ten_zeros_have_eigenvalues_at_minus_one():
    close(sk.feature_entropy(np.zeros((1, 10)), "angle").imag, -np.pi * (120 + 120) / 32)


def test_amplitude_keeps_branches_whose_weight_underflows():
    close(*sk.feature_entropy([[2012, 0, 1, 2, 0.5], [100, 0, 1, 2, 0.5]], "amplitude"))
    close(
        sk.feature_entropy([[2012, 0, 1, 2]], "amplitude"),
        plain.pseudo_entropy(plain.encode([100, 0, 1, 2], "amplitude")),
    )


def test_a_users_map():
    X = ROWS[:4, :3]
    for own in (lambda x: sk.encode(x, "iqp"), lambda x: plain.encode(x, "iqp")):
        close(sk.feature_entropy(X, own), sk.feature_entropy(X, "iqp"))
        close(sk.fidelity_kernel(X, own), sk.fidelity_kernel(X, "iqp"))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("features", [2, 7])
def test_an_encoded_row_with_a_phase(name, features):
    circuit = sk.encode(ROWS[0, :features], name)
    circuit.phase = 1.0
    close(sk.pseudo_entropy(circuit), plain.pseudo_entropy(circuit.matrix()))


def test_memory_is_checked_before_any_map_runs(monkeypatch):
    monkeypatch.setenv(memory.LIMIT_VARIABLE, "1GB")
    monkeypatch.setattr(comparison.EncodedData, "kernel", None)
    chain = sk.Circuit(16, [[("RXX", [i, i + 1], 0.3) for i in range(15)]])
    for shape, last in [((9, 30), "iqp"), ((9, 16), lambda x: chain), ((9000, 2), "iqp")]:
        with pytest.raises(MemoryError, match=r"--features.*--map"):
            sk.compare_feature_maps(np.ones(shape), maps=[last], max_rows=None)


def each(gate, angles):
    return [(gate, site, angle) for site, angle in enumerate(angles)]


CHAIN = [("H", i) for i in range(4)] + [("CZ", [i, i + 1]) for i in range(3)]


@pytest.mark.parametrize(
    ("n", "gates", "count", "expected", "tolerance"),
    [
        (1, lambda t: [], 0, 4.3, 0.02),
        (1, lambda t: [("H", 0), ("RZ", 0, t[0])], 1, 0.22, 0.04),
        (1, lambda t: [("H", 0), ("RZ", 0, t[0]), ("RX", 0, t[1])], 2, 0.02, 0.02),
        (4, lambda t: each("RX", t[:4]) + each("RZ", t[4:]), 8, 0.2999, 0.06),
        (4, lambda t: CHAIN + each("RX", t), 4, 0.6773, 0.08),
    ],
)
def test_expressibility_references(n, gates, count, expected, tolerance):
    samples = 3000 if count else 10
    close(
        sk.expressibility(lambda t: sk.Circuit(n, [gates(t)]), count, samples), expected, tolerance
    )


def test_expressibility_where_haar_underflows():
    close(sk.expressibility(lambda t: sk.Circuit(12), 1, 2), 4095 * np.log(75), 1e-8)


def test_fourier_spectrum():
    def circuit(x):
        return sk.Circuit(1, [[("RX", 0, 8 * x + 0.3)]])

    w, c = sk.fourier_spectrum(circuit, {"Z0": 1e-20})
    close(w, np.arange(-8, 9))
    close(c * 1e20, [np.exp(-0.3j) / 2, *[0] * 15, np.exp(0.3j) / 2])
    close(sk.fourier_spectrum(lambda x: circuit(x / 16), period=4 * np.pi)[0], [-0.5, 0, 0.5])
    with pytest.raises(ValueError, match="period"):
        sk.fourier_spectrum(lambda x: circuit(x / 16), max_degree=8)


def test_eigenvector_entries():
    for size in (5, 130):
        U = unitary_group.rvs(size, random_state=0)
        close(np.sort(sk.eigenvector_entries(U)), np.sort(np.abs(np.linalg.eig(U)[1])), 1e-9)
    close(sk.eigenvector_entries(with_phases([np.pi] * 4)), 0.5)
    for name in ("angle", "iqp"):
        close(sk.eigenvector_entries(sk.encode(np.zeros(4), name)), 0.25)


def test_simplex_entropy():
    close(sk.simplex_entropy(ROWS[:2, :3]), [entropy(np.exp([*x, 0])) for x in ROWS[:2, :3]])
    assert sk.simplex_entropy([2012, 0]) == 0


def test_the_table():
    X = ROWS[:, :4] * [1, 1e-20, 50, 0] + [0, 0, 2012, 7]
    unit = np.column_stack([(c - c.min()) / np.ptp(c) for c in X.T[:3]] + [np.zeros(60)])
    y = np.where(unit[:, 0] > 0.5, "hot", "cold")
    table = sk.compare_feature_maps(pd.DataFrame(X), y)
    fixed = sk.compare_feature_maps(X, y, C=1, bandwidth=1)
    assert table["qubits"].to_dict() == {"angle": 4, "amplitude": 3, "iqp": 4}
    assert table.loc["angle", "orthogonal_rows"] == np.count_nonzero((unit == 1).any(axis=1))
    for name, row in table.iterrows():
        circuits = [sk.encode(x, name, "unit") for x in unit]
        S, half = (
            np.mean([plain.pseudo_entropy(c.matrix()) for c in circuits]),
            range(row.qubits // 2),
        )
        K = sk.fidelity_kernel(unit, name, "unit")
        close([row.re_S, row.im_S], [S.real, S.imag])
        close(row.von_neumann, np.mean([sk.von_neumann_entropy(c, half) for c in circuits]))
        close(row.kernel_variance, K[np.triu_indices(60, 1)].var())
        close(fixed.accuracy[name], cross_val_score(SVC(kernel="precomputed"), K, y).mean(), 0.15)
        if name != "angle":
            mean = np.mean([sk.layer_entropies(c).mean() for c in circuits])
            close([row.re_transition, row.im_transition], [mean.real, mean.imag])
    own = [lambda x: sk.Circuit(4, [each("RY", 2 * np.arcsin(x**0.5))])]
    own.append(lambda x: own[0](x).matrix())
    for _, row in sk.compare_feature_maps(X, y, maps=list(own)).iterrows():
        close(row.drop("scale").astype(float), table.loc["angle"].drop("scale").astype(float))


def test_samples_are_counted_and_have_errors(monkeypatch):
    whole = sk.compare_feature_maps(ROWS[:, :4], maps="iqp", max_rows=None).loc["iqp"]
    monkeypatch.setattr(comparison, "_ENTROPY_WORK", 20 * 64)
    part = sk.compare_feature_maps(ROWS[:, :4], maps="iqp", max_rows=30).loc["iqp"]
    assert (part.rows, part.kernel_rows, part.state_rows, whole.state_rows) == (60, 30, 20, 60)
    assert part.re_S == whole.re_S and whole.von_neumann_error == 0
    for name in ("von_neumann", "kernel_mean", "kernel_variance"):
        assert 0 < abs(part[name] - whole[name]) < 3 * part[f"{name}_error"] < whole[name]
    monkeypatch.setattr(comparison, "_KERNEL_WORK", 55**2 * 16)
    assert sk.compare_feature_maps(ROWS[:, :4])["kernel_rows"].tolist() == [55] * 3


@pytest.mark.parametrize("y", [["a"] * 60, ROWS[:, 0]])
def test_labels_that_give_no_accuracy(y):
    with pytest.warns(UserWarning, match="No accuracy"):
        assert "accuracy" not in sk.compare_feature_maps(ROWS[:, :2], y, "angle")


@pytest.mark.parametrize(
    "job",
    [
        *(
            lambda name=name: sk.fidelity_kernel(np.tile(ROWS[:, :11], (9, 1)), name)
            for name in NAMES[:3]
        ),
        lambda: sk.encode(ROWS[0, :17], "iqp").state(),
        lambda: sk.encode(ROWS[0, :9], "angle").matrix(),
        lambda: sk.layer_entropies(sk.encode(ROWS[0, :14], "iqp")),
        lambda: sk.pseudo_entropy(
            sk.Circuit(9, [each("RX", ROWS[0, :9]) + [("CZ", [0, i]) for i in range(1, 9)]])
        ),
    ],
)
def test_memory_estimates_cover_the_peak(job, monkeypatch):
    job()
    asked = []
    monkeypatch.setattr(memory, "require", lambda size, *_: asked.append(size))
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= max(asked) <= 1.5 * peak


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: sk.feature_entropy([[1, 2], [3, np.nan]], "iqp"), ValueError, "row 1, column 1"),
        (
            lambda: sk.feature_entropy(np.ma.masked_equal([[1, 2]], 2), "iqp"),
            ValueError,
            "masked.*column 1",
        ),
        (lambda: sk.feature_entropy([[1], [2]], lambda x: sk.Circuit(x[0])), ValueError, "one dim"),
        (lambda: sk.encode([np.nan], "angle"), ValueError, "finite"),
        (lambda: sk.encode([1.1], "angle", "unit"), ValueError, r"in \[0, 1\]"),
        (lambda: sk.encode([1], "zz"), ValueError, "'angle', 'amplitude'"),
        (lambda: sk.encode([[1]], "iqp"), ValueError, "one data point"),
        (lambda: sk.feature_entropy([1, 2], "iqp"), ValueError, "rows, features"),
        (lambda: sk.feature_entropy([[1j]], "iqp"), TypeError, "real"),
        (lambda: sk.feature_entropy(pd.DataFrame({"a": ["x"]}), "iqp"), TypeError, r"\['a'\]"),
        (lambda: sk.feature_entropy([[2]], np.diag), ValueError, "row 0 is not unitary"),
        (lambda: sk.fidelity_kernel([[1], [2]], lambda x: sk.Circuit(x[0])), ValueError, "one dim"),
        (lambda: sk.compare_feature_maps(ROWS, [1, 2]), ValueError, "one label for each"),
        (lambda: sk.compare_feature_maps([[1], [2]], [1, None]), ValueError, "row 1 has none"),
        (lambda: sk.feature_entropy(np.ones((9, 40)), "iqp"), MemoryError, "40 qubits"),
        (
            lambda: sk.compare_feature_maps(np.ones((9, 5000)), maps="angle"),
            MemoryError,
            "5000 qubits",
        ),
        (lambda: sk.feature_entropy(np.ones((1, 10**6)), "amplitude"), MemoryError, "Amplitude"),
        (lambda: sk.pseudo_entropy(sk.encode(np.ones(40), "angle")), MemoryError, "40 qubits"),
        (lambda: sk.encode(np.ones(40), "iqp").state(), MemoryError, "40 qubits"),
        (lambda: sk.encode(np.ones(20), "iqp").matrix(), MemoryError, "20 qubits"),
        (lambda: sk.fidelity_kernel(np.ones((10**6, 1)), "angle"), MemoryError, "kernel"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(("name", "features"), [("iqp", 9), ("iqp-printed", 2), ("amplitude", 11)])
def test_state_entropies_of_all_rows_are_those_of_each_circuit(name, features):
    X = np.random.default_rng(0).uniform(size=(40, features))
    found = sk.analyse_feature_maps(X, maps=name, scale="unit")[1]
    for x, row in zip(X, found.itertuples(), strict=True):
        U = sk.encode(x, name, "unit")
        close(complex(row.re_transition, row.im_transition), sk.layer_entropies(U).mean(), 1e-8)
        close(row.von_neumann, sk.von_neumann_entropy(U, range(U.qubits // 2)))
        each = (sk.partial_trace(U.state(), [site]) for site in range(U.qubits))
        close(row.meyer_wallach, 2 - 2 * np.mean([np.vdot(rho, rho).real for rho in each]))


def test_concentration_of_a_large_kernel():
    K = np.random.default_rng(0).uniform(size=(300, 300)) * 1e-20 + np.eye(300)
    pairs = K[~np.eye(300, dtype=bool)]
    np.testing.assert_allclose(sk.kernel_concentration(K), [pairs.mean(), pairs.var()], 1e-12)


def test_a_fourier_spectrum_is_the_same_from_single_circuits():
    def circuit(x):
        return sk.Circuit(2, [[("RY", 0, 9 * x), ("CRX", [0, 1], 2 * x + 1), ("RXY", [1, 0], x)]])

    batched = sk.fourier_spectrum(circuit, "Z1")
    close(batched, sk.fourier_spectrum(lambda x: circuit(float(x)), "Z1"))
    close(batched, sk.fourier_spectrum(lambda x: circuit(x * isinstance(x, float)), "Z1"))
    state = circuit(0.77).state()
    close(np.exp(0.77j * batched[0]) @ batched[1], abs(state) ** 2 @ [1, -1, 1, -1])
