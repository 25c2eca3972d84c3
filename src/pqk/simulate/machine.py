"""The interpreter of compiled programs, and its two drivers.

A program is a table of steps over one array of cells: the state first, then the gates' matrices
and the readings. `run_rows` gives each lane its own row. `run_tiles` has one row, three qubits
in the lanes, and works on one cache-sized tile of the state at a time.
"""

from math import cos, sin

import numpy as np
from numba import njit

from pqk.arrays import Floats, Indices
from pqk.simulate import kernels
from pqk.simulate.lanes import CELL, LANES, conj, load, splat, store

MOST_STEP_BITS = 10
# A step's columns. What ARGUMENT and the bits mean depends on the step's code.
CODE, BASE, SPAN, TABLE, ARGUMENT, BIT_COUNT, BITS = range(7)
STEP_COLUMNS = BITS + MOST_STEP_BITS
(
    ANGLE,
    IDENTITY,
    CONJUGATE,
    ROTATE,
    GROW,
    DENSE,
    DIAGONAL,
    CX,
    CYCLE_LANES,
    TRACE,
    READ_QUBIT,
    READ_PURE,
    READ_MIXED,
) = range(13)


@kernels.kernel
def _execute(steps: Indices, memory: Floats, angles: Floats, row: int, offsets: Indices) -> None:
    for s in range(len(steps)):
        code, base, span = steps[s, CODE], steps[s, BASE], steps[s, SPAN]
        table, argument, count = steps[s, TABLE], steps[s, ARGUMENT], steps[s, BIT_COUNT]
        first, second = steps[s, BITS], steps[s, BITS + 1]
        if code == ANGLE:
            for lane in range(LANES):
                half = 0.5 * angles[min(row + lane, len(angles) - 1), argument]
                memory[base * CELL + lane] = cos(half)
                memory[(base + 1) * CELL + lane] = sin(half)
                memory[(base + 1) * CELL + LANES + lane] = 0.0
            store(memory, base + 1, load(memory, base + 1) * load(memory, table))
        elif code == IDENTITY:
            for cell in range(argument * argument):
                store(memory, base + cell, splat(cell % (argument + 1) == 0, 0.0))
        elif code == CONJUGATE:
            for cell in range(argument):
                store(memory, base + cell, conj(load(memory, table + cell)))
        elif code == ROTATE:
            kernels.rotate(memory, base, span, first, second, table)
        elif code == GROW:
            kernels.grow(memory, base, span, first, table)
        elif code == DENSE and count == 1:
            kernels.apply_one(memory, base, span, first, table)
        elif code == DENSE and count == 2:
            kernels.apply_two(memory, base, span, first, second, table)
        elif code == CX:
            kernels.apply_cx(memory, base, span, first, second)
        elif code == CYCLE_LANES:
            kernels.cycle_lanes(memory, span, first)
        elif code == TRACE:
            kernels.trace_out(memory, span, first + second)
        elif code == READ_QUBIT:
            kernels.read_qubit(memory, span, first, table, argument)
        elif code >= READ_PURE:
            kernels.read_pauli(memory, span, first, second, code == READ_MIXED, table, argument)
        else:
            offsets[0] = 0
            for k in range(count):
                for entry in range(1 << k):
                    offsets[(1 << k) + entry] = offsets[entry] + steps[s, BITS + k]
            if code == DIAGONAL:
                kernels.apply_diagonal(memory, base, span, offsets, 1 << count, table)
            else:
                kernels.apply_dense(memory, base, span, offsets, 1 << count, table, argument)


@njit(cache=True, nogil=True)
def run_rows(
    steps: Indices, memory: Floats, angles: Floats, readings: Indices, out: Floats, offsets: Indices
) -> None:
    """Run `steps` for eight rows at a time, moving the floats at `readings` into `out`."""
    for row in range(0, len(angles), LANES):
        _execute(steps, memory, angles, row, offsets)
        for column in range(len(readings)):
            for lane in range(LANES):
                if row + lane < len(angles):
                    out[row + lane, column] = memory[readings[column] + lane]
                memory[readings[column] + lane] = 0.0


@njit(cache=True, nogil=True)
def copy_cells(source: Floats, start: int, taken: int, target: Floats, to: int, put: int) -> None:
    """Copy the cells `start + i`, for each i within the bits `taken`, to those within `put`."""
    i = j = 0
    while True:
        store(target, to + j, load(source, start + i))
        i, j = (i - taken) & taken, (j - put) & put
        if i == 0:
            return


def new_offsets() -> Indices:
    return np.empty(1 << MOST_STEP_BITS, dtype=np.intp)
