"""The present state of journalled jobs. Nothing is written, so no running command is in the way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from qiskit_ibm_runtime import RuntimeJobV2

from pqk.backends.ibm.client import Client, ticket_of
from pqk.backends.ibm.journal import Entry, series_tag


@dataclass(frozen=True, eq=False)
class LiveJob:
    entry: Entry
    client: Client | None = None
    job: RuntimeJobV2 | None = None

    def cancel(self) -> bool:
        if self.client is None or self.job is None or not self.entry.is_open:
            return False
        return self.client.cancel(self.job)


def look_up(entries: Sequence[Entry]) -> list[LiveJob]:
    """Ask IBM about unsettled entries. A submission may turn out to have made several jobs."""
    connect = cache(Client)
    known = {entry.job_id for entry in entries}

    @cache
    def tagged(account: str | None, series: str, instance: str) -> list[RuntimeJobV2]:
        return connect(account).find(series_tag(series), [instance])

    def live(entry: Entry) -> list[LiveJob]:
        client = connect(entry.account)
        jobs = [
            job
            for job in tagged(entry.account, entry.series, entry.instance)
            if job.job_id() == entry.job_id
            or (ticket_of(job) == entry.ticket and job.job_id() not in known)
        ]
        if not jobs and entry.job_id and (job := client.job(entry.job_id)):
            jobs = [job]
        return [_asked(client, entry, job) for job in jobs] or [LiveJob(entry)]

    return [
        job for entry in entries for job in ([LiveJob(entry)] if entry.is_settled else live(entry))
    ]


def _asked(client: Client, entry: Entry, job: RuntimeJobV2) -> LiveJob:
    state, reason = client.state(job)
    entry = replace(entry, job_id=job.job_id(), state=state, reason=reason)
    if not entry.is_open:
        entry = replace(entry, usage=client.accounting(job).usage)
    return LiveJob(entry, client, job)
