"""Pfaffians of all leading blocks of a covariance matrix, in one pass and without pivots.

Elimination divides by leading Pfaffians, which can be tiny or zero. Here the block is kept in
antitriangular form by Givens rotations instead: in an orthonormal basis u_0, v_0, u_1, v_1, ...
with A(u_i, u_j) = 0 and with T_ij = A(u_i, v_j) triangular, Pf A is the product of T's diagonal.
Each new index is rotated against the v's until the u's no longer see it, then joins the basis.
Rotations never mix indices that A does not connect, so what vanishes by symmetry is exactly 0.
"""

from math import sqrt

import numpy as np
from numba import njit

from pqk.arrays import Floats

# Entries are at most 1 in size. Those below this are left alone, since their squares underflow.
NEGLIGIBLE = 1e-100


@njit(cache=True, nogil=True, fastmath={"contract", "reassoc"}, error_model="numpy")
def leading_pfaffians(skew: Floats, size: int) -> Floats:
    """Row r holds Pf of indices (0, ..., 2r, 2r + 1) and Pf of (0, ..., 2r, 2r + 2).

    Only the leading `size` indices are read; a Pfaffian that needs another is left 0.
    """
    half = size // 2
    pfaffians = np.zeros((half, 2))
    # Row j holds v_j: first its column of T, then its coefficients. The last row is the newcomer.
    basis = np.zeros((half + 1, half + size))
    newcomer = basis[half]
    seen = np.zeros((half, size))  # seen[i, m] = A(u_i, index m)
    for index in range(2 * half):
        pairs = index // 2
        if index % 2 and index + 1 < size:
            _load(newcomer, seen, index + 1)
            pfaffians[pairs, 1] = _bordered_determinant(basis, pairs)
        _load(newcomer, seen, index)
        newcomer[half + index] = 1.0
        product = _rotate_in(basis, pairs, half + index + 1)
        if index % 2:
            pfaffians[pairs, 0] = product * newcomer[pairs]
            for m in range(half + size):
                basis[pairs, m] = newcomer[m]
            continue
        for m in range(index + 1):
            weight = newcomer[half + m]
            if weight != 0.0:
                for n in range(size):
                    seen[pairs, n] += weight * skew[m, n]
        for j in range(pairs):
            total = 0.0
            for m in range(index):
                total += seen[pairs, m] * basis[j, np.uintp(half + m)]
            basis[j, pairs] = total + seen[pairs, index] * basis[j, half + index]
    return pfaffians


@njit(inline="always")
def _load(newcomer: Floats, seen: Floats, index: int) -> None:
    for m in range(len(newcomer)):
        newcomer[m] = 0.0
    for i in range(len(seen)):
        newcomer[i] = seen[i, index]


@njit(inline="always")
def _givens(kept: float, zeroed: float) -> tuple[float, float, float]:
    """The cosine and sine that turn `zeroed` into `kept`, and what `kept` becomes."""
    if abs(zeroed) < NEGLIGIBLE:
        return 1.0, 0.0, kept
    length = sqrt(kept * kept + zeroed * zeroed)
    return kept / length, zeroed / length, length


@njit(inline="always")
def _rotate_in(basis: Floats, pairs: int, stop: int) -> float:
    """Zero the newcomer's first `pairs` entries, and return the product of T's new diagonal."""
    last = len(basis) - 1
    product = 1.0
    for i in range(pairs):
        cos, sin, diagonal = _givens(basis[i, i], basis[last, i])
        product *= diagonal
        if sin != 0:
            for m in range(np.uintp(i), np.uintp(stop)):
                old, new = basis[i, m], basis[last, m]
                basis[i, m] = cos * old + sin * new
                basis[last, m] = cos * new - sin * old
    return product


@njit(inline="always")
def _bordered_determinant(basis: Floats, pairs: int) -> float:
    """The Pfaffian that the newcomer would complete, leaving the basis as it is."""
    last = len(basis) - 1
    product = 1.0
    for i in range(pairs):
        cos, sin, diagonal = _givens(basis[i, i], basis[last, i])
        product *= diagonal
        if sin != 0:
            for m in range(np.uintp(i + 1), np.uintp(pairs + 1)):
                basis[last, m] = cos * basis[last, m] - sin * basis[i, m]
    return product * basis[last, pairs]
