"""Intervals and paired tests over folds whose training sets overlap.

Nadeau and Bengio (Machine Learning 52, 239) replace the 1/J in the variance of a mean of J scores
by 1/J + test rows / training rows. The plain t-test would call noise a difference.
"""

from dataclasses import dataclass
from math import sqrt

from scipy.stats import t

from pqk.analysis.verdict import ALPHA
from pqk.arrays import Floats


@dataclass(frozen=True)
class Estimate:
    """A mean over folds, its interval, and the two-sided p-value of its being 0."""

    mean: float
    low: float
    high: float
    p_value: float


def corrected_estimate(
    values: Floats, test_to_train: float, comparisons: int = 1, resolution: float = 0.0
) -> Estimate:
    """The interval and p-value hold for all of `comparisons` at once (Bonferroni).

    Scores that move in steps of `resolution` can be equal in all folds by chance, so their
    variance is taken as no less than that of rounding to those steps.
    """
    folds, mean = len(values), float(values.mean())
    variance = max(float(values.var(ddof=1)), resolution**2 / 12)
    error = sqrt(variance * (1 / folds + test_to_train))
    if not error:
        return Estimate(mean, mean, mean, float(mean == 0))
    half_width = float(t.isf(ALPHA / 2 / comparisons, folds - 1)) * error
    p_value = min(1.0, 2 * comparisons * float(t.sf(abs(mean) / error, folds - 1)))
    return Estimate(mean, mean - half_width, mean + half_width, p_value)
