"""`pqk jobs`: list and cancel the hardware jobs that a store's journal knows."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from pqk.backends.ibm.journal import Entry, Journal
from pqk.errors import PQKError, suggestion

HEADINGS = ("Job", "State", "Device", "Rows", "QPU s", "Sent", "Batch")


def list_jobs(store: Path) -> None:
    console = Console(markup=False, highlight=False)
    entries = [entry for entry in Journal(store).entries() if entry.state != "refused"]
    if not entries:
        console.print(f"No hardware jobs have been sent from {store}.", soft_wrap=True)
        return
    if not all(entry.is_settled for entry in entries):
        from pqk.backends.ibm.control import look_up

        try:
            entries = [live.entry for live in look_up(entries)]
        except PQKError as error:
            console.print(f"These are the last known states. {error}", soft_wrap=True)
    table = Table(*HEADINGS, box=None, pad_edge=False, caption_justify="left")
    # An id that is cut short or folded could not be copied.
    table.columns[0].no_wrap = True
    for entry in entries:
        table.add_row(*map(Text, _cells(entry)))
    console.print(table)
    console.print("~ marks an estimate. The command that sent a job also collects it.")


def cancel_jobs(store: Path, job_ids: Sequence[str], everything: bool) -> None:
    from pqk.backends.ibm.control import look_up

    console = Console(markup=False, highlight=False)
    if not job_ids and not everything:
        raise PQKError("Name the jobs to cancel, or ask for all of them.")
    jobs = look_up(Journal(store).entries())
    known = [live.entry.job_id for live in jobs if live.entry.job_id]
    for job_id in job_ids:
        if job_id not in known:
            raise PQKError(f"No job {job_id!r} was sent from {store}.{suggestion(job_id, known)}")
    chosen = [
        live for live in jobs if live.entry.job_id in job_ids or (everything and live.entry.is_open)
    ]
    for live in chosen:
        if live.cancel():
            console.print(f"Cancelled {live.entry.job_id}.")
        elif live.entry.job_id is None:
            console.print("A submission has not shown up at IBM. Look again in a few minutes.")
        else:
            console.print(f"{live.entry.job_id} had already ended.")
    if not chosen:
        console.print("No job is waiting or running.")


def _cells(entry: Entry) -> tuple[str, ...]:
    return (
        entry.job_id or "(none)",
        entry.state,
        entry.placement.device,
        f"{len(entry.rows):,}",
        f"{'~' if entry.usage is None else ''}{entry.cost:,.0f}",
        f"{datetime.fromtimestamp(entry.sent_at):%Y-%m-%d %H:%M}",
        entry.batch_id or "",
    )
