import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import load_iris, make_classification
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.bench_search import PUBLISHED_C, PUBLISHED_GAMMA
from pqk import PQKError, QuantumProjector, SVCSearchCV
from pqk.circuits import HeisenbergMap
from pqk.data.cart import Cart
from pqk.data.preprocessing import Preprocessing, fit_preprocessor

CS, GAMMAS = [10, 0.1, 1, 100], ["scale", 0.02, 0.3]


def table(classes=2, rows=90, seed=0, **options):
    return make_classification(
        rows, 6, n_informative=4, n_classes=classes, flip_y=0.1, random_state=seed, **options
    )


def assert_as_grid_search(X, y, groups=None, class_weight=None, **options):
    ours = SVCSearchCV(CS, GAMMAS, class_weight=class_weight, **options).fit(X, y, groups)
    theirs = GridSearchCV(SVC(class_weight=class_weight), {"C": CS, "gamma": GAMMAS}, **options)
    theirs.fit(X, y, groups=groups)
    assert ours.best_params_ == theirs.best_params_
    assert ours.best_score_ == pytest.approx(theirs.best_score_, abs=1e-12)
    assert ours.score(X, y) == theirs.score(X, y)
    np.testing.assert_array_equal(ours.decision_function(X), theirs.decision_function(X))
    return ours, theirs


@pytest.fixture(scope="module")
def cart(mirror, tmp_path_factory):
    source = Cart(folder=str(tmp_path_factory.mktemp("cart")))
    split = source.split(source.load())
    angles = fit_preprocessor(Preprocessing(reduction="none", scaling="angle"), split)
    return angles.transform(pd.concat([split.train.table, split.test.table])), split


def search_as_published(features, split):
    search = SVCSearchCV(PUBLISHED_C, PUBLISHED_GAMMA, cv=10, scoring="f1_weighted")
    return search.fit(features[:172], split.train.target)


@pytest.mark.parametrize(
    ("kind", "C", "gamma", "cv_score", "accuracy"),
    [
        ("one-hot", 10.75, 0.04, 0.7830, 0.7432),
        ("hardware", 8.5, 0.01, 0.6980, 0.8108),
        ("zz", 7.0, "scale", 0.7252, 0.7162),
        ("heisenberg", 9.5, 0.01, 0.7889, 0.7568),
    ],
)
def test_the_published_winners(cart, mirror, reference, kind, C, gamma, cv_score, accuracy):
    features, split = cart
    if kind == "hardware":
        sides = ("train", "test")
        features = np.vstack([np.loadtxt(mirror / f"cart/projections_{s}.csv") for s in sides])
    elif kind == "zz":
        z = np.loadtxt(reference / "cart_zz24_z.csv", delimiter=",")
        features = np.hstack([np.zeros((246, 120)), z])
    elif kind == "heisenberg":
        features = QuantumProjector(HeisenbergMap()).fit_transform(features / 2)
    search = search_as_published(features, split)
    assert search.best_params_ == {"C": C, "gamma": gamma}
    assert round(search.best_score_, 4) == cv_score
    assert round(search.best_estimator_.score(features[172:], split.test.target), 4) == accuracy


def test_the_published_grid_agrees_until_the_kernel_is_the_identity(cart, reference):
    found = search_as_published(*cart).cv_results_["mean_test_score"].reshape(86, 77)
    expected = np.loadtxt(reference / "cart_classical_grid.csv", delimiter=",")
    gaps = np.abs(found - expected)[:, : PUBLISHED_GAMMA.index(1.0) + 1]
    assert np.mean(gaps > 1e-9) < 0.02
    assert gaps.max() < 0.013


@given(st.integers(0, 10_000), st.integers(2, 4), st.sampled_from([None, "balanced"]))
def test_the_winner_is_grid_searchs(seed, classes, class_weight):
    X, y = table(classes, rows=60, seed=seed)
    assert_as_grid_search(X, y, class_weight=class_weight, cv=2, scoring="f1_weighted")


@pytest.mark.parametrize(
    "scoring",
    [
        "roc_auc",
        "average_precision",
        "matthews_corrcoef",
        make_scorer(fbeta_score, beta=2),
        lambda model, X, y: model.score(X, y) - model.n_support_.sum() / 1000,
    ],
)
def test_any_scoring(scoring):
    assert_as_grid_search(*table(weights=[0.7]), cv=3, scoring=scoring)


def test_several_scorers_need_one_that_decides():
    X, y = table()
    assert_as_grid_search(X, y, cv=2, scoring=["accuracy", "f1"], refit="f1")
    with pytest.raises(PQKError, match="set refit"):
        SVCSearchCV(1, 1, cv=2, scoring=["accuracy", "f1"]).fit(X, y)


def test_any_folds():
    X, y = table(3)
    rng = np.random.default_rng(0)
    assert_as_grid_search(X, y, groups=np.arange(90) // 6, cv=GroupKFold(3))
    assert_as_grid_search(X, y, cv=ShuffleSplit(3, train_size=0.4, random_state=0))
    assert_as_grid_search(X, y, cv=[(rng.integers(0, 60, 60), np.arange(60, 90))])
    assert_as_grid_search(X, y, cv=[(np.flatnonzero(y[:70] != 1), np.arange(70, 90))])


def test_weights_by_label():
    X, y = table(3)
    assert_as_grid_search(X, np.array(["c", "a", "b"])[y], class_weight={"a": 5, "c": 0.5}, cv=3)


def test_a_nearest_neighbour_winner_is_found():
    """On balanced classes, SVC with a vanishing kernel follows each row's nearest neighbour."""
    X = np.random.default_rng(0).normal(size=(30, 8)).repeat(2, axis=0)
    X += np.random.default_rng(1).normal(scale=0.3, size=X.shape)
    order = np.r_[0:60:2, 1:60:2]
    X, y, grid = X[order], (np.arange(60) // 2 % 2)[order], {"C": [0.5], "gamma": [1e-3, 150]}
    theirs = GridSearchCV(SVC(), grid, cv=2).fit(X, y)
    ours = SVCSearchCV(**grid, cv=2).fit(X, y)
    assert (ours.best_params_, ours.best_score_) == (theirs.best_params_, theirs.best_score_)
    assert ours.best_params_["gamma"] == 150


def test_results_are_laid_out_as_grid_searchs():
    ours, theirs = assert_as_grid_search(*load_iris(return_X_y=True), cv=3)
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    untimed = [
        pd.DataFrame(search.cv_results_).filter(regex="param|test") for search in (ours, theirs)
    ]
    pd.testing.assert_frame_equal(*untimed)
    assert type(ours.best_estimator_) is SVC
    assert (ours.best_index_, ours.n_splits_) == (theirs.best_index_, 3)


def test_it_survives_pipelines_clones_and_pickles():
    X, y = load_iris(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), SVCSearchCV())
    fitted = clone(pipeline).set_params(svcsearchcv__C=np.array([1, 10])).fit(X, y)
    assert pickle.loads(pickle.dumps(fitted)).score(X, y) > 0.95


def test_without_a_refit_nothing_predicts():
    X, y = table()
    search = SVCSearchCV(1, 0.1).fit(X, y).set_params(refit=False).fit(X, y)
    with pytest.raises(ValueError, match="refit=True"):
        search.predict(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"C": [1, 0]}, "Each C must be a number above 0"),
        ({"C": []}, "empty"),
        ({"gamma": "sclae"}, "'scale'"),
        ({"gamma": [np.nan]}, "Each gamma"),
        ({"cv": 1}, "at least 2 folds"),
        ({"cv": 40}, "too few for 40 folds"),
        ({"cv": GroupKFold(3)}, "groups"),
        ({"cv": iter([])}, "no folds"),
        ({"scoring": "acuracy"}, "Did you mean 'accuracy'"),
        ({"scoring": "f1"}, "does not suit these 3 classes"),
        ({"scoring": "neg_log_loss"}, "needs probabilities"),
        ({"class_weight": {7: 2}}, "names 7"),
        ({"class_weight": "even"}, "choose from"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(PQKError, match=message):
        SVCSearchCV(**options).fit(*table(3))


def test_a_table_too_large_for_its_kernel_is_refused():
    with pytest.raises(PQKError, match="30,001 rows"):
        SVCSearchCV().fit(np.zeros((30_001, 1)), np.arange(30_001) % 2)
