"""Training a circuit's weights by centred kernel-target alignment.

The alignment is the cosine between two centred matrices: the Gaussian kernel of the projections,
and Y Y', where Y holds the one-hot classes or the regression target.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from typing import get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from pqk.arrays import Floats, Indices
from pqk.backends.exact import ExactBackend
from pqk.data.dataset import Task
from pqk.errors import PQKError
from pqk.events import Metric, Note, emit, progress
from pqk.learn.projector import QuantumProjector
from pqk.simulate.adjoint import WeightGradient

SMALLEST_BATCH = 4
LARGEST_BATCH = 4096
# Below this, projections or kernel entries differ by rounding alone.
NO_SPREAD = 1e-12
MOMENTUM, SQUARE_MOMENTUM, ADAM_EPSILON = 0.9, 0.999, 1e-8


@dataclass(frozen=True)
class Alignment:
    """Adam on minibatches of training rows. With `steps` 0 the weights stay as they are.

    `gamma` is that of the Gaussian kernel during training. Left at None, it is one over the total
    variance of the first batch's projections.
    """

    steps: int = 0
    batch_size: int = 128
    learning_rate: float = 0.05
    gamma: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.steps, Integral) or self.steps < 0:
            raise _out_of_range("steps", self.steps, "a whole number from 0 up")
        size = self.batch_size
        if not isinstance(size, Integral) or not SMALLEST_BATCH <= size <= LARGEST_BATCH:
            raise _out_of_range(
                "batch_size", size, f"a whole number from {SMALLEST_BATCH} to {LARGEST_BATCH}"
            )
        gamma = 1 if self.gamma is None else self.gamma
        for name, value in (("learning_rate", self.learning_rate), ("gamma", gamma)):
            if not isinstance(value, Real) or not 0 < value < inf:
                raise _out_of_range(name, value, "a number above 0")


def _out_of_range(name: str, value: object, wanted: str) -> PQKError:
    return PQKError(f"The alignment's {name} must be {wanted}, not {value!r}.")


@dataclass(frozen=True, eq=False)
class AlignedWeights:
    """`curve[s]` is a batch's alignment after s steps; it is empty if nothing was trained.

    Its first and last points are taken on the same rows, so they compare directly.
    """

    values: Floats
    curve: Floats


def align_weights(
    projector: QuantumProjector,
    X: ArrayLike,
    target: ArrayLike,
    task: Task,
    settings: Alignment,
    seed: int | None = 0,
) -> AlignedWeights:
    """Train the weights of a fitted projector, which is left unchanged.

    Training always runs on exact simulation, whatever the projector's backend.
    """
    rows = projector.circuit_inputs(X)
    weights = projector.encoding_.weight_values
    if settings.steps and not len(weights):
        emit(Note("The circuit has no weights, so there is nothing to train by alignment."))
    if not settings.steps or not len(weights):
        return AlignedWeights(weights, np.empty(0))
    labels = _checked_labels(target, task, len(rows))
    circuit = _differentiable(projector)
    circuit.check(rows, weights)
    batches = _batches(labels, task, settings.batch_size, np.random.default_rng(seed))
    first = next(batches)
    gamma = settings.gamma or _fitting_gamma(circuit.project(rows[first], weights))
    objective = _Objective(circuit, rows, labels, task, gamma)
    curve: list[float] = []

    def record(value: float) -> None:
        emit(Metric("alignment", value, len(curve)))
        curve.append(value)

    trained, batch, adam = weights, first, _Adam(settings.learning_rate)
    try:
        with progress("Training the circuit's weights", settings.steps) as advance:
            for _ in range(settings.steps):
                value, gradient = objective.with_gradient(batch, trained)
                record(value)
                trained, batch = trained + adam.ascent(gradient), next(batches)
                advance(1)
        circuit.check(rows, trained)
    except PQKError as error:
        raise PQKError(
            f"Alignment step {len(curve)} moved a weight out of its gate's domain. Lower the "
            "learning rate, or write the circuit so that its weights may take any value."
        ) from error
    record(objective.value(first, trained))
    if curve[-1] > curve[0]:
        return AlignedWeights(trained, np.array(curve))
    emit(Note("Training did not raise the alignment, so the circuit keeps its first weights."))
    return AlignedWeights(weights, np.array(curve))


def _differentiable(projector: QuantumProjector) -> WeightGradient:
    backend = projector.backend_
    if not isinstance(backend, ExactBackend):
        emit(Note(f"Weights are trained on exact simulation, not on the {backend.name} backend."))
        backend = ExactBackend()
    return WeightGradient(projector.encoding_, projector.observables_, backend)


def centred_alignment(projections: Floats, targets: Floats, gamma: float) -> tuple[float, Floats]:
    """The alignment with `targets` (rows, outputs), and its derivatives by the projections."""
    kernel = np.exp(-gamma * cdist(projections, projections, "sqeuclidean"))
    means = kernel.mean(axis=0)
    centred = kernel - means - (means - means.mean())[:, None]
    targets = targets - targets.mean(axis=0)
    ideal = targets @ targets.T
    norm, ideal_norm = np.sqrt(np.square(centred).sum()), np.sqrt(np.square(ideal).sum())
    if min(norm, ideal_norm) < NO_SPREAD:
        return 0.0, np.zeros_like(projections)
    ideal /= norm * ideal_norm
    value = float((centred * ideal).sum())
    pulls = (ideal - value / norm**2 * centred) * kernel
    return value, 4 * gamma * (pulls @ projections - pulls.sum(axis=1)[:, None] * projections)


@dataclass(frozen=True, eq=False)
class _Objective:
    circuit: WeightGradient
    rows: Floats
    labels: Floats
    task: Task
    gamma: float

    def value(self, batch: Indices, weights: Floats) -> float:
        return self._alignment(batch, weights)[0]

    def with_gradient(self, batch: Indices, weights: Floats) -> tuple[float, Floats]:
        value, slopes = self._alignment(batch, weights)
        return value, self.circuit.pull_back(self.rows[batch], weights, slopes)

    def _alignment(self, batch: Indices, weights: Floats) -> tuple[float, Floats]:
        targets = self.labels[batch, None]
        if self.task == "classification":
            targets = (targets == np.unique(targets)).astype(float)
        projections = self.circuit.project(self.rows[batch], weights)
        return centred_alignment(projections, targets, self.gamma)


class _Adam:
    def __init__(self, learning_rate: float) -> None:
        self.learning_rate = learning_rate
        self.steps = 0
        self.mean = self.mean_square = np.zeros(1)

    def ascent(self, gradient: Floats) -> Floats:
        self.steps += 1
        self.mean = MOMENTUM * self.mean + (1 - MOMENTUM) * gradient
        self.mean_square = SQUARE_MOMENTUM * self.mean_square + (1 - SQUARE_MOMENTUM) * gradient**2
        size = np.sqrt(self.mean_square / (1 - SQUARE_MOMENTUM**self.steps)) + ADAM_EPSILON
        return self.learning_rate * self.mean / (1 - MOMENTUM**self.steps) / size


def _checked_labels(target: ArrayLike, task: Task, n_rows: int) -> Floats:
    """Class numbers in order of first appearance, whatever their names; or the scaled target."""
    values = np.asarray(target)
    if values.shape != (n_rows,):
        raise PQKError(f"Give one target value for each of the {n_rows} rows, not {values.shape}.")
    if task not in get_args(Task):
        raise PQKError(f"The task is {task!r}; choose classification or regression.")
    try:
        labels = pd.factorize(values)[0] if task == "classification" else values.astype(float)
    except ValueError as error:
        raise PQKError(f"A regression target must hold numbers: {error}.") from error
    if len(missing := np.flatnonzero(pd.isna(values) | ~np.isfinite(labels))):
        raise PQKError(f"The target of row {missing[0]} is {values[missing[0]]}. Drop the row.")
    if labels.min() == labels.max():
        raise PQKError("The target has a single value, so there is nothing to align with.")
    return (labels - labels.min()) / np.ptp(labels)


def _batches(
    labels: Floats, task: Task, size: int, random: np.random.Generator
) -> Iterator[Indices]:
    """One row from each of `size` equal runs of the sorted target, and from every class."""
    order = np.argsort(labels, kind="stable")
    edges = np.linspace(0, len(order), min(size, len(order)) + 1).round().astype(np.intp)
    if task == "classification":
        edges = np.union1d(edges, np.flatnonzero(np.diff(labels[order])) + 1)
    while True:
        yield order[random.integers(edges[:-1], edges[1:])]


def _fitting_gamma(projections: Floats) -> float:
    variance = float(projections.var(axis=0).sum())
    return 1 / variance if variance > NO_SPREAD else 1.0
