import re

import pandas as pd
import pytest

from pqk import PQKError
from pqk.backends.ibm.journal import Journal
from pqk.errors import NotMeasuredYet
from pqk.workflows.jobs import cancel_jobs, list_jobs
from tests.backends.ibm import lab
from tests.backends.ibm.fixtures import clock, ibm, store
from tests.backends.ibm.standin import TOKEN
from tests.commands import as_typed, client_of, shell

__all__ = ["clock", "ibm", "store"]


@pytest.fixture
def three_jobs(ibm, store):
    ibm.paused = True
    with lab.rows_per_job(1), pytest.raises(NotMeasuredYet):
        lab.project(store, lab.ROWS[:3], wait=False)
    ibm.jobs["job1"].end("Completed", 17)
    return ibm.jobs


def test_an_empty_store_needs_no_credentials(store, capsys):
    list_jobs(store)
    cancel_jobs(store, [], everything=True)
    assert "No hardware jobs" in capsys.readouterr().out and not store.exists()


def test_jobs_are_listed_live_or_as_last_known(three_jobs, store, capsys, monkeypatch):
    list_jobs(store)
    assert re.search(r"job1 +done +ibm_line +1 +17 .*\njob2 +queued", capsys.readouterr().out)
    monkeypatch.delenv("QISKIT_IBM_TOKEN")
    list_jobs(store)
    assert re.search(r"(?s)last known.*No IBM credentials.*job1 +queued", capsys.readouterr().out)


def test_cancelling_leaves_other_and_finished_jobs(three_jobs, store, capsys):
    with pytest.raises(PQKError, match="No job 'job9'"):
        cancel_jobs(store, ["job2", "job9"], everything=False)
    assert three_jobs["job2"].status == "Queued"
    cancel_jobs(store, ["job1", "job2"], everything=False)
    assert [job.status for job in three_jobs.values()] == ["Completed", "Cancelled", "Queued"]
    assert capsys.readouterr().out == "job1 had already ended.\nCancelled job2.\n"


def test_cancelling_everything_finds_a_job_whose_id_never_came_back(three_jobs, store):
    journal = Journal(store)
    journal.save(journal.entries()[2], state="sending", job_id=None)
    cancel_jobs(store, [], everything=True)
    assert [job.status for job in three_jobs.values()] == ["Completed", "Cancelled", "Cancelled"]
    assert lab.project(store, lab.ROWS[:1], limit=None).provenance["job_ids"] == ["job1"]


def test_the_command_line_from_plan_to_collection(ibm, tmp_path, pqk_command):
    table = pd.DataFrame(lab.ROWS, columns=["a", "b"]).assign(label=[0, 1] * 12)
    table.to_csv(tmp_path / "table.csv", index=False)
    command = [
        *("project", "experiment=csv", "data.path=table.csv", "data.target=label", "backend=ibm"),
        *("backend.shots=100", "backend.mitigation.randomizations=1", "backend.wait=false"),
        "backend.mitigation.noise_factors=[]",
    ]

    def pqk(*words):
        outcome = as_typed(tmp_path, *words, COLUMNS="200")
        shown = outcome.out + outcome.err
        assert outcome.status == 0 and TOKEN not in shown, shown
        return shown

    ibm.paused = True
    assert "24 to submit" in pqk(*command) and not ibm.jobs
    # In a process of its own, where the libraries' logs and warnings would show.
    paying = shell(
        tmp_path, *pqk_command, *command, "backend.max_qpu_minutes=1", HOME=str(tmp_path)
    )
    shown = paying.stdout + paying.stderr
    assert "Submitted job job1" in shown and not re.search(f"(?i)warning|{TOKEN}", shown)
    assert re.search(r"job1 +queued +ibm_line +24", pqk("jobs"))
    ibm.paused = False
    pqk(*command)
    assert list(ibm.payments().values()) == [1] * 3 * 24

    tracking = client_of(tmp_path)
    experiments = [experiment.experiment_id for experiment in tracking.search_experiments()]
    _, submitting, collecting = tracking.search_runs(experiments, order_by=["start_time"])
    for run in submitting, collecting:
        assert {"job1", "batch1", "ibm_line"} <= set(run.data.tags.values())
        assert run.data.metrics["transpiled_two_qubit_gates"] > 0
        files = " ".join(f.path for f in tracking.list_artifacts(run.info.run_id, "hardware"))
        assert all(name in files for name in ("calibration", "plan.json", "transpiled.qpy"))
    assert collecting.data.metrics["qpu_seconds"] == ibm.usage
    on_disk = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert any(b"job1" in content for content in on_disk)
    assert not any(TOKEN.encode() in content for content in on_disk)
