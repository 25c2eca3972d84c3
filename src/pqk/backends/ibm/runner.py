"""Projections from IBM hardware. Stored ones need no credentials and no network."""

from dataclasses import replace

from pqk.arrays import Floats
from pqk.backends.ibm.backend import IBMBackend
from pqk.backends.ibm.measurement import Measurement
from pqk.backends.ibm.plan import HardwarePlan
from pqk.backends.ibm.reporter import Reporter
from pqk.backends.ibm.series import Series
from pqk.backends.ibm.survey import Survey
from pqk.backends.protocol import Projections, RowOrigin
from pqk.circuits.encoding import Encoding
from pqk.circuits.observables import Observables
from pqk.errors import NotMeasuredYet, PQKError


class IBMRunner:
    def __init__(self, settings: IBMBackend, encoding: Encoding, observables: Observables) -> None:
        self.series = Series(settings, encoding, observables)

    def plan(self, rows: Floats, origin: RowOrigin | None = None) -> HardwarePlan:
        measurement = Measurement(self.series, rows)
        survey = measurement.survey()
        return measurement.plan(survey, measurement.site(survey) if survey.missing.any() else None)

    def project(self, rows: Floats, origin: RowOrigin | None = None) -> Projections:
        measurement, reporter = Measurement(self.series, rows), Reporter()
        survey = measurement.survey()
        if self.series.is_fake:
            raise _only_a_plan(measurement, survey, reporter)
        for path in survey.damaged:
            reporter.note(f"{path} is damaged. If its rows are needed, they are fetched from IBM.")
        if not survey.complete:
            from pqk.backends.ibm.campaign import Campaign

            survey = Campaign(measurement, reporter).run()
        elif self.series.settings.max_qpu_minutes is not None:
            with measurement.journal.locked():
                measurement.budget.claim(measurement.survey())
        projections = _report(measurement, survey, reporter)
        # Rows that this projector is given later must be comparable with these.
        where = projections.provenance
        pinned = replace(
            self.series.settings, device=where["device"], layout=tuple(where["layout"])
        )
        self.series = replace(self.series, settings=pinned)
        return projections


def _only_a_plan(measurement: Measurement, survey: Survey, reporter: Reporter) -> PQKError:
    site = measurement.site(survey)
    reporter.plan(measurement.plan(survey, site))
    reporter.circuit(site.compiled)
    kind = NotMeasuredYet if measurement.series.settings.max_qpu_minutes is None else PQKError
    return kind(
        f"Nothing was submitted: {site.device.name} is a snapshot, for plans only. Name a real "
        "backend.device to measure, or use backend=aer to simulate its noise."
    )


def _report(measurement: Measurement, survey: Survey, reporter: Reporter) -> Projections:
    plan, filled = measurement.plan(survey, None), survey.filled
    reporter.plan(plan)
    if compiled := measurement.series.kept_circuit(survey.placement):
        reporter.circuit(compiled)
    reporter.jobs(measurement.jobs_of(survey))
    for record in filled.records:
        reporter.job(record.details["ticket"], record.job_id, record.details["batch_id"])
    provenance = {
        "backend": IBMBackend.name,
        "exact": False,
        "device": plan.device,
        "layout": list(plan.layout),
        "shots": plan.shots,
        "job_ids": [record.job_id for record in filled.records],
        "measured_at": [record.time for record in filled.records],
        "series": measurement.series.key,
        "plan": plan.as_dict(),
    }
    return filled.estimates.take(measurement.request.inverse).projections(provenance)
