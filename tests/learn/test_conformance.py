from sklearn.utils.estimator_checks import parametrize_with_checks

from pqk import ProjectedKernelClassifier, ProjectedKernelRegressor, QuantumProjector, SVCSearchCV


@parametrize_with_checks(
    [QuantumProjector(), SVCSearchCV(), ProjectedKernelClassifier(), ProjectedKernelRegressor()]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
