"""The account of how rows are projected exactly, for the user and for the run's record."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import ceil
from typing import Any, Self

import numpy as np

from pqk.simulate.limits import MEGABYTE
from pqk.simulate.planner import Assignment


@dataclass(frozen=True)
class EngineUse:
    """`parts` counts the part-row pairs that are computed; `qubits` is the widest part's."""

    engine: str
    rows: int = 0
    parts: int = 0
    qubits: int = 0
    seconds: float = 0.0
    memory_mb: int = 0


@dataclass(frozen=True)
class ExactPlan:
    """`error_bound` is 0 where every value is exact up to rounding. Times are for one core."""

    rows: int
    distinct_rows: int
    engines: tuple[EngineUse, ...] = ()
    error_bound: float = 0.0

    @property
    def exact(self) -> bool:
        return self.error_bound == 0

    @property
    def seconds(self) -> float:
        return sum(use.seconds for use in self.engines)

    def including(self, assignments: Iterable[Assignment], mps_tolerance: float) -> Self:
        """This plan with one more batch of rows."""
        uses = {use.engine: use for use in self.engines}
        groups: dict[str, list[Assignment]] = {}
        for assignment in assignments:
            groups.setdefault(assignment.method.name, []).append(assignment)
        for name, group in groups.items():
            use = uses.get(name, EngineUse(name))
            uses[name] = EngineUse(
                name,
                use.rows
                + int(np.count_nonzero(np.bincount(np.concatenate([a.rows for a in group])))),
                use.parts + sum(len(a.computed) for a in group),
                max(use.qubits, *(a.part.circuit.n_qubits for a in group)),
                use.seconds + sum(a.seconds for a in group),
                max(use.memory_mb, *(ceil(a.method.memory / MEGABYTE) for a in group)),
            )
        exact = all(group[0].exact for group in groups.values())
        bound = self.error_bound if exact else mps_tolerance
        return replace(self, engines=tuple(uses.values()), error_bound=bound)

    def as_dict(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "distinct_rows": self.distinct_rows,
            "exact": self.exact,
            "error_bound": self.error_bound,
            "estimated_seconds": self.seconds,
            "engines": [dict(vars(use)) for use in self.engines],
        }

    def __str__(self) -> str:
        accuracy = "exact" if self.exact else f"approximate, to within {self.error_bound:g}"
        lines = [
            f"  {use.engine}: {use.rows:,} row(s), parts of up to {use.qubits} qubit(s), "
            f"about {max(use.seconds, 0.01):,.2f} s on one core, {use.memory_mb:,} MB"
            for use in self.engines
        ]
        return "\n".join(
            [f"{self.rows:,} row(s), {self.distinct_rows:,} distinct; {accuracy}.", *lines]
        )
