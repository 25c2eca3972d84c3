"""The whole `pqk run experiment=cart`, against merely importing the libraries that it stands on."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.commands import command, uncompiled
from benchmarks.harness import Reading

BARE_IMPORT = "import mlflow, qiskit, sklearn, numba, hydra, pandas, matplotlib.pyplot"
ROUNDS = 5


def run() -> Iterator[Reading]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cart = (folder, "pqk", "run", "experiment=cart")
        cold = command(*cart, **uncompiled(folder))
        rounds = [
            (command(folder, "python", "-c", BARE_IMPORT), command(*cart, **uncompiled(folder)))
            for _ in range(ROUNDS)
        ]
        helping = min(command(folder, "pqk", "--help").seconds for _ in range(ROUNDS))
    bare, warm = (median(done.seconds for done in side) for side in zip(*rounds, strict=True))
    peak = max(done.gigabytes for _, done in rounds)
    work = "`pqk run experiment=cart`"
    against = f"{warm:.1f} s against {bare:.2f} s: {warm / bare:.1f} times"
    yield Reading(f"{work}, against the bare import", against, "at most 5 times", warm <= 5 * bare)
    yield Reading(f"{work}, peak memory", f"{peak:.2f} GB", "under 1 GB", peak < 1)
    yield Reading(f"{work}, cold", f"{cold.seconds:.0f} s, {cold.gigabytes:.2f} GB")
    yield Reading("`pqk --help`", f"{helping * 1e3:.0f} ms")
