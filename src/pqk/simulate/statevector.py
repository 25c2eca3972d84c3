"""The engines that evolve pure states: the whole circuit's, or each light cone's."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pqk.arrays import Floats
from pqk.circuits.observables import Observable, Observables
from pqk.simulate import machine
from pqk.simulate.angles import Angles
from pqk.simulate.cones import LightCones, felt_gates, grouped_by_qubits
from pqk.simulate.fusion import (
    MOST_DIAGONAL_QUBITS,
    Block,
    Fused,
    cycles_per_amplitude,
    fuse,
    merge_diagonals,
)
from pqk.simulate.gates import Gate, Lowered, Unitary
from pqk.simulate.lanes import CELL_BYTES
from pqk.simulate.program import Assembler, Program, step
from pqk.simulate.tiled import TILE_BITS, TiledProgram

MOST_QUBITS = 36  # a terabyte
SECONDS_A_CYCLE = 3e-10
CYCLES_A_GATE = 25


@dataclass(frozen=True, eq=False)
class _State:
    fused: Fused
    observables: Observables

    @property
    def width(self) -> int:
        return len(self.fused.starts)


class Statevectors:
    """A `Method`. States that fit the cache share one program, with a row in each vector lane."""

    def __init__(
        self, name: str, states: Sequence[_State], observables: Observables, angles: Angles
    ) -> None:
        self.name = name
        self.seconds = sum(estimate_seconds(s.fused.blocks, s.width) for s in states)
        self._small = [state for state in states if state.width <= TILE_BITS]
        self._large = [state for state in states if state.width > TILE_BITS]
        self.memory = (
            max(CELL_BYTES << min(state.width, TILE_BITS) for state in states)
            + max((16 << state.width for state in self._large), default=0)
            + table_bytes([block for state in states for block in state.fused.blocks])
        )
        computed = [o for state in self._small + self._large for o in state.observables]
        column_of = {observable: column for column, observable in enumerate(computed)}
        self._columns = [column_of[observable] for observable in observables]
        self._angles = angles

    def accepts(self, angles: Floats) -> NDArray[np.bool_]:
        return np.ones(len(angles), dtype=bool)

    def run(self, angles: Floats) -> Floats:
        return np.hstack([program.run(angles) for program in self._programs])[:, self._columns]

    @cached_property
    def _programs(self) -> list[Program | TiledProgram]:
        tiled = [TiledProgram(s.fused, s.observables, self._angles) for s in self._large]
        return [_assemble(self._small, self._angles), *tiled] if self._small else [*tiled]


def statevector(circuit: Lowered, observables: Observables) -> Statevectors | None:
    gates = felt_gates(circuit.gates, observables, circuit.n_qubits)
    if len({qubit for gate in gates for qubit in gate.qubits}) > MOST_QUBITS or too_wide(gates):
        return None
    state = _State(fuse(gates, observables), observables)
    return Statevectors("statevector", [state], observables, circuit.angles)


def light_cones(circuit: Lowered, observables: Observables) -> Statevectors | None:
    finder = LightCones(circuit.gates)
    cones = []
    for group in grouped_by_qubits(observables, circuit.n_qubits):
        # A cone over the whole circuit leaves nothing to gain on its statevector.
        cone = finder.find(group, min(MOST_QUBITS, circuit.n_qubits - 1))
        if cone is None:
            return None
        cones.append((*cone, list(group)))
    if too_wide(circuit.gates):
        return None
    states = []
    for indices, members in _merge_nested(cones):
        gates = [circuit.gates[index] for index in sorted(indices)]
        states.append(_State(fuse(gates, tuple(members)), tuple(members)))
    return Statevectors("light cones", states, observables, circuit.angles)


def _merge_nested(
    cones: list[tuple[set[int], set[int], list[Observable]]],
) -> list[tuple[set[int], list[Observable]]]:
    """A cone whose qubits lie within another's is read from the same state."""
    merged = []
    covering: dict[int, list[tuple[set[int], set[int], list[Observable]]]] = defaultdict(list)
    for qubits, indices, group in sorted(cones, key=lambda cone: -len(cone[0])):
        host = next((cone for cone in covering[min(qubits)] if qubits <= cone[0]), None)
        if host:
            host[1].update(indices)
            host[2].extend(group)
        else:
            merged.append((indices, group))
            for qubit in qubits:
                covering[qubit].append((qubits, indices, group))
    return merged


def too_wide(gates: Sequence[Gate]) -> bool:
    return any(isinstance(g, Unitary) and len(g.qubits) > machine.MOST_STEP_BITS for g in gates)


def estimate_seconds(blocks: Sequence[Block], state_bits: int) -> float:
    building = CYCLES_A_GATE * sum(len(block.gates) for block in blocks)
    return SECONDS_A_CYCLE * (cycles_per_amplitude(blocks) * 2**state_bits + building)


def table_bytes(blocks: Sequence[Block]) -> int:
    """About the size of the blocks' matrices; a diagonal block has a share of a merged table."""
    return CELL_BYTES * sum(
        32 if block.kind == "diagonal" else 4 ** len(block.qubits) for block in blocks
    )


def _assemble(states: Sequence[_State], angles: Angles) -> Program:
    assembler = Assembler(angles, max(state.width for state in states))
    for state in states:
        assembler.steps.append(step(machine.IDENTITY, argument=1))
        bit_of: dict[int, int] = {}
        # Building a table of phases must cost less than the passes that it saves.
        most_qubits = min(MOST_DIAGONAL_QUBITS, max(2, state.width - 2))
        for block in merge_diagonals(state.fused.blocks, most_qubits):
            for qubit in block.qubits:
                if qubit not in bit_of:
                    bit_of[qubit] = bit = 1 << len(bit_of)
                    start = state.fused.starts[qubit]
                    assembler.steps.append(assembler.grow(qubit, start, bit, bit - 1))
            bits = [bit_of[qubit] for qubit in block.qubits]
            assembler.steps.append(assembler.apply(block, bits, (1 << len(bit_of)) - 1))
    return assembler.finish(tuple(o for state in states for o in state.observables))
