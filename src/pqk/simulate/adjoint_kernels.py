"""The passes forwards and backwards through a circuit, with a row in each lane.

Memory holds `size` cells of ket, as many of bra, two for scratch, then the constant matrices.
A Pauli is (flips, signs, number of Y's, slot of its angle), and takes |i> to +-i^Y |i ^ flips>.
A constant gate is (its first constant, its first offset, its matrix's size, MATRIX).
"""

from math import cos, sin

import numpy as np
from numba import njit

from pqk.arrays import Floats, Indices
from pqk.simulate.kernels import apply_dense, kernel, parity_sign, rotate
from pqk.simulate.lanes import CELL, LANES, conj, load, splat, store

MATRIX = -1
SCRATCH_CELLS = 2
# The real and imaginary parts of i^0 to i^3.
REAL, IMAGINARY = (1.0, 0.0, -1.0, 0.0), (0.0, 1.0, 0.0, -1.0)


@njit(cache=True, nogil=True)
def measure(
    memory: Floats, size: int, steps: Indices, offsets: Indices, paulis: Indices, angles: Floats
) -> Floats:
    values = np.zeros((len(angles), len(paulis)))
    for row in range(0, len(angles), LANES):
        _evolve(memory, size, steps, offsets, _half_angles(angles, row))
        for p in range(len(paulis)):
            _overlap(memory, np.intp(0), size, paulis[p, 0], paulis[p, 1], paulis[p, 2])
            for lane in range(min(LANES, len(angles) - row)):
                values[row + lane, p] = memory[2 * size * CELL + lane]
    return values


@njit(cache=True, nogil=True)
def differentiate(
    memory: Floats,
    size: int,
    steps: Indices,
    offsets: Indices,
    paulis: Indices,
    angles: Floats,
    slopes: Floats,
) -> Floats:
    """For each row, the derivatives of sum_p slope_p <Pauli p> by its angles."""
    by_angle = np.zeros(angles.shape)
    for row in range(0, len(angles), LANES):
        turns = _half_angles(angles, row)
        _evolve(memory, size, steps, offsets, turns)
        _start_bra(memory, size, paulis, slopes, row)
        for s in range(len(steps) - 1, -1, -1):
            if steps[s, 3] != MATRIX:
                _overlap(memory, size, size, steps[s, 0], steps[s, 1], steps[s, 2])
                for lane in range(min(LANES, len(angles) - row)):
                    by_angle[row + lane, steps[s, 3]] += memory[2 * size * CELL + LANES + lane]
            _apply(memory, size, steps, s, offsets, turns, np.intp(1))
    return by_angle


@kernel
def _half_angles(angles: Floats, row: int) -> Floats:
    """Two cells for each slot: the cosines and the sines."""
    turns = np.zeros(2 * CELL * angles.shape[1])
    for lane in range(min(LANES, len(angles) - row)):
        for slot in range(angles.shape[1]):
            half = angles[row + lane, slot] / 2
            turns[2 * slot * CELL + lane] = cos(half)
            turns[(2 * slot + 1) * CELL + lane] = sin(half)
    return turns


@kernel
def _evolve(memory: Floats, size: int, steps: Indices, offsets: Indices, turns: Floats) -> None:
    for i in range(size):
        store(memory, i, splat(i == 0, 0.0))
    for s in range(len(steps)):
        _apply(memory, size, steps, s, offsets, turns, np.intp(0))


@kernel
def _apply(
    memory: Floats, size: int, steps: Indices, s: int, offsets: Indices, turns: Floats, back: int
) -> None:
    """Apply step s to the ket or, going back, undo it on both ket and bra."""
    scratch, span, base = 2 * size, (size << back) - 1, np.intp(0)
    if steps[s, 3] == MATRIX:
        table, own, order = (
            scratch + SCRATCH_CELLS + steps[s, 0],
            offsets[steps[s, 1] :],
            steps[s, 2],
        )
        span -= own[order - 1]
        apply_dense(memory, base, span, own, order, table + back * order**2, table + 2 * order**2)
    else:
        power = (steps[s, 2] + 3 + 2 * back) % 4
        sine = load(turns, 2 * steps[s, 3] + 1)
        store(memory, scratch, load(turns, 2 * steps[s, 3]))
        store(memory, scratch + 1, sine * splat(REAL[power], IMAGINARY[power]))
        rotate(memory, base, span, steps[s, 0], steps[s, 1], scratch)


@kernel
def _overlap(memory: Floats, bra: int, size: int, flips: int, signs: int, ys: int) -> None:
    """Put <bra| P |ket> in the first scratch cell."""
    total = splat(0.0, 0.0)
    for i in range(size):
        term = conj(load(memory, bra + (i ^ flips))) * load(memory, i)
        total = total + term * splat(parity_sign(i & signs), 0.0)
    store(memory, 2 * size, total * splat(REAL[ys % 4], IMAGINARY[ys % 4]))


@kernel
def _start_bra(memory: Floats, size: int, paulis: Indices, slopes: Floats, row: int) -> None:
    for i in range(size):
        store(memory, size + i, splat(0.0, 0.0))
    for p in range(len(paulis)):
        flips, signs, power = paulis[p, 0], paulis[p, 1], paulis[p, 2] % 4
        store(memory, 2 * size, splat(0.0, 0.0))
        for lane in range(min(LANES, len(slopes) - row)):
            memory[2 * size * CELL + lane] = slopes[row + lane, p]
        slope = load(memory, 2 * size) * splat(REAL[power], IMAGINARY[power])
        for i in range(size):
            term = slope * splat(parity_sign(i & signs), 0.0) * load(memory, i)
            store(memory, size + (i ^ flips), load(memory, size + (i ^ flips)) + term)
