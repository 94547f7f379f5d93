"""numba kernels. They see only checked arrays, and numba loads when the first one is used."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

Action = Callable[..., None]
PAULI_BLOCK = 16  # amplitudes that a Pauli sum moves together
_MODULES = {
    "matrix_action": "action",
    "pauli_action": "action",
    "accumulate": "action",
    "apply_pauli": "blockade",
    "obeys_blockade": "blockade",
    "reflect_spins": "blockade",
    "translate_spins": "blockade",
    "add_nodes": "jacobi",
    "chain_series": "jacobi",
    "twisted_eigenvectors": "jacobi",
    "reduce_and_square": "residues",
    "eliminate": "elimination",
    "discrepancy": "residues",
    "add_multiple": "residues",
    "LiouvillianProduct": "liouvillian",
    "into_panels": "liouvillian",
    "out_of_panels": "liouvillian",
    "LindbladProduct": "lindblad",
    "split": "runtime",
    "commute_strings": "strings",
    "move_sites": "strings",
    "represent_on_chain": "strings_symmetry",
    "represent_on_lattice": "strings_symmetry",
    "find_slots": "strings_table",
    "add_to_table": "strings_table",
    "pack_table": "strings_table",
    "matrix_step": "strings_matrix",
    "dense_step": "strings_dense",
    "one_blas_thread": "blas",
    "one_thread_if_small": "blas",
    "place_tile": "tiles",
    "sum_panels": "harmonics",
    "apply_batched_gate": "gates",
    "apply_gates": "gates",
    "multiply_bytes": "gates",
    "multiply_gates": "gates",
    "phase_factors": "phases",
    "phase_sums": "phases",
    "signed_sums": "phases",
    "drive": "reservoir",
    "step_once": "reservoir",
    "fill_targets": "reservoir",
    "overlap": "traces",
    "site_determinants": "traces",
    "partial_trace": "traces",
    "bin_moments": "harmonics",
    "sum_gaussians": "gaussians",
    "sum_harmonics": "harmonics",
    "mixing": "elements",
    "collect_elements": "elements",
    "factor_frequencies": "ranks",
    "partition_rows": "ranks",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    return globals()[name]
