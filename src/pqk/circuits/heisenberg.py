"""Trotterised evolution of a Heisenberg chain whose couplings are the features."""

from numbers import Integral

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import RXXGate, RYYGate, RZZGate
from qiskit.quantum_info import random_unitary

from pqk.circuits.feature_map import FEATURE_VECTOR, FeatureMap
from pqk.errors import PQKError


class HeisenbergMap(FeatureMap):
    """d features on d + 1 qubits, each starting in a fixed random state drawn from `seed`.

    A step applies RZZ, RXX and RYY by 2 x_i / steps to bond i, even bonds before odd ones.
    Every second step runs backwards, which makes the Trotter formula symmetric.
    """

    depth_parameter = "steps"

    def __init__(self, steps: int = 6, seed: int = 42) -> None:
        self.steps = steps
        self.seed = seed

    def build(self, n_features: int) -> QuantumCircuit:
        self._require_count("steps")
        if not isinstance(self.seed, Integral) or not 0 <= int(self.seed) < 2**32:
            raise PQKError(f"The circuit's seed must be from 0 to 2^32 - 1, not {self.seed!r}.")
        circuit = QuantumCircuit(n_features + 1)
        # The legacy generator gives the starting states of IBM's tutorial.
        seeds = np.random.RandomState(self.seed).randint(0, 100, circuit.num_qubits)
        for qubit, seed in enumerate(seeds):
            circuit.unitary(random_unitary(2, seed=int(seed)), [qubit])
        angles = [2 * x / self.steps for x in ParameterVector(FEATURE_VECTOR, n_features)]
        forward = [
            (gate, bond)
            for parity in (0, 1)
            for gate in (RZZGate, RXXGate, RYYGate)
            for bond in range(parity, n_features, 2)
        ]
        for step in range(self.steps):
            for gate, bond in reversed(forward) if step % 2 else forward:
                circuit.append(gate(angles[bond]), [bond, bond + 1], copy=False)
        return circuit
