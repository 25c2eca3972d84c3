"""Huang's engineered labels: a positive control on which the quantum kernel should win."""

from dataclasses import replace

import numpy as np
from scipy.linalg import eigh

from pqk.analysis.audit import exact_twin
from pqk.analysis.geometry import KernelPair
from pqk.analysis.screen import gaussian_kernel
from pqk.analysis.spectrum import Spectrum
from pqk.arrays import Floats, distinct_rows
from pqk.backends.collapse import find_collapse
from pqk.data.dataset import Dataset, Split
from pqk.data.preprocessing import fit_preprocessor
from pqk.errors import PQKError
from pqk.events import progress
from pqk.learn.study import Recipe

RIDGE = 0.01
MOST_ROWS = 4_000


def engineer_labels(dataset: Dataset, recipe: Recipe) -> Dataset:
    """Replace the target by the two classes that most favour the recipe's circuit.

    They depend on all rows, and on exact projections whatever the recipe's backend.
    """
    if len(dataset) > MOST_ROWS:
        raise PQKError(
            f"Engineered labels need the kernel of all rows at once, so at most {MOST_ROWS:,} "
            f"rows, not {len(dataset):,}. Use fewer rows."
        )
    everything = Split(dataset, dataset)
    if recipe.preprocessing.reduction == "tsne_all":
        recipe = replace(recipe, preprocessing=replace(recipe.preprocessing, reduction="tsne"))
    rows = fit_preprocessor(recipe.preprocessing, everything, recipe.seed).transform(dataset.table)
    first, inverse = distinct_rows(rows)
    projections = exact_twin(recipe.projector).fit(rows).transform(rows[first])
    if collapse := find_collapse(rows[first], projections):
        raise PQKError(f"No labels can favour this circuit. {collapse}")
    with progress("Engineering labels"):
        labels = favouring_labels(rows[first], projections)[inverse]
    kept = [line for line in dataset.readings if not line.startswith(f"{dataset.target_name}:")]
    return replace(
        dataset,
        target=labels,
        target_name="engineered label",
        task="classification",
        description=f"{dataset.description} The labels are engineered to favour this circuit's "
        "kernel: this is a positive control, and says nothing about real labels.".strip(),
        readings=(*kept, f"engineered label: target, in place of {dataset.target_name}"),
    )


def favouring_labels(features: Floats, projections: Floats) -> np.ndarray:
    """Split sqrt(Kq) v at its median, where v is the top eigenvector of the matrix inside g."""
    quantum = Spectrum.of(gaussian_kernel(projections))
    gap = KernelPair(Spectrum.of(gaussian_kernel(features)), quantum).gap_matrix(RIDGE)
    values = quantum.root @ eigh(gap, subset_by_index=[len(gap) - 1] * 2)[1][:, 0]
    # An eigenvector's sign differs between machines; the labels must not.
    values *= np.sign(values[np.abs(values).argmax()])
    return np.where(values > np.median(values), 1, -1)
