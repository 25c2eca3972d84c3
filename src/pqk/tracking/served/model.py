"""From raw rows to labels, scores or probabilities."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from pqk.data.cells import shown
from pqk.data.preprocessing import Preprocessor
from pqk.errors import PQKError
from pqk.learn.scores import in_batches
from pqk.tracking.served.projectors import Measured, Simulated

Output = Literal["labels", "scores", "probabilities"]
PREDICTION = "prediction"

_ROWS_AT_ONCE = 5_000


@dataclass(frozen=True, eq=False)
class ServedModel:
    """The classical baseline has no `projector`. Threads may share a model."""

    preprocessor: Preprocessor
    projector: Simulated | Measured | None
    estimator: Any
    calibrated: Any | None

    @property
    def classes(self) -> np.ndarray | None:
        return getattr(self.estimator, "classes_", None)

    def check_output(self, output: str) -> None:
        if output not in get_args(Output):
            raise PQKError(f"The output is {shown(output)}; choose {', '.join(get_args(Output))}.")
        if output != "labels" and self.classes is None:
            raise PQKError(f"This model predicts a number, so it has no {output}.")
        if output == "probabilities" and self.calibrated is None:
            raise PQKError(
                "This model was trained without probabilities. Ask for scores, or run again with "
                "search.probabilities=true."
            )

    def predict(self, table: pd.DataFrame, output: Output = "labels") -> dict[str, np.ndarray]:
        """The column "prediction", then any scores or probabilities, a column for each class.

        Two classes have one score, which is positive towards the second.
        """
        self.check_output(output)
        if len(table) == 0:
            raise PQKError("The input has no rows.")
        if len(table) <= _ROWS_AT_ONCE:
            return self._answer(table, output)
        starts = range(0, len(table), _ROWS_AT_ONCE)
        parts = [self._answer(table.iloc[at : at + _ROWS_AT_ONCE], output) for at in starts]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _answer(self, table: pd.DataFrame, output: Output) -> dict[str, np.ndarray]:
        features = self.preprocessor.transform(table)
        if self.projector is not None:
            features = self.projector.project(features, table.index)
        columns = {PREDICTION: in_batches(self.estimator.predict, features)}
        if output == "labels":
            return columns
        if output == "scores":
            stem, values = "score", in_batches(self.estimator.decision_function, features)
        else:
            assert self.calibrated is not None
            stem, values = "probability", in_batches(self.calibrated.predict_proba, features)
        values = values.reshape(len(table), -1)
        labels = self.estimator.classes_[-values.shape[1] :]
        return columns | {f"{stem}_{c}": v for c, v in zip(labels, values.T, strict=True)}
