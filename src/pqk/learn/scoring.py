"""scikit-learn's scorers, applied to the outputs of many models at once.

The usual ones repeat scikit-learn's arithmetic on whole arrays, so that ties fall as they do in
`GridSearchCV`. Any other scorer is called once for each distinct output.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names

from pqk.arrays import Floats, Indices, distinct_rows
from pqk.errors import PQKError, suggestion
from pqk.learn.smo import compiled

Score = Callable[[np.ndarray, np.ndarray], Floats]


@dataclass(frozen=True, eq=False)
class Scoring:
    """`score(truth, outputs)` scores each row of `outputs`; greater is better.

    Classes are given by their positions. A scoring that `ranks` takes decision values instead.
    """

    name: str
    score: Score
    ranks: bool = False


def is_scorer(scoring: object) -> bool:
    """Whether `scoring` is a name or from `make_scorer`, and so reads only a model's output."""
    return isinstance(scoring, str | type(get_scorer("accuracy")))


def check_name(name: str) -> None:
    if name not in get_scorer_names():
        raise PQKError(
            f"The scoring is {name!r}; use a name from scikit-learn's get_scorer_names(), such as "
            f"balanced_accuracy or r2.{suggestion(name, get_scorer_names())}"
        )


def find_scoring(scoring: Any, classes: np.ndarray | None) -> Scoring:
    """Look a scorer up, or refuse one that does not suit. `classes` is None for regression."""
    if not is_scorer(scoring):
        raise PQKError(f"The scoring is {scoring!r}; give a name, or a scorer from make_scorer.")
    name = scoring if isinstance(scoring, str) else repr(scoring)
    if classes is None:
        if name in _REGRESSION:
            return Scoring(name, _REGRESSION[name])
    elif name == "roc_auc" and len(classes) == 2:
        return Scoring(name, area_under_roc, ranks=True)
    elif from_counts := _counted(name, classes):
        return Scoring(
            name, lambda truth, outputs: from_counts(*_tally(truth, outputs, len(classes)))
        )
    if isinstance(scoring, str):
        check_name(scoring)
    return _replayed(name, get_scorer(scoring), classes)


def area_under_roc(is_positive: np.ndarray, decisions: Floats) -> Floats:
    positives = int(is_positive.sum())
    pairs = positives * (len(is_positive) - positives)
    wins = rankdata(decisions, axis=1)[:, is_positive == 1].sum(axis=1)
    return (wins - positives * (positives + 1) / 2) / (pairs or np.nan)


def _squared_error(truth: Floats, predictions: Floats) -> Floats:
    return np.mean((predictions - truth) ** 2, axis=1)


def _r2(truth: Floats, predictions: Floats) -> Floats:
    errors = _squared_error(truth, predictions)
    return 1 - errors / truth.var() if np.ptp(truth) else (errors == 0).astype(float)


_REGRESSION: dict[str, Score] = {
    "r2": _r2,
    "neg_mean_squared_error": lambda truth, outputs: -_squared_error(truth, outputs),
    "neg_root_mean_squared_error": lambda truth, outputs: -np.sqrt(_squared_error(truth, outputs)),
    "neg_mean_absolute_error": lambda truth, outputs: -np.abs(outputs - truth).mean(axis=1),
}


@compiled
def _tally(truth: Indices, outputs: Indices, n_classes: int) -> tuple[Floats, Floats, Floats]:
    """Count, for each model and class, the rows rightly put in it, all put in it, and its own."""
    hits, called = np.zeros((len(outputs), n_classes)), np.zeros((len(outputs), n_classes))
    actual = np.zeros(n_classes)
    for row in range(len(truth)):
        actual[truth[row]] += 1
    for model in range(len(outputs)):
        for row in range(len(truth)):
            called[model, outputs[model, row]] += 1
            hits[model, truth[row]] += outputs[model, row] == truth[row]
    return hits, called, actual


_Counted = Callable[[Floats, Floats, Floats], Floats]

# A count of 0 below the line has 0 above it, and scikit-learn scores that as 0.
_PER_CLASS: dict[str, _Counted] = {
    "precision": lambda hits, called, actual: hits / np.maximum(called, 1),
    "recall": lambda hits, called, actual: hits / np.maximum(actual, 1),
    "f1": lambda hits, called, actual: 2 * hits / np.maximum(called + actual, 1),
    "jaccard": lambda hits, called, actual: hits / np.maximum(called + actual - hits, 1),
}


def _counted(name: str, classes: np.ndarray) -> _Counted | None:
    if name in ("accuracy", "f1_micro", "precision_micro", "recall_micro"):
        return lambda hits, called, actual: hits.sum(axis=1) / actual.sum()
    if name == "balanced_accuracy":
        return lambda hits, called, actual: np.mean(
            np.ascontiguousarray(hits[:, actual > 0]) / actual[actual > 0], axis=1
        )
    measure, _, average = name.partition("_")
    if (per_class := _PER_CLASS.get(measure)) is None:
        return None
    if average == "weighted":
        return lambda *counts: (per_class(*counts) * counts[2]).sum(axis=1) / counts[2].sum()
    if average == "macro":
        return lambda *counts: (
            per_class(*counts).sum(axis=1) / np.count_nonzero(counts[1] + counts[2], axis=1)
        )
    if name == measure and len(classes) == 2:
        # The positive class is the label 1 if there is one, and otherwise the later label.
        positive = 0 if classes.tolist()[0] == 1 else 1
        return lambda *counts: per_class(*counts)[:, positive]
    return None


class _Replay(BaseEstimator):
    """Stands in for a fitted model by returning its input."""

    def predict(self, outputs: np.ndarray) -> np.ndarray:
        return outputs


class _LabelReplay(ClassifierMixin, _Replay):
    def __init__(self, classes_: np.ndarray) -> None:
        self.classes_ = classes_

    def predict(self, outputs: np.ndarray) -> np.ndarray:
        return self.classes_[outputs]


class _DecisionReplay(_LabelReplay):
    def decision_function(self, outputs: Floats) -> Floats:
        return outputs


def _replayed(name: str, scorer: Any, classes: np.ndarray | None) -> Scoring:
    def score(model: _Replay, truth: np.ndarray, outputs: np.ndarray) -> Floats:
        labels = truth if classes is None else classes[truth]
        first, inverse = distinct_rows(outputs)
        with warnings.catch_warnings(action="ignore"):
            return np.array([scorer(model, outputs[row], labels) for row in first])[inverse]

    # A trial on a few rows shows which output the scorer reads, and whether it suits the target.
    if classes is None:
        trials, sample = [_Replay()], np.array([0.5, 1.5, 2.5])
    else:
        trials, sample = [_LabelReplay(classes)], np.tile(np.arange(len(classes)), 2)
        trials += [_DecisionReplay(classes)] * (len(classes) == 2)
    for model in trials:
        try:
            score(model, sample, sample[None])
        except AttributeError:
            cause = "It needs probabilities or scores for each class, which tuning does not make."
        except (ValueError, TypeError) as error:
            cause = str(error)
        else:
            return Scoring(name, partial(score, model), isinstance(model, _DecisionReplay))
    target = "a continuous target" if classes is None else f"these {len(classes)} classes"
    instead = "r2" if classes is None else "balanced_accuracy or f1_macro"
    raise PQKError(f"The scoring {name} does not suit {target}; use {instead}. {cause}")
