import re
import traceback

import numpy as np
import pytest
from sklearn.base import clone

from pqk import PQKError, QuantumProjector
from pqk.backends import IBMBackend
from pqk.circuits import ZZMap
from pqk.circuits.encoding import encode
from pqk.errors import NotMeasuredYet
from pqk.events import Note
from tests.backends.ibm import lab
from tests.backends.ibm.lab import ROWS, assert_paid_once, project
from tests.backends.ibm.standin import TOKEN, Fault

# A job of two rows is estimated at about 3 seconds.
ONE_JOB, TWO_JOBS = 4 / 60, 7 / 60


@pytest.fixture(autouse=True)
def three_seconds_a_job(ibm):
    ibm.usage = 3
    with lab.rows_per_job(2):
        yield


def refused(match, *arguments, **settings):
    with pytest.raises(PQKError, match=match) as caught:
        project(*arguments, **settings)
    assert not isinstance(caught.value, NotMeasuredYet)
    return caught.value


def test_without_a_limit_there_is_only_a_plan_and_the_limit_it_names_is_enough(ibm, store, events):
    with pytest.raises(NotMeasuredYet) as stop:
        project(store, ROWS[:4], limit=None)
    plan = next(event.text for event in events if isinstance(event, Note))
    assert re.search(r"ibm_line.*depth.*4 to submit.*600 for each.*2 in 1 batch", plan, re.DOTALL)
    needed = float(re.search(r"minutes=([\d.]+) ", str(stop.value))[1])
    refused("exceeds backend.max_qpu_minutes", store, ROWS[:4], limit=needed - 0.01)
    assert not ibm.jobs and not ibm.batches
    assert_paid_once(ibm, project(store, ROWS[:4], limit=needed), ROWS[:4])


def test_one_limit_covers_an_objects_uses_and_clones(ibm, store):
    projector = QuantumProjector(ZZMap(), backend=lab.backend(store, TWO_JOBS))
    projector.fit_transform(ROWS[:2])
    clone(projector).set_params(bandwidth=0.5).fit_transform(ROWS[:2])
    with pytest.raises(PQKError, match="committed already"):
        clone(projector).fit_transform(ROWS[2:4])
    assert len(ibm.jobs) == 2


def test_a_sweep_in_several_processes_shares_one_limit(ibm, store):
    sweep = {"limit": TWO_JOBS, "invocation": "sweep"}
    members = [
        lab.start(ibm.environment, store, ROWS[:2], shots=600 - n, **sweep) for n in range(3)
    ]
    for member in members:
        member.join()
    assert sorted(member.exitcode for member in members) == [0, 0, 1]
    assert len(ibm.jobs) == 2


def test_a_repeated_sweep_counts_what_it_has_already_spent(ibm, store):
    for invocation in "first", "second":
        project(store, ROWS[:2], ONE_JOB, invocation=invocation)
        refused("committed already", store, ROWS[:2], ONE_JOB, invocation=invocation, shots=599)
    assert len(ibm.jobs) == 1


def test_retries_and_resumes_stay_within_the_limit(ibm, store):
    ibm.fates = [None, ("Failed", 3, "Charged, then failed")]
    refused("committed already", store, ROWS[:4], TWO_JOBS)
    refused("committed already", store, ROWS[:4], TWO_JOBS)
    assert len(ibm.jobs) == 2
    assert_paid_once(ibm, project(store, ROWS[:4], TWO_JOBS + ONE_JOB), ROWS[:4])


def test_new_rows_need_a_limit_for_themselves_alone(ibm, store):
    project(store, ROWS[:4], TWO_JOBS)
    assert_paid_once(ibm, project(store, ROWS[:6], ONE_JOB), ROWS[:6])


def test_a_twin_does_not_use_up_the_limit(ibm, store, clock):
    def twin_then_run():
        if len(ibm.jobs) == 2:
            ibm.add(ibm.jobs["job1"].request)
        else:
            ibm.paused = False

    ibm.paused, clock.on_sleep = True, twin_then_run
    assert_paid_once(ibm, project(store, ROWS[:4], TWO_JOBS), ROWS[:4])
    assert ibm.jobs["job3"].status == "Cancelled"


def test_queued_jobs_are_withdrawn_when_real_usage_overtakes_the_limit(ibm, store, clock):
    ibm.paused = True
    clock.on_sleep = lambda: ibm.jobs["job1"].end("Completed", 6)
    refused("committed already", store, ROWS[:4], TWO_JOBS)
    assert [job.status for job in ibm.jobs.values()] == ["Completed", "Cancelled"]
    assert project(store, ROWS[:2], limit=None).provenance["job_ids"] == ["job1"]


@pytest.mark.parametrize(
    "quota",
    [{"usage_limit_reached": True}, {"usage_limit_seconds": 600, "usage_consumed_seconds": 596}],
)
def test_an_exhausted_quota_stops_before_submitting(ibm, store, quota):
    project(store, ROWS[:2])
    ibm.quota = quota
    refused("quota", store, ROWS[:6])
    assert len(ibm.jobs) == 1
    assert project(store, ROWS[:2]).values.shape == (2, 6)


def test_a_quota_that_ends_while_jobs_are_queued_ends_the_wait(ibm, store, clock):
    ibm.paused = True
    clock.on_sleep = lambda: ibm.quota.update(usage_limit_reached=True)
    refused("quota is exhausted, so 1 job", store, ROWS[:2])


def test_the_plans_limits_come_from_the_account(ibm, store):
    ibm.plan = "open"
    assert lab.runner(lab.backend(store)).plan(ROWS).as_dict()["limits"] == "open"


def test_bad_devices_accounts_and_rows_are_refused(ibm, store, monkeypatch):
    refused("no device 'ibm_lime'. Did you mean 'ibm_line'", store, ROWS, device="ibm_lime")
    refused("2 different qubits", store, ROWS, device="ibm_line", layout=(1, 7))
    refused("no saved IBM account 'work'", store, ROWS, account="work")
    refused("Row 1", store, np.array([[0.5, 0.5], [0.5, 1.5]]))
    for device, message in (None, "No device with 6 qubits"), ("ibm_tee", "6 qubits, but ibm_tee"):
        with pytest.raises(PQKError, match=message):
            lab.runner(lab.backend(store, device=device), encode(ZZMap(), 6)).project(
                np.ones((1, 6))
            )
    monkeypatch.delenv("QISKIT_IBM_TOKEN")
    refused("No IBM credentials.*QISKIT_IBM_TOKEN", store, ROWS)
    assert not ibm.jobs


@pytest.mark.parametrize(
    "settings",
    [
        {"shots": 0},
        {"max_qpu_minutes": float("nan")},
        {"max_qpu_minutes": float("inf")},
        {"layout": (0,)},
        {"plan": "gold"},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(PQKError, match=next(iter(settings))):
        IBMBackend(**settings)


def test_the_token_reaches_no_error_event_log_or_file(
    ibm, store, events, monkeypatch, capfd, recwarn
):
    errors = []
    for path in "/jobs", "/sessions", "/instances/usage":
        ibm.outages = {path: 403}
        errors.append(refused("403", store, ROWS[:2]))
    ibm.outages, ibm.faults = {}, [Fault(401)]
    errors.append(refused("401", store, ROWS[:2]))
    ibm.fates = [("Failed", 0, f"Bad key {TOKEN}")]
    provenance = project(store, ROWS[:2]).provenance
    monkeypatch.setenv("QISKIT_IBM_TOKEN", f"wrong-{TOKEN}")
    errors.append(refused("sign in.*token", store, ROWS[:4]))

    files = [path.read_bytes() for path in store.rglob("*") if path.is_file()]
    shown = [traceback.format_exception(error) for error in errors]
    everything = repr(
        [shown, events, files, provenance, [job.request for job in ibm.jobs.values()]]
    )
    assert TOKEN not in everything and "Bearer ey" not in everything
    assert "Bad key ***" in everything
    assert capfd.readouterr() == ("", "") and not recwarn.list
