import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Pauli, Statevector, random_unitary

from pqk.circuits import ChebyshevMap
from pqk.circuits.encoding import encode
from pqk.circuits.observables import list_observables
from pqk.errors import PQKError, TooCostlyError
from pqk.simulate.adjoint import WeightGradient

GATES = [
    gate
    for name, gate in sorted(get_standard_gate_name_mapping().items())
    if name not in ("measure", "reset", "delay", "global_phase")
]


def by_statevector(encoding, observables, row, weights):
    values = dict(zip(encoding.features + encoding.weights, [*row, *weights], strict=True))
    state = Statevector(encoding.circuit.assign_parameters(values))
    return [state.expectation_value(Pauli(o.paulis[::-1]), o.qubits).real for o in observables]


def central_differences(function, point, step=1e-5):
    shifts = step * np.eye(len(point))
    return [(function(point + shift) - function(point - shift)) / (2 * step) for shift in shifts]


def random_encoding(width, random):
    x, w = ParameterVector("x", 2), ParameterVector("w", 3)
    angles = [w[0], w[1] * x[0].arccos(), w[2].sin() + x[1], w[0] * w[1] / 3, x[0], 0.4]
    circuit = QuantumCircuit(width)
    circuit.u(*angles[:3], 0)
    fitting = [gate for gate in GATES if gate.num_qubits <= width]
    for index in random.integers(len(fitting), size=15):
        gate = fitting[index]
        if gate.params:
            gate = type(gate)(*(angles[i] for i in random.integers(6, size=len(gate.params))))
        circuit.append(gate, random.permutation(width)[: gate.num_qubits].tolist())
    qubits = random.permutation(width)[:3].tolist()
    circuit.unitary(random_unitary(2 ** len(qubits), seed=random), qubits)
    return encode(circuit, 2, weights="w")


@given(st.integers(1, 5), st.integers(0, 2**32 - 1))
def test_random_circuits_match_finite_differences_of_the_statevector(width, seed):
    random = np.random.default_rng(seed)
    encoding = random_encoding(width, random)
    observables = list_observables(width, correlators=["XY", "YY", "ZX"])
    rows, weights = random.uniform(-1, 1, (2, 2)), random.normal(size=3)
    slopes = random.normal(size=(2, len(observables)))

    def projections(weights):
        return np.array([by_statevector(encoding, observables, row, weights) for row in rows])

    gradient = WeightGradient(encoding, observables)
    np.testing.assert_allclose(gradient.project(rows, weights), projections(weights), atol=1e-10)
    expected = central_differences(lambda w: (projections(w) * slopes).sum(), weights)
    np.testing.assert_allclose(gradient.pull_back(rows, weights, slopes), expected, atol=1e-6)


@pytest.mark.parametrize(("width", "n_rows"), [(3, 301), (10, 37)])
def test_batches_add_up_to_their_rows(width, n_rows):
    random = np.random.default_rng(0)
    encoding = encode(ChebyshevMap(width, 2), 3)
    gradient, weights = WeightGradient(encoding, list_observables(width)), encoding.weight_values
    rows, slopes = random.uniform(-1, 1, (n_rows, 3)), random.normal(size=(n_rows, 3 * width))
    singly = sum(gradient.pull_back(rows[[i]], weights, slopes[[i]]) for i in range(n_rows))
    np.testing.assert_allclose(gradient.pull_back(rows, weights, slopes), singly, atol=1e-10)
    np.testing.assert_allclose(
        gradient.project(rows, weights)[-1],
        by_statevector(encoding, list_observables(width), rows[-1], weights),
        atol=1e-10,
    )


def test_rows_on_the_edge_of_a_domain_give_a_finite_gradient():
    x, w = Parameter("x"), Parameter("w")
    circuit = QuantumCircuit(1)
    circuit.ry((w * x) ** 0.5 + w * x.arccos(), 0)
    gradient = WeightGradient(encode(circuit, 1, weights="w"), list_observables(1))
    rows, weights = np.array([[0.0], [1.0]]), np.array([0.7])
    expected = central_differences(lambda w: gradient.project(rows, w).sum(), weights)
    np.testing.assert_allclose(gradient.pull_back(rows, weights, np.ones((2, 3))), expected)


def test_a_row_outside_a_domain_is_named():
    encoding = encode(ChebyshevMap(2, 1), 2)
    rows = np.zeros((5000, 2))
    rows[4500, 1] = 1.5
    with pytest.raises(PQKError, match="Row 4500, column 1"):
        WeightGradient(encoding, list_observables(2)).check(rows, encoding.weight_values)


def test_a_wide_circuit_is_refused():
    with pytest.raises(TooCostlyError, match="has 40"):
        WeightGradient(encode(ChebyshevMap(40, 1), 2), list_observables(40))
