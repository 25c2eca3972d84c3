"""The `quantum` and `classical` child runs, which log the same things under the same names."""

from typing import Any

import mlflow.sklearn
import numpy as np
import pandas as pd
import skops.io

from pqk.analysis.plain import plain
from pqk.data.dataset import Dataset
from pqk.data.writer import csv_text
from pqk.learn.study import Contender
from pqk.learn.tuning import Tuned
from pqk.tracking.provenance import library_versions
from pqk.tracking.runs import Record


def contender_scores(contender: Contender) -> dict[str, float | None]:
    scores = {f"test_{name}": score for name, score in contender.scores.items()}
    scores |= {f"train_{name}": score for name, score in contender.train_scores.items()}
    return plain({"cv_score": contender.tuned.cv_score, **scores})


def contender_settings(contender: Contender) -> dict[str, Any]:
    tuned = contender.tuned
    names = ("C", "gamma", "gamma_value", "approximate")
    return plain({name: getattr(tuned, name) for name in names})


def log_contender(child: Record, contender: Contender, test: Dataset) -> None:
    tuned = contender.tuned
    child.log(
        params={**contender_settings(contender), "metric": tuned.metric},
        metrics=contender_scores(contender),
    )
    child.write("search.csv", csv_text(_search_scores(tuned)))
    predictions = {
        "row": test.table.index,
        "actual": test.target,
        "predicted": contender.predictions,
    }
    child.write("predictions.csv", csv_text(pd.DataFrame(predictions)))
    _log_estimator(tuned.estimator)


def _search_scores(tuned: Tuned) -> pd.DataFrame:
    cells = pd.MultiIndex.from_product([tuned.C_grid, tuned.gamma_grid], names=["C", "gamma"])
    return cells.to_frame(index=False).assign(cv_score=np.ravel(tuned.scores))


def _log_estimator(estimator: Any) -> None:
    """scikit-learn's bare model, which takes features or projections rather than raw rows."""
    # Everything in it was built by this run, from scikit-learn's own classes.
    trusted = skops.io.get_untrusted_types(data=skops.io.dumps(estimator))
    mlflow.sklearn.log_model(
        estimator,
        name="estimator",
        # Left to infer these, MLflow takes five seconds.
        pip_requirements=[
            f"{name}=={library_versions()[name]}"
            for name in ("mlflow", "scikit-learn", "skops", "numpy")
        ],
        skops_trusted_types=trusted,
    )
