"""Assembling blocks into the steps that `machine` runs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from pqk.arrays import Floats, Indices
from pqk.circuits.observables import Observable, Observables
from pqk.simulate import machine
from pqk.simulate.angles import Angles
from pqk.simulate.fusion import Block
from pqk.simulate.gates import Gate, Matrix, Rotation, Unitary
from pqk.simulate.lanes import CELL, LANES, allocate

Step = tuple[int, ...]
NO_READINGS = np.empty(0, dtype=np.intp)
NO_OUTPUT = np.empty((0, 0))


def step(
    code: int,
    bits: Sequence[int] = (),
    span: int = 0,
    table: int = 0,
    base: int = 0,
    argument: int = 0,
) -> Step:
    padding = (0,) * (machine.MOST_STEP_BITS - len(bits))
    return (code, base, span, table, argument, len(bits), *bits, *padding)


def step_table(steps: Sequence[Step]) -> Indices:
    return np.array(steps, dtype=np.intp).reshape(-1, machine.STEP_COLUMNS)


def run_once(steps: Indices, memory: Floats, angles: Floats, offsets: Indices) -> None:
    machine.run_rows(steps, memory, angles[:1], NO_READINGS, NO_OUTPUT, offsets)


@dataclass(frozen=True, eq=False)
class Program:
    """`fixed` builds the matrices that no row changes; `steps` is run for each row."""

    cells: int
    constant_cells: Indices
    constants: Floats
    fixed: Indices
    steps: Indices
    readings: Indices

    def new_memory(self, angles: Floats, offsets: Indices) -> Floats:
        memory = allocate(self.cells)
        memory.reshape(-1, 2, LANES)[self.constant_cells] = self.constants
        run_once(self.fixed, memory, angles, offsets)
        return memory

    def run(self, angles: Floats) -> Floats:
        """The readings of each row, with a row in each lane."""
        offsets = machine.new_offsets()
        out = np.empty((len(angles), len(self.readings)))
        machine.run_rows(
            self.steps, self.new_memory(angles, offsets), angles, self.readings, out, offsets
        )
        return out


class Assembler:
    """Lays matrices and readings out after the state, building each distinct matrix once."""

    def __init__(self, angles: Angles, state_bits: int) -> None:
        self.steps: list[Step] = []
        self._angles = angles
        self._cells = 1 << state_bits
        self._fixed: list[Step] = []
        self._constants: dict[int, Matrix] = {}
        self._tables: dict[Hashable, int] = {}
        self._readings: dict[Observable, int] = {}

    def finish(self, observables: Observables) -> Program:
        cells = [np.arange(at, at + len(values)) for at, values in self._constants.items()]
        values = np.concatenate([np.empty(0, dtype=complex), *self._constants.values()])
        return Program(
            self._cells,
            np.concatenate([NO_READINGS, *cells]),
            values.view(float).reshape(-1, 2, 1),
            step_table(self._fixed),
            step_table(self.steps),
            np.array([self._readings[o] for o in observables], dtype=np.intp),
        )

    def grow(
        self, qubit: int, gates: tuple[Gate, ...], bit: int, live: int, bra: bool = False
    ) -> Step:
        return step(machine.GROW, [bit], live, self._table(Block("dense", (qubit,), gates), bra))

    def apply(self, block: Block, bits: Sequence[int], live: int, bra: bool = False) -> Step:
        """The step for `block` on these bits of a pure state, or on one side of a mixed one."""
        span = live & ~sum(bits)
        if block.kind == "cx":
            return step(machine.CX, bits, span)
        if block.kind == "read_pauli":
            return self.read_pauli(machine.READ_PURE, block, bits, live)
        table = self._table(block, bra)
        if block.kind == "read_qubit":
            out = self._reserve(2)
            for index, pauli in enumerate("XYZ"):
                self._readings[Observable(pauli, block.qubits)] = out * CELL + index * LANES
            return step(machine.READ_QUBIT, bits, span, table, argument=out)
        if block.kind == "diagonal":
            return step(machine.DIAGONAL, bits, span, table)
        spare = self._reserve(1 << len(bits)) if len(bits) > 2 else 0
        return step(machine.DENSE, bits, span, table, argument=spare)

    def read_pauli(self, code: int, block: Block, bits: Sequence[int], live: int) -> Step:
        out = self._reserve(1)
        self._readings[Observable(block.paulis, block.qubits)] = out * CELL
        phase = self._constant(np.array([1j ** block.paulis.count("Y")]))
        return step(code, flips_and_signs(block.paulis, bits), live, phase, argument=out)

    def _reserve(self, cells: int) -> int:
        self._cells += cells
        return self._cells - cells

    def _constant(self, matrix: Matrix) -> int:
        key = matrix.tobytes()
        if key not in self._tables:
            self._tables[key] = self._reserve(matrix.size)
            self._constants[self._tables[key]] = matrix.T.ravel()
        return self._tables[key]

    def _steps_for(self, gates: Sequence[Gate]) -> list[Step]:
        slots = (gate.slot for gate in gates if isinstance(gate, Rotation))
        return self.steps if any(self._angles.constant(s) is None for s in slots) else self._fixed

    def _turn(self, gate: Rotation) -> int:
        """Two cells for `kernels.rotate`: cos(theta/2), and -i sin(theta/2) times i for each Y."""
        key = (gate.slot, gate.paulis.count("Y"))
        if key not in self._tables:
            self._tables[key] = at = self._reserve(2)
            phase = self._constant(np.array([-1j * 1j ** key[1]]))
            self._steps_for([gate]).append(step(machine.ANGLE, (), 0, phase, at, gate.slot))
        return self._tables[key]

    def _table(self, block: Block, conjugated: bool = False) -> int:
        gates, diagonal = block.gates, block.kind == "diagonal"
        size = 1 << len(block.qubits)
        if len(gates) == 1 and isinstance(gates[0], Unitary):
            return self._constant(gates[0].matrix.conj() if conjugated else gates[0].matrix)
        bit_of = {qubit: 1 << position for position, qubit in enumerate(block.qubits)}
        factors = tuple(self._factor(gate, [bit_of[q] for q in gate.qubits]) for gate in gates)
        key = (diagonal, size, factors)
        cells = size if diagonal else size * size
        if key not in self._tables:
            self._tables[key] = at = self._reserve(cells)
            build = self._diagonal_steps if diagonal else self._dense_steps
            self._steps_for(gates).extend(build(factors, size, at))
        if not conjugated:
            return self._tables[key]
        at = self._reserve(cells)
        self._steps_for(gates).append(step(machine.CONJUGATE, (), 0, self._tables[key], at, cells))
        return at

    def _factor(self, gate: Gate, bits: list[int]) -> tuple[int, tuple[int, ...], int]:
        if isinstance(gate, Rotation):
            return machine.ROTATE, flips_and_signs(gate.paulis, bits), self._turn(gate)
        return machine.DENSE, tuple(bits), self._constant(gate.matrix)

    def _dense_steps(self, factors: Sequence["Factor"], size: int, at: int) -> list[Step]:
        every = size * size - 1
        return [step(machine.IDENTITY, base=at, argument=size)] + [
            step(code, bits, every if code == machine.ROTATE else every - sum(bits), table, at)
            for code, bits, table in factors
        ]

    def _diagonal_steps(self, factors: Sequence["Factor"], size: int, at: int) -> list[Step]:
        """Double the table a qubit at a time, so that each rotation meets it while it is small."""
        ones = self._constant(np.ones(2, dtype=complex))
        steps = [step(machine.IDENTITY, base=at, argument=1)]
        for bit in (1 << position for position in range(size.bit_length() - 1)):
            steps.append(step(machine.GROW, [bit], bit - 1, ones, at))
            steps += [
                step(code, bits, 2 * bit - 1, table, at)
                for code, bits, table in factors
                if bit <= bits[1] < 2 * bit
            ]
        return steps


Factor = tuple[int, tuple[int, ...], int]


def flips_and_signs(paulis: str, bits: Sequence[int]) -> tuple[int, int]:
    flips = signs = 0
    for pauli, bit in zip(paulis, bits, strict=True):
        flips |= bit * (pauli != "Z")
        signs |= bit * (pauli != "X")
    return flips, signs
