"""Exact derivatives of projections by a circuit's weights, for the price of a few statevectors.

With H = sum_k slope_k O_k, the adjoint method carries |psi> and <lambda| = <psi| H backwards
through the circuit. Just after a rotation exp(-i theta P / 2), d<H>/d theta = Im <lambda| P |psi>.
"""

from collections.abc import Callable

import numpy as np

from pqk.arrays import Floats, Indices
from pqk.circuits.encoding import Encoding
from pqk.circuits.observables import Observables
from pqk.errors import TooCostlyError
from pqk.parallel import in_threads, thread_count
from pqk.simulate import adjoint_kernels
from pqk.simulate.gates import Rotation, Unitary
from pqk.simulate.lanes import CELL_BYTES, LANES, allocate
from pqk.simulate.limits import MEGABYTE, Limits
from pqk.simulate.lowering import lower
from pqk.simulate.program import flips_and_signs

# The cell updates in a job: enough to be worth a thread, and few enough to interrupt.
JOB_UPDATES = 2**19
ROWS_CHECKED_AT_ONCE = 4096


class WeightGradient:
    """A circuit's projections as a differentiable function of its weights."""

    def __init__(
        self, encoding: Encoding, observables: Observables, limits: Limits | None = None
    ) -> None:
        n_qubits, memory = encoding.circuit.num_qubits, (limits or Limits()).memory
        most_qubits = (memory // (2 * CELL_BYTES)).bit_length() - 1
        if n_qubits > most_qubits:
            raise TooCostlyError(
                f"Training weights needs whole statevectors, and {memory // MEGABYTE} MB holds "
                f"those of {most_qubits} qubits; the circuit has {n_qubits}. Use fewer qubits, "
                "raise the exact backend's memory_mb, or take no alignment steps."
            )
        circuit = lower(encoding.circuit, encoding.features + encoding.weights)
        self._angles, self._size = circuit.angles, 2**n_qubits
        self._threaded = thread_count() * 2 * self._size * CELL_BYTES <= memory
        self._job_rows = LANES * max(1, JOB_UPDATES // (self._size * (len(circuit.gates) + 1)))
        self._observables = _table([_pauli(o.paulis, o.qubits) for o in observables])
        self._offsets: list[int] = []
        self._constants: list[complex] = []
        self._steps = _table(
            [
                _pauli(gate.paulis, gate.qubits, gate.slot)
                if isinstance(gate, Rotation)
                else self._matrix(gate)
                for gate in circuit.gates
            ]
        )

    def check(self, rows: Floats, weights: Floats) -> None:
        """Refuse the first row that lies outside a gate's domain."""
        for start in range(0, len(rows), ROWS_CHECKED_AT_ONCE):
            chunk = rows[start : start + ROWS_CHECKED_AT_ONCE]
            self._angles.evaluate(_inputs(chunk, weights), start + np.arange(len(chunk)))

    def project(self, rows: Floats, weights: Floats) -> Floats:
        """Return (rows, observables)."""
        return self._run(adjoint_kernels.measure, self._angles.evaluate(_inputs(rows, weights)))

    def pull_back(self, rows: Floats, weights: Floats, slopes: Floats) -> Floats:
        """Turn a function's derivatives by the projections into its derivatives by the weights."""
        inputs = _inputs(rows, weights)
        angles, slopes = self._angles.evaluate(inputs), np.ascontiguousarray(slopes, dtype=float)
        by_angle = self._run(adjoint_kernels.differentiate, angles, slopes)
        return self._angles.pull_back(inputs, by_angle)[:, rows.shape[1] :].sum(axis=0)

    def _matrix(self, gate: Unitary) -> tuple[int, ...]:
        size = len(gate.matrix)
        step = (len(self._constants), len(self._offsets), size, adjoint_kernels.MATRIX)
        # Column after column, the matrix and its inverse; then room to work in.
        self._constants += [*gate.matrix.T.ravel(), *gate.matrix.conj().ravel(), *np.zeros(size)]
        bits = np.arange(size)[:, None] >> np.arange(len(gate.qubits)) & 1
        self._offsets += (bits @ (1 << np.array(gate.qubits))).tolist()
        return step

    def _run(self, kernel: Callable[..., Floats], *by_row: Floats) -> Floats:
        constants = np.array(self._constants, dtype=complex).view(float).reshape(-1, 2, 1)
        circuit = self._size, self._steps, np.array(self._offsets, dtype=np.intp)
        first_constant = 2 * self._size + adjoint_kernels.SCRATCH_CELLS

        def job(start: int) -> Floats:
            memory = allocate(first_constant + len(constants))
            memory.reshape(-1, 2, LANES)[first_constant:] = constants
            chunks = [array[start : start + self._job_rows] for array in by_row]
            return kernel(memory, *circuit, self._observables, *chunks)

        starts = range(0, len(by_row[0]), self._job_rows)
        run = in_threads if self._threaded and len(starts) > 1 else map
        return np.concatenate(list(run(job, starts)))


def _pauli(paulis: str, qubits: tuple[int, ...], slot: int = 0) -> tuple[int, ...]:
    return *flips_and_signs(paulis, [1 << qubit for qubit in qubits]), paulis.count("Y"), slot


def _table(steps: list[tuple[int, ...]]) -> Indices:
    return np.array(steps, dtype=np.intp).reshape(-1, 4)


def _inputs(rows: Floats, weights: Floats) -> Floats:
    return np.hstack((rows, np.broadcast_to(weights, (len(rows), len(weights)))))
