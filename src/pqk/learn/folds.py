"""What every C and gamma predict in every fold: one kernel a gamma, one solver run a fold."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pqk.arrays import Floats, Indices
from pqk.data.splits import Fold
from pqk.events import progress
from pqk.learn.kernels import Gamma, Gram, Grams, gamma_value
from pqk.learn.lanczos import ridge_path
from pqk.learn.problem import Problem
from pqk.learn.smo import TOLERANCE
from pqk.learn.svm_path import solve_path
from pqk.learn.voting import vote_along_path
from pqk.parallel import in_threads, thread_count

# Above this, threads share one kernel matrix and take a fold each; below it, a gamma each.
_MOST_ROWS_A_THREAD = 3000
# In regression the solver's errors average out over many rows: stopping at a hundredth of the
# target's deviation moves R2 by under 0.001, and halves the work.
_MOST_TIGHT_ROWS, _LOOSE_TOLERANCE = 1000, 1e-2


@dataclass(frozen=True, eq=False)
class Outputs:
    """A row for each C and a column for each validation row.

    `doubt` bounds each decision value's error, or marks the classes that might be others.
    """

    values: np.ndarray
    doubt: np.ndarray


def outputs_by_gamma(
    features: Floats, problem: Problem, Cs: Floats, gammas: tuple[Gamma, ...]
) -> Iterator[list[Outputs]]:
    grams = Grams(problem.kernel, features)
    machines = [_Machine(problem, fold, Cs) for fold in problem.folds]

    small = len(features) <= _MOST_ROWS_A_THREAD

    def solve(gamma: Gamma) -> list[Outputs]:
        if gamma != "scale":
            return _solve(grams.at(gamma_value(gamma, features)), machines)
        # As in SVC, "scale" is taken from each fold's own training rows.
        return list((in_threads if small else map)(solve_at_own_scale, machines))

    def solve_at_own_scale(machine: _Machine) -> Outputs:
        return _solve(grams.at(gamma_value("scale", features[machine.train])), [machine])[0]

    by_gamma = small and len(gammas) >= thread_count()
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

    def solve(self, gram: Gram) -> Outputs:
        classes, truth = self.problem.classes, self.problem.truth
        if classes is not None and len(classes) > 2:
            return Outputs(
                *vote_along_path(gram, truth, self.weights, self.validation, len(classes), self.Cs)
            )
        epsilon, tolerance = 0.0, TOLERANCE
        if classes is None:
            epsilon = float(self.problem.search.epsilon)
            tolerance = _LOOSE_TOLERANCE if len(truth) > _MOST_TIGHT_ROWS else TOLERANCE
        _, _, fitted, doubts = solve_path(
            gram, self.y, self.low, self.high, epsilon, tolerance, self.Cs
        )
        if classes is None:
            return self.predictions(fitted)
        return Outputs(fitted[:, self.validation], doubts[:, None])

    def predictions(self, fitted: Floats) -> Outputs:
        values = fitted[:, self.validation] * self.unit + self.centre
        return Outputs(values, np.zeros((len(values), 1)))


def _solve(gram: Gram, machines: list[_Machine]) -> list[Outputs]:
    problem, Cs = machines[0].problem, machines[0].Cs
    if problem.classes is not None or problem.search.regressor == "svr":
        return list(in_threads(lambda machine: machine.solve(gram), machines))

    def solve_ridge(share: list[_Machine]) -> list[Outputs]:
        targets = np.array([machine.y for machine in share])
        masks = np.array([machine.weights > 0 for machine in share], dtype=np.float64)
        paths = ridge_path(gram, targets, masks, 1 / Cs)
        return [machine.predictions(path) for machine, path in zip(share, paths, strict=True)]

    size = min(10, -(-len(machines) // thread_count()))
    shares = [machines[start : start + size] for start in range(0, len(machines), size)]
    return [outputs for solved in in_threads(solve_ridge, shares) for outputs in solved]
