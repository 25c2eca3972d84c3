"""From any unitary Qiskit circuit to Pauli rotations and constant matrices."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import pi
from typing import Any

from qiskit import QiskitError, QuantumCircuit, transpile
from qiskit.circuit import (
    Barrier,
    CircuitInstruction,
    ControlFlowOp,
    Delay,
    Measure,
    Parameter,
    Reset,
)
from qiskit.circuit import Gate as QiskitGate
from qiskit.circuit.library import (
    HamiltonianGate,
    Initialize,
    PauliEvolutionGate,
    PermutationGate,
    UnitaryGate,
)

from pqk.errors import PQKError
from pqk.simulate.angles import AngleCollector
from pqk.simulate.evolution import exact_evolution
from pqk.simulate.gates import Gate, Lowered, Rotation, Unitary

# A gate as commuting rotations: Paulis, a letter for each of its qubits, and a share of its angle.
PHASE = (("Z", 1.0),)
CONTROLLED_PHASE = (("ZI", 0.5), ("IZ", 0.5), ("ZZ", -0.5))
TWICE_CONTROLLED_PHASE = tuple(
    (paulis, 0.25 if paulis.count("Z") % 2 else -0.25)
    for paulis in ("ZII", "IZI", "IIZ", "ZZI", "ZIZ", "IZZ", "ZZZ")
)
ROTATIONS = {
    **{f"r{p.lower()}": ((p, 1.0),) for p in ("X", "Y", "Z", "XX", "YY", "ZZ", "ZX")},
    **{f"cr{p.lower()}": ((f"I{p}", 0.5), (f"Z{p}", -0.5)) for p in "XYZ"},
    **dict.fromkeys(("p", "u1", "z", "s", "sdg", "t", "tdg"), PHASE),
    **dict.fromkeys(("cp", "cu1", "cz", "cs", "csdg"), CONTROLLED_PHASE),
    "ccz": TWICE_CONTROLLED_PHASE,
}
FIXED_ANGLES = {
    **dict.fromkeys(("z", "cz", "ccz"), pi),
    **dict.fromkeys(("s", "cs"), pi / 2),
    **dict.fromkeys(("sdg", "csdg"), -pi / 2),
    "t": pi / 4,
    "tdg": -pi / 4,
}
MOST_MATRIX_QUBITS = 3
# How far back a CX looks for its twin, which keeps lowering linear in the circuit's length.
MOST_GATES_BETWEEN_TWINS = 256


def lower(
    circuit: QuantumCircuit,
    inputs: Sequence[Parameter],
    constants: Mapping[Parameter, float] | None = None,
) -> Lowered:
    """Column j of a row is `inputs[j]`; `constants` gives the other parameters' values."""
    lowering = _Lowering(AngleCollector(inputs, constants or {}))
    lowering.add_circuit(circuit, range(circuit.num_qubits))
    return Lowered(circuit.num_qubits, tuple(lowering.gates), lowering.angles.finish())


class _Lowering:
    def __init__(self, angles: AngleCollector) -> None:
        self.angles = angles
        self.gates: list[Gate] = []
        self._unitaries_on: dict[int, list[Unitary]] = defaultdict(list)

    def add_circuit(self, circuit: QuantumCircuit, wires: Sequence[int]) -> None:
        wire_of = dict(zip(circuit.qubits, wires, strict=True))
        for instruction in circuit.data:
            qubits = tuple(wire_of[qubit] for qubit in instruction.qubits)
            # A user's gate may share a standard gate's name, so the name alone proves nothing.
            if instruction.is_standard_gate():
                self._add_standard(instruction, qubits)
            else:
                self._add_other(instruction.operation, qubits)

    def _add_standard(self, instruction: CircuitInstruction, qubits: tuple[int, ...]) -> None:
        name = instruction.name
        if name in ROTATIONS:
            angle = FIXED_ANGLES[name] if name in FIXED_ANGLES else instruction.params[0]
            for paulis, share in ROTATIONS[name]:
                self._rotate(name, paulis, qubits, angle, share)
        elif name == "u":
            theta, phi, lam = instruction.params
            for pauli, angle in (("Z", lam), ("Y", theta), ("Z", phi)):
                self._rotate(name, pauli, qubits, angle)
        elif name in ("id", "global_phase") or (name == "cx" and self._cancel_twin(*qubits)):
            return
        elif instruction.params or len(qubits) > 2:
            self.add_circuit(instruction.operation.definition, qubits)
        else:
            self._add_unitary(Unitary(name, qubits, instruction.matrix))

    def _add_other(self, operation: Any, qubits: tuple[int, ...]) -> None:
        if isinstance(operation, Barrier | Delay):
            return
        if isinstance(operation, Measure | Reset | Initialize | ControlFlowOp):
            raise PQKError(
                f"The circuit has {operation.name} on qubit(s) {list(qubits)}, but a feature map "
                "must be unitary. Remove measurements, resets and control flow; the projector "
                "measures by itself."
            )
        if isinstance(operation, HamiltonianGate | PauliEvolutionGate):
            self.add_circuit(exact_evolution(operation), qubits)
        elif _is_best_as_matrix(operation):
            self._add_unitary(Unitary("unitary", qubits, operation.to_matrix()))
        else:
            definition = getattr(operation, "definition", None)
            self.add_circuit(_synthesised(operation) if definition is None else definition, qubits)

    def _add_unitary(self, gate: Unitary) -> None:
        self.gates.append(gate)
        for qubit in gate.qubits:
            self._unitaries_on[qubit].append(gate)

    def _rotate(
        self, name: str, paulis: str, qubits: tuple[int, ...], angle: Any, share: float = 1.0
    ) -> None:
        slot = self.angles.slot(angle, share, f"{name} on qubit(s) {list(qubits)}")
        if "I" in paulis:
            qubits = tuple(q for q, pauli in zip(qubits, paulis, strict=True) if pauli != "I")
        self.gates.append(Rotation(paulis.replace("I", ""), qubits, slot))

    def _cancel_twin(self, control: int, target: int) -> bool:
        """Fuse CX, rotations, CX into rotations: Z spreads to the control and X to the target."""
        on_control, on_target = self._unitaries_on[control], self._unitaries_on[target]
        if not on_control or on_control[-1:] != on_target[-1:]:
            return False
        twin = on_control[-1]
        if (twin.name, twin.qubits) != ("cx", (control, target)):
            return False
        between: dict[int, Gate] = {}
        for index in range(len(self.gates))[: -MOST_GATES_BETWEEN_TWINS - 1 : -1]:
            gate = self.gates[index]
            if gate is twin:
                for position, rotation in between.items():
                    self.gates[position] = rotation
                del self.gates[index], on_control[-1], on_target[-1]
                return True
            if isinstance(gate, Unitary) or not (control in gate.qubits or target in gate.qubits):
                continue
            pauli = gate.paulis[0]
            if pauli == "Y" or gate.paulis.strip(pauli):
                return False
            source, sink = (target, control) if pauli == "Z" else (control, target)
            if source in gate.qubits:
                qubits = tuple(sorted(set(gate.qubits) ^ {sink}))
                between[index] = Rotation(pauli * len(qubits), qubits, gate.slot)
        return False


def _is_best_as_matrix(operation: Any) -> bool:
    # Qiskit's synthesis of a matrix may round it, so a matrix is never decomposed.
    if isinstance(operation, UnitaryGate):
        return True
    if not isinstance(operation, QiskitGate) or not hasattr(operation, "__array__"):
        return False
    # `is_parameterized` overlooks the angles of controlled gates.
    if any(getattr(value, "parameters", None) for value in operation.params):
        return False
    only_a_matrix = operation.definition is None and not isinstance(operation, PermutationGate)
    return only_a_matrix or operation.num_qubits <= MOST_MATRIX_QUBITS


def _synthesised(operation: Any) -> QuantumCircuit:
    """Cliffords, permutations and annotated gates have no definition until they are transpiled."""
    circuit = QuantumCircuit(operation.num_qubits, operation.num_clbits)
    circuit.append(operation, circuit.qubits, circuit.clbits)
    try:
        return transpile(
            circuit, basis_gates=["u", "cx"], optimization_level=0, qubits_initially_zero=False
        )
    except QiskitError as error:
        raise PQKError(
            f"Gate {operation.name} has neither a constant matrix nor a definition; give it one."
        ) from error
