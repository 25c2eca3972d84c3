"""Exact projections, by the cheapest method that the circuit and the rows allow."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pqk.arrays import Floats, distinct_rows
from pqk.backends.protocol import Projections, RowOrigin
from pqk.circuits.encoding import Encoding
from pqk.circuits.observables import Observables
from pqk.errors import TooCostlyError
from pqk.simulate.gates import PAULIS, Rotation
from pqk.simulate.lowering import lower


@dataclass(frozen=True)
class ExactBackend:
    name: ClassVar[str] = "exact"
    simulated: ClassVar[bool] = True

    memory_mb: int = 2048
    mps_tolerance: float = 1e-10

    def prepare(self, encoding: Encoding, observables: Observables) -> "ExactRunner":
        return ExactRunner(encoding, observables)


@dataclass(frozen=True)
class ExactPlan:
    rows: int

    def as_dict(self) -> dict[str, Any]:
        return {"rows": self.rows, "exact": True}


def _apply(matrix: Any, qubits: tuple[int, ...], state: Any) -> Any:
    axes = [1 + qubit for qubit in reversed(qubits)]
    k = len(axes)
    moved = np.tensordot(matrix.reshape((2,) * 2 * k), state, (range(k, 2 * k), axes))
    return np.moveaxis(moved, range(k), axes)


def _apply_paulis(paulis: str, qubits: tuple[int, ...], state: Any) -> Any:
    for pauli, qubit in zip(paulis, qubits, strict=True):
        state = _apply(PAULIS[pauli], (qubit,), state)
    return state


class ExactRunner:
    def __init__(self, encoding: Encoding, observables: Observables) -> None:
        weights = dict(zip(encoding.weights, encoding.weight_values, strict=True))
        self.circuit = lower(encoding.circuit, encoding.features, weights)
        self.observables = observables

    def plan(self, rows: Floats, origin: RowOrigin | None = None) -> ExactPlan:
        if self.circuit.n_qubits > 14:
            raise TooCostlyError("The statevector takes at most 14 qubits.")
        return ExactPlan(len(rows))

    def project(self, rows: Floats, origin: RowOrigin | None = None) -> Projections:
        plan = self.plan(rows)
        first, inverse = distinct_rows(rows)
        angles = self.circuit.angles.evaluate(rows[first], first)
        n = self.circuit.n_qubits
        state = np.zeros((len(first), *(2,) * n), dtype=complex)
        state[(slice(None), *(0,) * n)] = 1
        for gate in self.circuit.gates:
            if isinstance(gate, Rotation):
                half = angles[:, gate.slot].reshape(-1, *(1,) * n) / 2
                turned = _apply_paulis(gate.paulis, gate.qubits, state)
                state = np.cos(half) * state - 1j * np.sin(half) * turned
            else:
                state = _apply(gate.matrix, gate.qubits, state)
        columns = [
            (state.conj() * _apply_paulis(o.paulis, o.qubits, state)).real.sum(
                tuple(range(1, n + 1))
            )
            for o in self.observables
        ]
        return Projections(np.column_stack(columns)[inverse], provenance={"plan": plan.as_dict()})
