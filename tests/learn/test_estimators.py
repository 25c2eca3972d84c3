import pickle

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import Pauli, Statevector
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine, make_classification, make_friedman1, make_moons
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics import recall_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from pqk import PQKError, ProjectedKernelClassifier, ProjectedKernelRegressor
from pqk.circuits import ChebyshevMap, ZZMap
from pqk.learn.alignment import Alignment
from tests.learn.spies import spy_backend

both = pytest.mark.parametrize("Model", [ProjectedKernelClassifier, ProjectedKernelRegressor])


def moons(seed=0):
    X, y = make_moons(80, noise=0.1, random_state=seed)
    return MinMaxScaler((-0.9, 0.9)).fit_transform(X), y


def plain_circuit():
    circuit, x = QuantumCircuit(2), ParameterVector("x", 2)
    circuit.ry(x[0], 0)
    circuit.rx(x[1], 1)
    circuit.cx(0, 1)
    return circuit


def qiskit_projections(circuit, X):
    states = [Statevector(circuit.assign_parameters(row)) for row in X]
    paulis = [(Pauli(letter), [qubit]) for letter in "XYZ" for qubit in range(2)]
    return np.array([[state.expectation_value(*p).real for p in paulis] for state in states])


def test_a_circuit_without_weights_gives_qiskits_projections_under_scikit_learns_svc():
    (X, y), (new, _) = moons(), moons(1)
    model = ProjectedKernelClassifier(plain_circuit(), C=3, gamma=0.7, bandwidth=2).fit(X, y)
    seen, unseen = (qiskit_projections(plain_circuit(), 2 * rows) for rows in (X, new))
    expected = SVC(C=3, gamma=0.7).fit(seen, y).decision_function(unseen)
    np.testing.assert_allclose(model.decision_function(new), expected, atol=1e-6)
    kernel = rbf_kernel(unseen, seen, gamma=0.7)
    np.testing.assert_allclose(model.kernel_matrix(new, X), kernel, atol=1e-9)


def test_defaults_suit_unscaled_tables():
    X, y = load_wine(return_X_y=True)
    assert cross_val_score(ProjectedKernelClassifier(), X, y, cv=2).mean() > 0.9
    X, y = make_friedman1(240, 5, noise=0.5, random_state=0)
    for regressor in ("svr", "kernel_ridge"):
        model = ProjectedKernelRegressor(regressor=regressor).fit(1e3 * X[:160], 1e5 * y[:160])
        assert model.score(1e3 * X[160:], 1e5 * y[160:]) > 0.85


@both
def test_a_second_table_of_the_same_shape_gets_its_own_projections(Model):
    reused = Model(ZZMap(), C=1, gamma=1).fit(*moons(0))
    reused.predict(moons(0)[0])
    X, y = moons(1)
    expected = qiskit_projections(ZZMap().build(2), X)
    np.testing.assert_allclose(reused.project(X), expected, atol=1e-9)
    np.testing.assert_array_equal(reused.fit(X, y).predict(X), clone(reused).fit(X, y).predict(X))


@both
def test_a_prediction_does_not_depend_on_its_batch(Model):
    X, y = moons()
    model = Model(C=1, gamma="scale").fit(X, y)
    output = getattr(model, "decision_function", model.predict)
    alone = np.concatenate([output(row[None]) for row in X[:10]])
    np.testing.assert_allclose(output(np.vstack([X[:10], 50 * X]))[:10], alone, atol=1e-12)


def test_a_row_outside_the_training_range_is_scored_or_refused_but_never_nan():
    X, y = moons()
    far = np.array([[5.0, -1e12]])
    assert np.isfinite(ProjectedKernelClassifier().fit(X, y).decision_function(far)).all()
    with pytest.raises(PQKError, match=r"(?i)row 0"):
        ProjectedKernelClassifier(ChebyshevMap(), C=1, gamma=1).fit(X, y).predict(far)


@pytest.mark.parametrize("labels", [[-1, 1], ["no", "yes"], [False, True], ["z", "a"]])
def test_labels_of_any_spelling_train_alike(labels):
    X, y = moons()
    model = ProjectedKernelClassifier(alignment=Alignment(steps=2), bandwidth=1)
    expected = np.array(labels)[clone(model).fit(X, y).predict(moons(1)[0])]
    np.testing.assert_array_equal(model.fit(X, np.array(labels)[y]).predict(moons(1)[0]), expected)


@both
def test_a_reloaded_model_is_still_fitted(Model):
    X, y = moons()
    model = Model(plain_circuit(), kernel="matern").fit(X, y)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


@both
def test_nested_parameters_reach_the_circuit_in_a_parallel_grid_search(Model):
    X, y = moons()
    pipeline = make_pipeline(MinMaxScaler(), Model(ZZMap(), C=1, gamma=1))
    grid = {f"{Model.__name__.lower()}__circuit__reps": [1, 3]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(X, y)
    expected = [
        cross_val_score(pipeline.set_params(**params), X, y, cv=2).mean()
        for params in search.cv_results_["params"]
    ]
    assert list(search.cv_results_["mean_test_score"]) == pytest.approx(expected)
    assert expected[0] != expected[1]


def test_rows_are_projected_once_a_circuit_setting_and_the_best_is_kept():
    X, y = moons()
    (backend, requests), circuit = spy_backend(simulated=True), ZZMap()
    model = ProjectedKernelClassifier(circuit, bandwidth=[30, 0.3], depth=[1, 3], backend=backend)
    model.fit(X, y)
    assert requests == [80] * 4
    assert (circuit.reps, model.best_params_["bandwidth"]) == (2, 0.3)
    assert model.best_score_ == max(trial.cv_score for trial in model.trials_)
    again = ProjectedKernelClassifier(ZZMap(), **model.best_params_).fit(X, y)
    np.testing.assert_array_equal(again.decision_function(X), model.decision_function(X))


def test_one_candidate_needs_no_folds():
    model = ProjectedKernelClassifier(ZZMap(), C=10, gamma=1).fit([[0.1, 0], [0.9, 1]], ["a", "b"])
    assert np.isnan(model.best_score_)
    assert list(model.predict([[0.9, 1], [0.1, 0]])) == ["b", "a"]


def test_a_kernel_object_is_used_as_it_is():
    X, y = moons()
    model = ProjectedKernelClassifier(ZZMap(), kernel=Matern(0.7, nu=2.5), bandwidth=0.5).fit(X, y)
    kernel = Matern(0.7, nu=2.5)(model.project(X))
    np.testing.assert_allclose(model.kernel_matrix(X), kernel)
    expected = SVC(C=model.best_params_["C"], kernel="precomputed").fit(kernel, y)
    np.testing.assert_allclose(model.decision_function(X), expected.decision_function(kernel))


@pytest.mark.parametrize("cv", [None, ShuffleSplit(3, test_size=0.4, random_state=0)])
def test_probabilities_come_on_request_and_agree_with_predictions(cv):
    X, y = load_iris(return_X_y=True)
    assert not hasattr(ProjectedKernelClassifier(), "predict_proba")
    model = ProjectedKernelClassifier(C=10, gamma=1, probabilities=True, cv=cv).fit(X, y)
    chances = model.predict_proba(X)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    np.testing.assert_array_equal(chances.argmax(axis=1), model.predict(X))
    assert chances[np.arange(150), y].mean() > 0.8


@pytest.mark.parametrize("probabilities", [False, True])
def test_a_rare_class_is_predicted_by_default(probabilities):
    X, y = make_classification(2500, 4, weights=[0.93], class_sep=0.6, random_state=1)
    model = ProjectedKernelClassifier(bandwidth=0.5, probabilities=probabilities)
    assert recall_score(y[500:], model.fit(X[:500], y[:500]).predict(X[500:])) > 0.55


def test_alignment_trains_the_weights_that_the_model_uses():
    X, y = moons()
    drawn = ProjectedKernelClassifier(ChebyshevMap(), C=1, gamma=1).fit(X, y)
    trained = clone(drawn).set_params(alignment=Alignment(steps=20)).fit(X, y)
    assert trained.alignment_curve_[-1] > trained.alignment_curve_[0]
    weights = trained.projector_.encoding_.weight_values
    again = clone(drawn).set_params(weight_values=weights).fit(X, y)
    np.testing.assert_array_equal(again.project(X), trained.project(X))
    assert not np.allclose(drawn.project(X), trained.project(X))


@pytest.mark.parametrize(
    ("options", "target", "message"),
    [
        ({}, [1] * 80, "one class"),
        ({"C": 1, "gamma": 1}, [1] * 80, "one class"),
        ({}, [0] * 79 + [1], "Class 1 has 1 of the 80 rows"),
        ({"cv": 5}, [0] * 77 + [1] * 3, "too few for 5 folds"),
        ({}, [0, 1] * 39 + [np.nan, 1], "row 78"),
        ({}, ["a", "b"] * 39 + ["a", None], "row 79"),
        ({}, [0, 1] * 10, "80 rows but y has 20"),
        ({}, np.linspace(0, 1, 80), "continuous"),
        ({"bandwidth": [0.5, 1]}, [0, 1] * 40, "simulators only"),
        ({"bandwidth": []}, [0, 1] * 40, "empty"),
        ({"depth": 0}, [0, 1] * 40, "Each depth"),
        ({"circuit": plain_circuit(), "depth": 2}, [0, 1] * 40, "built-in map"),
        ({"kernel": "gausian"}, [0, 1] * 40, "Did you mean 'gaussian'"),
        ({"scoring": lambda model, X, y: 0}, [0, 1] * 40, "make_scorer"),
        ({"alignment": 50}, [0, 1] * 40, "Alignment"),
    ],
)
def test_bad_input_is_refused_before_anything_is_measured(options, target, message):
    backend, requests = spy_backend(simulated=False)
    with pytest.raises(PQKError, match=message):
        ProjectedKernelClassifier(backend=backend, **options).fit(moons()[0], target)
    assert requests == []
