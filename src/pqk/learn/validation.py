"""The check on rows at the edge of every estimator."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from pqk.arrays import Floats
from pqk.errors import PQKError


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
