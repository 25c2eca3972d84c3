"""`GridSearchCV` over an RBF `SVC`, with each kernel matrix computed once."""

from collections.abc import Mapping
from time import perf_counter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted

from pqk.arrays import Floats
from pqk.errors import PQKError
from pqk.learn.candidates import candidates
from pqk.learn.grid import score_folds
from pqk.learn.problem import MOST_EXACT_ROWS, Problem, Search, pose
from pqk.learn.scoring import is_scorer
from pqk.learn.settle import settle
from pqk.learn.tuning import Grid
from pqk.learn.validation import as_candidates, checked_folds, checked_rows, checked_target

_UNMEASURED = ("std_fit_time", "mean_score_time", "std_score_time")


class SVCSearchCV(ClassifierMixin, BaseEstimator):
    """Choose an RBF support vector classifier's C and gamma by cross-validation.

    The winner and its score are those of `GridSearchCV`. Another cell's score can differ by the
    validation rows that lie within the solver's tolerance of the boundary.

    Parameters
    ----------
    C, gamma : a value or a list of values
        gamma may be "scale" or "auto". By default, a small grid that is sized to the table.
    cv : int, a scikit-learn splitter, or (train, validation) pairs
        By default five stratified folds, or fewer if a class has fewer rows.
    scoring : as in `GridSearchCV`
        Accuracy by default. A plain function, or several scorers, run at `GridSearchCV`'s speed.
    class_weight : as in `SVC`
    refit : bool or str
        Whether to fit `best_estimator_`; with several scorers, the name of the one that decides.

    Attributes
    ----------
    best_params_, best_score_, best_index_, best_estimator_, cv_results_, n_splits_, scorer_
        As in `GridSearchCV`. Cells share their work, so the times are means over all of them.
    """

    def __init__(
        self,
        C: ArrayLike | None = None,
        gamma: ArrayLike | None = None,
        *,
        cv: Any = None,
        scoring: Any = None,
        class_weight: str | Mapping[Any, float] | None = None,
        refit: bool | str = True,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.cv = cv
        self.scoring = scoring
        self.class_weight = class_weight
        self.refit = refit

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        rows = checked_rows(self, X, reset=True)
        if len(rows) > MOST_EXACT_ROWS:
            raise PQKError(
                f"{len(rows):,} rows are more than the {MOST_EXACT_ROWS:,} whose kernel matrix is "
                "held in memory. Search on a sample of them."
            )
        problem = self._pose(rows, checked_target(y, len(rows), "classification"), groups)
        Cs, gammas = candidates(rows, problem)
        model = SVC(class_weight=problem.class_weight)
        if self.scoring is None or is_scorer(self.scoring):
            start = perf_counter()
            scores = settle(score_folds(rows, problem, Cs, gammas), rows, problem, Cs, gammas)
            self.cv_results_ = _results(Grid(Cs, gammas, scores), perf_counter() - start)
            self.scorer_ = check_scoring(model, self.scoring)
            decider = "score"
        else:
            decider = self._search_plainly(model, rows, problem, {"C": Cs, "gamma": gammas})
        self.best_index_ = int(self.cv_results_[f"rank_test_{decider}"].argmin())
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        self.best_score_ = float(self.cv_results_[f"mean_test_{decider}"][self.best_index_])
        self.n_splits_, self.classes_ = len(problem.folds), problem.classes
        self.__dict__.pop("best_estimator_", None)
        if self.refit:
            self.best_estimator_ = model.set_params(**self.best_params_).fit(X, problem.target)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._refitted(X).predict(X)

    def decision_function(self, X: ArrayLike) -> Floats:
        return self._refitted(X).decision_function(X)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The best model's score under `scoring`."""
        model = self._refitted(X)
        scorer = self.scorer_[self.refit] if isinstance(self.scorer_, dict) else self.scorer_
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        score = scorer(model, X, y, **weights)
        return float(score[self.refit] if isinstance(score, dict) else score)

    def _pose(self, rows: Floats, target: np.ndarray, groups: ArrayLike | None) -> Problem:
        search = Search(
            C=as_candidates(self.C),
            gamma=as_candidates(self.gamma),
            most_exact_rows=MOST_EXACT_ROWS,
        )
        return pose(
            target,
            "classification",
            search,
            folds=checked_folds(self.cv, rows, target, "classification", groups),
            scorer=self.scoring if is_scorer(self.scoring) else "accuracy",
            class_weight=self.class_weight or "none",
        )

    def _search_plainly(
        self, model: SVC, rows: Floats, problem: Problem, grid: Mapping[str, tuple[Any, ...]]
    ) -> str:
        """Run a scoring that may read anything of a fitted SVC; return the score that decides."""
        plain = GridSearchCV(
            model, grid, scoring=self.scoring, cv=problem.folds, refit=False, error_score="raise"
        ).fit(rows, problem.target)
        self.cv_results_, self.scorer_ = plain.cv_results_, plain.scorer_
        decider = str(self.refit) if plain.multimetric_ else "score"
        if f"rank_test_{decider}" not in self.cv_results_:
            raise PQKError("With several scorers, set refit to the name of the one that decides.")
        return decider

    def _refitted(self, X: ArrayLike) -> SVC:
        check_is_fitted(self, "best_estimator_", msg="Fit this %(name)s first, with refit=True.")
        checked_rows(self, X, reset=False)
        return self.best_estimator_


def _results(grid: Grid, seconds: float) -> dict[str, Any]:
    """`cv_results_`, with the keys and the order of `GridSearchCV`."""
    scores = grid.fold_scores.reshape(-1, grid.fold_scores.shape[2])
    means = scores.mean(axis=1)
    has_words = any(isinstance(gamma, str) for gamma in grid.gammas)
    gammas = np.array(grid.gammas, dtype=object if has_words else None)
    return {
        "mean_fit_time": np.full(len(scores), seconds / scores.size),
        **{key: np.zeros(len(scores)) for key in _UNMEASURED},
        "param_C": np.ma.masked_array(np.repeat(grid.Cs, len(gammas)), mask=False),
        "param_gamma": np.ma.masked_array(np.tile(gammas, len(grid.Cs)), mask=False),
        "params": [{"C": C, "gamma": gamma} for C in grid.Cs for gamma in grid.gammas],
        **{f"split{fold}_test_score": column for fold, column in enumerate(scores.T)},
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": rankdata(-np.nan_to_num(means, nan=-np.inf), "min").astype(np.int32),
    }
