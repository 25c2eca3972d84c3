"""Each engine on its own against Qiskit's Statevector."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit.circuit.library import efficient_su2, pauli_feature_map
from qiskit.quantum_info import random_unitary

from pqk.circuits import ChebyshevMap, ZZMap
from pqk.circuits.observables import list_observables
from pqk.simulate.cones import LightCones
from pqk.simulate.limits import Limits
from pqk.simulate.lowering import lower
from pqk.simulate.mps import MatrixProductState
from pqk.simulate.planner import ENGINES
from pqk.simulate.statevector import light_cones, statevector
from pqk.simulate.sweep import sweep
from tests.simulate.oracles import DIAGONAL_HEAVY, by_statevector, random_circuit

seeds = st.integers(0, 2**32 - 1)
gate_sets = st.sampled_from([None, DIAGONAL_HEAVY])


def random_observables(rng, n):
    qubits = None if rng.random() < 0.6 else rng.choice(n, rng.integers(1, n + 1)).tolist()
    correlators = rng.choice(["ZZ", "XY", "YZ", "YY"], rng.integers(3)).tolist()
    if qubits and correlators:
        qubits = [*qubits, 0, 1] if n > 1 else None
    return list_observables(n, rng.choice(["XYZ", "XYZ", "Z", "XY"]), qubits, correlators)


def check(engines, circuit, features, rows, observables, tolerance=1e-10):
    """Return how many of the engines took the circuit."""
    lowered = lower(circuit, features)
    angles = lowered.angles.evaluate(rows)
    right = by_statevector(circuit, features, rows, observables)
    methods = [method for engine in engines if (method := engine(lowered, observables))]
    for method in methods:
        taken = method.accepts(angles)
        if taken.any():
            values = method.run(angles[taken])
            np.testing.assert_allclose(values, right[taken], 0, tolerance, err_msg=method.name)
    return len(methods)


@settings(max_examples=80)
@given(seeds, st.integers(1, 7), st.integers(0, 40), gate_sets, st.sampled_from([1, 3, 9]))
def test_every_engine_that_takes_a_random_circuit_is_right(seed, n, n_gates, names, n_rows):
    rng = np.random.default_rng(seed)
    circuit, x = random_circuit(rng, n, n_gates, names)
    rows = rng.uniform(-3, 3, (n_rows, 3))
    assert check(ENGINES, circuit, x, rows, random_observables(rng, n)) >= 2


@settings(max_examples=40)
@given(seeds, st.integers(8, 12), gate_sets, st.integers(2, 3))
def test_shallow_random_circuits_are_right_by_cones_and_sweep(seed, n, names, reach):
    rng = np.random.default_rng(seed)
    circuit, x = random_circuit(rng, n, 3 * n, names, reach)
    rows = rng.uniform(-3, 3, (2, 3))
    assert check([light_cones, sweep], circuit, x, rows, random_observables(rng, n)) >= 1


@settings(max_examples=12)
@given(seeds, st.integers(13, 18), gate_sets)
def test_tiled_states_are_right(seed, n, names):
    rng = np.random.default_rng(seed)
    circuit, x = random_circuit(rng, n, 70, names)
    rows = rng.uniform(-3, 3, (2, 3))
    assert check([statevector], circuit, x, rows, random_observables(rng, n)) == 1


def test_tiled_states_take_full_entanglement_and_wide_matrices():
    circuit = ZZMap(entanglement="full").build(16)
    circuit.unitary(random_unitary(32, seed=0), [15, 0, 7, 2, 11])
    rows = np.random.default_rng(0).random((1, 16))
    assert check([statevector], circuit, circuit.parameters, rows, list_observables(16)) == 1


def test_rotations_on_many_qubits_are_right():
    circuit = pauli_feature_map(9, reps=2, paulis=["Y", "XYZZYXZZZ", "XZY"], entanglement="linear")
    rows = np.random.default_rng(0).uniform(2, 4, (2, 9))
    assert check([statevector], circuit, circuit.parameters, rows, list_observables(9)) == 1


@settings(max_examples=10)
@given(seeds, st.integers(2, 7))
def test_the_matrix_product_state_is_right_on_distant_gates(seed, n):
    rng = np.random.default_rng(seed)
    circuit, x = random_circuit(rng, n, 15, (*DIAGONAL_HEAVY, "ecr", "ccx", "ryy", "ch"))

    def engine(lowered, observables):
        return MatrixProductState(lowered, observables, Limits())

    rows = rng.uniform(-3, 3, (1, 3))
    assert check([engine], circuit, x, rows, random_observables(rng, n), 1e-7) == 1


@pytest.mark.parametrize(
    ("feature_map", "width"),
    [
        (ZZMap(reps=2, entanglement="linear"), 5),
        (ZZMap(reps=3, entanglement="pairwise"), 7),
        (ChebyshevMap(qubits=40, layers=3), 7),
    ],
)
def test_a_diagonal_layer_widens_a_cone_by_one_qubit_each_way(feature_map, width):
    circuit = feature_map.build(40)
    finder = LightCones(lower(circuit, circuit.parameters).gates)
    qubits, _ = finder.find(list_observables(40, qubits=[20]), 40)
    assert len(qubits) == width


@pytest.mark.parametrize("entanglement", ["linear", "reverse_linear"])
def test_the_sweep_takes_ladders_whose_cones_span_the_chain(entanglement):
    circuit = efficient_su2(50, reps=3, entanglement=entanglement)
    lowered, observables = lower(circuit, circuit.parameters), list_observables(50)
    assert light_cones(lowered, observables) is None
    assert sweep(lowered, observables).memory < 2**21


def test_the_sweep_takes_the_star_shaped_cones_of_one_layer_on_all_pairs():
    circuit = ZZMap(reps=1, entanglement="full").build(13)
    rows, observables = np.random.default_rng(0).random((2, 13)), list_observables(13, "XY")
    correlated = observables + list_observables(13, "Z", [4, 5], ["XY"])
    assert check([sweep], circuit, circuit.parameters, rows, correlated) == 1
