"""The 60-qubit, 24-rep ZZ map on multiples of pi/2, against Aer's matrix product state."""

from collections.abc import Iterator

import numpy as np
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator

from benchmarks.harness import Race, Reading, best_seconds, seconds
from pqk import QuantumProjector
from pqk.arrays import Floats
from pqk.circuits import ZZMap

POSITIONS, MOTIFS, REPS, BOND = 4, 15, 24, 64
TARGET = 5000


def run() -> Iterator[Race | Reading]:
    random = np.random.default_rng(0)
    rows = one_hot_rows(2000, random)
    projector = QuantumProjector(ZZMap(REPS)).fit(rows)
    peer = f"Aer MPS, bond dimension {BOND}"
    circuit = with_fused_pairs(rows[0])
    theirs: list[Floats] = []
    peer_seconds = seconds(lambda: theirs.append(mps_z_values(circuit)))
    alone = best_seconds(lambda: projector.transform(rows[:1]), repeats=20)
    yield Race("ZZ, 60 qubits, 24 reps: one row", peer, peer_seconds, alone, TARGET)
    each = best_seconds(lambda: projector.transform(rows)) / len(rows)
    work = f"A row among {len(rows):,} distinct ones (peer: the one row above)"
    yield Race(work, peer, peer_seconds, each, TARGET)
    gap = np.abs(theirs[0] - projector.transform(rows[:1])[0, -rows.shape[1] :]).max()
    yield Reading("Largest error of that capped MPS", f"{gap:.2g}")
    fit = best_seconds(lambda: QuantumProjector(ZZMap(REPS)).fit_transform(rows[:1]))
    yield Reading("Fit and first row", f"{fit * 1e3:.0f} ms")
    for width in (60, 600):
        wide = random.choice([-1, 0, 1, 3], (50, width)) * np.pi / 2
        yield Reading(f"A row of mixed multiples of pi/2, {width} qubits", row_time(wide))


def one_hot_rows(count: int, random: np.random.Generator) -> Floats:
    """Distinct rows in the shape of the CAR T-cell table's."""
    codes = random.choice(MOTIFS**POSITIONS, count, replace=False)
    motifs = np.column_stack(np.unravel_index(codes, (MOTIFS,) * POSITIONS))
    return np.eye(MOTIFS)[motifs].reshape(count, -1) * np.pi / 2


def with_fused_pairs(row: Floats) -> QuantumCircuit:
    """The ZZ map with one RZZ for each CX, P, CX, which halves the peer's decompositions."""
    circuit = QuantumCircuit(len(row))
    bonds = [*range(0, len(row) - 1, 2), *range(1, len(row) - 1, 2)]
    for _ in range(REPS):
        for qubit, x in enumerate(row):
            circuit.h(qubit)
            circuit.p(2 * x, qubit)
        for a in bonds:
            circuit.rzz(2 * (np.pi - row[a]) * (np.pi - row[a + 1]), a, a + 1)
    for qubit in range(len(row)):
        circuit.save_density_matrix([qubit], label=str(qubit))
    return circuit


def mps_z_values(circuit: QuantumCircuit) -> Floats:
    simulator = AerSimulator(
        method="matrix_product_state", matrix_product_state_max_bond_dimension=BOND
    )
    data = simulator.run(circuit, shots=1).result().data()
    return np.array([data[str(q)].probabilities() @ [1, -1] for q in range(circuit.num_qubits)])


def row_time(rows: Floats) -> str:
    projector = QuantumProjector(ZZMap(REPS)).fit(rows)
    return f"{best_seconds(lambda: projector.transform(rows)) / len(rows) * 1e3:.2f} ms"
