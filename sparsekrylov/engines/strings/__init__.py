"""Operator growth on Pauli strings, for any number of qubits and for infinite lattices.

H and O are mappings from strings, such as ((0, "Z"), (1, "Z")), to real coefficients. Sites that
are integers make a finite system. Sites that are tuples of 1 to 3 integers make an infinite
lattice, on which H is summed over all translations, and O too if `summed` is set.
"""
