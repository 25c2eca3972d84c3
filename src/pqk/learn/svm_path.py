"""Support vector machines along a rising sequence of C, each started from the ones before."""

import numpy as np

from pqk.arrays import Floats
from pqk.learn.kernels import Gram
from pqk.learn.smo import assign, compiled, extremes, slopes, solve

# In tolerances: how far two solvers' decision values can differ when both have converged.
_DOUBT = 3
# The kernel's single precision, as a share of the coefficients' norm.
_ROUNDING = 1e-7
# Extrapolation magnifies the last solutions' errors, so it reaches only so many steps ahead.
_FARTHEST_REACH = 20.0


@compiled
def solve_path(
    gram: Gram, y: Floats, low: Floats, high: Floats, epsilon: float, tolerance: float, Cs: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return, for each C, the coefficients C a, the intercept, the fitted values and the doubt."""
    n = len(y)
    coefficients, fitted = np.empty((len(Cs), n)), np.empty((len(Cs), n))
    intercepts, doubts = np.empty(len(Cs)), np.empty(len(Cs))
    a, residual, rise, fall = np.zeros(n), y.copy(), np.empty(n), np.empty(n)
    older_a, older_residual = np.zeros(n), y.copy()
    C, bounded, intercept, doubt = Cs[0], True, 0.0, 0.0
    for c in range(len(Cs)):
        # Once no multiplier is at its bound, a larger C changes nothing.
        if bounded:
            if c > 0:
                older_C = Cs[c - 2] if c > 1 else 0.0
                if Cs[c] - C > _FARTHEST_REACH * (C - older_C):
                    older_C, older_residual = 0.0, y.copy()
                steps = (older_C, C, Cs[c])
                _extrapolate(gram, a, residual, older_a, older_residual, low, high, steps)
            C = Cs[c]
            for k in range(n):
                rise[k], fall[k] = slopes(a[k], low[k], high[k], epsilon)
            solve(gram, a, residual, rise, fall, low, high, (epsilon, tolerance, C))
            bounded, intercept, doubt = _read_solution(a, residual, rise, fall, tolerance, C)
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
            assign(gram, a, residual, k, kept, C)
    if excess != 0:
        _rebalance(gram, a, residual, low, high, excess, C)


@compiled
def _rebalance(
    gram: Gram, a: Floats, residual: Floats, low: Floats, high: Floats, excess: float, C: float
) -> None:
    """Restore sum(a) = 0 by shrinking the multipliers of the sum's sign, the free ones first."""
    for bounded_too in (False, True):
        mass = 0.0
        for k in range(len(a)):
            if a[k] * excess > 0 and (bounded_too or low[k] < a[k] < high[k]):
                mass += a[k]
        share = min(abs(excess / mass), 1.0)
        for k in range(len(a)):
            if a[k] * excess > 0 and (bounded_too or low[k] < a[k] < high[k]):
                assign(gram, a, residual, k, a[k] * (1 - share), C)
        if share < 1:
            return
        excess -= mass


@compiled
def _read_solution(
    a: Floats, residual: Floats, rise: Floats, fall: Floats, tolerance: float, C: float
) -> tuple[bool, float, float]:
    """Whether any multiplier is at its bound, the intercept, and the doubt in decision values."""
    bounded, free, total, squares = False, 0, 0.0, 0.0
    for k in range(len(a)):
        is_free = rise[k] == fall[k]
        free += is_free
        total += residual[k] + rise[k] if is_free else 0.0
        bounded |= (a[k] != 0) & (not is_free)
        squares += a[k] * a[k]
    rounding, doubt = _ROUNDING * C * np.sqrt(squares), _DOUBT * tolerance
    if free:
        return bounded, total / free, rounding + doubt
    peak, trough = extremes(residual, rise, fall)
    # Every solver ends in the same corner of the box if it is optimal with room to spare.
    return bounded, (peak + trough) / 2, rounding + (doubt if peak + doubt > trough else 0.0)
