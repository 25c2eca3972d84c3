"""What every benchmark module yields from its `run()`, and how it is timed."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter


@dataclass(frozen=True)
class Race:
    """The same work done by a peer and by pqk. `target` is the least ratio that we aim for."""

    work: str
    peer: str
    peer_seconds: float
    seconds: float
    target: float | None = None

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds

    @property
    def met(self) -> bool:
        return self.target is None or self.ratio >= self.target


@dataclass(frozen=True)
class Reading:
    """A figure that is not a race, such as peak memory or an accuracy."""

    work: str
    value: str
    target: str = ""
    met: bool = True


def seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The fastest of several runs, after one that warms caches and compilers."""
    work()
    return min(seconds(work) for _ in range(repeats))
