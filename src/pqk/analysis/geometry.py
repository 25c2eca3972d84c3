"""The geometric difference g and model complexity s of Huang et al., Nat. Commun. 12, 2631.

Throughout, kernels have trace N and R = (K + ridge I)^-1.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from pqk.analysis.spectrum import Spectrum
from pqk.arrays import Floats
from pqk.data.dataset import Task


class KernelPair:
    """A classical and a quantum kernel on the same rows."""

    def __init__(self, classical: Spectrum, quantum: Spectrum) -> None:
        self._classical_values = classical.values
        self._overlap = classical.vectors.T @ quantum.root

    def gap_matrix(self, ridge: float) -> Floats:
        """sqrt(Kq) sqrt(Kc) Rc^2 sqrt(Kc) sqrt(Kq), the matrix inside g."""
        return self._sandwich(np.sqrt(self._classical_values) / (self._classical_values + ridge))

    def g(self, ridge: float) -> float:
        """The paper's g, from the spectral norm."""
        return _root_of_norm(self.gap_matrix(ridge))

    def tutorial_g(self, ridge: float) -> float:
        """The g of IBM's tutorial, which takes the largest row sum for the norm."""
        return float(np.sqrt(np.linalg.norm(self.gap_matrix(ridge), ord=np.inf)))

    def training_g(self, ridge: float) -> float:
        """ridge sqrt(|sqrt(Kq) Rc^2 sqrt(Kq)|), which bounds the classical training error."""
        return _root_of_norm(self._sandwich(ridge / (self._classical_values + ridge)))

    def _sandwich(self, scales: Floats) -> Floats:
        half = scales[:, None] * self._overlap
        return half.T @ half


def _root_of_norm(matrix: Floats) -> float:
    return float(np.sqrt(max(eigh(matrix, eigvals_only=True, driver="evd")[-1], 0)))


def model_complexity(kernel: Spectrum, targets: Floats, ridge: float) -> float:
    """s = ridge sqrt(y' R^2 y / N) + sqrt(y' R K R y / N), averaged over the columns y."""
    solved = (kernel.vectors.T @ targets) / (kernel.values + ridge)[:, None]
    squares = solved**2 / len(targets)
    return float(np.mean(ridge * np.sqrt(squares.sum(axis=0)) + np.sqrt(kernel.values @ squares)))


def coded_targets(values: NDArray, target: NDArray, task: Task) -> Floats:
    """`values` as columns of +1 and -1, one a class of `target`, or standardised as `target` is."""
    if task == "regression":
        return ((values - target.mean()) / (target.std() or 1.0))[:, None]
    return np.where(values[:, None] == np.unique(target), 1.0, -1.0)


def target_alignment(kernel: Floats, targets: Floats) -> float:
    """The cosine between the centred kernel and the centred y y' (Cortes et al., JMLR 13)."""
    centred = kernel - kernel.mean(axis=0) - kernel.mean(axis=1)[:, None] + kernel.mean()
    labels = targets - targets.mean(axis=0)
    size, label_size = np.linalg.norm(centred), np.linalg.norm(labels.T @ labels)
    # What is left of a constant kernel after centring is rounding error.
    if size <= 1e-12 * np.linalg.norm(kernel) or not label_size:
        return 0.0
    return float(np.sum(labels * (centred @ labels)) / (size * label_size))
