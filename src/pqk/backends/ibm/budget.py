"""One spending limit for everything that an invocation submits, retries or resumes."""

from dataclasses import dataclass

from pqk.backends.ibm.backend import IBMBackend
from pqk.backends.ibm.journal import Entry, Journal
from pqk.backends.ibm.plan import HardwarePlan, minutes
from pqk.backends.ibm.survey import Survey
from pqk.errors import NotMeasuredYet, PQKError


@dataclass(frozen=True, eq=False)
class Budget:
    """The journal is the ledger, so processes that share an invocation share its limit."""

    settings: IBMBackend
    journal: Journal
    request: str

    def unclaimed(self, survey: Survey) -> list[Entry]:
        """Jobs that earlier runs of the same request sent."""
        return [
            entry
            for entry in survey.entries
            if entry.request == self.request and self.settings.invocation not in entry.invocations
        ]

    def claim(self, survey: Survey) -> None:
        """Count those jobs against this limit, for the other members of a sweep too."""
        if self.settings.max_qpu_minutes is not None:
            for entry in self.unclaimed(survey):
                self.journal.save(entry, invocations=(*entry.invocations, self.settings.invocation))

    def committed(self, survey: Survey) -> float:
        unclaimed = {entry.ticket for entry in self.unclaimed(survey)}
        return sum(
            entry.cost
            for entry in self.journal.entries()
            if self.settings.invocation in entry.invocations or entry.ticket in unclaimed
        )

    def authorise(self, plan: HardwarePlan) -> None:
        limit, needed = self.settings.max_qpu_minutes, plan.needed_minutes
        if limit is None:
            raise NotMeasuredYet(
                "Nothing was submitted. To spend this QPU time, repeat the command with "
                f"backend.max_qpu_minutes={needed:g} or more."
            )
        if plan.committed_seconds + plan.seconds > 60 * limit:
            committed = plan.committed_seconds
            raise PQKError(
                f"The jobs left to submit need about {minutes(plan.seconds)}"
                + (f", and {minutes(committed)} are committed already" if committed else "")
                + f". That exceeds backend.max_qpu_minutes={limit:g}, so they were not submitted. "
                f"Raise it to {needed:g} or more, or measure less."
            )

    def overdrawn(self, survey: Survey) -> list[Entry]:
        """Queued jobs to withdraw, newest first, when finished ones cost more than estimated."""
        if self.settings.max_qpu_minutes is None:
            return []
        excess = self.committed(survey) - 60 * self.settings.max_qpu_minutes
        entries = []
        for entry in reversed(survey.entries):
            own = entry.invocations[0] == self.settings.invocation
            if excess > 1e-6 and own and entry.state == "queued":
                entries.append(entry)
                excess -= entry.cost
        return entries
