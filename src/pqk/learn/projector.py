"""The scikit-learn transformer from rows to projections."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import _check_feature_names_in, check_is_fitted

from pqk.arrays import Floats
from pqk.backends.exact import ExactBackend
from pqk.backends.protocol import Backend, Plan, Projections, RowOrigin, Runner
from pqk.circuits import ChebyshevMap, FeatureMap
from pqk.circuits.encoding import Encoding, Selection, encode
from pqk.circuits.observables import Observables, list_observables
from pqk.errors import PQKError
from pqk.learn.validation import checked_rows


class QuantumProjector(TransformerMixin, BaseEstimator):
    """Encode each row in a circuit and return its qubits' Pauli expectation values.

    Parameters
    ----------
    circuit : a map from `pqk.circuits`, or a parameterised `QuantumCircuit`
        The default is a Chebyshev map, sized at fit, that takes any real value.
    features, weights : parameters, their names, or the name of their vector
        Which parameters take the columns, in this order, and which are weights. Given one, the
        other is the rest. Given neither, all take columns, in natural order of their names.
        `weights` may be a mapping to values.
    weight_values : array
        The weights' values; otherwise they are drawn from [0, 1) with `random_state`.
    bandwidth : float
        Every feature is multiplied by this before it enters the circuit.
    measurement : str
        The Paulis to measure. Columns come in X, Y and Z blocks, qubit 0 first.
    qubits : sequence of int
        The qubits to measure; all by default.
    correlators : sequence of str
        Two-qubit Paulis such as "ZZ", measured on neighbours and appended as further blocks.
    backend : a backend from `pqk.backends`
        Exact simulation by default.
    """

    def __init__(
        self,
        circuit: FeatureMap | QuantumCircuit | None = None,
        *,
        features: Selection | None = None,
        weights: Selection | Mapping[Parameter | str, float] | None = None,
        weight_values: ArrayLike | None = None,
        bandwidth: float = 1.0,
        measurement: str = "XYZ",
        qubits: Sequence[int] | None = None,
        correlators: Sequence[str] = (),
        backend: Backend | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.circuit = circuit
        self.features = features
        self.weights = weights
        self.weight_values = weight_values
        self.bandwidth = bandwidth
        self.measurement = measurement
        self.qubits = qubits
        self.correlators = correlators
        self.backend = backend
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Size the circuit for X's columns. Nothing is learned from X's values, or projected."""
        if not isinstance(self.bandwidth, Real) or not 0 < float(self.bandwidth) < np.inf:
            raise PQKError(f"The bandwidth must be a number above 0, not {self.bandwidth!r}.")
        if self.backend is not None and not hasattr(self.backend, "prepare"):
            raise PQKError(
                f"The backend is {self.backend!r}; give one from pqk.backends, such as "
                "ExactBackend()."
            )
        n_features = checked_rows(self, X, reset=True).shape[1]
        circuit = ChebyshevMap(nonlinearity="arctan") if self.circuit is None else self.circuit
        encoding = encode(circuit, n_features, self.features, self.weights, self.random_state)
        if self.weight_values is not None:
            encoding = encoding.with_weights(self.weight_values)
        self.encoding_: Encoding = encoding
        self.observables_: Observables = list_observables(
            encoding.circuit.num_qubits, self.measurement, self.qubits, self.correlators
        )
        self.backend_: Backend = ExactBackend() if self.backend is None else self.backend
        self.runner_: Runner = self.backend_.prepare(encoding, self.observables_)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        return self.project(X).values

    def project(self, X: ArrayLike, origin: RowOrigin | None = None) -> Projections:
        """Like `transform`, but with the values' standard errors and provenance."""
        rows = self.circuit_inputs(X)
        return self.runner_.project(rows, origin)

    def plan(self, X: ArrayLike, origin: RowOrigin | None = None) -> Plan:
        """Say how X would be projected and at what cost, without projecting it."""
        rows = self.circuit_inputs(X)
        return self.runner_.plan(rows, origin)

    def circuit_inputs(self, X: ArrayLike) -> Floats:
        """X, checked and scaled, as the circuit's feature parameters receive it."""
        check_is_fitted(self, "runner_")
        rows = checked_rows(self, X, reset=False)
        return rows if self.bandwidth == 1 else rows * self.bandwidth

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self, "runner_")
        _check_feature_names_in(self, input_features, generate_names=False)
        return np.array([observable.name for observable in self.observables_], dtype=np.object_)
