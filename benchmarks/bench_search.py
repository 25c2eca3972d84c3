"""The search for C and gamma, against `GridSearchCV` on the same grid and folds."""

from collections.abc import Callable, Iterator
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_digits, make_classification, make_friedman1
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from benchmarks.harness import Race, Reading, best_seconds, seconds
from pqk import SVCSearchCV
from pqk.data.cart import Cart
from pqk.data.preprocessing import Preprocessing, fit_preprocessor
from pqk.data.splits import inner_folds
from pqk.learn.tuning import Search, tune

STEPS = [0.001, 0.005, 0.007, *(k / 100 for k in range(1, 11)), *(k / 4 for k in range(1, 60))]
PUBLISHED_C = [*STEPS, 20, 50, 100, 200, 500, 700, 1000, 1100, 1200, 1300, 1400, 1500, 1700, 2000]
PUBLISHED_GAMMA = ["auto", "scale", *STEPS, 20, 50, 100]
CS = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
WIDTHS = (1 / 16, 1 / 4, 1, 4, 16)


def race(
    work: str, ours: Callable[[], np.ndarray], peer: GridSearchCV, X, y, target: float
) -> Iterator[Race | Reading]:
    """`ours` runs the search, refit included, and returns the mean scores in the peer's order."""
    elapsed, scores = best_seconds(ours), ours()
    name = "GridSearchCV, " + ("all cores" if peer.n_jobs else "serial")
    yield Race(work, name, seconds(lambda: peer.fit(X, y)), elapsed, target)
    same = scores.argmax() == peer.best_index_
    value = f"{'same' if same else 'another'} cell; {scores.max():.4f} and {peer.best_score_:.4f}"
    yield Reading(f"{work}: the winner, and both best scores", value, "same cell", bool(same))


def gammas(X: np.ndarray) -> tuple[float, ...]:
    return tuple(width / X.var(axis=0).sum() for width in WIDTHS)


def classification(work: str, X, y) -> Iterator[Race | Reading]:
    search = SVCSearchCV(CS, gammas(X), cv=5)
    peer = GridSearchCV(SVC(), {"C": CS, "gamma": gammas(X)}, cv=5, n_jobs=-1)
    yield from race(work, lambda: search.fit(X, y).cv_results_["mean_test_score"], peer, X, y, 10)


def regression(work: str, regressor: str) -> Iterator[Race | Reading]:
    X, y = make_friedman1(2000, noise=1.0, random_state=0)
    if regressor == "svr":
        model, penalties = SVR(), {"regressor__C": CS}
    else:
        model, penalties = KernelRidge(kernel="rbf"), {"regressor__alpha": [1 / C for C in CS]}
    peer = GridSearchCV(
        TransformedTargetRegressor(model, transformer=StandardScaler(), check_inverse=False),
        {**penalties, "regressor__gamma": gammas(X)},
        cv=inner_folds(y, "regression", 5),
        n_jobs=-1,
    )
    search = Search(C=CS, gamma=gammas(X), folds=5, regressor=regressor)
    yield from race(work, lambda: tune(X, y, "regression", search).scores.ravel(), peer, X, y, 10)


def published() -> Iterator[Race | Reading]:
    with TemporaryDirectory() as folder:
        source = Cart(folder=folder)
        split = source.split(source.load())
    angles = fit_preprocessor(Preprocessing(reduction="none", scaling="angle"), split)
    X, y = angles.transform(split.train.table), split.train.target
    search = SVCSearchCV(PUBLISHED_C, PUBLISHED_GAMMA, cv=10, scoring="f1_weighted")
    # On so many small fits, GridSearchCV is slower in parallel than in series.
    grid = {"C": PUBLISHED_C, "gamma": PUBLISHED_GAMMA}
    peer = GridSearchCV(SVC(), grid, cv=10, scoring="f1_weighted")
    work = "CAR T-cell search, 66,220 fits"
    yield from race(work, lambda: search.fit(X, y).cv_results_["mean_test_score"], peer, X, y, 400)


def run() -> Iterator[Race | Reading]:
    X, y = make_classification(2000, 20, n_informative=8, flip_y=0.05, random_state=0)
    # The peer's worker processes start here, outside its timings.
    GridSearchCV(SVC(), {"C": CS}, n_jobs=-1).fit(X[:100], y[:100])
    yield from classification("2,000 rows, 175 fits", X, y)
    yield from classification("Ten classes, 1,797 rows, 175 fits", *load_digits(return_X_y=True))
    yield from regression("SVR, 2,000 rows, 175 fits", "svr")
    yield from regression("Kernel ridge, 2,000 rows, 175 fits", "kernel_ridge")
    yield from published()
