"""Recognising a free-fermion circuit from one row's angles.

One-qubit gates are pushed to the end, where they make up each site's frame. What is left is pair
rotations exp(-i theta (u . sigma)(v . sigma) / 2) on |0...0>. They are matchgates if all the axes
that meet at a site lie in one plane. For the ZZ map at multiples of pi/2 that is the XZ plane.
"""

from math import cos, sin, sqrt

import numpy as np
from numba import njit

from pqk.arrays import Floats, Indices
from pqk.simulate.fermion_chain import NONE
from pqk.simulate.kernels import kernel

# A frame this close to the coordinate axes is put on them, so that parity's zeros stay exact.
SNAP = 1e-12
# Axes closer than this differ by rounding, and do not span a plane.
PARALLEL = 2e-14
EPSILON = float(np.finfo(float).eps)
# As NumPy integers, these do not make Numba compile each helper again for each of them.
P, Q, F = np.arange(3)

# Counting references to the arrays that these helpers take would double the time.
inlined = njit(_nrt=False, forceinline=True, no_cpython_wrapper=True)  # type: ignore[call-overload]


@njit(cache=True, nogil=True, error_model="numpy")
def matchgates(
    steps: Indices, bloch_rotations: Floats, n_sites: int, angles: Floats
) -> tuple[Indices, Floats, Floats, Floats, float]:
    """Return the circuit in each site's basis (P, Q, F), where F is normal to the site's plane.

    - `bonds`: the first site of each matchgate;
    - `gates`: for each, cos theta, sin theta, and the P and Q parts of its two axes;
    - `starts`: each site's first Bloch vector;
    - `frames`: for each site, the directions that end up as X, Y and Z;
    - `error`: a bound on how far these move any expectation value from the given circuit's,
      beyond the rounding of the angles themselves.
    """
    bonds, turns, axes, frames, error = _push_to_end(steps, bloch_rotations, n_sites, angles)
    bases = _site_bases(bonds, axes, n_sites)
    gates = np.empty((len(bonds), 6))
    for g in range(len(bonds)):
        gates[g, 0], gates[g, 1] = turns[g, 0], turns[g, 1]
        for side in range(2):
            axis, site = _row(axes, g, side), bonds[g] + side
            gates[g, 2 + 2 * side] = _dot(axis, _row(bases, site, P))
            gates[g, 3 + 2 * side] = _dot(axis, _row(bases, site, Q))
            error += 2 * abs(_dot(axis, _row(bases, site, F)))
    starts = np.empty((n_sites, 3))
    for site in range(n_sites):
        for a in range(3):
            starts[site, a] = bases[site, a, 2]
            direction = _row(frames, site, a)
            for b in range(3):
                frames[site, a, b] = _dot(direction, _row(bases, site, b))
    return bonds, gates, starts, frames, error


@kernel
def _push_to_end(
    steps: Indices, bloch_rotations: Floats, n_sites: int, angles: Floats
) -> tuple[Indices, Floats, Floats, Floats, float]:
    circle = np.empty((len(angles), 2))
    for slot in range(len(angles)):
        circle[slot, 0], circle[slot, 1] = cos(angles[slot]), sin(angles[slot])
    frames = np.zeros((n_sites, 3, 3))
    for site in range(n_sites):
        frames[site, 0, 0] = frames[site, 1, 1] = frames[site, 2, 2] = 1.0
    rounding = np.zeros(n_sites)
    bonds = np.empty(len(steps), dtype=np.intp)
    turns, axes = np.empty((len(steps), 2)), np.empty((len(steps), 2, 3))
    count, error = 0, 0.0
    for step in range(len(steps)):
        site, axis, index = steps[step, 0], steps[step, 1], steps[step, 4]
        if steps[step, 2] == NONE:
            if axis == NONE:
                for b in range(3):
                    column = frames[site, 0, b], frames[site, 1, b], frames[site, 2, b]
                    for a in range(3):
                        frames[site, a, b] = _dot(_row(bloch_rotations, index, a), column)
                rounding[site] += 4 * EPSILON
            else:
                _turn(frames, site, axis, circle[index, 0], circle[index, 1])
                rounding[site] += EPSILON * abs(angles[index])
            error += _snap(frames, rounding, site)
        elif abs(circle[index, 1]) <= SNAP:
            # By a multiple of pi, a pair rotation is the identity or a Pauli on each site.
            error += max(0.0, abs(circle[index, 1]) - EPSILON * abs(angles[index]))
            for side in range(2):
                _turn(frames, site + side, steps[step, 1 + 2 * side], circle[index, 0], 0.0)
        else:
            bonds[count] = site
            turns[count, 0], turns[count, 1] = circle[index, 0], circle[index, 1]
            for side in range(2):
                _set_row(axes, count, side, _row(frames, site + side, steps[step, 1 + 2 * side]))
            count += 1
    return bonds[:count], turns, axes, frames, error


@kernel
def _site_bases(bonds: Indices, axes: Floats, n_sites: int) -> Floats:
    """P is a site's first axis, and Q points to the axis that is furthest from P."""
    bases = np.zeros((n_sites, 3, 3))
    spread = np.full(n_sites, -1.0)
    for g in range(len(bonds)):
        for side in range(2):
            axis, site = _row(axes, g, side), bonds[g] + side
            if spread[site] < 0:
                _set_row(bases, site, P, axis)
            normal = _cross(_row(bases, site, P), axis)
            if _dot(normal, normal) > spread[site]:
                spread[site] = _dot(normal, normal)
                _set_row(bases, site, F, normal)
    for site in range(n_sites):
        p = _unit(_row(bases, site, P)) if spread[site] >= 0 else (0.0, 0.0, 1.0)
        normal = _row(bases, site, F)
        if spread[site] < PARALLEL**2:  # With one axis, any plane through it will do.
            normal = _cross(p, (0.0, 0.0, 1.0) if abs(p[2]) < 0.5 else (1.0, 0.0, 0.0))
        q = _unit(_cross(normal, p))
        _set_row(bases, site, P, p)
        _set_row(bases, site, Q, q)
        _set_row(bases, site, F, _cross(p, q))
    return bases


@inlined
def _snap(frames: Floats, rounding: Floats, site: int) -> float:
    """Put a frame on the axes if it is that close, and return the angle that this adds."""
    squares = 0.0
    for a in range(3):
        x, y, z = _row(frames, site, a)
        gaps = x - np.rint(x), y - np.rint(y), z - np.rint(z)
        squares += _dot(gaps, gaps)
    if squares > 2 * SNAP * SNAP:
        return 0.0
    for a in range(3):
        for b in range(3):
            frames[site, a, b] = np.rint(frames[site, a, b])
    excess = max(0.0, sqrt(squares / 2) - rounding[site])
    rounding[site] = 0.0
    return excess


@inlined
def _turn(frames: Floats, site: int, axis: int, cosine: float, sine: float) -> None:
    x, y = (axis + 1) % 3, (axis + 2) % 3
    for b in range(3):
        first, second = frames[site, x, b], frames[site, y, b]
        frames[site, x, b] = cosine * first - sine * second
        frames[site, y, b] = sine * first + cosine * second


Vector = tuple[float, float, float]


@inlined
def _row(vectors: Floats, i: int, j: int) -> Vector:
    return vectors[i, j, 0], vectors[i, j, 1], vectors[i, j, 2]


@inlined
def _set_row(vectors: Floats, i: int, j: int, value: Vector) -> None:
    vectors[i, j, 0], vectors[i, j, 1], vectors[i, j, 2] = value


@kernel
def _dot(u: Vector, v: Vector) -> float:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]


@kernel
def _cross(u: Vector, v: Vector) -> Vector:
    return u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]


@kernel
def _unit(u: Vector) -> Vector:
    length = sqrt(_dot(u, u))
    return u[0] / length, u[1] / length, u[2] / length
