"""Keys made from content, which stay the same on every machine and in every release.

Paid results are found by these keys, so a change here needs a new store format.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, Parameter, ParameterExpression
from qiskit.circuit.library import PauliEvolutionGate, UnitaryGate
from qiskit.quantum_info import Clifford

from pqk.arrays import Floats
from pqk.circuits.encoding import Encoding

KEY_LENGTH = 32
ANGLE_DECIMALS = 8
# Values round up from this fraction, not from one half, where round numbers would sit on the edge.
ROUNDING_EDGE = (5**0.5 - 1) / 2

Bindings = Sequence[Mapping[Parameter, float]]


def content_key(content: Any) -> str:
    """The key of anything that JSON can hold."""
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:KEY_LENGTH]


def row_keys(rows: Floats, decimals: int) -> list[str]:
    return [sha256(row.tobytes()).hexdigest()[:KEY_LENGTH] for row in _rounded(rows, decimals)]


def circuit_key(encoding: Encoding) -> str:
    """The key of a circuit with its weights, whatever its parameters are called.

    An angle is known by its values at two fixed rows, not by how Qiskit spells its expression.
    Each wire is hashed on its own, so the order of gates on different qubits does not matter.
    """
    weights = dict(zip(encoding.weights, encoding.weight_values.tolist(), strict=True))
    columns = np.arange(1, len(encoding.features) + 1)
    probes = (0.1 + 0.8 * (columns * np.sqrt(2) % 1), -0.1 - 0.8 * (columns * np.sqrt(3) % 1))
    bindings = [weights | dict(zip(encoding.features, p.tolist(), strict=True)) for p in probes]
    wires = [f"q{qubit}" for qubit in range(encoding.circuit.num_qubits)]
    for gate, qubits in _gates(encoding.circuit, range(len(wires)), bindings):
        joined = sha256(" ".join([gate, *(wires[q] for q in qubits)]).encode()).hexdigest()
        for place, qubit in enumerate(qubits):
            wires[qubit] = f"{joined}.{place}"
    return content_key(wires)


def _gates(
    circuit: QuantumCircuit, wires: Sequence[int], bindings: Bindings
) -> Iterator[tuple[str, list[int]]]:
    wire_of = dict(zip(circuit.qubits, wires, strict=True))
    for instruction in circuit.data:
        qubits = [wire_of[qubit] for qubit in instruction.qubits]
        if instruction.is_standard_gate():
            yield _spelled(instruction.name, instruction.params, bindings), qubits
        else:
            yield from _other_gates(instruction.operation, qubits, bindings)


def _other_gates(
    operation: Any, qubits: list[int], bindings: Bindings
) -> Iterator[tuple[str, list[int]]]:
    """Known by what they do: a custom gate's name is arbitrary, and QPY changes it."""
    if isinstance(operation, UnitaryGate):
        yield _spelled("unitary", operation.params, bindings), qubits
    elif isinstance(operation, PauliEvolutionGate):
        yield _spelled(_generator(operation), operation.params, bindings), qubits
    elif isinstance(operation, AnnotatedOperation):
        base = QuantumCircuit(operation.base_op.num_qubits)
        base.append(operation.base_op, base.qubits)
        inner = list(_gates(base, range(base.num_qubits), bindings))
        modifiers = [(type(step).__name__, vars(step)) for step in operation.modifiers]
        # Under a control, the phase of a definition is no longer global.
        phase = getattr(getattr(operation.base_op, "definition", None), "global_phase", 0)
        yield content_key([modifiers, inner, _number(phase, bindings)]), qubits
    elif isinstance(operation, Clifford):
        yield _spelled("clifford", [operation.tableau], bindings), qubits
    elif operation.definition is not None:
        yield from _gates(operation.definition, qubits, bindings)
    else:
        matrix = [operation.to_matrix()] if hasattr(operation, "__array__") else []
        yield _spelled(operation.name, matrix or operation.params, bindings), qubits


def _spelled(name: str, values: Sequence[Any], bindings: Bindings) -> str:
    return " ".join([name, *(_number(value, bindings) for value in values)])


def _generator(gate: PauliEvolutionGate) -> str:
    parts = gate.operator if isinstance(gate.operator, list) else [gate.operator]
    terms = [
        (paulis, list(qubits), _number(factor, ()))
        for part in parts
        for paulis, qubits, factor in part.to_sparse_list()
    ]
    formula = [getattr(gate.synthesis, name, 1) for name in ("order", "reps")]
    return json.dumps([terms, formula])


def _number(value: Any, bindings: Bindings) -> str:
    if isinstance(value, ParameterExpression):
        value = [value.bind_all(binding) for binding in bindings]
    parts = np.asarray(value, dtype=np.complex128).ravel().view(np.float64)
    return _rounded(np.nan_to_num(parts), ANGLE_DECIMALS).tobytes().hex()


def _rounded(values: Floats, decimals: int) -> Floats:
    # Adding 0 turns -0 into 0.
    return np.ascontiguousarray(np.ceil(values * 10**decimals - ROUNDING_EDGE) + 0.0, dtype="<f8")
