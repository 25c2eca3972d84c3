"""The values of C and gamma to try when none are given."""

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.gaussian_process.kernels import Kernel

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
        gammas = _gammas(features, problem.kernel, widths)
    return problem.search.C or tuple(Cs), gammas


def _gammas(features: Floats, kernel: str | Kernel, widths: np.ndarray) -> tuple[Gamma, ...]:
    """`widths` in units of what gamma multiplies in this kernel."""
    if not takes_gamma(kernel):
        return ("scale",)
    # Unlike SVC's "scale", this unit ignores the columns' means, which in projections differ by
    # more than the rows do.
    unit, metric = features.var(axis=0).sum(), "sqeuclidean"
    if unit < _LEAST_DISTANCE:
        return (1.0,)
    if kernel == "laplacian":
        unit, metric = features.std(axis=0).sum(), "cityblock"
    if kernel in ("poly", "polynomial", "sigmoid"):
        unit, usable = np.square(features).sum(axis=1).mean(), widths <= 2
    else:
        distances = squareform(pdist(features[:: -(-len(features) // _SAMPLE_ROWS)], metric))
        nearest = np.median(np.where(distances < _LEAST_DISTANCE, np.inf, distances).min(axis=1))
        usable = (widths <= 1) | (widths / unit * nearest <= _STEEPEST_EXPONENT)
    return tuple(float(f"{width / unit:.2g}") for width in widths[usable])
