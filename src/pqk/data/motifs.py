"""A synthetic motif library, shaped like the CAR T-cell data but needing no download."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from pqk.data.cart import EMPTY, motif_columns, motif_readings
from pqk.data.dataset import Dataset, Split, Task, digest_of, group_rows
from pqk.data.fetch import MOTIF_COLUMNS, SPACER
from pqk.data.limits import MOST_ROWS
from pqk.data.splits import check_test_size, hold_out
from pqk.errors import PQKError, check_range

_POSITIONS = MOTIF_COLUMNS[:4]
_LONGEST = len(_POSITIONS) - 1
_FEWEST_ROWS = 20


def all_constructs() -> pd.DataFrame:
    """Every construct of one to three motifs, written as its motifs, the spacer, then zeros."""
    rows = [
        (*(motif + 1 for motif in motifs), SPACER, *[EMPTY] * (_LONGEST - length))
        for length in range(1, _LONGEST + 1)
        for motifs in np.ndindex((SPACER - 1,) * length)
    ]
    return pd.DataFrame(rows, columns=list(_POSITIONS))


@dataclass(frozen=True)
class Motifs:
    """Constructs drawn with the seed; they repeat only once all 2,379 have been drawn.

    Activity is a random effect for each motif at each position, plus one for each neighbouring
    pair (scaled by `interaction`), plus noise. The label is +1 above the median, else -1.
    """

    kind: Literal["motifs"] = "motifs"
    rows: int = 300
    task: Task = "classification"
    interaction: float = 0.5
    noise: float = 0.3
    test_size: float = 0.3

    def __post_init__(self) -> None:
        check_range("data.rows", self.rows, _FEWEST_ROWS, MOST_ROWS)
        for name in ("interaction", "noise"):
            if not 0 <= getattr(self, name) < np.inf:
                raise PQKError(f"data.{name} is {getattr(self, name)}; give a number from 0 up.")
        check_test_size(self.test_size)

    def load(self, seed: int = 0) -> Dataset:
        rng = np.random.default_rng(seed)
        single = rng.normal(size=(len(_POSITIONS), SPACER + 1))
        paired = rng.normal(size=(SPACER + 1, SPACER + 1))
        library = all_constructs().to_numpy()
        ids = library[np.resize(rng.permutation(len(library)), self.rows)]
        activity = (
            single[np.arange(len(_POSITIONS)), ids].sum(axis=1)
            + self.interaction * paired[ids[:, :-1], ids[:, 1:]].sum(axis=1)
            + self.noise * rng.normal(size=self.rows)
        )
        labels = np.where(activity > np.median(activity), 1, -1)
        target = activity if self.task == "regression" else labels
        table = pd.DataFrame(ids, columns=list(_POSITIONS))
        return Dataset(
            name="motifs",
            table=table,
            target=target,
            target_name="activity",
            task=self.task,
            columns=motif_columns(_POSITIONS),
            groups=group_rows(table),
            digest=digest_of(table.assign(activity=target)),
            description=f"A synthetic library of {self.rows:,} motif constructs, generated from "
            f"seed {seed}; nothing in it was measured.",
            readings=(*motif_readings(_POSITIONS), "activity: target, synthetic"),
        )

    def split(self, dataset: Dataset, seed: int = 0) -> Split:
        return hold_out(dataset, self.test_size, seed)
