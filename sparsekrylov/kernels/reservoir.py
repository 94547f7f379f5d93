"""The step of a small reservoir, and the targets of the information processing capacity."""

import numpy as np

from sparsekrylov.kernels.runtime import kernel


@kernel
def drive(A: np.ndarray, e: np.ndarray, x: np.ndarray) -> None:
    """x[n + 1] = sum_a e[n, a] A[a] x[n]."""
    for n in range(len(e)):
        x[n + 1] = 0
        _add_step(A, e[n], x[n], x[n + 1])


@kernel
def step_once(
    maps: np.ndarray, e: np.ndarray, M: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The next state and a row of features. `maps`[a] has the rows of both, in that order."""
    x, y = M.ravel(), np.zeros(maps.shape[1])
    _add_step(maps, e, x, y)
    state, trace = y[: len(x)].reshape(M.shape), 0.0
    for i in range(len(M)):
        trace += state[i, i]
    return state / trace, (y[len(x) :] + offsets).reshape(1, -1)


@kernel
def _add_step(A: np.ndarray, e: np.ndarray, state: np.ndarray, image: np.ndarray) -> None:
    for a in range(len(A)):
        for i in range(len(image)):
            total, row = 0.0, A[a, i]
            for j in range(len(state)):
                total += row[j] * state[j]
            image[i] += e[a] * total


@kernel
def fill_targets(
    series: np.ndarray, starts: np.ndarray, shift: int, out: np.ndarray, squares: np.ndarray
) -> None:
    """out[k] is the product of the stretches of `series` that begin at starts[k] + shift.

    Negative starts come last and stand for no factor. The sum of out[k]^2 is added to squares[k].
    """
    count = out.shape[1]
    for k in range(len(out)):
        target, first = out[k], series[starts[k, 0] + shift :]
        if starts.shape[1] == 1 or starts[k, 1] < 0:
            for t in range(count):
                target[t] = first[t]
        for place in range(1, starts.shape[1]):
            if starts[k, place] >= 0:
                factor = series[starts[k, place] + shift :]
                if place == 1:
                    for t in range(count):
                        target[t] = first[t] * factor[t]
                else:
                    for t in range(count):
                        target[t] *= factor[t]
        total = out[k, :0].sum()
        for t in range(count):
            total += target[t] * target[t]
        squares[k] += total
