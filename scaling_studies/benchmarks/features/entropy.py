"""Circuits, feature maps and their entropies."""

from functools import partial

import numpy as np
from plain import entropy as plain

import sparsekrylov as sk
from features import CHEAPER, Row, array, labelled, once, reals, unitary

COLUMNS = ["re_S", "von_neumann", "re_transition", "meyer_wallach", "kernel_mean"]
ACCURACIES = ["accuracy", "rbf_accuracy"]


def layers(n, depth, angles):
    """Each layer has RY and RZ on every site, and a ladder of CNOTs."""
    turns = iter(angles)
    return [
        [(name, i, next(turns)) for name in ("RY", "RZ") for i in range(n)]
        + [("CNOT", [i, i + 1]) for i in range(n - 1)]
        for _ in range(depth)
    ]


def circuit(n):
    return n, layers(n, 10, reals(20 * n) / 4)


def sampled(function):
    return lambda n, ansatz, *x: function(lambda angles: sk.Circuit(n, ansatz(angles)), *x)


def reuploading(n):
    """The input is the first angle of each of five layers."""
    fixed = reals(10 * n).tolist()
    return n, lambda x: layers(n, 5, [a if k % (2 * n) else x for k, a in enumerate(fixed)]), 5


def density_matrix(n):
    A = array(2**n, 8)
    return A @ A.conj().T / np.vdot(A, A).real


def by_column(moduli):
    return np.sort((moduli**4).sum(axis=0))


def of_rows(feature_map, *functions):
    return once(lambda n: (reals(100, n), feature_map), *functions)


def comparison(labels):
    columns = COLUMNS + ACCURACIES * labels
    return once(
        lambda n: labelled(100, n) if labels else (reals(100, n), None),
        lambda X, y: sk.compare_feature_maps(X, y, "iqp"),
        plain.compare_iqp,
        np.array([0.15 if name in ACCURACIES else 1e-8 for name in columns]),
        read=lambda table: table.loc["iqp", columns].to_numpy(float),
        read_plain=lambda x: np.array([x[0][name] for name in columns]),
    )


ROWS = {
    "`pseudo_entropy`, `Propagator`": Row(
        lambda n, H, O: (H, 0.7),
        lambda H, t: sk.pseudo_entropy(sk.Propagator(H, t)),
        plain.propagator_entropy,
        large=CHEAPER,
    ),
    "`pseudo_entropy`, matrix": Row(
        lambda n, H, O: (sk.Propagator(H, 0.7).matrix(),),
        sk.pseudo_entropy,
        plain.pseudo_entropy,
        large=(),
    ),
    "`pseudo_entropy`, `Circuit`": once(
        circuit,
        lambda *x: sk.pseudo_entropy(sk.Circuit(*x)),
        lambda *x: plain.pseudo_entropy(plain.circuit_matrix(*x)),
        large=(),
    ),
    "`pseudo_entropy_distance`": once(
        lambda n: tuple(unitary(2, 2**n)), sk.pseudo_entropy_distance, plain.distance, large=()
    ),
    "`eigenvector_entries`": once(
        lambda n: (unitary(2**n),),
        sk.eigenvector_entries,
        plain.eigenvector_entries,
        large=(),
        read=by_column,
        read_plain=by_column,
    ),
    "`von_neumann_entropy`, vector": once(
        lambda n: (array(2**n), range(n // 2)), sk.von_neumann_entropy, plain.von_neumann_entropy
    ),
    "`von_neumann_entropy`, part of a matrix": once(
        lambda n: (density_matrix(n), range(n // 2)), sk.von_neumann_entropy, plain.entropy_of_part
    ),
    "`transition_entropy`": once(
        lambda n: (*array(2, 2**n), range(n // 2)), sk.transition_entropy, plain.transition_entropy
    ),
    "`Circuit.state`": once(
        circuit, lambda *x: sk.Circuit(*x).state(), lambda *x: plain.states_of(*x)[:, 0]
    ),
    "`Circuit.matrix`": once(
        circuit, lambda *x: sk.Circuit(*x).matrix(), plain.circuit_matrix, large=()
    ),
    "`layer_entropies`": once(
        circuit, lambda *x: sk.layer_entropies(sk.Circuit(*x)), plain.layer_entropies, 1e-6
    ),
    "`expressibility`, 250 pairs": once(
        lambda n: (n, partial(layers, n, 2), 4 * n, 250, 2**n),
        sampled(lambda *x: sk.expressibility(*x).value),
        plain.expressibility,
    ),
    "`entangling_capability`, 500 states": once(
        lambda n: (n, partial(layers, n, 2), 4 * n, 500),
        sampled(lambda *x: sk.entangling_capability(*x).value),
        plain.entangling_capability,
    ),
    "`fourier_spectrum`": once(
        reuploading,
        sampled(lambda function, _: sk.fourier_spectrum(function)),
        plain.fourier_spectrum,
        read=lambda x: x[1][x[0] >= 0][:3],
        read_plain=lambda x: x[:3],
    ),
    "`encode`, Angle, and its state": once(
        lambda n: (reals(n), "angle"), lambda *x: sk.encode(*x).state(), plain.angle_state
    ),
    "`feature_entropy`, IQP, 100 rows": of_rows("iqp", sk.feature_entropy, plain.iqp_entropy),
    "`feature_entropy`, Angle": of_rows("angle", sk.feature_entropy, plain.angle_entropy),
    "`fidelity_kernel`, IQP, 100 rows": of_rows("iqp", sk.fidelity_kernel, plain.iqp_kernel),
    "`fidelity_kernel`, Angle": of_rows("angle", sk.fidelity_kernel, plain.angle_kernel),
    "`fidelity_kernel`, Amplitude": of_rows(
        "amplitude", sk.fidelity_kernel, plain.amplitude_kernel
    ),
    "`kernel_concentration`, 100 n rows": once(
        lambda n: (plain.amplitude_kernel(reals(100 * n, n), None),),
        sk.kernel_concentration,
        plain.kernel_concentration,
    ),
    "`simplex_entropy`": once(
        lambda n: (reals(2000, n),), sk.simplex_entropy, plain.simplex_entropy
    ),
    "`minmax_scale`": once(lambda n: (reals(2000, n),), sk.minmax_scale, plain.minmax_scale),
    "`analyse_feature_maps`, `compare_feature_maps`": comparison(labels=False),
    "The same with labels": comparison(labels=True),
}
