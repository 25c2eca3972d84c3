"""Independent parts: the groups of qubits that are left joined once identity gates are dropped."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pqk.arrays import Floats, Indices
from pqk.circuits.observables import Observable, Observables
from pqk.simulate.gates import Gate, Lowered, Rotation

# Dropping a rotation this close to a whole turn changes a value by no more than rounding does.
IDENTITY_TOLERANCE = 1e-14

# One of a part's qubits, and the couplings that hold it together.
PartKey = tuple[int, tuple[int, ...]]


@dataclass(frozen=True, eq=False)
class Part:
    """A circuit of its own, whose angles are the whole circuit's `slots`.

    Observable `sources[i]` of the part is a factor of the projection's column `columns[i]`: a
    correlator between two parts is the product of their values.
    """

    circuit: Lowered
    slots: Indices
    observables: Observables
    sources: Indices
    columns: Indices

    def angles(self, all_angles: Floats, rows: Indices) -> Floats:
        if len(self.slots) == all_angles.shape[1]:
            return all_angles.take(rows, axis=0)
        return all_angles[rows[:, None], self.slots]


class Splitter:
    """A coupling is all the gates that have the same several qubits and the same angle."""

    def __init__(self, circuit: Lowered, observables: Observables) -> None:
        self._circuit, self._observables = circuit, observables
        self._lone_gates: dict[int, list[int]] = defaultdict(list)
        couplings: dict[tuple[tuple[int, ...], int | None], list[int]] = defaultdict(list)
        for index, gate in enumerate(circuit.gates):
            if len(gate.qubits) == 1:
                self._lone_gates[gate.qubits[0]].append(index)
            elif isinstance(gate, Rotation):
                angle = circuit.angles.constant(gate.slot)
                if angle is None:
                    couplings[gate.qubits, gate.slot].append(index)
                elif not _is_identity(np.array(angle)):
                    couplings[gate.qubits, None].append(index)
            else:
                couplings[gate.qubits, None].append(index)
        self._coupled_qubits = [qubits for qubits, _ in couplings]
        self._coupled_gates = list(couplings.values())
        varying = [(c, slot) for c, (_, slot) in enumerate(couplings) if slot is not None]
        self._varying, self._varying_slots = np.array(varying, dtype=np.intp).reshape(-1, 2).T
        self._columns_on: dict[int, list[int]] = defaultdict(list)
        for column, observable in enumerate(observables):
            for qubit in observable.qubits:
                self._columns_on[qubit].append(column)
        # About what splitting a row takes: several indices for each node and edge of its graph.
        self.row_bytes = 64 * (circuit.n_qubits + sum(len(q) - 1 for q in self._coupled_qubits))
        # The parts that suit every row.
        self.general = list(self._group(np.ones((1, len(couplings)), dtype=bool)))

    def split(self, angles: Floats) -> dict[PartKey, Indices] | None:
        """Each part and the rows that have it, or None if no row has an identity coupling."""
        dropped = _is_identity(angles[:, self._varying_slots])
        if not dropped.any():
            return None
        active = np.ones((len(angles), len(self._coupled_gates)), dtype=bool)
        active[:, self._varying] = ~dropped
        return self._group(active)

    def qubits(self, key: PartKey) -> list[int]:
        return sorted({key[0]}.union(*(self._coupled_qubits[coupling] for coupling in key[1])))

    def gate_count(self, key: PartKey) -> int:
        return len(self._gate_indices(key))

    def part(self, key: PartKey) -> Part:
        place = {qubit: index for index, qubit in enumerate(self.qubits(key))}
        gates = [self._circuit.gates[index] for index in sorted(self._gate_indices(key))]
        used = sorted({gate.slot for gate in gates if isinstance(gate, Rotation)})
        angles = self._circuit.angles
        if len(place) < self._circuit.n_qubits or len(used) < len(angles):
            slot_of = {slot: index for index, slot in enumerate(used)}
            gates = [_renumbered(gate, place, slot_of) for gate in gates]
        columns = sorted({column for qubit in place for column in self._columns_on.get(qubit, ())})
        factors = [_restricted(self._observables[column], place) for column in columns]
        source_of = {factor: index for index, factor in enumerate(dict.fromkeys(factors))}
        return Part(
            Lowered(len(place), tuple(gates), angles.subset(used)),
            np.array(used, dtype=np.intp),
            tuple(source_of),
            np.array([source_of[factor] for factor in factors], dtype=np.intp),
            np.array(columns, dtype=np.intp),
        )

    def _gate_indices(self, key: PartKey) -> list[int]:
        lone = [index for qubit in self.qubits(key) for index in self._lone_gates.get(qubit, ())]
        return lone + [index for coupling in key[1] for index in self._coupled_gates[coupling]]

    def _group(self, active: NDArray[np.bool_]) -> dict[PartKey, Indices]:
        """Label the connected components of all rows at once, as one graph on (row, qubit)."""
        n_rows, n = len(active), self._circuit.n_qubits
        links = [(c, qs[0], q) for c, qs in enumerate(self._coupled_qubits) for q in qs[1:]]
        coupling_of, heads, tails = np.array(links, dtype=np.intp).reshape(-1, 3).T
        row, link = np.nonzero(active[:, coupling_of])
        head, tail = row * n + heads[link], row * n + tails[link]
        graph = coo_array((np.ones(len(row)), (head, tail)), shape=(n_rows * n,) * 2)
        labels = connected_components(graph, directed=False)[1]

        alone = np.ones(n_rows * n, dtype=bool)
        alone[head] = alone[tail] = False
        groups: dict[PartKey, Indices] = {(q, ()): np.flatnonzero(alone[q::n]) for q in range(n)}
        order = np.argsort(labels[head], kind="stable")
        bounds = np.flatnonzero(np.diff(labels[head][order], prepend=-1, append=-1)).tolist()
        couplings, rows = coupling_of[link][order].tolist(), row[order].tolist()
        joined = defaultdict(list)
        for start, stop in pairwise(bounds):
            joined[tuple(couplings[start:stop])].append(rows[start])
        for members, having in joined.items():
            key = (self._coupled_qubits[members[0]][0], tuple(dict.fromkeys(members)))
            groups[key] = np.array(having, dtype=np.intp)
        return {key: rows for key, rows in groups.items() if len(rows) and self._measured(key)}

    def _measured(self, key: PartKey) -> bool:
        return any(qubit in self._columns_on for qubit in self.qubits(key))


def _is_identity(angles: Floats) -> NDArray[np.bool_]:
    # The sine decides, but only the few angles near a whole turn need one.
    turns = angles / (2 * np.pi)
    near = (np.abs(turns - np.rint(turns)) < 1e-9) & (angles != 0)
    identity = np.array(angles == 0)
    identity[near] = np.abs(np.sin(angles[near] / 2)) <= IDENTITY_TOLERANCE
    return identity


def _renumbered(gate: Gate, place: dict[int, int], slot_of: dict[int, int]) -> Gate:
    qubits = tuple(place[qubit] for qubit in gate.qubits)
    if isinstance(gate, Rotation):
        return Rotation(gate.paulis, qubits, slot_of[gate.slot])
    return replace(gate, qubits=qubits)


def _restricted(observable: Observable, place: dict[int, int]) -> Observable:
    factors = zip(observable.paulis, observable.qubits, strict=True)
    paulis, qubits = zip(*((pauli, place[q]) for pauli, q in factors if q in place), strict=True)
    return Observable("".join(paulis), qubits)
