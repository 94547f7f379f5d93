"""The expressibility and the entangling capability of a parametrised circuit.

Both are those of Sim, Johnson and Aspuru-Guzik, Adv. Quantum Technol. 2, 1900070 (2019).
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sparsekrylov import arguments, kernels, memory, progress
from sparsekrylov.circuits.unitary import ParametrisedCircuit
from sparsekrylov.operators.pauli import count_qubits
from sparsekrylov.result import Result

BINS = 75  # as in that paper
_UNRESOLVED = 0.99  # with this share of Haar's fidelities in one bin, the divergence is under 0.01
_HELD_NUMBERS = 2**20  # amplitudes and parameters held at a time: 16 MB
_HAAR_DRAWS = 10  # histograms that give the score of Haar's own states to a few percent


def expressibility(
    circuit_of_parameters: Any,
    n_parameters: int,
    samples: int = 5000,
    bins: int = BINS,
    seed: int | None = 0,
) -> Result:
    """The Kullback-Leibler divergence of a circuit's fidelities from those of Haar-random states.

    Lower is more expressive. The function takes a vector, uniform in [0, 2 pi), and returns a
    unitary or a state. `samples` counts pairs of states. Their number biases the value up by about
    bins / (2 samples), so `error` combines that bias with the standard error.

    >>> round(expressibility(lambda theta: np.eye(2), 1, samples=10), 3)  # log(75)
    4.317
    """
    samples, bins = arguments.integer(samples, "samples"), arguments.integer(bins, "bins", 2)
    memory.require((50.0 + 16 * _HAAR_DRAWS) * bins, f"a histogram of {bins} bins")
    rng, counts = np.random.default_rng(arguments.seed(seed)), np.zeros(bins, int)
    for states in _random_states(circuit_of_parameters, n_parameters, 2 * samples, rng):
        fidelities = np.abs(np.vecdot(states[::2], states[1::2])) ** 2
        np.add.at(counts, bin_of(fidelities, bins), 1)
    if not is_resolved(counts, size := states.shape[1]):
        raise ValueError(
            f"at dimension {size}, all fidelities fall in the first of {bins} bins, as Haar's do, "
            f"so any broad circuit would score 0; give bins={4 * size} or more"
        )
    ratios = log_ratios(counts, size)
    value = counts @ ratios / samples
    variance = counts @ (ratios - value) ** 2 / samples**2
    # The bias is Miller and Madow's, unless Haar's own states score more, as in sparse histograms.
    # A circuit that fills fewer bins than they do has that much less of their bias.
    haar = np.exp(_log_haar(bins, size))
    draws = [rng.multinomial(samples, haar / haar.sum()) for _ in range(_HAAR_DRAWS)]
    floor = np.mean([draw @ log_ratios(draw, size) for draw in draws]) / samples
    filled, haar_filled = np.count_nonzero(counts) - 1, np.count_nonzero(draws) / _HAAR_DRAWS - 1
    bias = max(filled / (2 * samples), floor * min(filled / max(haar_filled, 1), 1))
    return Result(value, np.sqrt(variance + bias**2), "sampled")


def entangling_capability(
    circuit_of_parameters: Any, n_parameters: int, samples: int = 5000, seed: int | None = 0
) -> Result:
    """The mean of Meyer and Wallach's Q = 2 (1 - mean over sites of Tr rho_k^2), with its error.

    Q is 0 for a product state, and 1 if every qubit is fully mixed. The function is as in
    `expressibility`, and `samples` counts states.

    >>> round(entangling_capability(lambda theta: [1, 0, 0, 1], 1, samples=10), 12)
    1.0
    """
    samples, rng = arguments.integer(samples, "samples", 2), arguments.seed(seed)
    batches = _random_states(
        circuit_of_parameters, n_parameters, samples, np.random.default_rng(rng)
    )
    memory.require(24.0 * samples, f"{samples} samples")
    Q = np.concatenate([meyer_wallach(states) for states in batches])
    return Result(Q.mean(), Q.std(ddof=1) / samples**0.5, "sampled")


def meyer_wallach(states: np.ndarray) -> np.ndarray:
    """Q of each row, which is 4 det(rho_k) averaged over the sites k."""
    qubits = count_qubits(states.shape[1], "the circuit")
    total = kernels.site_determinants(np.ascontiguousarray(states, complex))
    return np.clip(4 * total / max(qubits, 1), 0, 1)


def bin_of(fidelities: np.ndarray, bins: int) -> np.ndarray:
    return np.minimum((fidelities * bins).astype(int), bins - 1)


def is_resolved(counts: np.ndarray, dimension: int) -> bool:
    """Whether a histogram of fidelities can tell them from Haar's at all."""
    return bool(counts[1:].any() or _log_haar(len(counts), dimension)[0] <= np.log(_UNRESOLVED))


def log_ratios(counts: np.ndarray, dimension: int) -> np.ndarray:
    """log(p / Haar's p) in each bin that is not empty. Its mean over samples is the divergence."""
    return np.log(np.maximum(counts, 1) / counts.sum()) - _log_haar(len(counts), dimension)


def _log_haar(bins: int, dimension: int) -> np.ndarray:
    """A Haar fidelity exceeds F with probability (1 - F)^(D - 1), which underflows without logs."""
    tails = np.append((dimension - 1) * np.log1p(-np.arange(bins) / bins), -np.inf)
    return tails[:-1] + np.log(-np.expm1(np.diff(tails)))


def _random_states(
    function: Any, n_parameters: int, count: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """The states at random parameters, in batches that keep pairs together."""
    width, family = (
        arguments.integer(n_parameters, "n_parameters", 0),
        ParametrisedCircuit(function),
    )

    def batch(start: int, size: int) -> np.ndarray:
        values = rng.uniform(0, 2 * np.pi, (min(size, count - start), width))
        return family.states(values, lambda k: f"the circuit of sample {start + k}")

    if (dimension := (first := batch(0, 2)).shape[1]) == 1:
        raise ValueError("the circuit must have a dimension above 1")
    yield first
    step = 2 * max(_HELD_NUMBERS // (2 * (dimension + width)), 1)
    for start in progress.track(range(2, count, step), "sampling"):
        yield batch(start, step)
