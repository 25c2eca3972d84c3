"""What the built-in maps have in common."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from numbers import Integral
from typing import ClassVar

from qiskit import QuantumCircuit
from sklearn.base import BaseEstimator

from pqk.errors import PQKError, check_choice

FEATURE_VECTOR = "x"
WEIGHT_VECTOR = "w"


class FeatureMap(BaseEstimator, ABC):
    """A family of circuits, sized when the number of features is known.

    Maps are scikit-learn estimators only so that `set_params(circuit__reps=4)` reaches them.
    """

    depth_parameter: ClassVar[str]

    @abstractmethod
    def build(self, n_features: int) -> QuantumCircuit:
        """Return the circuit, with features in the vector `x` and any weights in `w`."""

    def _require_count(self, name: str) -> None:
        value = getattr(self, name)
        if not isinstance(value, Integral) or int(value) < 1:
            raise PQKError(f"The circuit's {name} must be a whole number from 1 up, not {value!r}.")

    def _require_choice(self, name: str, choices: Collection[str]) -> None:
        check_choice(f"The circuit's {name}", getattr(self, name), choices)
