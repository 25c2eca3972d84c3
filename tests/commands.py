"""Running `pqk` as a user would, and reading what it left behind."""

import io
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import mlflow
import psutil

from pqk.cli import STUDIES, main

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
# A whole study in about a second: 60 qubits, but few rows and candidates.
SMALL = ("experiment=motifs", "data.rows=60", "circuit.reps=2", "search.C=[1,10]", "search.folds=3")


@dataclass
class Outcome:
    status: int
    out: str
    err: str
    folder: Path

    @property
    def summary(self):
        assert self.status == 0, self.err
        return json.loads((self.folder / "out" / "summary.json").read_text())

    @property
    def client(self):
        return client_of(self.folder)

    @property
    def runs(self):
        """Every run in the folder's store, by name."""
        experiments = [found.experiment_id for found in self.client.search_experiments()]
        return {run.info.run_name: run for run in self.client.search_runs(experiments)}


def client_of(folder):
    uri = f"sqlite:///{folder / 'mlflow.db'}"
    return mlflow.MlflowClient(uri, uri)


@contextmanager
def in_folder(folder, **variables):
    with chdir(folder), patch.dict(os.environ, environment(**variables), clear=True):
        yield


def as_typed(folder, *words, **variables):
    """Call the command line in this process, which spares each test the imports."""
    out, err = io.StringIO(), io.StringIO()
    with in_folder(folder, **variables), redirect_stdout(out), redirect_stderr(err):
        status = main(words)
    return Outcome(status, out.getvalue(), err.getvalue(), folder)


def pqk(folder, command, *words, **variables):
    """Like `as_typed`, with the results in `out`."""
    results = ["output_dir=out"] if command in STUDIES else []
    return as_typed(folder, command, *results, *words, **variables)


def environment(**changes):
    """As after activating the environment. MLflow exports the store that earlier tests used."""
    kept = {k: v for k, v in os.environ.items() if k != "MLFLOW_TRACKING_URI"}
    return kept | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | changes


def shell(folder, *words, check=True, **variables):
    done = subprocess.run(
        list(map(str, words)),
        cwd=folder,
        env=environment(**variables),
        text=True,
        capture_output=True,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


@contextmanager
def background(folder, *words, port=None, **variables):
    """Keep a program running, and wait until it listens on `port` if one is given."""
    with (folder / f"{Path(words[0]).name}.log").open("a") as log:
        process = subprocess.Popen(
            list(map(str, words)), cwd=folder, env=environment(**variables), stdout=log, stderr=log
        )

    def listens():
        assert process.poll() is None, Path(log.name).read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        if port is not None:
            wait_until(listens)
        yield process
    finally:
        if process.poll() is None:
            for member in [*psutil.Process(process.pid).children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()


def commit_copy(target):
    """A git repository of the checkout as it is now, so that uncommitted work is tested too."""
    listed = shell(ROOT, "git", "ls-files", "--cached", "--others", "--exclude-standard").stdout
    for name in listed.splitlines():
        if (ROOT / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, target / name)
    shell(target, "git", "init", "--quiet", "--initial-branch=main")
    commit_all(target)
    return target


def commit_all(repository):
    shell(repository, "git", "add", "--all")
    identity = ("-c", "user.name=tests", "-c", "user.email=tests@example.invalid")
    shell(repository, "git", *identity, "commit", "--quiet", "--message=Snapshot")
