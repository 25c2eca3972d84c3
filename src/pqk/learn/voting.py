"""Many classes by one machine for each pair of them, as in scikit-learn's SVC."""

import numpy as np
from numpy.typing import NDArray

from pqk.arrays import Floats, Indices
from pqk.learn.kernels import Gram
from pqk.learn.smo import TOLERANCE, compiled, submatrix
from pqk.learn.svm_path import solve_path


@compiled
def vote_along_path(
    gram: Gram, codes: Indices, weights: Floats, validation: Indices, n_classes: int, Cs: Floats
) -> tuple[Indices, NDArray[np.bool_]]:
    """Return each C's class for each validation row, and whether another solver's might differ.

    Rows of weight 0 are not trained on.
    """
    shape = (len(Cs), n_classes, len(validation))
    votes = np.zeros(shape, dtype=np.int32)
    sure_votes, open_votes = np.zeros(shape, dtype=np.int32), np.zeros(shape, dtype=np.int32)
    across = submatrix(gram, np.arange(len(codes)), validation)
    decisions = np.empty(len(validation))
    for first in range(n_classes):
        for second in range(first + 1, n_classes):
            rows, y, low, high = _pair(codes, weights, first, second)
            if len(rows) == 0:
                continue
            block = submatrix(gram, rows, rows)
            coefficients, intercepts, _, doubts = solve_path(
                block, y, low, high, 0.0, TOLERANCE, Cs
            )
            for c in range(len(Cs)):
                if c == 0 or _differ(coefficients[c], coefficients[c - 1]):
                    _decide(across, rows, coefficients[c], intercepts[c], decisions)
                for v in range(len(validation)):
                    decision, doubt = decisions[v], doubts[c]
                    votes[c, first, v] += decision < 0
                    votes[c, second, v] += decision >= 0
                    sure_votes[c, first, v] += decision < -doubt
                    sure_votes[c, second, v] += decision > doubt
                    open_votes[c, first, v] += abs(decision) <= doubt
                    open_votes[c, second, v] += abs(decision) <= doubt
    return _count(votes, sure_votes, open_votes)


@compiled
def _pair(
    codes: Indices, weights: Floats, first: int, second: int
) -> tuple[Indices, Floats, Floats, Floats]:
    """The training rows of two classes, with their signs and bounds; none if either has none."""
    n = len(codes)
    rows, y, low, high = np.empty(n, dtype=np.intp), np.empty(n), np.zeros(n), np.zeros(n)
    count, seconds = 0, 0
    for k in range(n):
        if weights[k] > 0 and codes[k] == first:
            rows[count], y[count], low[count] = k, -1.0, -weights[k]
            count += 1
        elif weights[k] > 0 and codes[k] == second:
            rows[count], y[count], high[count] = k, 1.0, weights[k]
            count += 1
            seconds += 1
    if seconds == 0 or seconds == count:
        count = 0
    return rows[:count], y[:count], low[:count], high[:count]


@compiled
def _differ(these: Floats, those: Floats) -> bool:
    found = False
    for k in range(len(these)):
        found |= these[k] != those[k]
    return found


@compiled
def _decide(
    across: Gram, rows: Indices, coefficients: Floats, intercept: float, decisions: Floats
) -> None:
    for v in range(len(decisions)):
        decisions[v] = intercept
    for k in range(len(rows)):
        row, coefficient = rows[k], coefficients[k]
        if coefficient != 0:
            for v in range(len(decisions)):
                decisions[v] += coefficient * across[row, v]


@compiled
def _count(
    votes: NDArray[np.int32], sure_votes: NDArray[np.int32], open_votes: NDArray[np.int32]
) -> tuple[Indices, NDArray[np.bool_]]:
    """A tie goes to the first class."""
    n_paths, n_classes, n_rows = votes.shape
    winners = np.zeros((n_paths, n_rows), dtype=np.intp)
    unsure = np.zeros((n_paths, n_rows), dtype=np.bool_)
    for c in range(n_paths):
        for v in range(n_rows):
            winner = 0
            for rival in range(n_classes):
                if votes[c, rival, v] > votes[c, winner, v]:
                    winner = rival
            winners[c, v] = winner
            for rival in range(n_classes):
                most = sure_votes[c, rival, v] + open_votes[c, rival, v] + (rival < winner)
                unsure[c, v] |= rival != winner and most > sure_votes[c, winner, v]
    return winners, unsure
