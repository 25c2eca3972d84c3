import pickle
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import Pauli, Statevector, random_unitary
from qiskit_aer import AerSimulator

from pqk import QuantumProjector
from pqk.circuits import HeisenbergMap, ZZMap
from pqk.circuits.observables import list_observables
from pqk.data.cart import Cart
from pqk.errors import TooCostlyError
from pqk.simulate.fermions import free_fermions
from pqk.simulate.lowering import lower

ALL_PAIRS = ["".join(pair) for pair in product("XYZ", repeat=2)]
# Even untruncated, Aer gives up to 3e-10 for values that parity forces to 0.
MPS_ROUNDING = 2e-9
seeds = st.integers(0, 2**32 - 1)


def fermion_values(circuit, row, observables):
    """The engine's values for one row, or None if it declines."""
    lowered = lower(circuit, list(circuit.parameters))
    method = free_fermions(lowered, observables)
    angles = lowered.angles.evaluate(np.array([row], dtype=float))
    return method.run(angles)[0] if method is not None and method.accepts(angles)[0] else None


def by_statevector(circuit, row, observables):
    state = Statevector(circuit.assign_parameters(row))
    return [state.expectation_value(Pauli(o.paulis[::-1]), o.qubits).real for o in observables]


def by_mps(circuit, row, observables):
    bound = circuit.assign_parameters(row)
    for o in observables:
        bound.save_expectation_value(Pauli(o.paulis[::-1]), o.qubits, label=o.name)
    simulator = AerSimulator(
        method="matrix_product_state", matrix_product_state_truncation_threshold=0.0
    )
    data = simulator.run(bound, shots=1).result().data()
    return [data[o.name] for o in observables]


def assert_exact(circuit, row=(), observables=None, answer=by_statevector, atol=1e-10):
    observables = observables or list_observables(circuit.num_qubits, correlators=ALL_PAIRS)
    values = fermion_values(circuit, row, observables)
    assert values is not None, "declined"
    np.testing.assert_allclose(values, answer(circuit, row, observables), rtol=0, atol=atol)
    return values


def quarter_turns(width, seed, most=9):
    return np.random.default_rng(seed).integers(-most, most + 1, width) * np.pi / 2


@given(st.integers(1, 8), st.integers(1, 7), st.sampled_from(["linear", "pairwise"]), seeds)
def test_zz_map_matches_the_statevector(width, reps, entanglement, seed):
    values = assert_exact(ZZMap(reps, entanglement).build(width), quarter_turns(width, seed))
    x, y, z = values[: 3 * width].reshape(3, width)
    assert not y.any()
    assert not (z if reps % 2 else x).any()


def test_large_multiples_are_accepted_on_a_wide_circuit():
    assert_exact(ZZMap(5).build(5), quarter_turns(5, 0, most=100))
    row = quarter_turns(60, 0, most=1000)
    assert fermion_values(ZZMap(24).build(60), row, list_observables(60)) is not None


def hand_built_zz(order, reps, style):
    x = ParameterVector("x", len(order))
    circuit = QuantumCircuit(len(order))
    for rep in range(reps):
        if style == "rxx":
            for site, qubit in enumerate(order):
                (circuit.rz if rep % 2 else circuit.rx)(2 * x[site], qubit)
        else:
            circuit.h(order)
            for site, qubit in enumerate(order):
                circuit.rz(2 * x[site], qubit)
        for site in range(len(order) - 1):
            a, b = order[site : site + 2]
            angle = 2 * (np.pi - x[site]) * (np.pi - x[site + 1])
            if style == "cp":
                circuit.cp(-2 * angle, a, b)
                circuit.p(angle, [a, b])
            elif style == "cx":
                circuit.cx(b, a)
                circuit.barrier()
                circuit.rz(angle, a)
                circuit.cx(b, a)
            else:
                (circuit.rxx if style == "rxx" and rep % 2 == 0 else circuit.rzz)(angle, a, b)
        circuit.barrier()
    return circuit


@pytest.mark.parametrize("style", ["rzz", "cx", "cp", "rxx"])
@given(order=st.permutations(range(6)), reps=st.integers(3, 6), seed=seeds)
def test_hand_built_equivalents_on_relabelled_qubits(style, order, reps, seed):
    values = assert_exact(hand_built_zz(order, reps, style), quarter_turns(6, seed))
    assert not values[6:12].any()


@pytest.mark.parametrize("style", ["rzz", "cx", "cp", "rxx"])
def test_hand_built_equivalents_at_full_size(style):
    row, observables = quarter_turns(60, 1), list_observables(60)
    expected = fermion_values(ZZMap(24).build(60), row, observables)
    values = fermion_values(hand_built_zz(range(60), 24, style), row, observables)
    np.testing.assert_allclose(values, expected, rtol=0, atol=1e-10)
    assert not values[:120].any()


@pytest.mark.parametrize("basis", [["rz", "sx", "cx"], ["u", "cx"], ["rz", "sx", "rzz"]])
def test_transpiled_zz_map(basis):
    circuit = transpile(ZZMap(4).build(5), basis_gates=basis, optimization_level=0)
    assert_exact(circuit, quarter_turns(5, 2))


@given(st.floats(-16, -3), st.booleans(), seeds)
def test_angles_just_off_are_declined_or_exact(exponent, everywhere, seed):
    circuit, observables = ZZMap(12).build(5), list_observables(5, correlators=["XZ"])
    row = quarter_turns(5, seed, most=1)
    row[slice(None) if everywhere else 2] += 10**exponent
    values = fermion_values(circuit, row, observables)
    if values is None:
        assert exponent > -14
    else:
        expected = by_statevector(circuit, row, observables)
        np.testing.assert_allclose(values, expected, rtol=0, atol=1e-10)


def test_tiny_offsets_that_add_up_are_declined():
    x = ParameterVector("x", 1)
    circuit = QuantumCircuit(2)
    circuit.rxx(0.3, 0, 1)
    for _ in range(2000):
        circuit.rx(x[0], 0)
    assert fermion_values(circuit, [5e-13], list_observables(2)) is None


@given(st.integers(2, 7), seeds)
def test_any_matchgates_between_any_one_qubit_gates(width, seed):
    random = np.random.default_rng(seed)
    circuit = QuantumCircuit(width)

    def scramble():
        for qubit in range(width):
            circuit.unitary(random_unitary(2, seed=random), [qubit])

    scramble()
    for _ in range(25):
        a = int(random.integers(width - 1))
        pair = random.permutation([a, a + 1]).tolist()
        # Special angles make singular blocks.
        angle = random.choice([random.uniform(-7, 7), np.pi / 2, np.pi, 0, np.pi / 2 + 1e-9])
        random.choice([circuit.rxx, circuit.ryy])(angle, *pair)
        circuit.rz(random.uniform(-7, 7), a)
        if random.random() < 0.2:
            circuit.iswap(*pair)
    scramble()
    assert_exact(circuit)


@given(st.lists(st.sampled_from([0, 1e-200, 1e-9, 0.7]), min_size=20, max_size=20))
def test_singular_and_tiny_pfaffian_blocks(offsets):
    circuit = QuantumCircuit(6)
    for index, offset in enumerate(offsets):
        layer, bond = divmod(index, 5)
        (circuit.rzz if layer % 2 else circuit.rxx)(np.pi / 2 + offset, bond, bond + 1)
    assert_exact(circuit, atol=1e-13)


def test_two_layers_on_a_chain_qualify_at_any_angles():
    assert_exact(ZZMap(2).build(6), np.random.default_rng(0).uniform(-3, 3, 6))


def test_a_matrix_that_is_only_nearly_unitary_is_declined():
    circuit = QuantumCircuit(2)
    circuit.unitary(random_unitary(2, seed=0).data.round(9), [0])
    assert fermion_values(circuit, (), list_observables(2)) is None


def test_constant_pair_gates():
    circuit = QuantumCircuit(4)
    circuit.ry(0.4, range(4))
    circuit.cx(1, 0)
    circuit.ecr(2, 3)
    circuit.ch(1, 2)
    assert_exact(circuit)


@pytest.mark.parametrize(
    ("feature_map", "value"),
    [
        (ZZMap(4), np.pi / 4),
        (ZZMap(4), 0.3),
        (ZZMap(4), float(np.float32(np.pi / 2))),
        (ZZMap(4, "circular"), np.pi / 2),
        (ZZMap(4, "full"), np.pi / 2),
        (HeisenbergMap(), 0.3),
    ],
)
def test_interacting_circuits_are_declined(feature_map, value):
    assert fermion_values(feature_map.build(5), [value] * 5, list_observables(5)) is None


@pytest.mark.parametrize(
    ("width", "reps", "entanglement"), [(60, 6, "pairwise"), (150, 5, "linear")]
)
def test_wide_circuits_match_untruncated_mps(width, reps, entanglement):
    circuit, row = ZZMap(reps, entanglement).build(width), quarter_turns(width, 3, most=1)
    observables = list_observables(width, correlators=["ZZ", "XX", "XY"])
    assert_exact(circuit, row, observables, by_mps, MPS_ROUNDING)


def test_subsets_of_a_wide_ising_chain_match_untruncated_mps():
    random = np.random.default_rng(4)
    circuit = QuantumCircuit(100)
    for _ in range(4):
        for qubit in range(100):
            circuit.rx(random.uniform(0, 3), qubit)
        for qubit in range(99):
            circuit.rzz(random.uniform(0, 3), qubit, qubit + 1)
    observables = list_observables(100, "YZ", [0, 30, 31, 63, 64, 99], ALL_PAIRS)
    assert_exact(circuit, (), observables, by_mps, MPS_ROUNDING)


def test_a_pickled_method_tells_rows_apart():
    circuit, observables = ZZMap(5).build(4), list_observables(4)
    lowered = lower(circuit, list(circuit.parameters))
    method = pickle.loads(pickle.dumps(free_fermions(lowered, observables)))
    rows = np.array([quarter_turns(4, 0), [0.1] * 4, quarter_turns(4, 1)])
    angles = lowered.angles.evaluate(rows)
    assert method.accepts(angles).tolist() == [True, False, True]
    expected = [by_statevector(circuit, row, observables) for row in rows[::2]]
    np.testing.assert_allclose(method.run(angles[::2]), expected, rtol=0, atol=1e-10)


def test_all_cart_rows_match_the_reference(mirror, reference, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    motifs = Cart().load().table.to_numpy(dtype=int)
    rows = np.eye(15)[motifs].reshape(246, 60) * np.pi / 2
    values = QuantumProjector(ZZMap(reps=24)).fit_transform(rows)
    expected = np.loadtxt(reference / "cart_zz24_z.csv", delimiter=",")
    np.testing.assert_allclose(values[:, 120:], expected, rtol=0, atol=1e-9)
    assert not values[:, :120].any()


def test_a_wide_deep_row_just_off_is_refused():
    rows = quarter_turns(60, 0, most=1)[None] + 1e-7
    with pytest.raises(TooCostlyError):
        QuantumProjector(ZZMap(reps=24)).fit_transform(rows)
