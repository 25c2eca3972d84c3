"""What the planner asks of an engine.

An engine is a function of a circuit and its observables. It looks at the structure alone, and
returns a `Method`, or None if it can do no row of that circuit.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from pqk.arrays import Floats
from pqk.circuits.observables import Observables
from pqk.simulate.gates import Lowered


class Method(Protocol):
    """One way to compute one circuit's observables. It pickles, and threads may share it.

    `angles` is (rows, slots), C-contiguous, from `Lowered.angles.evaluate`.
    """

    @property
    def name(self) -> str: ...

    @property
    def seconds(self) -> float:
        """The estimated time for a row on one core."""

    @property
    def memory(self) -> int:
        """The bytes that one call of `run` works in, apart from its input and output."""

    def accepts(self, angles: Floats) -> NDArray[np.bool_]:
        """For each row, whether `run` is exact for it."""

    def run(self, angles: Floats) -> Floats:
        """Return (rows, observables) for accepted rows."""


Engine = Callable[[Lowered, Observables], Method | None]
