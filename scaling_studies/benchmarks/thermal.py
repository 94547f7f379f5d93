"""What a temperature, or an operator that is not Hermitian, adds to the time of a measure.

Each baseline is the same call for Z0 at infinite temperature. Every call diagonalises H anew.
"""

from functools import partial

import harness
import numpy as np

import sparsekrylov as sk

BETA, COUNT, TIMES = 1.0, 30, np.linspace(0, 20, 201)
RAISING = {"X0": 0.5, "Y0": 0.5j}
MEASURES = {
    "Autocorrelation": partial(sk.autocorrelation, times=TIMES),
    "Lanczos": partial(sk.lanczos_coefficients, count=COUNT),
    "Lanczos, spectral": partial(sk.lanczos_coefficients, count=COUNT, method="spectral"),
    "Complexity": partial(sk.krylov_complexity, times=TIMES / 10),
}
KINDS = {
    "Wightman": ("Z0", {"beta": BETA}),
    "standard": ("Z0", {"beta": BETA, "inner": "standard"}),
    "S+": (RAISING, {}),
    "S+, Wightman": (RAISING, {"beta": BETA}),
}


def call(measure, O, options, qubits):
    H = sk.mixed_field_ising(qubits)
    return lambda: MEASURES[measure](H, O, **options).value


def check(measure, O, options, qubits, ours, baselines):
    """Against a plain diagonalisation, by the measure's first moments."""
    energies, V = np.linalg.eigh(sk.mixed_field_ising(qubits).toarray())
    site = np.diag([1.0, -1]) if O == "Z0" else np.eye(2, k=1)
    elements = V.T @ (site @ V.reshape(2, -1)).reshape(V.shape)
    p = np.exp(-options.get("beta", 0) * (energies - energies[0]))
    weights = elements**2 * (np.add.outer(p, p) if "inner" in options else np.outer(p, p) ** 0.5)
    weights, nodes = weights / weights.sum(), np.subtract.outer(energies, energies)
    b1 = np.sqrt((weights * nodes**2).sum() - (weights * nodes).sum() ** 2)
    if measure == "Autocorrelation":
        phases = np.exp(1j * energies * TIMES[-1])
        np.testing.assert_allclose(ours[-1], phases @ weights @ phases.conj(), atol=1e-10)
    elif measure.startswith("Lanczos"):
        np.testing.assert_allclose(ours[0], b1, rtol=1e-9)
    else:
        np.testing.assert_allclose(ours[1] - 1, (b1 * TIMES[1] / 10) ** 2, rtol=1e-3)


CASES = [
    harness.Case(
        f"{measure}: {kind}",
        12,
        partial(call, measure, *job),
        partial(check, measure, *job),
        {"plain": partial(call, measure, "Z0", {})},
        warm_up=9,
    )
    for measure in MEASURES
    for kind, job in KINDS.items()
]

if __name__ == "__main__":
    harness.main(CASES)
