"""What the user sees: progress and notes on standard error, results on standard output."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import isnan

from rich import box
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    SpinnerColumn,
    TaskID,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)
from rich.table import Table
from rich.text import Text

from pqk.events import Advanced, Ended, Event, Note, Step, listening


def plain(text: object, style: str = "") -> Text:
    """Users' text, safe from Rich's markup and from the terminal's control codes."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(text)), style)


def say(text: str, style: str = "", *, stderr: bool = False) -> None:
    # The terminal wraps long lines itself, which keeps paths and commands whole when copied.
    Console(stderr=stderr).print(plain(text, style), soft_wrap=True)


@dataclass(frozen=True)
class Closing:
    """A command's last words: its scores, its finding, and where the results are."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    finding: str
    places: Mapping[str, object]

    def show(self) -> None:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
        for name in self.header:
            table.add_column(plain(name), overflow="fold")
        for row in self.rows:
            table.add_row(*(plain(_cell_text(cell)) for cell in row))
        Console().print(table)
        say(f"{self.finding}\n", "bold")
        width = max(map(len, self.places)) + 1
        for name, place in self.places.items():
            say(f"{name + ':':<{width}} {place}")


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return "-" if isnan(cell) else f"{cell:.4f}"
    return "-" if cell is None else str(cell)


@contextmanager
def showing_events(bars: bool = True) -> Iterator[None]:
    """Print notes, and draw a bar for each step under way if there is a terminal to draw on."""
    console = Console(stderr=True)
    display = Progress(
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        refresh_per_second=5,
        redirect_stdout=False,
        disable=not (bars and console.is_terminal),
    )
    tasks: dict[Step, TaskID] = {}

    def show(event: Event) -> None:
        match event:
            case Note(text):
                console.print(plain(text), soft_wrap=True)
            case Step(description, total):
                if bars and not console.is_terminal and not tasks:
                    console.print(plain(f"{description} ..."), soft_wrap=True)
                tasks[event] = display.add_task(description, total=total)
            case Advanced(step, amount):
                display.advance(tasks[step], amount)
            case Ended(step):
                display.remove_task(tasks.pop(step))

    with display, listening(show):
        yield
