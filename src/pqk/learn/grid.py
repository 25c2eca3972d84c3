"""Cross-validated scores of every C and gamma: one kernel a gamma, one solver run a fold."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from pqk.arrays import Floats, Indices
from pqk.data.splits import Fold
from pqk.events import progress
from pqk.learn.kernels import Gamma, Gram, Grams, gamma_value
from pqk.learn.lanczos import ridge_path
from pqk.learn.problem import Problem
from pqk.learn.smo import solve_path
from pqk.learn.voting import vote_along_path
from pqk.parallel import in_threads, thread_count

# Above this, threads share one kernel matrix and take a fold each; below it, a gamma each.
_MOST_ROWS_A_THREAD = 3000
_BATCH_OUTPUTS = 1 << 22
# A model that leaves more rows than this in doubt is tossing coins, and cannot hope to win them.
_MOST_CLOSE_ROWS, _MOST_CLOSE_SHARE = 3, 0.2


@dataclass(frozen=True, eq=False)
class FoldScores:
    """Arrays of shape (C, gamma, fold).

    Where a score is `doubtful`, scikit-learn's solver might give another, up to `hopes`.
    """

    scores: Floats
    hopes: Floats
    doubtful: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class _Outputs:
    """A row for each C and a column for each validation row.

    `doubt` bounds each decision value's error, or marks the classes that might be others.
    """

    values: np.ndarray
    doubt: np.ndarray


def score_folds(
    features: Floats, problem: Problem, Cs: tuple[float, ...], gammas: tuple[Gamma, ...]
) -> FoldScores:
    rising, position = np.unique(np.array(Cs, dtype=np.float64), return_inverse=True)
    found = np.empty((3, len(gammas), len(rising), len(problem.folds)))
    held_out = sum(len(validation) for _, validation in problem.folds)
    batch_size = max(1, _BATCH_OUTPUTS // (len(rising) * held_out))
    outputs = _outputs_by_gamma(features, problem, rising, gammas)
    for start in range(0, len(gammas), batch_size):
        batch = list(islice(outputs, batch_size))
        for number, (_, validation) in enumerate(problem.folds):
            values = np.concatenate([by_fold[number].values for by_fold in batch])
            doubt = np.concatenate([by_fold[number].doubt for by_fold in batch])
            scored = _score(problem, problem.truth[validation], values, doubt)
            found[:, start : start + batch_size, :, number] = np.reshape(
                scored, (3, len(batch), len(rising))
            )
    next(outputs, None)
    scores, hopes, doubtful = np.ascontiguousarray(found[:, :, position].swapaxes(1, 2))
    return FoldScores(scores, hopes, doubtful > 0)


def _score(
    problem: Problem, truth: np.ndarray, values: np.ndarray, doubt: np.ndarray
) -> tuple[Floats, Floats, np.ndarray]:
    score = problem.scoring.score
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
    hopeful = (close > 0) & (close <= max(_MOST_CLOSE_ROWS, _MOST_CLOSE_SHARE * len(truth)))
    hopes = scores.copy()
    if hopeful.any():
        hopes[hopeful] = score(truth, np.where(doubt[hopeful], truth, values[hopeful]))
    return scores, np.maximum(scores, hopes), close > 0


def _outputs_by_gamma(
    features: Floats, problem: Problem, Cs: Floats, gammas: tuple[Gamma, ...]
) -> Iterator[list[_Outputs]]:
    grams = Grams(problem.kernel, features)
    machines = [_Machine(problem, fold, Cs) for fold in problem.folds]

    def solve(gamma: Gamma) -> list[_Outputs]:
        if gamma != "scale":
            return _solve(grams.at(gamma_value(gamma, features)), machines)
        # As in SVC, "scale" is taken from each fold's own training rows.
        return list(in_threads(solve_at_own_scale, machines))

    def solve_at_own_scale(machine: _Machine) -> _Outputs:
        return _solve(grams.at(gamma_value("scale", features[machine.train])), [machine])[0]

    by_gamma = len(features) <= _MOST_ROWS_A_THREAD and len(gammas) >= thread_count()
    with progress("Searching C and gamma", len(gammas)) as advance:
        for outputs in in_threads(solve, gammas) if by_gamma else map(solve, gammas):
            advance(1)
            yield outputs


class _Machine:
    """One fold's problem, in the terms of the solvers. `weights` is 0 outside its training rows."""

    train: Indices

    def __init__(self, problem: Problem, fold: Fold, Cs: Floats) -> None:
        self.problem, self.Cs = problem, Cs
        self.train, self.validation = fold
        truth = problem.truth
        self.weights = np.bincount(self.train, minlength=len(truth)).astype(np.float64)
        if problem.classes is None:
            self.centre, self.unit = truth[self.train].mean(), truth[self.train].std() or 1.0
            self.y = np.where(self.weights > 0, (truth - self.centre) / self.unit, 0.0)
            self.low, self.high = -self.weights, self.weights
        else:
            self.weights *= problem.class_weights(self.train)[truth]
            self.y = np.where(self.weights > 0, 2.0 * truth - 1, 0.0)
            self.low, self.high = -self.weights * (truth == 0), self.weights * (truth == 1)

    def solve(self, gram: Gram) -> _Outputs:
        classes, truth = self.problem.classes, self.problem.truth
        if classes is not None and len(classes) > 2:
            return _Outputs(
                *vote_along_path(gram, truth, self.weights, self.validation, len(classes), self.Cs)
            )
        epsilon = float(self.problem.search.epsilon) if classes is None else 0.0
        _, _, fitted, doubts = solve_path(gram, self.y, self.low, self.high, epsilon, self.Cs)
        if classes is None:
            return self.predictions(fitted)
        return _Outputs(fitted[:, self.validation], doubts[:, None])

    def predictions(self, fitted: Floats) -> _Outputs:
        values = fitted[:, self.validation] * self.unit + self.centre
        return _Outputs(values, np.zeros((len(values), 1)))


def _solve(gram: Gram, machines: list[_Machine]) -> list[_Outputs]:
    problem, Cs = machines[0].problem, machines[0].Cs
    if problem.classes is not None or problem.search.regressor == "svr":
        return list(in_threads(lambda machine: machine.solve(gram), machines))

    def solve_ridge(share: list[_Machine]) -> list[_Outputs]:
        targets = np.array([machine.y for machine in share])
        masks = np.array([machine.weights > 0 for machine in share], dtype=np.float64)
        paths = ridge_path(gram, targets, masks, 1 / Cs)
        return [machine.predictions(path) for machine, path in zip(share, paths, strict=True)]

    size = min(10, -(-len(machines) // thread_count()))
    shares = [machines[start : start + size] for start in range(0, len(machines), size)]
    return [outputs for solved in in_threads(solve_ridge, shares) for outputs in solved]
