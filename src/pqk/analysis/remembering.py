"""An exact backend that does not project again what an earlier fold has projected."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from pqk.arrays import Floats, distinct_rows
from pqk.backends.exact import ExactBackend
from pqk.backends.keys import circuit_key
from pqk.backends.protocol import Backend, Plan, Projections, RowOrigin, Runner
from pqk.circuits.encoding import Encoding
from pqk.circuits.observables import Observables


@dataclass(frozen=True, eq=False)
class Remembering:
    """`memory` holds distinct rows and their values by circuit. It grows only while `learning`."""

    name: ClassVar[str] = ExactBackend.name
    simulated: ClassVar[bool] = True

    exact: Backend
    memory: dict[tuple[str, Observables], tuple[Floats, Floats]] = field(default_factory=dict)
    learning: bool = True

    def prepare(self, encoding: Encoding, observables: Observables) -> Runner:
        return _Recalling(self, encoding, observables)

    def __sklearn_clone__(self) -> Self:
        """Clones of a projector share one memory."""
        return self


@dataclass(frozen=True, eq=False)
class _Recalling:
    backend: Remembering
    encoding: Encoding
    observables: Observables

    @cached_property
    def _runner(self) -> Runner:
        return self.backend.exact.prepare(self.encoding, self.observables)

    def plan(self, rows: Floats, origin: RowOrigin | None = None) -> Plan:
        return self._runner.plan(rows, origin)

    def project(self, rows: Floats, origin: RowOrigin | None = None) -> Projections:
        key = circuit_key(self.encoding), self.observables
        nothing = rows[:0], np.empty((0, len(self.observables)))
        known, values = self.backend.memory.get(key, nothing)
        together = np.vstack([known, rows])
        # The known rows are distinct and come first, so they keep their places.
        first, inverse = distinct_rows(together)
        provenance = {}
        if len(first) > len(known):
            new = self._runner.project(together[first[len(known) :]])
            values, provenance = np.vstack([values, new.values]), dict(new.provenance)
            if self.backend.learning:
                self.backend.memory[key] = together[first], values
        return Projections(values[inverse[len(known) :]], provenance=provenance)
