"""The values of C and gamma to try when none are given."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from pqk.arrays import Floats
from pqk.learn.kernels import Gamma, takes_gamma
from pqk.learn.problem import Problem

SMALL_TABLE_ROWS = 2_000
_SAMPLE_ROWS = 300
# Below this squared distance, rows differ by rounding errors only.
_LEAST_DISTANCE = 1e-12
# A kernel under exp(-4) between nearest neighbours is the identity, whose predictions are ties.
_STEEPEST_EXPONENT = 4.0


def candidates(features: Floats, problem: Problem) -> tuple[tuple[float, ...], tuple[Gamma, ...]]:
    """The given values, or a grid that thins as the table grows."""
    if problem.approximate:
        Cs, widths = [0.1, 1.0, 10.0, 100.0, 1000.0], 4.0 ** np.arange(-2, 4)
    elif len(features) > SMALL_TABLE_ROWS:
        Cs, widths = [0.1, 1.0, 10.0, 100.0], 4.0 ** np.arange(-2, 4)
    else:
        Cs, widths = [0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0], 2.0 ** np.arange(-6, 7)
    gammas = problem.search.gamma
    if gammas is None:
        gammas = _gammas(features, widths) if takes_gamma(problem.kernel) else ("scale",)
    return problem.search.C or tuple(Cs), gammas


def _gammas(features: Floats, widths: Floats) -> tuple[float, ...]:
    # Unlike SVC's "scale", this unit ignores the columns' means, which in projections differ by
    # more than the rows do.
    variance = float(features.var(axis=0).sum())
    if variance < _LEAST_DISTANCE:
        return (1.0,)
    sample = features[:: -(-len(features) // _SAMPLE_ROWS)]
    distances = squareform(pdist(sample, "sqeuclidean"))
    nearest = np.median(np.where(distances < _LEAST_DISTANCE, np.inf, distances).min(axis=1))
    usable = widths[(widths <= 1) | (widths / variance * nearest <= _STEEPEST_EXPONENT)]
    return tuple(float(f"{width / variance:.2g}") for width in usable)
