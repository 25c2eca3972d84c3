"""A labelled table, its split, and the protocol of the sources that make them."""

from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Literal, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pqk.arrays import Indices

Task = Literal["classification", "regression"]


@dataclass(frozen=True)
class Column:
    """`levels` is a declared alphabet; without one, categories are learned from training rows."""

    name: str
    kind: Literal["numeric", "categorical"]
    levels: tuple[int, ...] | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """Raw input columns, as a served model receives them, and what to predict from them.

    The index of `table` holds each row's id in the unfiltered table (train file, then test file),
    of which `digest` is taken. Rows with the same number in `groups` stay on one side of a split.
    `is_test` is a split that came with the data. `readings` say how each column was read.
    """

    name: str
    table: pd.DataFrame
    target: np.ndarray
    target_name: str
    task: Task
    columns: tuple[Column, ...]
    groups: Indices
    is_test: np.ndarray | None = None
    digest: str = ""
    description: str = ""
    readings: tuple[str, ...] = ()
    image_shape: tuple[int, int] | None = None

    def __len__(self) -> int:
        return len(self.target)

    def take(self, positions: ArrayLike) -> Self:
        """The rows at these positions, or under this mask. They keep their ids."""
        chosen = np.asarray(positions)
        return replace(
            self,
            table=self.table.iloc[chosen],
            target=self.target[chosen],
            groups=self.groups[chosen],
            is_test=None if self.is_test is None else self.is_test[chosen],
        )


@dataclass(frozen=True, eq=False)
class Split:
    """`spare` rows lie outside both sides.

    `fold_groups` are the groups for the tuning folds of `train`; None where a published search
    ignores them.
    """

    train: Dataset
    test: Dataset
    spare: Dataset | None = None
    fold_groups: Indices | None = None

    @property
    def parts(self) -> tuple[Dataset, ...]:
        return (self.train, self.test, *(() if self.spare is None else (self.spare,)))


class Source(Protocol):
    """Settings that name a data set, as a frozen dataclass."""

    def load(self, seed: int) -> Dataset: ...

    def split(self, dataset: Dataset, seed: int) -> Split: ...


def group_rows(table: pd.DataFrame, given: pd.Series | None = None) -> Indices:
    """Number the rows so that identical ones, and those that share a `given` value, are one."""
    # Values hash by their bytes, in which -0 differs from 0.
    hashes = pd.util.hash_pandas_object(table.mask(table == 0, 0), index=False)
    identical = pd.factorize(hashes)[0]
    if given is None:
        return identical
    # Each row is an edge between its two groups, so chains of shared rows merge too.
    named = pd.factorize(given)[0] + len(table)
    edges = coo_array((np.ones(len(table)), (identical, named)), shape=(2 * len(table),) * 2)
    return pd.factorize(connected_components(edges, directed=False)[1][identical])[0]


def digest_of(table: pd.DataFrame) -> str:
    """A digest of names and values, which does not depend on how a file spelled them."""
    digest = sha256(repr(table.shape).encode())
    for name, column in table.items():
        digest.update(repr(str(name)).encode())
        if column.dtype.kind in "iuf":
            numbers = column.to_numpy(dtype="<f8") + 0.0
            digest.update(np.where(np.isnan(numbers), np.nan, numbers).tobytes())
        else:
            digest.update(repr(column.to_numpy(dtype=object, na_value=None).tolist()).encode())
    return digest.hexdigest()
