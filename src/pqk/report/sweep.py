"""The scores of a sweep's runs, side by side."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from pqk.analysis.wording import metric_name
from pqk.report.canvas import FAINT, MODEL_STYLES, panels, png, shortened, spaced

MOST_LABELS = 60
LONGEST_LABEL = 60


@png
def sweep_figure(
    labels: Sequence[str],
    quantum_cv_scores: Sequence[float | None],
    classical_cv_scores: Sequence[float | None],
    metric: str,
) -> Figure:
    """A line for each run, in the order given. A score of None or NaN, a failed run, has no dot."""
    named = spaced(len(labels), MOST_LABELS)
    names = shortened([labels[index] for index in named], LONGEST_LABEL)
    left = 0.3 + 0.072 * max(map(len, names))
    figure, (axes,) = panels(1, 1.1 + 0.25 * len(named), left=left, top=0.4)
    rows = np.arange(len(labels))
    for name, scores in (("classical", classical_cv_scores), ("quantum", quantum_cv_scores)):
        colour, marker = MODEL_STYLES[name]
        size = 8 if name == "classical" else 6
        axes.plot(np.array(scores, float), rows, marker, color=colour, ms=size, label=name)
    axes.set_yticks(named, names)
    axes.set(ylim=(len(labels) - 0.5, -0.5), xlabel=f"validation {metric_name(metric)}")
    axes.grid(axis="y", color=FAINT, lw=0.6)
    figure.legend(loc="upper right", ncols=2, reverse=True)
    return figure
