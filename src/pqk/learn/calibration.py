"""Probabilities from decision values, by Platt scaling on rows that were held out."""

from dataclasses import replace

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.utils import gen_batches

from pqk.arrays import Floats
from pqk.learn.kernels import Gamma
from pqk.learn.models import exact_model
from pqk.learn.nystroem import fit_approximate
from pqk.learn.problem import Problem
from pqk.learn.scores import BATCH_ROWS


def calibrate(features: Floats, problem: Problem, C: float, gamma: Gamma) -> CalibratedClassifierCV:
    """The probabilities are those of the real classes: class weights do not tilt them."""
    target, folds = problem.target, problem.folds
    if problem.approximate:
        # One fold of a large table is plenty. Its "folds" below only bound the memory.
        fold = problem.complete_fold
        assert fold is not None
        train, held_out = fold
        part = replace(problem, target=target[train])
        model = FrozenEstimator(fit_approximate(features[train], part, C, gamma))
        features, target, rows = features[held_out], target[held_out], np.arange(len(held_out))
        folds = [(rows[:1], rows[batch]) for batch in gen_batches(len(rows), BATCH_ROWS)]
    else:
        model = exact_model(features, problem, C, gamma)
    held = np.sort(np.concatenate([validation for _, validation in folds]))
    each_row_once = np.array_equal(held, np.arange(len(target)))
    calibrated = CalibratedClassifierCV(model, cv=folds, ensemble=not each_row_once)
    # The folds are dropped afterwards, or they would be saved with the model.
    return calibrated.fit(features, target).set_params(cv=None)
