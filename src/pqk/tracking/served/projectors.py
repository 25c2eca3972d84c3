"""Where a served model gets a row's projection: by exact simulation, or from what it carries."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from pqk.arrays import Floats, distinct_rows
from pqk.backends.exact import ExactBackend, ExactRunner
from pqk.circuits.encoding import Encoding
from pqk.circuits.observables import Observables
from pqk.errors import PQKError

_WARM_UP_SECONDS = 1.0
# Features differ in their last digits between machines, and after a trip through JSON.
_SAME_FEATURE = 1e-8


@dataclass(frozen=True, eq=False)
class Simulated:
    """`sample` holds the features of a few training rows, to compile and to estimate costs on."""

    encoding: Encoding
    observables: Observables
    bandwidth: float
    backend: ExactBackend
    sample: Floats

    @cached_property
    def _runner(self) -> ExactRunner:
        return self.backend.prepare(self.encoding, self.observables)

    @cached_property
    def row_seconds(self) -> float:
        """The planner's estimate, which is the same on every machine."""
        return self._runner.plan(self.sample * self.bandwidth).seconds / len(self.sample)

    def project(self, features: Floats, rows: pd.Index) -> Floats:
        return self._runner.project(features * self.bandwidth).values

    def warm_up(self) -> None:
        """Engines are chosen by a row's angles and the batch's size, so both are varied."""
        count = max(1, int(_WARM_UP_SECONDS / max(self.row_seconds, 1e-9)))
        sample = self.sample[:count] * self.bandwidth
        for batch in [*sample[:, None], *([sample] if len(sample) > 1 else [])]:
            self._runner.project(batch)


@dataclass(frozen=True, eq=False)
class MeasuredRows:
    """The preprocessor's features of some rows, and the projection measured for each."""

    features: Floats
    projections: Floats


@dataclass(frozen=True, eq=False)
class Measured:
    """Answers from `rows` alone: a simulator would give other values than the model learned."""

    rows: MeasuredRows
    backend: str

    row_seconds = 0.0

    @classmethod
    def from_batches(cls, batches: list[MeasuredRows], backend: str) -> "Measured":
        """Where a row was measured more than once, the first measurement is kept."""
        features = np.vstack([batch.features for batch in batches])
        projections = np.vstack([batch.projections for batch in batches])
        first = distinct_rows(features)[0]
        return cls(MeasuredRows(features[first], projections[first]), backend)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.rows.features)

    def project(self, features: Floats, rows: pd.Index) -> Floats:
        matches = self._tree.query_ball_point(features, _SAME_FEATURE, p=np.inf)
        if unknown := [at for at, found in enumerate(matches) if not found]:
            others = f" (nor have {len(unknown) - 1:,} more in this batch)" * (len(unknown) > 1)
            backend = " backend=ibm" * (self.backend == "recorded")
            raise PQKError(
                f"Row {rows[unknown[0]]} has not been measured{others}. This model was trained on "
                f"measured projections (backend={self.backend}) and answers only for the "
                f"{len(self.rows.features):,} rows that it carries. To measure others, run "
                f"`pqk project` with the run's settings and{backend} extra_rows=FILE, then "
                "`pqk run` with the same."
            )
        return self.rows.projections[[min(found) for found in matches]]

    def warm_up(self) -> None:
        self.project(self.rows.features[:1], pd.RangeIndex(1))
