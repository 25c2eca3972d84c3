"""Bringing the journal and the store up to date with what IBM holds. This costs no QPU time."""

from collections.abc import Sequence
from datetime import UTC, datetime

from qiskit_ibm_runtime import RuntimeJobV2

from pqk.backends.estimator import read_estimates
from pqk.backends.ibm import clock
from pqk.backends.ibm.client import Client, ServiceError, ticket_of
from pqk.backends.ibm.journal import Entry, Journal, Placement, parse_entry, series_tag
from pqk.backends.ibm.reporter import Reporter
from pqk.backends.ibm.survey import placement_of
from pqk.backends.keys import content_key
from pqk.backends.mitigation import Mitigation
from pqk.backends.store import Record, Shelf
from pqk.errors import PQKError
from pqk.events import Note, emit, progress

# How long a job may take to show up at IBM, from when it was first looked for in vain.
GRACE_SECONDS = 180


class Tracker:
    """Follows every job of one series, whichever run sent it. Call it with the journal locked."""

    def __init__(
        self,
        client: Client,
        journal: Journal,
        shelf: Shelf,
        mitigation: Mitigation,
        reporter: Reporter,
    ) -> None:
        self.client, self.journal, self.shelf = client, journal, shelf
        self.mitigation, self.reporter = mitigation, reporter
        self.series = shelf.folder.name
        self._jobs: dict[str, RuntimeJobV2] = {}

    def entries(self) -> list[Entry]:
        return [entry for entry in self.journal.entries() if entry.series == self.series]

    def refresh(self) -> None:
        records, _ = self.shelf.read()
        stored = {record.job_id for record in records}
        entries = self.entries()
        wanted = [e for e in entries if e.is_open or (e.state == "done" and e.job_id not in stored)]
        instances = {entry.instance for entry in wanted}
        self._jobs = {j.job_id(): j for j in self.client.find(series_tag(self.series), instances)}
        known = stored | {entry.job_id for entry in entries if entry.state != "lost"}
        for job_id, job in self._jobs.items():
            if job_id not in known:
                self._adopt(job)
        entries = [self._follow(entry, entry.job_id in stored) for entry in self.entries()]
        self._cancel_twins(entries, records)
        self._collect([e for e in entries if e.state == "done" and e.job_id not in stored])

    def cancel(self, entry: Entry, reason: str) -> None:
        job = self._jobs.get(str(entry.job_id))
        if job is not None and self.client.cancel(job):
            self.journal.save(entry, state="withdrawn", reason=reason)
            emit(Note(f"Job {entry.job_id} was cancelled: {reason}."))

    def _adopt(self, job: RuntimeJobV2) -> None:
        """Enter a job whose answer never came, a twin, or one from a journal that is not here."""
        ticket, job_id = ticket_of(job), job.job_id()
        entry = next((entry for entry in self.entries() if entry.ticket == ticket), None)
        if entry is None:
            try:
                entry = parse_entry(self.client.label(job))
            except ServiceError:
                raise
            except ValueError:
                entry = None
            if entry is None or (entry.series, entry.ticket) != (self.series, ticket):
                self.reporter.note(f"Job {job_id} has this circuit's tag but cannot be used.")
                return
        is_twin = entry.job_id not in (None, job_id)
        name = f"{entry.ticket}-{content_key(job_id)[:8]}" if is_twin else entry.ticket
        self.journal.save(
            entry, ticket=name, job_id=job_id, state="queued", usage=None, missing_since=None
        )

    def _follow(self, entry: Entry, is_stored: bool) -> Entry:
        uncollected = entry.state == "done" and not is_stored
        if entry.is_settled and not uncollected:
            return entry
        job = self._job(entry)
        if job is None:
            return self._miss(entry, uncollected)
        state, reason = self.client.state(job) if entry.is_open else (entry.state, entry.reason)
        usage = None if state in ("queued", "running") else self.client.accounting(job).usage
        if (state, usage, None) == (entry.state, entry.usage, entry.missing_since):
            return entry
        return self.journal.save(entry, state=state, reason=reason, usage=usage, missing_since=None)

    def _job(self, entry: Entry) -> RuntimeJobV2 | None:
        if entry.job_id is None:
            return None
        # A listing may lag behind, and a user may have edited the tags.
        if entry.job_id not in self._jobs and (job := self.client.job(entry.job_id)):
            self._jobs[entry.job_id] = job
        return self._jobs.get(entry.job_id)

    def _miss(self, entry: Entry, uncollected: bool) -> Entry:
        """Give a job up, but only when it has had time to show up."""
        gone = {"state": "lost", "reason": "IBM no longer has it", "usage": entry.cost}
        if not entry.is_open:
            return self.journal.save(entry, **(gone if uncollected else {"usage": entry.cost}))
        if entry.missing_since is None:
            emit(Note(f"A job is not at IBM yet. Looking for it for {GRACE_SECONDS} s."))
            return self.journal.save(entry, missing_since=clock.now())
        if clock.now() - entry.missing_since < GRACE_SECONDS:
            return entry
        if entry.job_id is None:
            return self.journal.save(entry, state="lost", usage=0, reason="it never reached IBM")
        return self.journal.save(entry, **gone)

    def _cancel_twins(self, entries: Sequence[Entry], records: Sequence[Record]) -> None:
        """Cancel each job whose cells are all stored, or in jobs that are further along."""
        covered: dict[tuple[Placement, str], set[str]] = {}

        def cover(placement: Placement, part: Entry | Record) -> bool:
            """Add the part's cells, and say whether any was new."""
            held = [covered.setdefault((placement, row), set()) for row in part.rows]
            is_new = not all(names.issuperset(part.observables) for names in held)
            for names in held:
                names.update(part.observables)
            return is_new

        for record in records:
            cover(placement_of(record), record)
        # Every machine ranks the jobs alike, so that two of them never cancel each other's.
        stages, ages = ("done", "running", "queued"), list(self._jobs)
        live = [entry for entry in entries if entry.state in stages and entry.job_id in self._jobs]
        for entry in sorted(live, key=lambda e: (stages.index(e.state), ages.index(str(e.job_id)))):
            if not cover(entry.placement, entry) and entry.is_open:
                self.cancel(entry, "other jobs measure the same rows")

    def _collect(self, entries: Sequence[Entry]) -> None:
        """One result that cannot be read does not hold back the others."""
        errors = []
        for entry in entries:
            try:
                with progress(f"Collecting job {entry.job_id}"):
                    self._store(entry, self._jobs[str(entry.job_id)])
            except ServiceError as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def _store(self, entry: Entry, job: RuntimeJobV2) -> None:
        remedy = "The same command tries again. To measure its rows afresh, delete the job at IBM."
        with self.client.calling(f"read the result of job {entry.job_id}", remedy):
            estimates = read_estimates(job.result(), self.mitigation)
        if estimates.values.shape != (len(entry.rows), len(entry.observables)):
            raise PQKError(f"Job {entry.job_id} did not return the rows that were sent. {remedy}")
        sent = datetime.fromtimestamp(entry.sent_at, UTC).isoformat()
        details = {
            "ticket": entry.ticket,
            "batch_id": entry.batch_id,
            "noise_factors": self.mitigation.factors,
        }
        self.shelf.add(
            Record(
                entry.rows,
                entry.observables,
                estimates,
                self.client.accounting(job).finished or sent,
                entry.job_id,
                entry.placement.device,
                entry.placement.layout,
                details,
            )
        )
        try:
            with self.client.calling(f"read the calibration of job {entry.job_id}", ""):
                properties = job.properties()
        except ServiceError as error:
            emit(Note(f"{error}Its results are stored."))
        else:
            self.reporter.calibration(properties)
