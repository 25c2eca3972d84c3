"""Narrowing a table to a few features, in ways that place each row from that row alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from pqk.arrays import Floats, distinct_rows
from pqk.data.limits import MOST_TSNE_ROWS
from pqk.errors import PQKError
from pqk.events import progress

_DISTANCES_AT_ONCE = 250_000


@dataclass(frozen=True, eq=False)
class Linear:
    """PCA: the centred row's coordinates along `axes`, which are columns."""

    centre: Floats
    axes: Floats

    def reduce(self, rows: Floats) -> Floats:
        return (rows - self.centre) @ self.axes


@dataclass(frozen=True, eq=False)
class Anchored:
    """t-SNE: an anchor keeps its position; any other row gets its nearest anchors' median."""

    anchors: Floats
    positions: Floats
    neighbours: int

    @cached_property
    def _half_norms(self) -> Floats:
        return (self.anchors**2).sum(axis=1) / 2

    def reduce(self, rows: Floats) -> Floats:
        step = max(1, _DISTANCES_AT_ONCE // len(self.anchors))
        placed = np.empty((len(rows), self.positions.shape[1]))
        for start in range(0, len(rows), step):
            placed[start : start + step] = self._place(rows[start : start + step])
        return placed

    def _place(self, rows: Floats) -> Floats:
        closeness = rows @ self.anchors.T
        closeness -= self._half_norms
        # A matrix product rounds differently from batch to batch, so anchors within rounding of
        # the nearest count as tied, and a tie goes to the first.
        slack = 1e-13 * (self._half_norms.max() + (rows**2).sum(axis=1, keepdims=True))
        nearest = np.empty((len(rows), self.neighbours), dtype=np.intp)
        for rank in range(self.neighbours):
            tied = closeness >= closeness.max(axis=1, keepdims=True) - slack
            nearest[:, rank] = tied.argmax(axis=1)
            closeness[np.arange(len(rows)), nearest[:, rank]] = -np.inf
        is_anchor = (rows == self.anchors[nearest[:, 0]]).all(axis=1)
        nearest[is_anchor] = nearest[is_anchor, :1]
        ordered = np.sort(self.positions[nearest], axis=1)
        return (ordered[:, (self.neighbours - 1) // 2] + ordered[:, self.neighbours // 2]) / 2


def fit_pca(rows: Floats, width: int, seed: int) -> Linear:
    pca = PCA(min(width, len(rows) - 1), random_state=seed).fit(rows)
    return Linear(pca.mean_, np.ascontiguousarray(pca.components_.T))


def fit_tsne(
    rows: Floats, width: int, perplexity: float, iterations: int, neighbours: int, seed: int
) -> Anchored:
    anchors = rows[distinct_rows(rows)[0]]
    if len(anchors) > MOST_TSNE_ROWS:
        raise PQKError(
            f"t-SNE takes at most {MOST_TSNE_ROWS:,} rows, not {len(anchors):,}. "
            "Set preprocessing.reduction=pca."
        )
    if len(anchors) <= max(perplexity, neighbours):
        raise PQKError(
            f"t-SNE has {len(anchors)} distinct rows, too few for preprocessing.perplexity="
            f"{perplexity:g} and preprocessing.neighbours={neighbours}. Set both below that."
        )
    tsne = TSNE(
        width,
        perplexity=perplexity,
        max_iter=iterations,
        init="random",
        angle=0.8,
        random_state=seed,
    )
    # Its sums depend on the number of threads, and t-SNE magnifies the last digit.
    with progress(f"Embedding {len(anchors):,} rows with t-SNE"), threadpool_limits(1, "openmp"):
        positions = tsne.fit_transform(anchors)
    return Anchored(anchors, positions.astype(np.float64), neighbours)
