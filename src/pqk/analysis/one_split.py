"""What one split can show: a paired test on its test rows, and the verdict from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest, norm

from pqk.analysis.breakdown import row_outcomes
from pqk.analysis.verdict import ALPHA, Code, Verdict
from pqk.analysis.wording import p_text
from pqk.arrays import Floats, Indices
from pqk.backends.collapse import Collapse
from pqk.data.dataset import Dataset
from pqk.learn.study import Contender, Study

SIGN_FLIPS = 20_000
MOST_FLIPPED_GROUPS = 200
RIVAL_NAMES = {
    "classical": "the classical model",
    "unreduced": "the classical model on the unreduced table",
}


@dataclass(frozen=True)
class PairedTest:
    """Quantum against one rival. A row is won by the model that alone is right, or is nearer.

    `gain` is the quantum model's mean advantage a row. `p_value`, which decides, is two-sided
    and allows for what `allows_for` names. McNemar's takes rows as independent and equal.
    """

    rival: str
    quantum_wins: int
    rival_wins: int
    gain: float
    score_difference: float
    p_value: float
    mcnemar_p_value: float | None
    allows_for: str

    @property
    def significance(self) -> str:
        if self.mcnemar_p_value is None:
            return f"paired sign-flip test, {p_text(self.p_value)}"
        text = f"McNemar {p_text(self.mcnemar_p_value)}"
        if p_text(self.p_value) == p_text(self.mcnemar_p_value):
            return text
        return f"{text}; {p_text(self.p_value)} allowing for {self.allows_for}"

    def favours(self, alpha: float = ALPHA) -> int:
        """+1 for quantum, -1 for the rival, and 0 unless the test and the test score agree."""
        if self.p_value < alpha and self.gain * self.score_difference > 0:
            return 1 if self.gain > 0 else -1
        return 0


def contenders(study: Study) -> dict[str, Contender]:
    named = {"quantum": study.quantum, "classical": study.classical, "unreduced": study.unreduced}
    return {name: contender for name, contender in named.items() if contender is not None}


def paired_tests(study: Study) -> tuple[PairedTest, ...]:
    rivals = contenders(study)
    quantum = rivals.pop("quantum")
    return tuple(_paired(quantum, rival, name, study.split.test) for name, rival in rivals.items())


def _paired(quantum: Contender, rival: Contender, name: str, test: Dataset) -> PairedTest:
    """Rows count as they do in the metric that the models were tuned for."""
    metric = quantum.tuned.metric
    ours, theirs = (row_outcomes(model.predictions, test) for model in (quantum, rival))
    allowances = ["groups"] if len(np.unique(test.groups)) < len(test) else []
    mcnemar = None
    if test.task == "regression":
        power = 1 if "absolute" in metric else 2
        gains = theirs**power - ours**power
    else:
        gains = ours - theirs
        mcnemar = sign_flip_p_value(gains, np.arange(len(test)))
        if metric == "balanced_accuracy" or metric.endswith("_macro"):
            _, classes, counts = np.unique(test.target, return_inverse=True, return_counts=True)
            gains = gains * counts.mean() / counts[classes]
            allowances.append("class sizes")
    return PairedTest(
        rival=name,
        quantum_wins=int(np.sum(gains > 0)),
        rival_wins=int(np.sum(gains < 0)),
        gain=float(gains.mean()),
        score_difference=quantum.scores["score"] - rival.scores["score"],
        p_value=sign_flip_p_value(gains, test.groups),
        mcnemar_p_value=mcnemar,
        allows_for=" and ".join(allowances),
    )


def sign_flip_p_value(gains: Floats, groups: Indices) -> float:
    """How often swapping the two models within random groups gives so large a total gain.

    Rows of a group are not independent, so they swap together. With gains of one size this is
    McNemar's exact test.
    """
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], gains)
    sums = sums[sums != 0]
    if not len(sums):
        return 1.0
    if not np.ptp(np.abs(sums)):
        return float(binomtest(int(np.sum(sums > 0)), len(sums)).pvalue)
    total = abs(sums.sum())
    if len(sums) > MOST_FLIPPED_GROUPS:
        return float(2 * norm.sf(total / np.linalg.norm(sums)))
    signs = np.random.default_rng(0).integers(0, 2, (SIGN_FLIPS, len(sums)), dtype=np.int8) * 2 - 1
    as_large = np.count_nonzero(np.abs(signs @ sums) >= total * (1 - 1e-12))
    return float((as_large + 1) / (SIGN_FLIPS + 1))


def split_verdict(tests: Sequence[PairedTest], rows: Dataset, collapse: Collapse | None) -> Verdict:
    # Losing to either rival counts, so that claim has as many chances as there are rivals.
    lost = [test for test in tests if test.favours(ALPHA / len(tests)) < 0]
    not_won = [test for test in tests if test.favours() <= 0]
    code: Code = "classical_better" if lost else "no_clear_difference"
    if collapse is not None:
        return Verdict.of_collapse(code, collapse)

    where = f"On this one split ({len(rows):,} test rows)"
    regression = rows.task == "regression"
    if lost:
        test = min(lost, key=lambda test: test.p_value)
        claim = f"{RIVAL_NAMES[test.rival]} did better than the quantum model"
    elif not not_won:
        code, test = "quantum_better", max(tests, key=lambda test: test.p_value)
        rivals = "both classical models" if len(tests) > 1 else RIVAL_NAMES[test.rival]
        claim = f"the quantum model did better than {rivals}"
    else:
        test = not_won[0]
        claim = f"the quantum model shows no clear difference from {RIVAL_NAMES[test.rival]}"
    return Verdict(
        code,
        f"{where}, {claim}: {_evidence(test, regression)}. "
        "Another split may differ; pqk compare tests many.",
    )


def _evidence(test: PairedTest, regression: bool) -> str:
    if not test.quantum_wins and not test.rival_wins:
        return "both predict alike" if regression else "both get the same rows right"
    noun = "row" if test.quantum_wins == 1 else "rows"
    counts = f"on {test.quantum_wins:,} {noun} and classical on {test.rival_wins:,}"
    how = "was nearer" if regression else "alone was right"
    return f"quantum {how} {counts} ({test.significance})"
