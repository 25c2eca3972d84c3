from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_wine

from pqk import PQKError, QuantumProjector
from pqk.circuits import ChebyshevMap, HeisenbergMap, ZZMap
from pqk.data.motifs import Motifs
from pqk.data.preprocessing import Preprocessing
from pqk.data.user_table import UserTable
from pqk.events import Metric, Note, listening
from pqk.learn.alignment import Alignment
from pqk.learn.circuit_search import CircuitSearch, first_circuit
from pqk.learn.study import Recipe, train_study
from pqk.learn.tuning import Search
from tests.learn.spies import spy_backend

TUNED = CircuitSearch(bandwidth=None, depth=None)
RECIPE = Recipe(Preprocessing(), QuantumProjector(ChebyshevMap()), Search(), CircuitSearch(), 0)
ANGLES = Preprocessing(reduction="none", scaling="angle")


def saved_split(load, folder):
    load(as_frame=True).frame.to_csv(folder / "table.csv", index=False)
    source = UserTable(path=str(folder / "table.csv"), target="target")
    return source.split(source.load(), 0)


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    return saved_split(load_wine, tmp_path_factory.mktemp("wine"))


@pytest.fixture(scope="module")
def motifs():
    return Motifs().split(Motifs().load(0), 0)


def train(split, **changes):
    events = []
    with listening(events.append):
        study = train_study(split, replace(RECIPE, **changes))
    return study, " ".join(event.text for event in events if isinstance(event, Note)), events


def test_a_reduced_table_gives_three_sound_contenders(wine):
    study, notes, _ = train(wine, circuit_search=TUNED)
    sides = (study.quantum, study.classical, study.unreduced)
    assert [side.train.shape[1] for side in sides] == [24, 8, 13]
    for side in sides:
        assert side.scores["accuracy"] == np.mean(side.predictions == wine.test.target) > 0.85
    assert len(study.trials) == 6
    assert study.quantum.tuned.cv_score == max(trial.cv_score for trial in study.trials)
    np.testing.assert_allclose(study.projector.transform(study.classical.test), study.quantum.test)
    assert list(study.origin.ids) == [*wine.train.table.index, *wine.test.table.index]
    assert study.collapse is None
    assert notes


def test_regression(tmp_path):
    study, _, _ = train(saved_split(load_diabetes, tmp_path))
    assert study.quantum.scores["score"] == study.quantum.scores["r2"] > 0.3


def test_the_test_rows_have_no_say(wine):
    noise = pd.DataFrame(
        7 * wine.test.table.to_numpy(), wine.test.table.index, wine.test.table.columns
    )
    other = replace(wine, test=replace(wine.test, table=noise, target=wine.test.target[::-1]))
    settings = CircuitSearch((0.5, 1.0), alignment=Alignment(steps=2))
    (first, _, _), (second, _, _) = (train(s, circuit_search=settings) for s in (wine, other))
    assert first.trials == second.trials
    np.testing.assert_array_equal(first.quantum.tuned.scores, second.quantum.tuned.scores)


@pytest.mark.parametrize("settings", [TUNED, CircuitSearch((0.3, 0.6), (1, 2))])
def test_hardware_measures_one_circuit_in_one_request(wine, settings):
    backend, requests = spy_backend(simulated=False)
    projector = QuantumProjector(ZZMap(), bandwidth=0.4, backend=backend)
    study, _, _ = train(wine, projector=projector, circuit_search=settings)
    assert requests == [178]
    assert [(trial.bandwidth, trial.depth) for trial in study.trials] == [(0.4, 2)]


def test_the_circuit_that_hardware_will_measure_is_known_beforehand(wine):
    backend, requests = spy_backend(simulated=False)
    projector = QuantumProjector(ChebyshevMap(), backend=backend)
    settings = CircuitSearch((0.5,), (2,), Alignment(steps=3))
    study, _, _ = train(wine, projector=projector, circuit_search=settings)
    rows = np.vstack([study.classical.train, study.classical.test])
    first = first_circuit(projector, rows, study.problem, settings)
    assert requests == [178]
    np.testing.assert_array_equal(first.transform(rows), study.projections.values)


def test_too_many_folds_are_refused_before_anything_is_measured(wine):
    backend, requests = spy_backend(simulated=False)
    with pytest.raises(PQKError, match=r"of 'target' .* too few for 50 folds"):
        train(wine, projector=QuantumProjector(backend=backend), search=Search(folds=50))
    assert requests == []


def test_a_class_without_training_rows_is_refused(wine):
    with pytest.raises(PQKError, match="Class 2 of 'target' has test rows but no training rows"):
        train(replace(wine, train=wine.train.take(wine.train.target != 2), fold_groups=None))


def test_a_setting_out_of_reach_is_left_out_unless_it_was_asked_for(wine):
    backend, requests = spy_backend(simulated=True)
    projector = QuantumProjector(ChebyshevMap(qubits=3, layers=3), backend=backend)
    with pytest.raises(PQKError, match="do not fit"):
        train(wine, projector=projector, circuit_search=CircuitSearch(depth=(3, 2)))
    assert requests == []
    study, notes, _ = train(wine, projector=projector, circuit_search=TUNED)
    assert {trial.depth for trial in study.trials} == {3}
    assert "leaves out 3" in notes


def test_only_the_chosen_circuits_alignment_is_logged(wine):
    settings = CircuitSearch((0.5, 1.0), alignment=Alignment(steps=3))
    _, _, events = train(wine, circuit_search=settings)
    assert [event.step for event in events if isinstance(event, Metric)] == [0, 1, 2, 3]


def test_a_large_table_is_approximated_on_both_sides_and_says_so(wine):
    study, notes, _ = train(wine, search=Search(most_exact_rows=100, components=50))
    for side in (study.quantum, study.classical, study.unreduced):
        assert side.tuned.approximate
        assert side.scores["accuracy"] > 0.85
    assert "Nystroem approximation with 50 components" in notes


def test_a_collapse_is_noticed(motifs):
    study, _, _ = train(motifs, preprocessing=ANGLES, projector=QuantumProjector(HeisenbergMap()))
    assert study.collapse.distinct_projections < 10 < study.collapse.distinct_rows
