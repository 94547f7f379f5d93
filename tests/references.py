"""Right answers, from exact arithmetic or literal implementations."""

import sparsekrylov as sk


def chain(n, **couplings):
    """An open chain: XX=2 is 2 X_i X_i+1 on every bond, and Z=1 is Z_i on every site."""
    terms = {
        " ".join(f"{letter}{i + j}" for j, letter in enumerate(letters)): coupling
        for letters, coupling in couplings.items()
        for i in range(n - len(letters) + 1)
    }
    return sk.hamiltonian(n, terms)


MODELS = {
    "precession": chain(1, Z=1),
    "heisenberg4": chain(4, XX=1, YY=1, ZZ=1),
    "heisenberg5": chain(5, XX=1, YY=1, ZZ=1),
    "xxz4": chain(4, XX=2, YY=2, ZZ=1),
    "xxz5": chain(5, XX=2, YY=2, ZZ=1),
    "free5": chain(5, XX=2, Z=1),
    "free8": chain(8, XX=2, Z=1),
    "free10": chain(10, XX=2, Z=1),
    "chaotic5": chain(5, ZZ=20, X=-21, Z=10),
    "complex4": chain(4, XX=3, XY=1, YX=-1, ZZ=2, Z=1, X=1),
    "ferromagnet8": chain(8, XX=100, Z=1),
    "ising4": sk.ising(4),
}
ISING4_TERMS = {
    "X0 X1": 0.5684808436607272,
    "X0 X2": 0.38489335688193516,
    "X0 X3": 0.27048676196809734,
    "X1 X2": 0.25826381776426455,
    "X1 X3": 0.6566351196001362,
    "X2 X3": 0.7063777886388609,
    "Z0": 0.5,
    "Z1": 0.5,
    "Z2": 0.5,
    "Z3": 0.5,
}
GRADES = [
    ("precession", "X0", 2),
    ("precession", "Z0", 1),
    ("heisenberg4", "Z0", 23),
    ("heisenberg5", "Z0", 77),
    ("xxz5", "X2", 95),
    ("free5", "Z0", 41),
    ("free8", "Z0", 113),
    ("free8", "X0", 16),
    ("free10", "Z0", 181),
    ("chaotic5", "Z2", 513),
    ("complex4", "Z1", 241),
    ("ferromagnet8", "Z0", 113),
]
DIMENSIONS = [
    ("ising4", ["Z0"], [113]),
    ("ising4", ["Z0", "Z1"], [57, 57]),
    ("ising4", ["Z0", "Z1", "Z2", "Z3"], [29, 29, 29, 29]),
    ("ising4", ["Z0", "Z0"], [113, 0]),
    ("ising4", ["Z0", "X0"], [113, 128]),
    ("xxz4", ["Z0", "Z1", "Z2", "Z3"], [11, 10, 10, 1]),
]
OBSERVABILITIES = [
    ("ising4", ["Z0"], 20, 30, 12.055928448824202),
    ("ising4", ["Z0"], 36, 120, 12.710373207380277),
    ("ising4", ["Z0", "Z1", "Z2", "Z3"], 20, 30, 62.590557299320295),
    ("ising4", ["Z0", "Z1", "Z2", "Z3"], 36, 120, 99.88169687648514),
    ("xxz4", ["Z0", "Z1", "Z2", "Z3"], 20, 30, 24.6401565884777),
    ("xxz4", ["Z0", "Z1", "Z2", "Z3"], 36, 120, 27.672696969758842),
]
