"""A fitted model's predictions and scores on a set of rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from pqk.arrays import Floats
from pqk.data.dataset import Task
from pqk.learn.scoring import area_under_roc, find_scoring
from pqk.parallel import in_threads

BATCH_ROWS = 1024


def in_batches(method: Callable[[Floats], np.ndarray], features: Floats) -> np.ndarray:
    """Call a model's `predict` or the like, with memory that does not grow with the rows."""
    if len(features) <= BATCH_ROWS:
        return method(features)
    batches = (features[rows] for rows in gen_batches(len(features), BATCH_ROWS))
    return np.concatenate(list(in_threads(method, batches)))


def score_predictions(
    estimator: Any,
    features: Floats,
    target: np.ndarray,
    task: Task,
    metric: str,
    predictions: np.ndarray | None = None,
) -> dict[str, float]:
    """Return `metric` as "score", with the task's usual scores. Pass `predictions` if in hand.

    "f1" is the mean over classes, so it does not depend on their names. "auc" is the mean of each
    class against the rest, from decision values; it is left out if the rows are of one class.
    """
    if predictions is None:
        predictions = in_batches(estimator.predict, features)
    if task == "regression":
        return _regression_scores(np.asarray(target, dtype=float), predictions, metric)
    classes = np.union1d(estimator.classes_, target)
    truth, called = np.searchsorted(classes, target), np.searchsorted(classes, predictions)
    decisions = _decisions(estimator, features)

    def score(name: str) -> float:
        scoring = find_scoring(name, classes)
        return float(scoring.score(truth, (decisions[-1] if scoring.ranks else called)[None])[0])

    scores = {
        "score": score(metric),
        "accuracy": score("accuracy"),
        "balanced_accuracy": score("balanced_accuracy"),
        "f1": score("f1_macro"),
    }
    areas = [
        area_under_roc(members, values[None])[0]
        for label, values in zip(estimator.classes_, decisions, strict=True)
        if 0 < (members := target == label).sum() < len(target)
    ]
    return scores | ({"auc": float(np.mean(areas))} if areas else {})


def _regression_scores(target: Floats, predictions: Floats, metric: str) -> dict[str, float]:
    def score(name: str) -> float:
        return float(find_scoring(name, None).score(target, predictions[None])[0])

    return {
        "score": score(metric),
        "r2": score("r2"),
        "rmse": -score("neg_root_mean_squared_error"),
        "mae": -score("neg_mean_absolute_error"),
    }


def _decisions(estimator: Any, features: Floats) -> Floats:
    """A row for each class, higher where the model leans towards it."""
    method = getattr(estimator, "decision_function", None) or estimator.predict_proba
    values = in_batches(method, features)
    return np.stack([-values, values]) if values.ndim == 1 else values.T
