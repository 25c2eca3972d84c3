"""Served models over REST against a plain SVC, under load, and `pqk predict` on a large file."""

import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from json import dumps
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.svm import SVC

from benchmarks.harness import Reading, seconds
from benchmarks.model_server import Server, payload, post, serving
from pqk.data.dataset import Dataset
from pqk.data.digits import Digits
from pqk.data.motifs import Motifs

MODELS = {"digits": ("digits", Digits()), "motifs": ("60-qubit", Motifs())}
DISTINCT_ROWS = 200
CLIENTS = 8
REQUESTS = 2_000
FILE_ROWS = 1_000_000
FLAT_MEGABYTES = 20


def run() -> Iterator[Reading]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for experiment, (title, source) in MODELS.items():
            dataset, uri = source.load(0), f"models:/pqk-{experiment}/1"
            pqk(folder, "run", f"experiment={experiment}")
            rows = dataset.table.head(DISTINCT_ROWS)
            rows.to_csv(folder / "rows.csv", index=False)
            expected = [int(line) for line in pqk(folder, "predict", uri, "rows.csv").split()[1:]]
            bodies = [dumps(payload(rows.iloc[[at]])) for at in range(len(rows))]
            with serving(uri, folder, variables=store_in(folder)) as server:
                first = seconds(lambda server=server, body=bodies[0]: server.ask(body))
                yield Reading(f"{title} model: first request", f"{first * 1e3:.0f} ms")
                yield from latency(title, server, bodies, dataset, folder / experiment)
                yield under_load(title, server, bodies, expected)
        yield large_file(folder)


def store_in(folder: Path) -> dict[str, str]:
    return {"MLFLOW_TRACKING_URI": f"sqlite:///{folder / 'mlflow.db'}"}


def pqk(folder: Path, *words: str) -> str:
    command, variables = [sys.executable, "-m", "pqk", *words], os.environ | store_in(folder)
    return subprocess.run(
        command, cwd=folder, env=variables, check=True, capture_output=True, text=True
    ).stdout


def latency(
    title: str, ours: Server, bodies: list[str], dataset: Dataset, folder: Path
) -> Iterator[Reading]:
    """The same requests go to each server in turn, so that all meet the same machine."""
    import mlflow.sklearn
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, Schema

    plain = SVC().fit(dataset.table, dataset.target)
    # Checking named columns is MLflow's work, and grows with their number.
    columns = Schema([ColSpec("long", name) for name in dataset.table])
    signatures = {"a signature": ModelSignature(columns), "no signature": False}
    with ExitStack() as stack:
        servers = [ours]
        for name, signature in signatures.items():
            mlflow.sklearn.save_model(
                plain, folder / name, signature=signature, pip_requirements=["scikit-learn"]
            )
            servers.append(stack.enter_context(serving(folder / name, folder)))
        connections = [stack.enter_context(closing(server.connect())) for server in servers]
        times: list[list[float]] = [[] for _ in servers]
        for body in bodies * 2:
            for connection, taken in zip(connections, times, strict=True):
                start = perf_counter()
                status, answer = post(connection, body)
                taken.append(perf_counter() - start)
                assert status == 200, answer
    own, *others = (median(taken[len(bodies) :]) for taken in times)
    for name, other in zip(signatures, others, strict=True):
        yield Reading(
            f"{title} model: one row over REST, against a plain SVC with {name}",
            f"{own * 1e3:.1f} ms against {other * 1e3:.1f} ms: {own / other:.2f} times",
            "at most 2 times",
            own <= 2 * other,
        )


def under_load(title: str, server: Server, bodies: list[str], expected: list[int]) -> Reading:
    def client(requests: range) -> int:
        with closing(server.connect()) as connection:
            return sum(
                post(connection, bodies[at]) != (200, {"predictions": [expected[at]]})
                for at in (request % len(bodies) for request in requests)
            )

    def faults(count: int) -> int:
        with ThreadPoolExecutor(CLIENTS) as pool:
            return sum(pool.map(client, [range(c, count, CLIENTS) for c in range(CLIENTS)]))

    wrong = faults(len(bodies))
    before, start = server.megabytes(), perf_counter()
    wrong += faults(REQUESTS)
    rate, growth = REQUESTS / (perf_counter() - start), server.megabytes() - before
    return Reading(
        f"{title} model: {REQUESTS:,} requests from {CLIENTS} clients",
        f"{wrong} errors or wrong answers, {growth:+.1f} MB, {rate:.0f} a second",
        f"none wrong, under {FLAT_MEGABYTES} MB of growth",
        wrong == 0 and growth < FLAT_MEGABYTES,
    )


def large_file(folder: Path) -> Reading:
    """Images with noise added, so that no row repeats."""
    images, rng, piece = Digits().load().table, np.random.default_rng(0), FILE_ROWS // 20
    with (folder / "large.csv").open("w") as file:
        for start in range(0, FILE_ROWS, piece):
            chosen = images.to_numpy()[rng.integers(len(images), size=piece)]
            noisy = (chosen + rng.integers(-1, 2, chosen.shape)).clip(0, 16)
            pd.DataFrame(noisy, columns=images.columns).to_csv(file, header=not start, index=False)
    command = [sys.executable, "-m", "pqk", "predict", "models:/pqk-digits/1", "large.csv"]
    start_time, variables = perf_counter(), os.environ | store_in(folder)
    with subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.PIPE) as process:
        lines = sum(1 for _ in process.stdout)
        peak = os.wait4(process.pid, 0)[2].ru_maxrss / (2**20 if sys.platform == "darwin" else 1024)
    return Reading(
        f"`pqk predict` on {FILE_ROWS:,} digits rows",
        f"{peak:.0f} MB at most, {perf_counter() - start_time:.0f} s",
        "under 1 GB",
        lines == FILE_ROWS + 1 and peak < 1000,
    )
