"""What every backend takes and gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

from pqk.arrays import Floats, Indices
from pqk.circuits.encoding import Encoding
from pqk.circuits.observables import Observables


@dataclass(frozen=True, eq=False)
class RowOrigin:
    """Which rows of which table are asked for. Recordings belong to rows, not to their values."""

    table_digest: str
    ids: Indices


@dataclass(frozen=True, eq=False)
class Projections:
    """A row of `values` for each row asked for, and a column for each observable.

    Where values were extrapolated, `factor_values` adds an axis of the noise factors, lowest first.
    """

    values: Floats
    errors: Floats | None = None
    provenance: Mapping[str, Any] = field(default_factory=dict)
    factor_values: Floats | None = None


class Plan(Protocol):
    """What projecting would involve; `str` words it for the user."""

    def as_dict(self) -> dict[str, Any]: ...


class Runner(Protocol):
    """A backend made ready for one circuit. It pickles, and threads may share it."""

    def plan(self, rows: Floats, origin: RowOrigin | None = None) -> Plan:
        """Say what `project` would do, at no cost, or refuse what it would refuse."""

    def project(self, rows: Floats, origin: RowOrigin | None = None) -> Projections: ...


class Backend(Protocol):
    """Settings only, as a frozen dataclass."""

    name: ClassVar[str]
    # False where another circuit or row would cost QPU time, or cannot be had at all.
    simulated: ClassVar[bool]

    def prepare(self, encoding: Encoding, observables: Observables) -> Runner: ...
