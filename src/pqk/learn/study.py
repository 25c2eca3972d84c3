"""From a split to a quantum model and its classical baseline, trained and tested alike."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pqk.arrays import Floats
from pqk.backends.collapse import Collapse, find_collapse
from pqk.backends.protocol import Projections, RowOrigin
from pqk.data.dataset import Split
from pqk.data.preprocessing import Preprocessing, Preprocessor, fit_preprocessor
from pqk.data.splits import check_folds
from pqk.errors import PQKError
from pqk.events import Note, emit
from pqk.learn.circuit_search import CircuitSearch, Trial, search_circuits
from pqk.learn.nystroem import MOST_SEARCH_ROWS
from pqk.learn.problem import Problem, Search, pose
from pqk.learn.projector import QuantumProjector
from pqk.learn.scores import score_predictions
from pqk.learn.tuning import Tuned, fit_best


@dataclass(frozen=True)
class Recipe:
    """Everything but the data. `projector` is unfitted, and stays so."""

    preprocessing: Preprocessing
    projector: QuantumProjector
    search: Search
    circuit_search: CircuitSearch
    seed: int


@dataclass(frozen=True, eq=False)
class Contender:
    """`train` and `test` are what the model's kernel saw; `predictions` are for the test rows."""

    tuned: Tuned
    train: Floats
    test: Floats
    predictions: np.ndarray
    scores: dict[str, float]
    train_scores: dict[str, float]


@dataclass(frozen=True, eq=False)
class Study:
    """`projections` and `origin` hold the training rows, then the test rows.

    `unreduced` is the classical model on all columns, where the others saw fewer.
    """

    split: Split
    problem: Problem
    preprocessor: Preprocessor
    projector: QuantumProjector
    projections: Projections
    origin: RowOrigin
    quantum: Contender
    classical: Contender
    unreduced: Contender | None
    trials: tuple[Trial, ...]
    collapse: Collapse | None


def train_study(split: Split, recipe: Recipe, preprocessor: Preprocessor | None = None) -> Study:
    """Preprocessing is fitted on the training rows, unless a fitted `preprocessor` is given."""
    problem = pose_split(split, recipe)
    if problem.approximate:
        emit(Note(approximation_notice(len(split.train), recipe.search)))
    preprocessor = preprocessor or fit_preprocessor(recipe.preprocessing, split, recipe.seed)
    rows = split_rows(split, preprocessor.transform)
    origin = row_origin(split)
    chosen = search_circuits(
        recipe.projector, rows, problem, recipe.circuit_search, origin, announce=True
    )
    unreduced = None
    if preprocessor.reduces:
        whole = split_rows(split, preprocessor.unreduced)
        unreduced = contend(whole, split, problem.uncalibrated)
    return Study(
        split=split,
        problem=problem,
        preprocessor=preprocessor,
        projector=chosen.projector,
        projections=chosen.projections,
        origin=origin,
        quantum=contend(chosen.projections.values, split, problem, chosen.tuned),
        classical=contend(rows, split, problem),
        unreduced=unreduced,
        trials=chosen.trials,
        collapse=find_collapse(rows, chosen.projections.values),
    )


def pose_split(split: Split, recipe: Recipe) -> Problem:
    """The folds and scoring that every contender shares. Refuses what could not be tuned."""
    train = split.train
    folds = recipe.search.folds or 2
    check_folds(train.target, train.task, folds, split.fold_groups, train.target_name)
    if train.task == "classification" and (
        unseen := np.setdiff1d(split.test.target, train.target).tolist()
    ):
        raise PQKError(
            f"Class {unseen[0]!r} of {train.target_name!r} has test rows but no training rows. "
            "Add other rows of that class, or remove it."
        )
    return pose(train.target, train.task, recipe.search, split.fold_groups, recipe.seed)


def split_rows(split: Split, features: Callable[[pd.DataFrame], Floats]) -> Floats:
    """The training rows' features, then the test rows', in the order of `row_origin`."""
    return np.vstack([features(part.table) for part in (split.train, split.test)])


def row_origin(split: Split) -> RowOrigin:
    ids = np.concatenate([split.train.table.index, split.test.table.index])
    return RowOrigin(split.train.digest, ids.astype(np.intp))


def contend(
    features: Floats, split: Split, problem: Problem, tuned: Tuned | None = None
) -> Contender:
    """Tune a model, unless it is given, and test it. `features` has training rows, then test."""
    train, test = features[: len(split.train)], features[len(split.train) :]
    tuned = tuned or fit_best(train, problem)
    model, task, predictions = tuned.estimator, split.train.task, tuned.predict(test)
    return Contender(
        tuned,
        train,
        test,
        predictions,
        score_predictions(model, test, split.test.target, task, tuned.metric, predictions),
        score_predictions(model, train, split.train.target, task, tuned.metric),
    )


def approximation_notice(n_rows: int, search: Search) -> str:
    sampled = f", tuned on about {MOST_SEARCH_ROWS:,} of them" * (n_rows > MOST_SEARCH_ROWS)
    return (
        f"{n_rows:,} training rows are more than search.most_exact_rows "
        f"({search.most_exact_rows:,}), so the quantum and classical models are ridge models on a "
        f"Nystroem approximation with {min(search.components, n_rows):,} components{sampled}."
    )
