"""Random circuits, and their projections as Qiskit and Aer compute them."""

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Gate, ParameterVector
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Pauli, Statevector, random_unitary
from qiskit_aer import AerSimulator
from threadpoolctl import threadpool_limits

STANDARD_GATES = {
    name: gate for name, gate in get_standard_gate_name_mapping().items() if isinstance(gate, Gate)
}
DIAGONAL_HEAVY = ("h", "rx", "ry", "p", "rzz", "rzz", "cp", "crz", "cz", "ccz", "cx", "sx")


def bound(circuit, features, row):
    return circuit.assign_parameters(dict(zip(features, row, strict=True)), strict=False)


# On a busy machine, threaded BLAS makes these many small products tens of times slower.
@threadpool_limits.wrap(1)
def by_statevector(circuit, features, rows, observables):
    states = [Statevector(bound(circuit, features, row)) for row in rows]
    return np.array(
        [
            [state.expectation_value(Pauli(o.paulis[::-1]), o.qubits).real for o in observables]
            for state in states
        ]
    )


def by_untruncated_mps(circuit, features, rows, observables):
    simulator = AerSimulator(method="matrix_product_state", max_parallel_threads=1)
    basis = ["u", "cx", "rzz", "rxx", "ryy"]
    values = []
    for row in rows:
        run = transpile(bound(circuit, features, row), basis_gates=basis, optimization_level=0)
        for o in observables:
            run.save_expectation_value(Pauli(o.paulis[::-1]), o.qubits, label=o.name)
        saved = simulator.run(run, shots=1).result().data(0)
        values.append([saved[o.name] for o in observables])
    return np.array(values)


def expected(projector, rows, oracle=by_statevector):
    """What a fitted projector must return."""
    encoding = projector.encoding_
    return oracle(encoding.weighted_circuit(), encoding.features, rows, projector.observables_)


def random_circuit(rng, n_qubits, n_gates, names=None, reach=None):
    """A circuit on three features; each gate's qubits lie within `reach` neighbours."""
    x = ParameterVector("x", 3)
    angles = [x[0], 2 * x[1], x[0] * x[2], np.pi - x[2], x[1].sin() + 0.3, 0.7, 0.0, np.pi / 2]
    reach = min(reach or n_qubits, n_qubits)
    usable = [name for name in names or STANDARD_GATES if STANDARD_GATES[name].num_qubits <= reach]
    circuit = QuantumCircuit(n_qubits)
    for qubit in range(n_qubits):
        circuit.ry(rng.uniform(0, 3), qubit)
    for _ in range(n_gates):
        nearby = (rng.integers(n_qubits - reach + 1) + rng.permutation(reach)).tolist()
        if names is None and rng.random() < 0.1:
            width = rng.integers(1, min(3, reach) + 1)
            circuit.unitary(random_unitary(2**width, seed=rng), nearby[:width])
        else:
            gate = STANDARD_GATES[rng.choice(usable)]
            chosen = [angles[rng.integers(len(angles))] for _ in gate.params]
            circuit.append(gate.base_class(*chosen), nearby[: gate.num_qubits])
    circuit.rz(sum(x), 0)
    return circuit, list(x)
