"""The trainable Chebyshev map of sQUlearn's digits example."""

from itertools import cycle
from math import ceil

from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

from pqk.circuits.feature_map import FEATURE_VECTOR, WEIGHT_VECTOR, FeatureMap
from pqk.errors import PQKError

MOST_DEFAULT_QUBITS = 8
FEWEST_DEFAULT_LAYERS = 3


class ChebyshevMap(FeatureMap):
    """Layers of RX(w arccos x) and weighted entanglers, between two layers of RY(w).

    Features are dealt to the RX gates in turn, and weights are consumed in gate order. Left at
    None, `qubits` is one a feature up to 8, and `layers` is 3 or as many as the features need.
    `arccos` takes features in [-1, 1]; `arctan` takes any value.
    """

    depth_parameter = "layers"

    def __init__(
        self,
        qubits: int | None = None,
        layers: int | None = None,
        closed: bool = True,
        entangler: str = "crz",
        nonlinearity: str = "arccos",
    ) -> None:
        self.qubits = qubits
        self.layers = layers
        self.closed = closed
        self.entangler = entangler
        self.nonlinearity = nonlinearity

    def build(self, n_features: int) -> QuantumCircuit:
        self._require_choice("entangler", ("crz", "rzz"))
        self._require_choice("nonlinearity", ("arccos", "arctan"))
        qubits, layers = self._size(n_features)
        bonds = self._bonds(qubits)
        features = cycle(
            [getattr(x, self.nonlinearity)() for x in ParameterVector(FEATURE_VECTOR, n_features)]
        )
        weights = iter(ParameterVector(WEIGHT_VECTOR, 2 * qubits + layers * (qubits + len(bonds))))
        circuit = QuantumCircuit(qubits)
        for qubit in range(qubits):
            circuit.ry(next(weights), qubit)
        for _ in range(layers):
            for qubit in range(qubits):
                circuit.rx(next(weights) * next(features), qubit)
            for bond in bonds:
                getattr(circuit, self.entangler)(next(weights), *bond)
        for qubit in range(qubits):
            circuit.ry(next(weights), qubit)
        return circuit

    def _size(self, n_features: int) -> tuple[int, int]:
        for name in ("qubits", "layers"):
            if getattr(self, name) is not None:
                self._require_count(name)
        qubits = self.qubits or min(n_features, MOST_DEFAULT_QUBITS)
        layers = self.layers or max(FEWEST_DEFAULT_LAYERS, ceil(n_features / qubits))
        if n_features > qubits * layers:
            raise PQKError(
                f"{n_features} features do not fit a Chebyshev map of {qubits} qubits and "
                f"{layers} layers, which has {qubits * layers} places. Add qubits or layers, "
                "or reduce the features."
            )
        return qubits, layers

    def _bonds(self, qubits: int) -> list[tuple[int, int]]:
        starts = range(qubits if self.closed and qubits > 2 else qubits - 1)
        return [(start, (start + 1) % qubits) for start in (*starts[::2], *starts[1::2])]
