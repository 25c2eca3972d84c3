"""Spreading projection chunks and outer folds over a Dask cluster."""

import hashlib
import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from time import monotonic
from typing import Any

from threadpoolctl import ThreadpoolController

import pqk
from pqk.errors import PQKError
from pqk.parallel import Item, Result, as_worker, using_cluster

# A difference in any of these could change a result without raising an error.
NUMERICAL_LIBRARIES = ("numpy", "numba", "scipy", "scikit-learn", "qiskit")


@dataclass(frozen=True)
class Dask:
    scheduler: str | None = None
    timeout_seconds: float = 10.0


@contextmanager
def connected(settings: Dask) -> Iterator[None]:
    """Send what `pqk.parallel.spread` is given to the scheduler's workers, if one is set."""
    if settings.scheduler is None:
        yield
        return
    with _client(settings) as client:
        _check_workers(client, settings)
        with using_cluster(partial(_map, client, settings)):
            yield


@cache
def installation() -> dict[str, str]:
    """What must be the same on every worker. The digest tells apart edits within a version."""
    source = hashlib.sha256()
    for path in sorted(Path(pqk.__file__).parent.rglob("*.py")):
        source.update(path.read_text(encoding="utf-8").encode())
    libraries = {name: version(name) for name in NUMERICAL_LIBRARIES}
    return {"pqk": f"{pqk.__version__} (source {source.hexdigest()[:8]})", **libraries}


def _client(settings: Dask) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise PQKError('dask.scheduler needs the extra: pip install ".[dask]".') from error
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        return Client(settings.scheduler, timeout=settings.timeout_seconds, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PQKError(
            f"No Dask scheduler answers at {settings.scheduler}. Start one with `dask scheduler` "
            "and give its address, such as tcp://127.0.0.1:8786."
        ) from error


def _check_workers(client: Any, settings: Dask) -> None:
    try:
        client.wait_for_workers(1, timeout=settings.timeout_seconds)
    except TimeoutError as error:
        raise _no_workers(settings) from error

    # Nested, so that it travels by value and can answer where pqk is missing.
    def ask() -> dict[str, str]:
        try:
            from pqk.workflows.cluster import installation
        except ImportError as error:
            return {"pqk": f"missing or incomplete ({error})"}
        return installation()

    ours = installation()
    for address, theirs in client.run(ask).items():
        _require_same(ours, theirs, f"The Dask worker at {address}")


def _require_same(ours: dict[str, str], theirs: dict[str, str], worker: str) -> None:
    for name, expected in ours.items():
        if theirs.get(name) != expected:
            raise PQKError(
                f"{worker} has {name} {theirs.get(name)}, but this machine has {expected}. "
                "Install the same versions on every worker."
            )


def _no_workers(settings: Dask) -> PQKError:
    return PQKError(
        f"The Dask scheduler at {settings.scheduler} has no workers. "
        f"Start some with `dask worker {settings.scheduler}`."
    )


def _map(
    client: Any, settings: Dask, function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    # Sent once, and as a task's result: unlike scattered data, that survives a worker's death.
    shared = client.submit(lambda: function, pure=False)
    in_flight = 2 * max(1, sum(client.nthreads().values()))
    pending: deque[Any] = deque()
    try:
        for item in items:
            # Inside a partial, Dask cannot mistake an item's tuples and lists for tasks.
            pending.append(client.submit(partial(_work, installation(), item), shared, pure=False))
            if len(pending) > in_flight:
                yield _result(client, settings, pending.popleft())
        while pending:
            yield _result(client, settings, pending.popleft())
    finally:
        client.cancel([shared, *pending])


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes as long as a small task."""
    return ThreadpoolController()


def _work(ours: dict[str, str], item: Item, function: Callable[[Item], Result]) -> Result:
    _require_same(ours, installation(), "A Dask worker that joined during the run")
    # Dask already runs a task on each of the worker's threads.
    with _thread_pools().limit(limits=1):
        return as_worker(function, item)


def _result(client: Any, settings: Dask, future: Any) -> Any:
    """Wait for as long as there are workers; Dask alone would wait for ever without them."""
    from distributed import KilledWorker
    from distributed.client import FutureCancelledError

    last_staffed = monotonic()
    try:
        while not future.done():
            with suppress(TimeoutError):
                future.exception(timeout=1)
            if future.done() or client.nthreads():
                last_staffed = monotonic()
            elif monotonic() - last_staffed > settings.timeout_seconds:
                raise _no_workers(settings)
        return future.result()
    except (KilledWorker, FutureCancelledError, OSError) as error:
        raise PQKError(f"The Dask cluster at {settings.scheduler} failed: {error}") from error
