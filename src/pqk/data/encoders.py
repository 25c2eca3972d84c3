"""From raw columns to numbers: checking, filling, standardising and coding categories."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NoReturn

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

from pqk.arrays import Floats
from pqk.data.cells import LARGEST_NUMBER, find_columns, level_of, listed, number_of, shown
from pqk.data.dataset import Column, Split
from pqk.data.limits import MOST_CELLS
from pqk.errors import PQKError

Coding = Literal["one-hot", "binary"]


@dataclass(frozen=True, eq=False)
class Numbers:
    """All numeric columns. Only `optional` ones, which had gaps in the data, may be missing."""

    names: tuple[str, ...]
    optional: np.ndarray
    fill: Floats
    centre: Floats
    spread: Floats

    def encode(self, cells: np.ndarray, rows: pd.Index) -> Floats:
        try:
            values = cells.astype(np.float64)
        except (ValueError, TypeError, OverflowError):
            values = self._one_by_one(cells, rows)
        usable = np.abs(values) <= LARGEST_NUMBER
        if not usable.all():
            for row, column in np.argwhere(~(usable | (np.isnan(values) & self.optional)))[:1]:
                if np.isnan(values[row, column]):
                    _refuse_missing(rows[row], self.names[column])
                _refuse(rows[row], self.names[column], f"is {values[row, column]}: too large.")
            values = np.where(usable, values, self.fill)
        return (values - self.centre) / self.spread

    def _one_by_one(self, cells: np.ndarray, rows: pd.Index) -> Floats:
        values = np.empty(cells.shape)
        for (row, column), cell in np.ndenumerate(cells):
            if (number := number_of(cell)) is None:
                _refuse(rows[row], self.names[column], f"is {shown(cell)}, not a number.")
            values[row, column] = number
        return values


@dataclass(frozen=True, eq=False)
class Categories:
    """One categorical column. None among the `levels` stands for a missing value.

    `slots[i]` is the row of `codes` for `levels[i]`, or -1, all zeros, for a level that no training
    row had. `codes` is None for one-hot. Other values are refused, unless `lenient`.
    """

    name: str
    levels: tuple[str | None, ...]
    slots: tuple[int, ...]
    codes: Floats | None
    lenient: bool

    @property
    def feature_names(self) -> list[str]:
        if self.codes is not None:
            return [f"{self.name}:bit{bit}" for bit in range(self.codes.shape[1])]
        seen = [level for level, slot in self._slot_of.items() if slot >= 0]
        return [f"{self.name}={'(missing)' if level is None else level}" for level in seen]

    @cached_property
    def _slot_of(self) -> dict[str | None, int]:
        return dict(zip(self.levels, self.slots, strict=True))

    @cached_property
    def _by_number(self) -> dict[float | None, str | None]:
        """Levels such as 007 and 1.50 reach a served model as numbers, if they came as CSV."""
        numbers = pd.Series([number_of(level) for level in self.levels], self.levels, float)
        return {n: level for level, n in numbers.dropna().drop_duplicates(keep=False).items()}

    @cached_property
    def _width(self) -> int:
        return max(self.slots) + 1

    def encode(self, cells: np.ndarray, rows: pd.Index) -> Floats:
        known = self._slot_of
        slots = np.empty(len(cells), dtype=np.intp)
        for row, cell in enumerate(cells.tolist()):
            level = level_of(cell)
            if level not in known:
                level = self._by_number.get(number_of(level), level)
            if level not in known and not self.lenient:
                self._refuse_level(rows[row], cell, level)
            slots[row] = known.get(level, -1)
        if self.codes is None:
            return (slots[:, None] == np.arange(self._width)).astype(np.float64)
        return self.codes[slots] * (slots[:, None] >= 0)

    def _refuse_level(self, row: object, cell: object, level: str | None) -> NoReturn:
        if level is None:
            _refuse_missing(row, self.name)
        choices = listed([known for known in self.levels if known is not None], most=16)
        _refuse(row, self.name, f"is {shown(cell)}, which is unknown. Use one of {choices}.")


@dataclass(frozen=True, eq=False)
class TableEncoder:
    """Features keep the order of `names`; a categorical column becomes several, in place."""

    names: tuple[str, ...]
    numbers: Numbers
    categories: tuple[Categories, ...]

    @property
    def feature_names(self) -> tuple[str, ...]:
        expanded = {column.name: column.feature_names for column in self.categories}
        return tuple(feature for name in self.names for feature in expanded.get(name, [name]))

    @cached_property
    def _layout(self) -> tuple[list[int], list[int], np.ndarray]:
        """Where the numeric and the categorical columns are, and how to reorder their features."""
        position = {name: at for at, name in enumerate(self.names)}
        numeric = [position[name] for name in self.numbers.names]
        categorical = [position[column.name] for column in self.categories]
        widths = [len(column.feature_names) for column in self.categories]
        owners = [*numeric, *np.repeat(categorical, widths)]
        return numeric, categorical, np.argsort(owners, kind="stable")

    def encode(self, table: pd.DataFrame) -> Floats:
        """Columns are found by name, and others ignored. Messages name rows by their index."""
        if (present := tuple(table.columns.tolist())) != self.names:
            table = table.iloc[:, find_columns(self.names, present, "The input")]
        numeric, categorical, order = self._layout
        if not categorical:
            return self.numbers.encode(table.to_numpy(), table.index)
        cells = table.to_numpy(dtype=object)
        blocks = [self.numbers.encode(cells[:, numeric], table.index)]
        for position, column in zip(categorical, self.categories, strict=True):
            blocks.append(column.encode(cells[:, position], table.index))
        return np.hstack(blocks).take(order, axis=1)


def fit_encoder(split: Split, coding: Coding, standardise: bool, lenient: bool) -> TableEncoder:
    """Every number comes from training rows. The others only tell which input is valid."""
    columns = split.train.columns
    numeric = [column.name for column in columns if column.kind == "numeric"]
    encoder = TableEncoder(
        tuple(column.name for column in columns),
        _fit_numbers(split, numeric, standardise),
        tuple(_fit_categories(split, c, coding, lenient) for c in columns if c.kind != "numeric"),
    )
    rows, width = sum(map(len, split.parts)), len(encoder.feature_names)
    if rows * width > MOST_CELLS:
        raise PQKError(
            f"Encoding gives {rows:,} rows of {width:,} features, past the limit of "
            f"{MOST_CELLS:,} cells. Set preprocessing.encoder=binary, or drop columns."
        )
    return encoder


def _fit_numbers(split: Split, names: list[str], standardise: bool) -> Numbers:
    parts = [part.table[names].to_numpy(dtype=np.float64) for part in split.parts]
    optional = np.any([np.isnan(part).any(axis=0) for part in parts], axis=0)
    # A column that is empty in every training row is filled with zero.
    train = np.where(np.isnan(parts[0]).all(axis=0), 0.0, parts[0])
    fill, centre, spread = np.zeros(len(names)), np.zeros(len(names)), np.ones(len(names))
    fill[optional] = np.nanmedian(train[:, optional], axis=0) if optional.any() else 0
    if standardise and names:
        scaler = StandardScaler().fit(np.where(np.isnan(train), fill, train))
        centre, spread = scaler.mean_, scaler.scale_
    return Numbers(tuple(names), optional, fill, centre, spread)


def _fit_categories(split: Split, column: Column, coding: Coding, lenient: bool) -> Categories:
    def levels_in(table: pd.DataFrame) -> list[str | None]:
        found = {level_of(cell) for cell in table[column.name].unique().tolist()}
        return sorted(found, key=lambda level: (level is None, level or ""))

    if column.levels is None:
        learned = levels_in(split.train.table)
        others = [level for part in split.parts[1:] for level in levels_in(part.table)]
    else:
        learned, others, lenient = [level_of(level) for level in column.levels], [], False
    slot_of = dict.fromkeys(learned + others, -1) | {v: slot for slot, v in enumerate(learned)}
    codes = _binary_codes(len(learned)) if coding == "binary" else None
    return Categories(column.name, tuple(slot_of), tuple(slot_of.values()), codes, lenient)


def _binary_codes(count: int) -> Floats:
    """`BinaryEncoder` codes by rank among the values it saw, so it is shown the whole alphabet."""
    from category_encoders import BinaryEncoder

    alphabet = pd.DataFrame({"level": pd.Categorical(range(count))})
    return BinaryEncoder(cols=["level"]).fit_transform(alphabet).to_numpy(dtype=np.float64)


def _refuse(row: object, column: str, problem: str) -> NoReturn:
    raise PQKError(f"Row {row}, column {column!r} {problem}")


def _refuse_missing(row: object, column: str) -> NoReturn:
    _refuse(row, column, "is missing (NaN), which it never was in the model's data. Give a value.")
