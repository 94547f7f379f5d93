"""Each function and command beside its plain script, on inputs that nothing was tuned to.

A cell is the plain script's time over ours: the lowest and the highest of the kinds of input. A
star marks a loss of more than 10% and 0.3 ms. A time is the best of as many calls as fit in 0.2 s.
Answers are compared first. The rows are in `features`, and the scripts in `plain`.
"""

import argparse
import time
import warnings

import numpy as np
import plain
from features import KINDS, entropy, files, krylov, models, problem, reservoirs

FEATURES = krylov.ROWS | reservoirs.ROWS | entropy.ROWS | models.ROWS | files.ROWS
WARM_UP = 8  # qubits, at which a call loads the modules and kernels of a larger one
ENOUGH, MOST_CALLS = 0.2, 300
warm = set()


def timed(function, arguments):
    """The answer, the time that the call took, and that with the work that it was spared."""
    plain.spared.clear()
    start = time.perf_counter()
    answer = function(*arguments)
    seconds = time.perf_counter() - start
    return answer, seconds, seconds + sum(plain.spared)


def best(function, arguments, first):
    """The first call counts too. One of under a second may have been loading, and is repeated."""
    times, spent = [first[1]], 0 if first[0] < 1 else ENOUGH
    while spent < ENOUGH and len(times) < MOST_CALLS:
        seconds, charged = timed(function, arguments)[1:]
        times.append(charged)
        spent += seconds
    return min(times)


def check(row, answer, expected):
    """A script that ran only the first steps of a loop is compared on those."""
    error = 3 * np.asarray(getattr(answer, "error", 0))
    answer, expected = np.asarray(row.read(answer)), np.asarray(row.read_plain(expected))
    if answer.ndim and expected.ndim and len(answer) > len(expected):
        answer, error = answer[: len(expected)], error[: len(expected)] if error.ndim else error
    miss = np.abs(answer - expected)
    size = np.abs(expected) if np.ndim(row.tolerance) else np.abs(expected).max()
    if not (miss <= row.tolerance * size + error + 1e-12).all():
        raise ArithmeticError(
            f"the answers differ by {miss.max():.3g} of {abs(expected).max():.3g}"
        )


def compare(name, kind, n):
    """Our time and the plain script's, once the answers agree."""
    row = FEATURES[name]
    if kind not in row.kinds_at(n):
        return None
    if name not in warm:
        warm.add(name)
        row.ours(*row.arguments(min(n, WARM_UP), *problem(kind, min(n, WARM_UP))))
    arguments = row.arguments(n, *problem(kind, n))
    (answer, *ours), (expected, *theirs) = timed(row.ours, arguments), timed(row.plain, arguments)
    check(row, answer, expected)
    del answer, expected
    return best(row.ours, arguments, ours), best(row.plain, arguments, theirs)


def ratios(pairs):
    return sorted(baseline / seconds for seconds, baseline in pairs)


def is_loss(pairs):
    return any(seconds > max(1.1 * baseline, baseline + 300e-6) for seconds, baseline in pairs)


def cell(pairs):
    if None in pairs:
        return "FAILED"
    ends = [f"{float(f'{ratio:.2g}'):g}" for ratio in ratios(pairs)[:1] + ratios(pairs)[-1:]]
    return " to ".join(dict.fromkeys(ends)) + r"\*" * is_loss(pairs)


def measure(names, n):
    """For each name, a pair of times for each kind, or None where that failed."""
    times = {name: [] for name in names}
    for kind in KINDS:
        plain.known.clear()
        for name in (name for name in names if kind in FEATURES[name].kinds_at(n)):
            start = time.perf_counter()
            try:
                pair = compare(name, kind, n)
                outcome = f"{pair[0]:.3g} s, plain {pair[1]:.3g} s, ratio {cell([pair])}"
            except Exception as error:
                pair, outcome = None, f"FAILED, {error!r}"
            times[name].append(pair)
            print(
                f"{n} {kind}; {name}: {outcome} [{time.perf_counter() - start:.0f} s]", flush=True
            )
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=[""], help="run the rows that have any")
    parser.add_argument("--qubits", type=int, nargs="+", default=[8, 12], help="even, from 4")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    names = [name for name in FEATURES if any(x in name for x in options.patterns)]
    columns = {n: measure(names, n) for n in options.qubits}
    print("\n| Feature |", " | ".join(f"{n} qubits" for n in columns), "|")
    print("|---" * (1 + len(columns)) + "|")
    for name in names:
        print(f"| {name} |", " | ".join(cell(times[name]) for times in columns.values()), "|")
    print()
    for n, times in columns.items():
        if rows := [pairs for pairs in times.values() if pairs and None not in pairs]:
            each = np.median([ratio for pairs in rows for ratio in ratios(pairs)])
            middle = np.median([np.exp(np.median(np.log(ratios(pairs)))) for pairs in rows])
            print(
                f"At {n} qubits the median ratio is {middle:.2g} over {len(rows)} rows, and "
                f"{each:.2g} over all their inputs. {sum(map(is_loss, rows))} rows have a star."
            )
    raise SystemExit(any(None in pairs for times in columns.values() for pairs in times.values()))


if __name__ == "__main__":
    main()
