"""Exact projections, by the cheapest method that the circuit and the rows allow."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pqk.arrays import Floats, Indices, distinct_rows
from pqk.backends.protocol import Projections, RowOrigin
from pqk.circuits.encoding import Encoding
from pqk.circuits.observables import Observables
from pqk.events import Note, emit, progress
from pqk.simulate.jobs import compute
from pqk.simulate.limits import MEGABYTE, Limits
from pqk.simulate.lowering import lower
from pqk.simulate.mps import MatrixProductState
from pqk.simulate.plan import ExactPlan
from pqk.simulate.planner import Assignment, Planner

MOST_BATCH_BYTES = 64 * MEGABYTE
LONG_RUN_SECONDS = 60


@dataclass(frozen=True)
class ExactBackend(Limits):
    """Simulation without noise or shots.

    Parameters
    ----------
    memory_mb : int
        The working memory that states and batches of rows may take.
    max_row_seconds : float
        A method whose estimate for one row on one core is longer is not used.
    mps_tolerance : float
        Where no exact method fits, a matrix product state is accepted if its error is shown to be
        below this. Such values are marked as approximate. 0 refuses them.
    mps_max_bond : int
        The bond dimension at which a matrix product state is given up.
    """

    name: ClassVar[str] = "exact"
    simulated: ClassVar[bool] = True

    def prepare(self, encoding: Encoding, observables: Observables) -> "ExactRunner":
        return ExactRunner(encoding, observables, self)


@dataclass(frozen=True, eq=False)
class _Batch:
    positions: Indices
    angles: Floats
    assignments: list[Assignment]


class ExactRunner:
    def __init__(self, encoding: Encoding, observables: Observables, limits: Limits) -> None:
        weights = dict(zip(encoding.weights, encoding.weight_values, strict=True))
        circuit = lower(encoding.circuit, encoding.features, weights)
        self._angles, self._n_columns, self._limits = circuit.angles, len(observables), limits
        self._planner = Planner(circuit, observables, limits)
        row_bytes = 8 * (len(self._angles.nodes) + 4 * len(self._angles) + 4 * len(observables))
        row_bytes += self._planner.row_bytes
        self._batch_rows = max(1, min(MOST_BATCH_BYTES, limits.memory // 4) // row_bytes)

    def plan(self, rows: Floats, origin: RowOrigin | None = None) -> ExactPlan:
        return self._survey(rows, distinct_rows(rows)[0])[0]

    def project(self, rows: Floats, origin: RowOrigin | None = None) -> Projections:
        first, inverse = distinct_rows(rows)
        plan, only_batch = self._survey(rows, first)
        if not plan.exact or plan.seconds > LONG_RUN_SECONDS:
            emit(Note(f"Projecting {plan}"))
        values = np.empty((len(rows), self._n_columns))
        with progress("Projecting rows", len(first)) as advance:
            for batch in [only_batch] if only_batch else self._batches(rows, first):
                values[batch.positions] = compute(
                    batch.assignments, batch.angles, self._n_columns, self._limits.memory, advance
                )
        repeats = np.flatnonzero(first[inverse] != np.arange(len(rows)))
        for chunk in self._chunks(repeats):
            values[chunk] = values[first[inverse[chunk]]]
        provenance = {
            "backend": ExactBackend.name,
            "exact": plan.exact,
            "error_bound": plan.error_bound,
            "plan": plan.as_dict(),
        }
        return Projections(values, provenance=provenance)

    def _survey(self, rows: Floats, first: Indices) -> tuple[ExactPlan, _Batch | None]:
        """Check and plan every row before any is simulated. A lone batch is kept for use."""
        plan, batch = ExactPlan(len(rows), len(first)), None
        for batch in self._batches(rows, first):
            doubtful = [assignment for assignment in batch.assignments if not assignment.exact]
            if doubtful and plan.exact:
                hardest = max(doubtful, key=lambda assignment: assignment.method.seconds)
                assert isinstance(hardest.method, MatrixProductState)
                hardest.method.try_hardest_row(hardest.angles(batch.angles))
            plan = plan.including(batch.assignments, self._limits.mps_tolerance)
        return plan, batch if len(first) <= self._batch_rows else None

    def _batches(self, rows: Floats, first: Indices) -> Iterator[_Batch]:
        for positions in self._chunks(first):
            angles = self._angles.evaluate(rows[positions], positions)
            yield _Batch(positions, angles, self._planner.assign(angles))

    def _chunks(self, positions: Indices) -> Iterator[Indices]:
        for start in range(0, len(positions), self._batch_rows):
            yield positions[start : start + self._batch_rows]
