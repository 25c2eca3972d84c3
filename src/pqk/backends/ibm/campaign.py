"""Seeing a measurement through: collect what is done, send what is missing, wait for the rest."""

import numpy as np

from pqk.backends.ibm import clock
from pqk.backends.ibm.client import ServiceError
from pqk.backends.ibm.journal import Entry
from pqk.backends.ibm.measurement import Measurement, slowdown
from pqk.backends.ibm.plan import minutes
from pqk.backends.ibm.reporter import Reporter
from pqk.backends.ibm.submitter import FINAL_REFUSALS, TOO_MANY_REQUESTS, Submitter
from pqk.backends.ibm.survey import Survey
from pqk.backends.ibm.tracker import Tracker
from pqk.errors import NotMeasuredYet, PQKError
from pqk.events import progress

MOST_ATTEMPTS = 3
MOST_SERVICE_ERRORS = 5
FIRST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 30.0


class Campaign:
    """Each round starts from IBM, the journal and the store, so a new process can take over."""

    def __init__(self, measurement: Measurement, reporter: Reporter) -> None:
        self.measurement, self.reporter = measurement, reporter
        series, journal = measurement.series, measurement.journal
        self.settings, self.client = series.settings, measurement.client
        self.tracker = Tracker(
            self.client, journal, series.shelf, self.settings.mitigation, reporter
        )
        # The tickets that this run sent or waited for.
        self.watched: set[str] = set()
        self.submitter = Submitter(
            self.client, journal, series, measurement.request, reporter, self.watched
        )

    def run(self) -> Survey:
        survey = self._settle()
        pause, errors = FIRST_PAUSE_SECONDS, 0
        stored = int(survey.filled.have.all(axis=1).sum())
        with progress("Waiting for IBM", len(survey.filled.have)) as advance:
            advance(stored)
            while not survey.complete:
                self._leave_if_asked(survey)
                clock.sleep(pause)
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
                try:
                    survey, errors = self._settle(), 0
                except ServiceError as error:
                    # A laptop that wakes has no network for a while.
                    errors += 1
                    if errors >= MOST_SERVICE_ERRORS or error.status in {
                        *FINAL_REFUSALS,
                        TOO_MANY_REQUESTS,
                    }:
                        raise
                before, stored = stored, int(survey.filled.have.all(axis=1).sum())
                advance(stored - before)
        return survey

    def _settle(self) -> Survey:
        """One round, under the lock. Afterwards cells are missing only if sending was cut short."""
        measurement = self.measurement
        with measurement.journal.locked():
            self.tracker.refresh()
            measurement.budget.claim(measurement.survey())
            for entry in measurement.budget.overdrawn(measurement.survey()):
                self.tracker.cancel(entry, "finished jobs took longer than estimated")
            survey = measurement.survey()
            entries = measurement.jobs_of(survey)
            self.reporter.jobs(entries)
            self.watched.update(entry.ticket for entry in entries if entry.is_open)
            if survey.missing.any():
                self._send(survey, entries)
                return measurement.survey()
        if not survey.complete:
            if not self.reporter.has_plan:
                self.reporter.plan(measurement.plan(survey, None))
            self._check_queue_moves(entries)
        return survey

    def _send(self, survey: Survey, entries: list[Entry]) -> None:
        measurement = self.measurement
        if survey.damaged:
            raise PQKError(
                f"{survey.damaged[0]} is damaged, and IBM no longer has its job. Restore it from "
                "an export, or move it away to pay for its rows again. Other results are intact."
            )
        self._check_retry(survey, entries)
        site = measurement.site(survey)
        plan = measurement.plan(survey, site)
        self.reporter.plan(plan)
        self.reporter.circuit(site.compiled)
        with self.client.calling("read the calibration"):
            properties = site.device.properties()
        self.reporter.calibration(properties)
        measurement.budget.authorise(plan)
        needed = plan.seconds + sum(entry.cost for entry in entries if entry.state == "queued")
        if (left := self.client.seconds_left(site.instance)) < needed:
            raise PQKError(
                f"The IBM instance has {minutes(left)} of its quota left, and these jobs need "
                f"about {minutes(needed)}, so they were not submitted. Add time to the instance, "
                "or measure less."
            )
        measurement.series.keep_circuit(site)
        self.submitter.submit(plan.jobs, site, slowdown(survey))

    def _check_retry(self, survey: Survey, entries: list[Entry]) -> None:
        """Failures are retried a few times. A job that somebody cancelled is not."""
        attempts = np.zeros(survey.missing.shape, dtype=int)
        for entry in entries:
            cells = self.measurement.request.cells(entry.rows, entry.observables) & survey.missing
            own = entry.ticket in self.watched
            if entry.is_open or entry.state in ("done", "withdrawn") or not cells.any():
                continue
            if entry.state == "cancelled":
                if own or entry.invocations[0] == self.settings.invocation:
                    raise PQKError(
                        f"Job {entry.job_id} was cancelled, so it is not sent again unasked. "
                        "Finished jobs are stored; give a limit anew to measure the rest."
                    )
                continue
            job = f"Job {entry.job_id} failed" if entry.job_id else "A submission failed"
            if own or entry.job_id:
                self.reporter.note(f"{job}: {entry.reason}.")
            attempts += cells * own
            if attempts.max() >= MOST_ATTEMPTS:
                raise PQKError(
                    f"The same rows failed {MOST_ATTEMPTS} times, last because: {entry.reason}. "
                    "Finished jobs are stored, and the same command tries the rest again."
                )

    def _check_queue_moves(self, entries: list[Entry]) -> None:
        waiting = [entry for entry in entries if entry.is_open]
        all_queued = {entry.state for entry in waiting} == {"queued"}
        if all_queued and self.client.seconds_left(waiting[0].instance) <= 0:
            raise PQKError(
                f"The IBM instance's quota is exhausted, so {len(waiting)} job(s) cannot start. "
                "Add time to it and run the same command, or cancel them with pqk jobs."
            )

    def _leave_if_asked(self, survey: Survey) -> None:
        waiting = [entry for entry in self.measurement.jobs_of(survey) if entry.is_open]
        unsettled = survey.missing.any() or any(entry.state == "sending" for entry in waiting)
        if self.settings.wait:
            self.reporter.note("Waiting for the jobs. Ctrl-C is safe: the same command resumes.")
        elif not unsettled or self.settings.max_qpu_minutes is None:
            raise NotMeasuredYet(
                f"{len(waiting)} job(s) are at IBM. The same command collects them later, with no "
                "need for a limit; pqk jobs lists them."
            )
