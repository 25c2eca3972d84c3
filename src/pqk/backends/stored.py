"""Keeping slow simulations in the store, so that each is computed once."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import Any, ClassVar

import numpy as np

from pqk.arrays import Floats
from pqk.backends.compiled import check_rows
from pqk.backends.exact import ExactBackend
from pqk.backends.files import DEFAULT_STORE, StoreWriteError, format_folder
from pqk.backends.keys import circuit_key, content_key, row_keys
from pqk.backends.protocol import Plan, Projections, RowOrigin, Runner
from pqk.backends.store import Estimates, Record, Request, Shelf
from pqk.circuits.encoding import Encoding
from pqk.circuits.observables import Observables
from pqk.errors import PQKError
from pqk.events import Note, emit

ROW_DECIMALS = 11
SLOW_SECONDS = 2.0


@dataclass(frozen=True)
class StoredBackend:
    """Exact simulation whose results are stored when they took `slow_seconds` or longer."""

    name: ClassVar[str] = ExactBackend.name
    simulated: ClassVar[bool] = True

    backend: ExactBackend = field(default_factory=ExactBackend)
    store: str = DEFAULT_STORE
    slow_seconds: float = SLOW_SECONDS

    def __post_init__(self) -> None:
        if not self.slow_seconds >= 0:
            raise PQKError(f"slow_seconds is {self.slow_seconds}; give 0 or more.")

    def prepare(self, encoding: Encoding, observables: Observables) -> "StoredRunner":
        physics = {k: v for k, v in asdict(self.backend).items() if k.endswith("tolerance")}
        return StoredRunner(
            self.backend.prepare(encoding, observables),
            encoding,
            [observable.name for observable in observables],
            {"backend": self.name, **physics},
            Path(self.store),
            self.slow_seconds,
        )


@dataclass(frozen=True, eq=False)
class StoredRunner:
    """Asks `runner` only for the rows that the store lacks."""

    runner: Runner
    encoding: Encoding
    observables: list[str]
    physics: Mapping[str, Any]
    store: Path
    slow_seconds: float

    def plan(self, rows: Floats, origin: RowOrigin | None = None) -> Plan:
        return self.runner.plan(rows, origin)

    def project(self, rows: Floats, origin: RowOrigin | None = None) -> Projections:
        if not (records := self._records()):
            return self._simulate(rows)
        request = Request(rows, self.observables, ROW_DECIMALS)
        filled = request.fill(records)
        missing = np.flatnonzero(~filled.have.all(axis=1))
        if len(missing) == len(request.keys):
            return self._simulate(rows)
        if len(missing):
            # An error about a row must give its number among all the rows.
            check_rows(self.encoding, rows)
            fresh = self._simulate(request.rows[missing])
            keys = [request.keys[row] for row in missing]
            filled = request.fill([self._record(keys, fresh), *filled.records])
        # The least exact part speaks for the whole.
        provenances = [record.details for record in filled.records]
        provenance = max(provenances, key=lambda part: part.get("error_bound") or 0)
        stored_rows = {"stored_rows": len(request.keys) - len(missing)}
        return filled.estimates.take(request.inverse).projections({**provenance, **stored_rows})

    @cached_property
    def _shelf(self) -> Shelf:
        series = content_key({"circuit": circuit_key(self.encoding), **self.physics})
        return Shelf.of(self.store, "simulated", series)

    def _records(self) -> list[Record]:
        # Until something is slow, not even the circuit's key is computed.
        if not (format_folder(self.store) / "simulated").is_dir():
            return []
        records, damaged = self._shelf.read()
        for path in damaged:
            emit(Note(f"{path} is damaged; its rows will be simulated again."))
            with suppress(OSError):
                path.unlink()
        return records

    def _simulate(self, rows: Floats) -> Projections:
        start = perf_counter()
        result = self.runner.project(rows)
        if perf_counter() - start >= self.slow_seconds:
            try:
                self._shelf.add(self._record(row_keys(rows, ROW_DECIMALS), result))
            except StoreWriteError as error:
                emit(Note(f"The projections were not kept in {self.store}: {error.__cause__}"))
        return result

    def _record(self, keys: list[str], result: Projections) -> Record:
        place_of = {key: place for place, key in enumerate(keys)}
        estimates = Estimates(result.values, result.errors, result.factor_values)
        distinct = estimates.take(np.array(list(place_of.values())))
        return Record(list(place_of), self.observables, distinct, details=result.provenance)
