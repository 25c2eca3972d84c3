"""The settings of a search, and everything about it that is known before any projection."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal, Self, get_args

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from pqk.arrays import Floats, Indices
from pqk.data.dataset import Task
from pqk.data.splits import Fold
from pqk.errors import PQKError, check_choice
from pqk.learn.kernels import Gamma, KernelName, check_kernel, takes_gamma
from pqk.learn.scoring import Scoring, check_name, find_scoring
from pqk.learn.validation import suitable_folds

Weighting = Literal["auto", "balanced", "none"]
Regressor = Literal["svr", "kernel_ridge"]

# "auto" weights the classes once the largest has this many times the rows of the smallest.
IMBALANCE = 1.5
# A kernel matrix of this many rows takes 3.6 GB.
MOST_EXACT_ROWS = 30_000
MOST_COMPONENTS = 5_000


@dataclass(frozen=True)
class Search:
    """How C and gamma are chosen, for the quantum and the classical model alike.

    Left at None, the grid is sized to the table, the folds suit the classes, and the scoring is
    balanced accuracy or R2. Kernel ridge takes alpha = 1 / C, and `epsilon` is in standard
    deviations of the target. Tables of more than `most_exact_rows` rows get a linear model on a
    Nystroem approximation with `components` landmarks.
    """

    C: tuple[float, ...] | None = None
    gamma: tuple[Gamma, ...] | None = None
    folds: int | None = None
    scoring: str | None = None
    kernel: KernelName = "gaussian"
    class_weight: Weighting | None = "auto"
    regressor: Regressor = "svr"
    epsilon: float = 0.1
    probabilities: bool = False
    most_exact_rows: int = 10_000
    components: int = 1_000

    def __post_init__(self) -> None:
        if self.C is not None:
            check_candidates("C", self.C)
        if self.gamma is not None:
            check_candidates("gamma", self.gamma, ("scale", "auto"))
        if self.folds is not None:
            _check_count("folds", self.folds, 2, 1_000_000)
        if self.scoring is not None:
            check_name(self.scoring)
        check_kernel(self.kernel)
        check_choice("class_weight", self.class_weight or "none", get_args(Weighting))
        check_choice("regressor", self.regressor, get_args(Regressor))
        if not isinstance(self.epsilon, Real) or not 0 <= self.epsilon < np.inf:
            raise PQKError(f"epsilon must be a number from 0 up, not {self.epsilon!r}.")
        _check_count("most_exact_rows", self.most_exact_rows, 0, MOST_EXACT_ROWS)
        _check_count("components", self.components, 1, MOST_COMPONENTS)


def check_candidates(name: str, values: tuple[Any, ...], words: tuple[str, ...] = ()) -> None:
    if len(values) == 0:
        raise PQKError(f"The list of {name} values is empty; give at least one.")
    for value in values:
        if not (0 < float(value) < np.inf if isinstance(value, Real) else value in words):
            others = "".join(f", or {word!r}" for word in words)
            raise PQKError(f"Each {name} must be a number above 0{others}, not {value!r}.")


def _check_count(name: str, value: object, least: int, most: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise PQKError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")


@dataclass(frozen=True, eq=False)
class Problem:
    """A checked target with its folds, shared by every set of features that is tried on it.

    `classes` is None for regression. `kernel`, `class_weight` and `scoring` overrule `search`.
    """

    target: np.ndarray
    classes: np.ndarray | None
    search: Search
    folds: list[Fold]
    scoring: Scoring
    kernel: str | Kernel
    class_weight: Literal["balanced"] | dict[Any, float] | None
    seed: int

    @cached_property
    def truth(self) -> np.ndarray:
        """The target as scorings take it: numbers, or each class's position."""
        return self.target if self.classes is None else np.searchsorted(self.classes, self.target)

    @property
    def task(self) -> Task:
        return "regression" if self.classes is None else "classification"

    @property
    def approximate(self) -> bool:
        return len(self.target) > self.search.most_exact_rows

    @property
    def uncalibrated(self) -> Self:
        """For a model that is only scored, never served, and so needs no probabilities."""
        return replace(self, search=replace(self.search, probabilities=False))

    @property
    def complete_fold(self) -> Fold | None:
        """The first fold that holds out rows of every class."""
        wanted = len(np.unique(self.truth))
        complete = (fold for fold in self.folds if len(np.unique(self.truth[fold[1]])) == wanted)
        return next(complete, None)

    def class_weights(self, train: Indices | slice = slice(None)) -> Floats:
        """Each class's weight when these rows are trained on."""
        assert self.classes is not None
        if self.class_weight == "balanced":
            counts = np.bincount(self.truth[train], minlength=len(self.classes))
            return counts.sum() / (np.count_nonzero(counts) * np.maximum(counts, 1))
        given = self.class_weight or {}
        return np.array([float(given.get(label, 1)) for label in self.classes.tolist()])


def pose(
    target: np.ndarray,
    task: Task,
    search: Search,
    groups: Indices | None = None,
    seed: int = 0,
    *,
    folds: list[Fold] | None = None,
    scorer: Any = None,
    kernel: str | Kernel | None = None,
    class_weight: Mapping[Any, float] | str | None = None,
) -> Problem:
    """Refuse what could not be tuned. The keywords carry what only Python callers can give."""
    if task == "regression":
        target, classes = np.asarray(target, dtype=np.float64), None
    elif len(classes := np.unique(target)) < 2:
        raise PQKError(
            f"All {len(target)} rows are of one class, {classes.tolist()[0]!r}; two are needed."
        )
    if folds is None:
        folds = suitable_folds(target, task, search.folds, groups)
    usual = "r2" if classes is None else "balanced_accuracy"
    kernel = search.kernel if kernel is None else kernel
    check_kernel(kernel)
    if not takes_gamma(kernel) and len(search.gamma or ()) > 1:
        raise PQKError(f"The kernel {kernel} has no gamma to tune; leave gamma unset.")
    problem = Problem(
        target,
        classes,
        search,
        folds,
        find_scoring(scorer or search.scoring or usual, classes),
        kernel,
        None if classes is None else _weighting(target, class_weight or search.class_weight),
        seed,
    )
    _check_folds(problem)
    return problem


def _weighting(
    target: np.ndarray, wanted: Mapping[Any, float] | str | None
) -> Literal["balanced"] | dict[Any, float] | None:
    classes, counts = np.unique(target, return_counts=True)
    if isinstance(wanted, Mapping):
        if unknown := [label for label in wanted if label not in classes.tolist()]:
            raise PQKError(f"class_weight names {unknown[0]!r}, which is not among the classes.")
        check_candidates("class weight", tuple(wanted.values()))
        return dict(wanted)
    check_choice("class_weight", wanted or "none", get_args(Weighting))
    imbalanced = counts.max() >= IMBALANCE * counts.min()
    return "balanced" if wanted == "balanced" or (wanted == "auto" and imbalanced) else None


def _check_folds(problem: Problem) -> None:
    remedy = "Use fewer folds, stratified folds, or more rows of the rarest class."
    calibrates = problem.search.probabilities and problem.classes is not None
    if calibrates and problem.approximate and problem.complete_fold is None:
        raise PQKError(f"Probabilities need a fold that holds out rows of every class. {remedy}")
    for number, (train, validation) in enumerate(problem.folds):
        if len(train) == 0 or len(validation) == 0:
            raise PQKError(f"Fold {number} has no rows to train on or none to score.")
        if problem.classes is None:
            continue
        learned = np.count_nonzero(np.bincount(problem.truth[train]))
        if learned < (len(problem.classes) if calibrates else 2):
            raise PQKError(f"Fold {number} leaves a class with no training rows. {remedy}")
        if problem.scoring.ranks and np.ptp(problem.truth[validation]) == 0:
            raise PQKError(
                f"Fold {number} is scored on one class only, for which {problem.scoring.name} "
                f"is not defined. {remedy}"
            )
