"""An MLflow run, and the folder that holds a copy of its files."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path, PurePosixPath
from time import time
from typing import Any

import mlflow
from mlflow import entities
from mlflow.exceptions import MlflowException

from pqk.errors import PQKError
from pqk.events import Artifact, Event, Metric, Note, Tag, listening
from pqk.tracking.store import connect, exclusively

ERROR_TAG = "pqk.error"
# MLflow refuses keys such as circuit.weights.w[0].
_UNFIT_FOR_KEYS = re.compile(r"[^\w.-]")


@dataclass(frozen=True)
class Parent:
    run_id: str
    experiment_id: str


@dataclass
class Record:
    """Logs to one run. Every file goes both to `folder` and to the run's artifacts."""

    client: mlflow.MlflowClient
    run_id: str
    experiment_id: str
    folder: Path
    notes: list[str] = field(default_factory=list)
    _curve_points: list[entities.Metric] = field(default_factory=list)

    def log(
        self,
        params: Mapping[str, object] | None = None,
        metrics: Mapping[str, float | None] | None = None,
        tags: Mapping[str, object] | None = None,
    ) -> None:
        self.client.log_batch(
            self.run_id,
            [_metric(k, v) for k, v in (metrics or {}).items() if v is not None],
            [
                entities.Param(_UNFIT_FOR_KEYS.sub("_", k), str(v))
                for k, v in (params or {}).items()
            ],
            [entities.RunTag(k, str(v)) for k, v in (tags or {}).items()],
        )

    def write(self, name: str, content: str | bytes | Mapping[str, Any]) -> Path:
        if isinstance(content, Mapping):
            content = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        subfolder = PurePosixPath(name).parent
        self.client.log_artifact(self.run_id, str(path), str(subfolder) if subfolder.name else None)
        return path

    def log_curve(self, name: str, values: Iterable[float]) -> None:
        points = [_metric(name, value, step) for step, value in enumerate(values)]
        self.client.log_batch(self.run_id, points)

    @contextmanager
    def child(self, name: str) -> Iterator["Record"]:
        with _active_run(self.experiment_id, name, self.run_id) as info:
            yield Record(self.client, info.run_id, self.experiment_id, self.folder / name)

    def hear(self, event: Event) -> None:
        match event:
            case Tag(name, value):
                self.log(tags={name: value})
            case Artifact(path, content):
                self.write(path, content)
            case Metric(name, value, step):
                # Logged one by one, a curve's points would take longer than the training.
                self._curve_points.append(_metric(name, value, step))
            case Note(text):
                self.notes.append(text)

    def close(self) -> None:
        self.client.log_batch(self.run_id, self._curve_points)
        if self.notes:
            self.write("notes.txt", "\n".join(self.notes) + "\n")


@contextmanager
def recording(
    experiment: str, name: str, folder: Path | None, parent: Parent | None = None
) -> Iterator[Record]:
    """Open a run, or take up the one that `mlflow run` made, and keep its events.

    Without a `folder`, each run gets a new one, so that none overwrites another's results.
    """
    client = connect()
    experiment_id = _experiment_id(client, experiment) if parent is None else parent.experiment_id
    with _active_run(experiment_id, name, parent.run_id if parent else None) as info:
        if folder is None:
            started = f"{datetime.now():%Y-%m-%d_%H-%M-%S}"
            folder = Path("outputs", experiment, f"{started}_{info.run_id[:6]}")
        folder.mkdir(parents=True, exist_ok=True)
        record = Record(client, info.run_id, info.experiment_id, folder)
        try:
            with listening(record.hear):
                yield record
        finally:
            record.close()


@contextmanager
def _active_run(experiment_id: str, name: str, parent_id: str | None) -> Iterator[entities.RunInfo]:
    if parent_id is not None:
        # A launcher's worker may have inherited the id of the sweep's own run.
        os.environ.pop("MLFLOW_RUN_ID", None)
    tags = {} if parent_id is None else {"mlflow.parentRunId": parent_id}
    nested = mlflow.active_run() is not None
    run = mlflow.start_run(experiment_id=experiment_id, run_name=name, nested=nested, tags=tags)
    status = "FINISHED"
    try:
        yield run.info
    except BaseException as error:
        status = "FAILED" if isinstance(error, Exception) else "KILLED"
        mlflow.set_tag(ERROR_TAG, str(error) or type(error).__name__)
        raise
    finally:
        mlflow.end_run(status)


def _experiment_id(client: mlflow.MlflowClient, experiment: str) -> str:
    if chosen := os.environ.get("MLFLOW_EXPERIMENT_ID"):
        return chosen
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or f"pqk-{experiment}"
    with exclusively():
        if (found := client.get_experiment_by_name(name)) is None:
            try:
                # Without the tag, MLflow's UI opens on its pages for language models.
                kind = {"mlflow.experimentKind": "custom_model_development"}
                return client.create_experiment(name, tags=kind)
            except MlflowException:
                if (found := client.get_experiment_by_name(name)) is None:
                    raise
    if found.lifecycle_stage == "deleted":
        raise PQKError(
            f"The MLflow experiment {name} was deleted. Restore it with `mlflow experiments "
            f"restore -x {found.experiment_id}`, or choose another with name=NAME."
        )
    return found.experiment_id


def _metric(name: str, value: float, step: int = 0) -> entities.Metric:
    return entities.Metric(name, float(value), int(time() * 1000), step)
