"""A real Dask scheduler and worker processes, on loopback."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pandas as pd
import pytest
from distributed import Client

import pqk as package
from pqk import PQKError
from pqk.parallel import spread, thread_count
from pqk.workflows.cluster import Dask, connected
from tests.commands import BIN, SMALL, background, free_port, pqk, wait_until

NO_DASHBOARD = ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack, port = folder, stack, free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        listen = ("--host", "127.0.0.1", "--port", port, *NO_DASHBOARD)
        stack.enter_context(background(folder, BIN / "dask", "scheduler", *listen, port=port))
        self.client = stack.enter_context(Client(self.address, set_as_default=False))

    def add_workers(self, count, **variables):
        expected = len(self.client.nthreads()) + count
        options = ("--host", "127.0.0.1", "--nthreads", 1, "--no-nanny", *NO_DASHBOARD)
        command = (BIN / "dask", "worker", self.address, *options)
        started = [
            self.stack.enter_context(background(self.folder, *command, **variables))
            for _ in range(count)
        ]
        self.client.wait_for_workers(expected, timeout=120)
        return started

    def tasks_done(self):
        return self.client.run(lambda dask_worker: dask_worker.state.executed_count)


@pytest.fixture
def empty(tmp_path):
    with ExitStack() as stack:
        yield Cluster(tmp_path, stack)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        cluster = Cluster(tmp_path_factory.mktemp("dask"), stack)
        cluster.workers = cluster.add_workers(2)
        yield cluster


def both_ways(cluster, folder, *words):
    for name in ("local", "spread"):
        (folder / name).mkdir()
    before = sum(cluster.tasks_done().values())
    local = pqk(folder / "local", *words)
    remote = pqk(folder / "spread", *words, f"dask.scheduler={cluster.address}")
    assert sum(cluster.tasks_done().values()) > before + 2
    return local, remote


def test_projections_equal_the_local_ones(cluster, tmp_path):
    outcomes = both_ways(cluster, tmp_path, "project", "experiment=motifs", "data.rows=2400")
    local, remote = (pd.read_parquet(o.folder / "out/projections.parquet") for o in outcomes)
    pd.testing.assert_frame_equal(local, remote, check_exact=True)


def test_workers_run_one_thread_a_task(cluster):
    with connected(Dask(cluster.address)):
        seen = set(spread(lambda _: (time.sleep(0.05), os.getpid(), thread_count())[1:], range(20)))
    assert seen == {(worker.pid, 1) for worker in cluster.workers}


def test_a_comparison_equals_the_local_one_though_a_worker_is_killed(cluster, tmp_path):
    def kill_midway():
        wait_until(lambda: sum(cluster.tasks_done().values()) >= before + 4)
        cluster.workers[0].kill()

    words = ("compare", *SMALL, "compare.folds=3", "compare.repeats=4")
    local = pqk(tmp_path, *words).summary
    before = sum(cluster.tasks_done().values())
    with ThreadPoolExecutor() as pool:
        killing = pool.submit(kill_midway)
        remote = pqk(tmp_path, *words, f"dask.scheduler={cluster.address}").summary
        assert killing.done()
    assert len(cluster.client.nthreads()) == 1
    for summary in (local, remote):
        del summary["run_id"], summary["command"]
    assert remote == local


def test_an_unreachable_scheduler(tmp_path):
    address = f"tcp://127.0.0.1:{free_port()}"
    outcome = pqk(tmp_path, "run", f"dask.scheduler={address}", "dask.timeout_seconds=1")
    assert outcome.status == 1
    assert f"No Dask scheduler answers at {address}" in outcome.err


def test_a_scheduler_without_workers(empty):
    with pytest.raises(PQKError, match="no workers"), connected(Dask(empty.address, 1)):
        pass


def test_a_worker_of_another_version(empty, tmp_path):
    other = tmp_path / "other/pqk"
    shutil.copytree(package.__path__[0], other, ignore=shutil.ignore_patterns("__pycache__"))
    with (other / "__init__.py").open("a") as file:
        file.write('__version__ = "0.0.1"\n')
    empty.add_workers(1, PYTHONPATH=f"{other.parent}{os.pathsep}{os.environ['PYTHONPATH']}")
    with pytest.raises(PQKError, match=r"has pqk 0\.0\.1"), connected(Dask(empty.address)):
        pass
