"""Small made-up tables for tests."""

import numpy as np
import pandas as pd

from pqk.data.dataset import Column, Dataset, group_rows


def dataset_of(table, target, task="classification"):
    columns = tuple(
        Column(name, "numeric" if dtype.kind in "if" else "categorical")
        for name, dtype in table.dtypes.items()
    )
    return Dataset("made up", table, np.asarray(target), "y", task, columns, group_rows(table))


def trial(rows=60, seed=0):
    """Numbers, gaps, categories and accents, with an outcome that follows the dose."""
    rng = np.random.default_rng(seed)
    dose = rng.normal(5, 9, rows).round(2)
    table = pd.DataFrame(
        {
            "Dose (µg)": dose,
            "count": rng.integers(5, 90_000, rows),
            "mass": (rng.random(rows) * 9000).round(1),
            "site": rng.choice(["Zürich", "São Paulo", "Oslo, N"], rows),
            "Outcome": np.where(dose > 5, "good", "très bad"),
        }
    )
    table.loc[3, "mass"] = np.nan
    return table
