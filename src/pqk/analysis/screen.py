"""Huang's screen: can any labels favour the quantum kernel over a suite of classical ones?"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances
from threadpoolctl import threadpool_limits

from pqk.analysis.geometry import KernelPair
from pqk.analysis.plain import plain
from pqk.analysis.sampling import describe_sample, sample_positions
from pqk.analysis.spectrum import Spectrum
from pqk.arrays import Floats, distinct_rows

MOST_ROWS = 300
GAMMA_FACTORS = (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64)
RIDGES = (1e-5, 1e-4, 1e-3, 0.01, 0.025, 0.05, 0.1)
MOST_TRAINING_G = 0.045
# Where g is read as "of the order of sqrt(N)": a rule of thumb, which engineered labels pass.
LARGE_SHARE = 1 / 3


@dataclass(frozen=True)
class Screen:
    """The least g over the suite, with the kernel and ridge that gave it; None if none qualify."""

    g: float | None
    kernel: str | None
    ridge: float | None
    rows: int
    distinct_rows: int

    def __str__(self) -> str:
        sample = describe_sample(self.rows, self.distinct_rows, "distinct rows")
        if self.g is None:
            return (
                f"On {sample}, no classical kernel of the suite can fit whatever the quantum "
                f"kernel can (training bound under {MOST_TRAINING_G}), so the screen gives no g "
                "and rules nothing out."
            )
        return (
            f"Without labels, on {sample}, the nearest classical kernel of the suite "
            f"({self.kernel}) is at g = {self.g:.2f} against √N = {sqrt(self.rows):.1f}, "
            f"{room_for_advantage(self.g, self.rows)}."
        )

    def as_dict(self) -> dict[str, Any]:
        return plain(self)


def room_for_advantage(g: float, rows: int) -> str:
    if g >= LARGE_SHARE * sqrt(rows):
        return "so some labels could favour the quantum kernel"
    return "which leaves little room for a quantum advantage"


def screen(
    features: Floats, projections: Floats, gamma: float | None = None, seed: int = 0
) -> Screen:
    """Minimise g over linear and RBF kernels on `features`; no labels or tuning are needed.

    The quantum kernel is the RBF of `projections`, at scikit-learn's "scale" unless `gamma` is set.
    """
    distinct, _ = distinct_rows(features)
    rows = distinct[sample_positions(len(distinct), MOST_ROWS, seed)]
    # On matrices this small, BLAS's threads cost more than they save.
    with threadpool_limits(1, "blas"):
        quantum = Spectrum.of(gaussian_kernel(projections[rows], gamma))
        candidates = list(_qualifying(features[rows], quantum))
    if not candidates:
        return Screen(None, None, None, len(rows), len(distinct))
    return Screen(*min(candidates), len(rows), len(distinct))


def _qualifying(features: Floats, quantum: Spectrum) -> Iterator[tuple[float, str, float]]:
    for name, kernel in _classical_suite(features):
        pair = KernelPair(Spectrum.of(kernel), quantum)
        # A larger ridge lowers g and raises the training bound: the largest that qualifies wins.
        if count := bisect_left(RIDGES, MOST_TRAINING_G, key=pair.training_g):
            yield pair.g(RIDGES[count - 1]), name, RIDGES[count - 1]


def gaussian_kernel(rows: Floats, gamma: float | None = None) -> Floats:
    gamma = _scale_gamma(rows) if gamma is None else gamma
    return np.exp(-gamma * euclidean_distances(rows, squared=True))


def _scale_gamma(rows: Floats) -> float:
    # Below this the variance is rounding error, which "scale" would blow up into a kernel.
    return 1 / (rows.shape[1] * variance) if (variance := rows.var()) > 1e-24 else 1.0


def _classical_suite(features: Floats) -> Iterator[tuple[str, Floats]]:
    yield "linear", features @ features.T
    for factor in GAMMA_FACTORS:
        gamma = factor * _scale_gamma(features)
        yield f"RBF, gamma {gamma:.3g}", gaussian_kernel(features, gamma)
