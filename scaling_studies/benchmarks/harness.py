"""Check an answer, then time sparsekrylov beside its baselines, with peak memory.

Every contender runs in a new process: once on a small input, so that imports and compilation are
not timed, and then on the real one. Its time is the best of the repeats. Its memory is the peak
resident size of the whole process, libraries included.
"""

import argparse
import multiprocessing
import re
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Any

# A contender prepares, untimed, for a number of qubits. It returns the call that is timed.
Contender = Callable[[int], Callable[[], Any]]
LONG = 20  # seconds after which a contender is not repeated


@dataclass(frozen=True)
class Case:
    """`check(qubits, ours, {baseline: its answer})` raises unless our answer is right."""

    name: str
    qubits: int
    ours: Contender
    check: Callable[[int, Any, dict[str, Any]], None]
    baselines: dict[str, Contender] = field(default_factory=dict)
    warm_up: int = 6


def measure(contender: Contender, qubits: int, warm_up: int, repeats: int) -> tuple:
    contender(warm_up)()
    call, times = contender(qubits), []
    while len(times) < repeats and sum(times) < LONG:
        answer = None
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
    return answer, min(times), peak_bytes()


def peak_bytes() -> int:
    if sys.platform == "linux":  # there, ru_maxrss is inherited from the parent
        with open("/proc/self/status") as status:  # noqa: PTH123
            return int(re.search(r"VmHWM:\s*(\d+)", status.read())[1]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def run(case: Case, qubits: int, repeats: int) -> str:
    """One row of a Markdown table."""
    results = {}
    for name, contender in {"ours": case.ours, **case.baselines}.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            warm_up = min(case.warm_up, qubits)
            results[name] = pool.submit(measure, contender, qubits, warm_up, repeats).result()
    answer, seconds, peak = results.pop("ours")
    case.check(qubits, answer, {name: result[0] for name, result in results.items()})
    others = "; ".join(
        f"{name}: {time:.3g} s, {size / 1e9:.2f} GB ({time / seconds:.3g}x)"
        for name, (_, time, size) in results.items()
    )
    return f"| {case.name} | {qubits} | {seconds:.3g} s | {peak / 1e9:.2f} GB | {others} |"


def main(cases: list[Case]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run the cases whose name has this")
    parser.add_argument("--qubits", type=int, help="in place of each case's own size")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Job | Qubits | Time | Peak memory | Baseline (its time over ours) |")
    print("|---|---|---|---|---|")
    for case in cases:
        if options.pattern.lower() in case.name.lower():
            print(run(case, options.qubits or case.qubits, options.repeats), flush=True)
