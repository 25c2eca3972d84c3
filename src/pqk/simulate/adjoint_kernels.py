"""What a pass forwards and backwards through a circuit does to a batch of states.

A batch is (2, amplitudes, rows): real parts, then imaginary parts, with rows in vector lanes.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from pqk.arrays import Floats, Indices
from pqk.simulate.gates import Matrix

# (P psi)[j] = phase * (-1)^(bits of j in signs) * psi[j ^ flips], as (flips, signs, phase).
PauliBits = tuple[int, int, complex]


def pauli_bits(paulis: str, qubits: Sequence[int]) -> PauliBits:
    factors = list(zip(paulis, qubits, strict=True))
    flips = sum(1 << qubit for pauli, qubit in factors if pauli != "Z")
    signs = sum(1 << qubit for pauli, qubit in factors if pauli != "X")
    return flips, signs, (-1j) ** paulis.count("Y")


@njit(cache=True, nogil=True, fastmath={"contract"})
def rotate(
    states: Floats, flips: int, signs: int, phase: complex, cos: Floats, sin: Floats
) -> None:
    """psi <- (cos - i sin P) psi, with a cosine and a sine for each row."""
    for j in range(states.shape[1]):
        k = j ^ flips
        f, g = -1j * phase * _sign(j & signs), -1j * phase * _sign(k & signs)
        if j == k:
            for row in range(len(cos)):
                re, im, s = states[0, j, row], states[1, j, row], f.imag * sin[row]
                states[0, j, row] = cos[row] * re - s * im
                states[1, j, row] = cos[row] * im + s * re
        elif j < k:
            for row in range(len(cos)):
                a, b = _amplitude(states, j, row), _amplitude(states, k, row)
                from_b, from_a = f * b, g * a
                states[0, j, row] = cos[row] * a.real + sin[row] * from_b.real
                states[1, j, row] = cos[row] * a.imag + sin[row] * from_b.imag
                states[0, k, row] = cos[row] * b.real + sin[row] * from_a.real
                states[1, k, row] = cos[row] * b.imag + sin[row] * from_a.imag


@njit(cache=True, nogil=True, fastmath={"contract"})
def add_overlap(
    bras: Floats, kets: Floats, flips: int, signs: int, phase: complex, totals: Floats
) -> None:
    """totals += Re <bra| P |ket>."""
    for j in range(kets.shape[1]):
        factor = phase * _sign(j & signs)
        for row in range(len(totals)):
            moved = factor * _amplitude(kets, j ^ flips, row)
            totals[row] += bras[0, j, row] * moved.real + bras[1, j, row] * moved.imag


@njit(cache=True, nogil=True, fastmath={"contract"})
def add_pauli(
    totals: Floats, kets: Floats, flips: int, signs: int, phase: complex, weights: Floats
) -> None:
    """totals += weight P |ket>, with a weight for each row."""
    for j in range(kets.shape[1]):
        factor = phase * _sign(j & signs)
        for row in range(len(weights)):
            moved = factor * _amplitude(kets, j ^ flips, row)
            totals[0, j, row] += weights[row] * moved.real
            totals[1, j, row] += weights[row] * moved.imag


@njit(cache=True, nogil=True, fastmath={"contract"})
def apply_matrix(states: Floats, matrix: Matrix, offsets: Indices) -> None:
    """`offsets[m]` is the amplitude whose gate qubits spell m and whose other qubits are 0."""
    rows = states.shape[2]
    old = np.empty((2, len(offsets), rows))
    for base in range(states.shape[1]):
        if base & offsets[-1]:
            continue
        for m, offset in enumerate(offsets):
            for part in range(2):
                for row in range(rows):
                    old[part, m, row] = states[part, base + offset, row]
                    states[part, base + offset, row] = 0.0
        for m, offset in enumerate(offsets):
            for n in range(len(offsets)):
                entry = matrix[m, n]
                if entry != 0:
                    for row in range(rows):
                        term = entry * _amplitude(old, n, row)
                        states[0, base + offset, row] += term.real
                        states[1, base + offset, row] += term.imag


@njit
def _amplitude(states: Floats, index: int, row: int) -> complex:
    return complex(states[0, np.uintp(index), row], states[1, np.uintp(index), row])


@njit
def _sign(bits: int) -> float:
    for shift in (16, 8, 4, 2, 1):
        bits ^= bits >> shift
    return 1.0 - 2.0 * (bits & 1)
