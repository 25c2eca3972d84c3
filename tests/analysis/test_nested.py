import json
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from pqk import PQKError, QuantumProjector
from pqk.analysis import outer_fold
from pqk.analysis.baselines import TRAINERS, merged_folds
from pqk.analysis.engineered import engineer_labels
from pqk.analysis.nested import Comparing, compare
from pqk.analysis.remembering import Remembering
from pqk.backends import AerBackend, ExactBackend
from pqk.backends.exact import ExactRunner
from pqk.circuits import HeisenbergMap, ZZMap
from pqk.data.motifs import Motifs
from pqk.data.preprocessing import Preprocessing
from pqk.data.splits import hold_out, inner_folds
from pqk.data.uniform import Uniform
from pqk.errors import NotMeasuredYet
from pqk.learn.alignment import Alignment
from pqk.learn.problem import Search, pose
from pqk.learn.study import train_study
from tests.analysis.studies import (
    ANGLES,
    AS_GIVEN,
    QUICK,
    blobs,
    compared,
    dataset,
    hardware_comparison,
    recipe,
    slope,
)
from tests.backends.ibm import lab
from tests.backends.ibm.fixtures import clock, ibm, store  # noqa: F401

TWO_FOLDS = replace(QUICK, folds=2)


def watching(owner, name):
    return patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))


def by_name(comparison):
    return {standing.name: standing for standing in comparison.standings}


def test_ibms_recording_is_not_found_better(mirror, tmp_path_factory):
    comparison = hardware_comparison(tmp_path_factory.getbasetemp())
    found = json.loads(json.dumps(comparison.as_dict(), allow_nan=False))
    assert found["verdict"] != "quantum_better"
    assert 0.6 < found["contenders"]["quantum"]["mean"] < 0.78
    assert found["contenders"]["unentangled"]["collapsed"]
    assert found["frozen_preprocessing"] and "frozen" in found["notes"][0]
    assert found["audit"]["zero_in_theory"] == 120


def test_engineered_labels_are_found_better_and_called_engineered():
    how = recipe(ZZMap(reps=2), preprocessing=AS_GIVEN)
    data = engineer_labels(Uniform().load(0), how)
    comparison = compared(data, how, replace(QUICK, folds=5))
    assert "engineered" in data.description and data.target.sum() == 0
    assert comparison.verdict.code == "quantum_better"
    assert comparison.standings[0].score.mean > 0.85 > 0.65 > comparison.runner_up.score.mean
    assert np.mean(comparison.predictions["quantum"] == data.target) > 0.85


def test_labels_cannot_be_engineered_for_too_many_rows_or_a_collapsed_circuit():
    with pytest.raises(PQKError, match="at most 4,000 rows"):
        engineer_labels(Uniform(rows=4001).load(0), recipe())
    with pytest.raises(PQKError, match="collapse"):
        engineer_labels(Motifs(rows=80).load(0), recipe(HeisenbergMap(), preprocessing=ANGLES))


def test_contenders_on_the_unreduced_table_find_what_reduction_lost():
    rng = np.random.default_rng(0)
    loud, classes = rng.normal(size=(120, 1)), np.arange(120) % 3
    table = np.hstack([loud + rng.normal(size=(120, 3)) / 10, classes[:, None] / 5])
    how = recipe(preprocessing=Preprocessing(standardise=False, width=1), bandwidth=(0.5, 1))
    comparison = compared(dataset(table, np.array(list("abc"))[classes]), how, TWO_FOLDS)
    assert len(comparison.standings) == 10
    assert comparison.runner_up.difference.mean < -0.4
    assert comparison.runner_up.name.endswith("_unreduced")


def test_each_fold_refits_preprocessing_without_its_test_groups():
    data = replace(slope(), groups=np.arange(60) // 4)
    with watching(outer_fold, "fit_preprocessor") as fit:
        comparison = compared(data, recipe(depth=(1, 2)))
    splits = [call.args[1] for call in fit.call_args_list]
    assert sorted(np.concatenate([s.test.table.index for s in splits])) == list(range(60))
    assert not any(set(split.train.groups) & set(split.test.groups) for split in splits)
    assert comparison.metric == "r2" and by_name(comparison)["linear"].score.mean > 0.9
    assert by_name(comparison)["rbf"].title == "RBF SVR"


def test_unchanged_features_are_projected_once_for_each_circuit():
    data = Motifs(rows=60).load(0)
    with watching(ExactRunner, "project") as project:
        compared(data, recipe(ZZMap(reps=2), preprocessing=ANGLES, bandwidth=(1, 2)))
    distinct = len(data.table.drop_duplicates())
    assert [len(call.args[1]) for call in project.call_args_list] == [distinct] * 4


@given(st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=8), min_size=2, max_size=4))
def test_remembered_projections_are_the_exact_ones(batches):
    rows, backend = np.random.default_rng(0).normal(size=(10, 2)), Remembering(ExactBackend())
    for number, batch in enumerate(batches):
        projector = QuantumProjector(random_state=number % 2)
        expected = projector.fit_transform(rows[batch])
        found = projector.set_params(backend=backend).fit_transform(rows[batch])
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_other_processes_give_the_same_scores():
    data, how = blobs(40), recipe(search=Search(folds=2, scoring="roc_auc"))
    data = replace(data, target=np.random.default_rng(0).permutation(data.target))
    assert compare(data, how, QUICK).as_dict() == compared(data, how).as_dict()


def test_hardware_rows_are_found_in_the_store_and_never_bought(ibm, store):  # noqa: F811
    data = blobs(24)
    how, split = recipe(backend=lab.backend(store), bandwidth=(0.5,)), hold_out(data, 0.3, 0)
    with pytest.raises(NotMeasuredYet, match="never spends QPU time"):
        compared(data, how, TWO_FOLDS, split)
    assert not ibm.jobs
    measured = train_study(split, how).projections.values
    jobs = len(ibm.jobs)
    comparison = compared(data, how, TWO_FOLDS, split)
    assert len(ibm.jobs) == jobs > 0 and comparison.frozen
    np.testing.assert_array_equal(comparison.study.projections.values, measured)


def test_frozen_projections_take_nothing_from_the_labels():
    noisy = AerBackend(store=None)
    comparison = compared(blobs(40), recipe(backend=noisy, bandwidth=(0.25, 0.5)), TWO_FOLDS)
    assert [trial.bandwidth for trial in comparison.study.trials] == [1]
    with pytest.raises(PQKError, match="cannot be trained on labels"):
        compared(blobs(), recipe(backend=noisy, alignment=Alignment(steps=5)))


def test_a_grid_that_suits_no_rbf_does_not_hobble_it():
    comparison = compared(blobs(), recipe(search=Search((1,), (1e6,), 3)), TWO_FOLDS)
    assert by_name(comparison)["rbf"].score.mean > 0.85 > 0.7 > comparison.standings[0].score.mean


def test_a_large_table_is_sampled_with_its_rare_class_and_says_so():
    data = blobs(600)
    data = data.take((data.target == 0) | (np.arange(600) < 16))
    comparison = compared(data, settings=replace(TWO_FOLDS, most_rows=50))
    assert (len(comparison.dataset), comparison.dataset.target.sum()) == (50, 8)
    assert "50 of the 308 rows" in comparison.notes[0]


@pytest.mark.parametrize(
    ("data", "folds", "message"),
    [
        (blobs(8), 5, "too few for 5 folds"),
        (blobs(groups=np.arange(60) // 20), 5, "3 groups for 5 folds"),
        (blobs(8), 2, "outer fold leaves 4 rows"),
    ],
)
def test_too_few_rows_or_groups_are_refused_before_any_projection(data, folds, message):
    with watching(ExactRunner, "project") as project, pytest.raises(PQKError, match=message):
        compared(data, settings=Comparing(folds=folds))
    project.assert_not_called()


def test_settings_out_of_range():
    with pytest.raises(PQKError, match=r"compare\.repeats is 0"):
        Comparing(repeats=0)


@given(st.integers(2, 10), st.integers(2, 10))
def test_merged_folds_part_the_rows_and_keep_groups(folds, most):
    groups = np.arange(60) // 3
    merged = merged_folds(inner_folds(np.arange(60) % 2, "classification", folds, groups), most)
    assert len(merged) == min(folds, most)
    assert sorted(np.concatenate([validation for _, validation in merged])) == list(range(60))
    assert not any(set(groups[train]) & set(groups[validation]) for train, validation in merged)


@pytest.mark.parametrize("name", TRAINERS)
def test_each_baseline_learns_a_rare_class(name):
    rng = np.random.default_rng(0)
    target = np.where(np.arange(600) % 8, "common", "rare")
    features = rng.normal(size=(600, 3)) + 2 * (target == "rare")[:, None]
    problem = pose(target[:200], "classification", Search(folds=2))
    with threadpool_limits(1):
        called = TRAINERS[name](features[:200], problem, problem.folds).predict(features[200:])
    for label in ("common", "rare"):
        assert np.mean(called[target[200:] == label] == label) > 0.7
