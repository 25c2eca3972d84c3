"""Choosing C and gamma and fitting the final model: one path for quantum and classical."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from pqk.arrays import Floats, Indices
from pqk.data.dataset import Task
from pqk.events import progress
from pqk.learn.calibration import calibrate
from pqk.learn.candidates import SMALL_TABLE_ROWS, candidates
from pqk.learn.grid import score_folds
from pqk.learn.kernels import Gamma, gamma_value, make_kernel
from pqk.learn.models import exact_model
from pqk.learn.nystroem import fit_approximate, score_approximately
from pqk.learn.problem import Problem, Search, pose
from pqk.learn.scores import in_batches
from pqk.learn.settle import settle

__all__ = ["Grid", "Search", "Tuned", "fit_best", "pose", "score_grid", "tune"]


@dataclass(frozen=True, eq=False)
class Grid:
    """Validation scores of shape (C, gamma, fold). Without folds, there is one cell."""

    Cs: tuple[float, ...]
    gammas: tuple[Gamma, ...]
    fold_scores: Floats

    @property
    def scores(self) -> Floats:
        if self.fold_scores.size == 0:
            return np.full(self.fold_scores.shape[:2], np.nan)
        return self.fold_scores.mean(axis=2)

    @property
    def best_cell(self) -> tuple[int, int]:
        """Ties go to the first cell, as in `GridSearchCV`."""
        return divmod(int(np.nan_to_num(self.scores, nan=-np.inf).argmax()), len(self.gammas))

    @property
    def best_score(self) -> float:
        return float(self.scores[self.best_cell])


@dataclass(frozen=True, eq=False)
class Tuned:
    """`estimator` gives the predictions, and `calibrated`, if asked for, the probabilities.

    `scores` has a row for each C and a column for each gamma. A model that is `approximate` is a
    pipeline of Nystroem and a ridge model.
    """

    estimator: Any
    calibrated: Any | None
    C: float
    gamma: Gamma
    gamma_value: float
    cv_score: float
    metric: str
    C_grid: tuple[float, ...]
    gamma_grid: tuple[Gamma, ...]
    scores: Floats
    approximate: bool
    outer_kernel: Kernel

    def kernel(self, A: Floats, B: Floats | None = None) -> Floats:
        return self.outer_kernel(A, B)

    def predict(self, features: Floats) -> np.ndarray:
        return in_batches(self.estimator.predict, features)


def tune(
    features: Floats,
    target: np.ndarray,
    task: Task,
    search: Search,
    groups: Indices | None = None,
    seed: int = 0,
) -> Tuned:
    return fit_best(features, pose(target, task, search, groups, seed))


def score_grid(features: Floats, problem: Problem) -> Grid:
    Cs, gammas = candidates(features, problem)
    if not problem.folds:
        return Grid(Cs, gammas, np.empty((len(Cs), len(gammas), 0)))
    if problem.approximate:
        return Grid(Cs, gammas, score_approximately(features, problem, Cs, gammas))
    found = score_folds(features, problem, Cs, gammas)
    # On larger tables a row more or less means nothing, and each refit takes seconds.
    if len(features) > SMALL_TABLE_ROWS:
        return Grid(Cs, gammas, found.scores)
    return Grid(Cs, gammas, settle(found, features, problem, Cs, gammas))


def fit_best(features: Floats, problem: Problem, grid: Grid | None = None) -> Tuned:
    """Fit the best cell on all rows. The grid is scored first, unless it is given."""
    grid = grid or score_grid(features, problem)
    row, column = grid.best_cell
    C, gamma = grid.Cs[row], grid.gammas[column]
    if problem.approximate:
        estimator = fit_approximate(features, problem, C, gamma)
    else:
        with progress("Training the final model"):
            estimator = exact_model(features, problem, C, gamma).fit(features, problem.target)
    calibrated = None
    if problem.search.probabilities and problem.classes is not None:
        with progress("Calibrating probabilities"):
            calibrated = calibrate(features, problem, C, gamma)
    value = gamma_value(gamma, features)
    return Tuned(
        estimator=estimator,
        calibrated=calibrated,
        C=C,
        gamma=gamma,
        gamma_value=value,
        cv_score=grid.best_score,
        metric=problem.scoring.name,
        C_grid=grid.Cs,
        gamma_grid=grid.gammas,
        scores=grid.scores,
        approximate=problem.approximate,
        outer_kernel=make_kernel(problem.kernel, value, features),
    )
