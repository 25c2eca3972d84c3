"""The journal: a JSON file for each submission, on disk before the submission is sent."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import TypeAdapter

from pqk.backends.files import format_folder, unwritable, write_durably
from pqk.events import Note, emit, progress

State = Literal[
    "sending",  # It is not known whether IBM has it.
    "queued",
    "running",
    "done",
    "failed",
    "cancelled",
    "withdrawn",  # Cancelled by pqk itself, as a twin or to keep within the limit.
    "refused",  # IBM said no.
    "lost",  # It never arrived, or IBM no longer has it.
]
OPEN: tuple[State, ...] = ("sending", "queued", "running")

TICKET_TAG = "pqk-t-"


@dataclass(frozen=True)
class Placement:
    """Where a series is measured. Results from different placements are never mixed."""

    device: str
    layout: tuple[int, ...]


@dataclass(frozen=True)
class Entry:
    """One job. Times are in seconds; `invocations` are those whose limit it counts against."""

    ticket: str
    series: str
    request: str
    placement: Placement
    rows: tuple[str, ...]
    observables: tuple[str, ...]
    estimate: float
    time_cap: int
    slowdown: float
    invocations: tuple[str, ...]
    account: str | None
    instance: str
    batch_id: str | None
    sent_at: float
    state: State = "sending"
    job_id: str | None = None
    usage: float | None = None
    reason: str = ""
    missing_since: float | None = None

    @property
    def is_open(self) -> bool:
        return self.state in OPEN

    @property
    def is_settled(self) -> bool:
        """Whether IBM has nothing more to say about its state or its usage."""
        return not self.is_open and self.usage is not None

    @property
    def cost(self) -> float:
        """What IBM charged, or until that is known, what was estimated."""
        if self.usage is not None:
            return self.usage
        return 0 if self.state == "withdrawn" else self.estimate

    @property
    def tags(self) -> list[str]:
        return ["pqk", series_tag(self.series), TICKET_TAG + self.ticket]

    def to_json(self) -> str:
        return json.dumps(asdict(self))


_ENTRY = TypeAdapter(Entry)


def parse_entry(text: str | bytes) -> Entry:
    return _ENTRY.validate_json(text)


def series_tag(series: str) -> str:
    return f"pqk-s-{series[:18]}"


class Journal:
    """Anyone may read it; writers hold `locked()`."""

    def __init__(self, store: str | Path) -> None:
        self.folder = format_folder(store) / "journal"
        self._reported: set[Path] = set()

    def entries(self) -> list[Entry]:
        """Every readable entry, oldest first."""
        entries = []
        for path in self.folder.glob("*.json"):
            try:
                entries.append(parse_entry(path.read_bytes()))
            except (OSError, ValueError):
                if path not in self._reported:
                    emit(Note(f"{path} is damaged. Its job is found at IBM by its tags instead."))
                    self._reported.add(path)
        return sorted(entries, key=lambda entry: (entry.sent_at, entry.ticket))

    def save(self, entry: Entry, **changes: Any) -> Entry:
        entry = replace(entry, **changes)
        write_durably(self.folder / f"{entry.ticket}.json", entry.to_json().encode())
        return entry

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One run at a time decides what to send. The system frees the lock of one that dies."""
        lock = FileLock(self.folder / "lock")
        with ExitStack() as stack:
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                try:
                    stack.enter_context(lock.acquire(blocking=False))
                except TimeoutError:
                    with progress("Waiting for another run that uses this store"):
                        stack.enter_context(lock.acquire())
            except OSError as error:
                raise unwritable(self.folder, error) from error
            yield
