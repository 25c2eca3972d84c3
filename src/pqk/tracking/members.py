"""Reading a sweep's members back from MLflow, which holds them however the sweep ended."""

from dataclasses import dataclass

from mlflow.entities import Run

from pqk.tracking.runs import ERROR_TAG, Record

POSITION_TAG = "pqk.member"


@dataclass(frozen=True)
class Member:
    """Only validation scores are read, so that no choice can rest on the test rows."""

    position: int
    label: str
    run_id: str
    status: str
    metric: str | None
    quantum_cv_score: float | None
    classical_cv_score: float | None
    model_uri: str | None
    classical_model_uri: str | None
    error: str | None


def read_members(sweep: Record) -> list[Member]:
    """Members that were cut off with the sweep are marked as killed."""
    runs: list[Run] = []
    token = None
    while True:
        page = sweep.client.search_runs(
            [sweep.experiment_id], f"tags.mlflow.parentRunId = '{sweep.run_id}'", page_token=token
        )
        runs += page
        if not (token := page.token):
            break
    for run in runs:
        if run.info.status == "RUNNING":
            sweep.client.set_terminated(run.info.run_id, "KILLED")
    return sorted(map(_member, runs), key=lambda member: member.position)


def _member(run: Run) -> Member:
    tags, metrics = run.data.tags, run.data.metrics
    status = {"FINISHED": "finished", "FAILED": "failed"}.get(run.info.status, "interrupted")
    if "pqk.waiting" in tags:
        status = "not measured yet"
    elif tags.get("collapsed") == "True":
        status = "collapsed"
    return Member(
        int(tags.get(POSITION_TAG, -1)),
        run.info.run_name,
        run.info.run_id,
        status,
        tags.get("metric"),
        metrics.get("quantum.cv_score"),
        metrics.get("classical.cv_score"),
        tags.get("model_uri"),
        tags.get("classical_model_uri"),
        tags.get(ERROR_TAG),
    )
