"""Projected quantum kernels, from a table to an honest verdict and a served model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pqk.errors import PQKError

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
_HOMES = {
    "ProjectedKernelClassifier": "pqk.learn.estimators",
    "ProjectedKernelRegressor": "pqk.learn.estimators",
    "QuantumProjector": "pqk.learn.projector",
    "SVCSearchCV": "pqk.learn.search",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pqk' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
