"""Projections that were measured elsewhere, read from files."""

import re
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from pqk.arrays import Floats
from pqk.backends.keys import circuit_key
from pqk.backends.protocol import Projections, RowOrigin
from pqk.circuits import ZZMap
from pqk.circuits.encoding import Encoding, encode
from pqk.circuits.observables import Observables
from pqk.data.cart import MOTIF_IDS, Cart
from pqk.data.fetch import MOTIF_COLUMNS, fetch
from pqk.errors import PQKError
from pqk.events import Note, emit

QubitOrder = Literal["ascending", "descending"]

CART_SOURCE = "IBM's hardware projections of the CAR T-cell table"
CART_MOTIFS = MOTIF_COLUMNS[:4]
CART_QUBITS = len(CART_MOTIFS) * len(MOTIF_IDS)
CART_REPS = 24


@dataclass(frozen=True)
class RecordedBackend:
    """Answers from `files`, or with none given from IBM's CAR T-cell recording.

    The files, one after the other, hold a line for each row of the unfiltered table, or give its
    id in a column `row`. Unless they name their columns (X0, X1, ...), they hold a block for each
    of `paulis`, with its qubits in `qubit_order`. With `table_digest`, any other table is refused.
    """

    name: ClassVar[str] = "recorded"
    simulated: ClassVar[bool] = False

    files: tuple[str, ...] = ()
    qubit_order: QubitOrder = "ascending"
    paulis: str = "XYZ"
    table_digest: str | None = None
    data_folder: str = "data"

    def __post_init__(self) -> None:
        if isinstance(self.files, str | Path):
            raise PQKError(f"The recording's files must be a list, such as [{self.files}].")
        if self.qubit_order not in ("ascending", "descending"):
            raise PQKError(
                f"The qubit_order is {self.qubit_order!r}; give ascending (qubit 0 first) "
                "or descending."
            )
        if not re.fullmatch("[XYZ]+", self.paulis) or len(set(self.paulis)) < len(self.paulis):
            raise PQKError(f"The recording's paulis are {self.paulis!r}; list its blocks, as XYZ.")

    def prepare(self, encoding: Encoding, observables: Observables) -> "Recording":
        if not self.files:
            return _cart_recording(Path(self.data_folder), encoding, observables)
        paths = [Path(file) for file in self.files]
        names = _column_names(self.paulis, encoding.circuit.num_qubits, self.qubit_order)
        source = ", ".join(path.name for path in paths)
        return Recording(source, _read_all(paths, names, observables), self.table_digest)


@dataclass(frozen=True)
class RecordedPlan:
    source: str
    rows: int
    recorded_rows: int

    def __str__(self) -> str:
        return f"{self.rows} of {self.recorded_rows} recorded rows are read from {self.source}."

    def as_dict(self) -> dict[str, Any]:
        return {"backend": RecordedBackend.name, **vars(self)}


@dataclass(frozen=True, eq=False)
class Recording:
    """`values` is indexed by row id. Where known, row i entered the circuit as `inputs[i]`."""

    source: str
    values: pd.DataFrame
    table_digest: str | None
    inputs: Floats | None = None

    def plan(self, rows: Floats, origin: RowOrigin | None = None) -> RecordedPlan:
        self._checked(rows, origin)
        return RecordedPlan(self.source, len(rows), len(self.values))

    def project(self, rows: Floats, origin: RowOrigin | None = None) -> Projections:
        origin = self._checked(rows, origin)
        plan = RecordedPlan(self.source, len(rows), len(self.values))
        if self.table_digest is None:
            emit(
                Note(
                    f"{plan} To refuse other tables, set backend.table_digest={origin.table_digest}"
                )
            )
        provenance = {
            "backend": RecordedBackend.name,
            "exact": False,
            "source": self.source,
            "table_digest": origin.table_digest,
            "plan": plan.as_dict(),
        }
        return Projections(self.values.loc[origin.ids].to_numpy(copy=True), provenance=provenance)

    def _checked(self, rows: Floats, origin: RowOrigin | None) -> RowOrigin:
        if origin is None or len(origin.ids) != len(rows):
            raise PQKError(
                "A recording belongs to a table's rows, not to their values. Call "
                "project(X, RowOrigin(table_digest, ids)) with an id for each row."
            )
        if self.table_digest not in (None, origin.table_digest):
            raise PQKError(
                f"The recording ({self.source}) belongs to another table: digest "
                f"{self.table_digest}, not {origin.table_digest}. Use that table, name this "
                "one's projections in backend.files, or choose another backend."
            )
        if len(absent := np.setdiff1d(origin.ids, self.values.index)):
            raise PQKError(
                f"The recording ({self.source}) has {len(self.values)} rows, and the table's row "
                f"{absent[0]} is not among them. Give every row, the training file first."
            )
        if self.inputs is not None and not np.allclose(rows, self.inputs[origin.ids], 0, 1e-8):
            raise _not_measured_so("rows")
        return origin


def _cart_recording(folder: Path, encoding: Encoding, observables: Observables) -> Recording:
    if circuit_key(encoding) != circuit_key(encode(ZZMap(CART_REPS, "pairwise"), CART_QUBITS)):
        raise _not_measured_so("circuit")
    files = fetch(folder)
    names = _column_names("XYZ", CART_QUBITS, "descending")
    values = _read_all([files.projections_train, files.projections_test], names, observables)
    table = Cart(folder=str(folder), motifs=CART_MOTIFS).load().table
    one_hot = np.eye(len(MOTIF_IDS))[table.to_numpy(dtype=int)].reshape(len(table), -1)
    return Recording(CART_SOURCE, values, files.table_digest, one_hot * np.pi / 2)


def _not_measured_so(what: str) -> PQKError:
    return PQKError(
        f"{CART_SOURCE} do not belong to the {what} asked for. They were measured with the ZZ map "
        f"({CART_QUBITS} qubits, {CART_REPS} reps, pairwise) on the first four motif columns, "
        "one-hot at angle pi/2 and bandwidth 1. Restore those settings, or use backend=exact."
    )


def _column_names(paulis: str, n_qubits: int, order: QubitOrder) -> list[str]:
    qubits = range(n_qubits)[:: 1 if order == "ascending" else -1]
    return [f"{pauli}{qubit}" for pauli in paulis for qubit in qubits]


def _read_all(paths: list[Path], names: list[str], observables: Observables) -> pd.DataFrame:
    wanted = [observable.name for observable in observables]
    parts: list[pd.DataFrame] = []
    for path in paths:
        table = _read(path, names)
        # What pqk itself writes is in the order of its split, and may end in rows of no table.
        table = table[table["part"] != "extra"] if "part" in table else table
        ids = table["row"] if "row" in table else sum(map(len, parts)) + np.arange(len(table))
        parts.append(pd.DataFrame(_select(path, table, wanted), index=ids))
    values = pd.concat(parts)
    if not values.index.is_unique or not pd.api.types.is_integer_dtype(values.index):
        raise PQKError("A recording's column `row` must hold each table row's number once, from 0.")
    return values


def _read(path: Path, names: list[str]) -> pd.DataFrame:
    try:
        if path.suffix.lower() == ".parquet":
            return pd.read_parquet(path)
        if path.suffix.lower() == ".npy":
            values = np.load(path, allow_pickle=False)
        elif re.search(r"[XYZ]\d", (text := path.read_text("utf-8-sig")).partition("\n")[0]):
            return pd.read_csv(StringIO(text))
        else:
            lines = [line.split() for line in text.replace(",", " ").splitlines() if line.strip()]
            values = np.array(lines, dtype=np.float64)
    except (OSError, ValueError, EOFError) as error:
        raise PQKError(
            f"Cannot read projections from {path}: {error}. Give a table of numbers, with "
            "equally many in each row."
        ) from error
    if values.ndim != 2 or values.shape[1] != len(names):
        raise PQKError(
            f"{path} holds a table of shape {values.shape}, but this circuit has {len(names)} "
            f"columns, {names[0]} to {names[-1]}. Check the circuit's width and backend.paulis."
        )
    return pd.DataFrame(values, columns=names)


def _select(path: Path, table: pd.DataFrame, wanted: list[str]) -> Floats:
    if missing := [name for name in wanted if name not in table]:
        raise PQKError(f"{missing[0]} was not recorded in {path}. Measure only what it holds.")
    values = table[wanted].apply(pd.to_numeric, errors="coerce").to_numpy(dtype=np.float64)
    if len(bad := np.argwhere(~np.isfinite(values))):
        row, column = bad[0]
        raise PQKError(f"{path} has no finite number for {wanted[column]} in row {row + 1}.")
    return values
