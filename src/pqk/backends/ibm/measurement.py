"""A request for hardware projections, and its plan."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pqk.arrays import Floats
from pqk.backends.compiled import check_rows
from pqk.backends.ibm.advice import Advice, advise
from pqk.backends.ibm.budget import Budget
from pqk.backends.ibm.journal import Entry, Journal
from pqk.backends.ibm.packing import Packer
from pqk.backends.ibm.plan import HardwarePlan
from pqk.backends.ibm.series import Series, Site
from pqk.backends.ibm.survey import Survey, survey
from pqk.backends.store import Request

if TYPE_CHECKING:
    from pqk.backends.ibm.client import Client

# Coarse enough that machines agree, and far finer than hardware resolves.
ROW_DECIMALS = 6
# A failed job that used this much of its time cap was cut off by it.
CUT_OFF_SHARE = 0.9


class Measurement:
    """A request for rows of a series: where it stands, and what it would still take."""

    def __init__(self, series: Series, rows: Floats) -> None:
        check_rows(series.encoding, rows)
        self.series = series
        self.request = Request(rows, [o.name for o in series.observables], ROW_DECIMALS)
        self.journal = Journal(series.settings.store)
        self.budget = Budget(series.settings, self.journal, self.request.key)

    @cached_property
    def client(self) -> "Client":
        from pqk.backends.ibm.client import Client

        return Client(self.series.settings.account)

    def survey(self) -> Survey:
        entries = [entry for entry in self.journal.entries() if entry.series == self.series.key]
        return survey(self.request, self.series.shelf, entries, self.series.allows)

    def jobs_of(self, survey: Survey) -> list[Entry]:
        """The entries that measure any of the request."""
        cells = self.request.cells
        return [entry for entry in survey.entries if cells(entry.rows, entry.observables).any()]

    def site(self, survey: Survey) -> Site:
        return self.series.site(None if self.series.is_fake else self.client, survey.placement)

    def plan(self, survey: Survey, site: Site | None) -> HardwarePlan:
        """`site` is needed only where something is missing."""
        settings = self.series.settings
        placement = site.placement if site else survey.placement
        assert placement is not None
        compiled = site.compiled if site else self.series.kept_circuit(placement)
        stored = survey.filled.have.all(axis=1)
        jobs = []
        if site:
            packer = Packer(
                site.compiled,
                site.device,
                settings.mitigation,
                settings.shots,
                site.limits,
                slowdown(survey),
            )
            jobs = packer.pack(survey.missing, self.series.observables)
        return HardwarePlan(
            device=placement.device,
            layout=placement.layout,
            rows=len(self.request.keys),
            stored_rows=int(stored.sum()),
            submitted_rows=int(np.count_nonzero(~stored & ~survey.missing.any(axis=1))),
            shots=int(np.prod(settings.mitigation.split(settings.shots))),
            physics=settings.mitigation.physics(settings.shots),
            counts=compiled.counts() if compiled else {},
            jobs=tuple(jobs),
            limits=site.limits if site else None,
            committed_seconds=0 if survey.complete else self.budget.committed(survey),
            advice=self._advice if jobs else None,
        )

    @cached_property
    def _advice(self) -> Advice:
        return advise(self.series.encoding, self.series.observables, self.request.rows)


def slowdown(survey: Survey) -> float:
    """How much longer than estimated the jobs that were cut off had run, at least."""
    cut_off = [
        entry.slowdown * entry.cost / entry.estimate
        for entry in survey.entries
        if entry.state == "failed" and entry.cost >= CUT_OFF_SHARE * entry.time_cap
    ]
    return max([1.0, *cut_off])
