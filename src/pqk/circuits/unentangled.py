"""The same circuit without its entangling gates: the control for what entanglement adds."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from qiskit import QuantumCircuit
from qiskit.circuit import ControlledGate, Instruction
from qiskit.circuit.library import UnitaryGate, get_standard_gate_name_mapping
from sklearn.base import clone

from pqk.circuits.feature_map import FeatureMap

STANDARD_GATES = frozenset(get_standard_gate_name_mapping())
Z_ROTATIONS = frozenset({"p", "rz", "u1", "z", "s", "sdg", "t", "tdg"})
X_ROTATIONS = frozenset({"rx", "sx", "sxdg"})

Placed = tuple[Instruction, tuple[int, ...]]


class UnentangledMap(FeatureMap):
    """Another map without its entangling gates. `depth` stands for that map's own."""

    depth_parameter = "depth"

    def __init__(self, entangled: FeatureMap, depth: int | None) -> None:
        self.entangled = entangled
        self.depth = depth

    def build(self, n_features: int) -> QuantumCircuit:
        sized = clone(self.entangled).set_params(**{self.entangled.depth_parameter: self.depth})
        return without_entanglers(sized.build(n_features))


def unentangled(circuit: FeatureMap | QuantumCircuit) -> FeatureMap | QuantumCircuit:
    if isinstance(circuit, FeatureMap):
        return UnentangledMap(circuit, getattr(circuit, circuit.depth_parameter))
    return without_entanglers(circuit)


def without_entanglers(circuit: QuantumCircuit) -> QuantumCircuit:
    """Keep the one-qubit gates, but for those that are the middle of a rotation like CX, P, CX.

    The result has all of `circuit`'s parameters, so it takes the same features and weights.
    """
    gates = list(_flattened(circuit, range(circuit.num_qubits)))
    wrapped = _inside_cx_pairs(gates, circuit.num_qubits)
    kept = QuantumCircuit(circuit.num_qubits)
    for index, (gate, qubits) in enumerate(gates):
        if len(qubits) == 1 and index not in wrapped:
            kept.append(gate, qubits)
    # On a qubit still in |0>, RZ is a global phase: it holds a parameter and changes nothing.
    holder = QuantumCircuit(circuit.num_qubits)
    used = set(kept.parameters)
    for index, parameter in enumerate(p for p in circuit.parameters if p not in used):
        holder.rz(parameter, index % circuit.num_qubits)
    return holder.compose(kept)


def has_entanglers(circuit: QuantumCircuit) -> bool:
    return any(len(qubits) > 1 for _, qubits in _flattened(circuit, range(circuit.num_qubits)))


def _flattened(circuit: QuantumCircuit, wires: Sequence[int]) -> Iterator[Placed]:
    wire_of = dict(zip(circuit.qubits, wires, strict=True))
    for instruction in circuit.data:
        gate, qubits = instruction.operation, tuple(wire_of[q] for q in instruction.qubits)
        if gate.name == "barrier":
            continue
        # The definitions of these gates are decompositions, not layers that someone wrote.
        is_whole = gate.name in STANDARD_GATES or isinstance(gate, ControlledGate | UnitaryGate)
        if is_whole or getattr(gate, "definition", None) is None:
            yield gate, qubits
        else:
            yield from _flattened(gate.definition, qubits)


def _inside_cx_pairs(gates: Sequence[Placed], n_qubits: int) -> set[int]:
    """The gates that two equal CXs turn into a ZZ or XX rotation, ladders of CXs included."""
    wrapped: set[int] = set()
    pending: list[list[int]] = [[] for _ in range(n_qubits)]

    def close_pair(pair: tuple[int, ...], idle: int, busy: int, rotations: frozenset[str]) -> bool:
        if not pending[idle]:
            return False
        opener = pending[idle][-1]
        if (gates[opener][0].name, gates[opener][1]) != ("cx", pair):
            return False
        start = bisect_left(pending[busy], opener)
        between = pending[busy][start + 1 :]
        if any(gates[index][0].name not in rotations for index in between):
            return False
        wrapped.update(between)
        del pending[idle][-1], pending[busy][start:]
        return True

    for index, (gate, qubits) in enumerate(gates):
        if gate.name == "cx":
            control, target = qubits
            if close_pair(qubits, control, target, Z_ROTATIONS):
                continue
            if close_pair(qubits, target, control, X_ROTATIONS):
                continue
        for qubit in qubits:
            pending[qubit].append(index)
    return wrapped
