"""Connecting to MLflow's store: `mlflow.db` in the working folder, or `MLFLOW_TRACKING_URI`."""

import logging
import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

import mlflow
from filelock import FileLock
from mlflow.exceptions import MlflowException
from mlflow.utils.file_utils import path_to_local_sqlite_uri
from sqlalchemy import make_url
from sqlalchemy.exc import SQLAlchemyError

from pqk.errors import PQKError


def connect() -> mlflow.MlflowClient:
    """Point MLflow at the store, creating it if it is new, and check that it answers."""
    for name in ("mlflow", "alembic"):
        logging.getLogger(name).setLevel(logging.ERROR)
    database = _database()
    mlflow.set_tracking_uri(
        _given_uri() if database is None else path_to_local_sqlite_uri(database)
    )
    try:
        # MLflow's usual retries would take minutes to report a mistyped address.
        with exclusively(), patch.dict(os.environ, MLFLOW_HTTP_REQUEST_MAX_RETRIES="1"):
            client = mlflow.MlflowClient()
            client.search_experiments(max_results=1)
    except (MlflowException, SQLAlchemyError, ImportError) as error:
        raise PQKError(
            f"Cannot open the MLflow store at {location()} ({type(error).__name__}). Check "
            "MLFLOW_TRACKING_URI, or unset it to use mlflow.db in this folder."
        ) from error
    return client


def exclusively() -> AbstractContextManager[object]:
    """Take turns on a SQLite store, which concurrent runs would otherwise create twice."""
    database = _database()
    return nullcontext() if database is None else FileLock(f"{database}.lock")


def location() -> str:
    """Where the store is, without any password that its address holds."""
    if (database := _database()) is not None:
        return str(database)
    parts = urlsplit(_given_uri())
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()


def _given_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or "sqlite:///mlflow.db"


def _database() -> Path | None:
    uri = _given_uri()
    return Path(make_url(uri).database or "").absolute() if uri.startswith("sqlite:") else None
