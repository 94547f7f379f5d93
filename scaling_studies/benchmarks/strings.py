"""Lanczos coefficients on Pauli strings, beside PauliStrings.jl (Loizeau, Peacock and Sels).

The peer runs if --julia or SPARSEKRYLOV_JULIA gives a Julia command that can load PauliStrings. It
takes the sum of Z on a ring of 32 sites, with translation symmetry and no truncation. Both sides
are compiled on a short run first, and no time is printed until the answers have been checked.
"""

import argparse
import multiprocessing
import os
import shlex
import subprocess
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from harness import measure

import sparsekrylov as sk

PEER = """
using PauliStrings
function run(count)
    H, O = Operator(32), Operator(32)
    H += "Z", 1, "Z", 2
    H += -1.05, "X", 1
    H += 0.5, "Z", 1
    O += "Z", 1
    lanczos(OperatorTS{(32,)}(H), OperatorTS{(32,)}(O), count, typemax(Int); show_progress=false)
end
run(10)
seconds = @elapsed b = run(parse(Int, ARGS[1]))
println(join([seconds, Sys.maxrss(), b...], " "))
"""
WARM_UP = 32  # coefficients, at most, of the untimed run


@dataclass(frozen=True)
class Job:
    """`known` maps n to b_n, from exact moments or from other programs."""

    H: Any
    O: str
    count: int
    known: dict[int, float]

    def __call__(self, count):
        return partial(sk.lanczos_coefficients, self.H, self.O, count)


CHAIN = "Infinite mixed-field chain, sum of Z"
SUM = {1: 2.1, 10: 7.85720872579, 20: 11.552567702937, 30: 15.076423217154, 35: 16.6057762407}
SQUARE = sk.Lattice({"X0,0 X1,0": 1, "X0,0 X0,1": 1, "Z0,0": 1})
END = {1: 2.1, 25: 10.87056521364}  # b_25 is that of 10 sites, from which it differs by 1e-11
JOBS = {
    CHAIN: Job(sk.mixed_field_ising(np.inf), "sum Z0", 35, SUM),
    "Square lattice XX + Z, sum of Z": Job(SQUARE, "sum Z0,0", 17, {1: 4, 7: 9.80142545471}),
    "Mixed-field chain of 12 qubits, Z0": Job(sk.mixed_field_ising(12).tocsr(), "Z0", 100, END),
    "The same, fewer": Job(sk.mixed_field_ising(12).tocsr(), "Z0", 20, END),
    # The autocorrelation is J_0(4t)^2, whose moments are 16, 576 and so on.
    "Infinite XX chain, Z0": Job(sk.xxz(np.inf, 0), "Z0", 500, {1: 4, 2: 20**0.5}),
}


def peer(command, count):
    """Its coefficients, seconds and peak bytes."""
    arguments = [*shlex.split(command), "-e", PEER, str(count)]
    output = subprocess.run(arguments, check=True, stdout=subprocess.PIPE, text=True).stdout
    seconds, peak, *b = map(float, output.split())
    return b, seconds, peak


def row(name, count, repeats, julia):
    job = JOBS[name]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        warm_up = min(count, 12 if "Square" in name else WARM_UP)
        found, seconds, peak = pool.submit(measure, job, count, warm_up, repeats).result()
    b, errors = found.value, found.error
    known = {n - 1: value for n, value in job.known.items() if n <= count}
    np.testing.assert_allclose(b[list(known)], list(known.values()), rtol=1e-9)
    assert len(b) == count
    assert (errors < 1e-9 * b).all()
    other = ""
    if julia and name == CHAIN:
        theirs, time, size = peer(julia, count)
        np.testing.assert_allclose(b, theirs, rtol=1e-9)
        other = f"{time:.3g} s, {size / 1e9:.2f} GB ({time / seconds:.3g}x)"
    return f"| {name} | {count} | {b[-1]:.10f} | {seconds:.3g} s | {peak / 1e9:.2f} GB | {other} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run the jobs whose name has this")
    parser.add_argument("--count", type=int, help="in place of each job's own")
    parser.add_argument("--repeats", type=int, default=3, help="ours; the peer runs once")
    parser.add_argument("--julia", default=os.environ.get("SPARSEKRYLOV_JULIA"))
    options = parser.parse_args()
    print("| Job | n | b_n | Time | Peak memory | PauliStrings.jl (its time over ours) |")
    print("|---|---|---|---|---|---|")
    for name, job in JOBS.items():
        if options.pattern.lower() in name.lower():
            print(row(name, options.count or job.count, options.repeats, options.julia), flush=True)
