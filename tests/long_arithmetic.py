"""Grades and Lanczos coefficients free of rounding, and hard cases to try them on."""

import gmpy2
import literal
import numpy as np

import sparsekrylov as sk

PRIME = 33_554_273  # 1 modulo 8, and small enough for products of matrices in 64 bits
EIGHTH_ROOT = next(r for g in range(2, 99) if pow(r := pow(g, PRIME // 8, PRIME), 4, PRIME) != 1)


def residues(A):
    """A matrix of Gaussian integers, modulo the prime."""
    real, imag = (np.rint(part).astype(np.int64) for part in (A.real, A.imag))
    return (real + pow(EIGHTH_ROOT, 2, PRIME) * imag) % PRIME


def rotations(n, gates):
    """The product of exp(-i (k pi / 4 + angle) P), for gates (P, k, angle) in the order of time."""
    U = np.eye(2**n)
    for string, k, angle in gates:
        theta = k * np.pi / 4 + angle
        U = (np.cos(theta) * np.eye(2**n) - 1j * np.sin(theta) * literal.pauli(n, string)) @ U
    return U


def rotations_grade(n, gates, O):
    """The grade under `rotations`, with a random residue for each distinct exp(i angle)."""
    rng = np.random.default_rng(0)
    phases = {angle: int(rng.integers(2, PRIME)) if angle else 1 for _, _, angle in gates}
    U = inverse = one = np.eye(2**n, dtype=np.int64)
    for string, k, angle in gates:
        z, P = phases[angle] * pow(EIGHTH_ROOT, k, PRIME), residues(literal.pauli(n, string))
        c, s = ((z + sign * pow(z, -1, PRIME)) * pow(2, -1, PRIME) % PRIME for sign in (1, -1))
        U = (c * one - s * P) % PRIME @ U % PRIME
        inverse = inverse @ ((c * one + s * P) % PRIME) % PRIME
    step = lambda X: inverse @ X % PRIME @ U % PRIME  # noqa: E731
    return literal.recurrence_order(step, residues(literal.pauli(n, O)), PRIME)


def lanczos(n, terms, O, count, bits=6000):
    """b_1, b_2, ... for real Pauli sums, whose couplings are taken to be exact."""
    with gmpy2.context(precision=bits):
        long = np.vectorize(gmpy2.mpfr, otypes=[object])
        H = sum(long(c * literal.pauli(n, string).real) for string, c in terms.items())
        rows = [[(j, row[j]) for j in np.flatnonzero(row)] for row in H]
        now, before, b = long(literal.pauli(n, O).real), 0, [0]
        now = now / gmpy2.sqrt((now * now).sum())
        for step in range(count):
            HX = np.array([sum((now[j] * h for j, h in row), now[0] * 0) for row in rows])
            new = HX - (-1) ** step * HX.T - before * b[-1]
            b.append(gmpy2.sqrt((new * new).sum()))
            if b[-1] < 1e-150:
                return np.array(b[1:-1], float)
            before, now = now, new / b[-1]
        return np.array(b[1:], float)


def hard_circuit(seed):
    """A kicked chain whose angles are generic, small, special, or close to special."""
    rng = np.random.default_rng(seed)
    n, gates = int(rng.choice([2, 3, 4, 5], p=[0.15, 0.3, 0.45, 0.1])), []
    layers = [
        ("ZZ", "Z", "X"),
        ("ZZ", "X"),
        ("XX", "YY", "ZZ", "Z"),
        ("ZZ", "Y", "X"),
        ("XY", "Z", "X"),
    ]
    for letters in layers[rng.integers(len(layers))]:
        small = 10 ** -rng.uniform(1, rng.choice([2.5, 6]))
        kinds = [(0, rng.uniform(0.2, 1.3)), (0, small), (1, 0), (1, small), (2, small)]
        k, angle = kinds[rng.choice(5, p=[0.3, 0.2, 0.3, 0.12, 0.08])]
        for site in range(n - len(letters) + 1):
            gates.append((" ".join(f"{p}{site + j}" for j, p in enumerate(letters)), k, angle))
    return n, gates, f"{rng.choice(list('XYZ'))}{rng.integers(n)}"


def faintly_split_chain(seed):
    """A symmetric chain, and a faint random field whose powers pass through the resolution."""
    rng = np.random.default_rng(seed)
    n, size = int(rng.integers(3, 5)), 10 ** -rng.uniform(3, 12)
    couplings = [{"XX": 1, "YY": 1, "ZZ": 1}, {"XX": 1, "YY": 1}, {"ZZ": 1, "X": 0.7}, {"ZZ": 1}]
    terms = {}
    for letters, c in couplings[rng.integers(len(couplings))].items():
        for site in range(n - len(letters) + 1):
            terms[" ".join(f"{p}{site + j}" for j, p in enumerate(letters))] = c
    for string in (f"{axis}{site}" for axis in rng.choice(list("XZ"), 1) for site in range(n)):
        terms[string] = terms.get(string, 0) + size * rng.uniform(-1, 1)
    return n, terms, f"{rng.choice(list('XZ'))}{rng.integers(n)}"


def computed_input(seed):
    """A solvable chain and an observable as a user's calculation leaves them, and the grade."""
    rng = np.random.default_rng(seed)
    n, field = int(rng.integers(3, 7)), float(rng.choice([0.1, 0.3, 0.5, 1.3]))
    model = [
        sk.mixed_field_ising(n, field, 0),
        sk.xxz(n, 0, h=field),
        sk.xxz(min(n, 5), 1, h=field),
    ]
    H = model[rng.integers(3)].toarray()
    O = literal.pauli(len(H).bit_length() - 1, rng.choice(["Z0", "X0", "Z1"]))
    grade = literal.exact_grade(10 * H, O)
    energies, W = np.linalg.eigh(H)
    if seed % 4 == 0:
        return np.diag(energies), W.T @ O @ W, grade
    if seed % 4 == 1:
        return W.T @ H @ W, W.T @ O @ W, grade
    if seed % 4 == 2:
        return H, literal.evolve(H, O, 10 ** rng.uniform(0, 3)), grade
    for _ in range(rng.integers(1, 30)):
        Q = np.linalg.qr(rng.normal(size=H.shape))[0]
        H, O = Q @ H @ Q.T, Q @ O @ Q.T
    return H, O, grade


def _long(array):
    """Exactly the given numbers, in the precision of the context."""
    kind = gmpy2.mpc if np.iscomplexobj(array) else gmpy2.mpfr
    return np.vectorize(kind, otypes=[object])(array)


def _sparse_product(H):
    rows = [np.flatnonzero(row) for row in H]
    values = [_long(np.append(row[at], 0))[:-1] for row, at in zip(H, rows, strict=True)]
    return lambda X: np.array(
        [x @ X[at] if len(at) else 0 * X[0] for x, at in zip(values, rows, strict=True)]
    )


def _boltzmann(H, beta):
    """exp(-beta H), by Taylor's series and squaring."""
    times, halvings = _sparse_product(H), max(int(np.log2(beta * np.abs(H).sum(0).max() + 1)), 0)
    total = term = _long(np.eye(len(H)))
    for k in range(1, 10**4):
        term = times(term) * (gmpy2.mpfr(-beta) / (k * 2**halvings))
        total = total + term
        if np.abs(term).max() < gmpy2.exp2(-gmpy2.get_context().precision):
            break
    for _ in range(halvings):
        total = total @ total
    return total


def _recurrence(apply, start, dual, count):
    """a and b, where `dual` is the start times the metric, which commutes with `apply`."""

    def overlap(x, y):
        return (np.conj(x) * y).sum().real

    now, before, a, b = np.array([start, dual]) / gmpy2.sqrt(overlap(start, dual)), 0, [], [0]
    for _ in range(count):
        new = np.array([apply(x) for x in now])
        a.append(overlap(now[1], new[0]))
        new = new - now * a[-1] - before * b[-1]
        b.append(gmpy2.sqrt(overlap(*new)))
        before, now = now, new / b[-1]
    return np.array(a, float), np.array(b[1:], float)


def thermal_lanczos(H, O, count, beta, inner, bits=512):
    """a_n and b_n of any operator at a temperature, with no diagonalisation."""
    with gmpy2.context(precision=bits):
        O, left, right = _long(O), _sparse_product(H), _sparse_product(H.T)
        rho = _boltzmann(H, beta / 2 if inner == "wightman" else beta)
        dual = rho @ O @ rho if inner == "wightman" else rho @ O + O @ rho
        return _recurrence(lambda X: left(X) - right(X.T).T, O, dual, count)


def thermofield_lanczos(energies, beta, count, bits=1500):
    with gmpy2.context(precision=bits):
        levels = _long(energies)
        state = np.array([gmpy2.exp(-beta * E / 2) for E in levels])
        return _recurrence(lambda x: levels * x, state, state, count)
