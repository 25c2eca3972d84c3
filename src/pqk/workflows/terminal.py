"""What the user sees: progress and notes on standard error, results on standard output."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from math import isnan
from threading import Timer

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

LONG_STEP_SECONDS = 2.0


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
        if self.rows:
            Console().print(table)
        say(f"{self.finding}\n", "bold")
        width = max(map(len, self.places)) + 1
        for name, place in self.places.items():
            say(f"{name + ':':<{width}} {place}")


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return "-" if isnan(cell) else f"{cell:.4f}"
    return "-" if cell is None else str(cell)


class _Bars:
    """A bar for each step under way, on a terminal."""

    def __init__(self, console: Console) -> None:
        self.display = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            refresh_per_second=5,
            redirect_stdout=False,
        )
        self.tasks: dict[Step, TaskID] = {}

    def __call__(self, event: Event) -> None:
        match event:
            case Step(description, total):
                self.tasks[event] = self.display.add_task(description, total=total)
            case Advanced(step, amount) if step in self.tasks:
                self.display.advance(self.tasks[step], amount)
            case Ended(step) if step in self.tasks:
                self.display.remove_task(self.tasks.pop(step))


class _Lines:
    """A line for each step that turns out to be long, where the output is a log."""

    def __init__(self) -> None:
        self.timers: dict[Step, Timer] = {}

    def __call__(self, event: Event) -> None:
        match event:
            case Step(description):
                timer = Timer(LONG_STEP_SECONDS, say, [f"{description} ..."], {"stderr": True})
                self.timers[event] = timer
                timer.start()
            case Ended(step) if step in self.timers:
                self.timers.pop(step).cancel()


@contextmanager
def showing_events(bars: bool = True, already_said: set[str] | None = None) -> Iterator[None]:
    """Print each note once, and show the progress of long steps."""
    console, said = Console(stderr=True), set() if already_said is None else already_said

    def print_note(event: Event) -> None:
        if isinstance(event, Note) and event.text not in said:
            said.add(event.text)
            console.print(plain(event.text), soft_wrap=True)

    with ExitStack() as stack:
        stack.enter_context(listening(print_note))
        if bars and console.is_terminal:
            drawn = _Bars(console)
            stack.enter_context(drawn.display)
            stack.enter_context(listening(drawn))
        else:
            stack.enter_context(listening(_Lines()))
        yield
