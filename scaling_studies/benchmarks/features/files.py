"""Data files and studies, and every command from a new process."""

import json
import os
import subprocess
import sys
from functools import cache
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from plain import commands as plain
from scipy import io

import sparsekrylov as sk
from features import folder, labelled, once, problem
from features.models import action

SEEDS = 20
MODEL = ["--model", "mixed_field_ising", "--set", "disorder=0.5"]
STUDY = """model = "mixed_field_ising"
parameters.disorder = 0.5
qubits = {sizes}
seeds = {seeds}
observables = ["Z0"]
measures.observability = {{ T = 20, V = 30 }}
"""


def frame(rows, n):
    X, y = labelled(rows, n)
    return pd.DataFrame(X, columns=[f"x{i}" for i in range(n)]).assign(label=y)


def data_file(rows, n):
    frame(rows, n).to_csv(path := folder() / "data.csv", index=False)
    return path


def matrix_file(n):
    io.mmwrite(path := folder() / "H.mtx", problem("complex, no symmetry", n)[0].tocsr())
    return (path,)


def study_file(n):
    path = folder() / "study.toml"
    path.write_text(STUDY.format(sizes=[n - 2, n - 1, n], seeds=SEEDS))
    return path


@cache
def stored_study():
    sk.run_study(study_file(6), path := folder() / "stored.nc")
    return path


def observability(study):
    return study["observability"].squeeze().transpose("qubits", "seed").values


def written(write):
    def call(value, name):
        write(value, path := folder() / name)
        return path

    return call


def means_and_fit(study):
    values = study["observability"]
    mean, error = values.mean("seed"), values.std("seed", ddof=1) / SEEDS**0.5
    laws = [
        np.polyfit(x, np.log(mean.values.ravel()), 1) for x in (mean.qubits, np.log(mean.qubits))
    ]
    return mean, error, laws


def new_process(module, *words):
    here = Path(__file__).parents[1]
    paths = os.pathsep.join([str(here), str(Path(sk.__file__).parents[1])])
    line = [sys.executable, "-m", module, *map(str, words)]
    environment = {"PYTHONPATH": paths, "PYTHONDONTWRITEBYTECODE": ""}  # as when installed
    done = subprocess.run(line, cwd=folder(), env=os.environ | environment, capture_output=True)
    if done.returncode:
        raise RuntimeError(done.stderr.decode()[-300:])
    return json.loads(done.stdout)


def command(name, words, script_words, read, tolerance=1e-6, **options):
    """`words(n)` follow our command, and `script_words(n)` the script."""

    def ours(words, _):
        for stale in folder().glob("study.nc*"):
            stale.unlink()
        return new_process("sparsekrylov", name, *words, "--json")

    return once(
        lambda n: (words(n), script_words(n)),
        ours,
        lambda _, words: new_process("plain.commands", name, *words),
        tolerance,
        read=read,
        **options,
    )


def of_model(name, words, *others, sizes="{}", **options):
    words = [*MODEL, *words.split(), "--qubits"]
    return command(name, lambda n: [*words, sizes.format(n)], lambda n: [n], *others, **options)


ROWS = {
    "`read_table`, 10,000 rows": once(
        lambda n: (data_file(10_000, n),),
        lambda path: sk.read_table(path).X,
        lambda path: pd.read_csv(path).drop(columns="label").to_numpy(),
    ),
    "`write_table`, 2,000 rows": once(
        lambda n: (frame(2000, n), "table.csv"),
        written(lambda table, path: sk.write_table(path, table)),
        written(lambda table, path: table.to_csv(path.with_stem("plain"), index=False)),
        read=lambda path: pd.read_csv(path).to_numpy(),
        read_plain=lambda path: pd.read_csv(path.with_stem("plain")).to_numpy(),
    ),
    "`load_matrix`, Matrix Market": once(
        matrix_file,
        sk.load_matrix,
        lambda path: io.mmread(path).tocsr(),
        read=action,
        read_plain=action,
    ),
    "`run_study`, 3 sizes x 20 seeds": once(
        lambda n: (study_file(n), n),
        lambda path, _: sk.run_study(path),
        lambda _, n: plain.sweep(n, SEEDS),
        large=(),
        read=observability,
    ),
    "`load_study`": once(
        lambda n: (stored_study(),),
        sk.load_study,
        lambda path: xr.load_dataset(path, engine="h5netcdf"),
        large=(),
        read=observability,
        read_plain=observability,
    ),
    "`save_study`": once(
        lambda n: (sk.load_study(stored_study()), "copy.nc"),
        written(sk.save_study),
        written(lambda study, path: study.to_netcdf(path.with_stem("plain"), engine="h5netcdf")),
        large=(),
        read=lambda path: observability(sk.load_study(path)),
        read_plain=lambda path: observability(xr.load_dataset(path.with_stem("plain"))),
    ),
    "`report_study`": once(
        lambda n: (sk.load_study(stored_study()),),
        lambda study: ((report := sk.report_study(study)).means, report.fits),
        means_and_fit,
        large=(),
        read=lambda x: np.array([x[0]["observability"][k].squeeze() for k in ("mean", "error")]),
        read_plain=lambda x: np.squeeze(x[:2]),
    ),
    "Command `grade`": of_model("grade", "", itemgetter("grade"), 0.5),
    "Command `observability`": of_model(
        "observability", "-V 5:120:24", itemgetter("observability"), 1e-6
    ),
    "Command `lanczos`": of_model(
        "lanczos", "--count 20 --times 0:1:101", itemgetter("complexity"), 1e-4, large=()
    ),
    "Command `scaling`": of_model(
        "scaling",
        "",
        lambda x: [[y["observability"], y["zeno_time"], y["heisenberg_time"]] for y in x["rows"]],
        sizes="4-{}",
    ),
    "Command `ipc`": of_model(
        "ipc", "--noise 1e-3 -T 10 -V 10 --steps 600", lambda x: x["ipc"][0][0], 0.1, large=()
    ),
    "Command `entropy`": command(
        "entropy",
        lambda n: [data_file(100, n), "--map", "iqp"],
        lambda n: [data_file(100, n)],
        lambda x: x["maps"][0]["re_S"],
    ),
    "Command `run`": command(
        "run",
        lambda n: [study_file(n)],
        lambda n: [n, SEEDS],
        lambda x: observability(sk.load_study(folder() / x["out"])),
        large=(),
    ),
    "Command `report`": command(
        "report",
        lambda n: [stored_study(), "--figure", "report.png"],
        lambda n: [stored_study()],
        lambda x: [row["mean"] for row in x["means"]],
        large=(),
    ),
}
