"""The classical contenders that are not kernel models, tuned with the same metric and weights."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression, Ridge

from pqk.arrays import Floats, Indices
from pqk.data.splits import Fold
from pqk.learn.problem import Problem

LINEAR_STRENGTHS = tuple(10.0 ** np.arange(-2, 4))
FOREST_FEATURE_SHARES = ("sqrt", 0.6)
FOREST_LEAF_ROWS = (1, 4)
# More trees only steady a forest, so settings are ranked with few and the winner gets many.
TUNING_TREES, FINAL_TREES = 40, 300
BOOSTING_LEAVES = (3, 12)
MOST_BOOSTING_ROUNDS, PATIENCE = 400, 15

Trainer = Callable[[Floats, Problem, Sequence[Fold]], Any]


def merged_folds(folds: Sequence[Fold], most: int) -> list[Fold]:
    """Join the search's folds into at most `most`. Groups that they keep whole stay whole."""
    rows = np.union1d(*folds[0])
    parts = [
        np.sort(np.concatenate([validation for _, validation in folds[start::most]]))
        for start in range(min(most, len(folds)))
    ]
    return [(np.setdiff1d(rows, part), part) for part in parts]


def train_linear(features: Floats, problem: Problem, folds: Sequence[Fold]) -> Any:
    """Logistic or ridge regression, with a penalty in units of the features' total variance."""
    strengths = np.array(LINEAR_STRENGTHS) / (features.var(axis=0).sum() or 1.0)
    if problem.classes is None:
        candidates = [Ridge(alpha=1 / strength) for strength in strengths]
    else:
        candidates = [LogisticRegression(C=strength, max_iter=500) for strength in strengths]
    return _fit(_best(candidates, features, problem, folds), features, problem)


def train_forest(features: Floats, problem: Problem, folds: Sequence[Fold]) -> Any:
    forest = RandomForestRegressor if problem.classes is None else RandomForestClassifier
    candidates = [
        forest(TUNING_TREES, max_features=share, min_samples_leaf=rows, random_state=problem.seed)
        for share, rows in product(FOREST_FEATURE_SHARES, FOREST_LEAF_ROWS)
    ]
    best = _best(candidates, features, problem, folds)
    return _fit(best.set_params(n_estimators=FINAL_TREES), features, problem)


def train_boosting(features: Floats, problem: Problem, folds: Sequence[Fold]) -> Any:
    """Each fold stops when validation loss does; the final model takes the mean best round."""
    regression = problem.classes is None
    boosting = HistGradientBoostingRegressor if regression else HistGradientBoostingClassifier
    results = []
    for leaves in BOOSTING_LEAVES:
        model = boosting(
            max_leaf_nodes=leaves,
            # scikit-learn's 20 would forbid most splits of a small table.
            min_samples_leaf=int(np.clip(len(features) // 50, 2, 20)),
            max_iter=MOST_BOOSTING_ROUNDS,
            early_stopping=True,
            n_iter_no_change=PATIENCE,
            random_state=problem.seed,
        )
        scores, rounds = [], []
        for train, validation in folds:
            known = validation[
                regression | np.isin(problem.truth[validation], problem.truth[train])
            ]
            watched = {
                "X_val": features[known],
                "y_val": problem.target[known],
                "sample_weight_val": _row_weights(problem, train, known),
            }
            fitted = _fit(model, features, problem, train, **watched)
            scores.append(_validate(fitted, features, problem, validation))
            rounds.append(max(PATIENCE, int(np.argmax(fitted.validation_score_))))
        results.append(
            (np.mean(scores), model.set_params(early_stopping=False, max_iter=int(np.mean(rounds))))
        )
    return _fit(max(results, key=lambda result: result[0])[1], features, problem)


TRAINERS: dict[str, Trainer] = {
    "linear": train_linear,
    "forest": train_forest,
    "boosting": train_boosting,
}


def _best(candidates: list[Any], features: Floats, problem: Problem, folds: Sequence[Fold]) -> Any:
    def total_score(model: Any) -> float:
        return sum(
            _validate(_fit(model, features, problem, train), features, problem, validation)
            for train, validation in folds
        )

    return max(candidates, key=total_score)


def _fit(
    model: Any, features: Floats, problem: Problem, rows: Indices | None = None, **watched: Any
) -> Any:
    rows = np.arange(len(features)) if rows is None else rows
    weights = _row_weights(problem, rows, rows)
    return clone(model).fit(features[rows], problem.target[rows], sample_weight=weights, **watched)


def _row_weights(problem: Problem, trained: Indices, rows: Indices) -> Floats | None:
    if problem.class_weight is None:
        return None
    return problem.class_weights(trained)[problem.truth[rows]]


def _validate(model: Any, features: Floats, problem: Problem, rows: Indices) -> float:
    if problem.scoring.ranks:
        outputs = model.predict_proba(features[rows])[:, -1]
    else:
        outputs = model.predict(features[rows])
        if problem.classes is not None:
            outputs = np.searchsorted(problem.classes, outputs)
    return float(problem.scoring.score(problem.truth[rows], outputs[None])[0])
