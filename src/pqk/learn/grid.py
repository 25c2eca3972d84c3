"""Cross-validated scores of every C and gamma, and how far each is in doubt."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import pairwise_distances_argmin

from pqk.arrays import Floats
from pqk.data.splits import Fold
from pqk.learn.folds import outputs_by_gamma
from pqk.learn.kernels import Gamma
from pqk.learn.problem import Problem

_BATCH_OUTPUTS = 1 << 22
# A model that leaves more rows than this in doubt has all but the identity for its kernel.
_MOST_CLOSE_ROWS, _MOST_CLOSE_SHARE = 3, 0.2


@dataclass(frozen=True, eq=False)
class FoldScores:
    """Arrays of shape (C, gamma, fold).

    Where a score is `doubtful`, scikit-learn's solver might give another, up to `hopes`.
    """

    scores: Floats
    hopes: Floats
    doubtful: NDArray[np.bool_]


def score_folds(
    features: Floats, problem: Problem, Cs: tuple[float, ...], gammas: tuple[Gamma, ...]
) -> FoldScores:
    rising, position = np.unique(np.array(Cs, dtype=np.float64), return_inverse=True)
    found = np.empty((3, len(gammas), len(rising), len(problem.folds)))
    held_out = sum(len(validation) for _, validation in problem.folds)
    batch_size = max(1, _BATCH_OUTPUTS // (len(rising) * held_out))
    outputs = outputs_by_gamma(features, problem, rising, gammas)
    for start in range(0, len(gammas), batch_size):
        batch = list(islice(outputs, batch_size))
        for number, fold in enumerate(problem.folds):
            values = np.concatenate([by_fold[number].values for by_fold in batch])
            doubt = np.concatenate([by_fold[number].doubt for by_fold in batch])
            scored = _score(features, problem, fold, values, doubt)
            found[:, start : start + batch_size, :, number] = np.reshape(
                scored, (3, len(batch), len(rising))
            )
    next(outputs, None)
    scores, hopes, doubtful = np.ascontiguousarray(found[:, :, position].swapaxes(1, 2))
    return FoldScores(scores, hopes, doubtful > 0)


def _score(
    features: Floats, problem: Problem, fold: Fold, values: np.ndarray, doubt: np.ndarray
) -> tuple[Floats, Floats, np.ndarray]:
    train, validation = fold
    score, truth = problem.scoring.score, problem.truth[validation]
    if problem.classes is None:
        scores = score(truth, values)
        return scores, scores, np.zeros(len(scores))
    if problem.scoring.ranks:
        scores = score(truth, values)
        nudge = np.minimum(doubt, 0.1 * values.std(axis=1, keepdims=True)) * (2 * truth - 1)
        hopes = score(truth, values + nudge)
        return scores, np.maximum(scores, hopes), hopes != score(truth, values - nudge)
    if len(problem.classes) == 2:
        values, doubt = (values >= 0).astype(np.intp), np.abs(values) <= doubt
    scores = score(truth, values)
    close = np.count_nonzero(doubt, axis=1)
    tied = close > max(_MOST_CLOSE_ROWS, _MOST_CLOSE_SHARE * len(truth))
    hopes = scores.copy()
    if (few := (close > 0) & ~tied).any():
        hopes[few] = score(truth, np.where(doubt[few], truth, values[few]))
    if tied.any():
        # Rounding decides such rows. At best, it leaves each to its nearest neighbour.
        nearest = train[pairwise_distances_argmin(features[validation], features[train])]
        hopes[tied] = score(truth, np.where(doubt[tied], problem.truth[nearest], values[tied]))
    return scores, np.maximum(scores, hopes), close > 0
