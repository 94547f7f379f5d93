"""How often two stochastic errors cover the exact observability, over 200 seeds."""

import numpy as np

import sparsekrylov as sk

QUBITS, T, V = 10, [0.5, 2, 5, 10], [2, 5]

if __name__ == "__main__":
    H = sk.System(sk.ising(QUBITS))
    print("| Observables | Lowest coverage on the grid | Median error over the rms miss |")
    print("|---|---|---|")
    for count in (1, 10):
        observables = [f"Z{i}" for i in range(count)]
        exact = sk.observability(H, observables, T, V).value
        trials = [
            sk.observability(H, observables, T, V, method="stochastic", samples=8, seed=seed)
            for seed in range(200)
        ]
        misses = np.array([trial.value - exact for trial in trials])
        errors = np.array([trial.error for trial in trials])
        covered = (np.abs(misses) <= 2 * errors).mean(axis=0)
        ratio = np.median(errors, axis=0) / np.sqrt((misses**2).mean(axis=0))
        print(f"| {count} | {covered.min():.1%} | {ratio.min():.2f} to {ratio.max():.2f} |")
