"""A circuit, an outer kernel and their tuning, as one scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.gaussian_process.kernels import Kernel
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from pqk.arrays import Floats
from pqk.backends.protocol import Backend
from pqk.circuits import ChebyshevMap, FeatureMap
from pqk.circuits.encoding import Selection
from pqk.data.dataset import Task
from pqk.errors import PQKError
from pqk.learn.alignment import Alignment
from pqk.learn.circuit_search import CircuitSearch, search_circuits
from pqk.learn.kernels import takes_gamma
from pqk.learn.problem import Problem, Regressor, Search, pose
from pqk.learn.projector import QuantumProjector
from pqk.learn.scores import in_batches
from pqk.learn.validation import as_candidates, checked_folds, checked_rows, checked_target


# A dataclass writes the constructor that scikit-learn asks for, once for both estimators.
@dataclass(eq=False, repr=False)
class _ProjectedKernelModel(BaseEstimator):
    circuit: FeatureMap | QuantumCircuit | None = None
    _: KW_ONLY
    C: ArrayLike | None = None
    gamma: ArrayLike | None = None
    bandwidth: ArrayLike | None = None
    depth: ArrayLike | None = None
    kernel: str | Kernel = "gaussian"
    cv: Any = None
    scoring: Any = None
    alignment: Alignment | None = None
    features: Selection | None = None
    weights: Selection | Mapping[Parameter | str, float] | None = None
    weight_values: ArrayLike | None = None
    measurement: str = "XYZ"
    qubits: Sequence[int] | None = None
    correlators: Sequence[str] = ()
    backend: Backend | None = None
    most_exact_rows: int = Search.most_exact_rows
    components: int = Search.components
    random_state: Any = 0

    _task: ClassVar[Task]

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Tune and fit. Rows that share a value in `groups` stay in one fold."""
        rows = checked_rows(self, X, reset=True)
        circuits = self._circuit_search()
        problem = self._pose(rows, checked_target(y, len(rows), self._task), groups, circuits)
        # A given circuit takes the columns as its angles. The default one cannot know their units.
        scaler = StandardScaler().set_output(transform="default") if self.circuit is None else None
        inputs = rows if scaler is None else scaler.fit_transform(rows)
        chosen = search_circuits(self._projector(problem.seed), inputs, problem, circuits)
        self.scaler_, self.projector_, self.tuned_ = scaler, chosen.projector, chosen.tuned
        self.estimator_ = chosen.tuned.estimator
        self.trials_, self.alignment_curve_ = chosen.trials, chosen.alignment_curve
        self.best_score_ = chosen.tuned.cv_score
        self.best_params_ = {
            "C": chosen.tuned.C,
            "gamma": chosen.tuned.gamma,
            "bandwidth": chosen.trial.bandwidth,
            "depth": chosen.trial.depth,
        }
        self._remember(problem)
        return self

    def project(self, X: ArrayLike) -> Floats:
        """The projections that the outer kernel sees."""
        check_is_fitted(self, "tuned_")
        rows = checked_rows(self, X, reset=False)
        inputs = rows if self.scaler_ is None else self.scaler_.transform(rows)
        return self.projector_.project(inputs).values

    def kernel_matrix(self, X: ArrayLike, Y: ArrayLike | None = None) -> Floats:
        """The tuned kernel between the rows of X and those of Y, or of X itself."""
        projections = self.project(X)
        return self.tuned_.kernel(projections, None if Y is None else self.project(Y))

    def predict(self, X: ArrayLike) -> np.ndarray:
        projections = self.project(X)
        return self.tuned_.predict(projections)

    def _search(self) -> Search:
        return Search(
            C=as_candidates(self.C),
            gamma=as_candidates(self.gamma),
            most_exact_rows=self.most_exact_rows,
            components=self.components,
        )

    def _circuit_search(self) -> CircuitSearch:
        bandwidths, depths = as_candidates(self.bandwidth), as_candidates(self.depth)
        if () in (bandwidths, depths):
            raise PQKError("A list of bandwidths or depths is empty; give at least one value.")
        if not isinstance(self.alignment, Alignment | None):
            raise PQKError(
                f"alignment is {self.alignment!r}; give one such as Alignment(steps=50)."
            )
        simulated = self.backend is None or self.backend.simulated
        if not simulated and max(len(bandwidths or ()), len(depths or ())) > 1:
            raise PQKError("Bandwidth and depth are tuned on simulators only; give one of each.")
        if bandwidths is None and self.circuit is not None:
            bandwidths = ()
        return CircuitSearch(bandwidths, depths or (), self.alignment or Alignment())

    def _pose(
        self, rows: Floats, target: np.ndarray, groups: ArrayLike | None, circuits: CircuitSearch
    ) -> Problem:
        search = self._search()
        gammas = search.gamma if takes_gamma(self.kernel) else ()
        lists = (search.C, gammas, circuits.bandwidth, circuits.depth)
        validates = search.probabilities or any(each is None or len(each) > 1 for each in lists)
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        return pose(
            target,
            self._task,
            search,
            seed=int(seed),
            folds=checked_folds(self.cv, rows, target, self._task, groups) if validates else [],
            scorer=self.scoring,
            kernel=self.kernel,
            class_weight=getattr(self, "class_weight", None) or "none",
        )

    def _projector(self, seed: int) -> QuantumProjector:
        return QuantumProjector(
            ChebyshevMap(nonlinearity="arctan") if self.circuit is None else self.circuit,
            features=self.features,
            weights=self.weights,
            weight_values=self.weight_values,
            measurement=self.measurement,
            qubits=self.qubits,
            correlators=self.correlators,
            backend=self.backend,
            random_state=seed,
        )

    def _remember(self, problem: Problem) -> None:
        """Keep what predictions need to know of the target."""


_SHARED_DOC = """

    Each of `C`, `gamma`, `bandwidth` and `depth` is a value or a list to choose from. Rows are
    projected once for each bandwidth and depth. With one candidate, nothing is cross-validated.

    Parameters
    ----------
    circuit : a map from `pqk.circuits`, or a parameterised `QuantumCircuit`
        A given circuit takes the columns as they are. The default is a Chebyshev map, sized at
        fit, on standardised columns.
    C, gamma
        By default, a small grid that is sized to the table.
    bandwidth
        Multiplies every feature. By default 1, or 1, 0.5 and 0.25 for the default circuit.
    depth
        A built-in map's reps, layers or steps.
    kernel : str or a kernel from `sklearn.gaussian_process.kernels`
        "gaussian", "matern", "rational_quadratic", "periodic", "dot_product", or a name from
        scikit-learn's `pairwise_kernels`. A kernel object is used as it is, without gamma.
    cv, scoring
        As in `GridSearchCV`; `scoring` is a name or comes from `make_scorer`. By default five
        folds, or as many as the classes allow, and balanced accuracy or R2.
    alignment : Alignment
        Trains the circuit's weights before they are used.
    features, weights, weight_values, measurement, qubits, correlators, backend, random_state
        As in `QuantumProjector`.
    most_exact_rows, components : int
        Larger tables get a ridge model on a Nystroem approximation of this many components.
{own}
    Attributes
    ----------
    best_params_, best_score_
        The score is NaN if nothing was cross-validated.
    projector_, estimator_
        The fitted `QuantumProjector`, and scikit-learn's model on its projections.
    tuned_, trials_, alignment_curve_
        The scores of each C and gamma, of each circuit setting, and of each alignment step.
    """


@dataclass(eq=False, repr=False, kw_only=True)
class ProjectedKernelClassifier(ClassifierMixin, _ProjectedKernelModel):
    __doc__ = "A support vector classifier on a projected quantum kernel." + _SHARED_DOC.format(
        own="""    class_weight : "auto", "balanced", None or a mapping from labels to weights
        "auto" balances the classes if the largest has 1.5 times the rows of the smallest.
    probabilities : bool
        Calibrate `predict_proba` on held-out folds. Predictions then follow the probabilities,
        multiplied by the class weights.
"""
    )

    class_weight: str | Mapping[Any, float] | None = "auto"
    probabilities: bool = False

    _task = "classification"

    def predict(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "tuned_")
        if self.tuned_.calibrated is None:
            return super().predict(X)
        return self.classes_[self._weighted_odds(X).argmax(axis=1)]

    def decision_function(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "tuned_")
        if self.tuned_.calibrated is None:
            return in_batches(self.estimator_.decision_function, self.project(X))
        odds = self._weighted_odds(X)
        return odds[:, 1] - odds[:, 0] if len(self.classes_) == 2 else odds

    @available_if(lambda self: self.probabilities)
    def predict_proba(self, X: ArrayLike) -> Floats:
        projections = self.project(X)
        if self.tuned_.calibrated is None:
            raise PQKError("The model was fitted without probabilities; fit it again.")
        return in_batches(self.tuned_.calibrated.predict_proba, projections)

    def _weighted_odds(self, X: ArrayLike) -> Floats:
        assert self.tuned_.calibrated is not None
        chances = in_batches(self.tuned_.calibrated.predict_proba, self.project(X))
        return np.log(np.maximum(chances * self.class_weight_, np.finfo(float).tiny))

    def _search(self) -> Search:
        return replace(super()._search(), probabilities=self.probabilities)

    def _remember(self, problem: Problem) -> None:
        assert problem.classes is not None
        self.classes_, self.class_weight_ = problem.classes, problem.class_weights()


@dataclass(eq=False, repr=False, kw_only=True)
class ProjectedKernelRegressor(RegressorMixin, _ProjectedKernelModel):
    __doc__ = "Regression on a projected quantum kernel." + _SHARED_DOC.format(
        own="""    regressor : "svr" or "kernel_ridge"
        Kernel ridge takes alpha = 1 / C. Both standardise the target, so its unit does not matter.
    epsilon : float
        The half-width of SVR's tube, in standard deviations of the target.
"""
    )

    regressor: Regressor = "svr"
    epsilon: float = Search.epsilon

    _task = "regression"

    def _search(self) -> Search:
        return replace(super()._search(), regressor=self.regressor, epsilon=self.epsilon)
