"""The figures of a nested comparison."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pqk.analysis.standings import Standing
from pqk.analysis.wording import capitalised, metric_name
from pqk.report.canvas import BLUE, FAINT, GREY, INK, ORANGE, panels, png

ROW_HEIGHT = 0.36


@png
def comparison_figure(standings: Sequence[Standing], metric: str) -> Figure:
    """Each contender's fold scores, beside its paired difference from the quantum model."""
    names = [
        capitalised(s.title).replace(" on the unreduced table", ", unreduced") for s in standings
    ]
    left = 0.3 + 0.068 * max(map(len, names))
    figure, (scores, gaps) = panels(2, 1.0 + ROW_HEIGHT * len(names), left=left, gap=0.35)
    jitter = np.random.default_rng(0).uniform(-0.18, 0.18, len(standings[0].fold_scores))
    for row, standing in enumerate(standings):
        colour = BLUE if row == 0 else ORANGE
        scores.plot(standing.fold_scores, row + jitter, "o", ms=3.5, mew=0, alpha=0.6, color=colour)
        scores.plot(standing.score.mean, row, "|", ms=17, mew=2, color=INK)
        _draw_difference(gaps, standing, row)
    gaps.axvline(0, color=INK, lw=0.8)
    reach = 1.05 * np.abs(gaps.dataLim.intervalx).max() or 1.0
    for axes in (scores, gaps):
        axes.set_ylim(len(names) - 0.5, -0.5)
        axes.set_yticks(range(len(names)), names if axes is scores else [""] * len(names))
        axes.tick_params("y", length=0)
        axes.grid(axis="x", color=FAINT, lw=0.5)
        axes.spines["left"].set_visible(False)
    scores.set(title="Each outer fold, and the mean", xlabel=metric_name(metric))
    gaps.set(title="Quantum minus contender, 95% interval", xlim=(-reach, reach))
    gaps.set_xlabel("← classical better        quantum better →")
    return figure


def _draw_difference(axes: Axes, standing: Standing, row: int) -> None:
    if standing.collapse is not None:
        axes.annotate("collapsed", (0, row), (6, 0), textcoords="offset points", va="center")
    if (difference := standing.difference) is not None:
        colour = BLUE if standing.loses_to_quantum else ORANGE if standing.beats_quantum else GREY
        axes.plot([difference.low, difference.high], [row, row], color=colour, lw=2.5)
        axes.plot(difference.mean, row, "o", ms=7, color=colour, mec="white")
