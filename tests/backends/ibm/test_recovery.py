import errno
import os
import shutil
import signal
from itertools import count

import numpy as np
import pytest

from pqk import PQKError
from pqk.backends.exports import export_store, import_store
from pqk.backends.ibm.journal import Journal
from pqk.errors import NotMeasuredYet
from pqk.events import Note
from tests.backends.ibm import lab
from tests.backends.ibm.lab import ROWS, assert_paid_once, project
from tests.backends.ibm.standin import Fault

FOUR = ROWS[:4]
EXPIRED = ("Failed", 0, "Session has been closed: its maximum time was reached")


@pytest.fixture(autouse=True)
def two_rows_a_job():
    with lab.rows_per_job(2):
        yield


def notes(events):
    return "\n".join(event.text for event in events if isinstance(event, Note))


def leave(ibm, store, rows=FOUR):
    ibm.paused = True
    with pytest.raises(NotMeasuredYet):
        project(store, rows, wait=False)


def test_a_process_killed_at_any_step_loses_and_repeats_nothing(ibm, tmp_path):
    states = set()
    for step in count():
        store = tmp_path / str(step)
        ibm.jobs.clear()
        ibm.queues.update(ibm_line=0, ibm_tee=5)
        process = lab.start(ibm.environment, store, FOUR, die_at=step)
        process.join()
        if process.exitcode == 0:
            break
        assert process.exitcode == -signal.SIGKILL
        journalled = [entry.state for entry in Journal(store).entries()]
        assert len(journalled) >= len(ibm.jobs)
        states.add((*journalled, len(ibm.jobs), len(list(store.rglob("*.parquet")))))

        ibm.queues.update(ibm_line=5, ibm_tee=0)
        projections = project(store, FOUR)
        assert_paid_once(ibm, projections, FOUR)
        assert len(ibm.jobs) == 2
        assert projections.provenance["device"] == ("ibm_line" if journalled else "ibm_tee")
    assert states >= {
        (0, 0),
        ("sending", 0, 0),
        ("sending", 1, 0),
        ("queued", 1, 0),
        ("queued", "sending", 1, 0),
        ("queued", "sending", 2, 0),
        ("queued", "queued", 2, 0),
        ("done", "done", 2, 0),
        ("done", "done", 2, 1),
        ("done", "done", 2, 2),
    }


def test_ctrl_c_during_a_submission_cancels_nothing(ibm, store):
    process = lab.start(ibm.environment, store, FOUR, die_at=5, by=signal.SIGINT)
    process.join()
    assert process.exitcode != 0 and [job.status for job in ibm.jobs.values()] == ["Queued"]
    assert_paid_once(ibm, project(store, FOUR), FOUR)


def test_two_runs_at_once_pay_once(ibm, store):
    processes = [lab.start(ibm.environment, store, rows) for rows in (ROWS[:6], ROWS[2:8])]
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0, 0]
    assert_paid_once(ibm, project(store, ROWS[:8], limit=None), ROWS[:8])
    assert len(ibm.jobs) == 4


@pytest.mark.parametrize(
    "faults",
    [
        [Fault(429), Fault(429), None, Fault(429)],
        [Fault(504, creates_job=True)],
        [None, Fault(503, creates_job=True)],
        [Fault(504), Fault(500)],
        [None, Fault(409)],
    ],
    ids=["throttled", "timeout-but-accepted", "unavailable-but-accepted", "lost", "batch-closed"],
)
def test_a_troubled_submission_makes_exactly_one_job(ibm, store, faults):
    ibm.faults = list(faults)
    assert_paid_once(ibm, project(store, FOUR), FOUR)
    assert len(ibm.jobs) == 2 and not ibm.faults


def test_a_job_that_shows_up_slowly_is_awaited(ibm, store, clock):
    ibm.faults = [Fault(504, creates_job=True, hidden=True)]
    clock.on_sleep = lambda: ibm.jobs and setattr(ibm.jobs["job1"], "hidden", clock.skipped < 100)
    assert_paid_once(ibm, project(store, FOUR), FOUR)
    assert len(ibm.jobs) == 2


def test_a_job_that_shows_up_after_its_replacement_leaves_one_of_them(ibm, store):
    ibm.faults = [Fault(504, creates_job=True, hidden=True)]
    leave(ibm, store)
    assert len(ibm.jobs) == 3
    ibm.jobs["job1"].hidden = False
    leave(ibm, store)
    assert [job.status for job in ibm.jobs.values()] == ["Queued", "Queued", "Cancelled"]
    ibm.paused = False
    assert_paid_once(ibm, project(store, FOUR, limit=None), FOUR)


def test_of_two_jobs_with_one_tag_the_running_one_stays(ibm, store):
    leave(ibm, store)
    twin = ibm.add(ibm.jobs["job1"].request)
    twin.status = "Running"
    leave(ibm, store)
    assert ibm.jobs["job1"].status == "Cancelled"
    twin.end("Completed", 2)
    ibm.paused = False
    assert_paid_once(ibm, project(store, FOUR, limit=None), FOUR)


@pytest.mark.parametrize(
    "fates", [[("Failed", 1, "The fridge warmed up")], [None, EXPIRED, EXPIRED]]
)
def test_failed_and_expired_jobs_are_retried_in_a_new_batch(ibm, store, events, fates):
    ibm.fates = list(fates)
    assert_paid_once(ibm, project(store, ROWS[:6]), ROWS[:6])
    failures = [fate for fate in fates if fate]
    batches = [job.request["session_id"] for job in ibm.jobs.values()]
    assert batches == ["batch1"] * 3 + ["batch2"] * len(failures)
    assert failures[0][2] in notes(events)


def test_a_job_that_was_cut_off_gets_a_longer_cap(ibm, store):
    leave(ibm, store, ROWS[:2])
    cap = ibm.jobs["job1"].request["cost"]
    ibm.jobs["job1"].end("Failed", cap, "Ran too long")
    ibm.paused = False
    assert_paid_once(ibm, project(store, ROWS[:2], limit=2), ROWS[:2])
    assert ibm.jobs["job2"].request["cost"] > 2 * cap


def test_retries_end(ibm, store):
    ibm.fates = [None] + [("Failed", 0, "The fridge warmed up")] * 9
    with pytest.raises(PQKError, match=r"failed 3 times.*fridge"):
        project(store, FOUR)
    assert len(ibm.jobs) == 4
    np.testing.assert_allclose(
        project(store, FOUR[:2], limit=None).values, lab.exact(FOUR[:2]), atol=lab.TOLERANCE
    )


def test_a_job_that_the_user_cancelled_is_not_sent_again_unasked(ibm, store, clock):
    ibm.paused = True
    clock.on_sleep = lambda: "job2" in ibm.jobs and ibm.jobs["job2"].end("Cancelled", 0)
    with pytest.raises(PQKError, match="job2 was cancelled"):
        project(store, FOUR)
    assert len(ibm.jobs) == 2
    ibm.paused = False
    assert_paid_once(ibm, project(store, FOUR), FOUR)


def test_a_short_outage_is_waited_out(ibm, store, clock):
    def network():
        ibm.outages = {"/jobs": 408} if clock.skipped < 5 else {}

    clock.on_sleep = network
    assert_paid_once(ibm, project(store, FOUR), FOUR)


def test_a_result_that_cannot_be_read_is_not_paid_again_and_holds_back_no_other(ibm, store):
    ibm.outages = {"/jobs/job1/results": 404}
    with pytest.raises(PQKError, match="result of job job1"):
        project(store, FOUR)
    assert project(store, FOUR[2:], limit=None).provenance["job_ids"] == ["job2"]
    ibm.outages = {}
    assert_paid_once(ibm, project(store, FOUR, limit=None), FOUR)


def test_a_damaged_journal_entry_is_rebuilt_from_its_job(ibm, store, events):
    leave(ibm, store)
    before = Journal(store).entries()
    next(store.glob("v1/journal/*.json")).write_text('{"ticket": ')
    ibm.paused = False
    assert_paid_once(ibm, project(store, FOUR), FOUR)
    assert "is damaged" in notes(events)
    assert {e.ticket for e in Journal(store).entries()} == {e.ticket for e in before}


def test_a_damaged_result_is_fetched_again_or_restored_but_never_bought_again(ibm, store, tmp_path):
    measured = project(store, FOUR)
    export_store(store, tmp_path / "export")
    file = next(store.rglob("job1.*.parquet"))
    intact = file.read_bytes()
    file.write_bytes(intact[:100] + b"?" + intact[101:])
    np.testing.assert_array_equal(project(store, FOUR, limit=None).values, measured.values)
    assert file.read_bytes() == intact

    file.write_bytes(intact[:100])
    ibm.jobs.clear()
    with pytest.raises(PQKError, match=rf"{file.name} is damaged.*Restore"):
        project(store, FOUR)
    assert not ibm.jobs
    np.testing.assert_array_equal(project(store, FOUR[2:], limit=None).values, measured.values[2:])
    import_store(tmp_path / "export", store)
    np.testing.assert_array_equal(project(store, FOUR, limit=None).values, measured.values)


@pytest.mark.parametrize("writes", [1, 2, 7])
def test_a_full_disk_loses_nothing(ibm, store, monkeypatch, writes):
    def fsync(_, calls=count()):  # noqa: B008
        # A file and its folder are each synced.
        if next(calls) >= 2 * writes:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as full:
        full.setattr(os, "fsync", fsync)
        with pytest.raises(PQKError, match="No space left on device"):
            project(store, FOUR)
    assert len(ibm.jobs) == len(Journal(store).entries()) == min(writes - 1, 2)
    assert not list(store.rglob("*.partial"))
    assert_paid_once(ibm, project(store, FOUR), FOUR)


def test_another_machine_finds_the_jobs_and_sends_only_the_rest(ibm, store, tmp_path):
    leave(ibm, store, ROWS[:2])
    shutil.rmtree(store)
    ibm.queues.update(ibm_line=5, ibm_tee=0)
    ibm.paused = False
    projections = project(tmp_path / "elsewhere", FOUR)
    assert_paid_once(ibm, projections, FOUR)
    assert {job.request["backend"] for job in ibm.jobs.values()} == {"ibm_line"}


def test_a_job_that_was_given_up_is_used_if_it_comes_back(ibm, store):
    leave(ibm, store)
    ibm.paused, ibm.jobs["job1"].hidden = False, True
    with pytest.raises(NotMeasuredYet, match="max_qpu_minutes"):
        project(store, FOUR, limit=None)
    ibm.jobs["job1"].hidden = False
    assert_paid_once(ibm, project(store, FOUR), FOUR)


@pytest.mark.parametrize("state", ["queued", "done"])
def test_jobs_in_an_instance_that_is_out_of_sight_are_not_given_up(ibm, store, state):
    leave(ibm, store)
    journal = Journal(store)
    journal.save(
        journal.entries()[0],
        state=state,
        instance="crn:v1:bluemix:public:quantum-computing:eu-de:b::",
    )
    with pytest.raises(PQKError, match="account that sent them"):
        project(store, FOUR)
    assert len(ibm.jobs) == 2
