from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit, qasm3, qpy
from qiskit.circuit import Parameter
from qiskit.circuit.library import PauliEvolutionGate, RYGate
from qiskit.quantum_info import SparsePauliOp

from pqk.backends.keys import circuit_key, row_keys
from pqk.circuits import ChebyshevMap, HeisenbergMap, ZZMap
from pqk.circuits.encoding import encode
from pqk.circuits.files import to_qpy


def nested(pauli="XY", scale=2.0, control_state=1):
    a, b = Parameter("a"), Parameter("b")
    inner = QuantumCircuit(2)
    inner.ry(scale * a, 0)
    inner.cx(0, 1)
    circuit = QuantumCircuit(3)
    circuit.append(inner.to_gate(), [2, 0])
    circuit.append(PauliEvolutionGate(SparsePauliOp(pauli), b), [0, 1])
    circuit.append(RYGate(0.3).control(2, ctrl_state=control_state, annotated=True), [0, 1, 2])
    return circuit


def key(circuit):
    return circuit_key(encode(circuit, circuit.num_parameters))


@pytest.mark.parametrize(
    "build", [lambda: ZZMap().build(12), lambda: HeisenbergMap().build(3), nested]
)
def test_a_key_survives_rebuilding_and_qpy(build):
    assert key(build()) == key(build()) == key(qpy.load(BytesIO(to_qpy(build())))[0])


def test_a_key_survives_openqasm_and_its_renaming():
    circuit = ZZMap().build(12)
    assert key(qasm3.loads(qasm3.dumps(circuit))) == key(circuit)


def test_spelling_and_the_order_of_unrelated_gates_do_not_matter():
    x, y = Parameter("x"), Parameter("y")
    one, other = QuantumCircuit(2), QuantumCircuit(2)
    one.rx(2 * (np.pi - x), 0)
    one.h(1)
    other.h(1)
    other.rx(2 * np.pi - y - y, 0)
    assert key(one) == key(other)


def test_whatever_changes_the_state_changes_the_key():
    zz, chebyshev = ZZMap().build(3), encode(ChebyshevMap(), 2)
    keys = [
        key(zz),
        key(zz.reverse_bits()),
        key(ZZMap(3).build(3)),
        key(ZZMap(2, "full").build(3)),
        circuit_key(encode(zz, 3, features=["x[1]", "x[0]", "x[2]"])),
        key(HeisenbergMap(seed=1).build(3)),
        key(HeisenbergMap(seed=2).build(3)),
        circuit_key(chebyshev),
        circuit_key(chebyshev.with_weights(chebyshev.weight_values + 1e-6)),
        *map(key, (nested(), nested(pauli="YX"), nested(scale=2.001), nested(control_state=2))),
    ]
    assert len(set(keys)) == len(keys)


def test_keys_are_those_of_the_first_store_format():
    """If this fails, stored results would be paid for again: add a format, do not edit these."""
    assert circuit_key(encode(ZZMap(24), 60)) == "bfa46298c25d15d615dea409055f32cb"
    assert circuit_key(encode(HeisenbergMap(), 3)) == "d271c4ec20ff3e150830f707010d316c"
    assert circuit_key(encode(ChebyshevMap(), 4)) == "f768650b42464ed521a492d999956d2f"
    assert row_keys(np.array([[0, np.pi / 2, -1]]), 6) == ["3b0ab13b3dd514c30f0a65a79ab0239e"]


@given(st.integers(-(10**8), 10**8), st.sampled_from([10**7, 2**20, 3 * 10**6]))
def test_machines_agree_on_round_numbers(numerator, denominator):
    value = numerator / denominator
    nearby = np.array([[value], [value + 1e-13], [value - 1e-13], [value + 2e-6]])
    same, above, below, other = row_keys(nearby, 6)
    assert same == above == below != other
