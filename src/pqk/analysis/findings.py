"""All that can be said about one trained study."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits

from pqk.analysis.audit import Audit, audit_study
from pqk.analysis.breakdown import Breakdown, break_down, row_outcomes
from pqk.analysis.diagnostics import Diagnostics, diagnose_kernels
from pqk.analysis.intervals import Interval, score_intervals
from pqk.analysis.learning_curves import LearningCurves, learning_curves
from pqk.analysis.one_split import PairedTest, contenders, paired_tests, split_verdict
from pqk.analysis.plain import plain
from pqk.analysis.verdict import Verdict
from pqk.backends.collapse import Collapse
from pqk.events import progress
from pqk.learn.study import Study


@dataclass(frozen=True, eq=False)
class Findings:
    """`intervals` are by model ("quantum", "classical", "unreduced"), then by score."""

    verdict: Verdict
    collapse: Collapse | None
    tests: tuple[PairedTest, ...]
    intervals: Mapping[str, Mapping[str, Interval]]
    diagnostics: Diagnostics
    audit: Audit | None
    breakdown: Breakdown | None
    learning_curves: LearningCurves | None

    def as_dict(self) -> dict[str, Any]:
        return {
            **self.verdict.as_dict(),
            "paired_tests": plain(self.tests),
            "intervals": plain(self.intervals),
            "diagnostics": self.diagnostics.as_dict(),
            "audit": self.audit and self.audit.as_dict(),
            "breakdown": plain(self.breakdown),
            "learning_curves": plain(self.learning_curves),
        }


def diagnose(study: Study) -> Findings:
    test, seed = study.split.test, study.problem.seed
    models = contenders(study)
    outcomes = {name: row_outcomes(model.predictions, test) for name, model in models.items()}
    audit = audit_study(study)
    collapse = study.collapse or (None if audit is None else audit.collapse)
    # On matrices this small, BLAS's threads cost more than they save.
    with progress("Diagnosing the kernels"), threadpool_limits(1, "blas"):
        tests = paired_tests(study)
        return Findings(
            verdict=split_verdict(tests, test, collapse),
            collapse=collapse,
            tests=tests,
            intervals={name: score_intervals(model, test, seed) for name, model in models.items()},
            diagnostics=diagnose_kernels(study, seed),
            audit=audit,
            breakdown=break_down(test, outcomes),
            learning_curves=learning_curves(study, seed),
        )
