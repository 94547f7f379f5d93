"""Reservoirs, their capacity, and their tasks."""

from operator import attrgetter

import numpy as np
from plain import reservoirs as plain

import sparsekrylov as sk
from features import COMPLEX, LARGE, ONCE, Row, once, reals, unitary

INPUTS, STEPS = np.random.default_rng(0).uniform(-1, 1, 100), 10_000
CANDIDATES = ["Z0", "Z1", "X1", "Z2", "X3"]
SMALL = {"kinds": (COMPLEX,), "large": ()}
TARGETS = attrgetter("targets")


def given(*others):
    return lambda n, H, O: (H, O, 3.0, 4, *others)


def run_with(option):
    return lambda *x: sk.Reservoir(*x[:4], **{option: x[5]}).run(x[4], seed=0)


def step_by_step(*x):
    reservoir = sk.Reservoir(*x[:4])
    return [reservoir.step(u) for u in x[4]]


def generate(H, O, T, V, weights, steps):
    reservoir = sk.Reservoir(H, O, T, V)
    reservoir.run([0.5])
    return reservoir.generate(lambda features: np.tanh(features @ weights), steps)


def phase_kick(n):
    U, angles = unitary(2**n), reals(2**n) / 3
    return lambda u: U * np.exp(1j * u * angles)


def record(features):
    u = np.random.default_rng(0).uniform(-1, 1, STEPS)
    return np.tanh(u[:, None] * np.roll(u, 1)[:, None] + reals(STEPS, features) + u[:, None]), u


ROWS = {
    "`Reservoir.run`": Row(
        lambda n, H, O: (H, O, 3.0, 4, INPUTS) if n < LARGE else (H, O, 3.0, 2, INPUTS[:5]),
        lambda *x: sk.Reservoir(*x[:4]).run(x[4]),
        plain.run,
        large=ONCE,
    ),
    "`Reservoir.step`": Row(given(INPUTS), step_by_step, plain.run, **SMALL),
    "`Reservoir.generate`": Row(given(reals(4), 100), generate, plain.generate, **SMALL),
    "`Reservoir`, `shots`": Row(
        given(INPUTS, 10**9), run_with("shots"), plain.shots, 0.05, **SMALL
    ),
    "`Reservoir`, `backaction`": Row(
        given(INPUTS[:40], 0.3), run_with("backaction"), plain.backaction, **SMALL
    ),
    "`Reservoir`, `drive`": Row(
        given(INPUTS[:30], "X1"), run_with("drive"), plain.driven, large=()
    ),
    "`Reservoir`, `Lindblad`": Row(
        given(INPUTS[:5], 0.05),
        lambda H, *x: sk.Reservoir(sk.Lindblad(H, decay=x[4]), *x[:3]).run(x[3]),
        plain.open_run,
        **SMALL,
    ),
    "`Reservoir`, `InputMap`": once(
        lambda n: (phase_kick(n), "Z1", INPUTS, 2**n),
        lambda function, O, u, _: sk.Reservoir(function, O, V=1, input_sites=0).run(u),
        plain.input_map,
        large=(),
    ),
    "`ReservoirTransformer`": Row(
        given(INPUTS.reshape(20, 5)),
        lambda *x: sk.ReservoirTransformer(*x[:4]).fit_transform(x[4]),
        plain.last_features,
        **SMALL,
    ),
    "`reservoir_ipc`": Row(
        given(1e-2, 1000),
        lambda *x: sk.reservoir_ipc(*x[:5], steps=x[5]),
        plain.reservoir_ipc,
        0.5,
        large=(),
    ),
    "`krylov_capacity`": Row(
        lambda n, H, O: (H, O, 10.0, 20, 1e-3),
        sk.krylov_capacity,
        plain.krylov_capacity,
        1e-4,
        large=(),
    ),
    "`best_clock_cycle`, of 10": Row(
        lambda n, H, O: (H, O, np.geomspace(0.5, 20, 10), 20, 1e-3),
        lambda *x: sk.best_clock_cycle(*x).chosen,
        plain.best_clock_cycle,
        **SMALL,
    ),
    "`best_observables`, 2 of 5": Row(
        lambda n, H, O: (H, CANDIDATES, 2, 10.0, 10, 1e-3),
        lambda *x: [CANDIDATES.index(O) for O in sk.best_observables(*x).chosen],
        plain.best_observables,
        **SMALL,
    ),
    "`ipc`, 5 n features": once(
        lambda n: (*record(5 * n), 2, 10), sk.ipc, plain.ipc, read=lambda x: sum(x.raw.values())
    ),
    "`train_readout`, 5 n features": once(
        lambda n: record(5 * n), lambda *x: sk.train_readout(*x).test_nmse, plain.test_nmse, 1e-6
    ),
    '`train_readout`, `ridge="cv"`': once(
        lambda n: record(5 * n),
        lambda *x: sk.train_readout(*x, ridge="cv").test_nmse,
        plain.validated_nmse,
        1e-2,
    ),
    "`delay_line`, 5 n taps": once(
        lambda n: (reals(STEPS), 5 * n), sk.delay_line, plain.delay_line
    ),
    "`memory_task`, 5 n delays": once(
        lambda n: (STEPS, 5 * n), sk.memory_task, plain.memory_task, read=TARGETS
    ),
    "`parity_task`": once(lambda n: (STEPS, n), sk.parity_task, plain.parity_task, read=TARGETS),
    "`narma_task`": once(lambda n: (STEPS, n), sk.narma_task, plain.narma_task, read=TARGETS),
    "`prediction_task`": once(
        lambda n: (reals(1000 * n),),
        sk.prediction_task,
        plain.prediction_task,
        read=attrgetter("inputs"),
    ),
    "`mackey_glass`": once(
        lambda n: (200 * n,),
        sk.mackey_glass,
        plain.mackey_glass,
        1e-2,
        read_plain=lambda x: x[:200],
    ),
}
