"""`pqk predict`: predictions for the raw rows of a file, as CSV on standard output."""

import sys
from io import TextIOWrapper
from pathlib import Path

import pandas as pd

from pqk.data.reader import FileFormat, read_batches
from pqk.data.writer import write_csv
from pqk.errors import PQKError
from pqk.events import silenced
from pqk.tracking.served.loading import load_served_model
from pqk.tracking.served.model import Output
from pqk.workflows.terminal import showing_events


def predict(
    model: str, file: Path, output: Output = "labels", form: FileFormat | None = None
) -> None:
    """One line for each row of the file, in its order, written as each batch is done."""
    served = load_served_model(model)
    served.check_output(output)
    encoder, written = served.preprocessor.encoder, 0
    batches = read_batches(file, encoder.names, form or FileFormat(), encoder.numbers.names)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with showing_events(bars=False):
            for batch in batches:
                with silenced():
                    columns = served.predict(batch, output)
                write_csv(pd.DataFrame(columns), sys.stdout, header=not written)
                written += len(batch)
    except PQKError as error:
        if written:
            raise PQKError(f"{error} The output stops after {written:,} rows.") from error
        raise
    sys.stdout.flush()
