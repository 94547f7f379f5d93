"""Release 0.2's places of functions and defaults of options, by which stored studies know them."""

# Options that it left out of the stored settings, since these values were their defaults.
DEFAULTS = {"dtype": "float64"}

_FUNCTIONS = {
    "engines.choice": "plan",
    "entropy.comparison": "analyse_feature_maps compare_feature_maps",
    "entropy.diagnostics": "eigenvector_entries expressibility fourier_spectrum",
    "entropy.features": "encode feature_entropy fidelity_kernel kernel_concentration minmax_scale "
    "simplex_entropy",
    "entropy.pseudo": "pseudo_entropy pseudo_entropy_distance",
    "entropy.states": "layer_entropies transition_entropy von_neumann_entropy",
    "krylov.complexity": "krylov_complexity spread_complexity",
    "krylov.evolution": "autocorrelation evolve iter_evolve",
    "krylov.lanczos": "lanczos_coefficients",
    "krylov.observability": "observability",
    "krylov.spaces": "krylov_basis krylov_dimensions krylov_grade",
    "krylov.timescales": "heisenberg_time zeno_time",
    "operators.algebra": "fidelity partial_trace",
    "operators.files": "load_matrix",
    "operators.models": "hamiltonian ising mixed_field_ising xxz",
    "reservoir.capacity": "ipc",
    "reservoir.ipc": "reservoir_ipc",
    "reservoir.readout": "train_readout",
    "reservoir.tasks": "memory_task narma_task parity_task prediction_task",
    "studies.run": "plan_study run_study",
    "studies.store": "load_study",
    "tables.reading": "read_table",
    "tables.writing": "write_table",
}
MODULE_OF = {
    x: f"sparsekrylov.{module}" for module in _FUNCTIONS for x in _FUNCTIONS[module].split()
}
