# The public names. Each loads its module on first use.

from . import plots
from .capacity.of_reservoir.ipc import reservoir_ipc
from .capacity.of_states.ipc import ipc
from .capacity.predictor.krylov_capacity import best_clock_cycle, best_observables, krylov_capacity
from .circuits.circuit import Circuit
from .dynamics.between_sectors import between_sectors
from .dynamics.floquet import Floquet
from .dynamics.input_map import InputMap
from .dynamics.kicked import kicked_ising
from .dynamics.lindblad import Lindblad
from .dynamics.propagator import Propagator
from .dynamics.system import System
from .engines.chooser import plan
from .entropy.comparison import analyse_feature_maps, compare_feature_maps
from .entropy.data import minmax_scale
from .entropy.diagnostics import eigenvector_entries, fourier_spectrum
from .entropy.expressibility import entangling_capability, expressibility
from .entropy.features import (
    encode,
    feature_entropy,
    fidelity_kernel,
    kernel_concentration,
    simplex_entropy,
)
from .entropy.pseudo import pseudo_entropy, pseudo_entropy_distance
from .entropy.states import layer_entropies, transition_entropy, von_neumann_entropy
from .krylov.arnoldi import arnoldi_coefficients
from .krylov.complexity import krylov_complexity, spread_complexity
from .krylov.evolution import autocorrelation, correlation, evolve, iter_evolve
from .krylov.growth import growth_rate
from .krylov.lanczos import lanczos_coefficients
from .krylov.level_statistics import level_spacing_ratio
from .krylov.observability import observability
from .krylov.spaces import krylov_basis, krylov_dimensions, krylov_grade
from .krylov.spectral_function import moments, spectral_function
from .krylov.timescales import heisenberg_time, zeno_time
from .operators.algebra import fidelity, partial_trace
from .operators.fermions import complex_syk, majorana, syk
from .operators.files import load_matrix
from .operators.models import hamiltonian, ising, mixed_field_ising, pxp, xxz
from .operators.pauli_sum import Lattice, PauliSum
from .operators.text import pauli_strings
from .progress import show_progress
from .reports.fits import Fit
from .reports.report import Report, report_study
from .reservoir.inputs import Scaling
from .reservoir.readout import Readout, delay_line, train_readout
from .reservoir.reservoir import Reservoir
from .reservoir.tasks import (
    Task,
    mackey_glass,
    memory_task,
    narma_task,
    parity_task,
    prediction_task,
)
from .reservoir.transformer import ReservoirTransformer
from .result import (
    Arnoldi,
    Capacity,
    Complexity,
    Count,
    InexactWarning,
    Lanczos,
    Observability,
    Prediction,
    RecordedCapacity,
    ReservoirCapacity,
    Result,
    Selection,
    SpacingRatio,
)
from .studies.run import StudyWarning, plan_study, run_study
from .studies.store import load_study, save_study
from .tables import Table, TableWarning, read_table, write_table

__version__: str
__all__ = [
    "Arnoldi",
    "Capacity",
    "Circuit",
    "Complexity",
    "Count",
    "Fit",
    "Floquet",
    "InexactWarning",
    "InputMap",
    "Lanczos",
    "Lattice",
    "Lindblad",
    "Observability",
    "PauliSum",
    "Prediction",
    "Propagator",
    "Readout",
    "RecordedCapacity",
    "Report",
    "Reservoir",
    "ReservoirCapacity",
    "ReservoirTransformer",
    "Result",
    "Scaling",
    "Selection",
    "SpacingRatio",
    "StudyWarning",
    "System",
    "Table",
    "TableWarning",
    "Task",
    "analyse_feature_maps",
    "arnoldi_coefficients",
    "autocorrelation",
    "best_clock_cycle",
    "best_observables",
    "between_sectors",
    "compare_feature_maps",
    "complex_syk",
    "correlation",
    "delay_line",
    "eigenvector_entries",
    "encode",
    "entangling_capability",
    "evolve",
    "expressibility",
    "feature_entropy",
    "fidelity",
    "fidelity_kernel",
    "fourier_spectrum",
    "growth_rate",
    "hamiltonian",
    "heisenberg_time",
    "ipc",
    "ising",
    "iter_evolve",
    "kernel_concentration",
    "kicked_ising",
    "krylov_basis",
    "krylov_capacity",
    "krylov_complexity",
    "krylov_dimensions",
    "krylov_grade",
    "lanczos_coefficients",
    "layer_entropies",
    "level_spacing_ratio",
    "load_matrix",
    "load_study",
    "mackey_glass",
    "majorana",
    "memory_task",
    "minmax_scale",
    "mixed_field_ising",
    "moments",
    "narma_task",
    "observability",
    "parity_task",
    "partial_trace",
    "pauli_strings",
    "plan",
    "plan_study",
    "plots",
    "prediction_task",
    "pseudo_entropy",
    "pseudo_entropy_distance",
    "pxp",
    "read_table",
    "report_study",
    "reservoir_ipc",
    "run_study",
    "save_study",
    "show_progress",
    "simplex_entropy",
    "spectral_function",
    "spread_complexity",
    "syk",
    "train_readout",
    "transition_entropy",
    "von_neumann_entropy",
    "write_table",
    "xxz",
    "zeno_time",
]
