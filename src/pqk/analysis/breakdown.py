"""Each model's errors by category and position, such as which motif stands where."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pqk.arrays import Floats
from pqk.data.dataset import Dataset

MOST_COLUMNS = 12
MOST_LEVELS = 20
MISSING = "(missing)"


@dataclass(frozen=True)
class Cell:
    """The rows that have `level` in `column`, and each model's score on them."""

    column: str
    level: str
    rows: int
    scores: Mapping[str, float]


@dataclass(frozen=True)
class Breakdown:
    """`measure` is accuracy or mae. `complete` is False where columns or levels were left out."""

    measure: str
    cells: tuple[Cell, ...]
    complete: bool


def row_outcomes(predictions: np.ndarray, dataset: Dataset) -> Floats:
    """1 for each right class and 0 for each wrong one, or each absolute error."""
    if dataset.task == "regression":
        return np.abs(predictions - dataset.target)
    return (predictions == dataset.target).astype(float)


def break_down(dataset: Dataset, outcomes: Mapping[str, Floats]) -> Breakdown | None:
    """Average each model's `row_outcomes` over the commonest levels of each categorical column."""
    names = [column.name for column in dataset.columns if column.kind == "categorical"]
    if not names:
        return None
    cells, complete = [], len(names) <= MOST_COLUMNS
    for name in names[:MOST_COLUMNS]:
        codes, levels = pd.factorize(dataset.table[name], sort=True, use_na_sentinel=False)
        counts = np.bincount(codes)
        means = {model: np.bincount(codes, values) / counts for model, values in outcomes.items()}
        complete &= len(levels) <= MOST_LEVELS
        for code in np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS]):
            scores = {model: float(values[code]) for model, values in means.items()}
            cells.append(Cell(name, level_text(levels[code]), int(counts[code]), scores))
    return Breakdown("mae" if dataset.task == "regression" else "accuracy", tuple(cells), complete)


def level_text(level: object) -> str:
    if pd.isna(level):
        return MISSING
    # A column of whole numbers with gaps is held as floats.
    return str(int(level)) if isinstance(level, float) and level.is_integer() else str(level)
