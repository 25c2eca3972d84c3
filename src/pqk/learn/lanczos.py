"""Kernel ridge regression for every penalty and every fold at once.

(K + alpha I) a = y has the same Krylov space for every alpha, so one Lanczos run for each fold
serves the whole grid, in O(n^2) a step where a factorisation costs O(n^3) for each alpha. The
folds advance together, so that the kernel is read from memory once a step.
"""

import numpy as np
from numba import njit

from pqk.arrays import Floats
from pqk.learn.kernels import Gram

_TOLERANCE = 1e-5
_FIRST_CAPACITY = 64

_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


def ridge_path(gram: Gram, targets: Floats, masks: Floats, alphas: Floats) -> Floats:
    """Return the fitted values of all rows, with shape (folds, alphas, rows).

    A fold's row of `masks` is 1 on its training rows, and its row of `targets` is 0 elsewhere.
    """
    n_folds, n = targets.shape
    norms = np.linalg.norm(targets, axis=1)
    vectors = targets / np.where(norms > 0, norms, 1)[:, None]
    basis = np.empty((n_folds, _FIRST_CAPACITY, n))
    # The LDL' factors of the shifted tridiagonal matrix grow by one entry a step, and so does
    # each solution, along a direction that follows a two-term recurrence.
    directions, fitted = np.zeros((2, n_folds, len(alphas), n))
    pivots = np.ones((n_folds, len(alphas)))
    residuals = np.outer(norms, np.ones(len(alphas)))
    couplings = np.zeros(n_folds)
    for step in range(n):
        running = np.flatnonzero(np.abs(residuals).max(axis=1) > _TOLERANCE * norms)
        if len(running) == 0:
            break
        if step == basis.shape[1]:
            basis = np.concatenate([basis, np.empty_like(basis)], axis=1)
        images = _multiply(gram, vectors[running])
        for fold, image in zip(running, images, strict=True):
            basis[fold, step] = vectors[fold]
            coupling = couplings[fold]
            diagonal, couplings[fold] = _extend(
                basis[fold, : step + 1], image, masks[fold], vectors[fold]
            )
            _advance(
                image,
                (coupling, diagonal, couplings[fold]),
                alphas,
                pivots[fold],
                residuals[fold],
                directions[fold],
                fitted[fold],
            )
    return fitted


@_compiled
def _multiply(gram: Gram, vectors: Floats) -> Floats:
    """`vectors @ gram` in double precision, four of the kernel's rows at a time."""
    n = len(gram)
    images = np.empty_like(vectors)
    for start in range(0, n, 4):
        i, j, k, m = start, min(start + 1, n - 1), min(start + 2, n - 1), min(start + 3, n - 1)
        for v in range(len(vectors)):
            first = second = third = fourth = 0.0
            for column in range(n):
                first += gram[i, column] * vectors[v, column]
                second += gram[j, column] * vectors[v, column]
                third += gram[k, column] * vectors[v, column]
                fourth += gram[m, column] * vectors[v, column]
            images[v, i], images[v, j], images[v, k], images[v, m] = first, second, third, fourth
    return images


@_compiled
def _extend(basis: Floats, image: Floats, mask: Floats, vector: Floats) -> tuple[float, float]:
    """Write the next basis vector into `vector`; return the tridiagonal matrix's new entries."""
    n, last = len(image), len(basis) - 1
    for k in range(n):
        vector[k] = image[k] * mask[k]
    diagonal = 0.0
    # The last two vectors carry nearly all of the overlap, so they are removed first and again.
    for turn in range(-min(2, len(basis)), len(basis)):
        row = last + turn + 1 if turn < 0 else turn
        overlap = 0.0
        for k in range(n):
            overlap += basis[row, k] * vector[k]
        for k in range(n):
            vector[k] -= overlap * basis[row, k]
        if row == last:
            diagonal += overlap
    squares = 0.0
    for k in range(n):
        squares += vector[k] * vector[k]
    coupling = np.sqrt(squares)
    for k in range(n):
        vector[k] /= max(coupling, 1e-300)
    return diagonal, coupling


@_compiled
def _advance(
    image: Floats,
    entries: tuple[float, float, float],
    alphas: Floats,
    pivots: Floats,
    residuals: Floats,
    directions: Floats,
    fitted: Floats,
) -> None:
    before, diagonal, after = entries
    for a in range(len(alphas)):
        pivot = diagonal + alphas[a] - before * before / pivots[a]
        residual, inverse = residuals[a], 1 / pivot
        for k in range(len(image)):
            directions[a, k] = (image[k] - before * directions[a, k]) * inverse
            fitted[a, k] += residual * directions[a, k]
        pivots[a], residuals[a] = pivot, -residual * after * inverse
