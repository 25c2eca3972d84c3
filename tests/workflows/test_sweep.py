import signal

import pandas as pd
import pytest

from tests.commands import SMALL, background, client_of, pqk, shell, wait_until


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    words = (*SMALL, "-m", "circuit.reps=1,0,3", "search.scoring=accuracy", "registry.alias=best")
    return pqk(tmp_path_factory.mktemp("sweep"), "run", *words)


def test_members_are_ranked_by_validation_under_one_parent(outcome):
    members, runs = outcome.summary["members"], outcome.runs
    scores = [runs[m["label"]].data.metrics["quantum.cv_score"] for m in members[:2]]
    assert scores == sorted(scores, reverse=True)
    assert outcome.summary["best"] == members[0]
    for member in members:
        assert runs[member["label"]].data.tags["mlflow.parentRunId"] == outcome.summary["run_id"]
    assert "test" not in "".join(pd.read_csv(outcome.folder / "out/ranking.csv").columns)
    assert (outcome.folder / "out/sweep.png").read_bytes().startswith(b"\x89PNG")


def test_a_failing_member_spares_the_others(outcome):
    failed = outcome.summary["members"][-1]
    assert (failed["label"], failed["status"]) == ("circuit.reps=0", "failed")
    assert "reps must be a whole number" in outcome.err
    assert outcome.runs["sweep motifs"].info.status == "FINISHED"


def test_the_best_member_takes_the_alias(outcome):
    version = outcome.client.get_model_version_by_alias("pqk-motifs", "best").version
    assert outcome.summary["best"]["model_uri"] == f"models:/pqk-motifs/{version}"


def test_members_share_projections(tmp_path):
    assert pqk(tmp_path, "project", "-m", *SMALL[:3], "search.folds=2,3").status == 0
    first, second = ((tmp_path / f"out/{n}/projections.json").read_text() for n in (0, 1))
    assert "stored_rows" not in first
    assert '"stored_rows": 60' in second


def test_a_sweep_of_failures_fails(tmp_path):
    outcome = pqk(tmp_path, "run", "-m", *SMALL, "circuit.reps=0,-1")
    assert outcome.status == 1
    assert {run.info.status for run in outcome.runs.values()} == {"FAILED"}


def test_joblib_gives_the_same_ranking(outcome, tmp_path, pqk_command):
    words = (*SMALL, "circuit.reps=1,0,3", "search.scoring=accuracy", "output_dir=out")
    shell(tmp_path, *pqk_command, "run", "-m", "hydra/launcher=joblib", *words)
    parallel, serial = (pd.read_csv(f / "out/ranking.csv") for f in (tmp_path, outcome.folder))
    columns = ["label", "status", "quantum_cv_score", "classical_cv_score"]
    pd.testing.assert_frame_equal(parallel[columns], serial[columns])


def test_an_interrupted_sweep_keeps_its_finished_members(tmp_path, pqk_command):
    words = ("run", "-m", *SMALL, "seed=range(50)", "output_dir=out")
    with background(tmp_path, *pqk_command, *words) as process:
        wait_until((tmp_path / "out/1/columns.txt").exists)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    ranking = pd.read_csv(tmp_path / "out/ranking.csv").set_index("label")
    assert ranking.loc["seed=0", "status"] == "finished"
    assert ranking["status"].iloc[-1] == "interrupted"
    assert client_of(tmp_path).get_model_version("pqk-motifs", "1").status == "READY"
