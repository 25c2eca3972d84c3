import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import PauliEvolutionGate, RYGate, z_feature_map
from qiskit.quantum_info import SparsePauliOp, Statevector, partial_trace, random_unitary

from pqk import QuantumProjector
from pqk.circuits import ChebyshevMap, HeisenbergMap, PauliMap, ZZMap
from pqk.circuits.unentangled import has_entanglers, unentangled, without_entanglers

X = ParameterVector("x", 3)


def state(circuit):
    values = {p: np.sin(1 + index) for index, p in enumerate(circuit.parameters)}
    return Statevector(circuit.assign_parameters(values))


def same_state(circuit, expected):
    return state(circuit).equiv(state(expected))


def local_layer():
    circuit = QuantumCircuit(3)
    for qubit in range(3):
        circuit.ry(X[qubit], qubit)
    return circuit


@given(
    st.integers(2, 5),
    st.integers(1, 3),
    st.sampled_from(["linear", "circular", "sca", "full"]),
    st.lists(st.sampled_from(["ZZ", "XY", "YY", "ZXZ", "ZZZ"]), min_size=1, max_size=3),
)
def test_a_pauli_map_becomes_the_z_map(width, reps, entanglement, terms):
    terms = [term for term in terms if len(term) <= width]
    circuit = PauliMap(["Z", *terms], reps, entanglement).build(width)
    assert same_state(without_entanglers(circuit), z_feature_map(width, reps=reps))


def test_nested_circuits_keep_their_local_gates_on_the_right_wires():
    inner = ZZMap(reps=1).build(3)
    middle = QuantumCircuit(3)
    middle.append(inner.to_gate(), [2, 0, 1])
    outer = QuantumCircuit(4)
    outer.append(middle.to_instruction(), [3, 1, 0])
    outer.barrier()
    expected = QuantumCircuit(4).compose(z_feature_map(3, reps=1), [0, 3, 1])
    assert same_state(without_entanglers(outer), expected)


def test_whole_gates_leave_nothing_of_their_decomposition():
    circuit = local_layer()
    circuit.crz(X[0], 0, 1)
    circuit.unitary(random_unitary(4, seed=1), [1, 2])
    circuit.append(RYGate(X[0]).control(2, annotated=False), [0, 1, 2])
    circuit.append(PauliEvolutionGate(SparsePauliOp("XYZ"), X[1]), range(3))
    circuit.cx(0, 1)
    circuit.rx(X[2], 0)
    circuit.cx(0, 1)
    assert same_state(without_entanglers(circuit), local_layer())


def test_rotations_between_layers_of_cx_are_kept():
    circuit, expected = QuantumCircuit(2), QuantumCircuit(2)
    for each in (circuit, expected):
        for _ in range(3):
            each.ry(X[0], 0)
            each.h(1)
            each.rz(X[1], 1)
            if each is circuit:
                each.cx(0, 1)
    assert same_state(without_entanglers(circuit), expected)


@pytest.mark.parametrize("feature_map", [ZZMap(), ChebyshevMap(), HeisenbergMap(steps=2)])
def test_the_state_is_a_product_with_the_same_parameters(feature_map):
    circuit = feature_map.build(3)
    control = unentangled(feature_map).build(3)
    assert has_entanglers(circuit) and not has_entanglers(control)
    assert [p.name for p in control.parameters] == [p.name for p in circuit.parameters]
    assert partial_trace(state(control), [0]).purity().real == pytest.approx(1)


def test_weights_and_depth_carry_over():
    rows = np.random.default_rng(0).uniform(-1, 1, (5, 3))
    control = unentangled(ChebyshevMap(layers=3)).set_params(depth=2)
    full = QuantumProjector(ChebyshevMap(layers=2)).fit(rows).encoding_
    entangling = {gate.params[0] for gate in full.circuit if gate.name == "crz"}
    zeroed = np.where([w in entangling for w in full.weights], 0, full.weight_values)
    expected = QuantumProjector(ChebyshevMap(layers=2), weight_values=zeroed).fit_transform(rows)
    np.testing.assert_allclose(QuantumProjector(control).fit_transform(rows), expected, atol=1e-12)
