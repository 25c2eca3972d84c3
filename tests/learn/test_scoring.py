import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.datasets import make_classification, make_regression
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

from pqk.learn.scores import in_batches, score_predictions
from pqk.learn.scoring import find_scoring

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MEASURES = ("precision", "recall", "f1", "jaccard")


@given(st.integers(0, 10_000), st.integers(2, 6), st.integers(1, 12))
def test_scores_from_counts_are_scikit_learns_to_the_bit(seed, n_classes, rows):
    truth, called = np.random.default_rng(seed).integers(n_classes, size=(2, rows))
    expected = {
        "accuracy": metrics.accuracy_score(truth, called),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, called),
    }
    for measure in MEASURES:
        function = getattr(metrics, f"{measure}_score")
        for average in ("macro", "weighted"):
            expected[f"{measure}_{average}"] = function(truth, called, average=average)
        if n_classes == 2:
            expected[measure] = function(truth, called)
    for name, value in expected.items():
        assert find_scoring(name, np.arange(n_classes)).score(truth, called[None]) == [value], name


@pytest.mark.parametrize(
    ("labels", "positive"), [([1, 2], 1), ([-1, 1], 1), (["no", "yes"], "yes")]
)
def test_the_positive_class_is_one_or_the_later_label(labels, positive):
    classes, truth, called = np.array(labels), np.array([0, 0, 0, 1, 1]), np.array([0, 0, 1, 1, 1])
    expected = metrics.recall_score(classes[truth], classes[called], pos_label=positive)
    assert find_scoring("recall", classes).score(truth, called[None]) == [expected]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("model", [SVC(), RandomForestClassifier(10, random_state=0)])
def test_classification_scores(model, n_classes):
    X, y = make_classification(160, 6, n_informative=4, n_classes=n_classes, random_state=0)
    y = np.array(["b", "c", "a"])[y]
    model, X, y = model.fit(X[:80], y[:80]), X[80:], y[80:]
    called = model.predict(X)
    leanings = getattr(model, "decision_function", None) or model.predict_proba
    columns = np.c_[-leanings(X), leanings(X)] if leanings(X).ndim == 1 else leanings(X)
    assert score_predictions(model, X, y, "classification", "matthews_corrcoef") == pytest.approx(
        {
            "score": metrics.matthews_corrcoef(y, called),
            "accuracy": metrics.accuracy_score(y, called),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, called),
            "f1": metrics.f1_score(y, called, average="macro"),
            "auc": metrics.roc_auc_score(y[:, None] == model.classes_, columns),
        }
    )


def test_test_rows_may_lack_a_class():
    X, y = make_classification(60, random_state=0)
    model = SVC().fit(X, y)
    assert "auc" not in score_predictions(model, X[y == 1], y[y == 1], "classification", "f1")


def test_regression_scores():
    X, y = make_regression(50, 3, noise=20, random_state=0)
    model = Ridge().fit(X, y)
    found = model.predict(X)
    assert score_predictions(model, X, y, "regression", "explained_variance") == pytest.approx(
        {
            "score": metrics.explained_variance_score(y, found),
            "r2": metrics.r2_score(y, found),
            "rmse": metrics.root_mean_squared_error(y, found),
            "mae": metrics.mean_absolute_error(y, found),
        }
    )


def test_batches_are_bounded_and_in_order():
    rows, sizes = np.arange(5000.0)[:, None], []
    result = in_batches(lambda batch: sizes.append(len(batch)) or batch[:, 0], rows)
    np.testing.assert_array_equal(result, rows[:, 0])
    assert max(sizes) < 2000
