"""Exact derivatives of projections by a circuit's weights, for the price of a few statevectors.

With H = sum_k slope_k O_k, the adjoint method carries |psi> and <lambda| = <psi| H backwards
through the circuit. Just after a rotation exp(-i theta P / 2), d<H>/d theta = Im <lambda| P |psi>.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pqk.arrays import Floats, Indices
from pqk.circuits.encoding import Encoding
from pqk.circuits.observables import Observables
from pqk.errors import TooCostlyError
from pqk.parallel import in_threads
from pqk.simulate.adjoint_kernels import (
    PauliBits,
    add_overlap,
    add_pauli,
    apply_matrix,
    pauli_bits,
    rotate,
)
from pqk.simulate.gates import Gate, Matrix, Rotation
from pqk.simulate.lowering import lower

# Two states of this width take 512 MB on each thread, and a row takes about a minute.
MOST_QUBITS = 24
# A batch of states should fit the cache, but fill the vector lanes even if it then does not.
CACHED_AMPLITUDES = 2**14
FEWEST_LANES = 32
MOST_AMPLITUDES = 2**22
ROWS_CHECKED_AT_ONCE = 4096


@dataclass(frozen=True)
class _Turn:
    pauli: PauliBits
    slot: int


@dataclass(frozen=True, eq=False)
class _Fixed:
    matrix: Matrix
    inverse: Matrix
    offsets: Indices


class WeightGradient:
    """A circuit's projections as a differentiable function of its weights."""

    def __init__(self, encoding: Encoding, observables: Observables) -> None:
        n_qubits = encoding.circuit.num_qubits
        if n_qubits > MOST_QUBITS:
            raise TooCostlyError(
                f"Training weights needs the statevector, which takes at most {MOST_QUBITS} "
                f"qubits; the circuit has {n_qubits}. Use fewer qubits, or no alignment steps."
            )
        circuit = lower(encoding.circuit, encoding.features + encoding.weights)
        self._angles = circuit.angles
        self._steps = [_as_step(gate) for gate in circuit.gates]
        self._observables = [pauli_bits(o.paulis, o.qubits) for o in observables]
        self._size = 2**n_qubits
        lanes = max(CACHED_AMPLITUDES // self._size, FEWEST_LANES)
        self._lanes = max(1, min(lanes, MOST_AMPLITUDES // self._size))

    def check(self, rows: Floats, weights: Floats) -> None:
        """Refuse the first row that lies outside a gate's domain."""
        for start in range(0, len(rows), ROWS_CHECKED_AT_ONCE):
            chunk = rows[start : start + ROWS_CHECKED_AT_ONCE]
            self._angles.evaluate(_inputs(chunk, weights), start + np.arange(len(chunk)))

    def project(self, rows: Floats, weights: Floats) -> Floats:
        """Return (rows, observables)."""
        angles = self._angles.evaluate(_inputs(rows, weights))
        return self._in_batches(lambda batch: self._measure(angles[batch]), len(rows))

    def pull_back(self, rows: Floats, weights: Floats, slopes: Floats) -> Floats:
        """Turn a function's derivatives by the projections into its derivatives by the weights."""
        inputs = _inputs(rows, weights)
        angles = self._angles.evaluate(inputs)
        by_angle = self._in_batches(lambda b: self._differentiate(angles[b], slopes[b]), len(rows))
        by_weight = self._angles.pull_back(inputs, by_angle)[:, rows.shape[1] :]
        # A row on the edge of a domain, as x = 0 is for sqrt(w x), has no finite slope to add.
        return by_weight.sum(axis=0, where=np.isfinite(by_weight))

    def _in_batches(self, work: Callable[[slice], Floats], n_rows: int) -> Floats:
        batches = [slice(start, start + self._lanes) for start in range(0, n_rows, self._lanes)]
        results = map(work, batches) if len(batches) == 1 else in_threads(work, batches)
        return np.concatenate(list(results))

    def _evolve(self, cos: Floats, sin: Floats) -> Floats:
        states = np.zeros((2, self._size, cos.shape[1]))
        states[0, 0] = 1
        for step in self._steps:
            if isinstance(step, _Turn):
                rotate(states, *step.pauli, cos[step.slot], sin[step.slot])
            else:
                apply_matrix(states, step.matrix, step.offsets)
        return states

    def _measure(self, angles: Floats) -> Floats:
        states = self._evolve(*_half_angles(angles))
        values = np.zeros((len(self._observables), len(angles)))
        for pauli, column in zip(self._observables, values, strict=True):
            add_overlap(states, states, *pauli, column)
        return values.T

    def _differentiate(self, angles: Floats, slopes: Floats) -> Floats:
        cos, sin = _half_angles(angles)
        kets = self._evolve(cos, sin)
        bras = np.zeros_like(kets)
        for pauli, column in zip(self._observables, np.ascontiguousarray(slopes.T), strict=True):
            add_pauli(bras, kets, *pauli, column)
        by_angle, back = np.zeros_like(cos), -sin
        for step in reversed(self._steps):
            if isinstance(step, _Turn):
                flips, signs, phase = step.pauli
                add_overlap(bras, kets, flips, signs, -1j * phase, by_angle[step.slot])
                for states in (bras, kets):
                    rotate(states, *step.pauli, cos[step.slot], back[step.slot])
            else:
                for states in (bras, kets):
                    apply_matrix(states, step.inverse, step.offsets)
        return by_angle.T


def _as_step(gate: Gate) -> _Turn | _Fixed:
    if isinstance(gate, Rotation):
        return _Turn(pauli_bits(gate.paulis, gate.qubits), gate.slot)
    matrix = np.array(gate.matrix, dtype=complex, order="C")
    bits = np.arange(len(matrix))[:, None] >> np.arange(len(gate.qubits)) & 1
    return _Fixed(matrix, matrix.conj().T.copy(), bits @ (1 << np.array(gate.qubits)))


def _inputs(rows: Floats, weights: Floats) -> Floats:
    return np.hstack((rows, np.broadcast_to(weights, (len(rows), len(weights)))))


def _half_angles(angles: Floats) -> tuple[Floats, Floats]:
    halves = np.ascontiguousarray(angles.T) / 2
    return np.cos(halves), np.sin(halves)
