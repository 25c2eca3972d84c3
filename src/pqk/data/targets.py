"""Reading the column to predict: its task, and its labels or numbers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pqk.data.cells import listed
from pqk.data.columns import FEW_VALUES, Cells, refuse_units
from pqk.data.dataset import Task
from pqk.data.limits import MOST_CLASSES
from pqk.errors import PQKError

# Two rows to tune on, one in each of two folds, and one to test.
_SMALLEST_CLASS = 3
_LARGEST_EXACT = 2**53
_AS_CLASSES = "set data.task=classification"


def read_target(files: Sequence[Cells], task: Task | None) -> tuple[np.ndarray, Task, str]:
    """The target of the training file and any test file, its task, and words for the user."""
    for cells in files:
        missing = cells.levels.isna().to_numpy()
        cells.refuse_any(missing, "holds no label. Fill it in, or remove the row.")
    train = files[0]
    chosen = task or _infer_task(train)
    if chosen == "regression":
        values = np.concatenate([cells.numbers(_AS_CLASSES) for cells in files])
        if len(train.distinct_numbers) == 1:
            train.refuse(0, "is the target of every row, so there is nothing to predict.")
        hint = f" (for classes, {_AS_CLASSES})" if task is None and train.is_whole else ""
        return values, chosen, f"target, a number from {values.min():g} to {values.max():g}{hint}"
    labels = _labels(files)
    classes = _checked_classes(files, labels)
    ordered = task is None and train.is_whole and len(classes) > 2
    hint = " (for a quantity, set data.task=regression)" if ordered else ""
    return labels, chosen, f"target, {len(classes)} classes: {listed(classes, most=10)}{hint}"


def _infer_task(cells: Cells) -> Task:
    if not cells.is_numeric:
        refuse_units(cells, _AS_CLASSES)
        return "classification"
    cells.numbers(_AS_CLASSES)
    distinct = len(cells.distinct_numbers)
    few = distinct <= min(FEW_VALUES, len(cells.raw) / _SMALLEST_CLASS)
    return "classification" if distinct <= 2 or (few and cells.is_whole) else "regression"


def _labels(files: Sequence[Cells]) -> np.ndarray:
    """Integers where that loses nothing of how they were written, and otherwise text."""
    text = [cells.raw.astype("str") for cells in files]
    if all(cells.is_whole for cells in files) and not any(t.str.match(r"0\d").any() for t in text):
        numbers = np.concatenate([cells.parsed[0] for cells in files])
        if np.abs(numbers).max() < _LARGEST_EXACT:
            return numbers.astype(np.int64)
    if (count := text[0].nunique()) > MOST_CLASSES:
        _refuse_many(files[0], count)
    # Spellings of one value, such as TRUE and True, become the first of them.
    spellings = pd.concat(text, ignore_index=True)
    levels = pd.concat([cells.levels for cells in files], ignore_index=True)
    return spellings.groupby(levels).transform("first").to_numpy(dtype=str)


def _checked_classes(files: Sequence[Cells], labels: np.ndarray) -> list[object]:
    train, rows = files[0], len(files[0].raw)
    classes, first, counts = np.unique(labels[:rows], return_index=True, return_counts=True)
    if len(classes) == 1:
        train.refuse(0, "is the class of every row; a classifier needs at least two classes.")
    if len(classes) > MOST_CLASSES:
        _refuse_many(train, len(classes))
    if counts.min() < _SMALLEST_CLASS:
        train.refuse(
            first[counts.argmin()],
            f"is the class of only {counts.min()} of the {rows} rows, too few for folds and a "
            f"test, which need {_SMALLEST_CLASS}. Correct, merge or remove that class.",
        )
    for test in files[1:]:
        unseen = ~np.isin(labels[rows:], classes)
        test.refuse_any(unseen, f"is not a class in {train.path}. Correct or remove the row.")
    return classes.tolist()


def _refuse_many(cells: Cells, count: int) -> None:
    raise PQKError(
        f"{cells.path}, column {cells.name!r} has {count:,} classes; the limit is {MOST_CLASSES}. "
        "Check data.target, or set data.task=regression for a quantity."
    )
