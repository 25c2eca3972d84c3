import pickle

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from pqk import PQKError, QuantumProjector
from pqk.circuits import ChebyshevMap, HeisenbergMap, ZZMap
from tests.simulate.oracles import expected

ROWS = np.random.default_rng(0).uniform(-1, 1, (6, 4))


@parametrize_with_checks([QuantumProjector(), QuantumProjector(ZZMap(), bandwidth=0.1)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def ry_circuit(*angles):
    """Qubit i has <Z> = cos(angles[i])."""
    circuit = QuantumCircuit(len(angles))
    for qubit, angle in enumerate(angles):
        circuit.ry(angle, qubit)
    return circuit


def test_columns_are_x_y_z_blocks_with_qubit_0_first():
    values = QuantumProjector(ry_circuit(*ParameterVector("x", 4))).fit_transform(ROWS)
    np.testing.assert_allclose(
        values, np.hstack([np.sin(ROWS), 0 * ROWS, np.cos(ROWS)]), atol=1e-15
    )


def test_parameters_take_columns_in_natural_order():
    circuit = ry_circuit(*map(Parameter, ["x1", "x2", "x10", "y"]))
    values = QuantumProjector(circuit, measurement="Z").fit_transform(ROWS)
    np.testing.assert_allclose(values, np.cos(ROWS))


A, B = Parameter("a"), Parameter("b")
THETA = ParameterVector("theta", 2)


@pytest.mark.parametrize(
    ("settings", "columns"),
    [
        ({"features": ["b", "a"], "weight_values": [2, 3]}, [1, 0]),
        ({"features": [A, B], "weights": "theta", "weight_values": [2, 3]}, [0, 1]),
        ({"weights": {"theta[1]": 3, THETA[0]: 2}}, [0, 1]),
        ({"weights": {"theta": [2, 3]}}, [0, 1]),
    ],
)
def test_features_and_weights_can_be_named(settings, columns):
    projector = QuantumProjector(
        ry_circuit(A * THETA[0], B * THETA[1]), measurement="Z", **settings
    )
    values = clone(projector).fit_transform(ROWS[:, :2])
    np.testing.assert_allclose(values, np.cos(ROWS[:, columns] * [2, 3]))


@pytest.mark.parametrize("feature_map", [ZZMap(), HeisenbergMap(), ChebyshevMap()])
def test_bandwidth_scales_the_features(feature_map):
    scaled = QuantumProjector(feature_map, bandwidth=0.5).fit_transform(ROWS)
    np.testing.assert_array_equal(scaled, QuantumProjector(feature_map).fit_transform(ROWS / 2))


def test_subsets_and_correlators_are_named_and_right():
    projector = QuantumProjector(
        HeisenbergMap(), measurement="zx", qubits=[3, 0, 2], correlators=["XY", "ZZ"]
    )
    table = projector.set_output(transform="pandas").fit_transform(ROWS)
    assert list(table) == ["X0", "X2", "X3", "Z0", "Z2", "Z3", "X2Y3", "Z2Z3"]
    np.testing.assert_allclose(table, expected(projector, ROWS), atol=1e-12)


def test_the_seed_decides_the_weights():
    first, again, other = (QuantumProjector(random_state=s).fit_transform(ROWS) for s in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("circuit", [ChebyshevMap(), ZZMap(entanglement="full").build(4)])
def test_a_fitted_projector_pickles(circuit):
    projector = QuantumProjector(circuit).fit(ROWS)
    values = projector.transform(ROWS)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(projector)).transform(ROWS), values)


def test_nested_settings_reach_the_map():
    projector = QuantumProjector(ZZMap()).set_params(circuit__reps=3).fit(ROWS)
    assert projector.encoding_.circuit.count_ops()["h"] == 12


@pytest.mark.parametrize(
    ("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinite"), (1.01, "arccos")]
)
def test_a_bad_cell_is_refused_by_row_and_column(value, word):
    table = pd.DataFrame(ROWS, columns=list("abcd"))
    projector = QuantumProjector(ChebyshevMap()).fit(table)
    table.loc[4, "c"] = value
    with pytest.raises(PQKError, match=f"Row 4, column ('c'|2) .*{word}"):
        projector.transform(table)


def test_the_wrong_number_of_columns_is_refused():
    with pytest.raises(PQKError, match=r"3 features.*expecting 4"):
        QuantumProjector().fit(ROWS).transform(ROWS[:, :3])
    with pytest.raises(PQKError, match="takes 2 features, but the rows have 4"):
        QuantumProjector(ry_circuit(A, B)).fit(ROWS)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"circuit": "zz"}, "is a str"),
        ({"bandwidth": 0}, "bandwidth"),
        ({"measurement": "XW"}, "letters from XYZ"),
        ({"qubits": [4]}, "0 to 3"),
        ({"qubits": []}, "0 to 3"),
        ({"qubits": 2}, "0 to 3"),
        ({"correlators": ["ZZZ"]}, "pairs of Paulis"),
        ({"correlators": ["ZZ"], "qubits": [0, 2]}, "neighbour"),
        ({"weight_values": [1.0]}, "32 weights"),
        ({"weight_values": "high"}, "32 weights"),
        ({"features": ["x[0]", "x[9]"]}, r"no parameter 'x\[9\]'"),
        ({"features": ["x[0]", "x[0]"]}, "named twice"),
        ({"features": "x", "weights": "x"}, "both a feature and a weight"),
        ({"features": "x", "weights": ["w[0]"]}, "neither a feature nor a weight"),
        ({"backend": "exact"}, "ExactBackend"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(PQKError, match=message):
        QuantumProjector(**settings).fit(ROWS)
