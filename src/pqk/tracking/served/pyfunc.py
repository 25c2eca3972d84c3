"""The served model as MLflow calls it, in Python and behind its REST server."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import INVALID_PARAMETER_VALUE
from mlflow.pyfunc import PythonModel, PythonModelContext

from pqk.errors import PQKError
from pqk.events import silenced
from pqk.tracking.served.model import PREDICTION
from pqk.tracking.served.state import load_state

STATE = "state"
OUTPUT = "output"
MOST_BATCH_ROWS = 10_000

# MLflow's server gives up on a request after a minute, but leaves its thread computing.
_MOST_BATCH_SECONDS = 50


class RefusedInput(MlflowException, PQKError):
    """The server answers an `MlflowException` with its status and text, and hides any other."""

    def __init__(self, message: str) -> None:
        super().__init__(message, INVALID_PARAMETER_VALUE)


class PyfuncModel(PythonModel):
    # The signature is given, so MLflow need not infer one from `predict`, or warn that it cannot.
    _skip_type_hint_validation = True

    def load_context(self, context: PythonModelContext) -> None:
        self.model = load_state(Path(context.artifacts[STATE]))
        self.most_rows = MOST_BATCH_ROWS
        if (projector := self.model.projector) is not None:
            with silenced():
                projector.warm_up()
            if projector.row_seconds * MOST_BATCH_ROWS > _MOST_BATCH_SECONDS:
                self.most_rows = max(1, int(_MOST_BATCH_SECONDS / projector.row_seconds))

    def predict(
        self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> np.ndarray | pd.DataFrame:
        output = (params or {}).get(OUTPUT, "labels")
        if len(model_input) > self.most_rows:
            raise RefusedInput(
                f"The batch has {len(model_input):,} rows, and this model takes at most "
                f"{self.most_rows:,} at once. Split it, or use `pqk predict`, which streams."
            )
        try:
            columns = self.model.predict(model_input, output)
        except PQKError as error:
            raise RefusedInput(str(error)) from error
        if output == "labels":
            return columns[PREDICTION]
        return pd.DataFrame(columns, index=model_input.index)
