"""Writing a command's summary and report, and saying where they went."""

from typing import Any

from pqk.report.render import Report
from pqk.tracking.runs import Record
from pqk.tracking.store import location
from pqk.workflows.compose import flattened
from pqk.workflows.config import Config

# The sections of a summary whose numbers also become the run's metrics.
METRIC_SECTIONS = ("quantum", "classical", "unreduced", "diagnostics")
TAGGED = ("metric", "verdict", "collapsed", "model_uri", "classical_model_uri")


def publish(
    record: Record, config: Config, summary: dict[str, Any], report: Report | None = None
) -> dict[str, object]:
    figures = flattened({name: summary[name] for name in METRIC_SECTIONS if name in summary})
    tags = {name: summary[name] for name in TAGGED if summary.get(name) is not None}
    record.log(
        metrics={name: value for name, value in figures.items() if type(value) in (int, float)},
        tags=tags,
    )
    places: dict[str, object] = {}
    if report is not None:
        for name, picture in report.figures.items():
            record.write(f"figures/{name}", picture)
        places["Report"] = record.write("report.html", report.html)
    identity = {"run_id": record.run_id, "name": config.general.name}
    record.write("summary.json", {**identity, "command": str(config.invocation), **summary})
    return places | places_of(record)


def places_of(record: Record) -> dict[str, object]:
    return {"Files": record.folder, "MLflow": f"run {record.run_id} in {location()}"}
