"""An assignment takes effect or raises."""

import copy
import pickle

import numpy as np
import pytest

import sparsekrylov as sk

Z = np.diag([1.0, -1.0])
OBJECTS = {
    "System": (lambda: sk.System(Z), ["H", "memory_limit", "basis"]),
    "System of a System": (lambda: sk.System(sk.System(Z)), ["H", "memory_limit"]),
    "Floquet": (lambda: sk.Floquet(Z), ["U", "unitary"]),
    "Lindblad": (lambda: sk.Lindblad(Z, decay=1), ["decay", "jumps"]),
    "Propagator": (lambda: sk.Propagator(Z, 1), ["H", "t"]),
    "Circuit": (lambda: sk.Circuit(2, [[("H", 1)]]), ["qubits", "global_phase"]),
    "PauliSum": (lambda: sk.PauliSum(2, {"Z0": 1}), ["strings", "n"]),
    "Reservoir": (lambda: sk.Reservoir(sk.ising(2), "Z0", 1, 1), ["T", "noise"]),
}


@pytest.mark.parametrize("kind", OBJECTS)
def test_settings_are_fixed_also_in_copies(kind):
    build, names = OBJECTS[kind]
    for each in (build(), copy.deepcopy(build()), pickle.loads(pickle.dumps(build()))):
        for name in names:
            with pytest.raises(AttributeError, match=f"cannot set {name}.*Build another"):
                setattr(each, name, 1)


def test_the_phase_of_a_circuit_takes_effect():
    circuit = sk.Circuit(1, [[("Z", 0)]])
    circuit.phase = np.pi / 2
    np.testing.assert_allclose(circuit.matrix(), 1j * Z, atol=1e-15)
