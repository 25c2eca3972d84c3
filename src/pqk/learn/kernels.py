"""The classical kernel that is applied to projections, or to the baseline's features."""

from functools import cached_property
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist, squareform
from sklearn.gaussian_process.kernels import (
    DotProduct,
    ExpSineSquared,
    Kernel,
    Matern,
    PairwiseKernel,
    RationalQuadratic,
)

from pqk.arrays import Floats
from pqk.errors import PQKError, suggestion

KernelName = Literal[
    "gaussian",
    "matern",
    "rational_quadratic",
    "periodic",
    "dot_product",
    # scikit-learn's names
    "rbf",
    "laplacian",
    "poly",
    "polynomial",
    "sigmoid",
    "linear",
    "cosine",
]
Gamma = float | Literal["scale", "auto"]
# Single precision, as in LIBSVM, whose answers the search has to match.
Gram = NDArray[np.float32]

_WITHOUT_GAMMA = ("dot_product", "linear", "cosine")
_BLOCK_ENTRIES = 1 << 18
_MOST_KEPT_ROWS = 4096
_MOST_PLAIN_WORK = 100_000_000
# Smaller values would be subnormal in single precision, which many processors handle slowly.
_LEAST_EXPONENT = -80.0


def check_kernel(kernel: object) -> None:
    names = get_args(KernelName)
    if not isinstance(kernel, Kernel) and kernel not in names:
        raise PQKError(
            f"The kernel is {kernel!r}; choose from {', '.join(names)}, or give an object from "
            f"sklearn.gaussian_process.kernels.{suggestion(str(kernel), names)}"
        )


def is_gaussian(kernel: str | Kernel) -> bool:
    return isinstance(kernel, str) and kernel in ("gaussian", "rbf")


def takes_gamma(kernel: str | Kernel) -> bool:
    return isinstance(kernel, str) and kernel not in _WITHOUT_GAMMA


def gamma_value(gamma: Gamma, features: Floats) -> float:
    """The number that SVC reads `gamma` as."""
    if not isinstance(gamma, str):
        return float(gamma)
    if gamma == "auto":
        return 1 / features.shape[1]
    variance = float(features.var())
    return 1 / (features.shape[1] * variance) if variance else 1.0


def make_kernel(kernel: str | Kernel, gamma: float, features: Floats) -> Kernel:
    """The kernel whose width matches that of exp(-gamma d^2). An object is used as it is."""
    length = (2 * gamma) ** -0.5
    match kernel:
        case Kernel():
            return kernel
        case "matern":
            return Matern(length, nu=1.5)
        case "rational_quadratic":
            return RationalQuadratic(length, alpha=1.0)
        case "periodic":
            # Distances reach half a period at most, so far rows are never taken for near ones.
            period = 4 * float(np.linalg.norm(features - features.mean(axis=0), axis=1).max()) or 1
            return ExpSineSquared(2 * np.pi * length / period, period)
        case "dot_product":
            return DotProduct(sigma_0=1.0)
        case _:
            return PairwiseKernel(gamma, metric="rbf" if is_gaussian(kernel) else kernel)


class Grams:
    """One table's kernel matrix at any gamma. Small tables keep their distances."""

    def __init__(self, kernel: str | Kernel, features: Floats) -> None:
        self._kernel = kernel
        self._features = features

    def at(self, gamma: float) -> Gram:
        n = len(self._features)
        gram = np.empty((n, n), dtype=np.float32)
        size = max(1, _BLOCK_ENTRIES // n)
        blocks = [slice(start, start + size) for start in range(0, n, size)]
        if is_gaussian(self._kernel):
            for rows in blocks:
                distances = self._kept[rows] if n <= _MOST_KEPT_ROWS else self._distances(rows)
                exponents = distances * -gamma
                np.maximum(exponents, _LEAST_EXPONENT, out=exponents)
                gram[rows] = np.exp(exponents, out=exponents)
            return gram
        kernel = make_kernel(self._kernel, gamma, self._features)
        for rows in blocks:
            gram[rows] = kernel(self._features[rows], self._features)
        if not np.isfinite(gram).all():
            raise PQKError(f"The kernel {kernel} is not finite on these rows. Scale the features.")
        return gram

    @cached_property
    def _centred(self) -> tuple[Floats, Floats]:
        centred = self._features - self._features.mean(axis=0)
        return centred, np.einsum("ij,ij->i", centred, centred)

    @cached_property
    def _kept(self) -> Floats:
        # BLAS takes longer to wake its threads than a small table takes without it.
        if len(self._features) * self._features.size <= _MOST_PLAIN_WORK:
            return squareform(pdist(self._features, "sqeuclidean"))
        return self._distances(slice(None))

    def _distances(self, rows: slice) -> Floats:
        centred, squares = self._centred
        distances = (-2 * centred[rows]) @ centred.T
        distances += squares[rows, None]
        distances += squares
        return np.maximum(distances, 0, out=distances)
