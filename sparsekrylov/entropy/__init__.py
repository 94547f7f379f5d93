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

__all__ = [
    "Circuit",
    "Propagator",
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
    "simplex_entropy",
    "transition_entropy",
    "von_neumann_entropy",
]
