"""How lower layers report to the terminal and to MLflow without knowing of either."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Step:
    """A long step has begun. `total` is None when its length is unknown."""

    description: str
    total: float | None


@dataclass(frozen=True)
class Advanced:
    step: Step
    amount: float


@dataclass(frozen=True)
class Ended:
    step: Step


@dataclass(frozen=True)
class Note:
    """Plain text that the user should read, shown at once and kept with the run."""

    text: str


@dataclass(frozen=True)
class Metric:
    name: str
    value: float
    step: int = 0


@dataclass(frozen=True)
class Tag:
    """A short fact that is stored the moment it is known, such as a job's id."""

    name: str
    value: str


@dataclass(frozen=True)
class Artifact:
    """A file for the run's record, at a relative path. A mapping is written as JSON."""

    path: str
    content: str | bytes | Mapping[str, Any]


Event = Step | Advanced | Ended | Note | Metric | Tag | Artifact
Listener = Callable[[Event], None]

_listeners: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())


def emit(event: Event) -> None:
    for listener in _listeners.get():
        listener(event)


@contextmanager
def _heard_by(listeners: tuple[Listener, ...]) -> Iterator[None]:
    token = _listeners.set(listeners)
    try:
        yield
    finally:
        _listeners.reset(token)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    with _heard_by((*_listeners.get(), listener)):
        yield


@contextmanager
def silenced() -> Iterator[None]:
    """Drop the events of work that is repeated many times, such as one fold of many."""
    with _heard_by(()):
        yield


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Report a long step; call the yielded function with each amount that is finished."""
    step = Step(description, total)
    emit(step)
    try:
        yield lambda amount: emit(Advanced(step, amount))
    finally:
        emit(Ended(step))
