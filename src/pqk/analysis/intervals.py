"""95% intervals for test scores, by a Bayesian bootstrap that keeps groups whole."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array

from pqk.analysis.verdict import ALPHA
from pqk.arrays import Floats, Indices
from pqk.data.dataset import Dataset

DRAWS = 2000
# Groups are dealt into blocks, which are resampled, so that large test sets cost no more.
MOST_BLOCKS = 400


@dataclass(frozen=True)
class Interval:
    low: float
    high: float


def score_intervals(predictions: np.ndarray, test: Dataset, seed: int = 0) -> dict[str, Interval]:
    """Intervals for the scores that predictions alone give, named as in `score_predictions`."""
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


def _regression_draws(
    predictions: Floats, target: Floats, blocks: Indices, weights: Floats
) -> dict[str, Floats]:
    def mean(values: Floats) -> Floats:
        return weights @ np.bincount(blocks, values) / (weights @ np.bincount(blocks))

    errors, centred = predictions - target, target - target.mean()
    squared = mean(errors**2)
    draws = {"rmse": np.sqrt(squared), "mae": mean(np.abs(errors))}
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
