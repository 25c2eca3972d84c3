"""The Majorana covariance matrix A[m, n] = <-i c_m c_n> of a matchgate circuit, and its Paulis.

Site k has a_k = F_0 ... F_(k-1) P_k at index 2k + 1, and b_k, likewise with Q_k, at 2k + 2. Index 0
is an extra Majorana, with which every product state is Gaussian. By Wick's theorem a Pauli is then
the Pfaffian of the indices it is made of: F_k of (a_k, b_k), and P_k of all indices up to a_k.
"""

import numpy as np
from numba import njit

from pqk.arrays import Floats, Indices
from pqk.simulate.fermion_chain import NONE
from pqk.simulate.fermion_frames import F, P, Q
from pqk.simulate.fermion_pfaffians import leading_pfaffians
from pqk.simulate.kernels import kernel

# Rows are padded to whole vector registers.
LANES = 16


@njit(cache=True, nogil=True)
def covariance(bonds: Indices, gates: Floats, starts: Floats) -> Floats:
    """A = O A_0 O', by two passes over rows, since columns are slow to rotate."""
    size = 2 * len(starts) + 1
    skew = np.zeros((size, -(-size // LANES) * LANES))
    _fill_product_state(skew, starts)
    for _ in range(2):
        for m in range(size):
            for n in range(m):
                skew[m, n], skew[n, m] = skew[n, m], skew[m, n]
        _rotate_rows(skew, bonds, gates)
    return skew


@kernel
def _fill_product_state(skew: Floats, starts: Floats) -> None:
    for m in range(len(skew)):
        site = (m - 1) // 2
        string = 1.0
        if m % 2:
            skew[m, m + 1] = starts[site, F]
            string = -starts[site, Q]
        elif m:
            string = starts[site, P]
        for later in range(site + 1, len(starts)):
            skew[m, 2 * later + 1] = string * starts[later, P]
            skew[m, 2 * later + 2] = string * starts[later, Q]
            string *= starts[later, F]
        for n in range(m):
            skew[m, n] = -skew[n, m]


@njit(fastmath={"contract"})
def _rotate_rows(skew: Floats, bonds: Indices, gates: Floats) -> None:
    """A gate turns the plane of x = u_P b_k - u_Q a_k and y = v_P a_(k+1) + v_Q b_(k+1)."""
    for g in range(len(bonds)):
        a = 2 * bonds[g] + 1
        cos, sin = gates[g, 0], gates[g, 1]
        xa, xb, ya, yb = -gates[g, 3], gates[g, 2], gates[g, 4], gates[g, 5]
        if xa * xb == 0 and ya * yb == 0:
            left, right = np.uintp(a + (xa == 0)), np.uintp(a + 2 + (ya == 0))
            sin *= (xa + xb) * (ya + yb)
            for n in range(skew.shape[1]):
                x, y = skew[left, n], skew[right, n]
                skew[left, n] = cos * x - sin * y
                skew[right, n] = sin * x + cos * y
        else:
            for n in range(skew.shape[1]):
                x = xa * skew[a, n] + xb * skew[a + 1, n]
                y = ya * skew[a + 2, n] + yb * skew[a + 3, n]
                dx, dy = (cos - 1) * x - sin * y, sin * x + (cos - 1) * y
                skew[a, n] += xa * dx
                skew[a + 1, n] += xb * dx
                skew[a + 2, n] += ya * dy
                skew[a + 3, n] += yb * dy


@njit(cache=True, nogil=True)
def expectations(skew: Floats, frames: Floats, paulis: Indices) -> Floats:
    """A row of `paulis` is a site and an axis, then a later site and its axis, or NONE."""
    leading = leading_pfaffians(skew, len(skew))
    values = np.zeros(len(paulis))
    for i in range(len(paulis)):
        site, axis, other, other_axis = paulis[i, 0], paulis[i, 1], paulis[i, 2], paulis[i, 3]
        for part in range(3):
            weight = frames[site, axis, part]
            if other == NONE:
                single = skew[2 * site + 1, 2 * site + 2] if part == F else leading[site, part]
                values[i] += weight * single
                continue
            for other_part in range(3):
                product = weight * frames[other, other_axis, other_part]
                if product != 0:
                    values[i] += product * _correlator(skew, site, part, other, other_part)
    return values


@kernel
def _correlator(skew: Floats, site: int, part: int, other: int, other_part: int) -> float:
    indices = np.empty(len(skew), dtype=np.intp)
    size = 0
    for m in range(len(skew)):
        if _holds(site, part, m) != _holds(other, other_part, m):
            indices[size] = m
            size += 1
    block = np.empty((size, size))
    for m in range(size):
        for n in range(size):
            block[m, n] = skew[indices[m], indices[n]]
    sign = -1 if part == Q and other_part != F else 1
    return sign * leading_pfaffians(block, size)[-1, 0]


@kernel
def _holds(site: int, part: int, index: int) -> bool:
    if part == F:
        return (index - 1) // 2 == site
    return index <= 2 * site or index == 2 * site + 1 + part
