"""Light cones: the gates that an observable can feel."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from heapq import heapify, heappop, heappush

import numpy as np

from pqk.circuits.observables import Observable, Observables
from pqk.simulate.gates import PAULIS, Gate, Rotation

ANY_AXIS = "*"


class LightCones:
    """Walks the circuit backwards, as the observable evolves in the Heisenberg picture.

    On each qubit the observable is absent, or lies along one Pauli axis, or is anything. A gate
    that lies along the same axes commutes with it and drops out, so a layer of diagonal gates
    widens a cone by its direct neighbours alone, in whatever order the layer is written.
    """

    def __init__(self, gates: Sequence[Gate]) -> None:
        self._gates = gates
        self._last: dict[int, int] = defaultdict(lambda: -1)
        # For each gate, the previous gate on each of its qubits.
        self._previous: list[list[int]] = []
        for index, gate in enumerate(gates):
            self._previous.append([self._last[qubit] for qubit in gate.qubits])
            for qubit in gate.qubits:
                self._last[qubit] = index

    def find(self, observables: Observables, most_qubits: int) -> tuple[set[int], set[int]] | None:
        """The cone's qubits and gate indices, or None if it is wider than `most_qubits`."""
        axes: dict[int, str] = {}
        for observable in observables:
            for pauli, qubit in zip(observable.paulis, observable.qubits, strict=True):
                axes[qubit] = pauli if axes.get(qubit, pauli) == pauli else ANY_AXIS
        seen = {self._last[qubit] for qubit in axes} - {-1}
        queue = [-index for index in seen]
        heapify(queue)
        kept = set()
        while queue and len(axes) <= most_qubits:
            index = -heappop(queue)
            gate = self._gates[index]
            if _evolve(axes, gate):
                kept.add(index)
            for qubit, previous in zip(gate.qubits, self._previous[index], strict=True):
                if qubit in axes and previous >= 0 and previous not in seen:
                    seen.add(previous)
                    heappush(queue, -previous)
        return (set(axes), kept) if len(axes) <= most_qubits else None

    def gates(self, observables: Observables) -> list[Gate]:
        """The gates in the joint cone of the observables, however wide it is."""
        _, indices = self.find(observables, sys.maxsize) or ((), ())
        return [self._gates[index] for index in sorted(indices)]


def felt_gates(gates: Sequence[Gate], observables: Observables, n_qubits: int) -> Sequence[Gate]:
    every_bloch_vector = sum(len(o.qubits) == 1 for o in observables) == 3 * n_qubits
    return gates if every_bloch_vector else LightCones(gates).gates(observables)


def grouped_by_qubits(observables: Observables, n_qubits: int) -> list[Observables]:
    """Middle qubits come first: a chain's widest cones are there, so an engine gives up soonest."""
    groups: dict[tuple[int, ...], list[Observable]] = defaultdict(list)
    for observable in observables:
        groups[observable.qubits].append(observable)
    return [tuple(groups[key]) for key in sorted(groups, key=lambda k: abs(2 * k[0] - n_qubits))]


def _evolve(axes: dict[int, str], gate: Gate) -> bool:
    """Update `axes` for the gate, and return whether the observable feels it."""
    if isinstance(gate, Rotation):
        own = gate.paulis
    elif len(gate.qubits) == 1:
        qubit = gate.qubits[0]
        axes[qubit] = _turned_axis(axes[qubit], gate.matrix.tobytes())
        return True
    else:
        own = "ZX" if gate.name == "cx" else ANY_AXIS * len(gate.qubits)
    pairs = list(zip(gate.qubits, own, strict=True))
    if all(axes.get(qubit, axis) == axis != ANY_AXIS for qubit, axis in pairs):
        return False
    for qubit, axis in pairs:
        axes[qubit] = axis if axes.get(qubit, axis) == axis else ANY_AXIS
    return True


@lru_cache(maxsize=1024)
def _turned_axis(axis: str, matrix_bytes: bytes) -> str:
    """The axis of U+ P U, which is again a Pauli axis for gates such as H."""
    if axis != ANY_AXIS:
        matrix = np.frombuffer(matrix_bytes, dtype=complex).reshape(2, 2)
        turned = matrix.conj().T @ PAULIS[axis] @ matrix
        along = [pauli for pauli in "XYZ" if abs(np.vdot(PAULIS[pauli], turned)) > 1e-14]
        if len(along) == 1:
            return along[0]
    return ANY_AXIS
