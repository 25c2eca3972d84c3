"""CSV in which no text can run as a spreadsheet formula."""

import re
from io import StringIO
from typing import TextIO

import pandas as pd

from pqk.data.numerals import PLAIN_NUMBER

# Spreadsheets in many countries start a new cell at a semicolon or tab, even in a comma file.
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@])""")
_NUMBER = re.compile(PLAIN_NUMBER)


def as_text(cell: object) -> object:
    """Put an apostrophe before text that would start a formula. Numbers such as -1 stay."""
    if not isinstance(cell, str) or _NUMBER.fullmatch(cell):
        return cell
    return _FORMULA_START.sub("'", cell)


def write_csv(table: pd.DataFrame, stream: TextIO, *, header: bool = True) -> None:
    """Write the columns, not the index. Leave out the header to append another batch."""
    safe = table.set_axis([as_text(name) for name in table.columns], axis=1)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "biuf":
            safe.isetitem(position, table.iloc[:, position].astype(object).map(as_text))
    safe.to_csv(stream, header=header, index=False, lineterminator="\n")


def csv_text(table: pd.DataFrame) -> str:
    stream = StringIO()
    write_csv(table, stream)
    return stream.getvalue()
