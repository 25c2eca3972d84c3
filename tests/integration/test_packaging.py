"""Installs in clean environments, and `mlflow run`."""

import json
import shutil

import pytest

from tests.commands import ROOT, client_of, commit_copy, shell

# A few qubits and one candidate: each new install compiles its kernels afresh.
TINY = "experiment=engineered data.rows=40 data.features=2 search.C=1 search.gamma=1 output_dir=out"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return commit_copy(tmp_path_factory.mktemp("source") / "pqk.git")


def finished_run(folder):
    summary = json.loads((folder / "out/summary.json").read_text())
    client = client_of(folder)
    run = client.get_run(summary["run_id"])
    assert run.info.status == "FINISHED"
    assert run.info.artifact_uri.removeprefix("file://").startswith(str(folder))
    return summary, run


@pytest.mark.parametrize(("source", "python"), [("wheel", "3.13"), ("git", "3.12")])
def test_an_install_runs_from_an_empty_folder(
    repository, tmp_path, cached_packages, source, python
):
    cached_packages(python)
    package = f"git+{repository.as_uri()}"
    if source == "wheel":
        shell(repository, "uv", "build", "--out-dir", tmp_path / "dist")
        (package,) = (tmp_path / "dist").glob("*.whl")
    shell(tmp_path, "uv", "venv", "--python", python, "env")
    shell(tmp_path, "uv", "pip", "install", "--python", "env", package)
    (folder := tmp_path / "empty").mkdir()
    shell(folder, tmp_path / "env/bin/pqk", "run", *TINY.split())
    summary, run = finished_run(folder)
    assert summary["model_uri"] == "models:/pqk-engineered/1"
    assert run.data.tags["version.python"].startswith(f"{python}.")
    shutil.rmtree(tmp_path / "env")


def test_mlflow_run_on_the_checkout(tmp_path):
    overrides = f"overrides={TINY} 'name=from-mlflow'"
    shell(tmp_path, "mlflow", "run", ROOT, "--env-manager", "local", "-P", overrides)
    summary, run = finished_run(tmp_path)
    assert summary["model_uri"] == "models:/pqk-from-mlflow/1"
    assert run.data.tags["mlflow.project.entryPoint"] == "main"
    assert len(client_of(tmp_path).search_runs([run.info.experiment_id])) == 3


def test_mlflow_run_on_a_git_url_with_uv_keeps_its_results(repository, tmp_path, cached_packages):
    cached_packages("3.11")
    (folder := tmp_path / "empty").mkdir()
    options = ("--env-manager", "uv", "-e", "project", "-P", f"overrides={TINY}")
    scratch = {"MLFLOW_ENV_ROOT": str(tmp_path / "envs"), "TMPDIR": str(tmp_path / "clones")}
    (tmp_path / "clones").mkdir()
    shell(folder, "mlflow", "run", repository.as_uri(), *options, **scratch)
    for place in scratch.values():
        shutil.rmtree(place)
    summary, run = finished_run(folder)
    assert summary["rows"] == 40
    assert run.data.tags["mlflow.project.env"] == "uv"
