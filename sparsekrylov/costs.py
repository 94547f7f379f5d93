"""What a job costs, and the speeds of the machine from which every estimate is made.

The speeds were measured on two cores of a server. They rank the methods, and give `plan` the time
to a factor of about 3, as scaling_studies/benchmarks/estimates.py shows.
"""

from dataclasses import dataclass, replace

FLOPS = 8e10  # of a dense product in double precision

# Operators and states. Each is in seconds, for the unit that its comment names.
CALL = 2e-5  # a few small NumPy calls in a row
ARRAY_PASS = 1e-8  # an entry of a large complex array, in one NumPy expression
COMPLEX_EXPONENTIAL = 4e-8  # one of them
EIGH = 8e-11  # D^3 of a real symmetric matrix, with its eigenvectors
EIGH_ENTRY = 6e-8  # and D^2 of any matrix, which is most of the time up to 9 qubits
UNITARY_EIG = 7e-10  # D^3 of a unitary matrix, with its eigenvectors
JACOBI_EIGENVALUE = 2e-8  # D^2 of a Jacobi matrix, for its eigenvalues
JACOBI_EIGENVECTOR = 3e-9  # and for its eigenvectors, given those
CHAIN_HOP = 1e-9  # a site of the Lanczos chain, in one term of a Chebyshev series
ROTATION = 4e-10  # one node of a spectral measure, for one Lanczos coefficient
GRAM_SCHMIDT = 1e-10  # a byte of stored vectors, for each new vector
MATRIX_ELEMENT = 1.2e-7  # an element in the eigenbasis, tested and sorted by its frequency
BASIS_ENTRY = 6e-8  # an entry of a basis operator, assembled from its frequency components
BINNING = 2e-9  # an element in the eigenbasis, added to its frequency bin
BIN = 5e-8  # a frequency bin, for each pair of tiles
HARMONIC = 1e-9  # a frequency bin at one time
STATE_AMPLITUDE = 3e-9  # an amplitude of a state, in a product with H and its Chebyshev series
STATE_TERM = 1e-10  # and more for each Pauli string that acts on it; twice that for a matrix entry
READING_ENTRY = 1.5e-7  # an entry of a sparse H, when it is checked and its Pauli strings are found
EXPM_ENTRY = 5e-9  # an entry of an operator, in one product inside `expm_multiply`
EXPM_TERM = 6e-11  # and more for each entry in a row of H
COMMUTATOR_ENTRY = 1.6e-9  # an entry of an operator, in one term of a Chebyshev series in [H, .]
COMMUTATOR_TERM = 5e-11  # and more for each entry in a row of H; half as much again if H is complex
COMMUTATOR_LONG_ROW = 1.5e-10  # and more for each one past the first few, as in a dense H
LANCZOS_ENTRY = 2e-9  # and more in a step of a short Lanczos recurrence
RESIDUE_ENTRY = 1.2e-9  # an entry of an operator, in one product modulo a prime
RESIDUE_TERM = 4e-11  # and more for each entry in a row of H
BERLEKAMP_MASSEY = 3e-10  # a coefficient of the recurrence, for each new moment
SPARSE_PRODUCT = 4e-9  # a complex multiplication in SciPy's sparse-times-dense products
SNAPSHOT_SPAN = 5e-5  # an amplitude of a state, for the chance that its snapshots are needed

# Pauli strings
STRING_TRIAL = 2e-2  # the first steps, from which the cost of the others is estimated
STRING_PACKET_TRIAL = 0.3  # the same, with the search for the steps that a wave packet needs
STRING_STEP = 3e-4  # any step on lists of strings
STRING_PRODUCT = 1.1e-8  # the product of a term and a string, added to a hash table
STRING_WORD = 3.5e-9  # and more for each word of its key
STRING_IMAGE = 8e-9  # and for each element of the point group of a square or cubic lattice
STRING_ENTRY = 4e-9  # an entry of i [H, .] that is stored as a matrix between strings
STRING_COLUMN = 1e-5  # a string, when it is numbered and its column of that matrix is made
NEW_STRING = 3e-6  # a string that a growing operator gains, with its share of that step
DENSE_STRING_TERM = 2.5e-10  # a term on one string of a dense vector

# Reservoirs and their capacity
SMALL_STEP = 2e-6  # a step of a reservoir whose linear maps fit in the cache
EVOLVED_ENTRY = 2e-8  # an entry of an evolved observable, turned into a row of the feature maps
TILE_PRODUCT = 1.5e-5  # the calls for one product on a pair of tiles, in one step
SMALL_PRODUCTS = 1e-5  # the calls for P S P^T, however small the matrices
FEATURE_SET = 3e-4  # the calls that turn a state's moments into the capacity at one V
MOMENT_PRODUCT = 1e-10  # and a multiplication in them
COVARIANCE_ENTRY = 4e-11  # an entry of the features' covariance, for each step of a run
JACKKNIFE = 3e-9  # the cube of the number of features, for all diagonalisations of a jackknife
TARGET_VALUE = 5e-10  # one target of a regression at one step
TARGET_FEATURE = 2e-11  # and more for each feature

# Open systems
LINDBLAD_ENTRY = 1.5e-9  # an entry of an operator, in one product with a Lindbladian
LINDBLAD_TERM = 1.2e-10  # and more for each entry in a row of H and of the jumps
LINDBLAD_CACHED = 0.6  # the share of that time up to 6 qubits, where operators stay in the cache
MAP_CALL = 1e-3  # building the user's circuit or channel for one input, and reading it
MAP_ENTRY = 3e-10  # an entry of a reservoir's linear maps, in one step
RESIDUE_ELIMINATION = 4e-10  # an entry of a stored row, in eliminating one vector modulo a prime

# Entropy
EIGENVALUES = 5e-11  # D^3 of a real symmetric matrix, without its eigenvectors
UNITARY_PHASES = 3e-10  # D^3 of a complex unitary matrix, without its eigenvectors
GATE_AMPLITUDE = 3e-10  # an amplitude under one gate
EIGENPHASE = 1e-9  # one that is known from a formula, added to the pseudo-entropy

# Studies
STUDY_PIECE = 2e-3  # seconds: the least that one call of a measure takes, with storing it
STUDY_PIECE_BYTES = 3000  # a piece's labels and result, held until the run ends
STUDY_VALUE_BYTES = 100  # a stored value with its error, in the copies that a merge makes
WORKER_BYTES = 3e8  # a worker process that has loaded the libraries and holds nothing else


@dataclass(frozen=True)
class Cost:
    """Rough seconds on two cores, and peak bytes.

    `auto` runs a `fallback` only if nothing else fits, and never a method that is not `unasked`.
    `advice` is added to the message when the job does not fit. `risk` is the seconds that a
    few inputs would add, times their chance: it counts only in the choice of a method. `spare` is
    the part of the bytes that the job may do without: it then checks its memory as it goes, and
    `auto` runs it only if no method is sure to fit.
    """

    seconds: float
    bytes: float
    fallback: bool = False
    advice: str = ""
    unasked: bool = True
    risk: float = 0.0
    spare: float = 0.0

    @property
    def least_bytes(self) -> float:
        return self.bytes - self.spare

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.seconds + other.seconds,
            self.bytes + other.bytes,
            self.fallback or other.fallback,
            self.advice or other.advice,
            self.unasked and other.unasked,
            self.risk + other.risk,
            self.spare + other.spare,
        )

    def after(self, other: "Cost") -> "Cost":
        """Two jobs in turn, the second reusing the memory of the first."""
        most, least = max(self.bytes, other.bytes), max(self.least_bytes, other.least_bytes)
        return replace(self + other, bytes=most, spare=most - least if most > least else 0.0)
