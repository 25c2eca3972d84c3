"""Users' tables with default settings: accuracy on ordinary ones, and the cost of a large one."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn import datasets

from benchmarks.commands import command
from benchmarks.harness import Reading
from pqk import QuantumProjector
from pqk.circuits import ChebyshevMap
from pqk.data.preprocessing import Preprocessing
from pqk.data.user_table import UserTable
from pqk.learn.circuit_search import CircuitSearch
from pqk.learn.study import Recipe, Study, train_study
from pqk.learn.tuning import Search

TABLES = {
    "iris": datasets.load_iris,
    "wine": datasets.load_wine,
    "breast cancer": datasets.load_breast_cancer,
    "diabetes": datasets.load_diabetes,
}
SPLITS, WIDEST_GAP, MOST_SECONDS = 10, 0.03, 60
LARGE_ROWS, LARGE_QUBITS, LARGE_SECONDS, LARGE_GB = 200_000, 10, 300, 4
BOTH_FIT_ROWS = 12_000


def study(path: Path, seed: int, search: Search, width: int | None = None) -> Study:
    """What `pqk run experiment=csv` trains, without its report and records."""
    source = UserTable(path=str(path), target="target")
    projector = QuantumProjector(ChebyshevMap(qubits=width), random_state=seed)
    recipe = Recipe(Preprocessing(width=width), projector, search, CircuitSearch(None, None), seed)
    return train_study(source.split(source.load(seed), seed), recipe)


def whole_run(path: Path, *settings: str) -> tuple[float, float]:
    """The seconds and the peak gigabytes of `pqk run`."""
    table = ["experiment=csv", f"data.path={path.name}", "data.target=target"]
    done = command(path.parent, "pqk", "run", *table, *settings)
    return done.seconds, done.gigabytes


def ordinary(name: str, path: Path) -> Iterator[Reading]:
    TABLES[name](as_frame=True).frame.to_csv(path, index=False)
    studies = [study(path, seed, Search()) for seed in range(SPLITS)]
    metric = "r2" if studies[0].split.train.task == "regression" else "accuracy"
    quantum, classical, unreduced = np.mean(
        [
            [side.scores[metric] for side in (s.quantum, s.classical, s.unreduced or s.classical)]
            for s in studies
        ],
        axis=0,
    )
    yield Reading(
        f"{name}: mean test {metric} over {SPLITS} splits",
        f"quantum {quantum:.3f}, classical {classical:.3f}, on all columns {unreduced:.3f}",
        f"within {WIDEST_GAP}",
        bool(quantum >= max(classical, unreduced) - WIDEST_GAP),
    )
    elapsed, _ = whole_run(path)
    yield Reading(f"{name}: pqk run", f"{elapsed:.1f} s", "a minute", elapsed < MOST_SECONDS)


def write_synthetic(path: Path, rows: int) -> None:
    X, y = datasets.make_classification(
        rows, LARGE_QUBITS, n_informative=8, n_redundant=0, n_clusters_per_class=4, random_state=0
    )
    pd.DataFrame(X).add_prefix("x").assign(target=y).to_csv(path, index=False)


def approximation_cost(path: Path) -> Iterator[Reading]:
    write_synthetic(path, BOTH_FIT_ROWS)
    exact = study(path, 0, Search(), LARGE_QUBITS)
    rough = study(path, 0, Search(most_exact_rows=0), LARGE_QUBITS)
    for side in ("quantum", "classical"):
        scores = [getattr(each, side).scores["accuracy"] for each in (exact, rough)]
        yield Reading(
            f"{len(exact.split.train):,} synthetic training rows: {side} test accuracy",
            "exact {:.3f}, Nystroem {:.3f}".format(*scores),
        )


def large(path: Path) -> Iterator[Reading]:
    # A fifth of the table is held out for the test.
    write_synthetic(path, LARGE_ROWS * 5 // 4)
    sizes = (f"preprocessing.width={LARGE_QUBITS}", f"circuit.qubits={LARGE_QUBITS}")
    elapsed, peak = whole_run(path, "data.test_size=0.2", *sizes)
    yield Reading(
        f"{LARGE_ROWS:,} synthetic training rows on {LARGE_QUBITS} qubits: pqk run",
        f"{elapsed:.0f} s, {peak:.2f} GB",
        f"{LARGE_SECONDS} s, {LARGE_GB} GB",
        elapsed < LARGE_SECONDS and peak < LARGE_GB,
    )


def run() -> Iterator[Reading]:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name in TABLES:
            yield from ordinary(name, path)
        yield from approximation_cost(path)
        yield from large(path)
