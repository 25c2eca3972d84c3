"""Repeated nested cross-validation of the quantum model against classical contenders."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone

from pqk.analysis.audit import exact_twin, is_exact
from pqk.analysis.comparison import Comparing, Comparison, assemble
from pqk.analysis.findings import diagnose
from pqk.analysis.outer_fold import FoldWork, Frozen, Outcome
from pqk.analysis.remembering import Remembering
from pqk.analysis.sampling import stratified_order
from pqk.backends.exact import ExactBackend
from pqk.circuits.unentangled import has_entanglers
from pqk.data.dataset import Dataset, Split
from pqk.data.splits import outer_folds
from pqk.errors import NotMeasuredYet, PQKError
from pqk.events import Note, emit, progress
from pqk.learn.circuit_search import CircuitSearch
from pqk.learn.study import Recipe, Study, pose_split, row_origin, train_study
from pqk.parallel import Item, Result, as_worker, spread, thread_count

__all__ = ["Comparing", "Comparison", "compare"]

# So that sampling does not leave a rare class too small for the folds.
FEWEST_SAMPLED_A_CLASS = 20
FROZEN_NOTE = (
    "These projections were made once, and no QPU time was spent. Preprocessing, which uses no "
    "labels, is therefore frozen as fitted on one split's training rows instead of refitted in "
    "each fold, and the circuit is not tuned. The circuit without entanglers is simulated exactly."
)


def compare(
    dataset: Dataset, recipe: Recipe, settings: Comparing, split: Split | None = None
) -> Comparison:
    """Tune and test every contender on the same outer folds. No QPU time is ever spent.

    `split` is the one that a run makes of `dataset`; by default, the first fold. It is diagnosed
    in detail, and projections that are not exact are looked up under its features.
    """
    recipe = replace(recipe, search=replace(recipe.search, probabilities=False))
    exact = is_exact(recipe.projector)
    rows = dataset if exact or split is None else _rows_of(split, dataset)
    rows = _sampled(rows, settings.most_rows, recipe.seed)
    splits = outer_folds(rows, settings.folds, settings.repeats, recipe.seed)
    _check_tunable(splits, recipe)

    backend = Remembering(exact_twin(recipe.projector).backend or ExactBackend())
    recipe = _with_backend(recipe, backend) if exact else _spending_nothing(recipe)
    try:
        study = train_study(split or splits[0], recipe)
    except NotMeasuredYet as stop:
        raise NotMeasuredYet(
            "These rows are not all in the store, and pqk compare never spends QPU time. Measure "
            "or collect them first, with pqk run or pqk project and the same settings."
        ) from stop
    notes = tuple(_notes(study, len(rows), len(dataset)))
    for note in notes:
        emit(Note(note))
    findings = diagnose(study)

    if len(rows) < len(dataset):
        backend.memory.clear()  # Every fold would carry the whole table's projections along.
    frozen = None
    if not exact:
        values = pd.DataFrame(study.projections.values, index=study.origin.ids)
        frozen = Frozen(study.preprocessor, values.loc[rows.table.index], findings.collapse)
    work = FoldWork(_with_backend(recipe, None), backend, frozen, settings.baseline_folds)
    outcomes = _run_folds(work, splits)
    return assemble(rows, splits, outcomes, settings, study, findings, notes)


def _rows_of(split: Split, dataset: Dataset) -> Dataset:
    return dataset.take(dataset.table.index.isin(row_origin(split).ids))


def _sampled(dataset: Dataset, most_rows: int, seed: int) -> Dataset:
    if len(dataset) <= most_rows:
        return dataset
    order = stratified_order(dataset, seed, FEWEST_SAMPLED_A_CLASS)
    return dataset.take(np.sort(order[:most_rows]))


def _check_tunable(splits: Sequence[Split], recipe: Recipe) -> None:
    for split in splits:
        try:
            problem = pose_split(split, recipe)
        except PQKError as error:
            raise PQKError(
                f"An outer fold leaves {len(split.train)} rows to tune on, and that fails. {error}"
            ) from error
        if not problem.folds or (problem.scoring.ranks and len(set(split.test.target)) < 2):
            raise PQKError(
                f"An outer fold of {len(split.train)} training and {len(split.test)} test rows has "
                "too few of some class to tune and score on. Use more rows, or other compare.folds."
            )


def _with_backend(recipe: Recipe, backend: Any) -> Recipe:
    return replace(recipe, projector=clone(recipe.projector).set_params(backend=backend))


def _spending_nothing(recipe: Recipe) -> Recipe:
    backend: Any = recipe.projector.backend
    if hasattr(backend, "max_qpu_minutes"):
        backend = replace(backend, max_qpu_minutes=None, wait=False)
    # A circuit chosen or trained with one split's labels would have seen other folds' test rows.
    search = recipe.circuit_search
    if search.alignment.steps:
        raise PQKError(
            f"backend={backend.name} is projected once for all folds, so its weights cannot be "
            "trained on labels. Set tuning.alignment.steps=0, or use backend=exact."
        )
    bandwidths, depths = search.bandwidth or (), search.depth or ()
    is_choice = max(len(bandwidths), len(depths)) > 1
    single = CircuitSearch() if is_choice else CircuitSearch(bandwidths, depths)
    return replace(_with_backend(recipe, backend), circuit_search=single)


def _notes(study: Study, rows: int, available: int) -> Iterator[str]:
    if not is_exact(study.projector):
        yield FROZEN_NOTE
    if rows < available:
        yield (
            f"The folds use {rows:,} of the {available:,} rows: at most compare.most_rows, drawn "
            "at random, and only rows that have projections."
        )
    if not study.preprocessor.takes_new_rows:
        yield "The embedding is fitted on test rows too, which may flatter the models that use it."
    if not has_entanglers(study.projector.encoding_.circuit):
        yield "The circuit has no entangling gates, so it is its own control and cannot beat it."


def _run_folds(work: FoldWork, splits: Sequence[Split]) -> list[Mapping[str, Outcome]]:
    with progress("Comparing on outer folds", len(splits)) as advance:
        # The first fold projects every row here, so that the others can take the values along.
        outcomes: list[Mapping[str, Outcome]] = [work(splits[0])]
        advance(1)
        work = replace(work, backend=replace(work.backend, learning=False))
        for outcome in spread(work, splits[1:], locally=_in_processes):
            outcomes.append(outcome)
            advance(1)
    return outcomes


def _in_processes(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """On small tables, scikit-learn's trees spend their time in Python, where threads queue."""
    pool = Parallel(
        thread_count(), backend="loky", return_as="generator", batch_size=1, max_nbytes=None
    )
    return pool(delayed(as_worker)(function, item) for item in items)
