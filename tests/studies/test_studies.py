"""Studies give what direct calls give, and say what is wrong with their settings."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy import sparse
from scipy.linalg import expm

import sparsekrylov as sk
from sparsekrylov.dynamics import closed
from sparsekrylov.studies import sources

EXAMPLE = """
model = "ising"
qubits = [3, 4]
seeds = 2
observables = ["Z0"]
T = { start = 5, stop = 20, num = 2 }
V = [10, 30]
measures = ["grade", "observability"]
"""
SMALL = {"qubits": [3, 4], "seeds": 2, "T": [5, 20], "V": [10, 30], "measures": ["grade"]}


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-12)


def test_a_file_of_settings_gives_a_file_of_results(tmp_path):
    (tmp_path / "study.toml").write_text(EXAMPLE, encoding="utf-8-sig", newline="\r\n")
    found = sk.run_study(tmp_path / "study.toml", out=tmp_path / "study.nc")
    assert found.grade.dims == ("qubits", "seed")
    assert found.observability.dims == ("qubits", "seed", "T", "V")
    assert found.grade.values.tolist() == [[25, 25], [113, 113]]
    close(found.observability.sel(qubits=4, seed=0, T=20, V=30), 12.055928448824202)
    assert (found.observability_method == "spectral").all()
    assert (found.format_version, found.missing) == (1, 0)
    assert json.loads(found.attrs["settings"])["V"] == [10, 30]
    assert f"numpy {np.__version__}" in found.attrs["versions"]
    xr.testing.assert_identical(found, xr.load_dataset(tmp_path / "study.nc"))
    xr.testing.assert_identical(found, sk.load_study(tmp_path / "study.nc"))
    xr.testing.assert_identical(found, sk.run_study(tmp_path / "study.toml"))


def test_every_measure_is_its_direct_call(tmp_path):
    names = "grade dimensions observability autocorrelation lanczos complexity spread_complexity"
    study = SMALL | {
        "measures": [*names.split(), "zeno_time", sk.heisenberg_time, sk.pseudo_entropy],
        "observables": ["Z0", {"X0 X1": 1, "Z1": 0.5}],
        "parameters": {"h": [0.3, 1]},
        "overlap": ["fidelity", "sine"],
        "times": [0, 0.5, 2],
        "state": "01",
    }
    sk.run_study(study, tmp_path / "all.nc")
    at = sk.load_study(tmp_path / "all.nc").sel(qubits=3, seed=1, h=0.3)
    H, (_, O), times = sk.ising(3, 0.3, 1), study["observables"], study["times"]
    second = at.isel(observable=1)
    close(second.grade, sk.krylov_grade(H, O))
    close(at.dimensions, sk.krylov_dimensions(H, study["observables"]))
    seen = sk.observability(H, study["observables"], [5, 20], [10, 30], "sine")
    close(at.observability.sel(overlap="sine"), seen)
    close(at.observability_per_observable.sel(overlap="sine"), seen.per_observable)
    close(second.autocorrelation, sk.autocorrelation(H, O, times))
    b = sk.lanczos_coefficients(H, O)
    close(second.lanczos.dropna("n"), b)
    assert second.lanczos.dropna("n").n[-1] == len(b) == second.lanczos_grade_upper - 1
    close(second.complexity_entropy, sk.krylov_complexity(H, O, times).entropy)
    close(at.spread_complexity, sk.spread_complexity(H, np.eye(8)[0b010], times))
    close(at.pseudo_entropy, [sk.pseudo_entropy(expm(-1j * t * H.toarray())) for t in times])
    close(second.zeno_time, sk.zeno_time(H, O))
    close(at.heisenberg_time, sk.heisenberg_time(H))


@pytest.mark.parametrize("options", [{}, {"method": "covariance", "input_sites": [0, 1]}])
def test_capacity_is_stored_for_each_clock_cycle(tmp_path, options):
    study = SMALL | {"qubits": 3, "noise": [1e-3, 1e-2], "measures": {"ipc": options}}
    sk.run_study(study, tmp_path / "ipc.nc")
    finer = study | {"T": [5, 10, 20]}
    assert list(sk.plan_study(finer, tmp_path / "ipc.nc").state) == ["done", "to do", "done"] * 2
    found = sk.run_study(finer, tmp_path / "ipc.nc").sel(qubits=3, seed=1)
    H = sk.ising(3, seed=1)
    direct = sk.reservoir_ipc(H, "Z0", [5, 10, 20], [10, 30], [1e-3, 1e-2], seed=1, **options)
    assert found.ipc.dims == ("T", "V", "noise")
    close(found.ipc, direct)
    close(found.ipc_error, direct.error)
    if not options:
        close(found.ipc_by_degree.sel(degree=2), direct.by_degree[2])


def test_a_model_may_be_a_floquet_unitary():
    def kicked(n):
        return sk.Floquet(expm(-1j * sk.ising(n).toarray()))

    found = sk.run_study({"model": kicked, "qubits": 3, "V": [2, 9], "measures": "observability"})
    close(found.observability[0, 0], sk.observability(kicked(3), "Z0", V=[2, 9]))


def test_measures_have_their_own_options_and_grids():
    measures = {
        "grade": {"max_dimension": 10},
        "sampled": {"measure": "observability", "method": "stochastic", "samples": 4, "T": [7, 5]},
        "exact": "observability",
    }
    found = sk.run_study(SMALL | {"measures": measures}).sel(qubits=4, seed=1)
    assert (found.grade, found.grade_lower, found.grade_upper) == (10, 10, 113)
    direct = sk.observability(
        sk.ising(4, seed=1), "Z0", 7, [10, 30], "fidelity", "stochastic", 4, 1
    )
    close(found.sampled.sel(T=7), direct.value)
    close(found.sampled_error.sel(T=7), direct.error)
    assert found.sampled.notnull().all("V").values.tolist() == [True, True, False]
    assert found.exact.notnull().all("V").values.tolist() == [True, False, True]


def test_counts_are_confirmed_as_in_a_direct_call():
    def ferromagnet(n):
        terms = {f"X{i} X{i + 1}": 100 for i in range(n - 1)} | {f"Z{i}": 1 for i in range(n)}
        return sk.hamiltonian(n, terms)

    found = sk.run_study({"model": ferromagnet, "qubits": 8, "measures": "grade"})
    assert (found.grade.item(), found.grade_method.item()) == (113, "modular")


def test_own_model_and_measures(tmp_path):
    def model(n, seed, field, kind, scale):
        return sk.hamiltonian(n, {f"{kind}0 {kind}1": seed + 1, "Z0": field * scale})

    def levels(H, hamiltonian):
        return np.linalg.eigvalsh(hamiltonian.toarray())

    def phases(H, times, field, power):
        return np.exp(1j * field * times) ** power

    def sites(n):
        return [f"Z{i}" for i in range(n)]

    measures = [levels, {"measure": phases, "power": [1, 2]}, "dimensions"]
    parameters = {"field": np.linspace(1, 2, 2), "kind": ["X", "Y"], "scale": 4}
    study = {"model": model, "qubits": [2, 3], "seeds": [2], "times": [0, 1], "observables": sites}
    sk.run_study(study | {"measures": measures, "parameters": parameters}, tmp_path / "own.nc")
    found = sk.load_study(tmp_path / "own.nc").sel(seed=2, field=1, kind="Y")
    close(found.levels.sel(qubits=2), [-5, -5, 5, 5] + [np.nan] * 4)
    close(found.phases.sel(qubits=3, power=2), [1, np.exp(2j)])
    close(found.dimensions.sel(qubits=3), sk.krylov_dimensions(model(3, 2, 1, "Y", 4), sites(3)))


def test_matrix_files_are_found_beside_the_study(tmp_path):
    for n in (3, 4):
        sparse.save_npz(tmp_path / f"H{n}.npz", sk.ising(n).tocsr())
    np.save(tmp_path / "O.npy", sk.hamiltonian(4, {"X0": 1}).toarray())
    path = tmp_path / "study.toml"
    path.write_text('model = "H{qubits}.npz"\nqubits = [3, 4]\nmeasures = ["grade"]')
    assert sk.run_study(path).grade.values.tolist() == [[25], [113]]
    path.write_text('model = "H4.npz"\nqubits = 4\nobservables = "O.npy"\nmeasures = ["grade"]')
    assert sk.run_study(path).grade.item() == 128
    path.write_text('model = "H4.npz"\nqubits = 3\nmeasures = ["grade"]')
    with pytest.raises(ValueError, match="dimension 16, which is not that of 3 qubits"):
        sk.run_study(path)


def test_file_names_take_formats_and_whole_numbers(tmp_path):
    def rates(pattern, h):
        study = {"model": tmp_path / pattern, "qubits": 3, "parameters": {"h": h}}
        out = tmp_path / f"{pattern[0]}.nc"
        return sk.run_study(study | {"measures": "zeno_time", "observables": "X0"}, out).zeno_time

    for name, h in {"H0.5": 0.5, "H1": 1, "H2.0": 2, "G000_0.2": 0.2}.items():
        np.save(tmp_path / f"{name}.npy", sk.ising(3, h).toarray())
    for h in ([1, 2], [0.5], [0.5, 1]):
        close(rates("H{h}.npy", h)[0, 0], [sk.zeno_time(sk.ising(3, x), "X0") for x in h])
    close(rates("G{seed:03d}_{h:.1f}.npy", [0.2]), sk.zeno_time(sk.ising(3, 0.2), "X0"))
    with pytest.warns(sk.StudyWarning, match="cannot write 0.21 exactly"):
        rates("G{seed:03d}_{h:.1f}.npy", [0.21])
    (tmp_path / "H1.npy").unlink()
    with pytest.raises(ValueError, match=r"has stored results is built again.*H1\.npy"):
        rates("H{h}.npy", [0.5])
    np.save(tmp_path / "H1.npy", 0), np.save(tmp_path / "H1.0.npy", 0)
    with pytest.raises(ValueError, match="fits both"):
        rates("H{h}.npy", [0.5])


def test_what_the_user_wrote_is_not_replaced_by_a_default():
    def zeno(H, observable="X0"):
        return sk.zeno_time(H, observable)

    measures = {
        "seen": partial(sk.observability, observables=["X0", "X1"], T=[1, 2]),
        "sampled": partial(sk.observability, method="stochastic", samples=2, seed=3),
        "count": partial(sk.krylov_grade, O="X0"),
        "zeno": zeno,
        "bound": partial(lambda H, h, times: h + sum(times), h=7, times=[10, 20]),
        "defaults": lambda H, h=7, seed=20: h + seed,
        "given": lambda H, h, seed=None: h + seed,
    }
    study = {"qubits": 3, "T": [5, 20], "V": [10, 30], "times": 1, "measures": measures}
    found, H = sk.run_study(study).sel(qubits=3, seed=0), sk.ising(3)
    close(found.seen.sel(T=[1, 2]), sk.observability(H, ["X0", "X1"], [1, 2], [10, 30]))
    direct = sk.observability(H, "Z0", [5, 20], [10, 30], method="stochastic", samples=2, seed=3)
    close(found.sampled.sel(T=[5, 20]), direct.value)
    close([found["count"], found.zeno], [sk.krylov_grade(H, "X0").value, zeno(H)])
    assert (found.bound, found.defaults, found.given) == (37, 27, 0.5)
    said = {"observables": "Z0", "seeds": [1], "parameters": {"h": 0.5}}
    found = sk.run_study(study | said)
    assert (found.bound, found.defaults) == (37, 1.5)
    close(found.zeno, zeno(sk.ising(3, seed=1), "Z0"))


@pytest.mark.parametrize(
    "model", [partial(sk.ising, seed=7), lambda n, seed=7: sk.ising(n, 0.5, seed)]
)
def test_a_models_own_seed_is_the_default(model):
    found = sk.run_study({"model": model, "qubits": 3, "measures": "zeno_time"})
    close(found.zeno_time.sel(seed=7), sk.zeno_time(sk.ising(3, seed=7), "Z0"))


@pytest.mark.parametrize("O", ["Z1", {"Z0": 1.0, "Z1": 1.0}, np.diag(np.arange(8.0))])
def test_a_function_may_give_one_observable(O):
    study = SMALL | {"qubits": 3, "observables": lambda n: O, "measures": "observability"}
    direct = sk.observability(sk.ising(3), [O], [5, 20], [10, 30])
    close(sk.run_study(study).observability[0, 0], direct)


def test_observables_may_come_from_one_factory():
    def on(k):
        def site(n):
            return f"Z{k}"

        return site

    measures = {"zeno_time": True, "grade": False}
    found = sk.run_study({"qubits": 3, "observables": [on(0), on(1)], "measures": measures})
    assert (found.observable.values.tolist(), "grade" in found) == (["site_0", "site_1"], False)
    close(found.zeno_time[0, 0], [sk.zeno_time(sk.ising(3), O) for O in ("Z0", "Z1")])


@pytest.mark.parametrize(
    ("given", "labels"),
    [
        ({"start": 0.1, "stop": 2, "num": 20}, [k / 10 for k in range(1, 21)]),
        ({"start": 0.3, "stop": -0.3, "step": 0.1}, [k / 10 for k in range(3, -4, -1)]),
        ({"start": 1, "stop": 5, "step": 2}, [1, 3, 5]),
        ({"start": 0, "stop": np.pi, "step": np.pi / 2}, [0, np.pi / 2, np.pi]),
    ],
)
def test_ranges_have_the_labels_that_one_would_write(given, labels):
    study = {"qubits": 2, "parameters": {"h": given}, "measures": "zeno_time"}
    assert sk.plan_study(study).h.tolist() == labels


def test_large_seeds_are_exact(tmp_path):
    seeds, study = [2**53 + 1, 2**63 - 1], {"qubits": 3, "measures": "zeno_time"}
    for seed in seeds:
        sk.run_study(study | {"seeds": {"start": seed, "stop": seed}}, tmp_path / "a.nc")
    found = sk.run_study(study | {"seeds": seeds}, tmp_path / "a.nc")
    assert found.seed.values.tolist() == seeds
    close(found.zeno_time[0], [sk.zeno_time(sk.ising(3, seed=seed), "Z0") for seed in seeds])


def test_a_size_is_refused_once_for_all_seeds(monkeypatch):
    built, build = [], sources.Model.build
    monkeypatch.setattr(sources.Model, "build", lambda *x: built.append(1) or build(*x))
    with pytest.raises(MemoryError, match="40 qubits"):
        sk.run_study({"qubits": 40, "seeds": 2000, "measures": "grade"})
    assert len(built) == 1


def test_measures_share_a_diagonalisation(monkeypatch):
    made, spectrum = [], closed.Spectrum
    monkeypatch.setattr(closed, "Spectrum", lambda *x: made.append(1) or spectrum(*x))
    sk.run_study(
        SMALL
        | {
            "measures": ["grade", "observability", "lanczos", "ipc", "pseudo_entropy"],
            "noise": 0.1,
            "times": [1, 2],
        }
    )
    assert len(made) == 4


def test_samples_do_not_stand_in_the_way_of_the_planned_method(tmp_path):
    study = {"qubits": 9, "T": 1e-3, "V": 2, "measures": [{"name": "observability", "samples": 2}]}
    old = sk.run_study(study)
    (ensemble,) = json.loads(old.observability_method.plan)
    other = "sparse" if old.observability_method == "spectral" else "spectral"
    old.observability_method.attrs["plan"] = json.dumps({ensemble: [other, 1, 1]})
    sk.save_study(old, tmp_path / "a.nc")
    assert sk.run_study(study | {"seeds": 2}, tmp_path / "a.nc").observability_method[0, 1] == other


def test_a_users_measure_may_take_method():
    measures = {"m": lambda H, method: sk.krylov_grade(H, "Z0", method)}
    found = sk.run_study({"qubits": 3, "method": "sparse", "measures": measures})
    assert (found.m.item(), found.m_method.item()) == (25, "sparse")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "mixed_field_ising"}, "all seeds give the same Hamiltonian, so"),
        ({"model": "xxz", "parameters": {"disorder": [0, 1]}}, "Hamiltonian at disorder 0, so"),
        ({"model": lambda n, seed: sk.ising(n)}, "same Hamiltonian at qubits 3, so"),
        ({"model": lambda n, **others: sk.ising(n)}, "same Hamiltonian at qubits 3, so"),
        ({"measures": "grade", "max_dimension": 5}, "only a lower bound in 3 of its 3 values"),
        ({"T": 5, "observables": "Z0"}, "no measure uses the study's T, observables"),
    ],
)
def test_what_the_numbers_do_not_show_is_reported(change, message):
    with pytest.warns(UserWarning, match=message):
        sk.run_study({"qubits": 3, "seeds": 3, "measures": "heisenberg_time"} | change)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("model", ["ising", partial(sk.xxz, disorder=1e-9)])
def test_seeds_that_differ_are_not(model):
    assert not sk.run_study({"model": model, "qubits": 3, "seeds": 2, "measures": "grade"}).missing


@pytest.mark.parametrize("name", sources.MODELS)
def test_it_is_known_which_built_in_models_need_no_seed(name):
    model = sources.parse_model(name, [3], [1], {}, Path.cwd())
    systems = (sk.System(model.build({"qubits": 3, "seed": seed})) for seed in (0, 1))
    first, second = (system.generator.array for system in systems)
    assert model.ignores_seed == np.array_equal(first, second)


def test_an_ensemble_keeps_its_planned_method(tmp_path):
    study = {"qubits": 9, "T": 1, "V": 2, "measures": [{"name": "observability", "samples": 2}]}
    assert sk.plan_study(study).method[0] == "spectral"
    sk.run_study(study | {"memory_limit": "2MB"}, tmp_path / "a.nc")
    found = sk.run_study(study | {"seeds": 2}, tmp_path / "a.nc")
    assert found.observability_method.values.tolist() == [["stochastic", "stochastic"]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"qbits": 3}, "did you mean 'qubits'"),
        ({"seed": 3}, "did you mean 'seeds'"),
        ({"observable": "Z0"}, "did you mean 'observables'"),
        ({"t": 3}, "did you mean 'T'"),
        ({"h": 3}, r"under \[parameters\]"),
        ({"model": "isign"}, "did you mean 'ising'"),
        ({"model": np.eye(2)}, "model must be"),
        ({"model": lambda n: sk.ising(n)}, "takes no seed"),
        ({"model": "H.npz"}, "one file for several sizes"),
        ({"model": "xxz", "parameters": {"detla": 1}}, "did you mean 'delta'"),
        ({"parameters": {"h": "big"}}, "h must be real"),
        ({"measures": ["observabilty"]}, "did you mean 'observability'"),
        ({"measures": [{"name": "grade", "metod": "sparse"}]}, "did you mean 'method'"),
        ({"measures": ["complexity"]}, "needs times"),
        ({"measures": ["grade", "grade"]}, "both need the name grade"),
        ({"measures": [lambda H: 1]}, "needs a name"),
        ({"measures": []}, "at least one"),
        ({"method": "fast"}, "method must be one of"),
        ({"observables": ["Q0"]}, "must be a Pauli string"),
        ({"observables": ["Z0", "Q0"], "measures": "zeno_time"}, "must be a Pauli string"),
        ({"observables": ["Z4"], "measures": "zeno_time"}, "site 4 is out of range"),
        ({"measures": ["grade", "ipc"], "noise": 0.1, "method": "spectral"}, "ipc at .*method"),
        ({"model": partial(sk.ising, seed=7)}, "seed of the model is also bound"),
        ({"model": partial(sk.ising, h=1), "parameters": {"h": 2}}, "h of the model is also"),
        ({"measures": {"m": {"measure": partial(lambda H, x: x, x=1), "x": 2}}}, "x of m is also"),
        ({"measures": {"lanczos": {}, "m": {"measure": lambda H, n: n, "n": [0, 2]}}}, "name n;"),
        ({"measures": {"grade": {}, "grade_lower": lambda H: 1}}, "name grade_lower;"),
        ({"seeds": [2**63]}, r"below 2\^63"),
        ({"seeds": [-1]}, "at least 0"),
        ({"qubits": {"start": 3, "stop": 6, "step": 2}}, "steps of 2 from 3 miss 6"),
        ({"qubits": {"start": 3, "stop": 6, "step": 0}}, "steps of 0"),
        ({"qubits": [3, 3]}, "3 is repeated"),
        ({"qubits": [3.5]}, "whole number"),
        ({"qubits": "4-12"}, "a list of numbers"),
        ({"seeds": 10**12}, "1 to 1,000,000 values"),
        ({"T": range(1, 10**12)}, "T must hold 1 to 1,000,000 values"),
        ({"qubits": range(1, 10**30)}, "qubits must hold 1 to 1,000,000 values"),
        ({"parameters": {"h": range(10**30)}}, "h must hold 1 to 1,000,000 values"),
        ({"parameters": {"h": {"start": 1e-12, "stop": 5e-12}}}, "shorter than its step"),
        ({"parameters": {"h": {"start": 1, "stop": 2, "num": 1}}}, "in one point"),
        ({"count": 5}, r"count is an option of none of the measures \(grade\)"),
        ({"seeds": 10**6}, "the limit is 1,000,000"),
        ({"measures": "observability", "T": {"start": 1, "stop": 2, "nun": 3}}, "mean 'num'"),
        ({"measures": "observability", "T": [1, np.nan]}, "T must be finite"),
        ({"measures": "observability", "T": -1}, "T must be at least 0"),
    ],
)
def test_bad_settings_are_named_before_anything_is_written(tmp_path, change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sk.run_study(SMALL | change, tmp_path / "study.nc")
    assert not list(tmp_path.iterdir())


def test_the_command(run):
    Path("study.toml").write_text(EXAMPLE)
    table = run("run study.toml --dry-run")
    assert "8 of 8 pieces to do" in table
    assert all(word in table for word in ("spectral", "KB", "ms"))
    assert [path.name for path in Path().iterdir()] == ["study.toml"]
    assert run("run study.toml --shard 1/2 --json")["missing"] == 4
    states = [piece["state"] for piece in run("run study.toml --dry-run --json")["pieces"]]
    assert states.count("done") == 4
    assert "grade over qubits (2), seed (2)" in run("run study.toml --out study.nc --shard 2/2")
    assert sk.load_study("study.nc").missing == 0
    assert "shard must be" in run("run study.toml --shard 3/2", fails=True)
    assert "not a stored study" in run("run study.toml --out study.toml", fails=True)
    assert Path("study.toml").read_text() == EXAMPLE
    Path("study.toml").write_text(EXAMPLE.replace("[10, 30]", "[10, 30"))
    assert "line 8" in run("run study.toml", fails=True)


@pytest.mark.parametrize("model", ["ising", "xxz", "mixed_field_ising", "syk"])
def test_a_model_for_the_library_alone_has_the_matrix_that_users_get(model):
    model = sources.parse_model(model, [4], [1], {}, Path())
    ours, theirs = (sk.System(model.build({"qubits": 4, "seed": 1}, x)) for x in (True, False))
    np.testing.assert_array_equal(ours.generator.array, theirs.generator.array)
    assert ours.generator.rounding == theirs.generator.rounding
    assert (ours.basis, theirs.basis.N) == ((2,) * 4, 4)


def test_the_users_own_measure_gets_a_quspin_operator():
    measures = {"grade": True, "states": lambda H, hamiltonian: hamiltonian.basis.Ns + H.basis.N}
    found = sk.run_study({"qubits": [4], "measures": measures})
    assert found["states"].item() == 16 + 4
