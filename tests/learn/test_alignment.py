import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from sklearn.datasets import load_diabetes, load_iris, make_moons
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import KernelCenterer, scale

from pqk import PQKError, QuantumProjector
from pqk.backends import AerBackend
from pqk.circuits import ChebyshevMap, ZZMap
from pqk.errors import TooCostlyError
from pqk.events import Metric, Note, listening
from pqk.learn.alignment import Alignment, align_weights, centred_alignment
from tests.simulate.test_adjoint import central_differences

MOONS = make_moons(80, noise=0.1, random_state=0)


def plain_alignment(projections, targets, gamma):
    kernel = KernelCenterer().fit_transform(rbf_kernel(projections, gamma=gamma))
    ideal = KernelCenterer().fit_transform(targets @ targets.T)
    return (kernel * ideal).sum() / np.linalg.norm(kernel) / np.linalg.norm(ideal)


def aligned(X, y, task="classification", projector=None, seed=0, **settings):
    projector = (projector or QuantumProjector()).fit(X)
    events = []
    with listening(events.append):
        result = align_weights(projector, X, y, task, Alignment(**settings), seed)
    return result, events


def notes(events):
    return " ".join(event.text for event in events if isinstance(event, Note))


def problems():
    iris, species = load_iris(return_X_y=True)
    patients, progression = load_diabetes(return_X_y=True)
    patients = scale(patients[:, [2, 3, 8]])
    yield pytest.param(*MOONS, "classification", 2.0 * MOONS[1][:, None] - 1, id="two classes")
    yield pytest.param(scale(iris), species, "classification", np.eye(3)[species], id="three")
    yield pytest.param(patients, progression, "regression", progression[:, None], id="regression")


@given(st.integers(0, 2**32 - 1), st.integers(1, 3))
def test_alignment_and_its_slopes_match_the_definition(seed, outputs):
    random = np.random.default_rng(seed)
    projections, targets = random.uniform(-1, 1, (7, 3)), random.normal(size=(7, outputs))
    value, slopes = centred_alignment(projections, targets, 0.8)
    assert value == pytest.approx(plain_alignment(projections, targets, 0.8))
    expected = central_differences(
        lambda flat: plain_alignment(flat.reshape(7, 3), targets, 0.8), projections.ravel()
    )
    np.testing.assert_allclose(slopes.ravel(), expected, atol=1e-8)


@pytest.mark.parametrize(("X", "y", "task", "targets"), list(problems()))
def test_minibatches_raise_the_alignment_of_all_rows(X, y, task, targets):
    result, events = aligned(X, y, task, steps=60, batch_size=48, gamma=0.5)
    before = QuantumProjector().fit_transform(X)
    after = QuantumProjector(weight_values=result.values).fit_transform(X)
    assert plain_alignment(after, targets, 0.5) > plain_alignment(before, targets, 0.5) + 0.03
    logged = [(e.name, e.step, e.value) for e in events if isinstance(e, Metric)]
    assert logged == [("alignment", step, result.curve[step]) for step in range(61)]


@pytest.mark.parametrize(("X", "y", "task", "targets"), list(problems()))
def test_the_first_step_follows_finite_differences(X, y, task, targets):
    def objective(weights):
        projections = QuantumProjector(ChebyshevMap(3, 2, nonlinearity="arctan"))
        projections = projections.set_params(weight_values=weights).fit_transform(X)
        return plain_alignment(projections, targets, 0.5)

    projector = QuantumProjector(ChebyshevMap(3, 2, nonlinearity="arctan"))
    result, _ = aligned(X, y, task, projector, steps=1, batch_size=500, gamma=0.5)
    start = projector.encoding_.weight_values
    np.testing.assert_allclose(result.curve, [objective(start), objective(result.values)])
    slopes = np.array(central_differences(objective, start))
    moved = np.abs(slopes) > 1e-5
    assert moved.sum() > 10
    steps = (result.values - start)[moved]
    np.testing.assert_allclose(steps, 0.05 * np.sign(slopes[moved]), rtol=1e-2)


def test_label_spellings_and_the_same_seed_train_alike():
    X, y = MOONS
    results = [
        aligned(X, labels, steps=5, batch_size=16)[0].values
        for labels in (y, 2 * y - 1, np.array(["upper", "lower"])[y])
    ]
    np.testing.assert_array_equal(results[1:], results[:1] * 2)
    assert not np.array_equal(aligned(X, y, seed=1, steps=5, batch_size=16)[0].values, results[0])


def test_a_rare_class_is_in_every_batch():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    result, _ = aligned(X, X[:, 0] == X[:, 0].max(), steps=10, batch_size=16)
    assert (result.curve > 0).all()


def test_no_steps_keep_the_weights_in_silence():
    result, events = aligned(*MOONS)
    np.testing.assert_array_equal(
        result.values, QuantumProjector().fit(MOONS[0]).encoding_.weight_values
    )
    assert not len(result.curve) and not events


def test_a_circuit_without_weights_is_left_as_it_is():
    result, events = aligned(*MOONS, projector=QuantumProjector(ZZMap()), steps=5)
    assert not len(result.values) and not len(result.curve)
    assert "no weights" in notes(events)


def test_identical_rows_keep_the_first_weights():
    projector = QuantumProjector()
    result, events = aligned(np.ones((8, 2)), [0, 1] * 4, projector=projector, steps=3)
    np.testing.assert_array_equal(result.values, projector.encoding_.weight_values)
    assert "did not raise" in notes(events)


def test_other_backends_are_trained_exactly_and_told_so():
    result, events = aligned(*MOONS, projector=QuantumProjector(backend=AerBackend()), steps=3)
    np.testing.assert_array_equal(result.values, aligned(*MOONS, steps=3)[0].values)
    assert "not on the aer backend" in notes(events)


def test_a_wide_circuit_is_refused():
    with pytest.raises(TooCostlyError, match="fewer qubits"):
        aligned(*MOONS, projector=QuantumProjector(ChebyshevMap(40, 1)), steps=1)


def test_a_weight_that_leaves_its_domain_is_explained():
    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("w").arccos() * Parameter("x"), 0)
    projector = QuantumProjector(circuit, weights="w")
    with pytest.raises(PQKError, match="step 1 moved a weight"):
        aligned(MOONS[0][:, :1], MOONS[1], projector=projector, steps=3, learning_rate=5)


@pytest.mark.parametrize(
    ("target", "task", "message"),
    [
        ([0, 1], "classification", "each of the 4 rows"),
        (["a"] * 4, "classification", "single value"),
        (["a", "b", None, "a"], "classification", "row 2"),
        ([0, np.inf, 1, 2], "regression", "row 1"),
        (["a", "b", "c", "d"], "regression", "numbers"),
        ([0, 1, 0, 1], "clustering", "classification or regression"),
    ],
)
def test_bad_targets_are_refused(target, task, message):
    with pytest.raises(PQKError, match=message):
        aligned(MOONS[0][:4], target, task, steps=1)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("steps", -1),
        ("steps", 1.5),
        ("batch_size", 1),
        ("batch_size", 10**6),
        ("learning_rate", 0),
        ("learning_rate", np.nan),
        ("gamma", -1),
    ],
)
def test_bad_settings_are_refused(name, value):
    with pytest.raises(PQKError, match=name):
        Alignment(**{name: value})
