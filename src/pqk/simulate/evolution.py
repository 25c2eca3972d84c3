"""exp(-i t H) as a change of basis around Z rotations, for gates that are defined by their H."""

from itertools import combinations
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import HamiltonianGate, PauliEvolutionGate
from qiskit.quantum_info import SparseObservable, SparsePauliOp
from scipy.linalg import hadamard

from pqk.errors import PQKError

MOST_QUBITS = 8


def exact_evolution(gate: HamiltonianGate | PauliEvolutionGate) -> QuantumCircuit:
    """Qiskit defines `PauliEvolutionGate` by a product formula, exact only if the terms commute."""
    if isinstance(gate, HamiltonianGate):
        return _in_eigenbasis(*gate.params)
    terms = gate.operator if isinstance(gate.operator, list) else [gate.operator]
    total = SparsePauliOp.sum([_as_paulis(term) for term in terms])
    if total.paulis.commutes_with_all(total.paulis).size == len(total):
        return gate.definition
    if gate.num_qubits > MOST_QUBITS:
        raise PQKError(
            f"Gate {gate.name} evolves {gate.num_qubits} qubits under terms that do not commute, "
            f"which is exact only up to {MOST_QUBITS}. Call `decompose()` on the circuit to "
            "project its product formula."
        )
    return _in_eigenbasis(total.to_matrix(), gate.time)


def _as_paulis(operator: Any) -> SparsePauliOp:
    is_observable = isinstance(operator, SparseObservable)
    return SparsePauliOp.from_sparse_observable(operator) if is_observable else operator


def _in_eigenbasis(hamiltonian: Any, time: Any) -> QuantumCircuit:
    energies, basis = np.linalg.eigh(hamiltonian)
    n = len(energies).bit_length() - 1
    weights = hadamard(len(energies)) @ energies / len(energies)
    terms = [
        ("Z" * size, qubits, weights[sum(1 << qubit for qubit in qubits)])
        for size in range(1, n + 1)
        for qubits in combinations(range(n), size)
    ]
    circuit = QuantumCircuit(n)
    circuit.unitary(basis.conj().T, range(n))
    circuit.append(PauliEvolutionGate(SparsePauliOp.from_sparse_list(terms, n), time), range(n))
    circuit.unitary(basis, range(n))
    return circuit
