"""CAR T-cell constructs and their measured cytotoxicity."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from pqk.data.dataset import Column, Dataset, Split, Task, group_rows
from pqk.data.fetch import MOTIF_COLUMNS, SPACER, fetch, parse_table
from pqk.data.splits import given_split
from pqk.errors import PQKError, suggestion

EMPTY = 0
MOTIF_IDS = tuple(range(SPACER + 1))

_MEASUREMENTS = ("Nalm 6 Cytotoxicity", "Cell Number")


def motif_columns(names: tuple[str, ...]) -> tuple[Column, ...]:
    return tuple(Column(name, "categorical", MOTIF_IDS) for name in names)


def motif_readings(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{name}: category, motif ids 0 to {SPACER}" for name in names)


@dataclass(frozen=True)
class Cart:
    """The published tables, with their own split.

    The label is +1 where `target` exceeds `threshold`, else `negative_label`; regression predicts
    `target` itself. `only_short` keeps the rows whose `motif.2` is empty or the spacer, and
    `only_full` drops those whose last used motif is.
    """

    kind: Literal["cart"] = "cart"
    folder: str = "data"
    motifs: tuple[str, ...] = MOTIF_COLUMNS[:4]
    target: str = _MEASUREMENTS[0]
    task: Task = "classification"
    threshold: float = 0.62
    negative_label: Literal[-1, 0] = -1
    only_short: bool = False
    only_full: bool = False

    def __post_init__(self) -> None:
        named = set(self.motifs)
        if not named or len(named) < len(self.motifs) or not named <= set(MOTIF_COLUMNS):
            raise PQKError(
                f"data.motifs is {list(self.motifs)}; name one or more of "
                f"{', '.join(MOTIF_COLUMNS)}, each once."
            )
        if self.target not in _MEASUREMENTS:
            raise PQKError(
                f"data.target is {self.target!r}; choose {' or '.join(map(repr, _MEASUREMENTS))}."
                f"{suggestion(self.target, _MEASUREMENTS)}"
            )

    def load(self, seed: int = 0) -> Dataset:
        files = fetch(self.folder)
        train, test = (parse_table(path.read_bytes()) for path in (files.train, files.test))
        published = pd.concat([train, test], ignore_index=True)
        table = published[list(self.motifs)].astype(np.int64)
        dataset = Dataset(
            name="cart",
            table=table,
            target=self._target(published[self.target].to_numpy(dtype=np.float64)),
            target_name=self.target,
            task=self.task,
            columns=motif_columns(self.motifs),
            groups=group_rows(table),
            is_test=np.arange(len(published)) >= len(train),
            digest=files.table_digest,
            description="CAR T-cell constructs measured by Daniels et al., Science 378, 1194 "
            "(2022), in the split of IBM's projected quantum kernel tutorial.",
            readings=(*motif_readings(self.motifs), self._target_reading()),
        )
        return dataset.take(self._kept(published))

    def split(self, dataset: Dataset, seed: int = 0) -> Split:
        return given_split(dataset, group_folds=False)

    def _target(self, measured: np.ndarray) -> np.ndarray:
        if self.task == "regression":
            return measured
        if not measured.min() <= self.threshold < measured.max():
            raise PQKError(
                f"data.threshold={self.threshold:g} leaves a single class: {self.target!r} runs "
                f"from {measured.min():.3g} to {measured.max():.3g}. Choose a value between."
            )
        return np.where(measured > self.threshold, 1, self.negative_label)

    def _target_reading(self) -> str:
        if self.task == "regression":
            return f"{self.target}: target, a number"
        return f"{self.target}: target, 1 above {self.threshold:g}, else {self.negative_label}"

    def _kept(self, published: pd.DataFrame) -> np.ndarray:
        ended = published.isin([EMPTY, SPACER])
        kept = np.ones(len(published), dtype=bool)
        if self.only_short:
            kept &= ended["motif.2"].to_numpy()
        if self.only_full:
            kept &= ~ended[self.motifs[-1]].to_numpy()
        if not kept.any():
            raise PQKError(
                "The row filters leave no rows. Unset data.only_short or data.only_full."
            )
        return kept
