"""Registering model versions, and pointing aliases at them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from mlflow.exceptions import MlflowException
from mlflow.models.model import ModelInfo

from pqk.errors import PQKError
from pqk.tracking.runs import Record
from pqk.tracking.store import exclusively


@dataclass(frozen=True)
class Registry:
    """Whether a run registers its models, and the alias that the new versions take."""

    enabled: bool = True
    alias: str | None = None

    def __post_init__(self) -> None:
        if self.alias is None:
            return
        if not re.fullmatch(r"(?i)(?!latest$|v\d+$)[\w-]{1,255}", self.alias):
            raise PQKError(
                f"MLflow does not accept the alias {self.alias!r}. Use letters, digits, - and _, "
                "as in champion, and avoid `latest` and names like v1."
            )


def register(record: Record, model: ModelInfo, name: str, tags: Mapping[str, object]) -> str:
    """Add a version of the registered model `name`, and return its URI."""
    with exclusively():
        try:
            record.client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        version = record.client.create_model_version(
            name,
            model.model_uri,
            run_id=record.run_id,
            model_id=model.model_id,
            tags={key: str(value) for key, value in tags.items()},
        )
    return f"models:/{name}/{version.version}"


def assign_alias(record: Record, version_uri: str, alias: str) -> None:
    _, name, version = version_uri.split("/")
    record.client.set_registered_model_alias(name, alias, version)
