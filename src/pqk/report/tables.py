"""The page's tables, as rows that templates only have to lay out."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pqk.analysis.breakdown import Breakdown, Cell, level_text
from pqk.analysis.findings import Findings
from pqk.analysis.intervals import Interval
from pqk.analysis.wording import metric_name
from pqk.data.dataset import Dataset
from pqk.learn.study import Contender
from pqk.report.model_figures import confusion_figure, regression_figure

MOST_TABLE_CLASSES = 12
# Longer class names are numbered in the column headings.
LONGEST_HEADING = 4
# What `score_predictions` calls the metrics that it also reports under their own names.
SCORE_KEYS = {"f1_macro": "f1", "f1": "f1_binary", "roc_auc": "auc"}


@dataclass(frozen=True)
class ScoreRow:
    name: str
    tuned_for: bool
    values: tuple[tuple[float | None, Interval | None], ...]


@dataclass(frozen=True, eq=False)
class Confusions:
    """By model, a row for each true class and a column for each predicted one."""

    labels: tuple[str, ...]
    counts: Mapping[str, np.ndarray]

    @property
    def numbered(self) -> bool:
        room = LONGEST_HEADING * (3 if len(self.labels) <= 3 else 1)
        return max(map(len, self.labels)) > room


@dataclass(frozen=True)
class BreakdownTable:
    """Columns with one alphabet, such as motif positions, side by side: a row for each level."""

    columns: tuple[str, ...]
    rows: Mapping[str, Mapping[str, Cell]]


def score_rows(models: Mapping[str, Contender], findings: Findings) -> list[ScoreRow]:
    """The metric of the search first, then the task's usual scores."""
    first = next(iter(models.values()))
    metric = first.tuned.metric
    tuned_key = SCORE_KEYS.get(metric, metric)

    def row(name: str, key: str, interval_key: str) -> ScoreRow:
        values = [
            (model.scores.get(key), findings.intervals[role].get(interval_key))
            for role, model in models.items()
        ]
        return ScoreRow(name, key == "score", tuple(values))

    others = [key for key in first.scores if key not in ("score", tuned_key)]
    return [
        row(metric_name(metric), "score", tuned_key),
        *(row(metric_name("f1_macro" if key == "f1" else key), key, key) for key in others),
    ]


def show_predictions(
    rows: Dataset, predictions: Mapping[str, np.ndarray]
) -> tuple[Confusions | None, dict[str, bytes]]:
    """Confusion tables or, where those do not serve, a figure. `predictions` are by title."""
    if rows.task == "regression":
        figure = regression_figure(rows.target, predictions, rows.target_name)
        return None, {"predictions.png": figure}
    classes = np.unique(np.concatenate([rows.target, *predictions.values()]))
    true, size = np.searchsorted(classes, rows.target), len(classes)
    counts = {
        title: np.bincount(true * size + np.searchsorted(classes, said), minlength=size**2).reshape(
            size, size
        )
        for title, said in predictions.items()
    }
    labels = tuple(map(level_text, classes.tolist()))
    if size <= MOST_TABLE_CLASSES:
        return Confusions(labels, counts), {}
    return None, {"predictions.png": confusion_figure(dict(list(counts.items())[:2]), labels)}


def breakdown_tables(breakdown: Breakdown | None, dataset: Dataset) -> list[BreakdownTable]:
    if breakdown is None:
        return []
    alphabets = {column.name: column.levels for column in dataset.columns}
    sharing: dict[object, list[Cell]] = {}
    for cell in breakdown.cells:
        sharing.setdefault(alphabets[cell.column] or cell.column, []).append(cell)
    tables = []
    for cells in sharing.values():
        rows: dict[str, dict[str, Cell]] = {
            str(level): {} for level in alphabets[cells[0].column] or ()
        }
        for cell in cells:
            rows.setdefault(cell.level, {})[cell.column] = cell
        columns = tuple(dict.fromkeys(cell.column for cell in cells))
        tables.append(BreakdownTable(columns, {level: row for level, row in rows.items() if row}))
    return tables
