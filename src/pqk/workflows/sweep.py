"""`-m`: one parent run with a child for each combination of values, ranked by validation."""

from dataclasses import asdict
from functools import partial
from multiprocessing import parent_process
from pathlib import Path

import pandas as pd

from pqk.analysis.wording import metric_name
from pqk.data.writer import csv_text
from pqk.errors import PQKError
from pqk.events import Note, emit
from pqk.report.sweep import sweep_figure
from pqk.tracking.members import POSITION_TAG, Member, read_members
from pqk.tracking.registry import Registry, assign_alias
from pqk.tracking.runs import Parent, Record, recording
from pqk.workflows.compose import Values, compose, run_members
from pqk.workflows.config import parse_general
from pqk.workflows.invocation import Invocation
from pqk.workflows.results import places_of
from pqk.workflows.sections import fill
from pqk.workflows.terminal import Closing, say, showing_events
from pqk.workflows.tracked import carry_out


def sweep(invocation: Invocation, first: Values) -> None:
    """`first` holds the first member's settings, which also name the sweep and its folder."""
    general, registry = parse_general(first), fill(Registry, first["registry"], "registry")
    with recording(general.name, f"sweep {general.name}", general.output_dir) as record:
        record.log(tags={"pqk.command": invocation})
        parent = Parent(record.run_id, record.experiment_id)
        try:
            run_members(
                invocation, record.folder, partial(_run_member, parent, record.folder, set())
            )
        finally:
            members = sorted(read_members(record), key=_rank)
            best = _best(members)
            _log_ranking(record, members, best)
        if all(member.status == "failed" for member in members):
            raise PQKError(f"Every member of the sweep failed. The first: {members[0].error}")
        if best is not None and registry.enabled and registry.alias is not None:
            for uri in filter(None, (best.model_uri, best.classical_model_uri)):
                assign_alias(record, uri, registry.alias)
    _closing(record, members, best).show()


def _run_member(
    parent: Parent, folder: Path, said: set[str], member: Invocation, position: int, label: str
) -> None:
    label = label or "as set"
    say(f"[{position}] {label}", "bold", stderr=True)
    try:
        # Bars from several processes would garble the terminal.
        with (
            showing_events(parent_process() is None, said),
            recording("", label, folder / str(position), parent) as record,
        ):
            record.log(tags={POSITION_TAG: position})
            values = compose(member)
            # Members share all their projections, and only the best takes the alias.
            values["store"]["slow_seconds"] = 0
            values["registry"]["alias"] = None
            if not (closing := carry_out(member, values, record)).rows:
                emit(Note(closing.finding))
    except Exception as error:  # It is in the member's run, and the others go on.
        say(f"[{position}] {label} failed: {error}", "red", stderr=True)


def _rank(member: Member) -> tuple[bool, float]:
    if member.status != "finished" or member.quantum_cv_score is None:
        return True, 0
    return False, -member.quantum_cv_score


def _best(ranked: list[Member]) -> Member | None:
    """Scores in different metrics cannot be ranked."""
    scored = [member for member in ranked if not _rank(member)[0]]
    return scored[0] if len({member.metric for member in scored}) == 1 else None


def _log_ranking(record: Record, ranked: list[Member], best: Member | None) -> None:
    rows = [asdict(member) for member in ranked]
    record.write("ranking.csv", csv_text(pd.DataFrame(rows)))
    chosen = None if best is None else asdict(best)
    record.write("summary.json", {"run_id": record.run_id, "best": chosen, "members": rows})
    if best is None:
        return
    record.log(metrics={"quantum.cv_score": best.quantum_cv_score}, tags={"best": best.label})
    scored = sorted((m for m in ranked if not _rank(m)[0]), key=lambda member: member.position)
    figure = sweep_figure(
        [member.label for member in scored],
        [member.quantum_cv_score for member in scored],
        [member.classical_cv_score for member in scored],
        str(best.metric),
    )
    record.write("sweep.png", figure)


def _closing(record: Record, ranked: list[Member], best: Member | None) -> Closing:
    header = ["Member", "Settings", "Quantum CV", "Classical CV", "Status"]
    rows = [
        [m.position, m.label, m.quantum_cv_score, m.classical_cv_score, m.status] for m in ranked
    ]
    if best is None:
        finding = "The members are not ranked: they have no validation scores in one metric."
        return Closing(header, rows, finding, places_of(record))
    finding = f"Best by cross-validated {metric_name(str(best.metric))}: {best.label}."
    report = {"Report": record.folder / str(best.position) / "report.html"}
    model = {"Model": best.model_uri} if best.model_uri else {}
    return Closing(header, rows, finding, {**report, **places_of(record), **model})
