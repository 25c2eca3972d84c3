"""What rows cost on a device, and how they are packed into jobs within IBM's limits."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np
from qiskit.providers import BackendV2

from pqk.arrays import Indices
from pqk.backends.compiled import Compiled
from pqk.backends.estimator import count_bases
from pqk.backends.mitigation import Mitigation
from pqk.backends.store import Mask
from pqk.circuits.observables import Observables
from pqk.errors import PQKError

# IBM's limits for one job.
MOST_EXECUTIONS = 10_000_000
MOST_BYTES = 50_000_000
MOST_JOB_SECONDS = 3 * 3600
# How long a batch lives, from the start of its first job.
BATCH_SECONDS = {"paid": 8 * 3600, "open": 10 * 60}
# IBM's figure for loading a job, and its default delay between executions.
OVERHEAD_SECONDS = 2.0
USUAL_REP_DELAY = 250e-6

# A job's time cap is this many times its estimate, and then some.
HEADROOM = 2
HEADROOM_SECONDS = 30
# A batch's clock also runs between its jobs.
BATCH_SHARE = 0.6
# Every qubit of the device is read in each execution, and the client holds each bit as a byte,
# three times over.
MOST_RESULT_BITS = 900_000_000
MOST_ROW_BYTES = MOST_BYTES // 10
LEAST_BYTES_PER_TWIRLED_GATE = 300


@dataclass(frozen=True, eq=False)
class PlannedJob:
    """`rows` and `columns` are positions in the request. Each batch has its own `batch` number."""

    rows: Indices
    columns: tuple[int, ...]
    executions: int
    seconds: float
    batch: int

    @property
    def time_cap(self) -> int:
        return ceil(HEADROOM * self.seconds + HEADROOM_SECONDS)


@dataclass(frozen=True, eq=False)
class Packer:
    """`slowdown` scales the estimates, once a job has shown them to be too low."""

    compiled: Compiled
    device: BackendV2
    mitigation: Mitigation
    shots: int
    plan: str
    slowdown: float = 1.0

    def pack(self, missing: Mask, observables: Observables) -> list[PlannedJob]:
        """As few jobs as the limits allow, of even sizes, for the missing cells."""
        jobs: list[PlannedJob] = []
        batch, load = 0, 0.0
        patterns, pattern_of = np.unique(missing, axis=0, return_inverse=True)
        for number in np.flatnonzero(patterns.any(axis=1)):
            columns = tuple(np.flatnonzero(patterns[number]).tolist())
            bases = count_bases(self.compiled, tuple(observables[column] for column in columns))
            for rows, executions, seconds in self._split(
                np.flatnonzero(pattern_of == number), bases
            ):
                if load and load + seconds > BATCH_SHARE * BATCH_SECONDS[self.plan]:
                    batch, load = batch + 1, 0.0
                load += seconds
                jobs.append(PlannedJob(rows, columns, executions, seconds, batch))
        return jobs

    def _split(self, rows: Indices, bases: int) -> Iterator[tuple[Indices, int, float]]:
        circuit, factors = self.compiled.circuit, self.mitigation.factors
        folded_gates = self.compiled.counts()["two_qubit_gates"] * sum(factors)
        if self.mitigation.twirling and folded_gates * LEAST_BYTES_PER_TWIRLED_GATE > MOST_BYTES:
            raise too_large()
        randomizations, shots_each = self.mitigation.split(self.shots)
        shots = randomizations * shots_each
        # Readout mitigation adds one calibration circuit to each job.
        fixed_executions = shots * self.mitigation.readout
        row_executions = shots * bases * len(factors)
        between, duration = self._seconds_between(), circuit.estimate_duration(self.device.target)
        fixed_seconds = self.slowdown * (OVERHEAD_SECONDS + fixed_executions * between)
        row_seconds = self.slowdown * shots * bases * sum(between + f * duration for f in factors)
        most_seconds = (
            min(MOST_JOB_SECONDS, BATCH_SECONDS[self.plan]) - HEADROOM_SECONDS
        ) / HEADROOM
        within_ibm = min(
            (MOST_EXECUTIONS - fixed_executions) // row_executions,
            int((most_seconds - fixed_seconds) // row_seconds),
        )
        if within_ibm < 1:
            raise PQKError(
                f"One row takes {row_executions:,} executions and {row_seconds:,.0f} s, more than "
                f"a job on the {self.plan} plan can hold. Lower backend.shots."
            )
        # Angles and basis changes for each noise factor, in base64, and the row's key.
        row_bytes = (
            bases * (len(factors) + 1) * (12 * circuit.num_parameters + 2 * circuit.num_qubits)
        )
        within_ours = min(
            MOST_RESULT_BITS // (row_executions * circuit.num_qubits),
            MOST_ROW_BYTES // (row_bytes + 100),
        )
        for part in np.array_split(rows, ceil(len(rows) / min(within_ibm, max(within_ours, 1)))):
            count = len(part)
            yield (
                part,
                fixed_executions + count * row_executions,
                fixed_seconds + count * row_seconds,
            )

    def _seconds_between(self) -> float:
        """Readout, the repetition delay and the reset, which every execution takes."""
        target = self.device.target
        seconds = getattr(self.device.configuration(), "default_rep_delay", None) or USUAL_REP_DELAY
        for name in {"measure", "reset"} & set(target.operation_names):
            known = [target[name].get((qubit,)) for qubit in self.compiled.ends]
            seconds += max(getattr(properties, "duration", None) or 0 for properties in known)
        return seconds


def too_large() -> PQKError:
    return PQKError(
        f"With this circuit a job exceeds IBM's limit of {MOST_BYTES // 10**6} MB. Use a shallower "
        "circuit, lower backend.mitigation.noise_factors, or backend.mitigation.twirling=false."
    )
