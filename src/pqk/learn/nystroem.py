"""Large tables: a ridge model on scikit-learn's Nystroem approximation of the kernel.

Ridge needs only sums over rows, so the table passes through in batches and memory stays flat.
The sums give every C, and every fold, at no further cost.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import gen_batches

from pqk.arrays import Floats, Indices
from pqk.events import progress
from pqk.learn.kernels import Gamma, gamma_value, is_gaussian, make_kernel
from pqk.learn.problem import Problem

MOST_SEARCH_ROWS = 20_000
_FEWEST_SEARCH_ROWS_A_CLASS = 100
_BATCH_ROWS = 4096


@dataclass(frozen=True, eq=False)
class _Moments:
    """Weighted sums of z z' and z y', where z is a row's components followed by a 1."""

    squares: Floats
    products: Floats

    def __add__(self, other: Self) -> "_Moments":
        return _Moments(self.squares + other.squares, self.products + other.products)

    def __sub__(self, other: Self) -> "_Moments":
        return _Moments(self.squares - other.squares, self.products - other.products)

    @classmethod
    def of(cls, components: Floats, targets: Floats, weights: Floats) -> Self:
        roots = np.sqrt(weights)[:, None]
        scaled = np.hstack([components * roots, roots])
        return cls(scaled.T @ scaled, scaled.T @ (targets * roots))

    def solve(self, C: float) -> tuple[Floats, Floats]:
        """The ridge coefficients and intercepts for alpha = 1 / C."""
        # A penalty below the sums' rounding errors would leave the system singular.
        alpha = max(1 / C, 1e-13 * np.trace(self.squares))
        penalties = np.append(np.full(len(self.squares) - 1, alpha), 0)
        solution = cho_solve(cho_factor(self.squares + np.diag(penalties)), self.products)
        return solution[:-1], solution[-1]


def fit_approximate(features: Floats, problem: Problem, C: float, gamma: Gamma) -> Pipeline:
    mapping = _fit_mapping(features, problem, gamma)
    moments = None
    with progress("Training on the approximate kernel", len(features)) as advance:
        for rows in gen_batches(len(features), _BATCH_ROWS):
            batch = _Moments.of(mapping.transform(features[rows]), *_targets(problem, rows))
            moments = batch if moments is None else moments + batch
            advance(rows.stop - rows.start)
    assert moments is not None
    # A fit on one row of each class sets up the linear model, and the sums give its coefficients.
    if problem.classes is None:
        model, sample = Ridge(1 / C), np.arange(1)
    else:
        model = RidgeClassifier(1 / C, class_weight=problem.class_weight)
        sample = np.unique(problem.truth, return_index=True)[1]
    model.fit(mapping.transform(features[sample]), problem.target[sample])
    coefficients, intercepts = moments.solve(C)
    model.coef_ = np.ascontiguousarray(coefficients.T).reshape(model.coef_.shape)
    model.intercept_ = intercepts if problem.classes is not None else float(intercepts[0])
    return make_pipeline(mapping, model)


def score_approximately(
    features: Floats, problem: Problem, Cs: tuple[float, ...], gammas: tuple[Gamma, ...]
) -> Floats:
    """Scores of shape (C, gamma, fold), on a sample of `MOST_SEARCH_ROWS` rows."""
    scores = np.empty((len(Cs), len(gammas), len(problem.folds)))
    with progress("Searching C and gamma", len(gammas)) as advance:
        for column, gamma in enumerate(gammas):
            for fold, (rows, decisions) in enumerate(_held_out(features, problem, Cs, gamma)):
                outputs = _outputs(problem, decisions)
                scores[:, column, fold] = problem.scoring.score(problem.truth[rows], outputs)
            advance(1)
    return scores


def _held_out(
    features: Floats, problem: Problem, Cs: tuple[float, ...], gamma: Gamma
) -> Iterator[tuple[Indices, Floats]]:
    """For each fold, its sampled validation rows and their decisions, of shape (C, row, output)."""
    sample = _search_sample(problem)
    components = _fit_mapping(features, problem, gamma).transform(features[sample])
    sampled = replace(problem, target=problem.target[sample])
    targets, weights = _targets(sampled, slice(None))
    whole = _Moments.of(components, targets, weights)
    for train, validation in problem.folds:
        left_out, scored = ~np.isin(sample, train), np.isin(sample, validation)
        moments = whole - _Moments.of(components[left_out], targets[left_out], weights[left_out])
        block, solutions = components[scored], map(moments.solve, Cs)
        yield sample[scored], np.array([block @ slopes + offsets for slopes, offsets in solutions])


def _fit_mapping(features: Floats, problem: Problem, gamma: Gamma) -> Nystroem:
    value = gamma_value(gamma, features)
    mapping = Nystroem(
        gamma=value,
        n_components=min(problem.search.components, len(features)),
        random_state=problem.seed,
    )
    if not is_gaussian(problem.kernel):
        mapping.set_params(kernel=make_kernel(problem.kernel, value, features), gamma=None)
    return mapping.fit(features)


def _targets(problem: Problem, rows: slice) -> tuple[Floats, Floats]:
    """What ridge regresses on, as `RidgeClassifier` codes it, and each row's weight."""
    truth = problem.truth[rows]
    if problem.classes is None:
        return truth[:, None], np.ones(len(truth))
    coded = np.arange(len(problem.classes)) if len(problem.classes) > 2 else np.array([1])
    return np.where(truth[:, None] == coded, 1.0, -1.0), problem.class_weights()[truth]


def _outputs(problem: Problem, decisions: Floats) -> np.ndarray:
    if problem.classes is None or problem.scoring.ranks:
        return decisions[..., 0]
    if len(problem.classes) == 2:
        return (decisions[..., 0] > 0).astype(np.intp)
    return decisions.argmax(axis=-1)


def _search_sample(problem: Problem) -> Indices:
    """Random rows of every fold's validation side, in which no class is left with a handful."""
    n = len(problem.target)
    if n <= MOST_SEARCH_ROWS:
        return np.arange(n)
    chances = np.full(n, MOST_SEARCH_ROWS / n)
    if problem.classes is not None:
        floors = _FEWEST_SEARCH_ROWS_A_CLASS / np.bincount(problem.truth)
        chances = np.maximum(chances, floors[problem.truth])
    chosen = np.random.default_rng(problem.seed).random(n) < chances
    chosen[[validation[0] for _, validation in problem.folds]] = True
    return np.flatnonzero(chosen)
