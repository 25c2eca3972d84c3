"""Noticing when a circuit maps many different rows to the same few projections."""

from dataclasses import dataclass

import numpy as np

from pqk.arrays import Floats, distinct_rows

TOLERANCE = 1e-7
# Symmetries can merge rows in pairs and leave a usable model; merging in fours does not.
SMALLEST_MERGE = 4


@dataclass(frozen=True)
class Collapse:
    distinct_rows: int
    distinct_projections: int

    def __str__(self) -> str:
        return (
            f"The projections collapse: {self.distinct_rows} distinct rows give only "
            f"{self.distinct_projections} distinct projection(s), so no model can tell the rows "
            "apart. Change the angle, the bandwidth or the circuit."
        )


def find_collapse(rows: Floats, projections: Floats) -> Collapse | None:
    first, _ = distinct_rows(rows)
    # Along a random direction, near-equal projections become neighbours and the others do not.
    direction = np.random.default_rng(0).normal(size=projections.shape[1])
    positions = np.sort(projections[first] @ (direction / np.linalg.norm(direction)))
    count = 1 + int(np.count_nonzero(np.diff(positions) > TOLERANCE))
    if count * SMALLEST_MERGE <= len(first) or count == 1 < len(first):
        return Collapse(len(first), count)
    return None
