"""The free-fermion engine: matchgate circuits on a chain, at any width and depth."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from pqk.arrays import Floats, Indices
from pqk.circuits.observables import Observable, Observables
from pqk.simulate.fermion_chain import AXES, NONE, Chain, as_chain, chain_sites
from pqk.simulate.fermion_covariance import covariance, expectations
from pqk.simulate.fermion_frames import matchgates
from pqk.simulate.gates import Lowered

# How far a value may move because a row's angles are not quite those of a matchgate circuit.
TOLERANCE = 5e-11
# Narrower windows would repeat more work in their overlaps than they save.
NARROWEST_WINDOW = 64


@dataclass(frozen=True, eq=False)
class Window:
    """A section of the chain that holds the light cones of the observables in `columns`.

    Work is cubic in a section's width, so windows keep it linear in the chain's.
    """

    chain: Chain
    paulis: Indices
    columns: Indices

    @property
    def seconds(self) -> float:
        size = 2 * self.chain.n_sites + 1
        pair_gates = np.count_nonzero(self.chain.steps[:, 2] != NONE)
        pfaffians = 1 + np.count_nonzero(self.paulis[:, 2] != NONE) / 4
        steps = 1.5e-8 * len(self.chain.steps) + 3e-10 * pair_gates * size
        return float(1e-5 + steps + 6e-11 * pfaffians * size**3)

    def matchgates(self, angles: Floats) -> tuple[Indices, Floats, Floats, Floats, float]:
        chain = self.chain
        all_angles = np.concatenate((angles, chain.fixed_angles))
        return matchgates(chain.steps, chain.bloch_rotations, chain.n_sites, all_angles)

    def accepts(self, angles: Floats) -> bool:
        return self.matchgates(angles)[-1] <= TOLERANCE

    def run(self, angles: Floats) -> Floats:
        bonds, gates, starts, frames, _ = self.matchgates(angles)
        return expectations(covariance(bonds, gates, starts), frames, self.paulis)


@dataclass(frozen=True, eq=False)
class FreeFermions:
    windows: tuple[Window, ...]
    seconds: float
    memory: int
    name: ClassVar[str] = "free fermions"

    def accepts(self, angles: Floats) -> NDArray[np.bool_]:
        accepted = [all(window.accepts(row) for window in self.windows) for row in angles]
        return np.array(accepted, dtype=bool)

    def run(self, angles: Floats) -> Floats:
        values = np.empty((len(angles), sum(len(window.columns) for window in self.windows)))
        for window in self.windows:
            for row, row_angles in zip(values, angles, strict=True):
                row[window.columns] = window.run(row_angles)
        return values


def free_fermions(circuit: Lowered, observables: Observables) -> FreeFermions | None:
    sites = chain_sites(circuit)
    if sites is None or (chain := as_chain(circuit, sites)) is None:
        return None
    paulis = np.array([_placed(observable, sites) for observable in observables], dtype=np.intp)
    windows = tuple(_windows(chain, paulis))
    memory = max(
        (160 * (window.chain.n_sites**2 + len(window.chain.steps)) for window in windows), default=0
    )
    return FreeFermions(windows, sum(window.seconds for window in windows), memory)


def _placed(observable: Observable, sites: list[int]) -> tuple[int, ...]:
    factors = zip(observable.qubits, observable.paulis, strict=True)
    first, *rest = sorted((sites[qubit], AXES[pauli]) for qubit, pauli in factors)
    return (*first, *(rest[0] if rest else (NONE, NONE)))


def _windows(chain: Chain, paulis: Indices) -> Iterator[Window]:
    if not len(paulis):
        return
    cones = np.array(chain.light_cones())
    ends = np.stack((paulis[:, 0], paulis[:, ::2].max(axis=1)))
    firsts, lasts = cones[ends, 0].min(axis=0), cones[ends, 1].max(axis=0)
    width = max(NARROWEST_WINDOW, 2 * (lasts - firsts + 1).max())
    waiting = np.arange(len(paulis))
    while len(waiting):
        first = int(firsts[waiting].min())
        fits = lasts[waiting] < first + width
        columns, waiting = waiting[fits], waiting[~fits]
        shifted = paulis[columns]
        shifted[:, 0] -= first
        shifted[shifted[:, 2] != NONE, 2] -= first
        yield Window(chain.section(first, int(lasts[columns].max())), shifted, columns)
