import tracemalloc

import numpy as np
import pytest
import skops.io
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1, make_moons
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score

from pqk import PQKError
from pqk.learn.models import exact_model
from pqk.learn.tuning import Search, pose, tune

KERNELS = ["gaussian", "matern", "rational_quadratic", "periodic", "dot_product", "laplacian"]
APPROXIMATE = {"most_exact_rows": 100, "components": 60}


def table(kind, rows=90, **options):
    if kind in ("svr", "kernel_ridge"):
        return *make_friedman1(rows, 5, noise=1, random_state=0), "regression"
    X, y = make_classification(rows, 6, n_informative=4, n_classes=kind, random_state=0, **options)
    return X, y, "classification"


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("kind", [2, 3, "svr", "kernel_ridge"])
def test_each_cell_is_scikit_learns_cross_validation(kind, kernel):
    X, y, task = table(kind)
    regressor = kind if task == "regression" else "svr"
    search = Search(C=(0.5, 8.0), gamma=(0.2,), folds=3, kernel=kernel, regressor=regressor)
    tuned, problem = tune(X, y, task, search), pose(y, task, search)
    for C, (score,) in zip(tuned.C_grid, tuned.scores, strict=True):
        model = exact_model(X, problem, C, 0.2)
        expected = cross_val_score(model, X, y, cv=problem.folds, scoring=tuned.metric).mean()
        assert score == pytest.approx(expected, abs=2e-3)
    assert tuned.cv_score == tuned.scores.max()


def test_a_large_regression_stays_within_a_thousandth():
    X, y, task = table("svr", rows=1200)
    search = Search(C=(0.1, 1.0), gamma=(1.0,), folds=2)
    problem = pose(y, task, search)
    for C, (score,) in zip(search.C, tune(X, y, task, search).scores, strict=True):
        expected = cross_val_score(exact_model(X, problem, C, 1.0), X, y, cv=problem.folds)
        assert score == pytest.approx(expected.mean(), abs=1e-3)


@pytest.mark.parametrize("kernel", ["matern", "rational_quadratic", "periodic"])
def test_gamma_means_a_similar_width_in_every_kernel(kernel):
    X, y, task = table(2)
    tuned = tune(X, y, task, Search(C=(1.0,), gamma=(0.05,), kernel=kernel))
    gaussian = rbf_kernel(X, gamma=0.05)
    near = gaussian > 0.6
    np.testing.assert_allclose(tuned.kernel(X)[near], gaussian[near], atol=0.13)


@pytest.mark.parametrize("regressor", ["svr", "kernel_ridge"])
def test_the_targets_unit_does_not_matter(regressor):
    X, y, task = table(regressor)
    plain, scaled = (tune(X, t, task, Search(regressor=regressor)) for t in (y, 1e6 * y - 3e8))
    assert plain.cv_score > 0.7
    np.testing.assert_allclose((scaled.predict(X) + 3e8) / 1e6, plain.predict(X), atol=0.02)


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
def test_the_default_grid_follows_the_features_scale_and_not_their_means(kernel):
    X, y = make_moons(120, noise=0.15, random_state=0)
    for features in (X, X * 1e-3 + [0.9, -0.9], X * 1e4):
        assert tune(features, y, "classification", Search(kernel=kernel)).cv_score > 0.95


def test_the_default_grid_stops_short_of_the_identity():
    X, y = make_classification(100, 40, random_state=0)
    gamma = max(tune(X, y, "classification", Search()).gamma_grid)
    assert np.median(np.sort(rbf_kernel(X, gamma=gamma))[:, -2]) > 0.01


def test_constant_features_give_a_chance_score():
    X = 1e-17 * np.random.default_rng(0).normal(size=(40, 3))
    assert tune(X, np.arange(40) % 2, "classification", Search()).cv_score == 0.5


@pytest.mark.parametrize("options", [{}, APPROXIMATE])
def test_a_rare_class_is_found_by_default_and_its_probability_is_not_inflated(options):
    X, y, task = table(2, rows=3000, weights=[0.94], class_sep=0.7)
    tuned = tune(X[:600], y[:600], task, Search(probabilities=True, **options))
    naive = Search(class_weight="none", scoring="accuracy", **options)
    found, missed = (
        balanced_accuracy_score(y[600:], model.predict(X[600:]))
        for model in (tuned, tune(X[:600], y[:600], task, naive))
    )
    assert found > max(0.65, missed)
    chances = tuned.calibrated.predict_proba(X[600:])[:, 1]
    assert chances.mean() == pytest.approx(y.mean(), abs=0.025)
    assert log_loss(y[600:], chances) < log_loss(y[600:], np.full(2400, y.mean()))


@pytest.mark.parametrize("kernel", ["gaussian", "matern"])
@pytest.mark.parametrize("kind", [2, 3, "svr"])
def test_the_approximate_model_is_scikit_learns_pipeline(kind, kernel):
    options = {} if kind == "svr" else {"weights": [0.6, 0.15][: kind - 1]}
    X, y, task = table(kind, rows=5000, **options)
    search = Search(C=(0.1, 10.0), gamma=(0.1,), folds=2, kernel=kernel, **APPROXIMATE)
    tuned = tune(X, y, task, search)
    mapping, linear = tuned.estimator
    assert tuned.approximate
    assert (type(mapping), type(linear)) == (Nystroem, Ridge if kind == "svr" else RidgeClassifier)
    expected = clone(tuned.estimator).fit(X, y)
    np.testing.assert_allclose(linear.coef_, expected[-1].coef_, atol=1e-6)
    np.testing.assert_allclose(tuned.predict(X), expected.predict(X), atol=1e-6)
    folds = pose(y, task, search).folds
    scores = cross_val_score(linear, mapping.transform(X), y, cv=folds, scoring=tuned.metric)
    assert tuned.cv_score == pytest.approx(scores.mean(), abs=1e-3)


def test_the_approximate_model_never_holds_all_components():
    X, y = make_moons(100_000, noise=0.2, random_state=0)
    search = Search(C=(1.0,), gamma=(1.0,), components=100, probabilities=True)
    tracemalloc.start()
    accuracy = np.mean(tune(X, y, "classification", search).predict(X) == y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy > 0.96
    assert peak < 100_000 * 100 * 8


@pytest.mark.parametrize("options", [{}, {"kernel": "matern"}, APPROXIMATE])
@pytest.mark.parametrize("kind", [3, "svr", "kernel_ridge"])
def test_models_are_made_of_libraries_classes_and_save_without_pickle(kind, options):
    X, y, task = table(kind, rows=120)
    regressor = kind if task == "regression" else "svr"
    search = Search((1.0,), (0.2,), regressor=regressor, probabilities=True, **options)
    tuned = tune(X, y, task, search)
    for model in filter(lambda model: model is not None, (tuned.estimator, tuned.calibrated)):
        saved = skops.io.dumps(model)
        types = skops.io.get_untrusted_types(data=saved)
        assert all(name.startswith(("sklearn.", "numpy.")) for name in types)
        np.testing.assert_allclose(skops.io.loads(saved, types).predict(X), model.predict(X))


def test_groups_stay_in_one_fold():
    """Copies of a row on both sides of a fold would make random labels look learnable."""
    rng = np.random.default_rng(0)
    groups = np.tile(np.arange(60), 4)
    X, y = rng.normal(size=(60, 5))[groups], rng.integers(2, size=60)[groups]
    assert tune(X, y, "classification", Search()).cv_score > 0.95
    assert tune(X, y, "classification", Search(), groups).cv_score < 0.7


def test_the_folds_suit_the_rarest_class():
    assert len(pose(np.array([0] * 20 + [1] * 3), "classification", Search()).folds) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"C": (-1.0,)}, "Each C"),
        ({"folds": 1}, "folds must be"),
        ({"kernel": "matren"}, "Did you mean 'matern'"),
        ({"kernel": "dot_product", "gamma": (1.0, 2.0)}, "no gamma to tune"),
        ({"regressor": "ridge"}, "choose from svr"),
        ({"epsilon": -1}, "epsilon"),
        ({"most_exact_rows": 10**6}, "30,000"),
        ({"components": 0}, "components"),
        ({"scoring": "accuracy"}, "does not suit a continuous target"),
        ({"folds": 30}, "too few"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(PQKError, match=message):
        pose(np.linspace(0, 1, 40), "regression", Search(**options))
