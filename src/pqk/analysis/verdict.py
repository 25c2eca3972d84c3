"""The answer to whether the quantum part helped."""

from dataclasses import dataclass
from typing import Literal, Self

from pqk.backends.collapse import Collapse

# The chance of a false claim that every test and interval allows.
ALPHA = 0.05

Code = Literal["quantum_better", "classical_better", "no_clear_difference"]


@dataclass(frozen=True)
class Verdict:
    """Where the projections `collapsed`, `sentence` says so and `code` is never quantum_better."""

    code: Code
    sentence: str
    collapsed: bool = False

    @classmethod
    def of_collapse(cls, code: Code, collapse: Collapse) -> Self:
        return cls(code, f"{collapse} The quantum score is not that of a trained model.", True)

    def as_dict(self) -> dict[str, str | bool]:
        return {
            "verdict": self.code,
            "verdict_sentence": self.sentence,
            "collapsed": self.collapsed,
        }
