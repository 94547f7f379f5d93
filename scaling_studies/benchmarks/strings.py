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

import numpy as np
from harness import measure

from sparsekrylov.engines import strings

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


def terms(site, texts):
    return {
        tuple((site(word[1:]), word[0]) for word in text.split()): value
        for text, value in texts.items()
    }


finite = partial(terms, int)
lattice = partial(terms, lambda text: tuple(map(int, text.split(","))))


def mixed_field(n):
    bonds = {f"Z{i} Z{i + 1}": 1 for i in range(n - 1)}
    return finite(bonds | {f"{a}{i}": h for i in range(n) for a, h in (("X", -1.05), ("Z", 0.5))})


@dataclass(frozen=True)
class Job:
    """`known` maps n to b_n, from exact moments or from other programs."""

    H: dict
    O: dict
    count: int
    known: dict[int, float]
    summed: bool = False

    def __call__(self, count):
        return partial(strings.coefficients, self.H, self.O, count, summed=self.summed)


CHAIN = "Infinite mixed-field chain, sum of Z"
JOBS = {
    CHAIN: Job(
        lattice({"Z0 Z1": 1, "X0": -1.05, "Z0": 0.5}),
        lattice({"Z0": 1}),
        35,
        {1: 2.1, 10: 7.85720872579, 20: 11.552567702937, 30: 15.076423217154, 35: 16.6057762407},
        summed=True,
    ),
    "Square lattice XX + Z, sum of Z": Job(
        lattice({"X0,0 X1,0": 1, "X0,0 X0,1": 1, "Z0,0": 1}),
        lattice({"Z0,0": 1}),
        17,
        {1: 4, 4: 7.97137736799, 7: 9.80142545471},
        summed=True,
    ),
    # b_25 is that of 10 sites, from which it differs by 1e-11.
    "Mixed-field chain of 12 qubits, Z0": Job(
        mixed_field(12), finite({"Z0": 1}), 100, {1: 2.1, 25: 10.87056521364}
    ),
    # The autocorrelation is J_0(4t)^2, whose moments are 16, 576 and so on.
    "Infinite XX chain, Z0": Job(
        lattice({"X0 X1": 1, "Y0 Y1": 1}), lattice({"Z0": 1}), 500, {1: 4, 2: 20**0.5}
    ),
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
        (b, errors, _), seconds, peak = pool.submit(measure, job, count, warm_up, repeats).result()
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
