"""What the two tuned kernels look like on the training rows, each figure with its sentence."""

from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np

from pqk.analysis.concentration import Concentration, concentration
from pqk.analysis.geometry import KernelPair, coded_targets, model_complexity, target_alignment
from pqk.analysis.plain import plain
from pqk.analysis.sampling import describe_sample, sample_positions
from pqk.analysis.screen import Screen, room_for_advantage, screen
from pqk.analysis.spectrum import Spectrum
from pqk.arrays import Floats, Indices
from pqk.backends.collapse import TOLERANCE
from pqk.learn.study import Contender, Study

MOST_ROWS = 700


@dataclass(frozen=True)
class Convention:
    """g and both models' s, as the paper or as IBM's tutorial computes them."""

    g: float
    s_classical: float
    s_quantum: float


@dataclass(frozen=True, eq=False)
class KernelView:
    """One tuned kernel on the sampled rows."""

    matrix: Floats
    spectrum: Spectrum
    alignment: float
    s: float
    tutorial_s: float


@dataclass(frozen=True)
class Explained:
    """Several figures in `value` are parted by semicolons."""

    name: str
    value: str
    sentence: str


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """`positions` are the training rows in use: all of them, or a sample of a large table."""

    paper: Convention
    tutorial: Convention
    quantum: KernelView
    classical: KernelView
    screen: Screen
    concentration: Concentration
    constant_features: tuple[str, ...]
    features: int
    positions: Indices
    training_rows: int

    @property
    def sample(self) -> str:
        return describe_sample(len(self.positions), self.training_rows, "training rows")

    def as_dict(self) -> dict[str, Any]:
        return plain(self.paper) | plain(
            {
                "tutorial": self.tutorial,
                "rows": len(self.positions),
                "training_rows": self.training_rows,
                "sqrt_n": sqrt(len(self.positions)),
                "alignment_classical": self.classical.alignment,
                "alignment_quantum": self.quantum.alignment,
                "effective_rank_classical": self.classical.spectrum.effective_rank,
                "effective_rank_quantum": self.quantum.spectrum.effective_rank,
                "constant_features": len(self.constant_features),
                "screen": self.screen,
                "concentration": self.concentration,
            }
        )

    def explained(self) -> tuple[Explained, ...]:
        paper, tutorial, rows = self.paper, self.tutorial, len(self.positions)
        quantum, classical = self.quantum, self.classical
        return (
            Explained(
                "Geometric difference g",
                f"{paper.g:.4f}",
                "An advantage needs the tuned kernels to differ by a g of the order of "
                f"√N = {sqrt(rows):.1f}; this g is {paper.g / sqrt(rows):.0%} of that, "
                f"{room_for_advantage(paper.g, rows)}.",
            ),
            Explained(
                "Model complexity s",
                _both(paper.s_quantum, paper.s_classical, 4),
                "A quantum s well below the classical one is a sign that the labels suit the "
                "quantum kernel, though each s is a loose bound that moves with its model's C.",
            ),
            Explained(
                "Tutorial's g and s",
                f"g {tutorial.g:.4f}; {_both(tutorial.s_quantum, tutorial.s_classical, 4)}",
                "IBM's tutorial takes the largest row sum for the norm and each model's own "
                "predictions for the labels; use these only to compare with its figures.",
            ),
            Explained(
                "Huang's screen",
                "no g" if self.screen.g is None else f"{self.screen.g:.2f}",
                str(self.screen),
            ),
            Explained(
                "Kernel-target alignment",
                _both(quantum.alignment, classical.alignment, 3),
                "This is 1 when the centred kernel calls rows alike exactly where their targets "
                "are alike, and 0 when it is unrelated to them.",
            ),
            Explained(
                "Effective rank",
                _both(quantum.spectrum.effective_rank, classical.spectrum.effective_rank, 1),
                "The spectrum spreads over this many directions: near 1 the kernel is almost "
                f"constant, and near {rows:,} it sees every row as unrelated to the others.",
            ),
            Explained(
                "Concentration",
                f"spread {self.concentration.spread:.2g}; noise {self.concentration.noise:.2g}",
                str(self.concentration),
            ),
            Explained(
                "Constant features",
                f"{len(self.constant_features)} of {self.features}",
                "A projected feature that is the same for every training row tells the model "
                "nothing, and on hardware it costs shots and adds noise.",
            ),
        )


def _both(quantum: float, classical: float, decimals: int) -> str:
    return f"quantum {quantum:z.{decimals}f}; classical {classical:z.{decimals}f}"


def diagnose_kernels(study: Study, seed: int = 0) -> Diagnostics:
    training_rows = len(study.split.train)
    positions = sample_positions(training_rows, MOST_ROWS, seed)
    quantum = _view(study.quantum, study, positions)
    classical = _view(study.classical, study, positions)
    pair, ridge = KernelPair(classical.spectrum, quantum.spectrum), 1 / study.classical.tuned.C
    projections, errors = study.quantum.train, study.projections.errors
    names = study.projector.get_feature_names_out()
    return Diagnostics(
        paper=Convention(pair.g(ridge), classical.s, quantum.s),
        tutorial=Convention(pair.tutorial_g(ridge), classical.tutorial_s, quantum.tutorial_s),
        quantum=quantum,
        classical=classical,
        screen=screen(study.classical.train, projections, seed=seed),
        concentration=concentration(
            study.quantum.tuned,
            projections[positions],
            None if errors is None else errors[positions],
            seed,
        ),
        constant_features=tuple(names[np.ptp(projections, axis=0) <= TOLERANCE]),
        features=len(names),
        positions=positions,
        training_rows=training_rows,
    )


def _view(contender: Contender, study: Study, positions: Indices) -> KernelView:
    rows, tuned, train = contender.train[positions], contender.tuned, study.split.train
    target = train.target[positions]
    matrix = tuned.kernel(rows)
    spectrum = Spectrum.of(matrix)
    true = coded_targets(target, target, train.task)
    predicted = coded_targets(tuned.estimator.predict(rows), target, train.task)
    return KernelView(
        matrix,
        spectrum,
        alignment=target_alignment(matrix, true),
        s=model_complexity(spectrum, true, 1 / tuned.C),
        tutorial_s=model_complexity(spectrum, predicted, 1 / tuned.C),
    )
