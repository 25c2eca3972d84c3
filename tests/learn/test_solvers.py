import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR

from pqk.learn.kernels import Grams
from pqk.learn.lanczos import ridge_path
from pqk.learn.svm_path import solve_path

seeds, gammas = st.integers(0, 10_000), st.sampled_from([0.03, 0.3, 3.0])
paths = st.lists(st.floats(0.01, 50), min_size=1, max_size=6, unique=True).map(np.sort)


def sample(seed, gamma, rows=120):
    """A kernel with repeated rows, and a noisy target. The last fifth is left out of training."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    X[:10] = X[10:20]
    target = np.sin(2 * X[:, 0]) + rng.normal(scale=0.5, size=rows)
    return rbf_kernel(X, gamma=gamma).astype(np.float32), target, np.arange(rows) < 0.8 * rows


def libsvm(model, gram, y, trained, **options):
    gram = gram.astype(float)
    model.set_params(kernel="precomputed", tol=1e-7)
    model.fit(gram[np.ix_(trained, trained)], y[trained], **options)
    return getattr(model, "decision_function", model.predict)(gram[:, trained])


@given(seeds, gammas, paths)
def test_classification_matches_libsvm(seed, gamma, Cs):
    gram, target, trained = sample(seed, gamma)
    y, weights = np.sign(target), np.where(target > 0, 1.0, 0.37) * trained
    low, high = -weights * (y < 0), weights * (y > 0)
    coefficients, intercepts, fitted, _ = solve_path(gram, y, low, high, 0.0, 1e-7, Cs)
    np.testing.assert_allclose(coefficients @ gram + intercepts[:, None], fitted, atol=1e-6)
    np.testing.assert_allclose(coefficients.sum(axis=1), 0, atol=1e-6)
    for C, values in zip(Cs, fitted, strict=True):
        expected = libsvm(SVC(C=C), gram, y, trained, sample_weight=weights[trained])
        np.testing.assert_allclose(values, expected, atol=1e-4)


@given(seeds, gammas, paths, st.sampled_from([0.0, 0.1, 5.0]))
def test_regression_matches_libsvm(seed, gamma, Cs, epsilon):
    gram, y, trained = sample(seed, gamma)
    _, _, fitted, _ = solve_path(gram, y, -1.0 * trained, 1.0 * trained, epsilon, 1e-7, Cs)
    for C, values in zip(Cs, fitted, strict=True):
        expected = libsvm(SVR(C=C, epsilon=epsilon), gram, y, trained)
        np.testing.assert_allclose(values, expected, atol=1e-4)


@given(seeds, gammas, st.integers(21, 150))
def test_ridge_matches_a_direct_solve(seed, gamma, rows):
    gram, y, trained = sample(seed, gamma, rows)
    masks, alphas = np.array([trained, ~trained, trained], dtype=float), np.array([1e-3, 0.1, 10])
    targets = masks * y * [[1], [1], [0]]
    fitted, exact = ridge_path(gram, targets, masks, alphas), gram.astype(float)
    for mask, target, path in zip(masks > 0, targets, fitted, strict=True):
        for alpha, values in zip(alphas, path, strict=True):
            system = exact[np.ix_(mask, mask)] + alpha * np.eye(mask.sum())
            expected = exact[:, mask] @ np.linalg.solve(system, target[mask])
            np.testing.assert_allclose(values, expected, atol=2e-3)


@pytest.mark.parametrize("shape", [(50, 3), (700, 300), (4200, 2)])
def test_kernels_of_any_size_match_scikit_learns(shape):
    X = np.random.default_rng(0).normal(size=shape)
    gamma = 1 / shape[1]
    gram = Grams("gaussian", X + 1e4).at(gamma)
    np.testing.assert_allclose(gram[::7], rbf_kernel(X[::7], X, gamma=gamma), atol=1e-7)
