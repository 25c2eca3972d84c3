"""The digits example and an alignment step, against sQUlearn's fastest executor."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pennylane
from squlearn import Executor
from squlearn.encoding_circuit import ChebyshevPQC
from squlearn.kernel import QSVC, ProjectedQuantumKernel
from squlearn.optimizers import Adam
from threadpoolctl import threadpool_limits

from benchmarks.harness import Race, Reading, best_seconds, seconds
from pqk import ProjectedKernelClassifier, QuantumProjector
from pqk.arrays import Floats
from pqk.circuits import ChebyshevMap
from pqk.data.digits import Digits
from pqk.data.preprocessing import Preprocessing, fit_preprocessor
from pqk.learn.alignment import Alignment, align_weights, centred_alignment
from pqk.simulate.adjoint import WeightGradient

QUBITS, LAYERS, C, GAMMA = 4, 3, 1.0, 0.5
WEIGHTS = np.random.default_rng(0).random(32)
BATCH, STEPS, LEARNING_RATE = 128, 10, 0.05
TARGET = 50
EXECUTORS: dict[str, Callable[[], Executor]] = {
    "Qulacs": lambda: Executor("qulacs"),
    "PennyLane": lambda: Executor("pennylane"),
    "Lightning": lambda: Executor(pennylane.device("lightning.qubit")),
    "Qiskit": lambda: Executor("statevector_simulator"),
}


def run() -> Iterator[Race | Reading]:
    digits = Digits()
    split = digits.split(digits.load())
    settings = Preprocessing(standardise=False, reduction="tsne", scaling="range", limit=0.9)
    embedding = fit_preprocessor(settings, split)
    train, test = embedding.transform(split.train.table), embedding.transform(split.test.table)
    # At four qubits, OpenMP threads only slow the peer's simulators down, several times over.
    with threadpool_limits(1):
        yield from fit_and_predict(train, split.train.target, test)
        yield from alignment_step(train[:BATCH], split.train.target[:BATCH])


def peer_kernel(executor: str, warm_up_rows: Floats) -> ProjectedQuantumKernel:
    """A kernel whose circuit is compiled already, and whose cache holds no row that is timed."""
    kernel = ProjectedQuantumKernel(
        ChebyshevPQC(QUBITS, num_layers=LAYERS),
        EXECUTORS[executor](),
        initial_parameters=WEIGHTS.copy(),
        gamma=GAMMA,
    )
    kernel.evaluate(warm_up_rows[:2] / 2)
    return kernel


def fastest_executor(work: Callable[[ProjectedQuantumKernel], object], rows: Floats) -> str:
    return min(EXECUTORS, key=lambda name: seconds(partial(work, peer_kernel(name, rows))))


def fit_and_predict(train: Floats, labels: np.ndarray, test: Floats) -> Iterator[Race | Reading]:
    executor = fastest_executor(lambda kernel: kernel.evaluate(train[:100]), train)
    peer = QSVC(peer_kernel(executor, train), C=C)
    model = ProjectedKernelClassifier(
        ChebyshevMap(QUBITS, LAYERS), C=C, gamma=GAMMA, weight_values=WEIGHTS
    )
    theirs: list[np.ndarray] = []
    peer_seconds = seconds(lambda: theirs.append(peer.fit(train, labels).predict(test)))
    own_seconds = best_seconds(lambda: model.fit(train, labels).predict(test))
    work = f"Digits embedding: fit on {len(train)} rows, predict {len(test)}"
    yield Race(work, f"sQUlearn on {executor}", peer_seconds, own_seconds, TARGET)
    differing = np.count_nonzero(theirs[0] != model.predict(test))
    yield Reading("Predictions that differ from sQUlearn's", str(differing), "0", differing == 0)
    gap = model.kernel_matrix(test[:50]) - peer_kernel(executor, train).evaluate(test[:50])
    yield agreement("Kernel entries", gap, 1e-9)


def peer_gradient(kernel: ProjectedQuantumKernel, rows: Floats, targets: Floats) -> Floats:
    """From sQUlearn's exact derivatives of the projections, which is its fastest way.

    Its `KernelOptimizer` takes finite differences, and longer. Its "dKdp" of X with X is all 0.
    """
    results = kernel._qnn.evaluate(rows, WEIGHTS, WEIGHTS[:0], "f", "dfdp")
    return np.tensordot(centred_alignment(results["f"], targets, GAMMA)[1], results["dfdp"])


def alignment_step(rows: Floats, labels: np.ndarray) -> Iterator[Race | Reading]:
    targets = np.eye(10)[labels]
    executor = fastest_executor(lambda kernel: peer_gradient(kernel, rows[:8], targets[:8]), rows)
    kernel = peer_kernel(executor, rows)
    peer_gradient(kernel, rows[:8] / 2, targets[:8])
    theirs: list[Floats] = []

    def peer_step() -> None:
        gradient = peer_gradient(kernel, rows, targets)
        Adam({"lr": LEARNING_RATE}).step(x=WEIGHTS, grad=-gradient)
        theirs.append(gradient)

    projector = QuantumProjector(ChebyshevMap(QUBITS, LAYERS), weight_values=WEIGHTS).fit(rows)
    settings = Alignment(STEPS, BATCH, LEARNING_RATE, GAMMA)
    train = partial(align_weights, projector, rows, labels, "classification", settings)
    work = f"Alignment step: {len(WEIGHTS)} weights, {BATCH} rows (pqk: mean of {STEPS} steps)"
    peer = f"sQUlearn's exact derivatives on {executor}"
    yield Race(work, peer, seconds(peer_step), best_seconds(train) / STEPS, TARGET)

    def alignment(weights: Floats) -> tuple[float, Floats]:
        projections = projector.set_params(weight_values=weights).fit_transform(rows)
        return centred_alignment(projections, targets, GAMMA)

    circuit = WeightGradient(projector.encoding_, projector.observables_)
    gradient = circuit.pull_back(rows, WEIGHTS, alignment(WEIGHTS)[1])
    yield agreement("Gradient against sQUlearn's", gradient - theirs[0], 1e-9)
    step = 1e-5
    shifts = step * np.eye(len(WEIGHTS))
    rises = np.array([alignment(WEIGHTS + s)[0] - alignment(WEIGHTS - s)[0] for s in shifts])
    yield agreement("Gradient against finite differences", gradient - rises / (2 * step), 1e-8)


def agreement(what: str, differences: Floats, tolerance: float) -> Reading:
    gap = float(np.abs(differences).max())
    return Reading(f"{what}: largest gap", f"{gap:.1e}", f"{tolerance:.0e}", gap < tolerance)
