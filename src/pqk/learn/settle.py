"""Making the winner scikit-learn's own.

A validation row within the solver's tolerance of the boundary can fall on either side, and the
runner-up is often a single row behind. So the folds in doubt are refitted with scikit-learn, but
only while their cell could still win.
"""

from heapq import heapify, heapreplace

import numpy as np
from sklearn import config_context

from pqk.arrays import Floats
from pqk.learn.grid import FoldScores
from pqk.learn.kernels import Gamma
from pqk.learn.models import exact_model
from pqk.learn.problem import Problem


def settle(
    found: FoldScores,
    features: Floats,
    problem: Problem,
    Cs: tuple[float, ...],
    gammas: tuple[Gamma, ...],
) -> Floats:
    """Return the scores, with the best mean, and every mean that could match it, free of doubt."""
    by_cell = (-1, len(problem.folds))
    scores, hopes = found.scores.reshape(by_cell).copy(), found.hopes.reshape(by_cell).copy()
    doubtful = found.doubtful.reshape(by_cell).copy()
    contenders = list(zip((-hopes.mean(axis=1)).tolist(), range(len(hopes)), strict=True))
    heapify(contenders)
    while doubtful[cell := contenders[0][1]].any():
        fold = int(np.argmax(np.where(doubtful[cell], hopes[cell] - scores[cell], -1)))
        C, gamma = Cs[cell // len(gammas)], gammas[cell % len(gammas)]
        scores[cell, fold] = hopes[cell, fold] = _refit(features, problem, C, gamma, fold)
        doubtful[cell, fold] = False
        heapreplace(contenders, (-hopes[cell].mean(), cell))
    return scores.reshape(found.scores.shape)


def _refit(features: Floats, problem: Problem, C: float, gamma: Gamma, fold: int) -> float:
    assert problem.classes is not None
    train, validation = problem.folds[fold]
    with config_context(assume_finite=True, skip_parameter_validation=True):
        model = exact_model(features[train], problem, C, gamma)
        model.fit(features[train], problem.target[train])
        if problem.scoring.ranks:
            outputs = model.decision_function(features[validation])
        else:
            outputs = np.searchsorted(problem.classes, model.predict(features[validation]))
    return float(problem.scoring.score(problem.truth[validation], outputs[None])[0])
