"""Served models over REST against a plain SVC, under load, and `pqk predict` on a large file."""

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

from benchmarks.commands import command, store_in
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
            command(folder, "pqk", "run", f"experiment={experiment}")
            rows = dataset.table.head(DISTINCT_ROWS)
            rows.to_csv(folder / "rows.csv", index=False)
            predicted = command(folder, "pqk", "predict", uri, "rows.csv").output
            expected = [int(line) for line in predicted.split()[1:]]
            bodies = [dumps(payload(rows.iloc[[at]])) for at in range(len(rows))]
            with serving(uri, folder, variables=store_in(folder)) as server:
                first = seconds(lambda server=server, body=bodies[0]: server.ask(body))
                yield Reading(f"{title} model: first request", f"{first * 1e3:.0f} ms")
                yield from latency(title, server, bodies, dataset, folder / experiment)
                yield under_load(title, server, bodies, expected)
        yield large_file(folder)


def latency(
    title: str, ours: Server, bodies: list[str], dataset: Dataset, folder: Path
) -> Iterator[Reading]:
    """The same requests go to each server in turn, so that all meet the same machine."""
    import mlflow.sklearn
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, Schema
    from mlflow.types.schema import AnyType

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
        mlflow.pyfunc.save_model(
            folder / "idle",
            python_model=lambda model_input: [0],
            signature=ModelSignature(Schema([ColSpec(AnyType(), name) for name in dataset.table])),
            pip_requirements=["mlflow"],
        )
        servers.append(stack.enter_context(serving(folder / "idle", folder)))
        connections = [stack.enter_context(closing(server.connect())) for server in servers]
        times: list[list[float]] = [[] for _ in servers]
        for body in bodies * 2:
            for connection, taken in zip(connections, times, strict=True):
                start = perf_counter()
                status, answer = post(connection, body)
                taken.append(perf_counter() - start)
                assert status == 200, answer
    own, *others, idle = (median(taken[len(bodies) :]) for taken in times)
    for name, other in zip(signatures, others, strict=True):
        yield Reading(
            f"{title} model: one row over REST, against a plain SVC with {name}",
            f"{own * 1e3:.1f} ms against {other * 1e3:.1f} ms: {own / other:.2f} times",
            "at most 2 times",
            own <= 2 * other,
        )
    work = f"{title} model's signature on a model that does nothing, which is MLflow's share"
    yield Reading(work, f"{idle * 1e3:.1f} ms")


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
    done = command(folder, "pqk", "predict", "models:/pqk-digits/1", "large.csv")
    return Reading(
        f"`pqk predict` on {FILE_ROWS:,} digits rows",
        f"{done.gigabytes:.2f} GB at most, {done.seconds:.0f} s",
        "under 1 GB",
        done.output.count("\n") == FILE_ROWS + 1 and done.gigabytes < 1,
    )
