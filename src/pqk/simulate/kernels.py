"""The Numba loops that apply gates to cells of eight amplitudes.

Cell `base + i` holds basis state i. A loop visits every i made of the bits in `span`, in rising
order: `(i - span) & span` is the next one, and wraps to 0. The entry of a k-bit matrix in row r
and column c is cell `table + (c << k) + r`, so gates multiply into a matrix just as into a state.
"""

from typing import Any

from numba import njit

from pqk.arrays import Floats, Indices
from pqk.simulate.lanes import conj, even_lanes, load, odd_lanes, splat, store

# Only the drivers in `machine` call these, and are cached with them inside.
kernel: Any = njit(nogil=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)  # type: ignore[call-overload]


@kernel
def grow(memory: Floats, base: int, span: int, bit: int, table: int) -> None:
    """Add a qubit in the state that is the matrix's first column."""
    zero, one = load(memory, table), load(memory, table + 1)
    i = 0
    while True:
        amplitude = load(memory, base + i)
        store(memory, base + i, zero * amplitude)
        store(memory, base + i + bit, one * amplitude)
        i = (i - span) & span
        if i == 0:
            return


@kernel
def apply_one(memory: Floats, base: int, span: int, bit: int, table: int) -> None:
    m00, m10 = load(memory, table), load(memory, table + 1)
    m01, m11 = load(memory, table + 2), load(memory, table + 3)
    i = 0
    while True:
        zero, one = load(memory, base + i), load(memory, base + i + bit)
        store(memory, base + i, m00 * zero + m01 * one)
        store(memory, base + i + bit, m10 * zero + m11 * one)
        i = (i - span) & span
        if i == 0:
            return


@kernel
def apply_two(memory: Floats, base: int, span: int, low: int, high: int, table: int) -> None:
    i = 0
    while True:
        at = base + i
        a, b = load(memory, at), load(memory, at + low)
        c, d = load(memory, at + high), load(memory, at + low + high)
        for row in range(4):
            entry = table + row
            first = load(memory, entry) * a + load(memory, entry + 4) * b
            second = load(memory, entry + 8) * c + load(memory, entry + 12) * d
            store(memory, at + (row & 1) * low + (row >> 1) * high, first + second)
        i = (i - span) & span
        if i == 0:
            return


@kernel
def apply_dense(
    memory: Floats, base: int, span: int, offsets: Indices, size: int, table: int, spare: int
) -> None:
    i = 0
    while True:
        for column in range(size):
            store(memory, spare + column, load(memory, base + i + offsets[column]))
        for row in range(size):
            total = splat(0.0, 0.0)
            for column in range(size):
                entry = load(memory, table + column * size + row)
                total = total + entry * load(memory, spare + column)
            store(memory, base + i + offsets[row], total)
        i = (i - span) & span
        if i == 0:
            return


@kernel
def apply_diagonal(
    memory: Floats, base: int, span: int, offsets: Indices, size: int, table: int
) -> None:
    i = 0
    while True:
        for entry in range(size):
            at = base + i + offsets[entry]
            store(memory, at, load(memory, at) * load(memory, table + entry))
        i = (i - span) & span
        if i == 0:
            return


@kernel
def apply_cx(memory: Floats, base: int, span: int, control: int, target: int) -> None:
    i = 0
    while True:
        at = base + i + control
        zero, one = load(memory, at), load(memory, at + target)
        store(memory, at, one)
        store(memory, at + target, zero)
        i = (i - span) & span
        if i == 0:
            return


@kernel
def parity_sign(bits: int) -> float:
    for shift in (32, 16, 8, 4, 2, 1):
        bits ^= bits >> shift
    return 1.0 - 2.0 * (bits & 1)


@kernel
def rotate(memory: Floats, base: int, span: int, flips: int, signs: int, turn: int) -> None:
    """Apply cos + F, where F|i> = +-f |i ^ flips>, with cos in cell `turn` and f in the next."""
    cosine, factor = load(memory, turn), load(memory, turn + 1)
    i = 0
    while True:
        j = i ^ flips
        if i <= j:
            a, b = load(memory, base + i), load(memory, base + j)
            store(memory, base + i, cosine * a + factor * splat(parity_sign(j & signs), 0.0) * b)
            store(memory, base + j, cosine * b + factor * splat(parity_sign(i & signs), 0.0) * a)
        i = (i - span) & span
        if i == 0:
            return


@kernel
def cycle_lanes(memory: Floats, span: int, bit: int) -> None:
    """Move the lowest lane qubit to `bit`, and the qubit there to the top of the lanes."""
    i = 0
    while True:
        zero, one = load(memory, i), load(memory, i + bit)
        store(memory, i, even_lanes(zero, one))
        store(memory, i + bit, odd_lanes(zero, one))
        i = (i - span) & span
        if i == 0:
            return


@kernel
def trace_out(memory: Floats, span: int, ket_and_bra: int) -> None:
    i = 0
    while True:
        store(memory, i, load(memory, i) + load(memory, i + ket_and_bra))
        i = (i - span) & span
        if i == 0:
            return


@kernel
def read_qubit(memory: Floats, span: int, bit: int, table: int, out: int) -> None:
    """Add <X> + i<Y> to cell `out` and <Z> to the next, as they would be after the matrix."""
    p0 = p1 = r10 = splat(0.0, 0.0)
    i = 0
    while True:
        zero, one = load(memory, i), load(memory, i + bit)
        p0, p1, r10 = p0 + zero * conj(zero), p1 + one * conj(one), r10 + one * conj(zero)
        i = (i - span) & span
        if i == 0:
            break
    m00, m10 = load(memory, table), load(memory, table + 1)
    m01, m11 = load(memory, table + 2), load(memory, table + 3)
    # The rows of M rho, then the entries of M rho M+.
    a, b = m00 * p0 + m01 * r10, m00 * conj(r10) + m01 * p1
    c, d = m10 * p0 + m11 * r10, m10 * conj(r10) + m11 * p1
    coherence = c * conj(m00) + d * conj(m01)
    balance = a * conj(m00) + b * conj(m01) - c * conj(m10) - d * conj(m11)
    store(memory, out, load(memory, out) + coherence + coherence)
    store(memory, out + 1, load(memory, out + 1) + balance)


@kernel
def read_pauli(
    memory: Floats, span: int, flips: int, signs: int, mixed: bool, phase: int, out: int
) -> None:
    """Add <P> to cell `out`. In a mixed state, each bra bit lies just above its ket bit."""
    total = splat(0.0, 0.0)
    i = 0
    while True:
        if mixed:
            term = load(memory, i | (i ^ flips) << 1)
        else:
            term = load(memory, i) * conj(load(memory, i ^ flips))
        total = total + term * splat(parity_sign(i & signs), 0.0)
        i = (i - span) & span
        if i == 0:
            break
    store(memory, out, load(memory, out) + total * load(memory, phase))
