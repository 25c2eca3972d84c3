"""A researcher's own table as a data set."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from pqk.data.cells import find_columns, folded, listed
from pqk.data.columns import Cells, Reading, feature_values, read_column
from pqk.data.dataset import Column, Dataset, Split, Task, digest_of, group_rows
from pqk.data.reader import FileFormat, read_table
from pqk.data.splits import check_test_size, given_split, hold_out
from pqk.data.targets import read_target
from pqk.errors import PQKError


@dataclass(frozen=True)
class UserTable(FileFormat):
    """`path` and `target` suffice. Names are matched whatever their letter case and spacing.

    Rows that share a value of `group` stay on one side of every split made here. `keep` names
    columns that only look like identifiers. Unset, `task` follows from the target's values.
    """

    kind: Literal["csv"] = "csv"
    path: str = ""
    target: str = ""
    test_path: str | None = None
    group: str | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    task: Task | None = None
    test_size: float = 0.25

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.path and self.target):
            raise PQKError(
                "Name your table and the column to predict: data.path=F data.target=COL."
            )
        check_test_size(self.test_size)

    def load(self, seed: int = 0) -> Dataset:
        path, train = Path(self.path), read_table(self.path, [self.target], self)
        (target,) = self._named([self.target], train)
        group = self._named([self.group], train)[0] if self.group else None
        if group == target:
            raise PQKError(f"Column {target!r} cannot be both data.target and data.group.")
        cells = {name: Cells(path, name, column) for name, column in train.items()}
        readings = self._read_columns(cells, train, target, group)
        columns = tuple(Column(name, r.kind) for name, r in readings.items() if r.kind)
        if not columns:
            reasons = [f"{name}: {reading.words}" for name, reading in readings.items()]
            raise PQKError(f"{path} has no column to learn from. {'; '.join(reasons[:5])}")
        used = [target, *([group] if group else []), *(column.name for column in columns)]
        files = [cells, *([self._read_test(self.test_path, used)] if self.test_path else [])]
        values, task, target_words = read_target([file[target] for file in files], self.task)
        table = pd.concat([_features(file, columns) for file in files], ignore_index=True)
        words = {name: reading.words for name, reading in readings.items()} | {target: target_words}
        return Dataset(
            name=path.stem,
            table=table,
            target=values,
            target_name=target,
            task=task,
            columns=columns,
            groups=group_rows(table, _groups([file[group] for file in files]) if group else None),
            is_test=np.arange(len(table)) >= len(train) if self.test_path else None,
            digest=digest_of(pd.concat([table, pd.Series(values, name=target)], axis=1)),
            description=f"{len(table):,} rows from "
            f"{' and '.join(file[target].path.name for file in files)}.",
            readings=tuple(f"{name}: {words[name]}" for name in train),
        )

    def split(self, dataset: Dataset, seed: int = 0) -> Split:
        if dataset.is_test is None:
            return hold_out(dataset, self.test_size, seed)
        return given_split(dataset)

    def _named(self, names: Sequence[str], table: pd.DataFrame) -> list[str]:
        present = table.columns.tolist()
        return [present[at] for at in find_columns(names, present, self.path)]

    def _listed(self, names: Sequence[str], table: pd.DataFrame) -> set[str]:
        """The command line passes a,b as one name, since a name may hold a comma."""
        known = set(map(folded, table.columns))
        parts = [
            p for name in names for p in ([name] if folded(name) in known else name.split(","))
        ]
        return set(self._named(parts, table))

    def _read_columns(
        self, cells: dict[str, Cells], table: pd.DataFrame, target: str, group: str | None
    ) -> dict[str, Reading]:
        drop, keep, categorical = (
            self._listed(names, table) for names in (self.drop, self.keep, self.categorical)
        )
        if both := sorted(drop & {target, *keep, *categorical}):
            raise PQKError(f"data.drop names {listed(both)}, which another setting asks to use.")
        if target in categorical and self.task != "classification":
            raise PQKError(
                f"To read the target {target!r} as classes, set data.task=classification."
            )
        readings = {}
        for name, column in cells.items():
            if name == group:
                readings[name] = Reading(None, f"groups, {column.levels.nunique():,} of them")
            elif name in drop:
                readings[name] = Reading(None, "left out, as data.drop asks")
            elif name != target:
                readings[name] = read_column(
                    column, categorical=name in categorical, keep=name in keep
                )
        return readings

    def _read_test(self, path: str, names: list[str]) -> dict[str, Cells]:
        table = read_table(path, names, self)
        positions = find_columns(names, table.columns.tolist(), path)
        return {
            name: Cells(Path(path), name, table.iloc[:, at])
            for name, at in zip(names, positions, strict=True)
        }


def _features(cells: dict[str, Cells], columns: tuple[Column, ...]) -> pd.DataFrame:
    return pd.DataFrame({c.name: feature_values(cells[c.name], c.kind) for c in columns})


def _groups(files: list[Cells]) -> pd.Series:
    for cells in files:
        missing = cells.levels.isna().to_numpy()
        cells.refuse_any(missing, "names no group. Fill it in, or remove the row.")
    return pd.concat([cells.levels for cells in files], ignore_index=True)
