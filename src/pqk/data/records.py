"""The rows of a delimited text file or an Excel workbook, from its header on, as text."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO
from warnings import catch_warnings

from pqk.data.cells import folded, listed
from pqk.errors import PQKError
from pqk.events import Note, emit

# A row's number, as an editor or a spreadsheet shows it, and its cells.
Record = tuple[int, list[str]]

WORKBOOKS = (".xlsx", ".xlsm")

_DELIMITERS = "\t;|,"
_HEADER_WITHIN = 50


@dataclass(frozen=True)
class Layout:
    """One way to see a file as rows: by a delimiter, or one of its sheets."""

    records: Callable[[], Iterator[Record]]
    delimiter: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Records:
    """`rows` are those under the header that are not blank, each as wide as `names`."""

    names: list[str]
    rows: Iterator[Record]
    delimiter: str | None


@contextmanager
def open_records(
    path: Path, wanted: Sequence[str], encoding: str, sheet: str | None
) -> Iterator[Records]:
    """The header is the row that holds most of the `wanted` names, however the file is laid out."""
    if path.suffix.lower() in WORKBOOKS:
        with _workbook(path) as workbook:
            yield _from_header(path, _sheets(path, workbook, sheet), wanted)
    else:
        with path.open(encoding=encoding, newline="") as file:
            layouts = [
                Layout(partial(_delimited, path, file, delimiter, wrapped), delimiter)
                for wrapped in (False, True)
                for delimiter in _DELIMITERS
            ]
            yield _from_header(path, layouts, wanted)


def _delimited(path: Path, file: TextIO, delimiter: str, wrapped: bool) -> Iterator[Record]:
    """`wrapped` files have each whole line in quotes, as the published test table has."""
    file.seek(0)
    lines: Iterable[str] = map(_only_cell, csv.reader(file)) if wrapped else file
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            # A quote that is never closed would swallow the rows after it into one cell.
            if reader.line_num > number and any(_holds_rows(c, delimiter, cells) for c in cells):
                raise csv.Error("its quoted cell runs on through the next rows")
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise PQKError(f"{path}, row {number}: {error}. Look for an unclosed quote.") from error


def _only_cell(cells: list[str]) -> str:
    if len(cells) > 1:
        raise csv.Error("it is not wholly in quotes, as the lines before it are")
    return "".join(cells)


def _holds_rows(cell: str, delimiter: str, cells: list[str]) -> bool:
    later_lines = [line for line in cell.splitlines()[1:] if line]
    least = max(1, len(cells) - 1)
    return bool(later_lines) and all(line.count(delimiter) >= least for line in later_lines)


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    from openpyxl import load_workbook

    # openpyxl warns of styles and extensions that it skips; only values matter here.
    with path.open("rb") as file, catch_warnings(action="ignore", category=UserWarning):
        with _as_workbook_error(path):
            workbook = load_workbook(file, read_only=True, data_only=True)
        yield workbook


@contextmanager
def _as_workbook_error(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Zip, XML and openpyxl's own errors share no class.
        raise PQKError(f"{path} is not a whole Excel workbook ({error}). Save it again.") from error


def _sheets(path: Path, workbook: Any, wanted: str | None) -> list[Layout]:
    def records(sheet: Any) -> Iterator[Record]:
        # Some programs write a wrong size into the sheet, which would cut it short.
        sheet.reset_dimensions()
        with _as_workbook_error(path):
            for number, cells in enumerate(sheet.iter_rows(values_only=True), start=1):
                yield number, [_cell_text(cell) for cell in cells]

    sheets = [s for s in workbook.worksheets if wanted is None or folded(s.title) == folded(wanted)]
    if not sheets:
        raise PQKError(f"{path} has no sheet {wanted!r}, only {listed(workbook.sheetnames)}.")
    return [Layout(partial(records, sheet), sheet=sheet.title) for sheet in sheets]


def _cell_text(cell: object) -> str:
    text = "" if cell is None else str(cell)
    # A fourth decimal keeps a real number, such as 1.234, from looking like grouped thousands.
    return (
        f"{text}0" if isinstance(cell, float) and text[-4:-3] == "." and "e" not in text else text
    )


def _from_header(path: Path, layouts: list[Layout], wanted: Sequence[str]) -> Records:
    keys = {folded(name) for name in wanted}

    def likeness(cells: list[str]) -> tuple[int, int]:
        words = sum(cell.lstrip()[:1].isalpha() for cell in cells)
        return len(keys.intersection(map(folded, cells))), words

    openings = [(layout, _opening(layout)) for layout in layouts]
    rows = [(layout, opening, record) for layout, opening in openings for record in opening]
    if not rows:
        raise PQKError(f"{path} is empty. Give a table with a header row.")
    layout, opening, (number, header) = max(rows, key=lambda row: likeness(row[2][1]))
    if layout.sheet is not None and len(layouts) > 1:
        emit(Note(f"{path.name} has {len(layouts)} sheets; {layout.sheet!r} is read."))
    if number > opening[0][0] and likeness(header)[0]:
        emit(Note(f"{path.name}: the header is in row {number}; what stands above it is skipped."))
    names = [cell.strip() for cell in header]
    while not names[-1]:
        names.pop()
    return Records(names, _under_header(path, layout, number, len(names)), layout.delimiter)


def _opening(layout: Layout) -> list[Record]:
    """The first rows that are not blank, as far as this layout can read them."""
    opening: list[Record] = []
    with suppress(PQKError):
        filled = (r for r in layout.records() if "".join(r[1]).strip(_DELIMITERS).strip())
        opening.extend(islice(filled, _HEADER_WITHIN))
    return opening


def _filled(cells: list[str]) -> bool:
    return any(map(str.strip, cells))


def _under_header(path: Path, layout: Layout, header: int, width: int) -> Iterator[Record]:
    for number, cells in layout.records():
        if number <= header or not _filled(cells):
            continue
        if len(cells) != width:
            # A sheet leaves out empty cells at a row's end; a text file that does so is cut short.
            if _filled(cells[width:]) or (len(cells) < width and layout.sheet is None):
                raise PQKError(
                    f"{path}, row {number} has {len(cells)} cells, but the header in row {header} "
                    f"has {width}. Mend or remove that row: {listed(cells, most=3)}."
                )
            cells = (cells + [""] * width)[:width]
        yield number, cells
