"""The pipeline in fresh clones, with the real DVC."""

import json
import re
import shutil

import pytest
import yaml

from pqk.tracking.provenance import dvc_file_hash
from tests.backends.ibm.standin import StandIn
from tests.commands import ROOT, commit_all, commit_copy, shell

HARDWARE = (
    "data.rows=24 data.features=2 data.engineered_labels=false backend=ibm backend.shots=200 "
    "backend.mitigation.randomizations=2 backend.mitigation.noise_factors=[]"
)


@pytest.fixture
def clone(tmp_path, mirror, monkeypatch):
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site cache"))
    return commit_copy(tmp_path / "clone")


def set_params(folder, **changes):
    path = folder / "params.yaml"
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | changes))


def repro(folder, **variables):
    return re.findall(r"Running stage '(\w+)'", shell(folder, "dvc", "repro", **variables).stdout)


def test_repro_reruns_only_what_a_change_touches(clone):
    set_params(clone, training="search=small")
    assert repro(clone) == ["fetch", "project", "train"]
    assert repro(clone) == ["fetch"]
    set_params(clone, training="search=small search.folds=3")
    assert repro(clone) == ["fetch", "train"]
    assert "stored_rows" in (clone / "results/train/projections.json").read_text()
    assert "quantum.test_score" in shell(clone, "dvc", "metrics", "show").stdout
    assert len(json.loads(shell(clone, "dvc", "plots", "show", "--json").stdout)["data"]) == 4

    shell(clone, "dvc", "commit", "--force", "data.dvc")
    assert (clone / "data.dvc").read_text() == (ROOT / "data.dvc").read_text()
    assert "data/" not in shell(clone, "git", "status", "--short").stdout
    outputs = yaml.safe_load((clone / "dvc.lock").read_text())["stages"]["fetch"]["outs"]
    assert dvc_file_hash(clone / outputs[0]["path"]) == outputs[0]["md5"]


def test_hardware_results_are_never_bought_by_dvc_and_travel_with_it(clone, tmp_path):
    set_params(clone, experiment="engineered", projection=f"{HARDWARE} backend.max_qpu_minutes=9")
    with StandIn() as ibm:
        assert "under DVC" in shell(clone, "dvc", "repro", check=False, **ibm.environment).stderr
        set_params(clone, projection=HARDWARE)
        assert shell(clone, "dvc", "repro", check=False, **ibm.environment).returncode != 0
        assert not ibm.jobs
        typed = ("pqk", "project", "experiment=engineered", *HARDWARE.split())
        shell(clone, *typed, "backend.max_qpu_minutes=9", **ibm.environment)
        assert len(ibm.jobs) == 1
    assert repro(clone) == ["fetch", "project", "train"]
    shell(clone, "dvc", "remote", "add", "--default", "folder", tmp_path / "remote")
    shell(clone, "dvc", "commit", "--force", "data.dvc")
    shell(clone, "dvc", "push")
    commit_all(clone)

    other = tmp_path / "other"
    shell(tmp_path, "git", "clone", clone, other)
    shell(other, "dvc", "pull")
    set_params(other, training="registry.enabled=false")
    assert repro(other, PQK_DATA_MIRROR=str(tmp_path / "nowhere")) == ["fetch", "train"]
    first, second = (
        json.loads((f / "results/train/summary.json").read_text()) for f in (clone, other)
    )
    assert first["quantum"] == second["quantum"]

    # With every copy that DVC knows of gone, the store still has the paid results.
    for copy in (clone / "results", clone / ".dvc/cache", tmp_path / "remote"):
        shutil.rmtree(copy)
    shell(clone, *typed)
