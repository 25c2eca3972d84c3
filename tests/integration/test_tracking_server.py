"""MLflow stores other than a lone run's SQLite file."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mlflow
import pandas as pd
import pytest

from pqk.data.motifs import Motifs
from tests.browser import open_page
from tests.commands import BIN, SMALL, background, client_of, free_port, pqk, shell
from tests.needs import lacking


@pytest.fixture(scope="module")
def postgres():
    programs = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if programs[0] is None:
        lacking("PostgreSQL's initdb")
    tools, port = Path(programs[0]).parent, free_port()
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:

        def call(program, *words):
            command = [tools / program, "--pgdata", folder, *words]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        call("initdb", "--auth=trust", "--username=pqk", "--no-sync")
        call("pg_ctl", "start", "--wait", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F")
        yield f"postgresql+psycopg2://pqk@127.0.0.1:{port}/postgres"
        call("pg_ctl", "stop", "--wait", "--mode=immediate")


@pytest.fixture(scope="module")
def server(postgres, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("server"), free_port()
    options = ("--backend-store-uri", postgres, "--port", port, "--workers", 1)
    lean = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with background(folder, BIN / "mlflow", "server", *options, port=port, **lean):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def outcome(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("client")
    return pqk(folder, "run", *SMALL, "registry.alias=champion", MLFLOW_TRACKING_URI=server)


def test_a_server_tracks_registers_and_hands_the_model_back(server, outcome):
    client, folder = mlflow.MlflowClient(server, server), outcome.folder
    run = client.get_run(outcome.summary["run_id"])
    assert run.data.metrics["quantum.test_score"] == outcome.summary["quantum"]["test_score"]
    assert "report.html" in [item.path for item in client.list_artifacts(run.info.run_id)]
    assert not (folder / "mlflow.db").exists()

    tested = pd.read_csv(folder / "out/quantum/predictions.csv")
    Motifs(rows=60).load().table.loc[tested["row"]].to_csv(folder / "rows.csv", index=False)
    served = pqk(
        folder, "predict", "models:/pqk-motifs@champion", "rows.csv", MLFLOW_TRACKING_URI=server
    )
    assert list(map(int, served.out.split()[1:])) == list(tested["predicted"])


def test_the_ui_compares_the_children_side_by_side(server, outcome):
    client = mlflow.MlflowClient(server, server)
    experiment = client.get_run(outcome.summary["run_id"]).info.experiment_id
    children = client.search_runs([experiment], "tags.mlflow.parentRunId != ''")
    ids = json.dumps([child.info.run_id for child in children])
    text = open_page(f'{server}/#/compare-runs?runs={ids}&experiments=["{experiment}"]')
    assert "Comparing 2 Runs" in text
    assert all(word in text for word in ("quantum", "classical", "test_score"))


def test_the_ui_frames_the_report(server, outcome):
    run = mlflow.MlflowClient(server, server).get_run(outcome.summary["run_id"]).info
    page = open_page(
        f"{server}/#/experiments/{run.experiment_id}/runs/{run.run_id}/artifacts/report.html"
    )
    assert re.search(r'<iframe[^>]* src="blob:', page)


def test_an_unreachable_server_is_named_without_its_password(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    outcome = pqk(tmp_path, "run", MLFLOW_TRACKING_URI=f"http://me:hunter2@{address}")
    assert outcome.status == 1
    assert address in outcome.err
    assert "hunter2" not in outcome.err


def test_four_runs_at_once_in_an_empty_folder(tmp_path, pqk_command):
    with ThreadPoolExecutor(4) as pool:
        done = list(pool.map(lambda _: shell(tmp_path, *pqk_command, "run", *SMALL), range(4)))
    versions = client_of(tmp_path).search_model_versions("name = 'pqk-motifs'")
    assert sorted(int(version.version) for version in versions) == [1, 2, 3, 4]
    assert len({version.run_id for version in versions}) == 4
    assert len(list(tmp_path.glob("outputs/motifs/*/summary.json"))) == 4
    for run in done:
        assert not re.search(r"(?i)warn|info|\d{4}/\d\d/\d\d", run.stderr)
