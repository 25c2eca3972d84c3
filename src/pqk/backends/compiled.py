"""A circuit transpiled for a device, once, with its features still as parameters."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.providers import BackendV2
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import Target, TranspilerError, generate_preset_pass_manager

from pqk.arrays import Floats
from pqk.circuits.encoding import Encoding
from pqk.circuits.feature_map import FEATURE_VECTOR
from pqk.circuits.observables import Observables
from pqk.errors import PQKError, suggestion
from pqk.events import progress
from pqk.simulate.lowering import lower

FAKE_PREFIX = "fake_"
TRANSPILER_SEED = 0


@dataclass(frozen=True, eq=False)
class Compiled:
    """The parameter `x[j]` takes column j. Qubit q starts on `layout[q]` and ends on `ends[q]`."""

    circuit: QuantumCircuit
    layout: tuple[int, ...]
    ends: tuple[int, ...]

    @classmethod
    def of(cls, circuit: QuantumCircuit) -> "Compiled":
        if circuit.layout is None:
            return cls(circuit, *[tuple(range(circuit.num_qubits))] * 2)
        layout = circuit.layout.initial_index_layout(filter_ancillas=True)
        return cls(circuit, tuple(layout), tuple(circuit.layout.final_index_layout()))

    @property
    def columns(self) -> list[int]:
        """The column that each of the circuit's parameters takes."""
        return [parameter.index for parameter in self.circuit.parameters]

    def paulis(self, observables: Observables) -> list[SparsePauliOp]:
        terms = [(o.paulis, [self.ends[qubit] for qubit in o.qubits], 1) for o in observables]
        return [SparsePauliOp.from_sparse_list([term], self.circuit.num_qubits) for term in terms]

    def counts(self) -> dict[str, Any]:
        gates = [gate for gate in self.circuit.data if not gate.is_directive()]
        return {
            "depth": self.circuit.depth(),
            "two_qubit_gates": sum(len(gate.qubits) == 2 for gate in gates),
            "gates": dict(self.circuit.count_ops()),
        }


def check_rows(encoding: Encoding, rows: Floats) -> None:
    """Refuse what is no unitary circuit, and rows that leave an angle undefined."""
    weights = dict(zip(encoding.weights, encoding.weight_values, strict=True))
    lower(encoding.circuit, encoding.features, weights).angles.evaluate(rows)


def compile_for(
    encoding: Encoding,
    device: str,
    target: Target,
    optimization_level: int,
    layout: Sequence[int] | None = None,
) -> Compiled:
    width = encoding.circuit.num_qubits
    if width > target.num_qubits:
        raise PQKError(
            f"The circuit needs {width} qubits, but {device} has {target.num_qubits}. "
            "Choose a larger backend.device, or fewer features."
        )
    if layout and (
        len(layout) != width or len(set(layout) & set(range(target.num_qubits))) < width
    ):
        raise PQKError(
            f"backend.layout is {list(layout)}; give {width} different qubits of {device}, "
            f"from 0 to {target.num_qubits - 1}."
        )
    passes = generate_preset_pass_manager(
        optimization_level,
        target=target,
        initial_layout=list(layout) if layout else None,
        seed_transpiler=TRANSPILER_SEED,
    )
    try:
        with progress(f"Transpiling for {device}"):
            circuit = passes.run(_with_plain_features(encoding))
    except TranspilerError as error:
        raise PQKError(f"The circuit cannot be transpiled for {device}: {error.message}") from error
    circuit.global_phase = 0
    if not circuit.parameters:
        raise PQKError("No gate of the transpiled circuit depends on the row. Change the circuit.")
    compiled = Compiled.of(circuit)
    check_fits(compiled, device, target)
    return compiled


def check_fits(compiled: Compiled, device: str, target: Target) -> None:
    """IBM's client does not check the gate set, and a job that fails for it may be charged."""
    index_of = {qubit: index for index, qubit in enumerate(compiled.circuit.qubits)}
    gates = {(g.name, tuple(index_of[q] for q in g.qubits)) for g in compiled.circuit.data}
    gates |= {("measure", (qubit,)) for qubit in compiled.ends}
    for name, qubits in sorted(gates):
        if name != "barrier" and not target.instruction_supported(name, qubits):
            raise PQKError(
                f"{device} does not offer {name} on qubit(s) {list(qubits)}, which the circuit "
                "needs. Try again after its next calibration, or measure afresh with another "
                "backend.layout or backend.device."
            )


def _with_plain_features(encoding: Encoding) -> QuantumCircuit:
    """Features as one vector, so that a stored circuit serves whatever they were called."""
    plain = ParameterVector(FEATURE_VECTOR, len(encoding.features))
    weighted = encoding.weighted_circuit()
    # Two steps, since the new names may be among the old ones.
    interim = ParameterVector("pqk_interim", len(plain))
    for old, new in (encoding.features, interim), (interim, plain):
        weighted.assign_parameters(dict(zip(old, new, strict=True)), inplace=True)
    circuit = QuantumCircuit(weighted.num_qubits, name="feature_map")
    for gate in weighted.data:
        if gate.name != "measure":
            circuit.append(gate.operation, [weighted.find_bit(q).index for q in gate.qubits])
    return circuit


def fake_device(name: str) -> BackendV2:
    """One of the snapshots of real devices that IBM's client ships."""
    from qiskit_ibm_runtime import fake_provider

    kinds = {
        kind.backend_name: kind
        for kind in vars(fake_provider).values()
        if isinstance(getattr(kind, "backend_name", None), str)
    }
    if name not in kinds:
        raise PQKError(
            f"There is no fake device {name!r}.{suggestion(name, kinds) or ' Try fake_fez.'}"
        )
    with warnings.catch_warnings(action="ignore"):
        return kinds[name]()
