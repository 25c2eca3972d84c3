"""The settings of a nested comparison, and its result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pqk.analysis.audit import is_exact
from pqk.analysis.breakdown import Breakdown, break_down, row_outcomes
from pqk.analysis.findings import Findings
from pqk.analysis.outer_fold import QUANTUM, Outcome, outcome_of
from pqk.analysis.plain import plain
from pqk.analysis.standings import Standing, nested_verdict, rank_contenders
from pqk.analysis.verdict import Verdict
from pqk.data.dataset import Dataset, Split
from pqk.errors import check_range
from pqk.learn.problem import Problem
from pqk.learn.study import Study

RANGES = {
    "folds": (2, 50),
    "repeats": (1, 100),
    "baseline_folds": (2, 50),
    "most_rows": (20, 200_000),
}


@dataclass(frozen=True)
class Comparing:
    """`repeats` times, the rows are dealt into `folds` outer folds.

    The linear and tree models are tuned on the search's inner folds, joined into at most
    `baseline_folds`. Of a table with more than `most_rows` rows, a random sample is used.
    """

    folds: int = 5
    repeats: int = 5
    baseline_folds: int = 5
    most_rows: int = 5_000

    def __post_init__(self) -> None:
        for name, (least, most) in RANGES.items():
            check_range(f"compare.{name}", getattr(self, name), least, most)


@dataclass(frozen=True, eq=False)
class Comparison:
    """`standings` begin with the quantum model's; `runner_up` is the best classical one's.

    `predictions` are by contender, with a row for each repeat and a column for each row of
    `dataset`. `study` and `findings` are of one split, and play no part in the verdict.
    """

    verdict: Verdict
    standings: tuple[Standing, ...]
    runner_up: Standing
    dataset: Dataset
    settings: Comparing
    predictions: Mapping[str, np.ndarray]
    breakdown: Breakdown | None
    notes: tuple[str, ...]
    study: Study
    findings: Findings

    @property
    def metric(self) -> str:
        return self.study.problem.scoring.name

    @property
    def frozen(self) -> bool:
        """Whether preprocessing and projections were made once, not in each fold."""
        return not is_exact(self.study.projector)

    def as_dict(self) -> dict[str, Any]:
        one_split = self.findings.as_dict()
        return {
            **self.verdict.as_dict(),
            "task": self.dataset.task,
            "metric": self.metric,
            "rows": len(self.dataset),
            "folds": self.settings.folds,
            "repeats": self.settings.repeats,
            "frozen_preprocessing": self.frozen,
            "notes": list(self.notes),
            "best_classical": self.runner_up.name,
            "contenders": {standing.name: _entry(standing) for standing in self.standings},
            "breakdown": plain(self.breakdown),
            "diagnostics": one_split["diagnostics"],
            "audit": one_split["audit"],
        }


def _entry(standing: Standing) -> dict[str, Any]:
    score = standing.score
    return plain(
        {
            "title": standing.title,
            "collapsed": standing.collapse is not None,
            "mean": score.mean,
            "low": score.low,
            "high": score.high,
            "difference": standing.difference,
            "fold_scores": standing.fold_scores,
        }
    )


def assemble(
    dataset: Dataset,
    splits: Sequence[Split],
    outcomes: Sequence[Mapping[str, Outcome]],
    settings: Comparing,
    study: Study,
    findings: Findings,
    notes: tuple[str, ...],
) -> Comparison:
    standings = rank_contenders(outcomes, splits, _kernel_model(study.problem))
    rivals = [standing for standing in standings if standing.difference is not None]
    runner_up = max(rivals, key=lambda standing: standing.score.mean)
    ids = np.concatenate([split.test.table.index for split in splits])
    order = np.argsort(dataset.table.index.get_indexer(ids).reshape(settings.repeats, -1))

    def out_of_fold(name: str) -> np.ndarray:
        said = np.concatenate([outcome_of(name, fold).predictions for fold in outcomes])
        return np.take_along_axis(said.reshape(order.shape), order, axis=1)

    predictions = {standing.name: out_of_fold(standing.name) for standing in standings}
    means = {
        role: row_outcomes(predictions[name], dataset).mean(axis=0)
        for role, name in (("quantum", QUANTUM), ("classical", runner_up.name))
    }
    return Comparison(
        verdict=nested_verdict(standings, study.problem.scoring.name),
        standings=standings,
        runner_up=runner_up,
        dataset=dataset,
        settings=settings,
        predictions=predictions,
        breakdown=break_down(dataset, means),
        notes=notes,
        study=study,
        findings=findings,
    )


def _kernel_model(problem: Problem) -> str:
    if problem.classes is not None:
        return "RBF SVC"
    return "RBF SVR" if problem.search.regressor == "svr" else "RBF kernel ridge model"
