"""Figures of the search, the kernels, the projections and the predictions."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pqk.analysis.diagnostics import Diagnostics
from pqk.analysis.learning_curves import LearningCurves
from pqk.analysis.sampling import sample_positions
from pqk.analysis.wording import metric_name, score_text, setting_text
from pqk.arrays import Floats
from pqk.circuits.observables import Observables
from pqk.learn.study import Contender
from pqk.learn.tuning import Tuned
from pqk.report.canvas import (
    GREY,
    INK,
    MODEL_STYLES,
    MODEL_TITLES,
    blank,
    colour_bar,
    panels,
    place,
    png,
    shortened,
    spaced,
)

MOST_KERNEL_ROWS = 300
MOST_POINTS = 2000


@png
def search_figure(models: Mapping[str, Contender]) -> Figure:
    figure, axes = panels(len(models), 3.2, left=0.75, right=0.95, gap=0.7)
    scores = np.concatenate([model.tuned.scores.ravel() for model in models.values()])
    scores = scores[np.isfinite(scores)]
    # A few hopeless cells would otherwise use up the whole colour scale.
    low, high = np.quantile(scores, [0.05, 1])
    for panel, (name, model) in zip(axes, models.items(), strict=True):
        tuned = model.tuned
        image = panel.imshow(tuned.scores, vmin=low, vmax=high, origin="lower", aspect="auto")
        _mark_cells(panel, tuned, (low + high) / 2)
        columns = spaced(len(tuned.gamma_grid), 12 // len(models))
        rows = spaced(len(tuned.C_grid), 7)
        panel.set_xticks(columns, [setting_text(tuned.gamma_grid[i]) for i in columns])
        panel.set_yticks(rows, [setting_text(tuned.C_grid[i]) for i in rows])
        panel.set(title=MODEL_TITLES[name], xlabel="gamma")
    axes[0].set_ylabel("C")
    colour_bar(figure, axes[-1], image, f"validation {metric_name(tuned.metric)}")
    return figure


def _mark_cells(axes: Axes, tuned: Tuned, middle: float) -> None:
    """Ring the chosen cell, and write the scores into a grid that has room for them."""
    best = tuned.gamma_grid.index(tuned.gamma), tuned.C_grid.index(tuned.C)
    if len(tuned.gamma_grid) > 4 or len(tuned.C_grid) > 8:
        axes.plot(*best, "o", ms=8, mfc="white", mec=INK, mew=1.5, clip_on=False)
        return
    for (row, column), score in np.ndenumerate(tuned.scores):
        chosen = (column, row) == best
        ring = {"boxstyle": "round", "fc": "white", "ec": INK, "lw": 1.5} if chosen else None
        colour = INK if chosen or score >= middle else "white"
        text = score_text(score)
        axes.text(column, row, text, ha="center", va="center", size=8, color=colour, bbox=ring)


@png
def kernels_figure(diagnostics: Diagnostics, target: np.ndarray) -> Figure:
    """`target` belongs to the rows of the diagnostics, which are drawn in its order."""
    figure = blank(3.0)
    shown = sample_positions(len(target), MOST_KERNEL_ROWS)
    shown = shown[np.argsort(target[shown], kind="stable")]
    spectrum = place(figure, 6.75, 0.55, 2.1, 2.1)
    views = {"quantum": diagnostics.quantum, "classical": diagnostics.classical}
    for index, (name, view) in enumerate(views.items()):
        panel = place(figure, 0.15 + 2.95 * index, 0.55, 2.1, 2.1)
        matrix = view.matrix[np.ix_(shown, shown)]
        # The diagonal is the largest by far, and would leave the rest one colour.
        low, high = np.quantile(matrix[np.triu_indices(len(shown), 1)], [0.005, 0.995])
        image = panel.imshow(matrix, vmin=low, vmax=max(high, low + 1e-3), cmap="cividis")
        panel.set(title=f"{MODEL_TITLES[name]} kernel", xticks=[], yticks=[])
        panel.set_xlabel("rows, sorted by target")
        colour_bar(figure, panel, image)
        values = np.log10(np.maximum(view.spectrum.values, 1e-8))
        colour = MODEL_STYLES[name][0]
        style = "-" if name == "quantum" else "--"
        spectrum.plot(np.arange(len(values)) + 1, values, style, color=colour, label=name)
    spectrum.set(title="Spectrum", xlabel="rank", ylabel="log₁₀ eigenvalue")
    spectrum.legend(loc="upper right")
    return figure


@png
def projections_figure(values: Floats, target: np.ndarray, observables: Observables) -> Figure:
    figure, (axes,) = panels(1, 3.2, left=0.4, right=0.95, top=0.15)
    shown = sample_positions(len(target), MOST_KERNEL_ROWS)
    rows = values[shown[np.argsort(target[shown], kind="stable")]]
    image = axes.imshow(rows, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
    label_observables(axes, observables)
    axes.set(ylabel="rows, sorted by target", yticks=[])
    colour_bar(figure, axes, image, "expectation value")
    return figure


def label_observables(axes: Axes, observables: Observables) -> None:
    """Name the columns on the x axis, and rule off each Pauli's block."""
    blocks = [list(block) for _, block in groupby(observables, lambda o: o.paulis)]
    start = 0
    ticks: list[int] = []
    for block in blocks:
        most = max(1, 21 // len(blocks))
        step = next((s for s in (1, 2, 5, 10, 20, 50) if len(block) <= s * most), len(block))
        # A label at a block's very end would run into the next block's first.
        ticks += range(start, start + len(block) - step // 2, step)
        if start:
            axes.axvline(start - 0.5, color=INK, lw=0.8)
        start += len(block)
    axes.set_xticks(ticks, [observables[tick].name for tick in ticks])
    axes.set_xlabel("Pauli and qubit")


@png
def learning_figure(curves: LearningCurves) -> Figure:
    figure, (axes,) = panels(1, 2.8, left=0.8)
    positions = np.log(curves.sizes)
    for name, scores in curves.scores.items():
        colour, marker = MODEL_STYLES[name]
        axes.plot(positions, scores, marker=marker, color=colour, label=name)
    axes.set_xticks(positions, [f"{size:,}" for size in curves.sizes])
    axes.set(xlabel="training rows", ylabel=f"test {metric_name(curves.metric)}")
    figure.legend(loc="upper right", ncols=2)
    return figure


@png
def regression_figure(target: Floats, predictions: Mapping[str, Floats], name: str) -> Figure:
    """`predictions` are by the models' titles."""
    figure, axes = panels(len(predictions), 3.3, left=0.9)
    shown = sample_positions(len(target), MOST_POINTS)
    everything = np.concatenate([target[shown], *(p[shown] for p in predictions.values())])
    ends = [everything.min(), everything.max()]
    styles = MODEL_STYLES.values()
    for panel, (title, values), (colour, _) in zip(axes, predictions.items(), styles, strict=False):
        panel.plot(ends, ends, color=GREY, lw=0.8)
        panel.scatter(target[shown], values[shown], s=12, color=colour, alpha=0.7, linewidths=0)
        # The default would put a power of ten where the title is.
        panel.yaxis.set_major_formatter("{x:z.6g}")
        panel.set(title=title, xlabel=f"true {shortened([name], 26)[0]}")
    axes[0].set_ylabel("predicted")
    return figure


@png
def confusion_figure(counts: Mapping[str, np.ndarray], labels: Sequence[str]) -> Figure:
    """For more classes than a table can show. Colour is the share of the true class."""
    figure, axes = panels(len(counts), 4.7, left=1.35, right=0.9, gap=0.25, bottom=1.3)
    ticks = spaced(len(labels), 30)
    names = shortened([labels[tick] for tick in ticks], 16)
    for panel, (title, matrix) in zip(axes, counts.items(), strict=True):
        shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
        image = panel.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        panel.set_xticks(ticks, names, rotation=90, size=7)
        panel.set(title=title, xlabel="predicted", yticks=[])
    axes[0].set_yticks(ticks, names, size=7)
    axes[0].set_ylabel("true")
    colour_bar(figure, axes[-1], image, "share of the true class")
    return figure
