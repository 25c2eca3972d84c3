"""The one reader of users' tables: CSV, TSV, Excel and Parquet.

A table that is read has trimmed names and cells, NaN for what is missing, and the file's own row
numbers as its index. Cells stay text, with numbers spelled plainly; only Parquet keeps its types.
"""

import codecs
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pqk.data.cells import MISSING_TEXT, find_columns
from pqk.data.limits import MOST_CELLS, MOST_COLUMNS, MOST_ROWS
from pqk.data.numerals import Respeller, parse_numbers
from pqk.data.records import Records, open_records
from pqk.errors import PQKError, suggestion

UNNAMED = "(column {})"

_PARQUET = (".parquet", ".pq")
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".zip", ".gz")
_MARKS = {"comma": ",", "point": ".", None: None}
_CELLS_AT_ONCE = 500_000
_ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class FileFormat:
    """What a file cannot say of itself. Unset, `decimal` and `sheet` follow from its content."""

    encoding: str = "utf-8-sig"
    decimal: Literal["comma", "point"] | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        try:
            codecs.lookup(self.encoding)
        except LookupError as error:
            raise PQKError(
                f"There is no encoding {self.encoding!r}. Windows uses cp1252 or utf-16."
            ) from error


def read_table(path: str | Path, wanted: Sequence[str], form: FileFormat) -> pd.DataFrame:
    """A whole table, which must have the `wanted` columns and lie within the limits."""

    def most_rows(columns: int) -> int:
        return min(MOST_ROWS, MOST_CELLS // columns)

    request = _Request(Path(path).expanduser(), wanted, form, lambda n: most_rows(n) + 1, False)
    with closing(_batches(request)) as batches:
        table = next(batches)
    if len(table) > most_rows(table.shape[1]):
        raise PQKError(
            f"{path} has more than {most_rows(table.shape[1]):,} rows. The limits are "
            f"{MOST_ROWS:,} rows and {MOST_CELLS:,} cells; train on a sample."
        )
    return table


def read_batches(
    path: str | Path, wanted: Sequence[str], form: FileFormat, numeric: Sequence[str] = ()
) -> Iterator[pd.DataFrame]:
    """The `wanted` columns alone, under those names, a batch at a time, from a file of any size.

    The `numeric` ones become floats, unless they hold text.
    """
    for batch in _batches(_Request(Path(path).expanduser(), wanted, form, _batch_rows, True)):
        columns = dict(batch.items())
        for name in numeric:
            numbers, is_text = parse_numbers(batch[name])
            columns[name] = batch[name] if is_text.any() else numbers
        yield pd.DataFrame(columns, index=batch.index)


def _batch_rows(columns: int) -> int:
    return min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // columns)


@dataclass(frozen=True)
class _Request:
    """`rows_for` gives the rows in a batch from the file's number of columns."""

    path: Path
    wanted: Sequence[str]
    form: FileFormat
    rows_for: Callable[[int], int]
    only_wanted: bool

    def choose(self, header: list[str]) -> dict[str, int]:
        """The name and position of each column to read."""
        names = _checked_names(self.path, header)
        positions = find_columns(self.wanted, names, str(self.path))
        if self.only_wanted:
            return dict(zip(self.wanted, positions, strict=True))
        return {name: at for at, name in enumerate(names)}


def _batches(request: _Request) -> Generator[pd.DataFrame, None, None]:
    path = request.path
    if path.suffix.lower() in _UNREAD:
        raise PQKError(f"Cannot read {path}. Save it as CSV, TSV, .xlsx or Parquet.")
    read = _parquet_batches if path.suffix.lower() in _PARQUET else _text_batches
    is_empty = True
    with _worded_errors(path, request.form):
        for batch in read(request):
            is_empty = False
            yield batch
    if is_empty:
        raise PQKError(f"{path} has a header but no rows.")


@contextmanager
def _worded_errors(path: Path, form: FileFormat) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise PQKError(
            f"{path} is not text in the encoding {form.encoding.removesuffix('-sig')}. Save it as "
            "CSV UTF-8, or name its encoding with data.encoding (--encoding for `pqk predict`): "
            "Windows uses cp1252, and utf-16 for 'Unicode Text'."
        ) from error
    except FileNotFoundError as error:
        neighbours = [other.name for other in islice(path.parent.glob("*"), 1000)]
        raise PQKError(f"There is no file {path}.{suggestion(path.name, neighbours)}") from error
    except (OSError, pa.ArrowException) as error:
        raise PQKError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}"
        ) from error


def _checked_names(path: Path, header: list[str]) -> list[str]:
    if len(header) > MOST_COLUMNS:
        raise PQKError(f"{path} has {len(header):,} columns; the limit is {MOST_COLUMNS:,}.")
    names = [" ".join(name.split()) or UNNAMED.format(at + 1) for at, name in enumerate(header)]
    first: dict[str, int] = {}
    for at, name in enumerate(names):
        if first.setdefault(name, at) != at:
            raise PQKError(
                f"{path}: the header names both column {first[name] + 1} and column {at + 1} "
                f"{name!r}. Rename or remove one."
            )
    return names


def _text_batches(request: _Request) -> Iterator[pd.DataFrame]:
    path, form = request.path, request.form
    with open_records(path, request.wanted, form.encoding, form.sheet) as records:
        chosen, width = request.choose(records.names), len(records.names)
        respeller = Respeller(path, _MARKS[form.decimal], records.delimiter)
        while batch := _next_cells(records, request.rows_for(width)):
            rows, cells = batch
            starts = np.arange(len(rows)) * width
            columns = {name: cells.take(starts + at) for name, at in chosen.items()}
            if respeller.is_needed(cells):
                columns = respeller.respelled(columns, rows)
            yield pa.table(columns).to_pandas().set_axis(rows)


def _next_cells(records: Records, count: int) -> tuple[np.ndarray, pa.Array] | None:
    """Row numbers, and those rows' cells in one flat array, packed as they come to save memory."""
    rows: list[int] = []
    loose: list[str] = []
    packed = []
    for number, cells in islice(records.rows, count):
        if len(loose) >= _CELLS_AT_ONCE:
            packed.append(_tidy(pa.array(loose, pa.large_string())))
            loose = []
        rows.append(number)
        loose += cells
    packed.append(_tidy(pa.array(loose, pa.large_string())))
    return (np.array(rows), pa.concat_arrays(packed)) if rows else None


def _tidy(cells: pa.Array) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(trimmed, pa.array(MISSING_TEXT, cells.type)), None, trimmed)


def _parquet_batches(request: _Request) -> Iterator[pd.DataFrame]:
    from pyarrow.parquet import ParquetFile

    path = request.path
    with path.open("rb") as handle, ParquetFile(handle) as file:
        stored = file.schema_arrow.names
        # pandas stores an unnamed index under a name of this form.
        header = ["" if name.startswith("__index_level_") else name for name in stored]
        chosen = {name: stored[at] for name, at in request.choose(header).items()}
        first_row = 1
        for batch in file.iter_batches(
            request.rows_for(len(stored)), columns=list(chosen.values())
        ):
            columns = {name: _plain(path, name, batch[key]) for name, key in chosen.items()}
            rows = np.arange(first_row, first_row + len(batch))
            first_row += len(batch)
            yield pa.table(columns).to_pandas().set_axis(rows)


def _plain(path: Path, name: str, cells: pa.Array) -> pa.Array:
    """Numbers, text or categories of text."""
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return cells
    if pa.types.is_nested(cells.type):
        raise PQKError(f"{path}, column {name!r} holds {cells.type}; give it one value a cell.")
    text = _tidy(cells.cast(pa.large_string()))
    return text.dictionary_encode() if pa.types.is_dictionary(cells.type) else text
