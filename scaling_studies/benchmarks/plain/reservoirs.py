"""Reservoirs, their capacity, and their tasks."""

from itertools import combinations, combinations_with_replacement

import numpy as np
import scipy

from plain import first
from plain.krylov import eigh, elements, matrix, phase_sum, propagator, rotated
from plain.stepped import lindbladian


def dense(O, size):
    O = matrix(O, size)
    return (O.toarray() if scipy.sparse.issparse(O) else O).astype(complex)


def replaced(rho, u):
    d, psi = len(rho) // 2, np.sqrt([(1 - u) / 2, (1 + u) / 2])
    return np.kron(np.outer(psi, psi), rho[:d, :d] + rho[d:, d:])


def mixed(size):
    return np.eye(size) / size


class Reservoir:
    """The observable is evolved once, so that a step is one U rho U†."""

    def __init__(self, E, vectors, X, T, V):
        moved = (vectors * np.exp(1j * T * j / V * E) for j in range(1, V + 1))
        self.readers = np.array([(W @ X @ W.conj().T).conj().ravel() for W in moved])
        self.U, self.rho = vectors * np.exp(-1j * T * E) @ vectors.conj().T, mixed(len(E))
        self.back = self.U.conj().T

    def step(self, u):
        rho = replaced(self.rho, u)
        self.rho = self.U @ rho @ self.back
        return (self.readers @ rho.ravel()).real


def run(H, O, T, V, inputs, timed=20):
    reservoir = Reservoir(*elements(H, O), T, V)
    return np.array([reservoir.step(u) for u in first(timed if H.Ns < 1024 else 1, inputs)])


def shots(H, O, T, V, inputs, count):
    ups = np.random.default_rng(0).binomial(count, (1 + run(H, O, T, V, inputs)) / 2)
    return 2 * ups / count - 1


def generate(H, O, T, V, weights, steps):
    reservoir = Reservoir(*elements(H, O), T, V)
    features, found = reservoir.step(0.5), []
    for _ in first(20, range(steps)):
        found.append(np.tanh(features @ weights))
        features = reservoir.step(found[-1])
    return found


def last_features(H, O, T, V, sequences):
    reservoir, rows = Reservoir(*elements(H, O), T, V), []
    for sequence in first(4, sequences):
        reservoir.rho = mixed(H.Ns)
        rows.append([reservoir.step(u) for u in sequence][-1])
    return rows


def sampled(step_of, O, V, inputs, size, timed):
    """`step_of(u)` takes rho from one sample time to the next."""
    O, rho, rows = dense(O, size), mixed(size), []
    for u in first(timed, inputs):
        rho, step = replaced(rho, u), step_of(u)
        for _ in range(V):
            rho = step(rho)
            rows.append(np.vdot(O, rho).real)
    return np.reshape(rows, (-1, V))


def conjugation(U, mask=1):
    back = U.conj().T
    return lambda rho: U @ rho @ back * mask


def backaction(H, O, T, V, inputs, g):
    """For a diagonal O."""
    z = matrix(O, H.Ns).diagonal()
    step = conjugation(propagator(H, T / V), np.where(z == z[:, None], 1, np.exp(-(g**2) / 2)))
    return sampled(lambda u: step, O, V, inputs, H.Ns, 5)


def driven(H, O, T, V, inputs, drive):
    H, drive = H.toarray(), dense(drive, H.Ns).real

    def step_of(u):
        E, vectors = np.linalg.eigh(H + u * drive)
        return conjugation(vectors * np.exp(-1j * T / V * E) @ vectors.conj().T)

    return sampled(step_of, O, V, inputs, len(H), 5)


def input_map(function, O, inputs, size):
    return sampled(lambda u: conjugation(function(u)), O, 1, inputs, size, 10)


def open_run(H, O, T, V, inputs, decay):
    L = (T / V * lindbladian(H, decay)).conj().T.tocsr()

    def step(rho):
        return scipy.sparse.linalg.expm_multiply(L, rho.ravel()).reshape(rho.shape)

    return sampled(lambda u: step, O, V, inputs, H.Ns, 1)


def above_noise(covariance, noise):
    l = np.linalg.eigvalsh(covariance)
    return (l / (l + noise**2)).sum()


def reservoir_ipc(H, O, T, V, noise, steps, timed=100):
    inputs = np.random.default_rng(0).uniform(-1, 1, steps + steps // 3)
    states = run(H, O, T, V, inputs, timed)
    return above_noise(np.cov(states[len(states) // 4 :].T), noise)


def predicted_covariance(E, vectors, X, T, V):
    """The model of `krylov_capacity`, for the observables X in the eigenbasis."""
    U, times = vectors * np.exp(-1j * T * E) @ vectors.conj().T, T / V * np.arange(1, 1.25 * V + 1)

    def signal(rho):
        rho = vectors.conj().T @ rho @ vectors
        return [phase_sum(E, O * rho.T, times) for O in X]

    states, earlier = [mixed(len(E))] * 2, []
    for u in 2 * (np.arange(1, 17) ** 2 * np.sqrt(2) % 1) - 1:
        states = [U @ replaced(states[0], u) @ U.conj().T] * 2
    for n in range(1, 21):
        *inputs, following = 2 * (n**2 * np.sqrt([2, 5, 10]) % 1) - 1
        states = [U @ replaced(*x) @ U.conj().T for x in zip(states, inputs, strict=True)]
        if n > 4:
            earlier.append(signal(replaced(states[0] - states[1], following)))
    now = np.array([signal(replaced(states[0], u)) for u in np.arange(-7, 8, 2) / 8])[..., :V]
    windows = np.lib.stride_tricks.sliding_window_view(earlier, V, 2).swapaxes(1, 2)
    before = windows.reshape(-1, len(X) * V)
    return np.cov(now.reshape(8, -1).T, bias=True) + before.T @ before / len(before) / 2


def krylov_capacity(H, O, T, V, noise):
    E, vectors, X = elements(H, O)
    return [above_noise(predicted_covariance(E, vectors, [X], t, V), noise) for t in np.ravel(T)]


def best_clock_cycle(H, O, T, V, noise):
    return T[np.argmax(krylov_capacity(H, O, T, V, noise))]


def best_observables(H, candidates, k, T, V, noise):
    E, vectors = eigh(H)
    X = [rotated(vectors, O) for O in candidates]
    covariance, capacities = predicted_covariance(E, vectors, X, T, V), {}
    for chosen in combinations(range(len(X)), k):
        rows = np.add.outer(np.multiply(chosen, V), range(V)).ravel()
        capacities[chosen] = above_noise(covariance[np.ix_(rows, rows)], noise)
    return max(capacities, key=capacities.get)


def ipc(states, u, degree, delay):
    Q = np.linalg.qr(states[delay:] - states[delay:].mean(axis=0))[0]
    P, total = np.polynomial.legendre.legvander(u, degree).T.copy(), 0
    for g in range(1, degree + 1):
        for delays in combinations_with_replacement(range(delay + 1), g):
            y = np.prod([P[delays.count(d), delay - d : len(u) - d] for d in set(delays)], axis=0)
            total += ((y @ Q) ** 2).sum() / y.var() / len(y)
    return total


def test_nmse(states, y):
    X, split = np.column_stack([states, np.ones(len(y))]), len(y) - (len(y) - 100) // 4
    weights = np.linalg.lstsq(X[100:split], y[100:split])[0]
    return ((X[split:] @ weights - y[split:]) ** 2).mean() / y[split:].var()


def validated_nmse(states, y):
    from sklearn.linear_model import RidgeCV

    split = len(y) - (len(y) - 100) // 4
    model = RidgeCV(np.logspace(-8, 4, 13)).fit(states[100:split], y[100:split])
    return ((model.predict(states[split:]) - y[split:]) ** 2).mean() / y[split:].var()


def delay_line(u, taps):
    return scipy.linalg.toeplitz(u, np.zeros(taps))


def history(steps, before):
    """The stream of the tasks' seed 0, so that the answers compare."""
    rng = np.random.default_rng(np.random.SeedSequence(0, spawn_key=[2]))
    return np.roll(rng.uniform(-1, 1, steps + before), before)


def memory_task(steps, delays):
    u = history(steps, delays)
    return np.column_stack([u[delays - d : -d] for d in range(1, delays + 1)])


def parity_task(steps, delay):
    return np.convolve(history(steps, delay) > 0, np.ones(delay + 1, int), "valid") % 2


def narma_task(steps, order):
    s, y = (0.1 * (1 + history(steps, order - 1))).tolist(), [0.0] * order
    for t in range(order - 1, len(s)):
        y.append(0.3 * y[t] + 0.05 * y[t] * sum(y[-order:]) + 1.5 * s[t - order + 1] * s[t] + 0.1)
    return np.array(y[order:])


def prediction_task(series):
    return 2 * (series[:-1] - series.min()) / np.ptp(series) - 1


def mackey_glass(steps):
    """Runge-Kutta in steps of 0.1, with a cubic through the past."""

    def slope(x, y):
        return 0.2 * y / (1 + y**10) - 0.1 * x

    x, h = [1.2] * 172, 0.1
    for _ in range(10 * (500 + steps)):
        a, b, c, d = x[-172:-168]
        past, k1 = (9 * (b + c) - a - d) / 16, slope(x[-1], b)
        k2 = slope(x[-1] + h / 2 * k1, past)
        k3 = slope(x[-1] + h / 2 * k2, past)
        x.append(x[-1] + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(x[-1] + h * k3, c)))
    return np.array(x[5171::10][:steps])
