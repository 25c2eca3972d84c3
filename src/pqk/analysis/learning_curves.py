"""Test scores as the training set grows, with each model's tuned C and gamma."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from pqk.analysis.sampling import sample_positions, stratified_order
from pqk.arrays import Indices
from pqk.learn.scores import score_predictions
from pqk.learn.study import Contender, Study

POINTS = 4
FEWEST_ROWS = 8
MOST_ROWS = 1600
MOST_TEST_ROWS = 1000
MOST_DRAWS = 5
# Small samples vary most and cost least, so each size is drawn until it has seen this many rows.
ROWS_A_SIZE = 500


@dataclass(frozen=True)
class LearningCurves:
    """Each model's mean score at each size, on `test_rows`. The last is the final model's own."""

    metric: str
    test_rows: int
    sizes: tuple[int, ...]
    scores: Mapping[str, tuple[float, ...]]


def learning_curves(study: Study, seed: int = 0) -> LearningCurves | None:
    """None where there are too few rows to take fewer."""
    train, test = study.split.train, study.split.test
    classes = () if study.problem.classes is None else study.problem.classes
    largest = min(len(train) * 2 // 3, MOST_ROWS)
    smallest = max(FEWEST_ROWS, 2 * len(classes), largest // 8)
    if smallest >= largest:
        return None
    sizes = np.unique(np.geomspace(smallest, largest, POINTS).round().astype(int)).tolist()
    orders = [stratified_order(train, seed + draw) for draw in range(MOST_DRAWS)]
    tested = sample_positions(len(test), MOST_TEST_ROWS, seed)

    def curve(contender: Contender) -> tuple[float, ...]:
        def mean_score(size: int) -> float:
            draws = orders[: -(-ROWS_A_SIZE // size)]
            return float(np.mean([_score(contender, study, rows[:size], tested) for rows in draws]))

        return (*map(mean_score, sizes), contender.scores["score"])

    curves = {"quantum": curve(study.quantum), "classical": curve(study.classical)}
    return LearningCurves(study.quantum.tuned.metric, len(tested), (*sizes, len(train)), curves)


def _score(contender: Contender, study: Study, trained: Indices, tested: Indices) -> float:
    tuned, train, test = contender.tuned, study.split.train, study.split.test
    model = clone(tuned.estimator)
    if tuned.approximate:
        model[0].set_params(n_components=min(model[0].n_components, len(trained)))
    model.fit(contender.train[trained], train.target[trained])
    rows, target = contender.test[tested], test.target[tested]
    return score_predictions(model, rows, target, test.task, tuned.metric)["score"]
