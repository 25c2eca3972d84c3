"""Numbers as people and spreadsheets spell them: decimal commas and thousands separators."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pqk.arrays import Floats
from pqk.errors import PQKError

PLAIN_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"

_MINUS = "\N{MINUS SIGN}"
_SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\u2019"
_OTHER_MARK = {".": ",", ",": "."}


def _number_with(mark: str) -> str:
    """A pattern for numbers with this decimal mark, grouped by the other mark or by spaces."""
    whole = rf"(\d+|[1-9]\d{{0,2}}([{_OTHER_MARK[mark]}{_SPACERS}]\d{{3}})+)"
    return rf"^[+{_MINUS}-]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$"


def _matching(cells: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)


@dataclass
class Respeller:
    """Rewrites one file's numbers with a plain decimal point, batch after batch.

    A column's mark is the `decimal` given, or else what its own numbers prove (0,5 or 1,234.5),
    or else what all other columns agree on. Where 1,234 stays open, the user is asked.
    """

    path: Path
    decimal: str | None
    delimiter: str | None
    _proven: dict[str, set[str]] = field(default_factory=dict)

    def is_needed(self, cells: pa.Array) -> bool:
        """False for most files, which are then spared the work on each column."""
        if self._expects_commas or any("," in marks for marks in self._proven.values()):
            return True
        return bool(_matching(cells, rf"[,{_SPACERS}]\d|^{_MINUS}").any())

    @property
    def _expects_commas(self) -> bool:
        return self.decimal == "," or (self.decimal is None and self.delimiter == ";")

    def respelled(self, columns: dict[str, pa.Array], rows: np.ndarray) -> dict[str, pa.Array]:
        fits = {
            name: {mark: _matching(cells, _number_with(mark)) for mark in _OTHER_MARK}
            for name, cells in columns.items()
        }
        for name, fit in fits.items():
            proven = {mark for mark, other in _OTHER_MARK.items() if (fit[mark] > fit[other]).any()}
            self._proven.setdefault(name, set()).update(proven)
        in_file = set().union(*self._proven.values())
        result = {}
        for name, cells in columns.items():
            marks = {self.decimal} if self.decimal else self._proven[name] or in_file
            if len(marks) == 1:
                (mark,) = marks
            else:
                mark = "."
                self._refuse_open(name, cells, fits[name]["."] & fits[name][","], rows, in_file)
            plain = pc.replace_substring_regex(cells, f"[{_OTHER_MARK[mark]}{_SPACERS}]", "")
            plain = pc.replace_substring(pc.replace_substring(plain, mark, "."), _MINUS, "-")
            result[name] = pc.if_else(fits[name][mark], plain, cells)
        return result

    def _refuse_open(
        self, name: str, cells: pa.Array, fits_both: np.ndarray, rows: np.ndarray, in_file: set[str]
    ) -> None:
        doubtful = "[.,]" if self._expects_commas and not in_file else ","
        for at in np.flatnonzero(fits_both & _matching(cells, doubtful))[:1]:
            raise PQKError(
                f"{self.path}, row {rows[at]}, column {name!r}: {cells[at]} could hold a decimal "
                "mark or a thousands separator. Set data.decimal (--decimal for `pqk predict`) to "
                "comma or point."
            )


def parse_numbers(cells: pd.Series) -> tuple[Floats, np.ndarray]:
    """A read column's numbers, NaN where it has none, and a mask of the cells that are text."""
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(dtype=np.float64, na_value=np.nan), np.zeros(len(cells), dtype=bool)
    text = pa.array(cells.astype("str"))
    try:
        numbers = pc.cast(text, pa.float64())
    except pa.ArrowInvalid:
        numbers = pc.cast(
            pc.if_else(_matching(text, f"^{PLAIN_NUMBER}$"), text, None), pa.float64()
        )
    is_text = pc.and_(numbers.is_null(), text.is_valid())
    return numbers.to_numpy(zero_copy_only=False), is_text.to_numpy(zero_copy_only=False)
