"""States too large for the cache: one row at a time, in a few passes over cache-sized tiles.

Three qubits live in the vector lanes and the rest are bits of a cell's index. Each pass picks the
qubits that make up a tile, and applies every block that it can reach with those alone.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pqk.arrays import Floats, Indices
from pqk.circuits.observables import Observables
from pqk.parallel import in_threads, thread_count
from pqk.simulate import machine
from pqk.simulate.angles import Angles
from pqk.simulate.fusion import MOST_DIAGONAL_QUBITS, Block, Fused, merge_diagonals
from pqk.simulate.lanes import LANE_BITS, LANES, allocate
from pqk.simulate.program import Assembler, Step, run_once, step, step_table

TILE_BITS = 12  # 512 KB
# The lowest bits are in every tile, so that it is read in runs of several cache lines.
RUN_BITS = 2
TILES_A_TASK = 32


@dataclass(frozen=True, eq=False)
class Pass:
    """`tiles` are the first cells of the tiles. A pair of masks is bits of the state, then tile."""

    tiles: Indices
    loaded: tuple[int, int]
    steps: Indices
    stored: tuple[int, int]


class TiledProgram:
    def __init__(self, fused: Fused, observables: Observables, angles: Angles) -> None:
        self._state_bits = len(fused.starts) - LANE_BITS
        assembler = Assembler(angles, min(TILE_BITS, self._state_bits))
        self._passes = list(_Scheduler(fused, assembler).passes())
        self._program = assembler.finish(observables)

    def run(self, angles: Floats) -> Floats:
        # The last pass stores nothing, so a lone pass needs only the cell that it starts from.
        state = allocate(1 << self._state_bits if len(self._passes) > 1 else 1)
        idle = deque(
            self._program.new_memory(angles, machine.new_offsets()) for _ in range(thread_count())
        )
        return np.array([self._run_row(row[None], state, idle) for row in angles])

    def _run_row(self, angles: Floats, state: Floats, idle: deque[Floats]) -> Floats:
        for memory in idle:
            run_once(self._program.steps, memory, angles, machine.new_offsets())
        state[: 2 * LANES] = 0
        state[0] = 1
        total = np.zeros(len(self._program.readings))
        for one_pass in self._passes:
            tiles = one_pass.tiles
            size = min(TILES_A_TASK, -(-len(tiles) // len(idle)))
            tasks = [tiles[start : start + size] for start in range(0, len(tiles), size)]
            work = partial(self._run_tiles, one_pass, angles, state, idle)
            total += sum((in_threads if len(tasks) > 1 else map)(work, tasks))
        return total

    def _run_tiles(
        self, one_pass: Pass, angles: Floats, state: Floats, idle: deque[Floats], tiles: Indices
    ) -> Floats:
        memory, offsets = idle.pop(), machine.new_offsets()
        for tile in tiles.tolist():
            machine.copy_cells(state, tile, one_pass.loaded[0], memory, 0, one_pass.loaded[1])
            run_once(one_pass.steps, memory, angles, offsets)
            if one_pass is not self._passes[-1]:
                machine.copy_cells(memory, 0, one_pass.stored[1], state, tile, one_pass.stored[0])
        lanes = self._program.readings[:, None] + np.arange(LANES)
        readings = memory[lanes].sum(axis=1)
        memory[lanes] = 0
        idle.append(memory)
        return readings


class _Scheduler:
    def __init__(self, fused: Fused, assembler: Assembler) -> None:
        self._assembler, self._starts = assembler, fused.starts
        order = list(dict.fromkeys(qubit for block in fused.blocks for qubit in block.qubits))
        self._lanes = deque(order[:LANE_BITS])
        self._position = {qubit: position for position, qubit in enumerate(order[LANE_BITS:])}
        # Lane qubits exist from the beginning, so their starts are gates like any other.
        self._live = set(self._lanes)
        opening = [Block("dense", (qubit,), fused.starts[qubit]) for qubit in self._lanes]
        self._remaining = opening + list(fused.blocks)

    def passes(self) -> Iterator[Pass]:
        while self._remaining:
            blocks, local = self._take_reachable()
            positions = sorted(self._position[qubit] for qubit in local)
            tile_bit = {position: 1 << index for index, position in enumerate(positions)}
            tiles = np.zeros(1, dtype=np.intp)
            for position in sorted(self._live_positions() - tile_bit.keys()):
                tiles = np.concatenate([tiles, tiles + (1 << position)])
            loaded = self._masks(tile_bit)
            steps = list(self._steps(list(merge_diagonals(blocks, MOST_DIAGONAL_QUBITS)), tile_bit))
            yield Pass(tiles, loaded, step_table(steps), self._masks(tile_bit))

    def _take_reachable(self) -> tuple[list[Block], set[int]]:
        """Take blocks in order while their qubits fit a tile; diagonal ones may pass each other."""
        local = {qubit for qubit, position in self._position.items() if position < RUN_BITS}
        taken, left = [], []
        held: set[int] = set()
        held_by_diagonals: set[int] = set()
        for block in self._remaining:
            diagonal = block.kind == "diagonal"
            free = held.isdisjoint(block.qubits) and (
                diagonal or held_by_diagonals.isdisjoint(block.qubits)
            )
            wider = local.union(qubit for qubit in block.qubits if qubit in self._position)
            if free and len(wider) <= TILE_BITS:
                local = wider
                taken.append(block)
            else:
                (held_by_diagonals if diagonal else held).update(block.qubits)
                left.append(block)
        self._remaining = left
        spare = sorted(self._position.keys() - local, key=lambda q: (q not in self._live, q))
        return taken, local.union(spare[: TILE_BITS - len(local)])

    def _live_positions(self) -> set[int]:
        return {position for qubit, position in self._position.items() if qubit in self._live}

    def _masks(self, tile_bit: dict[int, int]) -> tuple[int, int]:
        positions = self._live_positions() & tile_bit.keys()
        return sum(1 << p for p in positions), sum(tile_bit[p] for p in positions)

    def _steps(self, blocks: Sequence[Block], tile_bit: dict[int, int]) -> Iterator[Step]:
        uses: dict[int, deque[int]] = defaultdict(deque)
        for index, block in enumerate(blocks):
            for qubit in block.qubits:
                uses[qubit].append(index)
        for block in blocks:
            while any(qubit in self._lanes for qubit in block.qubits):
                local = [q for q, position in self._position.items() if position in tile_bit]
                latest = max(local, key=lambda q: uses[q][0] if uses[q] else len(blocks))
                yield from self._bring_to_life([latest], tile_bit)
                bit = tile_bit[self._position[latest]]
                yield step(machine.CYCLE_LANES, [bit], self._masks(tile_bit)[1] - bit)
                self._position[self._lanes.popleft()] = self._position.pop(latest)
                self._lanes.append(latest)
            yield from self._bring_to_life(block.qubits, tile_bit)
            bits = [tile_bit[self._position[qubit]] for qubit in block.qubits]
            yield self._assembler.apply(block, bits, self._masks(tile_bit)[1])
            for qubit in block.qubits:
                uses[qubit].popleft()

    def _bring_to_life(self, qubits: Iterable[int], tile_bit: dict[int, int]) -> Iterator[Step]:
        for qubit in qubits:
            if qubit not in self._live:
                bit, live = tile_bit[self._position[qubit]], self._masks(tile_bit)[1]
                yield self._assembler.grow(qubit, self._starts[qubit], bit, live)
                self._live.add(qubit)
