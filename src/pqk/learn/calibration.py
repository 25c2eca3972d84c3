"""Probabilities from decision values, by Platt scaling on rows that were held out."""

from typing import Any

from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV

from pqk.arrays import Floats
from pqk.events import progress
from pqk.learn.kernels import Gamma
from pqk.learn.problem import Problem


def calibrate(
    estimator: Any, features: Floats, problem: Problem, C: float, gamma: Gamma
) -> CalibratedClassifierCV:
    with progress("Calibrating probabilities"):
        calibrated = CalibratedClassifierCV(clone(estimator), cv=problem.folds, ensemble=False)
        return calibrated.fit(features, problem.target).set_params(cv=len(problem.folds))
