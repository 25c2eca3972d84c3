"""The last resort: Aer's matrix product state, with a bound on each row's error.

A capped bond dimension gives wrong values silently, so none is set. The circuit runs in short
segments instead, and is refused as soon as a bond outgrows the limit. Aer still drops every
Schmidt value below 1e-8. Dropping k of them moves the state by at most sqrt(k) 1e-8, and a Pauli
expectation value by twice that; the bound is the sum over the circuit.
"""

from collections.abc import Iterator
from functools import cache, cached_property
from math import cos, sin, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit import QuantumCircuit
from qiskit.circuit.library import UnitaryGate
from qiskit.quantum_info import Pauli

from pqk.arrays import Floats
from pqk.circuits.observables import Observables
from pqk.errors import TooCostlyError
from pqk.parallel import thread_count
from pqk.simulate.cones import felt_gates
from pqk.simulate.fusion import Block, fuse, narrowed
from pqk.simulate.gates import Lowered, Matrix, Rotation
from pqk.simulate.limits import Limits

DROPPED_BELOW = 1e-8
MOST_BONDS_A_SEGMENT = 32
SECONDS_A_GATE = 2e-4
SWAP = np.eye(4, dtype=complex)[[0, 2, 1, 3]]

# A matrix on one qubit or on two neighbours.
LocalGate = tuple[Matrix, tuple[int, ...]]


class MatrixProductState:
    """A `Method` whose `run` refuses a row unless its error bound is within the tolerance."""

    name = "matrix product state"

    def __init__(self, circuit: Lowered, observables: Observables, limits: Limits) -> None:
        self._circuit, self._observables, self._limits = circuit, observables, limits
        self.seconds = SECONDS_A_GATE * (circuit.n_qubits + len(circuit.gates))
        self.memory = circuit.n_qubits * 2 * 16 * (2 * limits.mps_max_bond) ** 2
        self._last: tuple[bytes, Floats] | None = None

    def accepts(self, angles: Floats) -> NDArray[np.bool_]:
        return np.ones(len(angles), dtype=bool)

    def try_hardest_row(self, angles: Floats) -> None:
        """Refuse now what would most likely be refused later. The work is kept for `run`."""
        slots = [g.slot for g in self._circuit.gates if isinstance(g, Rotation) and g.qubits[1:]]
        weights = np.bincount(slots, minlength=angles.shape[1])
        row = angles[np.argmax(np.abs(np.sin(angles)) @ weights)]
        self._last = row.tobytes(), self._run_row(row)

    def run(self, angles: Floats) -> Floats:
        return np.array([self._run_row(row) for row in angles])

    @cached_property
    def _blocks(self) -> list[Block]:
        if not self._limits.mps_tolerance:
            raise self._refusal("is turned off by mps_tolerance=0")
        if self.memory > self._limits.memory:
            raise self._refusal("would not fit in that memory either")
        gates = felt_gates(self._circuit.gates, self._observables, self._circuit.n_qubits)
        fused = fuse(narrowed(gates, 2), self._observables, bloch_reads=False)
        if any(len(block.qubits) > 2 for block in fused.blocks):
            raise self._refusal("takes no matrix on more than two qubits")
        starts = [Block("dense", (qubit,), gates) for qubit, gates in fused.starts.items()]
        return [block for block in (*starts, *fused.blocks) if block.gates]

    def _run_row(self, angles: Floats) -> Floats:
        if (last := self._last) and last[0] == angles.tobytes():
            return last[1]
        # A correlator may be the product of two parts' values, whose errors add.
        tolerance = self._limits.mps_tolerance / 2
        state, error = None, 0.0
        dimensions = [1] * (self._circuit.n_qubits + 1)  # entry q is the bond left of qubit q
        for segment in _segments(self._local_gates(angles)):
            state = self._simulate(state, segment, ())["state"]
            for bond in (max(qubits) for _, qubits in segment if len(qubits) == 2):
                left, before, right = dimensions[bond - 1 : bond + 2]
                dimensions[bond] = len(state[1][bond - 1])
                dropped = min(2 * left, 4 * before, 2 * right) - dimensions[bond]
                error += 2 * sqrt(max(dropped, 0)) * DROPPED_BELOW
            if max(dimensions) > self._limits.mps_max_bond:
                raise self._refusal(f"outgrows mps_max_bond={self._limits.mps_max_bond}")
            if error > tolerance:
                raise self._refusal(
                    f"cannot be shown to be within mps_tolerance={self._limits.mps_tolerance:g}"
                )
        saved = self._simulate(state, [], self._observables)
        densities = [np.asarray(saved[str(o.qubits)]) for o in self._observables]
        if not all(abs(np.trace(density) - 1) <= tolerance for density in densities):
            raise self._refusal("loses its norm in Aer")
        pairs = zip(self._observables, densities, strict=True)
        return np.array([np.vdot(_pauli_matrix(o.paulis), density).real for o, density in pairs])

    def _local_gates(self, angles: Floats) -> Iterator[LocalGate]:
        for block in self._blocks:
            low, high = min(block.qubits), max(block.qubits)
            swaps = [(SWAP, (qubit - 1, qubit)) for qubit in range(high, low + 1, -1)]
            yield from swaps
            yield _block_matrix(block, angles), tuple(min(q, low + 1) for q in block.qubits)
            yield from reversed(swaps)

    def _simulate(self, state: Any, gates: list[LocalGate], observables: Observables) -> Any:
        from qiskit_aer import AerSimulator

        circuit = QuantumCircuit(self._circuit.n_qubits)
        if state is not None:
            circuit.set_matrix_product_state(state)
        for matrix, qubits in gates:
            circuit.append(UnitaryGate(matrix, check_input=False), qubits, copy=False)
        for qubits in dict.fromkeys(observable.qubits for observable in observables):
            circuit.save_density_matrix(qubits, label=str(qubits))
        circuit.save_matrix_product_state(label="state")
        simulator = AerSimulator(
            method="matrix_product_state",
            matrix_product_state_truncation_threshold=0.0,
            enable_truncation=False,
            max_parallel_threads=thread_count(),
        )
        result = simulator.run(circuit, shots=1).result()
        if not result.success:
            raise self._refusal(f"fails in Aer ({result.status})")
        return result.data(0)

    def _refusal(self, fault: str) -> TooCostlyError:
        sentence = f"A matrix product state {fault}."
        return self._limits.refusal(self._circuit, self._observables, sentence)


def _segments(gates: Iterator[LocalGate]) -> Iterator[list[LocalGate]]:
    """No bond changes twice in a segment, so every dimension that it takes is seen."""
    segment: list[LocalGate] = []
    bonds: set[int] = set()
    for matrix, qubits in gates:
        if len(qubits) == 2:
            if max(qubits) in bonds or len(bonds) == MOST_BONDS_A_SEGMENT:
                yield segment
                segment, bonds = [], set()
            bonds.add(max(qubits))
        segment.append((matrix, qubits))
    yield segment


@cache
def _pauli_matrix(paulis: str) -> Matrix:
    return np.asarray(Pauli(paulis[::-1]).to_matrix())


def _block_matrix(block: Block, angles: Floats) -> Matrix:
    product = identity = np.eye(2 ** len(block.qubits), dtype=complex)
    for gate in block.gates:
        if isinstance(gate, Rotation):
            letters = dict(zip(gate.qubits, gate.paulis, strict=True))
            pauli = _pauli_matrix("".join(letters.get(qubit, "I") for qubit in block.qubits))
            matrix = cos(angles[gate.slot] / 2) * identity - 1j * sin(angles[gate.slot] / 2) * pauli
        else:
            matrix = gate.matrix
            if len(matrix) < len(identity):
                matrix = np.kron(np.eye(2), matrix).astype(complex)
            if gate.qubits[0] != block.qubits[0]:
                matrix = SWAP @ matrix @ SWAP
        product = matrix @ product
    return product
