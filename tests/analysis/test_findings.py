import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from pqk import QuantumProjector
from pqk.analysis.audit import audit_projections
from pqk.analysis.breakdown import break_down
from pqk.analysis.concentration import concentration
from pqk.analysis.screen import screen
from pqk.backends import AerBackend, RecordedBackend
from pqk.circuits import HeisenbergMap, ZZMap
from pqk.circuits.observables import list_observables
from pqk.data.motifs import Motifs
from pqk.learn.tuning import Search
from tests.analysis.studies import (
    ANGLES,
    blobs,
    dataset,
    hardware_comparison,
    recipe,
    slope,
    studied,
)


@pytest.fixture
def hardware(mirror, tmp_path_factory):
    return hardware_comparison(tmp_path_factory.getbasetemp())


def test_the_published_diagnostics(hardware):
    found = hardware.findings.as_dict()["diagnostics"]
    keys = ("g", "s_classical", "s_quantum")
    assert [round(found[key], 4) for key in keys] == [1.3591, 1.6056, 1.7303]
    assert [round(found["tutorial"][key], 4) for key in keys] == [1.5440, 1.3578, 1.5806]
    assert round(found["screen"]["g"], 2) == 2.53
    study = hardware.study
    assert round(screen(study.classical.train, study.quantum.train, gamma=0.01).g, 2) == 1.55


def test_the_published_gap_is_no_clear_difference(hardware):
    verdict = hardware.findings.verdict
    assert verdict.code == "no_clear_difference"
    assert "11 rows and classical on 6 (McNemar p = 0.33" in verdict.sentence


def test_the_audit_of_ibms_recording(hardware, reference):
    audit = hardware.findings.audit
    assert round(audit.by_pauli["Z"].correlation, 3) == 0.860
    assert round(audit.by_pauli["Z"].rms_error, 3) == 0.159
    assert audit.zero_in_theory == tuple(f"{p}{q}" for p in "XY" for q in range(60))
    assert (round(audit.rms_of_zeros, 3), audit.beyond_one) == (0.066, 94)
    assert audit.by_pauli["X"].correlation is None and len(audit.by_qubit) == 60
    assert round(audit.scores.measured_test, 4) == 0.8108
    exact, split = np.loadtxt(reference / "cart_zz24_z.csv", delimiter=","), hardware.study.split
    grid = {"C": [8.5, 10.75], "gamma": [0.01, 0.04]}
    peer = GridSearchCV(SVC(), grid, cv=10, scoring="f1_weighted")
    peer.fit(exact[:172], split.train.target)
    assert audit.scores.exact_cv == pytest.approx(peer.best_score_)
    assert audit.scores.exact_test == pytest.approx(peer.score(exact[172:], split.test.target))


def test_an_audit_by_hand():
    exact = np.array([[0, 0, 0.5, 1.0, 0.3], [0, 0, -0.5, 0.0, 0.1]])
    measured = np.array([[0.8, 0, 0.8, 1.1, 0.3], [0, 0, -0.5, 0.0, 0.1]])
    audit = audit_projections(measured, exact, list_observables(2, "XZ", correlators=["ZZ"]))
    assert (audit.outside_bloch_ball, audit.states, audit.beyond_one) == (2, 4, 1)
    assert audit.zero_in_theory == ("X0", "X1")
    assert audit.by_qubit[1].rms_error == pytest.approx(0.05)
    assert audit.by_pauli["ZZ"].rms_error == 0


def test_a_recording_beyond_every_exact_engine_has_no_audit(tmp_path):
    np.save(tmp_path / "p.npy", np.random.default_rng(0).uniform(-1, 1, (30, 120)))
    backend = RecordedBackend(files=(str(tmp_path / "p.npy"),))
    how = recipe(ZZMap(reps=24), backend, replace(ANGLES, angle=1.0))
    assert studied(blobs(30, 40), how)[1].audit is None


@pytest.mark.parametrize("backend", [None, AerBackend(store=None)], ids=["exact", "under noise"])
def test_collapsed_projections_are_called_that(backend):
    _, findings = studied(Motifs(rows=80).load(0), recipe(HeisenbergMap(), backend, ANGLES))
    assert findings.as_dict()["collapsed"] and "collapse" in findings.verdict.sentence
    assert findings.verdict.code != "quantum_better"


@pytest.mark.parametrize(
    ("data", "search"),
    [
        (blobs(labels=("a", "b", "c")), Search(kernel="periodic")),
        (blobs(features=12), Search(scoring="roc_auc", kernel="dot_product")),
        (blobs(12), Search()),
        (slope(), Search(regressor="kernel_ridge", scoring="neg_mean_absolute_error")),
        (slope(300), Search(most_exact_rows=100, components=50)),
    ],
    ids=["classes", "ranked and reduced", "tiny", "regression", "approximate"],
)
@pytest.mark.filterwarnings("error")
def test_findings_are_strict_json_with_finite_diagnostics(data, search):
    found = json.loads(
        json.dumps(studied(data, recipe(search=search))[1].as_dict(), allow_nan=False)
    )
    for convention in (found["diagnostics"], found["diagnostics"]["tutorial"]):
        assert min(convention[key] for key in ("g", "s_classical", "s_quantum")) > 0
    assert found["audit"] is None


def test_a_large_table_is_diagnosed_on_a_stated_sample():
    search = Search(C=(1,), gamma=(1,), most_exact_rows=100, components=30)
    _, findings = studied(blobs(3000), recipe(search=search))
    assert findings.diagnostics.sample == "a random 700 of the 2,100 training rows"
    assert findings.diagnostics.quantum.matrix.shape == (700, 700)


def test_constant_features_are_named():
    data = Motifs(rows=60).load(0)
    _, findings = studied(data, recipe(ZZMap(reps=2), preprocessing=ANGLES))
    zeros = {f"{pauli}{qubit}" for pauli in "XY" for qubit in range(60)}
    assert zeros <= set(findings.diagnostics.constant_features)
    assert len(findings.diagnostics.constant_features) < 180


def test_concentration_predicts_what_real_shots_do():
    study, _ = studied(blobs(150))
    tuned, exact = study.quantum.tuned, study.quantum.train
    noisy = clone(study.projector).set_params(backend=AerBackend(shots=30_000, store=None))
    moved = tuned.kernel(noisy.fit_transform(study.classical.train)) - tuned.kernel(exact)
    found = concentration(tuned, exact, None)
    assert found.noise == pytest.approx(np.sqrt(np.mean(moved**2)), rel=0.3)
    assert "stand clear" in str(found)
    squeezed = QuantumProjector(bandwidth=1e-5).fit_transform(study.classical.train)
    assert "concentrated" in str(concentration(tuned, squeezed, None))


def test_learning_curves_rise_to_the_final_models():
    study, findings = studied(slope(200))
    curves = findings.learning_curves
    assert curves.sizes[-1] == len(study.split.train) and list(curves.sizes) == sorted(curves.sizes)
    assert curves.scores["quantum"][0] < curves.scores["quantum"][-1]
    assert curves.scores["classical"][-1] == study.classical.scores["score"]


def test_errors_by_category():
    rows = dataset({"kind": ["b", "a", "b", None], "size": [1.0, 2, 3, 4]}, [0, 1, 0, 1])
    found = break_down(rows, {"quantum": np.array([1.0, 1, 0, 0])})
    assert [(c.column, c.level, c.rows, c.scores["quantum"]) for c in found.cells] == [
        ("kind", "a", 1, 1),
        ("kind", "b", 2, 0.5),
        ("kind", "(missing)", 1, 0),
    ]
    many = dataset({"kind": np.arange(50)}, np.arange(50) % 2)
    assert found.complete and not break_down(many, {"quantum": np.ones(50)}).complete
    assert break_down(blobs(), {"quantum": np.ones(60)}) is None
