import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, ParameterVector
from qiskit.circuit import library as lib
from qiskit.quantum_info import SparsePauliOp, random_clifford, random_hermitian, random_unitary

from pqk import PQKError, QuantumProjector
from pqk.circuits import ZZMap
from pqk.simulate.gates import Rotation
from pqk.simulate.lowering import lower
from tests.simulate.oracles import STANDARD_GATES, expected, random_circuit

X = ParameterVector("x", 4)


def assert_right(circuit):
    rows = np.random.default_rng(0).uniform(-2, 2, (2, circuit.num_parameters))
    projector = QuantumProjector(circuit, correlators=["XY"]).fit(rows)
    np.testing.assert_allclose(projector.transform(rows), expected(projector, rows), atol=1e-10)


def between_random_states(operation):
    """The operation on shuffled qubits, where any wrong phase or order shows."""
    n = operation.num_qubits + 1
    circuit = QuantumCircuit(n)
    circuit.ry(X[0], 0)
    circuit.unitary(random_unitary(2**n, seed=1), range(n))
    circuit.append(operation, np.random.default_rng(n).permutation(n)[1:].tolist())
    circuit.barrier()
    circuit.unitary(random_unitary(2**n, seed=2), range(n))
    return circuit


def named_like_a_standard_gate():
    inner = QuantumCircuit(2, name="rzz")
    inner.ry(X[1], 0)
    inner.cx(0, 1)
    return inner.to_gate()


class OnlyAMatrix(Gate):
    def __array__(self, dtype=None, copy=None):
        return random_unitary(16, seed=5).data


@pytest.mark.parametrize("name", STANDARD_GATES)
def test_every_standard_gate(name):
    gate = STANDARD_GATES[name]
    assert_right(between_random_states(gate.base_class(*X[: len(gate.params)])))


OPERATIONS = {
    "open control": lambda: lib.CRYGate(X[1], ctrl_state=0),
    "open cx": lambda: lib.CXGate(ctrl_state=0),
    "mcx": lambda: lib.MCXGate(4),
    "mcphase": lambda: lib.MCPhaseGate(X[1], 3),
    "annotated": lambda: lib.RYGate(X[1]).control(2, annotated=True),
    "annotated inverse": lambda: lib.SXGate().inverse(annotated=True),
    "clifford": lambda: random_clifford(3, seed=0),
    "permutation": lambda: lib.PermutationGate([3, 0, 4, 1, 2]),
    "qft": lambda: lib.QFTGate(4),
    "diagonal": lambda: lib.DiagonalGate(np.exp(1j * np.arange(16) ** 2).tolist()),
    "pauli": lambda: lib.PauliGate("XYZI"),
    "state preparation": lambda: lib.StatePreparation(random_unitary(8, seed=0).data[0]),
    "controlled unitary": lambda: lib.UnitaryGate(random_unitary(4, seed=3)).control(1),
    "nested": lambda: lib.zz_feature_map(3, parameter_prefix="y").to_gate(),
    "nested instruction": lambda: lib.real_amplitudes(3, insert_barriers=True).to_instruction(),
    "only a matrix": lambda: OnlyAMatrix("mine", 4, []),
    "borrowed name": named_like_a_standard_gate,
    "commuting evolution": lambda: lib.PauliEvolutionGate(SparsePauliOp(["XXY", "ZZY"]), X[1]),
    "other evolution": lambda: lib.PauliEvolutionGate(SparsePauliOp(["XIY", "ZZI", "IYI"]), X[1]),
    "hamiltonian": lambda: lib.HamiltonianGate(random_hermitian(4, seed=0), X[1]),
}


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")  # from Statevector
@pytest.mark.parametrize("name", OPERATIONS)
def test_library_and_nested_operations(name):
    assert_right(between_random_states(OPERATIONS[name]()))


@settings(max_examples=60)
@given(
    st.integers(0, 2**32 - 1), st.sampled_from([("rz", "rzz"), ("rx", "rxx"), ("p", "rx", "ry")])
)
def test_fusing_twin_cx_gates_changes_nothing(seed, rotations):
    assert_right(random_circuit(np.random.default_rng(seed), 3, 30, ("cx",) * 4 + rotations)[0])


def test_cx_p_cx_becomes_one_rotation():
    circuit = ZZMap(reps=1, entanglement="linear").build(4)
    pairs = [gate for gate in lower(circuit, circuit.parameters).gates if len(gate.qubits) > 1]
    assert [(type(gate), gate.paulis) for gate in pairs] == [(Rotation, "ZZ")] * 3


def conditional(circuit):
    with circuit.if_test((0, 1)):
        circuit.x(1)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda circuit: circuit.measure(1, 0), r"measure on qubit\(s\) \[1\]"),
        (lambda circuit: circuit.reset(1), r"reset on qubit\(s\) \[1\]"),
        (lambda circuit: circuit.initialize([0, 1], 1), "initialize"),
        (conditional, "if_else"),
        (lambda circuit: circuit.append(Gate("secret", 1, []), [0]), "secret has neither"),
        (
            lambda circuit: circuit.append(
                lib.PauliEvolutionGate(SparsePauliOp(["X" * 9, "Z" * 9])), range(9)
            ),
            "do not commute",
        ),
    ],
)
def test_what_is_not_a_known_unitary_is_refused_by_name(spoil, message):
    circuit = QuantumCircuit(9, 1)
    circuit.rx(X[0], 0)
    spoil(circuit)
    with pytest.raises(PQKError, match=message):
        QuantumProjector(circuit).fit([[0.0]])
