"""One outer fold: every contender tuned on its training rows and scored on its test rows."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from pqk.analysis.baselines import TRAINERS, merged_folds
from pqk.analysis.remembering import Remembering
from pqk.arrays import Floats
from pqk.backends.collapse import Collapse, find_collapse
from pqk.circuits import ChebyshevMap
from pqk.circuits.unentangled import unentangled
from pqk.data.dataset import Split
from pqk.data.preprocessing import Preprocessor, fit_preprocessor
from pqk.events import silenced
from pqk.learn.circuit_search import search_circuits
from pqk.learn.problem import Problem
from pqk.learn.projector import QuantumProjector
from pqk.learn.scores import score_predictions
from pqk.learn.study import Contender, Recipe, contend, pose_split, row_origin
from pqk.learn.tuning import candidates

QUANTUM, UNENTANGLED, RBF = "quantum", "unentangled", "rbf"
UNREDUCED = "_unreduced"


@dataclass(frozen=True, eq=False)
class Frozen:
    """Projections that cannot be made anew in each fold, by row id, and their preprocessing."""

    preprocessor: Preprocessor
    projections: pd.DataFrame
    collapse: Collapse | None


@dataclass(frozen=True, eq=False)
class Outcome:
    score: float
    predictions: np.ndarray
    collapse: Collapse | None = None


@dataclass(frozen=True, eq=False)
class FoldWork:
    """What all folds share. Calling it gives each contender's outcome on one of them."""

    recipe: Recipe
    backend: Remembering
    frozen: Frozen | None
    baseline_folds: int

    def __call__(self, split: Split) -> dict[str, Outcome]:
        with (
            silenced(),
            # The weakest penalties of the linear grid need not converge: they only lose.
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
            config_context(assume_finite=True, skip_parameter_validation=True),
            threadpool_limits(1),
        ):
            return dict(self._outcomes(split))

    def _outcomes(self, split: Split) -> Iterator[tuple[str, Outcome]]:
        problem = pose_split(split, self.recipe)
        if self.frozen is None:
            # Any fold may hold the only rows of a rare category.
            settings = replace(self.recipe.preprocessing, unknown_categories="ignore")
            preprocessor = fit_preprocessor(settings, split, self.recipe.seed)
        else:
            preprocessor = self.frozen.preprocessor
        table = pd.concat([split.train.table, split.test.table])
        rows = preprocessor.transform(table)

        projector = clone(self.recipe.projector).set_params(backend=self.backend)
        if self.frozen is None:
            yield QUANTUM, self._simulated(projector, rows, split, problem)
        else:
            values = self.frozen.projections.loc[row_origin(split).ids].to_numpy()
            yield QUANTUM, _outcome(contend(values, split, problem), self.frozen.collapse)
        circuit = projector.circuit
        control = unentangled(ChebyshevMap(nonlinearity="arctan") if circuit is None else circuit)
        projector.set_params(circuit=control)
        yield UNENTANGLED, self._simulated(projector, rows, split, problem)

        yield from self._classical("", rows, split, problem)
        if preprocessor.reduces:
            yield from self._classical(UNREDUCED, preprocessor.unreduced(table), split, problem)

    def _simulated(
        self, projector: QuantumProjector, rows: Floats, split: Split, problem: Problem
    ) -> Outcome:
        chosen = search_circuits(projector, rows, problem, self.recipe.circuit_search)
        values = chosen.projections.values
        return _outcome(contend(values, split, problem, chosen.tuned), find_collapse(rows, values))

    def _classical(
        self, suffix: str, rows: Floats, split: Split, problem: Problem
    ) -> Iterator[tuple[str, Outcome]]:
        train, test = np.split(rows, [len(split.train)])
        yield RBF + suffix, _outcome(contend(rows, split, _fair_to_rbf(train, problem)))
        folds = merged_folds(problem.folds, self.baseline_folds)
        for name, trainer in TRAINERS.items():
            model = trainer(train, problem, folds)
            predictions = model.predict(test)
            scores = score_predictions(
                model, test, split.test.target, split.test.task, problem.scoring.name, predictions
            )
            yield name + suffix, Outcome(scores["score"], predictions)


def _fair_to_rbf(features: Floats, problem: Problem) -> Problem:
    """The given grid may suit only the projections, so the grid sized to `features` is added."""
    search = problem.search
    unset = replace(problem, kernel="gaussian", search=replace(search, C=None, gamma=None))
    Cs, gammas = candidates(features, unset)
    Cs = tuple(sorted({*(search.C or ()), *Cs}))
    gammas = tuple(dict.fromkeys((*(search.gamma or ()), *gammas)))
    return replace(unset, search=replace(search, C=Cs, gamma=gammas))


def outcome_of(name: str, fold: Mapping[str, Outcome]) -> Outcome:
    """In a fold whose table needed no reducing, the plain contenders saw all its columns."""
    return fold.get(name) or fold[name.removesuffix(UNREDUCED)]


def _outcome(contender: Contender, collapse: Collapse | None = None) -> Outcome:
    return Outcome(contender.scores["score"], contender.predictions, collapse)
