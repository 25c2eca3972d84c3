"""Feature maps, each defined once, as a Qiskit circuit."""

from pqk.circuits.chebyshev import ChebyshevMap
from pqk.circuits.feature_map import FeatureMap
from pqk.circuits.files import load_circuit
from pqk.circuits.heisenberg import HeisenbergMap
from pqk.circuits.pauli import PauliMap, ZZMap

__all__ = ["ChebyshevMap", "FeatureMap", "HeisenbergMap", "PauliMap", "ZZMap", "load_circuit"]
