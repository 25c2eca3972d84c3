"""What a measurement tells the run's record, each fact once and as soon as it is known."""

import json
from collections.abc import Sequence
from typing import Any

from pqk.backends.compiled import Compiled
from pqk.backends.ibm.journal import Entry
from pqk.backends.ibm.plan import HardwarePlan
from pqk.circuits.files import to_qpy
from pqk.events import Artifact, Metric, Note, Tag, emit


class Reporter:
    def __init__(self) -> None:
        self._told: set[Note | Tag | Metric | str] = set()
        self._batch_ids: dict[str, None] = {}

    @property
    def has_plan(self) -> bool:
        return "plan" in self._told

    def note(self, text: str) -> None:
        self._once(Note(text))

    def plan(self, plan: HardwarePlan) -> None:
        if not self._is_new("plan"):
            return
        emit(Note(str(plan)))
        emit(Artifact("hardware/plan.json", plan.as_dict()))
        emit(Tag("ibm.device", plan.device))
        emit(Metric("qpu_seconds_estimated", plan.seconds))

    def circuit(self, compiled: Compiled) -> None:
        if not self._is_new("circuit"):
            return
        counts = compiled.counts()
        emit(Artifact("hardware/transpiled.qpy", to_qpy(compiled.circuit)))
        emit(Artifact("hardware/transpiled.json", {"layout": list(compiled.layout), **counts}))
        emit(Metric("transpiled_depth", counts["depth"]))
        emit(Metric("transpiled_two_qubit_gates", counts["two_qubit_gates"]))

    def calibration(self, properties: Any) -> None:
        if properties is None:
            return
        path = f"hardware/calibration-{properties.last_update_date:%Y%m%dT%H%M%S}.json"
        if self._is_new(path):
            emit(Artifact(path, json.dumps(properties.to_dict(), default=str)))

    def batch(self, batch_id: str | None) -> None:
        if batch_id:
            self._batch_ids[batch_id] = None
            self._once(Tag("ibm.batch_id", ",".join(self._batch_ids)))

    def job(self, ticket: str, job_id: str | None, batch_id: str | None) -> None:
        self.batch(batch_id)
        if job_id:
            self._once(Tag(f"ibm.job.{ticket}", job_id))

    def jobs(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            self.job(entry.ticket, entry.job_id, entry.batch_id)
        if usages := [entry.usage for entry in entries if entry.job_id and entry.usage is not None]:
            self._once(Metric("qpu_seconds", sum(usages), len(usages)))

    def _once(self, event: Note | Tag | Metric) -> None:
        if self._is_new(event):
            emit(event)

    def _is_new(self, fact: Note | Tag | Metric | str) -> bool:
        is_new = fact not in self._told
        self._told.add(fact)
        return is_new
