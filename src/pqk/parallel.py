"""Spreading work over this machine's cores, or over a cluster's workers.

Hot loops are Numba functions that release the GIL and run on plain threads. Numba's own
`parallel=True` is avoided: its default threading layer aborts when a model server calls it from
two threads at once, and it cannot be interrupted.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

import numba

Item = TypeVar("Item")
Result = TypeVar("Result")

Cluster = Callable[[Callable[[Item], Result], Iterable[Item]], Iterator[Result]]

_is_worker: ContextVar[bool] = ContextVar("is_worker", default=False)
_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


def thread_count() -> int:
    """Threads that the caller may use: `NUMBA_NUM_THREADS`, or one inside spread work."""
    return 1 if _is_worker.get() else numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="pqk")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def as_worker(function: Callable[[Item], Result], item: Item) -> Result:
    """Call `function` with nested parallelism off, so that cores are not oversubscribed."""

    def call() -> Result:
        _is_worker.set(True)
        _cluster.set(None)
        return function(item)

    return copy_context().run(call)


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `function(item)` in order, computed on this machine's threads.

    Only a few items are in flight, so memory stays flat and Ctrl-C waits for those alone.
    """
    threads = thread_count()
    if threads == 1:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(_pool().submit(copy_context().run, as_worker, function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        wait([future for future in pending if not future.cancel()])


def spread(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    locally: Cluster = in_threads,
) -> Iterator[Result]:
    """Yield `function(item)` in order, from the cluster in use or else from `locally`.

    `function` and the items must pickle, and `function` must return its result, not write it.
    """
    return (_cluster.get() or locally)(function, items)


@contextmanager
def using_cluster(cluster: Cluster) -> Iterator[None]:
    token = _cluster.set(cluster)
    try:
        yield
    finally:
        _cluster.reset(token)
