"""Measured against exact projections: as a whole, and qubit by qubit."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pqk.analysis.audit import Audit
from pqk.analysis.sampling import sample_positions
from pqk.report.canvas import BLUE, GREEN, GREY, INK, ORANGE, VERMILION, blank, place, png

MOST_POINTS_A_BLOCK = 4000
BLOCK_STYLES = ((ORANGE, "s"), (GREEN, "^"), (BLUE, "o"), (VERMILION, "D"), (GREY, "v"))


@png
def audit_figure(audit: Audit) -> Figure:
    figure = blank(3.9)
    cloud = place(figure, 0.7, 0.55, 2.9, 3.0)
    errors = place(figure, 4.5, 2.3, 4.35, 1.25)
    correlations = place(figure, 4.5, 0.55, 4.35, 1.25)
    for block, (colour, marker) in zip(audit.by_pauli, cycle(BLOCK_STYLES)):
        columns = [i for i, o in enumerate(audit.observables) if o.paulis == block]
        exact, measured = audit.exact[:, columns].ravel(), audit.measured[:, columns].ravel()
        shown = sample_positions(len(exact), MOST_POINTS_A_BLOCK)
        cloud.plot(exact[shown], measured[shown], ".", ms=3, mew=0, alpha=0.45, color=colour)
        observables = [audit.observables[column] for column in columns]
        qubits = [observable.qubits[0] for observable in observables]
        features = [audit.by_feature[observable.name] for observable in observables]
        line: dict[str, Any] = {
            "color": colour,
            "marker": marker,
            "ms": 3,
            "lw": 0.8,
            "label": block,
        }
        errors.plot(qubits, [feature.rms_error for feature in features], **line)
        correlations.plot(qubits, np.array([f.correlation for f in features], float), **line)
    cloud.plot([-1, 1], [-1, 1], color=INK, lw=0.8)
    cloud.set(title="Measured against exact", xlabel="exact", ylabel="measured")
    errors.set(title="RMS error", ylim=(0, None))
    correlations.set(title="Correlation, where the exact value varies", xlabel="qubit")
    correlations.set_xlim(errors.get_xlim())
    for axes in (errors, correlations):
        axes.locator_params("x", integer=True)
    errors.legend(loc="lower right", bbox_to_anchor=(1, 0.95), ncols=6, columnspacing=1)
    return figure
