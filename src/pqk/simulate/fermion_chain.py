"""A circuit whose pair gates join neighbours along a chain, as arrays for the compiled kernels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from qiskit.synthesis import TwoQubitWeylDecomposition

from pqk.arrays import Floats, Indices
from pqk.simulate.gates import PAULIS, Gate, Lowered, Matrix, Rotation, Unitary

AXES = {"X": 0, "Y": 1, "Z": 2}
# In place of an axis: the step has no second site, or is a constant matrix and not a rotation.
NONE = -1
SIGMA = np.array([PAULIS[pauli] for pauli in AXES])
MATRIX_TOLERANCE = 1e-14

# A site and its axis, the next site and its axis, then the index of the angle or the matrix.
Step = tuple[int, int, int, int, int]


@dataclass(frozen=True, eq=False)
class Chain:
    """`steps` has a `Step` in each row. Angles are a row's slots, then `fixed_angles`."""

    n_sites: int
    steps: Indices
    fixed_angles: Floats
    bloch_rotations: Floats

    def section(self, first: int, last: int) -> Self:
        """The steps that lie within sites `first` to `last`, counted from `first`."""
        left, right = self.steps[:, 0], self.steps[:, 2]
        steps = self.steps[(left >= first) & (left <= last) & (right <= last)]
        steps[:, 0] -= first
        steps[steps[:, 2] != NONE, 2] -= first
        return type(self)(last - first + 1, steps, self.fixed_angles, self.bloch_rotations)

    def light_cones(self) -> list[tuple[int, int]]:
        """The first and last site that each site's final state depends on."""
        cones = [(site, site) for site in range(self.n_sites)]
        # Rotations about one axis commute, so they pass on only what was there before them all.
        before, run_axes = cones.copy(), [NONE] * self.n_sites
        for site, axis, other, other_axis, _ in self.steps.tolist():
            if axis != run_axes[site] or axis == NONE:
                before[site], run_axes[site] = cones[site], axis
            if other == NONE:
                continue
            if other_axis != run_axes[other]:
                before[other], run_axes[other] = cones[other], other_axis
            for near, far in ((site, other), (other, site)):
                (first, last), (start, end) = cones[near], before[far]
                cones[near] = min(first, start), max(last, end)
        return cones


def chain_sites(circuit: Lowered) -> list[int] | None:
    """Each qubit's place in an order where all gates join neighbours, if there is such an order."""
    neighbours: list[set[int]] = [set() for _ in range(circuit.n_qubits)]
    for qubits in {gate.qubits for gate in circuit.gates}:
        if len(qubits) > 2:
            return None
        for qubit in qubits:
            neighbours[qubit] |= set(qubits) - {qubit}
    if any(len(near) > 2 for near in neighbours):
        return None
    sites: dict[int, int] = {}
    for end in range(circuit.n_qubits):
        ahead = {end} - sites.keys() if len(neighbours[end]) < 2 else set()
        while ahead:
            qubit = ahead.pop()
            sites[qubit] = len(sites)
            ahead = {near for near in neighbours[qubit] if near not in sites}
    is_ring = len(sites) < circuit.n_qubits
    return None if is_ring else [sites[qubit] for qubit in range(circuit.n_qubits)]


def as_chain(circuit: Lowered, sites: list[int]) -> Chain | None:
    """Return None if a constant gate cannot be written as rotations to full precision."""
    fixed_angles: list[float] = []
    matrices: dict[bytes, int] = {}
    steps: list[Step] = []
    try:
        for gate in _simple_gates(circuit, fixed_angles):
            site = sites[gate.qubits[0]]
            if isinstance(gate, Unitary):
                index = matrices.setdefault(_as_bytes(gate.matrix), len(matrices))
                steps.append((site, NONE, NONE, NONE, index))
            elif len(gate.qubits) == 1:
                steps.append((site, AXES[gate.paulis], NONE, NONE, gate.slot))
            else:
                one = site, AXES[gate.paulis[0]]
                other = sites[gate.qubits[1]], AXES[gate.paulis[1]]
                steps.append((*min(one, other), *max(one, other), gate.slot))
    except ArithmeticError:
        return None
    unitaries = np.frombuffer(b"".join(matrices), dtype=complex).reshape(-1, 2, 2)
    if np.abs(unitaries @ unitaries.conj().mT - np.eye(2)).max(initial=0) > MATRIX_TOLERANCE:
        return None
    # R[a, b] = tr(U' sigma_a U sigma_b) / 2 turns Bloch vectors as U turns states.
    traces = np.einsum("nji,ajk,nkl,bli->nab", unitaries.conj(), SIGMA, unitaries, SIGMA)
    return Chain(
        circuit.n_qubits,
        np.array(steps, dtype=np.intp).reshape(-1, 5),
        np.array(fixed_angles, dtype=float),
        np.ascontiguousarray(traces.real / 2),
    )


def _simple_gates(circuit: Lowered, fixed_angles: list[float]) -> Iterator[Gate]:
    """Split constant pair gates into one-qubit gates and rotations, whose angles are appended."""
    for gate in circuit.gates:
        if isinstance(gate, Rotation) or len(gate.qubits) == 1:
            yield gate
            continue
        before, angles, after = _decompose(_as_bytes(gate.matrix))
        yield from (Unitary(gate.name, (q,), m) for q, m in zip(gate.qubits, before, strict=True))
        for pauli, angle in zip(AXES, angles, strict=True):
            yield Rotation(2 * pauli, gate.qubits, len(circuit.angles) + len(fixed_angles))
            fixed_angles.append(angle)
        yield from (Unitary(gate.name, (q,), m) for q, m in zip(gate.qubits, after, strict=True))


@lru_cache(maxsize=256)
def _decompose(entries: bytes) -> tuple[list[Matrix], list[float], list[Matrix]]:
    matrix = np.frombuffer(entries, dtype=complex).reshape(4, 4)
    parts = TwoQubitWeylDecomposition(matrix, fidelity=None)
    angles = [-2 * parts.a, -2 * parts.b, -2 * parts.c]
    rebuilt = np.exp(1j * parts.global_phase) * np.kron(parts.K2l, parts.K2r)
    for sigma, angle in zip(SIGMA, angles, strict=True):
        flipped = np.kron(sigma, sigma) @ rebuilt
        rebuilt = np.cos(angle / 2) * rebuilt - 1j * np.sin(angle / 2) * flipped
    if np.abs(np.kron(parts.K1l, parts.K1r) @ rebuilt - matrix).max() > MATRIX_TOLERANCE:
        raise ArithmeticError("The decomposition is only approximate.")
    return [parts.K2r, parts.K2l], angles, [parts.K1r, parts.K1l]


def _as_bytes(matrix: Matrix) -> bytes:
    return np.asarray(matrix, dtype=complex).tobytes()
