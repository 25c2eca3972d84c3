"""Sequential minimal optimisation of a support vector machine, from any feasible start.

One dual problem covers classification (y = +-1, epsilon = 0) and regression:

    maximise  y'a - epsilon |a|_1 - C a'Ka / 2   with  sum(a) = 0  and  low <= a <= high.

The fitted function is C K a + b, and `residual` is y - C K a. Pairs are chosen, and the search
stopped, as in LIBSVM (Fan, Chen and Lin, JMLR 6, 2005). A row with low = high = 0 takes no part
but is still evaluated, which is how folds are left out.
"""

import numpy as np
from numba import njit

from pqk.arrays import Floats, Indices
from pqk.learn.kernels import Gram

TOLERANCE = 1e-3  # scikit-learn's default
_LEAST_CURVATURE = 1e-12
_MOST_STEPS = 10_000_000
_INDEX_BITS = (1 << 20) - 1
_MAGNITUDE_BITS = (1 << 63) - 1

compiled = njit(cache=True, nogil=True, error_model="numpy")


@compiled
def solve(
    gram: Gram,
    a: Floats,
    residual: Floats,
    rise: Floats,
    fall: Floats,
    low: Floats,
    high: Floats,
    settings: tuple[float, float, float],
) -> None:
    """Alternate between all rows and, far cheaper, the rows that can still move.

    `settings` are epsilon, the tolerance and C. `rise` and `fall` hold each row's `slopes`.
    """
    n, C = len(a), settings[2]
    steps, spent = 100 + n // 8, 0
    while spent < _MOST_STEPS:
        if _descend(gram, a, residual, rise, fall, low, high, settings, steps):
            return
        spent += steps
        peak, trough = extremes(residual, rise, fall)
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
        _descend(block, part[0], part[1], part[2], part[3], part[4], part[5], settings, n)
        for k in range(count):
            row = rows[k]
            if part[0, k] != a[row]:
                assign(gram, a, residual, row, part[0, k], C)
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
    settings: tuple[float, float, float],
    steps: int,
) -> bool:
    """Raise one multiplier and lower another, at most `steps` times. True once optimal."""
    n = len(a)
    epsilon, tolerance, C = settings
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
            open_gaps |= gap >= tolerance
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
        rise[i], fall[i] = slopes(a[i], low[i], high[i], epsilon)
        rise[j], fall[j] = slopes(a[j], low[j], high[j], epsilon)
        move *= C
        steepest = _ranked(-np.inf, 0)
        for k in range(n):
            residual[k] -= move * (np.float64(gram[i, k]) - np.float64(gram[j, k]))
            steepest = max(steepest, _ranked(residual[k] + rise[k], k))
    return False


@compiled
def slopes(a: float, low: float, high: float, epsilon: float) -> tuple[float, float]:
    """What to add to a residual to get the slope just above `a`, and just below it."""
    rise = -np.inf if a >= high else (epsilon if a < 0 else -epsilon)
    fall = np.inf if a <= low else (-epsilon if a > 0 else epsilon)
    return rise, fall


@compiled
def extremes(residual: Floats, rise: Floats, fall: Floats) -> tuple[float, float]:
    """The steepest slopes up and down. The solution is optimal when they meet."""
    peak, trough = -np.inf, np.inf
    for k in range(len(residual)):
        peak = max(peak, residual[k] + rise[k])
        trough = min(trough, residual[k] + fall[k])
    return peak, trough


@compiled
def assign(gram: Gram, a: Floats, residual: Floats, row: int, value: float, C: float) -> None:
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
def _ranked(value: float, index: int) -> int:
    """An integer that sorts as `value` and ends in `index`: its maximum vectorises, argmax not."""
    bits = int(np.float64(value).view(np.int64))
    return ((bits ^ ((bits >> 63) & _MAGNITUDE_BITS)) & ~_INDEX_BITS) | index
