"""Timing whole commands, each in a process of its own."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from time import perf_counter

BIN = Path(sys.executable).parent
CHECKOUT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Finished:
    seconds: float
    gigabytes: float
    output: str


def store_in(folder: Path) -> dict[str, str]:
    return {"MLFLOW_TRACKING_URI": f"sqlite:///{folder / 'mlflow.db'}"}


def uncompiled(folder: Path) -> dict[str, str]:
    """Variables under which Numba's cache starts empty, as after an install."""
    return {"NUMBA_CACHE_DIR": str(folder / "compiled")}


def command(folder: Path, program: str, *words: object, **variables: str) -> Finished:
    """Run one of this environment's programs in `folder`, with its own MLflow store."""
    path = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    environment = os.environ | path | store_in(folder) | variables
    start = perf_counter()
    with (
        TemporaryFile("w+") as errors,
        subprocess.Popen(
            [BIN / program, *map(str, words)],
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        ) as process,
    ):
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            raise RuntimeError(f"{program} {words} failed:\n{errors.read()}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return Finished(perf_counter() - start, peak, output)
