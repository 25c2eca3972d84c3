"""The final models, made of scikit-learn's own classes only, so that they save without pickle."""

from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from pqk.arrays import Floats
from pqk.learn.kernels import Gamma, gamma_value, is_gaussian, make_kernel
from pqk.learn.problem import Problem


def exact_model(features: Floats, problem: Problem, C: float, gamma: Gamma) -> Any:
    """The unfitted model of one cell of the grid, for training on `features`."""
    value = gamma_value(gamma, features)
    kernel = "rbf" if is_gaussian(problem.kernel) else make_kernel(problem.kernel, value, features)
    if problem.classes is not None:
        return SVC(C=C, kernel=kernel, gamma=gamma, class_weight=problem.class_weight)
    if problem.search.regressor == "svr":
        regressor = SVR(C=C, kernel=kernel, gamma=gamma, epsilon=problem.search.epsilon)
    else:
        regressor = KernelRidge(alpha=1 / C, kernel=kernel, gamma=value)
    # With the target standardised, the same C and epsilon suit any unit.
    return TransformedTargetRegressor(regressor, transformer=StandardScaler(), check_inverse=False)
