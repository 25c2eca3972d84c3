import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedKFold

from pqk import PQKError
from pqk.data.dataset import digest_of, group_rows
from pqk.data.splits import hold_out, inner_folds, most_folds, outer_folds
from tests.data.tables import dataset_of


def grouped(seed, task="classification", rows=120):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.integers(0, 60, rows).astype(float)})
    target = rng.choice(["a", "b", "c"], rows) if task == "classification" else rng.random(rows)
    return dataset_of(table, target, task)


@given(st.integers(0, 1000), st.sampled_from(["classification", "regression"]), st.integers(2, 5))
def test_outer_folds_test_each_row_once_and_never_part_identical_rows(seed, task, folds):
    splits = outer_folds(grouped(seed, task), folds, 2, seed)
    tested = [sorted(split.test.table.index) for split in splits]
    for repeat in (tested[:folds], tested[folds:]):
        assert sorted(np.concatenate(repeat)) == list(range(120))
    assert tested[:folds] != tested[folds:]
    for split in splits:
        assert not set(split.train.table.x) & set(split.test.table.x)
        assert len(split.test) == pytest.approx(120 / folds, abs=8)


@given(st.integers(0, 1000))
def test_inner_folds_keep_groups_together(seed):
    data = grouped(seed)
    for train, validation in inner_folds(data.target, data.task, 4, data.groups):
        assert not set(data.groups[train]) & set(data.groups[validation])
        assert len(train) + len(validation) == len(data)


def test_hold_out_keeps_rare_classes_in_proportion_and_follows_the_seed():
    data = dataset_of(pd.DataFrame({"x": np.arange(200.0)}), np.repeat([0, 1, 2], [160, 36, 4]))
    first, again, other = (hold_out(data, 0.25, seed).test for seed in (0, 0, 1))
    assert np.bincount(first.target).tolist() == [40, 9, 1]
    assert first.table.index.equals(again.table.index)
    assert not first.table.index.equals(other.table.index)


def test_folds_without_groups_are_those_of_the_published_search():
    target = np.random.default_rng(0).choice([-1, 1], 50)
    expected = [test.tolist() for _, test in StratifiedKFold(10).split(target, target)]
    assert [test.tolist() for _, test in inner_folds(target, "classification", 10)] == expected


def test_folds_of_a_sorted_continuous_target_each_span_its_range():
    for groups in (None, np.arange(100)):
        for _, validation in inner_folds(np.arange(100.0), "regression", 4, groups):
            assert validation.min() < 25 and validation.max() >= 75


@pytest.mark.parametrize(
    ("target", "task", "groups", "message"),
    [
        ([1] * 9, "classification", None, "one class"),
        ([1] * 9 + [0] * 2, "classification", None, "Class 0 has 2 of the 11 rows"),
        ([0, 1] * 4, "classification", [0] * 4 + [1] * 4, "2 groups for 3 folds"),
        ([0] * 3 + [1] * 3, "classification", [0, 0, 0, 1, 2, 3], "class 0 lies in a single"),
        ([0.1, 0.2, 0.3, 0.4], "regression", None, "4 rows are too few"),
    ],
)
def test_impossible_folds_are_refused(target, task, groups, message):
    with pytest.raises(PQKError, match=message):
        inner_folds(np.array(target), task, 3, None if groups is None else np.array(groups))


def test_most_folds_is_bound_by_classes_and_groups():
    target = np.array([0] * 4 + [1] * 8)
    assert most_folds(target, "classification") == 4
    assert most_folds(target, "classification", np.arange(12) % 3) == 3


def test_given_groups_merge_through_identical_rows():
    table = pd.DataFrame({"x": [1.0, 2.0, 2.0, 3.0, 4.0, np.nan, np.nan]})
    assert group_rows(table, pd.Series(list("aabbcde"))).tolist() == [0, 0, 0, 0, 1, 2, 2]


def test_zeros_of_either_sign_are_identical_rows():
    assert group_rows(pd.DataFrame({"x": [0.0, -0.0, 1.0]})).tolist() == [0, 0, 1]


def test_digest_follows_values_and_not_their_types():
    table = pd.DataFrame({"x": [1, 2], "c": ["a", None]})
    assert digest_of(table) == digest_of(table.astype({"x": float, "c": object}))
    assert digest_of(table) != digest_of(table.assign(x=[1, 3]))
    assert digest_of(table) != digest_of(table.assign(c=["a", "b"]))
