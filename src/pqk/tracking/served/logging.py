"""Turning one side of a study into a served model, and logging it to the active run."""

from typing import Literal

import numpy as np
from mlflow.models import Model
from mlflow.models.model import ModelInfo

from pqk.arrays import distinct_rows
from pqk.backends.exact import ExactBackend
from pqk.errors import PQKError
from pqk.learn.study import Study
from pqk.tracking.served import flavor
from pqk.tracking.served.model import ServedModel
from pqk.tracking.served.projectors import Measured, MeasuredRows, Simulated

__all__ = ["MeasuredRows", "log_served_model", "served_model"]

Side = Literal["quantum", "classical"]

_EXAMPLE_ROWS = 3
_SAMPLE_ROWS = 32


def log_served_model(
    study: Study, contender: Side, name: str, extra: MeasuredRows | None = None
) -> ModelInfo:
    """`extra` holds further measured rows for the model to answer."""
    return Model.log(
        artifact_path=None,
        name=name,
        flavor=flavor,
        served=served_model(study, contender, extra),
        example=study.split.train.table.head(_EXAMPLE_ROWS).reset_index(drop=True),
        # MLflow would load the model again here, which takes as long as the rest of a small run.
        validate_serving_input=False,
    )


def served_model(study: Study, contender: Side, extra: MeasuredRows | None = None) -> ServedModel:
    if not study.preprocessor.takes_new_rows:
        raise PQKError(
            "This model cannot be served: its t-SNE was fitted on all rows at once, so it cannot "
            "embed a new one. Set preprocessing.reduction=tsne."
        )
    tuned = getattr(study, contender).tuned
    projector = _projector(study, extra) if contender == "quantum" else None
    return ServedModel(study.preprocessor, projector, tuned.estimator, tuned.calibrated)


def _projector(study: Study, extra: MeasuredRows | None) -> Simulated | Measured:
    fitted, features = study.projector, study.classical
    if fitted.backend_.name != ExactBackend.name:
        own = MeasuredRows(np.vstack([features.train, features.test]), study.projections.values)
        return Measured.from_batches([own, *([extra] if extra else [])], fitted.backend_.name)
    # A run may keep its simulations in a store, which a served model has no use for.
    backend = getattr(fitted.backend_, "backend", fitted.backend_)
    assert isinstance(backend, ExactBackend)
    spread_out = features.train[:: max(1, len(features.train) // _SAMPLE_ROWS)]
    sample = spread_out[distinct_rows(spread_out)[0][:_SAMPLE_ROWS]]
    bandwidth = float(fitted.bandwidth)
    return Simulated(fitted.encoding_, fitted.observables_, bandwidth, backend, sample)
