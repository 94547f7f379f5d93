"""Pseudo-entropy, and the analysis of quantum feature maps."""

from sparsekrylov.entropy.comparison import analyse_feature_maps, compare_feature_maps
from sparsekrylov.entropy.diagnostics import eigenvector_entries, expressibility, fourier_spectrum
from sparsekrylov.entropy.features import (
    encode,
    feature_entropy,
    fidelity_kernel,
    kernel_concentration,
    minmax_scale,
    simplex_entropy,
)
from sparsekrylov.entropy.pseudo import pseudo_entropy, pseudo_entropy_distance
from sparsekrylov.entropy.states import layer_entropies, transition_entropy, von_neumann_entropy
from sparsekrylov.operators.circuit import Circuit
from sparsekrylov.operators.unitary import Propagator
from sparsekrylov.tables import Table, TableWarning, read_table, write_table

__all__ = [
    "Circuit",
    "Propagator",
    "Table",
    "TableWarning",
    "analyse_feature_maps",
    "compare_feature_maps",
    "eigenvector_entries",
    "encode",
    "expressibility",
    "feature_entropy",
    "fidelity_kernel",
    "fourier_spectrum",
    "kernel_concentration",
    "layer_entropies",
    "minmax_scale",
    "pseudo_entropy",
    "pseudo_entropy_distance",
    "read_table",
    "simplex_entropy",
    "transition_entropy",
    "von_neumann_entropy",
    "write_table",
]
