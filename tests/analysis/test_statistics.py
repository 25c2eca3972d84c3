"""The tests and intervals, against SciPy, hand computations and their promised error rates."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from pqk.analysis.corrected import corrected_estimate
from pqk.analysis.intervals import auc_interval, score_intervals
from pqk.analysis.one_split import PairedTest, sign_flip_p_value, split_verdict
from pqk.analysis.outer_fold import Outcome
from pqk.analysis.standings import nested_verdict, rank_contenders
from pqk.backends.collapse import Collapse
from pqk.data.splits import outer_folds
from tests.analysis.studies import blobs, dataset


def labelled(target, task="classification"):
    return dataset(np.arange(len(target), dtype=float), target, task)


def intervals(predictions, rows):
    return score_intervals(SimpleNamespace(predictions=predictions, scores={}), rows)


def test_eleven_rows_against_six():
    gains = np.repeat([1.0, -1, 0], [11, 6, 57])
    assert sign_flip_p_value(gains, np.arange(74)) == pytest.approx(2 * stats.binom.cdf(6, 17, 0.5))


def test_copies_of_a_row_are_no_further_evidence():
    assert sign_flip_p_value(np.ones(30), np.arange(30) // 10) == pytest.approx(0.25)


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=9))
def test_sign_flips_agree_with_trying_every_sign(gains):
    totals = np.abs(np.array(list(product([-1, 1], repeat=len(gains)))) @ gains)
    found = sign_flip_p_value(np.array(gains, float), np.arange(len(gains)))
    assert found == pytest.approx(np.mean(totals >= abs(sum(gains))), abs=0.015)


def test_many_groups_agree_with_the_t_test():
    gains = np.random.default_rng(0).normal(0.05, 1, 3000)
    expected = stats.ttest_1samp(gains, 0).pvalue
    assert sign_flip_p_value(gains, np.arange(3000)) == pytest.approx(expected, abs=0.002)


def paired(rival, gain, p_value, score_difference=None):
    return PairedTest(rival, 5, 5, gain, score_difference or gain, p_value, p_value, "")


@pytest.mark.parametrize(
    ("tests", "code"),
    [
        ([paired("classical", 0.1, 0.04)], "quantum_better"),
        ([paired("classical", 0.1, 0.06)], "no_clear_difference"),
        ([paired("classical", -0.1, 0.04)], "classical_better"),
        ([paired("classical", 0.1, 0.01, score_difference=-0.1)], "no_clear_difference"),
        ([paired("classical", 0.1, 0.01), paired("unreduced", 0.1, 0.04)], "quantum_better"),
        ([paired("classical", 0.1, 0.01), paired("unreduced", 0.1, 0.3)], "no_clear_difference"),
        ([paired("classical", 0.1, 0.01), paired("unreduced", -0.1, 0.04)], "no_clear_difference"),
        ([paired("classical", 0.1, 0.01), paired("unreduced", -0.1, 0.01)], "classical_better"),
    ],
)
def test_one_split_verdicts(tests, code):
    verdict = split_verdict(tests, blobs(), None)
    assert verdict.code == code and "this one split" in verdict.sentence
    collapsed = split_verdict(tests, blobs(), Collapse(60, 2))
    assert collapsed.code != "quantum_better" and "collapse" in collapsed.sentence


def test_the_corrected_interval_by_hand():
    values = np.array([0.1, 0.2, 0.0, 0.3, 0.15])
    plain = corrected_estimate(values, 0)
    reference = stats.ttest_1samp(values, 0)
    assert (plain.low, plain.high) == pytest.approx(tuple(reference.confidence_interval()))
    assert plain.p_value == pytest.approx(reference.pvalue)
    # The variance is 0.0125 (1/5 + 1/4), and Student's 99.5% point at 4 degrees is 4.604.
    corrected = corrected_estimate(values, 1 / 4, comparisons=5)
    assert corrected.high == pytest.approx(0.15 + 4.604 * 0.075, abs=1e-4)
    assert corrected.p_value == pytest.approx(5 * 2 * stats.t.sf(2, 4))


def test_one_row_won_in_each_of_two_folds_is_no_certainty():
    assert corrected_estimate(np.array([0.1, 0.1]), 1, resolution=0.1).low < 0


@pytest.mark.parametrize(
    ("means", "code", "named"),
    [
        ({"rbf": 0.5, "forest": 0.6}, "quantum_better", "random forest"),
        ({"rbf": 0.5, "linear_unreduced": 0.8}, "no_clear_difference", "unreduced table"),
        ({"rbf": 0.5, "unentangled": 0.8}, "no_clear_difference", "without entanglers"),
        ({"rbf": 0.5, "boosting": 0.99}, "classical_better", "boosting"),
    ],
)
def test_quantum_must_beat_every_contender(means, code, named):
    rng = np.random.default_rng(0)
    outcomes = [
        {n: Outcome(rng.normal(m, 0.02), None) for n, m in ({"quantum": 0.8} | means).items()}
        for _ in range(10)
    ]
    standings = rank_contenders(outcomes, outer_folds(blobs(100), 5, 2, 0), "RBF SVC")
    verdict = nested_verdict(standings, "accuracy")
    assert verdict.code == code and named in verdict.sentence


@pytest.mark.parametrize(("right", "rows"), [(60, 74), (20, 20), (4000, 5000)])
def test_accuracy_gets_jeffreys_interval(right, rows):
    target = np.arange(rows) % 2
    found = intervals(np.where(np.arange(rows) < right, target, 1 - target), labelled(target))
    low, high = stats.beta.interval(0.95, right + 0.5, rows - right + 0.5)
    assert (found["accuracy"].low, found["accuracy"].high) == pytest.approx(
        (low, high), abs=(high - low) / 8
    )


def test_intervals_are_centred_on_scikit_learns_scores():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 3000, p=[0.7, 0.2, 0.1])
    called = np.where(rng.random(3000) < 0.6, labels, 0)
    values = rng.normal(50, 5, 3000)
    guessed = values + rng.normal(size=3000)
    expected = {
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, called),
        "f1": metrics.f1_score(labels, called, average="macro"),
        "f1_weighted": metrics.f1_score(labels, called, average="weighted"),
        "r2": metrics.r2_score(values, guessed),
        "rmse": metrics.root_mean_squared_error(values, guessed),
        "mae": metrics.mean_absolute_error(values, guessed),
    }
    found = intervals(called, labelled(labels)) | intervals(guessed, labelled(values, "regression"))
    for name, score in expected.items():
        low, high = found[name].low, found[name].high
        assert score == pytest.approx((low + high) / 2, abs=(high - low) / 8), name


def test_repeated_rows_do_not_narrow_an_interval():
    target = np.arange(40) % 2
    called = np.where(np.arange(40) < 30, target, 1 - target)
    once = intervals(called, labelled(target))["accuracy"]
    tenfold = intervals(np.tile(called, 10), labelled(target).take(np.arange(400) % 40))["accuracy"]
    assert tenfold.high - tenfold.low == pytest.approx(once.high - once.low, rel=0.15)


def test_the_auc_interval_covers_the_true_area():
    rng, target = np.random.default_rng(0), np.arange(60) % 2
    rows, true = labelled(target), stats.norm.cdf(1.5 / np.sqrt(2))
    areas = [metrics.roc_auc_score(target, rng.normal(1.5 * target)) for _ in range(200)]
    found = [auc_interval(area, rows) for area in areas]
    assert 0.92 <= np.mean([interval.low <= true <= interval.high for interval in found]) < 1
