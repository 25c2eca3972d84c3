"""The checks at the edge of every estimator."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.model_selection import check_cv
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d, validate_data

from pqk.arrays import Floats, Indices
from pqk.data.dataset import Task
from pqk.data.splits import Fold, inner_folds, most_folds
from pqk.errors import PQKError

USUAL_FOLDS = 5


def checked_rows(estimator: BaseEstimator, X: ArrayLike, *, reset: bool) -> Floats:
    """scikit-learn's `validate_data`, raising `PQKError` and naming the first bad cell."""
    try:
        rows = validate_data(
            estimator, X, reset=reset, dtype=np.float64, order="C", ensure_all_finite=False
        )
    except ValueError as error:
        raise PQKError(str(error)) from error
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0]
        names = getattr(estimator, "feature_names_in_", None)
        label = column if names is None else repr(names[column])
        value = "NaN" if np.isnan(rows[row, column]) else "infinite"
        raise PQKError(f"Row {row}, column {label} is {value}. Impute it or drop the row.")
    return rows


def checked_target(y: ArrayLike | None, n_rows: int, task: Task) -> np.ndarray:
    if y is None:
        raise PQKError("Fitting requires y to be passed, but the target y is None.")
    if n_rows == 1:
        raise PQKError("Nothing can be learned from 1 sample; give more rows.")
    try:
        target = column_or_1d(y, dtype=np.float64 if task == "regression" else None, warn=True)
        if len(target) != n_rows:
            raise ValueError(f"X has {n_rows} rows but y has {len(target)}; give one for each.")
        missing = ~np.isfinite(target) if target.dtype.kind == "f" else pd.isna(target)
        if missing.any():
            raise ValueError(f"y is missing, NaN or infinite in row {missing.argmax()}. Drop it.")
        if task == "classification":
            check_classification_targets(target)
    except (ValueError, TypeError) as error:
        raise PQKError(str(error)) from error
    return target


def suitable_folds(
    target: np.ndarray, task: Task, count: int | None, groups: Indices | None
) -> list[Fold]:
    """`count` folds or, without it, five or as many as the classes and groups allow."""
    if count is None:
        count = max(2, min(USUAL_FOLDS, most_folds(target, task, groups)))
    return inner_folds(target, task, count, groups)


def checked_folds(
    cv: Any, rows: Floats, target: np.ndarray, task: Task, groups: ArrayLike | None
) -> list[Fold]:
    """The folds of a scikit-learn `cv` argument. A mere number of folds keeps groups together."""
    if groups is not None and np.shape(groups) != target.shape:
        raise PQKError(f"There are {len(target)} rows, so give {len(target)} groups, one for each.")
    if cv is None or isinstance(cv, Integral):
        codes = None if groups is None else pd.factorize(np.asarray(groups))[0]
        return suitable_folds(target, task, None if cv is None else int(cv), codes)
    positions = np.arange(len(rows))
    try:
        pairs = check_cv(cv).split(rows, target, groups)
        folds = [(positions[train], positions[validation]) for train, validation in pairs]
    except (ValueError, IndexError) as error:
        raise PQKError(f"Cannot make the folds: {error}") from error
    if not folds:
        raise PQKError("cv gave no folds. A generator is spent after one fit; give a list.")
    return folds


def as_candidates(values: Any) -> tuple[Any, ...] | None:
    """A value or a list of values as a tuple; None stays None."""
    if values is None:
        return None
    return tuple(values) if np.iterable(values) and not isinstance(values, str) else (values,)
