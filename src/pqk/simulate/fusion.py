"""Fusing gates into blocks, each of which costs one pass over the state."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from pqk.circuits.observables import Observables
from pqk.simulate.gates import Gate, Rotation, Unitary

MOST_DIAGONAL_QUBITS = 7
CX_MATRIX = np.eye(4, dtype=complex)[[0, 3, 2, 1]]
# M with M P M+ = Z.
TO_Z_BASIS = {
    "X": np.array([[1, 1], [1, -1]], dtype=complex) / np.sqrt(2),
    "Y": np.array([[1, -1j], [1, 1j]]) / np.sqrt(2),
}
Kind = Literal["dense", "diagonal", "cx", "read_qubit", "read_pauli", "trace"]


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    """`gates` as one operation. "read_qubit" reads a Bloch vector as it would be after `gates`."""

    kind: Kind
    qubits: tuple[int, ...]
    gates: tuple[Gate, ...] = ()
    paulis: str = ""


@dataclass(frozen=True, eq=False)
class Fused:
    """Each qubit joins the state when a block first needs it, with its `starts` applied."""

    starts: dict[int, tuple[Gate, ...]]
    blocks: tuple[Block, ...]


def is_diagonal(gate: Gate) -> bool:
    return isinstance(gate, Rotation) and not gate.paulis.strip("Z")


def narrowed(gates: Iterable[Gate], most_diagonal_qubits: int) -> Iterator[Gate]:
    """Turn rotations on over two qubits into Z rotations, and shorten long ones with CX ladders."""
    for gate in gates:
        if len(gate.qubits) <= 2 or isinstance(gate, Unitary):
            yield gate
            continue
        kept = gate.qubits[-most_diagonal_qubits:]
        before = [
            Unitary("basis", (qubit,), TO_Z_BASIS[pauli])
            for pauli, qubit in zip(gate.paulis, gate.qubits, strict=True)
            if pauli != "Z"
        ]
        ladder = gate.qubits[: len(gate.qubits) - len(kept) + 1]
        before += [Unitary("cx", pair, CX_MATRIX) for pair in pairwise(ladder)]
        yield from before
        yield Rotation("Z" * len(kept), kept, gate.slot)
        yield from (replace(step, matrix=step.matrix.conj().T) for step in reversed(before))


def fuse(gates: Iterable[Gate], observables: Observables, bloch_reads: bool = True) -> Fused:
    """Group the gates by qubit pair, and append the reads that give `observables`."""
    loose: dict[int, list[Gate]] = defaultdict(list)  # one-qubit gates that await a block
    starts: dict[int, tuple[Gate, ...]] = {}
    last: dict[int, _Run] = {}
    runs: list[_Run] = []

    def open_run(qubits: tuple[int, ...], gates: list[Gate]) -> None:
        run = _Run(qubits, gates, [(last.get(q), q, loose.pop(q, [])) for q in qubits])
        last.update(dict.fromkeys(qubits, run))
        runs.append(run)

    for gate in narrowed(gates, MOST_DIAGONAL_QUBITS):
        qubits = gate.qubits
        run = last.get(qubits[0])
        if len(qubits) == 1:
            loose[qubits[0]].append(gate)
        elif run and len(qubits) == len(run.qubits) == 2 and run is last.get(qubits[1]):
            run.gates += [*loose.pop(qubits[0], ()), *loose.pop(qubits[1], ()), gate]
        else:
            open_run(qubits, [gate])

    by_pauli = {q for o in observables if len(o.qubits) > 1 or not bloch_reads for q in o.qubits}
    for qubit in sorted(by_pauli):
        open_run((qubit,), [])
    for run in runs:
        run.place_leading_gates(starts)
    blocks = [block for run in runs for block in run.blocks()]
    if bloch_reads:
        for qubit in dict.fromkeys(o.qubits[0] for o in observables if len(o.qubits) == 1):
            starts.setdefault(qubit, ())
            blocks.append(Block("read_qubit", (qubit,), tuple(loose.pop(qubit, ()))))
    blocks += [
        Block("read_pauli", o.qubits, paulis=o.paulis)
        for o in observables
        if len(o.qubits) > 1 or not bloch_reads
    ]
    return Fused(starts, tuple(blocks))


class _Run:
    """Consecutive gates on the same qubits, with each qubit's earlier run and loose gates."""

    def __init__(
        self,
        qubits: tuple[int, ...],
        gates: list[Gate],
        leading: list[tuple["_Run | None", int, list[Gate]]],
    ) -> None:
        self.qubits, self.gates, self.leading = qubits, gates, leading
        self.before: list[Block] = []
        self.absorbs = False

    def place_leading_gates(self, starts: dict[int, tuple[Gate, ...]]) -> None:
        """A dense pair takes one-qubit gates for free; the rest need passes of their own."""
        self.absorbs = len(self.qubits) == 2 and not all(map(is_diagonal, self.gates))
        for earlier, qubit, gates in self.leading:
            if earlier is None:
                starts[qubit] = tuple(gates)
            elif earlier.absorbs and earlier.kind() != "cx":
                earlier.gates += gates
            elif self.absorbs:
                self.gates[:0] = gates
            elif gates:
                kind: Kind = "diagonal" if all(map(is_diagonal, gates)) else "dense"
                self.before.append(Block(kind, (qubit,), tuple(gates)))

    def kind(self) -> Kind:
        if all(map(is_diagonal, self.gates)):
            return "diagonal"
        return "cx" if [getattr(gate, "name", "") for gate in self.gates[:2]] == ["cx"] else "dense"

    def blocks(self) -> list[Block]:
        own = [Block(self.kind(), self.qubits, tuple(self.gates))] if self.gates else []
        return self.before + own


def merge_diagonals(blocks: Iterable[Block], most_qubits: int) -> Iterator[Block]:
    """Hold diagonal blocks back until a qubit of theirs is needed, then emit them in few tables."""
    waiting: dict[int, dict[Block, None]] = defaultdict(dict)

    def take_table(seed: Block) -> Block:
        qubits = dict.fromkeys(seed.qubits)
        gates: list[Gate] = []
        frontier = list(qubits)
        for qubit in frontier:
            for block in list(waiting[qubit]):
                new = [q for q in block.qubits if q not in qubits]
                if not new or len(qubits) + len(new) <= most_qubits:
                    qubits.update(dict.fromkeys(new))
                    frontier += new
                    gates += block.gates
                    for q in block.qubits:
                        del waiting[q][block]
            # Disjoint blocks share a pass too.
            if qubit == frontier[-1] and len(qubits) + 2 <= most_qubits:
                other = next((q for q in waiting if waiting[q] and q not in qubits), None)
                if other is not None:
                    qubits[other] = None
                    frontier.append(other)
        return Block("diagonal", tuple(qubits), tuple(gates))

    def flush(qubits: Iterable[int]) -> Iterator[Block]:
        for qubit in qubits:
            while waiting[qubit]:
                yield take_table(next(iter(waiting[qubit])))
            del waiting[qubit]

    for block in blocks:
        if block.kind == "diagonal":
            for qubit in block.qubits:
                waiting[qubit][block] = None
        else:
            yield from flush(block.qubits)
            yield block
    yield from flush(list(waiting))


def cycles_per_amplitude(blocks: Iterable[Block]) -> float:
    """A rough cost, for comparing methods. Merging makes a diagonal block nearly free."""
    cycles = {"diagonal": 0.1, "cx": 0.3, "read_qubit": 0.4, "read_pauli": 0.8, "trace": 0.1}
    return sum(cycles.get(block.kind) or 0.3 * 2 ** len(block.qubits) for block in blocks)
