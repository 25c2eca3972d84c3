"""Random rows without structure, to carry engineered labels or to serve as a negative control."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from pqk.data.dataset import Column, Dataset, Split, digest_of, group_rows
from pqk.data.splits import check_test_size, hold_out
from pqk.errors import check_range

_RANGES = {"rows": (20, 200_000), "features": (1, 200)}


@dataclass(frozen=True)
class Uniform:
    """Rows uniform on [-1, 1], of which a random half is labelled +1 and the rest -1."""

    kind: Literal["uniform"] = "uniform"
    rows: int = 200
    features: int = 4
    test_size: float = 0.3

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            check_range(f"data.{name}", getattr(self, name), least, most)
        check_test_size(self.test_size)

    def load(self, seed: int = 0) -> Dataset:
        rng = np.random.default_rng(seed)
        names = [f"x{column}" for column in range(self.features)]
        table = pd.DataFrame(rng.uniform(-1, 1, (self.rows, self.features)), columns=names)
        target = rng.permutation(np.resize([1, -1], self.rows))
        return Dataset(
            name="uniform",
            table=table,
            target=target,
            target_name="label",
            task="classification",
            columns=tuple(Column(name, "numeric") for name in names),
            groups=group_rows(table),
            digest=digest_of(table.assign(label=target)),
            description=f"{self.rows:,} synthetic rows of {self.features} uniform random numbers.",
            readings=(f"x0 to {names[-1]}: numbers from -1 to 1", "label: target, drawn at random"),
        )

    def split(self, dataset: Dataset, seed: int = 0) -> Split:
        return hold_out(dataset, self.test_size, seed)
