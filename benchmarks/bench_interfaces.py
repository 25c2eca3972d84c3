"""Every command through every interface, cold and warm, on a table and one ten times larger.

Each interface starts with nothing compiled and, where it trains, no MLflow store. It then does
each job twice, in the order that a new user would: the first time is cold and the second warm.
"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.datasets import make_gaussian_quantiles
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from benchmarks.commands import CHECKOUT, command, store_in, uncompiled
from benchmarks.harness import Race, Reading, best_seconds, seconds
from benchmarks.model_server import payload, serving
from benchmarks.simulators import qulacs_parametric
from pqk import ProjectedKernelClassifier, QuantumProjector
from pqk.simulate.lowering import lower

SIZES = (300, 3_000)
MODEL = "models:/pqk-csv/1"
STUDIES = {
    "project": ("project",),
    "run": ("run",),
    "compare, 5 folds": ("compare", "compare.repeats=1"),
    "sweep of 3": ("run", "-m", "circuit.layers=2,3,4"),
}

Times = dict[str, list[float]]


def twice(job: Callable[[], object]) -> list[float]:
    return [seconds(job), seconds(job)]


def command_line(folder: Path, path: Path) -> Times:
    table = ("experiment=csv", f"data.path={path}", "data.target=target")
    jobs = {name: (*words, *table) for name, words in STUDIES.items()}
    return {
        name: twice(lambda words=words: command(folder, "pqk", *words, **uncompiled(folder)))
        for name, words in (jobs | {"predict": ("predict", MODEL, path)}).items()
    }


def mlflow_run(folder: Path, path: Path) -> Times:
    def call(entry_point: str, *settings: str) -> None:
        overrides = " ".join([*settings, f"experiment=csv 'data.path={path}' data.target=target"])
        options = ("--env-manager", "local", "-e", entry_point, "-P", f"overrides={overrides}")
        command(folder, "mlflow", "run", CHECKOUT, *options, **uncompiled(folder))

    return {name: twice(lambda words=words: call(*words)) for name, words in STUDIES.items()}


def python(folder: Path, path: Path, trained: Path) -> Times:
    variables = store_in(trained) | uncompiled(folder) | {"PYTHONPATH": str(CHECKOUT)}
    script = ("-m", "benchmarks.python_user", path, MODEL)
    return json.loads(command(folder, "python", *script, **variables).output)


def rest(folder: Path, path: Path, trained: Path) -> Times:
    """Cold is from starting the server to its first answer."""
    body, start = json.dumps(payload(pd.read_csv(path))), perf_counter()
    with serving(MODEL, folder, variables=store_in(trained) | uncompiled(folder)) as server:
        status, answer = server.ask(body)
        assert status == 200, answer
        return {"predict": [perf_counter() - start, seconds(lambda: server.ask(body))]}


def by_hand(X: pd.DataFrame, y: pd.Series) -> Race:
    """The estimator's own circuits and grid, with Qulacs and `GridSearchCV` on all cores."""
    model = ProjectedKernelClassifier()
    ours = best_seconds(lambda: model.fit(X, y), 2)
    rows = model.scaler_.transform(X.to_numpy())
    encoding = QuantumProjector().fit(rows).encoding_
    lowered = lower(encoding.weighted_circuit(), encoding.features)
    grid = {"C": model.tuned_.C_grid, "gamma": model.tuned_.gamma_grid}
    search = GridSearchCV(SVC(), grid, cv=5, scoring="balanced_accuracy", n_jobs=-1)
    simulate = qulacs_parametric(lowered)

    def study() -> None:
        for trial in model.trials_:
            search.fit(simulate(lowered.angles.evaluate(rows * trial.bandwidth)), y)

    search.fit(rows[:50], np.arange(50) % 2)  # Starts the peer's worker processes.
    work = f"`ProjectedKernelClassifier().fit`, {len(X):,} rows"
    return Race(work, "Qulacs and GridSearchCV", seconds(study), ours, 2)


def at_size(root: Path, n_rows: int) -> Iterator[Race | Reading]:
    X, y = make_gaussian_quantiles(n_samples=n_rows, n_features=6, n_classes=3, random_state=n_rows)
    table, path = pd.DataFrame(X).add_prefix("x"), root / "table.csv"
    table.assign(target=y).to_csv(path, index=False)
    trained = root / "command line"
    interfaces = {
        "command line": lambda folder: command_line(folder, path),
        "`mlflow run`": lambda folder: mlflow_run(folder, path),
        "Python": lambda folder: python(folder, path, trained),
        "REST": lambda folder: rest(folder, path, trained),
    }
    for interface, time_jobs in interfaces.items():
        (folder := root / interface.strip("`")).mkdir()
        for job, (cold, warm) in time_jobs(folder).items():
            work = f"{job}, {n_rows:,} rows, {interface}"
            yield Reading(work, f"cold {cold:.3g} s, warm {warm:.3g} s")
    yield by_hand(table, pd.Series(y))


def run() -> Iterator[Race | Reading]:
    for n_rows in SIZES:
        with TemporaryDirectory() as root:
            yield from at_size(Path(root), n_rows)
