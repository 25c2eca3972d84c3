"""Cutting a batch's assignments into jobs that are worth a thread and short enough to interrupt."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from pqk.arrays import Floats
from pqk.parallel import in_threads, spread, thread_count
from pqk.simulate.engine import Method
from pqk.simulate.lanes import LANES
from pqk.simulate.planner import Assignment

SHORTEST_JOB_SECONDS = 5e-4
LONGEST_JOB_SECONDS = 0.05
SLOW_ROW_SECONDS = 1.0

Job = list[tuple[Assignment, slice]]


def compute(
    assignments: Sequence[Assignment],
    angles: Floats,
    n_columns: int,
    memory: int,
    advance: Callable[[float], None],
) -> Floats:
    """The batch's projections. `advance` hears of the finished share of the work, in rows."""
    total = sum(assignment.seconds for assignment in assignments)
    job_seconds = min(max(total / (4 * thread_count()), SHORTEST_JOB_SECONDS), LONGEST_JOB_SECONDS)
    results = {a: np.empty((len(a.computed), len(a.part.observables))) for a in assignments}
    # Large states run one at a time from this thread; their tiles are what is threaded.
    large = dict.fromkeys(a for a in assignments if _is_large(a.method, memory))
    for group in ([a for a in assignments if a not in large], large):
        jobs = list(_jobs(group, job_seconds))
        inputs = ([(a.method, a.angles(angles, chunk)) for a, chunk in job] for job in jobs)
        locally = in_threads if len(jobs) > 1 and group is not large else map
        outputs = spread(_run_job, inputs, locally) if jobs else ()
        for output, job in zip(outputs, jobs, strict=True):
            for (assignment, chunk), values in zip(job, output, strict=True):
                results[assignment][chunk] = values
                advance(len(angles) * len(values) * assignment.method.seconds / total)
    return _multiply_parts(results, (len(angles), n_columns))


def _is_large(method: Method, memory: int) -> bool:
    return method.seconds > LONGEST_JOB_SECONDS or method.memory * thread_count() > memory


def _jobs(assignments: Iterable[Assignment], job_seconds: float) -> Iterator[Job]:
    job: Job = []
    seconds = 0.0
    for assignment in assignments:
        row_seconds, n_rows = assignment.method.seconds, len(assignment.computed)
        size = LANES * max(1, round(job_seconds / row_seconds / LANES))
        if row_seconds > SLOW_ROW_SECONDS:
            size = 1
        for start in range(0, n_rows, size):
            job.append((assignment, slice(start, start + size)))
            seconds += row_seconds * min(size, n_rows - start)
            if seconds >= job_seconds / 2:
                yield job
                job, seconds = [], 0.0
    if job:
        yield job


def _run_job(job: list[tuple[Method, Floats]]) -> list[Floats]:
    return [method.run(angles) for method, angles in job]


def _multiply_parts(results: dict[Assignment, Floats], shape: tuple[int, int]) -> Floats:
    if len(results) == 1:
        ((assignment, values),) = results.items()
        return values.take(assignment.copies, axis=0).take(assignment.part.sources, axis=1)
    product = np.ones(shape)
    for assignment, values in results.items():
        part = assignment.part
        product[assignment.rows[:, None], part.columns] *= values[:, part.sources][
            assignment.copies
        ]
    return product
