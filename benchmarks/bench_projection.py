"""`QuantumProjector` against the fastest of Qulacs, Aer and PennyLane Lightning, a row at a time.

pqk is timed on `fit_transform` of a new projector, so building, lowering and planning all count.
Each peer is timed on a sample of the same rows, and must agree with pqk on it.
"""

import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import perf_counter

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2

from benchmarks.harness import Race, Reading, best_seconds, seconds
from benchmarks.simulators import MATRIX_PRODUCT_STATES, STATEVECTORS, Setups, Simulator
from pqk import QuantumProjector
from pqk.arrays import Floats
from pqk.backends.exact import ExactBackend
from pqk.circuits import ChebyshevMap, FeatureMap, HeisenbergMap, ZZMap
from pqk.errors import TooCostlyError
from pqk.simulate.lowering import lower

SAMPLE_SECONDS = 0.2
EVERY_PEER = STATEVECTORS | MATRIX_PRODUCT_STATES


def dense(n_rows: int, n_columns: int) -> Floats:
    return np.random.default_rng(0).uniform(-0.9, 0.9, (n_rows, n_columns))


def one_hot(n_rows: int) -> Floats:
    """Distinct rows of four positions with 15 levels each."""
    codes = np.random.default_rng(0).choice(15**4, n_rows, replace=False)
    levels = np.column_stack(np.unravel_index(codes, (15,) * 4))
    return np.pi / 4 * np.eye(15)[levels].reshape(n_rows, 60)


def scrambler(n: int) -> QuantumCircuit:
    """Six layers on random pairs of qubits: a circuit with no structure for any engine to use."""
    rng, x, circuit = np.random.default_rng(n), ParameterVector("x", n), QuantumCircuit(n)
    for _ in range(6):
        for qubit in range(n):
            circuit.ry(x[qubit] * rng.uniform(1, 3), qubit)
        for a, b in rng.permutation(n).reshape(-1, 2).tolist():
            circuit.rxx(x[a] - x[b], a, b) if rng.random() < 0.5 else circuit.cx(a, b)
    return circuit


@dataclass(frozen=True)
class Work:
    name: str
    circuit: FeatureMap | QuantumCircuit
    rows: Floats
    peers: Setups
    target: float = 2


def works() -> Iterator[Work]:
    for n, n_rows, target in ((4, 10_000, 10), (10, 10_000, 10), (16, 2000, 4), (20, 2000, 3)):
        yield Work("Chebyshev, 3 layers", ChebyshevMap(n, 3), dense(n_rows, n), EVERY_PEER, target)
    # From here on, statevector peers are left out where they are far behind Aer's MPS.
    yield Work(
        "Chebyshev, 3 layers", ChebyshevMap(24, 3), dense(2000, 24), MATRIX_PRODUCT_STATES, 3
    )
    yield Work("ZZ, 2 reps, dense rows", ZZMap(), dense(2000, 60), MATRIX_PRODUCT_STATES, 20)
    yield Work("Heisenberg, one-hot", HeisenbergMap(), one_hot(2000), MATRIX_PRODUCT_STATES, 50)
    # At the size of the CAR T-cell table, building and planning the circuit is most of the time.
    yield Work("Heisenberg, one-hot", HeisenbergMap(), one_hot(246), MATRIX_PRODUCT_STATES)
    yield Work("Heisenberg, dense rows", HeisenbergMap(), dense(2000, 9), EVERY_PEER)
    yield Work("Heisenberg, dense rows", HeisenbergMap(), dense(200, 19), EVERY_PEER)
    yield Work("EfficientSU2, 3 reps", efficient_su2(30), dense(2000, 240), MATRIX_PRODUCT_STATES)
    for n, n_rows, target in ((10, 10_000, 10), (16, 500, 4), (20, 32, 3)):
        rows = dense(n_rows, n)
        yield Work("ZZ, all pairs", ZZMap(entanglement="full"), rows, STATEVECTORS, target)
        yield Work("Random pairs", scrambler(n), rows, STATEVECTORS, target)
    leaders = {
        name: STATEVECTORS[name]
        for name in ("Qulacs, fused in pairs", "Aer statevector", "Lightning")
    }
    yield Work("Random pairs", scrambler(24), dense(2, 24), leaders, 3)


def time_a_row(simulator: Simulator, angles: Floats, right: Floats) -> float:
    """Grow the sample until it takes long enough to time."""
    size = 2 if len(angles) > 2 else 1  # two, so that a peer can run rows in parallel
    while True:
        start = perf_counter()
        values = simulator(angles[:size])
        taken = perf_counter() - start
        np.testing.assert_allclose(values, right[:size], rtol=0, atol=1e-6)
        if taken > SAMPLE_SECONDS or size == len(angles):
            break
        size = min(4 * size, len(angles))
    if taken < 5 * SAMPLE_SECONDS:
        taken = min(taken, seconds(lambda: simulator(angles[:size])))
    return taken / size


def race(work: Work) -> Race:
    projector = QuantumProjector(work.circuit)
    right = projector.fit_transform(work.rows)
    ours = min(seconds(lambda: projector.fit_transform(work.rows)) for _ in range(3))
    encoding = projector.encoding_
    lowered = lower(encoding.weighted_circuit(), encoding.features)
    angles = lowered.angles.evaluate(work.rows)
    times = {name: time_a_row(setup(lowered), angles, right) for name, setup in work.peers.items()}
    fastest = min(times, key=times.__getitem__)
    engines = " and ".join(use.engine for use in projector.plan(work.rows).engines)
    label = f"{work.name}, {lowered.n_qubits} qubits, a row of {len(work.rows):,} ({engines})"
    return Race(label, f"{fastest} (sampled)", times[fastest], ours / len(work.rows), work.target)


def working_megabytes(work: Callable[[], Floats]) -> float:
    tracemalloc.start()
    output = work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (peak - output.nbytes) / 2**20


def scaling(name: str, circuit: FeatureMap, rows: Floats) -> Iterator[Reading]:
    projector = QuantumProjector(circuit, backend=ExactBackend(memory_mb=32)).fit(rows)
    tenth = rows[: len(rows) // 10]
    times = [best_seconds(lambda r=r: projector.transform(r), 2) for r in (tenth, rows)]
    sizes = [working_megabytes(lambda r=r: projector.transform(r)) for r in (tenth, rows)]
    label = f"{name}, {len(tenth):,} rows and {len(rows):,}"
    growth = times[1] / times[0]
    yield Reading(f"{label}: growth in time", f"{growth:.1f} times", "about 10", growth < 13)
    value = f"{sizes[0]:.0f} MB and {sizes[1]:.0f} MB"
    yield Reading(f"{label}: working memory", value, "under the 32 MB set", sizes[1] < 32)


def one_row() -> Reading:
    row = dense(1, 4)
    projector = QuantumProjector(ChebyshevMap(4, 3)).fit(row)
    taken = best_seconds(lambda: projector.transform(row), 200)
    return Reading("One row, fitted, 4 qubits", f"{taken * 1e3:.2f} ms", "under 1 ms", taken < 1e-3)


def refusal() -> Reading:
    work, start = "Refusing ZZ, 60 qubits, 24 reps, dense rows", perf_counter()
    try:
        QuantumProjector(ZZMap(reps=24)).fit_transform(dense(1000, 60))
    except TooCostlyError:
        taken = perf_counter() - start
        return Reading(work, f"{taken:.1f} s", "under 10 s", taken < 10)
    return Reading(work, "not refused", "under 10 s", met=False)


def run() -> Iterator[Race | Reading]:
    yield from map(race, works())
    yield from scaling("Chebyshev, 10 qubits", ChebyshevMap(10, 3), dense(100_000, 10))
    yield from scaling("ZZ, 60 qubits", ZZMap(), dense(20_000, 60))
    yield from scaling("Heisenberg, one-hot", HeisenbergMap(), one_hot(20_000))
    yield one_row()
    yield refusal()
