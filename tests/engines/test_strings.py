"""The recurrence on Pauli strings, against published values and a literal one in 200 digits."""

import tracemalloc
from collections import defaultdict
from contextlib import suppress
from decimal import Decimal, localcontext
from functools import cache
from itertools import combinations, islice

import numpy as np
import pytest

import sparsekrylov as sk
from sparsekrylov import memory
from sparsekrylov.engines.strings import exact, matrix, sparse, table, vectors
from sparsekrylov.engines.strings.estimate import estimate
from sparsekrylov.engines.strings.recurrence import steps
from sparsekrylov.kernels.runtime import task_threads

PRIME = 2**31 - 1


def coefficients(H, O, count, summed=False):
    """b_n, their errors and the perturbed run's."""
    found = islice(steps(H, O, summed=summed), count)
    return np.reshape([(step.b, step.error, step.perturbed) for step in found], (-1, 3)).T


def parsed(terms, site):
    return {
        tuple(sorted((site(word[1:]), word[0]) for word in text.split())): value
        for text, value in terms.items()
    }


def finite(terms):
    return parsed(terms, int)


def lattice(terms):
    return parsed(terms, lambda text: tuple(map(int, text.split(","))))


def chain(n, bonds, fields):
    """Each coupling is one number, or one for each site."""
    terms = {}
    for letter, values in bonds.items():
        for i, value in enumerate(np.broadcast_to(values, n - 1).tolist()):
            terms[f"{letter}{i} {letter}{i + 1}"] = value
    for letter, values in fields.items():
        terms |= {f"{letter}{i}": x for i, x in enumerate(np.broadcast_to(values, n).tolist())}
    return finite(terms)


def mixed_field(n):
    return chain(n, {"Z": 1}, {"X": -1.05, "Z": 0.5})


def anderson(n):
    return chain(n, {"X": 1, "Y": 1}, {"Z": np.random.default_rng(0).integers(1, 10**6, n)})


CHAIN = lattice({"Z0 Z1": 1, "X0": -1.05, "Z0": 0.5})
SQUARE = lattice({"X0,0 X1,0": 1, "X0,0 X0,1": 1, "Z0,0": 1})
CUBIC = lattice({"X0,0,0 X1,0,0": 1, "X0,0,0 X0,1,0": 1, "X0,0,0 X0,0,1": 1, "Z0,0,0": 0.7})
Z0 = finite({"Z0": 1})


def shifted(string, by):
    return tuple((tuple(x + y for x, y in zip(site, by, strict=True)), a) for site, a in string)


def literal_commutator(H, summed):
    """A function that gives i [H, O] + factor * previous, for operators as dictionaries."""

    @cache
    def row(string):
        terms = H.items()
        if string and isinstance(string[0][0], tuple):
            terms = [
                (shifted(term, by), value)
                for term, value in terms
                for by in {tuple(np.subtract(s, t).tolist()) for s, _ in string for t, _ in term}
            ]
        found = []
        for term, value in terms:
            letters, phase = dict(string), 1j
            for site, left in term:
                right = letters.pop(site, None)
                if right is None:
                    letters[site] = left
                elif right != left:
                    letters[site] = ({*"XYZ"} - {left, right}).pop()
                    phase *= 1j if left + right in "XYZX" else -1j
            if phase.real:
                found.append(
                    (placed(tuple(sorted(letters.items())), summed), 2 * int(phase.real) * value)
                )
        return found

    def apply(O, previous, factor):
        new = defaultdict(int, {string: factor * value for string, value in previous.items()})
        for string, value in O.items():
            for target, entry in row(string):
                new[target] += entry * value
        return {string: value for string, value in new.items() if abs(value) > Decimal("1e-120")}

    return apply


def placed(string, summed):
    return shifted(string, [-x for x in string[0][0]]) if summed else string


def literal(H, O, count, summed=False):
    with localcontext(prec=200):
        apply = literal_commutator({s: Decimal(repr(x)) for s, x in H.items()}, summed)
        new, current, b = {placed(s, summed): Decimal(repr(x)) for s, x in O.items()}, {}, []
        while new and len(b) <= count:
            b.append(sum(x * x for x in new.values()).sqrt())
            previous, current = current, {s: x / b[-1] for s, x in new.items()}
            new = apply(current, previous, b[-1]) if len(b) <= count else {}
    return np.array(b[1:], float)


def literal_moments(H, O, count, summed):
    apply, O = literal_commutator(H, summed), {placed(s, summed): x for s, x in O.items()}
    moments = [sum(x * x for x in O.values())]
    while len(moments) < count:
        O = apply(O, {}, 0)
        moments.append(sum(x * x for x in O.values()))
    return [moment % PRIME for moment in moments]


def random_terms(rng, sites, count, weight):
    chosen = (rng.permutation(len(sites))[: rng.integers(1, weight + 1)] for _ in range(count))
    return {
        tuple(sorted((sites[i], "XYZ"[rng.integers(3)]) for i in each)): rng.normal()
        for each in chosen
    }


def random_case(seed, sites, terms, count, summed=False):
    rng = np.random.default_rng(seed)
    return random_terms(rng, sites, terms, 3), random_terms(rng, sites, 2, 2), count, summed


HEISENBERG = {f"{a}0,0 {a}{end}": 1 for a in "XYZ" for end in ("0,1", "1,0")}
ALL_TO_ALL = {f"X{i} X{j}": 1 / (j - i) for i, j in combinations(range(40), 2)}
LEAD = chain(40, {"Z": 1}, {"X": -1.05, "Z": [0] * 5 + [0.5] * 35})
CASES = {
    "chain, one site": (CHAIN, lattice({"Z7": 2}), 12, False),
    "chain, a bond": (CHAIN, lattice({"X0 X1": 1, "": 0.5}), 11, False),
    "chain, odd under the mirror": (CHAIN, lattice({"Y0 Z1": 1, "Z0 Y1": -1}), 12, True),
    "chain, two words": (CHAIN, lattice({"Z0 Z27": 1}), 7, True),
    "chain, three words": (CHAIN, lattice({"Y0 Y70": 1}), 6, False),
    "chain, long bonds": (lattice({"Z0 Z9": 1, "X0 X1": 0.3}), lattice({"Y0": 1}), 6, True),
    "free chain, summed": (lattice({"Z0 Z1": 1, "X0": 0.7}), lattice({"X0": 1}), 100, True),
    "free chain, one site": (lattice({"X0 X1": 1, "Y0 Y1": 1}), lattice({"Z0": 1}), 30, False),
    "a free lead into a chaotic chain": (LEAD, Z0, 22, False),
    "square, summed": (SQUARE, lattice({"Z0,0": 1}), 8, True),
    "square, one site": (SQUARE, lattice({"X3,-2": 1}), 9, False),
    "square, a bond": (lattice(HEISENBERG), lattice({"Z0,0 Z0,1": 1}), 3, False),
    "square, bonds summed": (SQUARE, lattice({"Y0,0 Y1,0": 1}), 5, True),
    "square, diagonals": (SQUARE | lattice({"Z0,1 Z1,0": 0.4}), lattice({"Y0,0": 1}), 4, True),
    "cubic, summed": (CUBIC, lattice({"Z0,0,0": 1}), 6, True),
    "cubic, one site": (CUBIC, lattice({"Z0,0,0": 1}), 6, False),
    "1000 qubits": (mixed_field(1000), finite({"Z500": 1}), 8, False),
    "100 qubits, a sum": (mixed_field(100), chain(100, {}, {"Z": 1}), 4, False),
    "all to all": (finite(ALL_TO_ALL) | chain(40, {}, {"Z": 0.9}), finite({"X3": 1}), 4, False),
    "dense, real": (mixed_field(6), finite({"Y1": 1}), 30, False),
    "dense, mirrored": (mixed_field(6), finite({"Z2": 1, "Z3": 1}), 30, False),
    "dense, both parities": (mixed_field(5), finite({"Z0": 1, "Y3": 0.3, "": 1}), 30, False),
    "dense, complex": random_case(0, range(5), 25, 15),
    "dense, one block": random_case(1, range(4), 60, 10),
    "random, scattered sites": random_case(2, [-5, 3, 40, 41, 900, 10**12], 12, 8),
    "random chain": random_case(8, [(0,), (1,), (3,)], 4, 4, True),
    "random square": random_case(9, list(np.ndindex(2, 3)), 3, 3, True),
    "random square, in place": random_case(5, list(np.ndindex(2, 2)), 3, 3),
    "random cubic": random_case(6, list(np.ndindex(2, 1, 2)), 3, 3, True),
}


@pytest.mark.parametrize("name", CASES)
def test_coefficients_are_those_of_the_literal_recurrence(name):
    H, O, count, summed = CASES[name]
    b, errors, perturbed = coefficients(H, O, count, summed=summed)
    expected = literal(H, O, count, summed)
    assert len(b) == len(expected) == count
    assert (np.abs(b - expected) <= errors).all()
    assert (errors < 1e-9 * b).all()
    np.testing.assert_allclose(perturbed, b, rtol=1e-9)


@pytest.mark.parametrize("name", CASES)
def test_moments_are_those_of_whole_numbers(name):
    H, O, count, summed = CASES[name]
    H, O = ({s: round(x * 123456789012) for s, x in terms.items()} for terms in (H, O))
    count = min(count, 10)
    found = list(islice(exact.moments(H, O, PRIME, summed=summed), count))
    assert found == literal_moments(H, O, count, summed)


def test_reference_values():
    b = coefficients(CHAIN, lattice({"Z0": 1}), 25, summed=True)[0]
    expected = [
        2.1,
        3,
        3.81924948997,
        4.9828523753,
        7.85720872579,
        11.552567702937,
        13.132248886955,
    ]
    np.testing.assert_allclose(b[[0, 1, 2, 3, 9, 19, 24]], expected, rtol=1e-11)
    b = coefficients(CHAIN, lattice({"Z0": 1}), 10)[0]
    np.testing.assert_allclose(b[[3, 9]], [4.58982328173, 7.6514688684], rtol=1e-11)
    b = coefficients(SQUARE, lattice({"Z0,0": 1}), 7, summed=True)[0]
    np.testing.assert_allclose(b[[0, 1, 6]], [4, 6.32455532034, 9.80142545471], rtol=1e-11)
    b = coefficients(mixed_field(10), Z0, 40)[0]
    expected = [10.87056521364, 11.19597082781, 12.55054894799, 15.23319383695]
    np.testing.assert_allclose(b[[24, 26, 29, 39]], expected, rtol=1e-11)


@pytest.mark.parametrize(
    ("H", "O"),
    [
        (mixed_field(4), Z0),
        (mixed_field(5), finite({"X2": 1})),
        (chain(5, {"X": 1, "Y": 1, "Z": 0.5}, {"Z": [3.1, -7.2, 0.4, 5.5, -1.3]}), Z0),
        (chain(12, {"Z": 1}, {"X": 0.7}), finite({"X3": 1})),
    ],
)
def test_errors_cover_the_truth_as_orthogonality_is_lost(H, O):
    b, errors, _ = coefficients(H, O, 150)
    miss = np.abs(b - literal(H, O, 150))
    assert (miss <= errors).all()
    assert miss.max() > 1e-2
    assert (errors[:15] < 1e-9).all()


@pytest.mark.parametrize(
    ("H", "O", "summed", "count"),
    [
        (CHAIN, CHAIN, True, 0),
        (mixed_field(7), {s: 0.1 * x for s, x in mixed_field(7).items()}, False, 0),
        (mixed_field(3), finite({"": 1}), False, 0),
        ({}, Z0, False, 0),
        (finite({"X5": 1}), Z0, False, 0),
        (lattice({"Z0,0 Z0,1": 0.3, "Z0,0 Z1,0": 0.3}), lattice({"X0,0": 1}), True, 4),
        (chain(50, {"Z": 1}, {"X": 0.3}), Z0, False, 99),
        (mixed_field(3), Z0, False, 54),
        (mixed_field(4), Z0, False, 240),
        (anderson(6), Z0, False, 30),
    ],
)
def test_a_closed_krylov_space_ends_the_sequence(H, O, summed, count):
    assert len(coefficients(H, O, 300, summed=summed)[0]) == count


def test_strings_that_cancel_do_not_breed():
    """The energy is conserved, so adding it to O adds nothing but its own strings."""
    H = lattice({"X0 X1": 0.1, "Y0 Y1": 0.7, "Z0": 0.3})
    along = {s: x / 3 for s, x in H.items()} | lattice({"X0 Y1": 1, "Y0 X1": 1})
    assert max(step.strings for step in islice(steps(H, along, summed=True), 60)) < 200
    edge = steps(chain(50, {"Z": 0.3}, {"X": 1.1}), Z0)
    assert [step.strings for step in edge] == [1] * 99


def test_strings_that_start_to_multiply_leave_the_matrix(monkeypatch):
    """One string runs down a free lead, and breeds where the chain becomes chaotic."""
    returns, to_sparse = [], matrix.MatrixVectors.to_sparse
    monkeypatch.setattr(
        matrix.MatrixVectors, "to_sparse", lambda x: returns.append(1) or to_sparse(x)
    )
    whole = {s: round(20 * x) for s, x in LEAD.items()}

    def run():
        return coefficients(LEAD, Z0, 36)[0], list(islice(exact.moments(whole, Z0, PRIME), 37))

    b, moments = run()
    assert len(returns) == 2
    monkeypatch.setattr(vectors, "MOST_COLUMNS", 0)
    expected = run()
    np.testing.assert_allclose(b, expected[0], rtol=1e-13)
    assert moments == expected[1]


@pytest.mark.parametrize("summed", [False, True])
def test_moments_of_long_free_strings(summed):
    H, O = lattice({"Z0 Z1": 12345, "X0": PRIME - 987654}), lattice({"X0": 1})
    assert list(islice(exact.moments(H, O, PRIME, summed=summed), 45)) == literal_moments(
        H, O, 45, summed
    )


def test_an_anderson_chain_of_50_sites_closes_at_its_grade():
    assert sum(1 for _ in steps(anderson(50), Z0)) + 1 == 50 * 49 + 1


def test_a_weak_coupling_is_not_taken_for_the_end():
    H, O = finite({"Z0 Z1": 1, "X1": 1e-15}), finite({"X0": 1})
    np.testing.assert_allclose(coefficients(H, O, 9)[0], literal(H, O, 9), rtol=1e-12)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_units_do_not_matter(scale):
    H = mixed_field(5)
    b = coefficients({s: scale * x for s, x in H.items()}, finite({"Z0": scale}), 20)[0]
    np.testing.assert_allclose(b / scale, coefficients(H, Z0, 20)[0], rtol=1e-12)


def test_threads_batches_and_full_tables_change_no_result(monkeypatch):
    def run(threads):
        token = task_threads.set(threads)
        try:
            return np.hstack(
                [
                    coefficients(CHAIN, lattice({"Z0": 1}), 25, summed=True),
                    coefficients(mixed_field(9), Z0, 30),
                ]
            )
        finally:
            task_threads.reset(token)

    expected = run(1)
    np.testing.assert_array_equal(run(3), expected)
    monkeypatch.setattr(sparse, "BATCH_BYTES", 20_000)
    monkeypatch.setattr(sparse, "SPARE", 0.2)
    monkeypatch.setattr(table, "_LEAST_SEGMENTED", 100)
    np.testing.assert_allclose(run(1)[0], expected[0], rtol=1e-13)


@pytest.mark.parametrize(
    ("H", "O", "summed"),
    [
        (CHAIN, lattice({"Z0": 1}), True),
        (mixed_field(11), Z0, False),
        (lattice({"Z0 Z1": 1, "X0": 0.7}), lattice({"X0": 1}), False),
    ],
)
def test_the_coefficients_that_fit_come_before_memory_runs_out(H, O, summed):
    coefficients(H, O, 22, summed=summed)
    found, limit = [], 20e6
    tracemalloc.start()
    with pytest.raises(MemoryError, match=r"Lanczos coefficient \d+ on Pauli strings") as error:
        found.extend(steps(H, O, summed=summed, memory_limit=limit))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert f"coefficient {len(found) + 1} " in str(error.value)
    assert limit / 3 < peak < limit


@pytest.mark.parametrize(
    ("H", "O", "count", "summed"),
    [
        (CHAIN, lattice({"Z0": 1}), 28, True),
        (SQUARE, lattice({"Z0,0": 1}), 14, True),
        (mixed_field(10), Z0, 40, False),
        (lattice({"Z0 Z1": 1, "X0": 0.7}), lattice({"X0": 1}), 150, False),
    ],
)
def test_the_estimate_is_near_the_peak_memory(H, O, count, summed):
    size = estimate(H, O, count, summed=summed).bytes
    coefficients(H, O, min(count // 2 + 10, count), summed=summed)  # compiles
    tracemalloc.start()
    coefficients(H, O, count, summed=summed)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size < 3 * peak


@pytest.mark.parametrize(
    ("H", "O", "summed", "limit"),
    [
        (SQUARE, lattice({"Z0,0": 1}), True, 25e6),
        (SQUARE, lattice({"Z0,0": 1}), False, 25e6),
        (CHAIN, lattice({"Z0": 1}), True, 20e6),
        (mixed_field(13), Z0, False, 20e6),
    ],
)
def test_a_run_is_refused_early_if_its_goal_cannot_fit_and_only_then(H, O, summed, limit):
    def reached(goal):
        found = []
        with suppress(MemoryError):
            found.extend(islice(steps(H, O, summed=summed, memory_limit=limit, goal=goal), 99))
        return found

    most = reached(0)
    assert len(reached(len(most))) == len(most)
    assert reached(len(most) + 4)[-1].strings < most[-1].strings / 2
    with memory.within(limit):
        assert estimate(H, O, len(most), summed=summed).least_bytes < limit
        assert estimate(H, O, len(most) + 1, summed=summed).bytes > limit


def test_plan_knows_how_many_coefficients_of_the_square_lattice_fit(monkeypatch):
    """Runs of 20 coefficients fit in 20 GB, and the 21st asks for 49 GB."""
    monkeypatch.setattr(memory, "available", lambda limit=None: 20e9)
    monkeypatch.setattr("sparsekrylov.engines.strings.estimate._LONGEST_TRIAL", 0.1)
    square = sk.Lattice({"X0,0 X1,0": 1, "X0,0 X0,1": 1, "Z0,0": 1})
    fits, too_many = (sk.plan(sk.lanczos_coefficients, square, "sum Z0,0", n) for n in (20, 21))
    assert fits.method == "strings"
    assert too_many.method is None
    assert 49e9 < too_many.costs["strings"].bytes < 120e9


def test_the_estimate_tells_free_chains_from_chaotic_ones():
    assert estimate(anderson(50), Z0, 2500).seconds < 10
    cost = estimate(mixed_field(50), Z0, 2500)
    assert 1e15 < cost.bytes < np.inf
    assert 1e6 < cost.seconds < np.inf
    assert estimate(CHAIN, CHAIN, 10**9, summed=True).seconds < 0.01


@pytest.mark.parametrize(
    ("H", "O", "summed", "message"),
    [
        (CHAIN, Z0, False, "all be integers"),
        (CHAIN, lattice({"Z0,0": 1}), False, "all be integers"),
        (lattice({"X0,0,0,0": 1}), lattice({"Z0,0,0,0": 1}), False, "1 to 3"),
        (Z0, Z0, True, "infinite lattice"),
        (Z0, finite({"X0": 0}), False, "not be zero"),
        (CHAIN, lattice({"X0": 1, "X1": -1}), True, "not be zero"),
        (CHAIN, lattice({"X0": 1, "": 1}), True, "no constant"),
        (finite({"X0 Y0": 1}), Z0, False, "distinct sites"),
        (finite({"Q0": 1}), Z0, False, "X, Y or Z"),
        (finite({"X0": 1j}), Z0, False, "finite real"),
        (finite({"X0": np.nan}), Z0, False, "finite real"),
    ],
)
def test_bad_terms_are_refused_at_once(H, O, summed, message):
    with pytest.raises(ValueError, match=message):
        steps(H, O, summed=summed)


def test_what_would_overflow_is_refused():
    with pytest.raises(ValueError, match="whole"):
        exact.moments(finite({"X0": 0.5}), Z0, PRIME)
    with pytest.raises(MemoryError, match="box"):
        coefficients(SQUARE, lattice({"Z0,0 Z9999,9999": 1}), 1, summed=True)
