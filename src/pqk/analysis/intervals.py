"""95% intervals for test scores, by a Bayesian bootstrap that keeps groups whole."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.stats import norm

from pqk.analysis.verdict import ALPHA
from pqk.arrays import Floats, Indices
from pqk.data.dataset import Dataset
from pqk.learn.study import Contender

DRAWS = 2000
# Groups are dealt into blocks, which are resampled, so that large test sets cost no more.
MOST_BLOCKS = 400


@dataclass(frozen=True)
class Interval:
    low: float
    high: float


def score_intervals(model: Contender, test: Dataset, seed: int = 0) -> dict[str, Interval]:
    """Intervals for the usual scores, named as in `model.scores`."""
    intervals = _bootstrap(model.predictions, test, seed)
    if "auc" in model.scores and len(np.unique(test.target)) == 2:
        intervals["auc"] = auc_interval(model.scores["auc"], test)
    return intervals


def _bootstrap(predictions: np.ndarray, test: Dataset, seed: int) -> dict[str, Interval]:
    rng = np.random.default_rng(seed)
    groups = np.unique(test.groups, return_inverse=True)[1]
    blocks = rng.permutation(groups.max() + 1)[groups] % MOST_BLOCKS
    weights = rng.exponential(size=(DRAWS, blocks.max() + 1))
    if test.task == "regression":
        draws = _regression_draws(predictions, test.target, blocks, weights)
    else:
        draws = _classification_draws(predictions, test.target, blocks, weights, rng)
    ends = {name: np.quantile(draw, [ALPHA / 2, 1 - ALPHA / 2]) for name, draw in draws.items()}
    return {
        name: Interval(*both.tolist()) for name, both in ends.items() if np.isfinite(both).all()
    }


def auc_interval(auc: float, test: Dataset) -> Interval:
    """Every area from which `auc` is not significantly far, by Hanley and McNeil's variance.

    This is for two classes. A group counts as one row.
    """
    m, n = (len(np.unique(test.groups[test.target == label])) for label in np.unique(test.target))
    area = np.linspace(0, 1, 10_001)
    shared = ((m + n) / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area))
    error = np.sqrt(area * (1 - area) * (1 + shared) / (m * n))
    plausible = area[np.abs(area - auc) <= norm.isf(ALPHA / 2) * error + area[1] / 2]
    return Interval(float(plausible[0]), float(plausible[-1]))


def _regression_draws(
    predictions: Floats, target: Floats, blocks: Indices, weights: Floats
) -> dict[str, Floats]:
    def mean(values: Floats) -> Floats:
        return weights @ np.bincount(blocks, values) / (weights @ np.bincount(blocks))

    errors, centred = predictions - target, target - target.mean()
    squared = mean(errors**2)
    draws = {"rmse": np.sqrt(squared), "mae": mean(np.abs(errors))}
    draws["neg_mean_squared_error"] = -squared
    draws["neg_root_mean_squared_error"] = -draws["rmse"]
    draws["neg_mean_absolute_error"] = -draws["mae"]
    variance = mean(centred**2) - mean(centred) ** 2
    return draws | ({"r2": 1 - squared / variance} if variance.min() > 0 else {})


def _classification_draws(
    predictions: np.ndarray,
    target: np.ndarray,
    blocks: Indices,
    weights: Floats,
    rng: np.random.Generator,
) -> dict[str, Floats]:
    classes, codes = np.unique(np.concatenate([target, predictions]), return_inverse=True)
    true, said = np.split(codes, 2)
    hit = true == said

    def counts(rows: np.ndarray, labels: Indices) -> Floats:
        shape = (weights.shape[1], len(classes))
        tally = coo_array((np.ones(rows.sum()), (blocks[rows], labels[rows])), shape=shape)
        return weights @ tally.toarray()

    # Half a row right and half a row wrong are added (Jeffreys' prior), so that a perfect
    # score on few rows still gets an interval of some width.
    shares = np.bincount(true, minlength=len(classes)) / len(true)
    added_right, added_wrong = rng.gamma(shares / 2, size=(2, DRAWS, len(classes)))
    right = counts(hit, true) + added_right
    actual = right + counts(~hit, true) + added_wrong
    predicted = right + counts(~hit, said) + np.roll(added_wrong, 1, axis=1)
    f1 = 2 * right / np.maximum(actual + predicted, np.finfo(float).tiny)
    return {
        "accuracy": right.sum(axis=1) / actual.sum(axis=1),
        "balanced_accuracy": (right[:, shares > 0] / actual[:, shares > 0]).mean(axis=1),
        "f1_weighted": (f1 * actual).sum(axis=1) / actual.sum(axis=1),
        "f1": f1.mean(axis=1),
    }
