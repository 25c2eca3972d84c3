"""Where a request stands, from the store and the journal alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pqk.backends.files import label_of
from pqk.backends.ibm.journal import Entry, Placement
from pqk.backends.store import Filled, Mask, Record, Request, Shelf, job_label


@dataclass(frozen=True, eq=False)
class Survey:
    """`entries` are the placement's, and `awaited` the cells that their open jobs will fill."""

    placement: Placement | None
    filled: Filled
    awaited: Mask
    entries: tuple[Entry, ...]
    damaged: tuple[Path, ...]

    @property
    def complete(self) -> bool:
        return bool(self.filled.have.all())

    @property
    def missing(self) -> Mask:
        return ~(self.filled.have | self.awaited)


def placement_of(record: Record) -> Placement:
    return Placement(str(record.device), record.layout)


def survey(
    request: Request, shelf: Shelf, entries: Sequence[Entry], allowed: Callable[[Placement], bool]
) -> Survey:
    """Keep to the allowed placement that holds most of the request, or else to the first used."""
    records, damaged = shelf.read()
    mended = {job_label(record.job_id) for record in records}
    unmended = tuple(path for path in damaged if label_of(path) not in mended)

    def at(placement: Placement | None) -> Survey:
        filled = request.fill(record for record in records if placement_of(record) == placement)
        own = tuple(entry for entry in entries if entry.placement == placement)
        awaited = np.zeros(request.shape, dtype=bool)
        for entry in own:
            if entry.is_open:
                awaited |= request.cells(entry.rows, entry.observables)
        return Survey(placement, filled, awaited & ~filled.have, own, unmended)

    used = dict.fromkeys([*map(placement_of, records), *(entry.placement for entry in entries)])
    surveys = [at(placement) for placement in used if allowed(placement)] or [at(None)]
    return min(surveys, key=lambda s: (s.missing.sum(), s.awaited.sum()))
