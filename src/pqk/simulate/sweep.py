"""The engine that sweeps along the qubits, holding the density matrix of only a few at a time.

A qubit joins when a gate first needs it, and is read and traced out after its last gate. Ladders
of CX have light cones as long as the chain, yet r of them keep only r + 1 qubits alive.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush

import numpy as np
from numpy.typing import NDArray

from pqk.arrays import Floats
from pqk.circuits.observables import Observables
from pqk.simulate import machine
from pqk.simulate.angles import Angles
from pqk.simulate.cones import LightCones, felt_gates, grouped_by_qubits
from pqk.simulate.fusion import MOST_DIAGONAL_QUBITS, Block, Fused, fuse, merge_diagonals
from pqk.simulate.gates import Gate, Lowered
from pqk.simulate.lanes import CELL_BYTES
from pqk.simulate.program import Assembler, Program, Step, step
from pqk.simulate.statevector import estimate_seconds, table_bytes, too_wide
from pqk.simulate.tiled import TILE_BITS

MOST_LIVE_QUBITS = 9
# The matrix is not tiled, so passes slow down once it outgrows the cache.
UNCACHED_SLOWDOWN = 2


@dataclass(frozen=True, eq=False)
class _Route:
    """Blocks in the order of a sweep, which keeps at most `width` qubits alive."""

    fused: Fused
    width: int

    @property
    def seconds(self) -> float:
        gates = [block for block in self.fused.blocks if block.kind != "read_pauli"]
        slowdown = UNCACHED_SLOWDOWN if 2 * self.width > TILE_BITS else 1
        return 2 * slowdown * estimate_seconds(gates, 2 * self.width)


class Sweep:
    """A `Method`, with a row in each vector lane."""

    name = "sweep"

    def __init__(self, routes: Sequence[_Route], observables: Observables, angles: Angles) -> None:
        self._routes, self._observables, self._angles = routes, observables, angles
        self._state_bits = 2 * max(route.width for route in routes)
        self.seconds = sum(route.seconds for route in routes)
        tables = sum(table_bytes(route.fused.blocks) for route in routes)
        self.memory = (CELL_BYTES << self._state_bits) + 2 * tables

    def accepts(self, angles: Floats) -> NDArray[np.bool_]:
        return np.ones(len(angles), dtype=bool)

    def run(self, angles: Floats) -> Floats:
        return self._program.run(angles)

    @cached_property
    def _program(self) -> Program:
        assembler = Assembler(self._angles, self._state_bits)
        for route in self._routes:
            for next_step in _steps(route, assembler):
                assembler.steps.append(next_step)
        return assembler.finish(self._observables)


def sweep(circuit: Lowered, observables: Observables) -> Sweep | None:
    """Sweep the whole circuit, or else each light cone: a star is wide, but its rays take turns."""
    if too_wide(circuit.gates):
        return None
    gates = felt_gates(circuit.gates, observables, circuit.n_qubits)
    if whole := _best_route(gates, observables, last=()):
        return Sweep([whole], observables, circuit.angles)
    finder, routes = LightCones(circuit.gates), []
    for group in grouped_by_qubits(observables, circuit.n_qubits):
        route = _best_route(finder.gates(group), group, last=group[0].qubits)
        if route is None:
            return None
        routes.append(route)
    return Sweep(routes, observables, circuit.angles)


def _best_route(
    gates: Sequence[Gate], observables: Observables, last: tuple[int, ...]
) -> _Route | None:
    fused = fuse(gates, observables, bloch_reads=False)
    qubits, dependencies = sorted(fused.starts.keys() - last), _Dependencies(fused.blocks)
    routes = []
    for order in (qubits, qubits[::-1]):
        blocks = dependencies.finish_in_order([*order, *last])
        if narrow := _if_narrow(merge_diagonals(blocks, MOST_DIAGONAL_QUBITS)):
            routes.append(_Route(Fused(fused.starts, narrow[0]), narrow[1]))
    return min(routes, key=lambda route: route.seconds, default=None)


def _steps(route: _Route, assembler: Assembler) -> Iterator[Step]:
    """Each live qubit has a ket bit and, just above it, a bra bit."""
    yield step(machine.IDENTITY, argument=1)
    free = [4**place for place in range(route.width)]
    ket_of: dict[int, int] = {}
    for block in route.fused.blocks:
        for qubit in block.qubits:
            if qubit not in ket_of:
                start, live = route.fused.starts[qubit], 3 * sum(ket_of.values())
                ket_of[qubit] = ket = heappop(free)
                yield assembler.grow(qubit, start, ket, live)
                yield assembler.grow(qubit, start, 2 * ket, live + ket, bra=True)
        kets, live_kets = [ket_of[qubit] for qubit in block.qubits], sum(ket_of.values())
        if block.kind == "read_pauli":
            yield assembler.read_pauli(machine.READ_MIXED, block, kets, live_kets)
        elif block.kind == "trace":
            ket = ket_of.pop(block.qubits[0])
            yield step(machine.TRACE, [ket, 2 * ket], 3 * (live_kets - ket))
            heappush(free, ket)
        else:
            yield assembler.apply(block, kets, 3 * live_kets)
            yield assembler.apply(block, [2 * ket for ket in kets], 3 * live_kets, bra=True)


class _Dependencies:
    """On a qubit, blocks form stretches: one block, or several that commute.

    A block waits for all the earlier stretches on each of its qubits.
    """

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks = blocks
        self._lines: dict[int, list[int]] = defaultdict(list)
        self._waits: list[list[int]] = []
        stretch_start: dict[int, int] = {}
        for index, block in enumerate(blocks):
            commutes = block.kind in ("diagonal", "read_pauli")
            for qubit in block.qubits:
                line = self._lines[qubit]
                if not (commutes and line and blocks[line[-1]].kind == block.kind):
                    stretch_start[qubit] = len(line)
                line.append(index)
            self._waits.append([stretch_start[qubit] for qubit in block.qubits])

    def finish_in_order(self, order: Iterable[int]) -> Iterator[Block]:
        """Finish and trace out each qubit in turn, doing as little else as possible."""
        done: set[int] = set()
        reached: Counter[int] = Counter()
        for qubit in order:
            needed, wanted = [], [(qubit, len(self._lines[qubit]))]
            while wanted:
                wire, stop = wanted.pop()
                for index in self._lines[wire][reached[wire] : stop]:
                    if index not in done:
                        done.add(index)
                        needed.append(index)
                        wanted += zip(self._blocks[index].qubits, self._waits[index], strict=True)
                reached[wire] = max(reached[wire], stop)
            yield from (self._blocks[index] for index in sorted(needed))
            yield Block("trace", (qubit,))


def _if_narrow(blocks: Iterable[Block]) -> tuple[tuple[Block, ...], int] | None:
    """The blocks and the most qubits that are alive at once, unless those are too many."""
    alive: set[int] = set()
    kept, width = [], 0
    for block in blocks:
        alive.update(block.qubits)
        width = max(width, len(alive))
        if width > MOST_LIVE_QUBITS:
            return None
        if block.kind == "trace":
            alive.difference_update(block.qubits)
        kept.append(block)
    return tuple(kept), width
