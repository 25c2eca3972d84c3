"""How long `pqk compare` takes, and how often it claims an advantage that is not there."""

import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from tempfile import TemporaryDirectory

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import binomtest
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from benchmarks.bench_search import PUBLISHED_C, PUBLISHED_GAMMA
from benchmarks.harness import Race, Reading, seconds
from pqk import QuantumProjector
from pqk.analysis.corrected import corrected_estimate
from pqk.analysis.nested import Comparing, compare
from pqk.circuits import ChebyshevMap
from pqk.data.cart import Cart
from pqk.data.dataset import Dataset
from pqk.data.preprocessing import Preprocessing, fit_preprocessor
from pqk.data.splits import outer_folds
from pqk.data.uniform import Uniform
from pqk.learn.circuit_search import CircuitSearch
from pqk.learn.study import Recipe, train_study
from pqk.learn.tuning import Search
from pqk.parallel import as_worker

DATA_SETS = 100
ROWS = 80
SAMPLED_CELLS = 300
# Tuning the forests of all 2,500 default folds would take most of an hour.
SHORTENED = Comparing(repeats=1, baseline_folds=2)


def cart() -> Race:
    with TemporaryDirectory() as folder:
        source = Cart(folder=f"{folder}/data")
        split = source.split(source.load())
        command = [sys.executable, "-m", "pqk", "compare", "experiment=cart"]
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        run([*command, "compare.folds=2", "compare.repeats=1"])
        ours = seconds(lambda: run(command))
    angles = fit_preprocessor(Preprocessing(reduction="none", scaling="angle"), split)
    cells = list(product(PUBLISHED_C, PUBLISHED_GAMMA))
    chosen = np.random.default_rng(0).choice(len(cells), SAMPLED_CELLS, replace=False)
    grid = [{"C": [cells[cell][0]], "gamma": [cells[cell][1]]} for cell in chosen]
    peer = GridSearchCV(SVC(), grid, cv=10, scoring="f1_weighted")
    sample = seconds(lambda: peer.fit(angles.transform(split.train.table), split.train.target))
    return Race(
        "`pqk compare experiment=cart`: 25 outer folds, full grid, whole command",
        f"one serial GridSearchCV, scaled from {SAMPLED_CELLS} random cells",
        sample * len(cells) / SAMPLED_CELLS,
        ours,
        target=2,
    )


def null_case(seed: int) -> tuple[Dataset, Recipe]:
    """Even seeds have random labels. Odd ones have a noisy disc, which both kernels learn alike."""
    data = Uniform(rows=ROWS, features=2).load(seed)
    if seed % 2:
        noise = np.random.default_rng([seed, 1]).normal(0, 0.15, ROWS)
        radius = np.linalg.norm(data.table, axis=1) + noise
        data = replace(data, target=np.where(radius > np.median(radius), 1, -1))
    projector = QuantumProjector(ChebyshevMap(), random_state=seed)
    return data, Recipe(Preprocessing(), projector, Search(), CircuitSearch(), seed)


def verdict(seed: int) -> str:
    return compare(*null_case(seed), SHORTENED).verdict.code


def lead_over_rbf(seed: int) -> tuple[float, bool]:
    """The one test that any claim must pass, on the default folds, and with no allowance for more.

    A verdict of quantum_better must also pass four other tests, and each five times as strictly.
    """
    (data, recipe), default = null_case(seed), Comparing()
    folds = outer_folds(data, default.folds, default.repeats, seed)
    studies = (train_study(fold, recipe) for fold in folds)
    gaps = [study.quantum.scores["score"] - study.classical.scores["score"] for study in studies]
    lead = corrected_estimate(np.array(gaps), 1 / (default.folds - 1))
    return lead.mean, lead.low > 0


def rate(work: str, claims: np.ndarray) -> Reading:
    count = int(np.sum(claims))
    consistent = binomtest(count, len(claims), 0.05, alternative="greater").pvalue > 0.05
    return Reading(work, f"{count} of {len(claims)}", "consistent with 5% or less", consistent)


def over_data_sets(function) -> np.ndarray:
    return np.array(Parallel(-1)(delayed(as_worker)(function, seed) for seed in range(DATA_SETS)))


def false_claims() -> Iterator[Reading]:
    codes = over_data_sets(verdict)
    where = f"{ROWS} rows, {SHORTENED.folds} outer folds"
    yield rate(f"quantum_better without an advantage ({where})", codes == "quantum_better")
    yield rate(
        f"Either side better on random labels ({where})", codes[::2] != "no_clear_difference"
    )
    leads, won = over_data_sets(lead_over_rbf).T
    yield rate("Quantum above the RBF alone, on the default 25 folds of the same data", won)
    yield Reading("Mean lead over the RBF where there is signal", f"{leads[1::2].mean():+.3f}")


def run() -> Iterator[Race | Reading]:
    yield cart()
    yield from false_claims()
