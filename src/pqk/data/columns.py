"""Deciding what a column of a user's table is: numbers, categories, or something to leave out."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NoReturn

import numpy as np
import pandas as pd

from pqk.arrays import Floats
from pqk.data.cells import LARGEST_NUMBER, level_of, listed, shown
from pqk.data.limits import MOST_CATEGORIES
from pqk.data.numerals import parse_numbers
from pqk.data.reader import UNNAMED
from pqk.errors import PQKError

# Up to this many distinct values may be classes, or codes for categories.
FEW_VALUES = 20

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|identifier)$|^id[\W_]|^(index|idx|row|no\.?|nr\.?|#|unnamed: \d+)$)"
    r"|[a-z](ID|Id)$"
)
_DATE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ T].*)?|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}"
_AMOUNT = r"[-+(]?[$€£¥]\s?-?\d[\d.,]*\)?|[-+]?\d[\d.,]*\s?[%$€£¥]"
_MEASURE = r"[<>~]?\s?[-+]?\d[\d.,]*(\s[^\d\s]{1,6}|[kmcnuµ]?[gmlLMs]|°[CF]?)?"


@dataclass(frozen=True, eq=False)
class Cells:
    """One column as the reader gave it."""

    path: Path
    name: str
    raw: pd.Series

    @cached_property
    def parsed(self) -> tuple[Floats, np.ndarray]:
        return parse_numbers(self.raw)

    @cached_property
    def distinct_numbers(self) -> Floats:
        values = self.parsed[0]
        return np.unique(values[~np.isnan(values)])

    @cached_property
    def levels(self) -> pd.Series:
        """The cells as categories, each in its one spelling."""
        codes, distinct = pd.factorize(self.raw)
        spelled = np.array([*map(level_of, distinct.tolist()), None], dtype=object)
        return pd.Series(spelled[codes], dtype="str")

    @property
    def is_numeric(self) -> bool:
        """True also where stray text spoils what are plainly meant to be numbers."""
        values, is_text = self.parsed
        if isinstance(self.raw.dtype, pd.CategoricalDtype):
            return False
        if not is_text.any():
            return True
        if np.count_nonzero(~np.isnan(values)) > is_text.sum():
            return True
        return len(self.distinct_numbers) > max(3, self.raw[is_text].nunique())

    @property
    def is_whole(self) -> bool:
        return not self.parsed[1].any() and bool((self.distinct_numbers % 1 == 0).all())

    def numbers(self, remedy: str) -> Floats:
        values, is_text = self.parsed
        self.refuse_any(is_text, f"is text among numbers. Correct or empty the cell, or {remedy}.")
        self.refuse_any(np.abs(values) > LARGEST_NUMBER, "is too large. Correct or empty the cell.")
        return values

    def mostly_match(self, pattern: str) -> bool:
        return bool(self.levels.dropna().str.fullmatch(pattern).mean() > 0.5)

    def refuse_any(self, is_bad: np.ndarray, problem: str) -> None:
        if is_bad.any():
            self.refuse(int(is_bad.argmax()), problem, int(is_bad.sum()))

    def refuse(self, position: int, problem: str, count: int = 1) -> NoReturn:
        cell = self.raw.iloc[position]
        more = f" ({count:,} rows are like this.)" if count > 1 else ""
        raise PQKError(
            f"{self.path}, row {self.raw.index[position]}, column {self.name!r}: "
            f"{'the cell' if pd.isna(cell) else shown(cell)} {problem}{more}"
        )


@dataclass(frozen=True)
class Reading:
    """How a column is read, in words for the user. `kind` is None where it is left out."""

    kind: Literal["numeric", "categorical"] | None
    words: str


def read_column(cells: Cells, *, categorical: bool, keep: bool) -> Reading:
    """Either flag holds on to a column that looks like an identifier or a date."""
    if cells.raw.isna().all():
        return Reading(None, "left out, as it is empty")
    if not (keep or categorical) and (reason := _identifier(cells)):
        return Reading(None, f"left out as {reason} (data.keep keeps it)")
    if categorical or not cells.is_numeric:
        return _read_categories(cells, asked=categorical or keep)
    gaps = int(np.isnan(feature_values(cells, "numeric")).sum())
    if len(cells.distinct_numbers) == 1 or (
        not keep and _IDENTIFIER_NAME.search(cells.name) and cells.is_whole
    ):
        return _read_categories(cells, asked=True)
    return Reading("numeric", "number" + (f", {gaps:,} missing (given the median)" if gaps else ""))


def feature_values(cells: Cells, kind: str) -> Floats | pd.Series:
    if kind == "numeric":
        return cells.numbers("name the column in data.categorical or data.drop")
    return cells.levels


def _identifier(cells: Cells) -> str | None:
    """Why the column names its rows and does not describe them, if it does."""
    rows, has_text = len(cells.raw), cells.parsed[1].any()
    if cells.name == UNNAMED.format(1):
        return "a row index"
    if _IDENTIFIER_NAME.search(cells.name) and (has_text or cells.is_whole):
        distinct = cells.raw.nunique()
        if distinct > min(FEW_VALUES, rows / 2):
            return "an identifier" + ("" if distinct == rows else "; it may suit data.group")
    if cells.is_numeric:
        numbers = cells.distinct_numbers
        counts = len(numbers) == rows >= FEW_VALUES and numbers[-1] - numbers[0] == rows - 1
        return "an identifier, since it numbers the rows" if counts and cells.is_whole else None
    if cells.mostly_match(_DATE):
        return "dates"
    if cells.raw.nunique() > rows / 2 and not _has_units(cells):
        return "an identifier or free text, since most values differ"
    return None


def _has_units(cells: Cells) -> bool:
    many = cells.raw.nunique() > min(FEW_VALUES, len(cells.raw) / 2)
    return cells.mostly_match(_AMOUNT) or (many and cells.mostly_match(_MEASURE))


def refuse_units(cells: Cells, remedy: str) -> None:
    if _has_units(cells):
        cells.refuse_any(
            cells.parsed[1], f"is not a plain number. Remove units and symbols, or {remedy}."
        )


def _read_categories(cells: Cells, asked: bool) -> Reading:
    if not asked and not isinstance(cells.raw.dtype, pd.CategoricalDtype):
        refuse_units(cells, "name the column in data.categorical or data.drop")
    levels, gaps = sorted(cells.levels.dropna().unique()), int(cells.levels.isna().sum())
    if len(levels) > MOST_CATEGORIES:
        raise PQKError(
            f"{cells.path}, column {cells.name!r} has {len(levels):,} categories; the limit is "
            f"{MOST_CATEGORIES:,}. Merge some, or name it in data.drop or data.group."
        )
    if len(levels) + bool(gaps) == 1:
        return Reading(None, "left out, as all rows have the same value")
    remarks = f", {gaps:,} missing (a category of their own)" if gaps else ""
    if len(set(map(str.casefold, levels))) < len(levels):
        remarks += "; some differ only in letter case, and are kept apart"
    return Reading("categorical", f"category: {listed(levels, most=5)}{remarks}")
