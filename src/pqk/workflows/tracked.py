"""What `run`, `compare` and `project` share: the MLflow run, the store and the cluster."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module

from pqk.backends.exports import export_store, import_store
from pqk.errors import NotMeasuredYet
from pqk.tracking.provenance import library_versions
from pqk.tracking.runs import Record, recording
from pqk.workflows.cluster import connected
from pqk.workflows.compose import Values, as_yaml, flattened
from pqk.workflows.config import Config, parse_config, parse_general
from pqk.workflows.invocation import SPENDING_LIMIT, Invocation, under_dvc
from pqk.workflows.results import places_of
from pqk.workflows.terminal import Closing, showing_events


def run_alone(invocation: Invocation, values: Values) -> None:
    general = parse_general(values)
    with (
        showing_events(),
        recording(
            general.name, f"{invocation.command} {general.name}", general.output_dir
        ) as record,
    ):
        closing = carry_out(invocation, values, record)
    closing.show()


def carry_out(invocation: Invocation, values: Values, record: Record) -> Closing:
    """Do the invocation's job. There are no rows to show while hardware has yet to measure."""
    log_settings(invocation, values, record)
    config = parse_config(values, invocation)
    try:
        with _warnings_filed(record), _store_exchanged(config), connected(config.dask):
            return _workflow(invocation.command)(config, record)
    except NotMeasuredYet as stop:
        # DVC would take a quiet exit for a finished stage.
        if under_dvc():
            raise
        record.log(tags={"pqk.waiting": stop})
        return Closing((), (), str(stop), places_of(record))


def _workflow(command: str) -> Callable[[Config, Record], Closing]:
    """Imported by name, so that `project` does not wait for the libraries that draw and serve."""
    return getattr(import_module(f"pqk.workflows.{command}"), command)


def log_settings(invocation: Invocation, values: Values, record: Record) -> None:
    versions = library_versions()
    limit = invocation.max_qpu_minutes
    record.log(
        params=flattened(values) | ({} if limit is None else {SPENDING_LIMIT: limit}),
        tags={"pqk.command": invocation} | {f"version.{k}": v for k, v in versions.items()},
    )
    record.write("config.yaml", as_yaml(values))
    record.write("versions.json", versions)


@contextmanager
def _store_exchanged(config: Config) -> Iterator[None]:
    store = config.store
    if store.source is not None:
        import_store(store.source, store.folder)
    try:
        yield
    finally:
        if store.export is not None:
            export_store(store.folder, store.export)


@contextmanager
def _warnings_filed(record: Record) -> Iterator[None]:
    """Libraries' warnings go to the run's record instead of the terminal."""
    with warnings.catch_warnings(record=True) as caught:
        try:
            yield
        finally:
            if lines := sorted({f"{w.category.__name__}: {w.message}\n" for w in caught}):
                record.write("warnings.txt", "".join(lines))
