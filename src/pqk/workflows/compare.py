"""`pqk compare`: repeated nested validation of quantum against classical, with a verdict."""

import pandas as pd

from pqk.analysis import nested
from pqk.analysis.standings import Standing
from pqk.analysis.wording import capitalised, metric_name, score_text
from pqk.data.writer import csv_text
from pqk.events import progress
from pqk.report.pages import comparison_report
from pqk.tracking.runs import Record
from pqk.workflows.config import Config
from pqk.workflows.inputs import load_data
from pqk.workflows.results import publish
from pqk.workflows.terminal import Closing


def compare(config: Config, record: Record) -> Closing:
    dataset, split = load_data(config, record)
    comparison = nested.compare(dataset, config.recipe, config.comparing, split)
    report = comparison_report(comparison, str(config.invocation))
    with progress("Recording the run"):
        _log_standings(record, comparison.standings)
        sides = {"quantum": comparison.standings[0], "classical": comparison.runner_up}
        scores = {side: {"cv_score": standing.score.mean} for side, standing in sides.items()}
        places = publish(record, config, scores | comparison.as_dict(), report)
    header = ["Model", f"Mean {metric_name(comparison.metric)}", "Quantum's lead (95% interval)"]
    rows = [[capitalised(s.title), s.score.mean, _lead(s)] for s in comparison.standings]
    return Closing(header, rows, comparison.verdict.sentence, places)


def _log_standings(record: Record, standings: tuple[Standing, ...]) -> None:
    folds = pd.DataFrame({standing.name: standing.fold_scores for standing in standings})
    record.write("folds.csv", csv_text(folds.rename_axis("fold").reset_index()))
    for standing in standings:
        score = standing.score
        with record.child(standing.name) as child:
            child.log(metrics={"cv_score": score.mean, "low": score.low, "high": score.high})
            child.log_curve("fold_score", standing.fold_scores)


def _lead(standing: Standing) -> str:
    if (lead := standing.difference) is None:
        return "" if standing.collapse is None else "collapsed"
    mean, low, high = (score_text(value, signed=True) for value in (lead.mean, lead.low, lead.high))
    return f"{mean} ({low} to {high})"
