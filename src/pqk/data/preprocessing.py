"""From a raw table to the features that the circuit and the classical baseline both see."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.preprocessing import MinMaxScaler

from pqk.arrays import Floats
from pqk.data.dataset import Split
from pqk.data.encoders import Coding, TableEncoder, fit_encoder
from pqk.data.reduction import Anchored, Linear, fit_pca, fit_tsne
from pqk.errors import PQKError

_PCA_WIDTH = 8
_TSNE_WIDTH = 2
_WIDEST_TSNE = 3
_FEWEST_TSNE_ITERATIONS = 300


@dataclass(frozen=True)
class Preprocessing:
    """Encode, standardise, reduce, scale. The defaults suit ordinary tables.

    `reduction` applies only to a table wider than `width` (8 for PCA and 2 for t-SNE unless set).
    "tsne_all" embeds test rows too, as sQUlearn's example does, so it leaks and takes no new row.
    `scaling`: "global" divides by the one largest value and "range" stretches each feature, both
    into +-`limit`, where other rows are clipped; "angle" multiplies by `angle`, so that a set bit
    becomes that angle.
    """

    encoder: Coding = "one-hot"
    unknown_categories: Literal["refuse", "ignore"] = "refuse"
    standardise: bool = True
    reduction: Literal["none", "pca", "tsne", "tsne_all"] = "pca"
    width: int | None = None
    perplexity: float = 40.0
    tsne_iterations: int = 1000
    neighbours: int = 3
    scaling: Literal["global", "range", "angle", "none"] = "global"
    limit: float = 1.0
    angle: float = np.pi / 2

    def __post_init__(self) -> None:
        for name in ("width", "perplexity", "neighbours", "limit", "angle"):
            value = getattr(self, name)
            if value is not None and not 0 < value < np.inf:
                raise PQKError(f"preprocessing.{name} is {value}; give a number above 0.")
        if self.tsne_iterations < _FEWEST_TSNE_ITERATIONS:
            raise PQKError(
                f"preprocessing.tsne_iterations is {self.tsne_iterations}; t-SNE needs at least "
                f"{_FEWEST_TSNE_ITERATIONS}."
            )
        if self.reduction.startswith("tsne") and (self.width or 0) > _WIDEST_TSNE:
            raise PQKError(
                f"t-SNE gives at most {_WIDEST_TSNE} features, not preprocessing.width="
                f"{self.width}. Lower it, or set preprocessing.reduction=pca."
            )


@dataclass(frozen=True, eq=False)
class Scaling:
    """`rows * factor + shift`, clipped to +-`limit` if there is one."""

    factor: Floats
    shift: Floats
    limit: float | None

    def scale(self, rows: Floats) -> Floats:
        scaled = rows * self.factor + self.shift
        return scaled if self.limit is None else scaled.clip(-self.limit, self.limit)


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Fitted preprocessing as plain data. A row's features never depend on its batch."""

    encoder: TableEncoder
    reduction: Linear | Anchored | None
    scaling: Scaling
    unreduced_factor: float
    takes_new_rows: bool

    @property
    def reduces(self) -> bool:
        return self.reduction is not None

    @property
    def feature_names(self) -> tuple[str, ...]:
        if self.reduction is None:
            return self.encoder.feature_names
        stem = "PC" if isinstance(self.reduction, Linear) else "t-SNE"
        return tuple(f"{stem} {number + 1}" for number in range(len(self.scaling.factor)))

    def transform(self, table: pd.DataFrame) -> Floats:
        rows = self.encoder.encode(table)
        return self.scaling.scale(rows if self.reduction is None else self.reduction.reduce(rows))

    def unreduced(self, table: pd.DataFrame) -> Floats:
        """All encoded columns, with the total variance of the features, so one grid suits both."""
        if self.reduction is None:
            return self.transform(table)
        return self.encoder.encode(table) * self.unreduced_factor


def fit_preprocessor(settings: Preprocessing, split: Split, seed: int = 0) -> Preprocessor:
    """Fit on the training rows alone, unless the reduction is "tsne_all"."""
    lenient = settings.unknown_categories == "ignore"
    encoder = fit_encoder(split, settings.encoder, settings.standardise, lenient)
    encoded = encoder.encode(split.train.table)
    if not np.ptp(encoded, axis=0).any():
        raise PQKError("All training rows have the same features, so nothing can be learned.")
    reduction = _fit_reduction(settings, split, encoder, encoded, seed)
    reduced = encoded if reduction is None else reduction.reduce(encoded)
    scaling = _fit_scaling(settings, reduced)
    variance_ratio = scaling.scale(reduced).var(axis=0).sum() / encoded.var(axis=0).sum()
    leaks = settings.reduction == "tsne_all" and reduction is not None
    return Preprocessor(encoder, reduction, scaling, float(np.sqrt(variance_ratio)), not leaks)


def _fit_reduction(
    settings: Preprocessing, split: Split, encoder: TableEncoder, encoded: Floats, seed: int
) -> Linear | Anchored | None:
    width = settings.width or (_PCA_WIDTH if settings.reduction == "pca" else _TSNE_WIDTH)
    if settings.reduction == "none" or encoded.shape[1] <= width:
        return None
    if settings.reduction == "pca":
        return fit_pca(encoded, width, seed)
    if settings.reduction == "tsne_all":
        encoded = encoder.encode(pd.concat([part.table for part in split.parts]).sort_index())
    return fit_tsne(
        encoded, width, settings.perplexity, settings.tsne_iterations, settings.neighbours, seed
    )


def _fit_scaling(settings: Preprocessing, rows: Floats) -> Scaling:
    ones, zeros, limit = np.ones(rows.shape[1]), np.zeros(rows.shape[1]), settings.limit
    if settings.scaling == "range":
        scaler = MinMaxScaler((-limit, limit)).fit(rows)
        return Scaling(scaler.scale_, scaler.min_, limit)
    if settings.scaling == "global":
        return Scaling(ones * limit / np.abs(rows).max(), zeros, limit)
    return Scaling(ones * settings.angle if settings.scaling == "angle" else ones, zeros, None)
