"""From the folds' scores to paired differences and one verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pqk.analysis.corrected import Estimate, corrected_estimate
from pqk.analysis.outer_fold import QUANTUM, RBF, UNENTANGLED, UNREDUCED, Outcome, outcome_of
from pqk.analysis.verdict import Code, Verdict
from pqk.analysis.wording import metric_name, score_text
from pqk.arrays import Floats
from pqk.backends.collapse import Collapse
from pqk.data.dataset import Split

_TITLES = {
    QUANTUM: "quantum model",
    UNENTANGLED: "circuit without entanglers",
    "linear": "linear model",
    "forest": "random forest",
    "boosting": "gradient boosting model",
}


@dataclass(frozen=True, eq=False)
class Standing:
    """One contender over all folds. `difference` is the quantum score minus this one's.

    It is None for the quantum model itself, and for a control whose projections collapse.
    """

    name: str
    title: str
    fold_scores: Floats
    score: Estimate
    difference: Estimate | None
    collapse: Collapse | None

    @property
    def beats_quantum(self) -> bool:
        return self.difference is not None and self.difference.high < 0

    @property
    def loses_to_quantum(self) -> bool:
        return self.difference is not None and self.difference.low > 0


def rank_contenders(
    outcomes: Sequence[Mapping[str, Outcome]], splits: Sequence[Split], kernel_model: str
) -> tuple[Standing, ...]:
    """The quantum model first. `kernel_model` is what the RBF contender is called."""
    names = list(dict.fromkeys(name for fold in outcomes for name in fold))
    runs = {name: [outcome_of(name, fold) for fold in outcomes] for name in names}
    scores = {name: np.array([run.score for run in runs[name]]) for name in names}
    collapses = {name: _collapse(runs[name], name == QUANTUM) for name in names}
    rivals = [name for name in names if name != QUANTUM and collapses[name] is None]

    test_rows = np.mean([len(split.test) for split in splits])
    ratio = float(test_rows / np.mean([len(split.train) for split in splits]))
    step = float(1 / test_rows) if splits[0].test.task == "classification" else 0.0
    titles = _TITLES | {RBF: kernel_model}

    def standing(name: str) -> Standing:
        gaps = scores[QUANTUM] - scores[name]
        title = titles[name.removesuffix(UNREDUCED)]
        return Standing(
            name,
            f"{title} on the unreduced table" if name.endswith(UNREDUCED) else title,
            scores[name],
            corrected_estimate(scores[name], ratio),
            corrected_estimate(gaps, ratio, len(rivals), step) if name in rivals else None,
            collapses[name],
        )

    return tuple(map(standing, names))


def _collapse(runs: Sequence[Outcome], once_is_enough: bool) -> Collapse | None:
    found = [run.collapse for run in runs if run.collapse is not None]
    return found[0] if found and (once_is_enough or len(found) == len(runs)) else None


def nested_verdict(standings: Sequence[Standing], metric: str) -> Verdict:
    quantum = standings[0]
    rivals = [standing for standing in standings if standing.difference is not None]
    winners = [rival for rival in rivals if rival.beats_quantum]
    unbeaten = [rival for rival in rivals if not rival.loses_to_quantum]
    code: Code = "classical_better" if winners else "no_clear_difference"
    if quantum.collapse is not None:
        return Verdict.of_collapse(code, quantum.collapse)

    rival = max(winners or unbeaten or rivals, key=lambda standing: standing.score.mean)
    if winners:
        claim, against = "the quantum model was beaten by a classical one", f"the {rival.title}"
    elif unbeaten:
        claim, against = "the quantum model was not shown to be better", f"the {rival.title}"
    else:
        code = "quantum_better"
        claim = f"the quantum model was better than all {len(rivals)} classical contenders"
        against = f"the best of them, the {rival.title}"
    assert rival.difference is not None
    mean, low, high = (
        score_text(value, signed=True)
        for value in (rival.difference.mean, rival.difference.low, rival.difference.high)
    )
    return Verdict(
        code,
        f"Over {len(quantum.fold_scores)} outer folds, {claim}. Its mean {metric_name(metric)} was "
        f"{score_text(quantum.score.mean)} against {score_text(rival.score.mean)} for {against}: "
        f"a difference of {mean} (corrected 95% interval {low} to {high}).",
    )
