"""`pqk run`: prepare, project, tune, test, diagnose, report and register."""

from typing import Any

from pqk.analysis.findings import Findings, diagnose
from pqk.analysis.one_split import contenders
from pqk.analysis.plain import plain
from pqk.analysis.wording import metric_name, setting_text
from pqk.events import Note, emit, progress
from pqk.learn.study import Study, train_study
from pqk.report.pages import run_report
from pqk.tracking.contenders import contender_scores, contender_settings, log_contender
from pqk.tracking.projections import log_projections
from pqk.tracking.registry import assign_alias, register
from pqk.tracking.runs import Record
from pqk.tracking.served.logging import MeasuredRows, Side, log_served_model
from pqk.workflows.config import Config
from pqk.workflows.inputs import extra_features, load_data
from pqk.workflows.results import publish
from pqk.workflows.terminal import Closing

TAGGED_SCORES = ("cv_score", "test_score", "test_accuracy")
ROW_NAMES = {"unreduced": "classical, all columns"}


def run(config: Config, record: Record) -> Closing:
    _, split = load_data(config, record)
    study = train_study(split, config.recipe)
    extra = _measure_extra_rows(config, study)
    findings = diagnose(study)
    report = run_report(study, findings, str(config.invocation))
    with progress("Recording the run"):
        log_projections(record, study.projector, study.projections, split)
        quantum = _record_side("quantum", config, record, study, findings, extra)
        classical = _record_side("classical", config, record, study, findings, None)
        summary = _summary(study, findings, quantum, classical)
        places = publish(record, config, summary, report)
    return _closing(study, findings, places | ({"Model": quantum} if quantum else {}))


def _measure_extra_rows(config: Config, study: Study) -> MeasuredRows | None:
    features = extra_features(config, study.preprocessor)
    if features is None or study.projector.backend_.name == "exact":
        return None
    return MeasuredRows(features, study.projector.transform(features))


def _record_side(
    side: Side,
    config: Config,
    record: Record,
    study: Study,
    findings: Findings,
    extra: MeasuredRows | None,
) -> str | None:
    """Log one child run, and return the URI of its servable model, if it has one."""
    contender, registry = getattr(study, side), config.registry
    with record.child(side) as child:
        log_contender(child, contender, study.split.test)
        if obstacle := _obstacle_to_serving(side, study, findings):
            emit(Note(f"The {side} model is not registered: {obstacle}."))
            return None
        model = log_served_model(study, side, "model", extra)
        if not registry.enabled:
            return model.model_uri
        scores = contender_scores(contender)
        tags = {
            **{name: scores[name] for name in TAGGED_SCORES if name in scores},
            "metric": contender.tuned.metric,
            "verdict": findings.verdict.code,
            "backend": study.projector.backend_.name if side == "quantum" else "none",
            "data_digest": study.split.train.digest,
        }
        suffix = "" if side == "quantum" else "-classical"
        uri = register(child, model, f"pqk-{config.general.name}{suffix}", tags)
        if registry.alias is not None:
            assign_alias(child, uri, registry.alias)
        return uri


def _obstacle_to_serving(side: Side, study: Study, findings: Findings) -> str | None:
    if not study.preprocessor.takes_new_rows:
        return "its t-SNE was fitted on all rows at once, so it cannot embed a new one"
    if side == "quantum" and findings.collapse is not None:
        return "its projections collapse"
    return None


def _summary(
    study: Study, findings: Findings, model_uri: str | None, classical_uri: str | None
) -> dict[str, Any]:
    return {
        "model_uri": model_uri,
        "classical_model_uri": classical_uri,
        "data": study.split.train.description,
        "task": study.split.train.task,
        "metric": study.quantum.tuned.metric,
        **{
            name: contender_settings(contender) | contender_scores(contender)
            for name, contender in contenders(study).items()
        },
        "circuit": {"bandwidth": study.projector.bandwidth, "trials": plain(study.trials)},
        **findings.as_dict(),
    }


def _closing(study: Study, findings: Findings, places: dict[str, object]) -> Closing:
    metric = metric_name(study.quantum.tuned.metric)
    also = "accuracy" if study.split.train.task == "classification" else "rmse"
    shown = ["score"] if metric == metric_name(also) else ["score", also]
    header = ["Model", "C", "gamma", f"CV {metric}", f"Test {metric}", f"Test {metric_name(also)}"]
    rows = [
        [
            "quantum (collapsed)"
            if name == "quantum" and findings.collapse
            else ROW_NAMES.get(name, name),
            setting_text(model.tuned.C),
            setting_text(model.tuned.gamma),
            model.tuned.cv_score,
            *(model.scores[score] for score in shown),
        ]
        for name, model in contenders(study).items()
    ]
    return Closing(header[: len(rows[0])], rows, findings.verdict.sentence, places)
