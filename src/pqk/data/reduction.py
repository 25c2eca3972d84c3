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
    """The centred row's coordinates along `axes`, which are columns, as in PCA."""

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
    def _closeness(self) -> tuple[Linear, Floats]:
        """An affine map of a row that is largest at its nearest anchor."""
        centre = self.anchors.mean(axis=0)
        centred = self.anchors - centre
        half_norms = (centred**2).sum(axis=1) / 2
        # A matrix product rounds differently from batch to batch. A handicap just above that
        # rounding gives every tie to the first anchor.
        handicap = 1e-13 * half_norms.max() * np.arange(len(centred))
        return Linear(centre, np.ascontiguousarray(centred.T)), half_norms + handicap

    def reduce(self, rows: Floats) -> Floats:
        step = max(1, _DISTANCES_AT_ONCE // len(self.anchors))
        placed = np.empty((len(rows), self.positions.shape[1]))
        for start in range(0, len(rows), step):
            placed[start : start + step] = self._place(rows[start : start + step])
        return placed

    def _place(self, rows: Floats) -> Floats:
        products, offsets = self._closeness
        closeness = products.reduce(rows)
        closeness -= offsets
        nearest = np.empty((len(rows), self.neighbours), dtype=np.intp)
        for rank in range(self.neighbours):
            nearest[:, rank] = closeness.argmax(axis=1)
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
