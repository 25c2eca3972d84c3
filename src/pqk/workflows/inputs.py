"""Loading a run's rows, and recording which they were."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from pqk.analysis.engineered import engineer_labels
from pqk.arrays import Floats
from pqk.data.cart import Cart
from pqk.data.dataset import Dataset, Source, Split
from pqk.data.fetch import fetch
from pqk.data.preprocessing import Preprocessor
from pqk.data.reader import FileFormat, read_batches
from pqk.data.user_table import UserTable
from pqk.errors import PQKError
from pqk.events import Note, emit, progress
from pqk.tracking.provenance import dvc_file_hash, dvc_folder_hash
from pqk.tracking.runs import Record
from pqk.workflows.config import Config

MOST_READINGS_SHOWN = 40


def load_data(config: Config, record: Record) -> tuple[Dataset, Split]:
    source, seed = config.source, config.general.seed
    with progress("Reading the data"):
        dataset = source.load(seed)
    if config.engineered_labels:
        dataset = engineer_labels(dataset, config.recipe)
    split = source.split(dataset, seed)
    record.log(tags={"data.digest": dataset.digest, **_file_tags(source)})
    record.write("columns.txt", "\n".join(dataset.readings) + "\n")
    emit(Note(dataset.description))
    if isinstance(source, UserTable):
        emit(Note(_readings_in_brief(dataset.readings)))
    return dataset, split


def extra_features(config: Config, preprocessor: Preprocessor) -> Floats | None:
    """The features of the rows in `extra_rows`, which have no labels and train nothing."""
    if (path := config.general.extra_rows) is None:
        return None
    if not preprocessor.takes_new_rows:
        raise PQKError("This preprocessing cannot place new rows, so extra_rows cannot be used.")
    form = config.source if isinstance(config.source, FileFormat) else FileFormat()
    batches = read_batches(path, preprocessor.encoder.names, replace(form, sheet=None))
    return np.vstack([preprocessor.transform(batch) for batch in batches])


def _file_tags(source: Source) -> dict[str, str]:
    if isinstance(source, UserTable):
        paths = {"dvc.data_hash": source.path, "dvc.test_data_hash": source.test_path}
        return {tag: dvc_file_hash(Path(path).expanduser()) for tag, path in paths.items() if path}
    if isinstance(source, Cart):
        files = fetch(source.folder)
        published = (files.train, files.test, files.projections_train, files.projections_test)
        digests = {f"data.digest.{name}": digest for name, digest in files.digests.items()}
        return {"dvc.data_hash": dvc_folder_hash(files.train.parents[1], published), **digests}
    return {}


def _readings_in_brief(readings: tuple[str, ...]) -> str:
    """On a wide table, the columns that were left out are the ones that must be seen."""
    if len(readings) <= MOST_READINGS_SHOWN:
        return "\n".join(f"  {reading}" for reading in readings)
    notable = [reading for reading in readings if "left out" in reading or "target" in reading]
    others = f"{len(readings) - len(notable):,} other columns: see columns.txt in the results"
    return "\n".join(f"  {reading}" for reading in [*notable, others])
