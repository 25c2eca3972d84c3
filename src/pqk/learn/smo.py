"""Support vector machines along a rising sequence of C, each started from the one before.

One dual problem covers classification (y = +-1, epsilon = 0) and regression:

    maximise  y'a - epsilon |a|_1 - C a'Ka / 2   with  sum(a) = 0  and  low <= a <= high.

The fitted function is C K a + b. With C outside the bounds, a solution is a valid start for the
next C. Pairs are chosen, and the search stopped, as in LIBSVM (Fan, Chen and Lin, JMLR 6, 2005).
A row with low = high = 0 takes no part but is still evaluated, which is how folds are left out.
"""

import numpy as np
from numba import njit

from pqk.arrays import Floats, Indices
from pqk.learn.kernels import Gram

TOLERANCE = 1e-3  # scikit-learn's default
# How far two solvers' decision values can differ when both have met the tolerance.
DOUBT = 3 * TOLERANCE
_ROUNDING = 1e-7
_LEAST_CURVATURE = 1e-12
_FARTHEST_REACH = 20.0
_MOST_STEPS = 10_000_000
_INDEX_BITS = (1 << 20) - 1
_MAGNITUDE_BITS = (1 << 63) - 1

compiled = njit(cache=True, nogil=True, error_model="numpy")


@compiled
def solve_path(
    gram: Gram, y: Floats, low: Floats, high: Floats, epsilon: float, Cs: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return, for each C, the coefficients C a, the intercept, the fitted values and the doubt."""
    n = len(y)
    coefficients, fitted = np.empty((len(Cs), n)), np.empty((len(Cs), n))
    intercepts, doubts = np.empty(len(Cs)), np.empty(len(Cs))
    a, residual, rise, fall = np.zeros(n), y.copy(), np.empty(n), np.empty(n)
    # The solution before the last one. At C = 0, all coefficients vanish.
    older_a, older_residual = np.zeros(n), y.copy()
    bounded, intercept, doubt = True, 0.0, 0.0
    C = Cs[0]
    for c in range(len(Cs)):
        # Once no multiplier is at its bound, a larger C changes nothing.
        if bounded:
            if c > 0:
                older_C = Cs[c - 2] if c > 1 else 0.0
                if older_C == 0 or Cs[c] - C > _FARTHEST_REACH * (C - older_C):
                    older_C = 0.0
                    for k in range(n):
                        older_a[k], older_residual[k] = a[k], y[k]
                _extrapolate(
                    gram, a, residual, older_a, older_residual, low, high, (older_C, C, Cs[c])
                )
            C = Cs[c]
            for k in range(n):
                rise[k], fall[k] = _slopes(a[k], low[k], high[k], epsilon)
            _solve(gram, a, residual, rise, fall, low, high, epsilon, C)
            bounded, intercept, doubt = _read_solution(a, residual, rise, fall, low, high, C)
        intercepts[c], doubts[c] = intercept, doubt
        for k in range(n):
            coefficients[c, k] = C * a[k]
            fitted[c, k] = y[k] - residual[k] + intercept
    return coefficients, intercepts, fitted, doubts


@compiled
def _extrapolate(
    gram: Gram,
    a: Floats,
    residual: Floats,
    older_a: Floats,
    older_residual: Floats,
    low: Floats,
    high: Floats,
    Cs: tuple[float, float, float],
) -> None:
    """Guess the next solution from the last two: coefficients are piecewise linear in C."""
    older_C, last_C, C = Cs
    n, reach = len(a), (C - last_C) / (last_C - older_C)
    for k in range(n):
        change = reach * (residual[k] - older_residual[k])
        older_residual[k] = residual[k]
        residual[k] += change
    excess = 0.0
    for k in range(n):
        last = a[k]
        a[k] += reach * older_C / C * (last - older_a[k])
        older_a[k] = last
        # A multiplier at a bound or at 0 stays there, and no other goes past one.
        kept = min(max(a[k], 0.0 if last > 0 else low[k]), 0.0 if last < 0 else high[k])
        if last == 0 or last == low[k] or last == high[k]:
            kept = last
        if kept != a[k]:
            excess += kept - a[k]
            _assign(gram, a, residual, k, kept, C)
    # Restore sum(a) = 0 by moving multipliers towards 0, the loose ones first.
    if excess == 0:
        return
    for turn in range(2):
        loose = 0.0
        for k in range(n):
            if a[k] * excess > 0 and (turn or low[k] < a[k] < high[k]):
                loose += a[k]
        if loose == 0:
            continue
        share = min(excess / loose, 1.0)
        for k in range(n):
            if a[k] * excess > 0 and (turn or low[k] < a[k] < high[k]):
                _assign(gram, a, residual, k, a[k] * (1 - share), C)
        if share < 1:
            return
        excess -= loose


@compiled
def _assign(gram: Gram, a: Floats, residual: Floats, row: int, value: float, C: float) -> None:
    change = C * (value - a[row])
    a[row] = value
    for k in range(len(a)):
        residual[k] -= change * gram[row, k]


@compiled
def submatrix(gram: Gram, rows: Indices, columns: Indices) -> Gram:
    block = np.empty((len(rows), len(columns)), dtype=np.float32)
    for i in range(len(rows)):
        row = rows[i]
        for j in range(len(columns)):
            block[i, j] = gram[row, np.uint64(columns[j])]
    return block


@compiled
def _slopes(a: float, low: float, high: float, epsilon: float) -> tuple[float, float]:
    """What to add to a residual to get the slope just above `a`, and just below it."""
    rise = -np.inf if a >= high else (epsilon if a < 0 else -epsilon)
    fall = np.inf if a <= low else (-epsilon if a > 0 else epsilon)
    return rise, fall


@compiled
def _ranked(value: float, index: int) -> np.int64:
    """An integer that sorts as `value` and ends in `index`: its maximum vectorises, argmax not."""
    bits = np.float64(value).view(np.int64)
    return ((bits ^ ((bits >> 63) & _MAGNITUDE_BITS)) & ~_INDEX_BITS) | index


@compiled
def _extremes(residual: Floats, rise: Floats, fall: Floats) -> tuple[float, float]:
    """The steepest slopes up and down. The solution is optimal when they meet."""
    peak, trough = -np.inf, np.inf
    for k in range(len(residual)):
        peak = max(peak, residual[k] + rise[k])
        trough = min(trough, residual[k] + fall[k])
    return peak, trough


@compiled
def _read_solution(
    a: Floats, residual: Floats, rise: Floats, fall: Floats, low: Floats, high: Floats, C: float
) -> tuple[bool, float, float]:
    bounded, free, total, squares = False, 0, 0.0, 0.0
    for k in range(len(a)):
        squares += a[k] * a[k]
        if rise[k] == fall[k]:
            free += 1
            total += residual[k] + rise[k]
        elif a[k] != 0:
            bounded = True
    rounding = _ROUNDING * C * np.sqrt(squares)
    if free:
        return bounded, total / free, DOUBT + rounding
    peak, trough = _extremes(residual, rise, fall)
    # Every solver ends in the same corner of the box if it is optimal with room to spare.
    return bounded, (peak + trough) / 2, rounding + (DOUBT if peak + DOUBT > trough else 0.0)


@compiled
def _solve(
    gram: Gram,
    a: Floats,
    residual: Floats,
    rise: Floats,
    fall: Floats,
    low: Floats,
    high: Floats,
    epsilon: float,
    C: float,
) -> None:
    """Alternate between all rows and, far cheaper, the rows that can still move."""
    n = len(a)
    steps, spent = 100 + n // 8, 0
    while spent < _MOST_STEPS:
        if _descend(gram, a, residual, rise, fall, low, high, epsilon, C, steps):
            return
        spent += steps
        peak, trough = _extremes(residual, rise, fall)
        rows = np.empty(n, dtype=np.intp)
        count = 0
        for k in range(n):
            if residual[k] + rise[k] >= trough or residual[k] + fall[k] <= peak:
                rows[count] = k
                count += 1
        if 5 * count > 3 * n:
            steps = 100 + n // 8
            continue
        rows = rows[:count]
        part = np.empty((6, count))
        for k in range(count):
            row = rows[k]
            part[0, k], part[1, k], part[2, k] = a[row], residual[row], rise[row]
            part[3, k], part[4, k], part[5, k] = fall[row], low[row], high[row]
        block = submatrix(gram, rows, rows)
        _descend(block, part[0], part[1], part[2], part[3], part[4], part[5], epsilon, C, n)
        for k in range(count):
            row = rows[k]
            if part[0, k] != a[row]:
                _assign(gram, a, residual, row, part[0, k], C)
                rise[row], fall[row] = part[2, k], part[3, k]
        steps, spent = 10, spent + n


@compiled
def _descend(
    gram: Gram,
    a: Floats,
    residual: Floats,
    rise: Floats,
    fall: Floats,
    low: Floats,
    high: Floats,
    epsilon: float,
    C: float,
    steps: int,
) -> bool:
    """Raise one multiplier and lower another, at most `steps` times. True once optimal."""
    n = len(a)
    diagonal = np.empty(n)
    steepest = _ranked(-np.inf, 0)
    for k in range(n):
        diagonal[k] = gram[k, k]
        steepest = max(steepest, _ranked(residual[k] + rise[k], k))
    for _ in range(steps):
        i = steepest & _INDEX_BITS
        peak, own = residual[i] + rise[i], diagonal[i]
        best, open_gaps = 0, 0
        for k in range(n):
            gap = max(peak - residual[k] - fall[k], 0.0)
            curvature = max(own + diagonal[k] - 2.0 * gram[i, k], _LEAST_CURVATURE)
            best = max(best, _ranked(gap * gap / curvature, k))
            open_gaps |= gap >= TOLERANCE
        if not open_gaps:
            return True
        j = best & _INDEX_BITS
        curvature = max(own + diagonal[j] - 2.0 * gram[i, j], _LEAST_CURVATURE)
        ceiling = 0.0 if a[i] < 0 else high[i]
        floor = 0.0 if a[j] > 0 else low[j]
        move = (peak - residual[j] - fall[j]) / (C * curvature)
        move = min(move, ceiling - a[i], a[j] - floor)
        a[i] = ceiling if move == ceiling - a[i] else a[i] + move
        a[j] = floor if move == a[j] - floor else a[j] - move
        rise[i], fall[i] = _slopes(a[i], low[i], high[i], epsilon)
        rise[j], fall[j] = _slopes(a[j], low[j], high[j], epsilon)
        move *= C
        steepest = _ranked(-np.inf, 0)
        for k in range(n):
            residual[k] -= move * (np.float64(gram[i, k]) - np.float64(gram[j, k]))
            steepest = max(steepest, _ranked(residual[k] + rise[k], k))
    return False
