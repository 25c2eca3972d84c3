"""Sending jobs, each after its journal entry is on disk, and never twice on a guess."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from uuid import uuid4

from qiskit_ibm_runtime import Batch, Executor

from pqk.backends.estimator import Template, payload_bytes, quiet_client
from pqk.backends.ibm import clock
from pqk.backends.ibm.client import Client, ServiceError
from pqk.backends.ibm.journal import Entry, Journal
from pqk.backends.ibm.packing import MOST_BYTES, MOST_ROW_BYTES, PlannedJob, too_large
from pqk.backends.ibm.reporter import Reporter
from pqk.backends.ibm.series import Series, Site
from pqk.backends.store import Request
from pqk.events import Note, emit, progress

SUBMISSIONS_PER_MINUTE = 5
MINUTE = 61
MOST_THROTTLES = 10
TOO_MANY_REQUESTS = 429
# Answers that leave no doubt that no job was made.
REFUSALS = set(range(400, 500)) - {408, 499}
FINAL_REFUSALS = {401, 403, 413}


@dataclass(eq=False)
class Submitter:
    """Call it with the journal locked. `sent` holds the tickets that count as attempts."""

    client: Client
    journal: Journal
    series: Series
    request: Request
    reporter: Reporter
    sent: set[str] = field(default_factory=set)
    _templates: dict[tuple[int, tuple[int, ...]], Template] = field(default_factory=dict)

    def submit(self, jobs: Sequence[PlannedJob], site: Site, slowdown: float) -> None:
        """Send the jobs, or stop at the first that IBM did not clearly accept."""
        with progress("Submitting jobs", len(jobs)) as advance:
            for number in dict.fromkeys(job.batch for job in jobs):
                members = [job for job in jobs if job.batch == number]
                templates = [self._template(job, site) for job in members]
                with self.client.calling("open a batch"):
                    batch = Batch(site.device)
                try:
                    self.reporter.batch(batch.session_id)
                    for job, template in zip(members, templates, strict=True):
                        if not self._send(job, template, site, batch, slowdown):
                            return
                        advance(1)
                finally:
                    # Closing cancels nothing, and a batch left open ends by itself at no charge.
                    with suppress(ServiceError), self.client.calling("close the batch"):
                        batch.close()

    def _template(self, job: PlannedJob, site: Site) -> Template:
        shape = (len(job.rows), job.columns)
        if shape not in self._templates:
            settings = self.series.settings
            observables = tuple(self.series.observables[column] for column in job.columns)
            with quiet_client(), progress("Preparing the mitigated circuits"):
                template = Template(
                    site.compiled, observables, len(job.rows), settings.mitigation, settings.shots
                )
                program = template.program(self.request.rows[job.rows])
                if payload_bytes(program) > MOST_BYTES - MOST_ROW_BYTES:
                    raise too_large()
            self._templates[shape] = template
        return self._templates[shape]

    def _send(
        self, job: PlannedJob, template: Template, site: Site, batch: Batch, slowdown: float
    ) -> bool:
        throttles = 0
        while True:
            self._keep_to_rate()
            entry = self.journal.save(self._entry(job, site, batch, slowdown))
            try:
                with self.client.calling("submit a job"):
                    executor = Executor(batch)
                    executor.options.max_execution_time = entry.time_cap
                    executor.options.environment.job_tags = entry.tags
                    program = template.program(self.request.rows[job.rows], entry.to_json())
                    job_id = executor.run(program).job_id()
            except ServiceError as error:
                if error.status not in REFUSALS:
                    self.sent.add(entry.ticket)
                    emit(Note("IBM's answer to a submission was unclear. Looking the job up."))
                    return False
                self.journal.save(entry, state="refused", usage=0, reason=error.cause)
                throttles += 1
                if error.status in FINAL_REFUSALS or throttles > MOST_THROTTLES:
                    raise
                if error.status != TOO_MANY_REQUESTS:
                    self.sent.add(entry.ticket)
                    return False
                with progress("IBM asks for a pause"):
                    clock.sleep(MINUTE)
            else:
                self.sent.add(entry.ticket)
                self.journal.save(entry, state="queued", job_id=job_id, sent_at=clock.now())
                self.reporter.job(entry.ticket, job_id, entry.batch_id)
                emit(Note(f"Submitted job {job_id}: {len(job.rows):,} row(s)."))
                return True

    def _entry(self, job: PlannedJob, site: Site, batch: Batch, slowdown: float) -> Entry:
        return Entry(
            ticket=uuid4().hex[:18],
            series=self.series.key,
            request=self.request.key,
            placement=site.placement,
            rows=tuple(self.request.keys[row] for row in job.rows),
            observables=tuple(self.request.observables[column] for column in job.columns),
            estimate=job.seconds,
            time_cap=job.time_cap,
            slowdown=slowdown,
            invocations=(str(self.series.settings.invocation),),
            account=self.series.settings.account,
            instance=site.instance,
            batch_id=batch.session_id,
            sent_at=clock.now(),
        )

    def _keep_to_rate(self) -> None:
        latest = self.journal.entries()[-SUBMISSIONS_PER_MINUTE:]
        if len(latest) == SUBMISSIONS_PER_MINUTE:
            clock.sleep(min(max(latest[0].sent_at + MINUTE - clock.now(), 0), MINUTE))
