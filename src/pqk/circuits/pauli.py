"""Qiskit's Pauli feature maps, of which the ZZ map is the best known."""

import re
from collections.abc import Sequence

from qiskit import QuantumCircuit
from qiskit.circuit.library import pauli_feature_map

from pqk.circuits.feature_map import FEATURE_VECTOR, FeatureMap
from pqk.errors import PQKError

ENTANGLEMENTS = ("pairwise", "linear", "reverse_linear", "circular", "sca", "full")


class PauliMap(FeatureMap):
    """Qiskit's `pauli_feature_map` on a qubit a feature; `paulis=["Z"]` is its Z map."""

    depth_parameter = "reps"

    def __init__(
        self, paulis: Sequence[str] = ("Z", "ZZ"), reps: int = 2, entanglement: str = "pairwise"
    ) -> None:
        self.paulis = paulis
        self.reps = reps
        self.entanglement = entanglement

    def build(self, n_features: int) -> QuantumCircuit:
        self._require_count("reps")
        self._require_choice("entanglement", ENTANGLEMENTS)
        terms = [self.paulis] if isinstance(self.paulis, str) else list(self.paulis)
        if not terms or not all(re.fullmatch("I*[XYZ][IXYZ]*", str(term)) for term in terms):
            raise PQKError(f"The circuit's paulis are {terms}; give strings such as Z, ZZ or XY.")
        fitting = [term for term in terms if len(term) <= n_features]
        if not fitting:
            raise PQKError(f"None of the paulis {terms} fits on {n_features} feature(s).")
        if self.entanglement == "pairwise" and max(map(len, fitting)) > 2:
            raise PQKError(
                f"The paulis {terms} span more than two qubits, which pairwise entanglement "
                "cannot place. Choose another, such as linear."
            )
        return pauli_feature_map(
            n_features,
            reps=self.reps,
            entanglement=self.entanglement,
            paulis=fitting,
            parameter_prefix=FEATURE_VECTOR,
        )


class ZZMap(PauliMap):
    """Qiskit's `zz_feature_map`: phases 2 x_i on qubits and 2 (pi - x_i)(pi - x_j) on pairs."""

    paulis = ("Z", "ZZ")

    def __init__(self, reps: int = 2, entanglement: str = "pairwise") -> None:
        self.reps = reps
        self.entanglement = entanglement
