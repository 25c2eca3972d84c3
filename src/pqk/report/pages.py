"""The reports of a run and of a comparison."""

import numpy as np

from pqk.analysis.comparison import Comparison
from pqk.analysis.findings import Findings
from pqk.analysis.one_split import RIVAL_NAMES, contenders
from pqk.analysis.wording import capitalised
from pqk.events import progress
from pqk.learn.study import Study
from pqk.report.audit_figure import audit_figure
from pqk.report.canvas import MODEL_TITLES
from pqk.report.circuit_figure import circuit_figure
from pqk.report.comparison_figures import comparison_figure
from pqk.report.model_figures import (
    kernels_figure,
    learning_figure,
    projections_figure,
    search_figure,
)
from pqk.report.pictures import draw_pictures
from pqk.report.render import Report, render
from pqk.report.tables import breakdown_tables, score_rows, show_predictions

__all__ = ["Report", "comparison_report", "run_report"]


def run_report(study: Study, findings: Findings, command: str) -> Report:
    test, models = study.split.test, contenders(study)
    with progress("Drawing the report"):
        predictions = {MODEL_TITLES[name]: model.predictions for name, model in models.items()}
        confusions, figures = show_predictions(test, predictions)
        return render(
            "run.html",
            findings.verdict,
            figures | _study_figures(study, findings),
            command,
            **_study_values(study, findings),
            confusions=confusions,
            breakdown=findings.breakdown,
            breakdown_tables=breakdown_tables(findings.breakdown, test),
        )


def comparison_report(comparison: Comparison, command: str) -> Report:
    study, findings, rows = comparison.study, comparison.findings, comparison.dataset
    with progress("Drawing the report"):
        predictions = {
            capitalised(standing.title): comparison.predictions[standing.name][0]
            for standing in (comparison.standings[0], comparison.runner_up)
        }
        confusions, figures = show_predictions(rows, predictions)
        figures["comparison.png"] = comparison_figure(comparison.standings, comparison.metric)
        return render(
            "compare.html",
            comparison.verdict,
            figures | _study_figures(study, findings),
            command,
            **_study_values(study, findings),
            comparison=comparison,
            confusions=confusions,
            breakdown=comparison.breakdown,
            breakdown_tables=breakdown_tables(comparison.breakdown, rows),
        )


def _study_values(study: Study, findings: Findings) -> dict[str, object]:
    """What the templates' sections on one split need, beside the figures."""
    models = contenders(study)
    return {
        "study": study,
        "findings": findings,
        "dataset": study.split.train,
        "models": models,
        "titles": MODEL_TITLES,
        "rival_names": RIVAL_NAMES,
        "score_rows": score_rows(models, findings),
    }


def _study_figures(study: Study, findings: Findings) -> dict[str, bytes]:
    target, projector, diagnostics = study.split.train.target, study.projector, findings.diagnostics
    figures = draw_pictures(study)
    scores = study.quantum.tuned.scores
    if scores.size > 1 and np.isfinite(scores).any():
        figures["search.png"] = search_figure(contenders(study))
    figures["kernels.png"] = kernels_figure(diagnostics, target[diagnostics.positions])
    figures["projections.png"] = projections_figure(
        study.quantum.train, target, projector.observables_
    )
    if findings.learning_curves is not None:
        figures["learning_curves.png"] = learning_figure(findings.learning_curves)
    if findings.audit is not None:
        figures["audit.png"] = audit_figure(findings.audit)
    figures["circuit.png"] = circuit_figure(projector.encoding_)
    return figures
