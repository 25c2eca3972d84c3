import json

import numpy as np
import pandas as pd
import pytest
from qiskit.circuit.library import z_feature_map, zz_feature_map

from pqk import PQKError, QuantumProjector
from pqk.circuits import ChebyshevMap, HeisenbergMap, PauliMap, ZZMap
from pqk.circuits.observables import list_observables
from pqk.circuits.pauli import ENTANGLEMENTS
from tests.simulate.oracles import by_statevector, expected

ROWS = np.random.default_rng(0).uniform(-1, 1, (3, 5))


def one_hot_motifs(mirror):
    """The training rows, read without the product's own data layer."""
    motifs = pd.read_csv(mirror / "cart" / "train_data.csv").iloc[:, 1:5].replace(17, 14)
    return np.eye(15)[motifs.to_numpy()].reshape(-1, 60)


def test_heisenberg_matches_the_reference(mirror, reference):
    right = np.loadtxt(reference / "cart_heisenberg_pi4.csv", delimiter=",")
    rows = one_hot_motifs(mirror)[: len(right)]
    values = QuantumProjector(HeisenbergMap(), bandwidth=np.pi / 4).fit_transform(rows)
    np.testing.assert_allclose(values, right, atol=2e-8)


def test_zz_on_60_qubits_matches_the_reference(mirror, reference):
    rows = one_hot_motifs(mirror) * np.pi / 2
    right = np.loadtxt(reference / "cart_zz24_z.csv", delimiter=",")[: len(rows)]
    values = QuantumProjector(ZZMap(reps=24)).fit_transform(rows)
    np.testing.assert_allclose(values, np.hstack([0 * right, 0 * right, right]), atol=1e-9)


def test_chebyshev_matches_the_reference(reference):
    cases = json.loads((reference / "chebyshev.json").read_text())
    assert len(cases) == 3
    for case in cases:
        circuit = ChebyshevMap(case["qubits"], case["layers"])
        values = QuantumProjector(circuit, weight_values=case["weights"]).fit_transform(
            case["rows"]
        )
        np.testing.assert_allclose(values, case["projections"], atol=1e-9)


@pytest.mark.parametrize("entanglement", ENTANGLEMENTS)
def test_zz_is_qiskits_map(entanglement):
    circuit = zz_feature_map(5, reps=3, entanglement=entanglement)
    right = by_statevector(circuit, circuit.parameters, ROWS, list_observables(5))
    values = QuantumProjector(ZZMap(3, entanglement)).fit_transform(ROWS)
    np.testing.assert_allclose(values, right, atol=1e-10)


def test_pauli_z_is_qiskits_z_map():
    circuit = z_feature_map(5)
    right = by_statevector(circuit, circuit.parameters, ROWS, list_observables(5))
    values = QuantumProjector(PauliMap(["Z"])).fit_transform(ROWS)
    np.testing.assert_allclose(values, right, atol=1e-10)


@pytest.mark.parametrize(
    "feature_map",
    [
        ChebyshevMap(3, 2, closed=False, entangler="rzz", nonlinearity="arctan"),
        PauliMap(["Y", "XY", "ZZZ"], entanglement="linear"),
        PauliMap(["X", "YZ"]),
        HeisenbergMap(steps=3, seed=1),
        ZZMap(),
        ChebyshevMap(),
    ],
)
@pytest.mark.parametrize("n_features", [1, 2, 5])
def test_variants_agree_with_qiskit(feature_map, n_features):
    rows = ROWS[:, :n_features]
    projector = QuantumProjector(feature_map).fit(rows)
    np.testing.assert_allclose(projector.transform(rows), expected(projector, rows), atol=1e-10)


def test_chebyshev_counts_its_weights_and_sizes_itself():
    assert ChebyshevMap(4, 3).build(2).num_parameters == 2 + 32
    wide = ChebyshevMap().build(30)
    assert (wide.num_qubits, wide.count_ops()["rx"]) == (8, 32)


@pytest.mark.parametrize(
    ("feature_map", "message"),
    [
        (ChebyshevMap(2, 2), "5 features do not fit"),
        (ChebyshevMap(qubits=0), "qubits must be a whole number"),
        (ChebyshevMap(entangler="cz"), "crz, rzz"),
        (ZZMap(reps=1.5), "reps must be a whole number"),
        (ZZMap(entanglement="ring"), "choose from pairwise"),
        (PauliMap(["ZA"]), "give strings"),
        (PauliMap(["Z" * 6]), "fits on 5"),
        (PauliMap(["ZZZ"]), "pairwise.*linear"),
        (HeisenbergMap(steps=0), "steps"),
        (HeisenbergMap(seed=-1), "seed"),
    ],
)
def test_bad_settings_are_refused(feature_map, message):
    with pytest.raises(PQKError, match=message):
        QuantumProjector(feature_map).fit(ROWS)
