"""The projection store: a folder for each series, and in it a Parquet file for each record.

A series is a circuit under the settings that affect its physics. Files are only ever added, each
under a name of its own, so runs share the store without locks.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from pqk.arrays import Floats, Indices
from pqk.backends.files import format_folder, read_sealed, write_sealed
from pqk.backends.keys import content_key, row_keys
from pqk.backends.protocol import Projections

Kind = Literal["measured", "simulated"]
Mask = NDArray[np.bool_]

_ARRAYS = ("values", "errors", "factor_values", "factor_errors")


@dataclass(frozen=True, eq=False)
class Estimates:
    """Arrays of (rows, observables); with ZNE also (rows, observables, noise factors)."""

    values: Floats
    errors: Floats | None = None
    factor_values: Floats | None = None
    factor_errors: Floats | None = None

    @property
    def arrays(self) -> dict[str, Floats]:
        return {name: array for name, array in vars(self).items() if array is not None}

    def take(self, rows: Indices) -> "Estimates":
        return Estimates(**{name: array[rows] for name, array in self.arrays.items()})

    def projections(self, provenance: Mapping[str, Any]) -> Projections:
        return Projections(self.values, self.errors, provenance, self.factor_values)


@dataclass(frozen=True, eq=False)
class Record:
    """What one job, or one simulation, gave."""

    rows: Sequence[str]
    observables: Sequence[str]
    estimates: Estimates
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat())
    job_id: str | None = None
    device: str | None = None
    layout: tuple[int, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Shelf:
    """One series' folder."""

    folder: Path

    @classmethod
    def of(cls, store: str | Path, kind: Kind, series: str) -> Self:
        return cls(format_folder(store) / kind / series)

    def add(self, record: Record) -> None:
        write_sealed(self.folder, job_label(record.job_id), ".parquet", _to_parquet(record))

    def read(self) -> tuple[list[Record], list[Path]]:
        """The intact records, earliest first, and the paths of damaged ones."""
        records, damaged = [], []
        for path in sorted(self.folder.glob("*.parquet")):
            if (content := read_sealed(path)) is None:
                damaged.append(path)
            else:
                records.append(_from_parquet(content))
        return sorted(records, key=lambda record: record.time), damaged


def job_label(job_id: str | None) -> str:
    return re.sub(r"[^\w-]", "_", job_id or "rows")


class Request:
    """The distinct rows that were asked for, by the observables: a grid of cells to fill."""

    def __init__(self, rows: Floats, observables: Sequence[str], decimals: int) -> None:
        self._row_of: dict[str, int] = {}
        self.inverse = np.array(
            [self._row_of.setdefault(key, len(self._row_of)) for key in row_keys(rows, decimals)]
        )
        self.first = np.unique(self.inverse, return_index=True)[1]
        self.rows = rows[self.first]
        self.keys = list(self._row_of)
        self.observables = list(observables)
        self.shape = (len(self.keys), len(self.observables))
        self._column_of = {name: column for column, name in enumerate(observables)}

    @cached_property
    def key(self) -> str:
        """The same for the same cells, in whatever order they were asked for."""
        return content_key([sorted(self.keys), sorted(self.observables)])

    def cells(self, rows: Sequence[str], observables: Sequence[str]) -> Mask:
        """Which cells lie in these rows and observables."""
        mask = np.zeros(self.shape, dtype=bool)
        mask[np.ix_(_match(rows, self._row_of)[1], _match(observables, self._column_of)[1])] = True
        return mask

    def fill(self, records: Iterable[Record]) -> "Filled":
        """Take each cell from the first record that holds it."""
        grids = {"values": np.full(self.shape, np.nan)}
        have = np.zeros(self.shape, dtype=bool)
        used = []
        for record in records:
            from_rows, to_rows = _match(record.rows, self._row_of)
            from_columns, to_columns = _match(record.observables, self._column_of)
            source, target = np.ix_(from_rows, from_columns), np.ix_(to_rows, to_columns)
            if not (new := ~have[target]).any():
                continue
            used.append(record)
            have[target] = True
            for name, given in record.estimates.arrays.items():
                if name not in grids:
                    grids[name] = np.full(self.shape + given.shape[2:], np.nan)
                block = grids[name][target]
                block[new] = given[source][new]
                grids[name][target] = block
        return Filled(Estimates(**grids), have, tuple(used))


@dataclass(frozen=True, eq=False)
class Filled:
    estimates: Estimates
    have: Mask
    records: tuple[Record, ...]


def _match(names: Sequence[str], place_of: Mapping[str, int]) -> tuple[Indices, Indices]:
    places = np.array([place_of.get(name, -1) for name in names], dtype=np.intp)
    return np.flatnonzero(places >= 0), places[places >= 0]


def _to_parquet(record: Record) -> bytes:
    count = len(record.rows)
    columns = {
        "row": pa.array(record.rows, pa.string()),
        "time": pa.repeat(record.time, count),
        "job_id": pa.repeat(pa.scalar(record.job_id, pa.string()), count),
        "device": pa.repeat(pa.scalar(record.device, pa.string()), count),
        "layout": pa.repeat(pa.scalar(record.layout, pa.list_(pa.int32())), count),
    }
    for name, array in record.estimates.arrays.items():
        columns[name] = pa.array(array.ravel())
        for size in reversed(array.shape[1:]):
            columns[name] = pa.FixedSizeListArray.from_arrays(columns[name], size)
    header = {"observables": list(record.observables), "details": dict(record.details)}
    sink = pa.BufferOutputStream()
    table = pa.table(columns, metadata={"pqk": json.dumps(header, sort_keys=True)})
    pq.write_table(table, sink, use_dictionary=["time", "job_id", "device"])
    return sink.getvalue().to_pybytes()


def _from_parquet(content: bytes) -> Record:
    table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
    header = json.loads(table.schema.metadata[b"pqk"])
    arrays = {name: _to_numpy(table[name]) for name in _ARRAYS if name in table.column_names}
    time, job_id, device, layout = (
        table[name][0].as_py() for name in ("time", "job_id", "device", "layout")
    )
    return Record(
        table["row"].to_pylist(),
        header["observables"],
        Estimates(**arrays),
        time,
        job_id,
        device,
        tuple(layout),
        header["details"],
    )


def _to_numpy(column: pa.ChunkedArray) -> Floats:
    array, shape = column.combine_chunks(), [len(column)]
    while pa.types.is_fixed_size_list(array.type):
        shape.append(array.type.list_size)
        array = array.flatten()
    return array.to_numpy().reshape(shape)
