from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from pqk import PQKError
from pqk.data.preprocessing import Preprocessing, fit_preprocessor
from pqk.data.reduction import Anchored
from pqk.data.splits import hold_out
from tests.data.tables import dataset_of, trial

TABLE = trial()
SPLIT = hold_out(dataset_of(TABLE.drop(columns="Outcome"), TABLE.Outcome), 0.25, 0)
SETTINGS = {
    "plain": Preprocessing(),
    "pca": Preprocessing(width=3),
    "tsne": Preprocessing(reduction="tsne", perplexity=5, tsne_iterations=300, scaling="range"),
}


@cache
def fitted(name):
    return fit_preprocessor(SETTINGS[name], SPLIT)


def with_test(table):
    return replace(SPLIT, test=replace(SPLIT.test, table=table))


@pytest.mark.parametrize("name", ["plain", "pca"])
def test_features_equal_scikit_learns(name):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    encoder = make_column_transformer((numbers, [0, 1, 2]), (OneHotEncoder(), [3]))
    peer = make_pipeline(encoder, PCA(3) if name == "pca" else "passthrough")
    largest = np.abs(peer.fit_transform(SPLIT.train.table)).max()
    expected = (peer.transform(TABLE.iloc[:, :4]) / largest).clip(-1, 1)
    np.testing.assert_allclose(fitted(name).transform(TABLE), expected, atol=1e-10)
    assert fitted(name).reduces == (name == "pca")
    assert len(fitted(name).feature_names) == expected.shape[1]


def test_features_keep_the_columns_order():
    table = TABLE[["site", "count"]]
    split = hold_out(dataset_of(table, TABLE.Outcome), 0.25, 0)
    preprocessor = fit_preprocessor(Preprocessing(standardise=False, scaling="none"), split)
    expected = pd.get_dummies(table.site, "site", "=").assign(count=table["count"])
    assert preprocessor.feature_names == tuple(expected)
    np.testing.assert_array_equal(preprocessor.transform(table), expected.to_numpy(float))


@pytest.mark.parametrize("name", SETTINGS)
def test_nothing_is_fitted_on_test_rows(name):
    other = with_test(SPLIT.test.table.assign(count=1e9, site="Lima"))
    again = fit_preprocessor(SETTINGS[name], other)
    np.testing.assert_array_equal(again.transform(TABLE), fitted(name).transform(TABLE))


@given(st.sampled_from(list(SETTINGS)), st.integers(0, 59), st.floats(-1e100, 1e100))
def test_a_row_stays_in_range_and_ignores_its_batch(name, row, dose):
    table = TABLE.copy()
    table.loc[row, "Dose (µg)"] = dose
    alone = fitted(name).transform(table.iloc[[row]])
    np.testing.assert_allclose(alone[0], fitted(name).transform(table)[row], atol=1e-12)
    assert (np.abs(alone) <= 1).all()


def test_anchors_keep_their_place_and_other_rows_take_their_neighbours_median():
    rng = np.random.default_rng(0)
    anchors, positions, rows = rng.random((900, 5)), rng.random((900, 2)), rng.random((400, 5))
    placing = Anchored(anchors, positions, 3)
    nearest = NearestNeighbors(n_neighbors=3).fit(anchors).kneighbors(rows)[1]
    np.testing.assert_array_equal(placing.reduce(rows), np.median(positions[nearest], axis=1))
    np.testing.assert_array_equal(placing.reduce(anchors), positions)


def test_of_anchors_equally_near_the_first_wins_in_any_batch():
    rng = np.random.default_rng(0)
    anchors, rows = np.unique(rng.integers(0, 3, (300, 7)), axis=0), rng.integers(0, 3, (200, 7))
    first = ((rows[:, None] - anchors) ** 2).sum(axis=2).argmin(axis=1)
    placing = Anchored(anchors * 0.1, np.arange(len(anchors))[:, None] * 1.0, 1)
    assert placing.reduce(rows * 0.1)[:, 0].tolist() == first.tolist()
    assert [placing.reduce(row[None] * 0.1).item() for row in rows] == first.tolist()


def test_tsne_on_all_rows_says_that_it_takes_no_new_ones():
    leaky = fit_preprocessor(replace(SETTINGS["tsne"], reduction="tsne_all"), SPLIT)
    assert (leaky.takes_new_rows, len(leaky.reduction.anchors)) == (False, 60)
    assert (fitted("tsne").takes_new_rows, len(fitted("tsne").reduction.anchors)) == (True, 45)


def test_unreduced_features_have_all_columns_and_the_same_variance():
    train = SPLIT.train.table
    whole, reduced = fitted("pca").unreduced(train), fitted("pca").transform(train)
    assert whole.shape[1] == 6
    assert whole.var(axis=0).sum() == pytest.approx(reduced.var(axis=0).sum())


def test_columns_are_found_in_any_order_case_and_type():
    messy = TABLE.astype("str").iloc[:, ::-1].rename(columns=lambda name: f" {name.upper()}")
    np.testing.assert_array_equal(fitted("pca").transform(messy), fitted("pca").transform(TABLE))


def test_a_category_that_looks_like_a_number_is_found_as_one():
    table = pd.DataFrame({"code": ["007", "1.50", "x"] * 4, "n": np.arange(12.0)})
    split = hold_out(dataset_of(table, [0, 1] * 6), 0.25, 0)
    transform = fit_preprocessor(Preprocessing(), split).transform
    as_numbers = table.head(2).assign(code=[7, 1.5])
    np.testing.assert_array_equal(transform(as_numbers), transform(table.head(2)))


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("count", "many", "Row 7, column 'count' is 'many', not a number"),
        ("count", [1, 2], r"Row 7, column 'count' is \[1, 2\], not a number"),
        ("count", None, "Row 7, column 'count' is missing"),
        ("count", np.inf, "Row 7, column 'count' is inf"),
        ("count", 10**400, "Row 7, column 'count' is inf"),
        ("site", "Lima", "Row 7, column 'site' is 'Lima', which is unknown. Use one of 'Oslo"),
        ("site", np.nan, "Row 7, column 'site' is missing"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_cell_is_named(column, cell, message):
    table = TABLE.astype(object)
    table.at[7, column] = cell
    with pytest.raises(PQKError, match=message):
        fitted("plain").transform(table.iloc[5:])


def test_categories_unseen_in_training_are_zeros_if_in_the_data_or_if_asked():
    lima = SPLIT.test.table.assign(site="Lima")
    in_data = fit_preprocessor(Preprocessing(), with_test(lima))
    asked = fit_preprocessor(Preprocessing(unknown_categories="ignore", encoder="binary"), SPLIT)
    for preprocessor in (in_data, asked):
        assert not preprocessor.transform(lima)[:, 3:].any()


@pytest.mark.parametrize(
    "settings",
    [{"width": 0}, {"angle": np.nan}, {"tsne_iterations": 10}, {"width": 4, "reduction": "tsne"}],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(PQKError, match=f"preprocessing.{next(iter(settings))}"):
        Preprocessing(**settings)


def test_tsne_on_too_few_rows_is_refused():
    with pytest.raises(PQKError, match="45 distinct rows, too few"):
        fit_preprocessor(Preprocessing(reduction="tsne", perplexity=50), SPLIT)
