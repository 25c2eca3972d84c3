"""The simulators that a user could pick instead, each set up in several ways, in double precision.

They are spared what pqk is timed on: they get their angles ready computed, and CX-P-CX already
fused to one rotation. Each is a function from (rows, slots) angles to the X, Y and Z blocks.
"""

from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np
import pennylane as qml
import qulacs
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit_aer import AerSimulator
from qulacs.circuit import QuantumCircuitOptimizer

from pqk.arrays import Floats
from pqk.simulate.gates import PAULIS, Gate, Lowered, Rotation

Simulator = Callable[[Floats], Floats]


def _add_to_qulacs(circuit: qulacs.QuantumCircuit, gate: Gate, angle: float | None) -> None:
    """A rotation without an angle is parametric. Qulacs turns the other way round."""
    qubits = list(gate.qubits)
    if not isinstance(gate, Rotation):
        native = {"h": circuit.add_H_gate, "cx": circuit.add_CNOT_gate}.get(gate.name)
        native(*qubits) if native else circuit.add_dense_matrix_gate(qubits, gate.matrix)
        return
    prefix = "add_parametric" if angle is None else "add"
    turn = -(angle or 0.0)
    if len(qubits) == 1:
        getattr(circuit, f"{prefix}_R{gate.paulis}_gate")(qubits[0], turn)
    else:
        codes = ["IXYZ".index(pauli) for pauli in gate.paulis]
        getattr(circuit, f"{prefix}_multi_Pauli_rotation_gate")(qubits, codes, turn)


def _qulacs_reader(n: int) -> Callable[[qulacs.QuantumCircuit], list[float]]:
    state = qulacs.QuantumState(n)
    paulis = [qulacs.PauliOperator(f"{p} {q}", 1.0) for p in "XYZ" for q in range(n)]

    def read(circuit: qulacs.QuantumCircuit) -> list[float]:
        state.set_zero_state()
        circuit.update_quantum_state(state)
        return [pauli.get_expectation_value(state).real for pauli in paulis]

    return read


def _controlled_rz(lowered: Lowered, first: Gate, second: Gate) -> qulacs.QuantumGateBase | None:
    """Lowering splits a constant CRZ in two; Qulacs is faster with it in one piece."""
    if not (isinstance(first, Rotation) and isinstance(second, Rotation)):
        return None
    half, back = (lowered.angles.constant(gate.slot) for gate in (first, second))
    shape = (first.paulis, second.paulis, first.qubits)
    if half is None or back != -half or shape != ("Z", "ZZ", second.qubits[1:]):
        return None
    gate = qulacs.gate.to_matrix_gate(qulacs.gate.RotZ(first.qubits[0], 2 * half))
    gate.add_control_qubit(second.qubits[0], 1)
    return gate


def qulacs_parametric(lowered: Lowered) -> Simulator:
    """Qulacs's optimiser is not used here: it gives wrong values for parametric circuits."""
    circuit, slots = qulacs.ParametricQuantumCircuit(lowered.n_qubits), []
    waiting = deque(lowered.gates)
    while waiting:
        gate = waiting.popleft()
        if waiting and (whole := _controlled_rz(lowered, gate, waiting[0])):
            circuit.add_gate(whole)
            waiting.popleft()
            continue
        angle = lowered.angles.constant(gate.slot) if isinstance(gate, Rotation) else 0.0
        _add_to_qulacs(circuit, gate, angle)
        slots += [gate.slot] if angle is None else []
    read, set_parameter = _qulacs_reader(lowered.n_qubits), circuit.set_parameter

    def run(angles: Floats) -> Floats:
        values = []
        for row in (-angles[:, slots]).tolist():
            for index, angle in enumerate(row):
                set_parameter(index, angle)
            values.append(read(circuit))
        return np.array(values)

    return run


def qulacs_fused(lowered: Lowered, block_size: int) -> Simulator:
    """Binding each row first lets Qulacs fuse every gate, which pays for large states."""
    read = _qulacs_reader(lowered.n_qubits)

    def run_row(row: Floats) -> list[float]:
        circuit = qulacs.QuantumCircuit(lowered.n_qubits)
        for gate in lowered.gates:
            _add_to_qulacs(circuit, gate, row[gate.slot] if isinstance(gate, Rotation) else 0.0)
        optimizer = QuantumCircuitOptimizer()
        optimizer.optimize(circuit, block_size) if block_size else optimizer.optimize_light(circuit)
        return read(circuit)

    return lambda angles: np.array([run_row(row) for row in angles])


def aer(lowered: Lowered, method: str, rows_in_parallel: bool) -> Simulator:
    n, slots = lowered.n_qubits, ParameterVector("a", len(lowered.angles))
    circuit = QuantumCircuit(n)
    for gate in lowered.gates:
        if isinstance(gate, Rotation):
            angle = lowered.angles.constant(gate.slot)
            turn = getattr(circuit, f"r{gate.paulis.lower()}")
            turn(slots[gate.slot] if angle is None else angle, *gate.qubits)
        elif gate.name in ("h", "cx"):
            getattr(circuit, gate.name)(*gate.qubits)
        else:
            circuit.unitary(gate.matrix, gate.qubits)
    for qubit in range(n):
        circuit.save_density_matrix([qubit], label=str(qubit))
    simulator = AerSimulator(method=method, max_parallel_experiments=0 if rows_in_parallel else 1)
    paulis = np.array([PAULIS[pauli] for pauli in "XYZ"])

    def run(angles: Floats) -> Floats:
        binds = {slot: angles[:, slot.index].tolist() for slot in circuit.parameters}
        result = simulator.run(circuit, parameter_binds=[binds], shots=1).result()
        saved = map(result.data, range(len(angles)))
        states = np.array([[data[str(qubit)].data for qubit in range(n)] for data in saved])
        return np.einsum("pij,rqji->rpq", paulis, states).real.reshape(len(angles), -1)

    return run


def lightning(lowered: Lowered) -> Simulator:
    n = lowered.n_qubits
    device = qml.device("lightning.qubit", wires=n, c_dtype=np.complex128)
    readings = [qml.expval(pauli(q)) for pauli in (qml.X, qml.Y, qml.Z) for q in range(n)]

    def operation(gate: Gate, row: Floats) -> qml.operation.Operator:
        if isinstance(gate, Rotation):
            family = "R" if len(gate.qubits) == 1 else "Ising"
            return getattr(qml, family + gate.paulis)(row[gate.slot], gate.qubits)
        native = {"h": qml.Hadamard, "cx": qml.CNOT}.get(gate.name)
        return native(gate.qubits) if native else qml.QubitUnitary(gate.matrix, gate.qubits[::-1])

    def run(angles: Floats) -> Floats:
        scripts = [
            qml.tape.QuantumScript([operation(gate, row) for gate in lowered.gates], readings)
            for row in angles
        ]
        return np.array(device.execute(scripts))

    return run


Setups = dict[str, Callable[[Lowered], Simulator]]
STATEVECTORS: Setups = {
    "Qulacs": qulacs_parametric,
    "Qulacs, lightly fused": partial(qulacs_fused, block_size=0),
    "Qulacs, fused in pairs": partial(qulacs_fused, block_size=2),
    "Aer statevector": partial(aer, method="statevector", rows_in_parallel=False),
    "Aer statevector, rows in parallel": partial(aer, method="statevector", rows_in_parallel=True),
    "Lightning": lightning,
}
MATRIX_PRODUCT_STATES: Setups = {
    "Aer MPS": partial(aer, method="matrix_product_state", rows_in_parallel=False),
    "Aer MPS, rows in parallel": partial(aer, method="matrix_product_state", rows_in_parallel=True),
}
