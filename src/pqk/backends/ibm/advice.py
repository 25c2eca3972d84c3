"""What exact simulation can tell about a measurement before any of it is paid for."""

from dataclasses import dataclass

import numpy as np

from pqk.arrays import Floats
from pqk.backends.collapse import Collapse, find_collapse
from pqk.backends.exact import ExactBackend
from pqk.circuits.encoding import Encoding
from pqk.circuits.observables import Observables
from pqk.errors import TooCostlyError
from pqk.events import progress, silenced

MOST_SECONDS = 10.0
MOST_ROWS = 1000
ZERO = 1e-9


@dataclass(frozen=True)
class Advice:
    """`zero` and `other` split the measured Paulis by whether they vanish on the checked rows."""

    simulable: bool
    checked_rows: int = 0
    collapse: Collapse | None = None
    zero: str = ""
    other: str = ""

    def sentences(self) -> list[str]:
        if not self.simulable:
            return ["No exact engine can simulate this circuit on these rows."]
        sentences = ["This circuit can be simulated exactly: backend=exact takes no QPU time."]
        if self.collapse:
            sentences.append(str(self.collapse))
        if self.zero and self.other:
            share = {(1, 3): "a third", (2, 3): "two thirds", (1, 2): "half"}
            sentences.append(
                f"By symmetry {' and '.join(self.zero)} {'are' if self.zero[1:] else 'is'} zero on "
                f"every qubit (checked on {self.checked_rows:,} rows), so measurement={self.other} "
                f"needs {share[len(self.other), len(self.zero + self.other)]} of the executions."
            )
        elif self.zero:
            sentences.append("Every measured value is zero in theory: measure other Paulis.")
        return sentences


def advise(encoding: Encoding, observables: Observables, rows: Floats) -> Advice:
    exact = ExactBackend().prepare(encoding, observables)
    with progress("Checking the circuit by exact simulation"), silenced():
        try:
            seconds = exact.plan(rows).as_dict().get("estimated_seconds", 0)
            count = min(MOST_ROWS, int(len(rows) * MOST_SECONDS / max(seconds, MOST_SECONDS)))
            if count < min(2, len(rows)):
                return Advice(simulable=True)
            sample = rows[np.linspace(0, len(rows) - 1, count).round().astype(int)]
            values = exact.project(sample).values
        except TooCostlyError:
            return Advice(simulable=False)
    letters = sorted({pauli for observable in observables for pauli in observable.paulis})
    largest = np.abs(values).max(axis=0)
    other = {
        p for o, size in zip(observables, largest, strict=True) if size > ZERO for p in o.paulis
    }
    zero = "".join(pauli for pauli in letters if pauli not in other)
    return Advice(True, count, find_collapse(sample, values), zero, "".join(sorted(other)))
