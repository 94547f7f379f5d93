"""How often two errors of a run's IPC cover the exact value, or that of a run 20 times longer.

Runs stop at `rtol=0.03`, so they are the shortest that the library takes and the hardest test. None
of these reservoirs was used to set the error's constants. It takes about ten minutes on one core.
"""

import itertools
import warnings
from collections.abc import Iterator
from unittest import mock

import numpy as np
import pandas as pd

import sparsekrylov as sk
from sparsekrylov.capacity.of_reservoir.run import Run

# Each kind is a model of n qubits and a seed, with its T.
FAST = {
    "Ising": (lambda n, seed: sk.ising(n, seed=seed), 10),
    "chaotic chain": (lambda n, seed: sk.mixed_field_ising(n, disorder=0.3, seed=seed), 20),
    "Ising, strong field": (lambda n, seed: sk.ising(n, 1, seed), 20),
    "chain, some disorder": (lambda n, seed: sk.mixed_field_ising(n, disorder=1, seed=seed), 5),
}
SLOW = {
    "weak field": (lambda n, seed: sk.ising(n, 0.1, seed), 20),
    "strong disorder": (lambda n, seed: sk.mixed_field_ising(n, disorder=5, seed=seed), 20),
    "short T": (lambda n, seed: sk.ising(n, seed=seed), 0.5),
    "conserved magnetisation": (lambda n, seed: sk.xxz(n, disorder=1, seed=seed), 10),
}
SIZES = {"fast": [5] * 8 + [6] * 6 + [7] * 6 + [8] * 5 + [10, 9, 9], "slow": [5, 6, 7, 8] * 4}
SETTINGS = [(30, 1e-3), (10, 1e-3), (20, 1e-2)]  # V and noise
EXACT_TO, LONGER, FIRST_SEED = 5, 20, 100


def reservoirs() -> Iterator[tuple[str, str, int]]:
    for memory, kinds in (("slow", SLOW), ("fast", FAST)):
        for n, kind in zip(sorted(SIZES[memory]), itertools.cycle(kinds)):
            yield memory, kind, n


def compare(kind: str, n: int, seed: int) -> dict[str, float]:
    model, T = (FAST | SLOW)[kind]
    point = sk.System(model(n, seed)), "Z0", T, *SETTINGS[seed % len(SETTINGS)]
    with mock.patch.object(Run, "record", autospec=True, side_effect=Run.record) as records:
        found = sk.reservoir_ipc(*point, "covariance", seed, rtol=0.03)
    steps = records.call_args.args[-1]
    options = {"method": "exact"} if n <= EXACT_TO else {"steps": LONGER * steps}
    right = sk.reservoir_ipc(*point, **options).value
    return {"steps": steps, "value": found.value, "error": found.error, "miss": found.value - right}


def summary(table: pd.DataFrame) -> str:
    covered, rms = (table.miss.abs() <= 2 * table.error).sum(), np.sqrt((table.miss**2).mean())
    return (
        f"{covered} of {len(table)} within two errors; "
        f"median error {table.error.median():.2f}, rms miss {rms:.2f}"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", sk.InexactWarning)
    print("| Memory | Kind | Qubits | Steps | IPC | Error | Miss |\n|---|---|---|---|---|---|---|")
    rows = []
    for seed, (memory, kind, n) in enumerate(reservoirs(), FIRST_SEED):
        rows.append({"memory": memory, **(row := compare(kind, n, seed))})
        numbers = "{steps} | {value:.2f} | {error:.2f} | {miss:+.2f}".format(**row)
        print(f"| {memory} | {kind} | {n} | {numbers} |", flush=True)
    table = pd.DataFrame(rows)
    for name, own in [*table.groupby("memory"), ("all", table)]:
        print(f"{name}: {summary(own)}")
