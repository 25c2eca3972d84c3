"""Projected quantum kernels, from a table to an honest verdict and a served model."""

from typing import TYPE_CHECKING

from pqk.errors import PQKError
from pqk.lazy import lazy_exports

if TYPE_CHECKING:
    from pqk.learn.estimators import ProjectedKernelClassifier, ProjectedKernelRegressor
    from pqk.learn.projector import QuantumProjector
    from pqk.learn.search import SVCSearchCV

__version__ = "0.1.0"
__all__ = [
    "PQKError",
    "ProjectedKernelClassifier",
    "ProjectedKernelRegressor",
    "QuantumProjector",
    "SVCSearchCV",
]

# Loaded on first use, so that `pqk --help` does not wait for Qiskit and scikit-learn.
__getattr__ = lazy_exports(
    __name__,
    {
        "ProjectedKernelClassifier": "learn.estimators",
        "ProjectedKernelRegressor": "learn.estimators",
        "QuantumProjector": "learn.projector",
        "SVCSearchCV": "learn.search",
    },
)
