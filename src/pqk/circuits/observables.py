"""The Pauli observables whose expectation values make up a projection."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from pqk.errors import PQKError


@dataclass(frozen=True)
class Observable:
    """`paulis[i]` acts on `qubits[i]`."""

    paulis: str
    qubits: tuple[int, ...]

    @property
    def name(self) -> str:
        return "".join(f"{p}{q}" for p, q in zip(self.paulis, self.qubits, strict=True))


Observables = tuple[Observable, ...]


def list_observables(
    n_qubits: int,
    measurement: str = "XYZ",
    qubits: Sequence[int] | None = None,
    correlators: Sequence[str] = (),
) -> Observables:
    """The X, Y and Z blocks, lowest qubit first, then a block for each correlator.

    A correlator such as "ZZ" is taken on each pair of measured qubits (q, q + 1).
    """
    letters = str(measurement).upper()
    if not re.fullmatch("[XYZ]+", letters):
        raise PQKError(f"The measurement is {measurement!r}; give letters from XYZ, such as Z.")
    asked = range(n_qubits) if qubits is None else qubits
    measured = sorted(set(range(n_qubits)) & set(asked)) if isinstance(asked, Iterable) else []
    if not measured or len(measured) < len(set(asked)):
        raise PQKError(f"Cannot measure qubits {qubits}: give a list from 0 to {n_qubits - 1}.")
    named = [correlators] if isinstance(correlators, str) else correlators
    pairs = list(dict.fromkeys(str(pair).upper() for pair in named))
    if not all(re.fullmatch("[XYZ]{2}", pair) for pair in pairs):
        raise PQKError(f"The correlators are {pairs}; give pairs of Paulis, such as ZZ or XY.")
    neighbours = [(int(a), int(b)) for a, b in pairwise(measured) if b == a + 1]
    if pairs and qubits is not None and not neighbours:
        raise PQKError(f"Correlators need neighbours, and qubits {qubits} hold none. Add one.")
    return (
        *(Observable(p, (int(qubit),)) for p in "XYZ" if p in letters for qubit in measured),
        *(Observable(pair, bond) for pair in pairs for bond in neighbours),
    )
