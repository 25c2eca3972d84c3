"""The form in which every engine sees a circuit: Pauli rotations and constant matrices.

Global phases are dropped, as no expectation value depends on them.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pqk.simulate.angles import Angles

Matrix = NDArray[np.complex128]

PAULIS: dict[str, Matrix] = {
    "I": np.array([[1, 0], [0, 1]], dtype=complex),
    "X": np.array([[0, 1], [1, 0]], dtype=complex),
    "Y": np.array([[0, -1j], [1j, 0]], dtype=complex),
    "Z": np.array([[1, 0], [0, -1]], dtype=complex),
}


@dataclass(frozen=True, slots=True)
class Rotation:
    """exp(-i theta P / 2), where `paulis[i]` acts on `qubits[i]` and theta is angle `slot`."""

    paulis: str
    qubits: tuple[int, ...]
    slot: int


@dataclass(frozen=True, slots=True, eq=False)
class Unitary:
    """A constant gate. As in Qiskit, `qubits[0]` is the lowest bit of the matrix's indices."""

    name: str
    qubits: tuple[int, ...]
    matrix: Matrix


Gate = Rotation | Unitary


@dataclass(frozen=True, eq=False)
class Lowered:
    """`gates`, applied in order to |0...0>. `angles.evaluate(rows)` has a column for each slot."""

    n_qubits: int
    gates: tuple[Gate, ...]
    angles: Angles
