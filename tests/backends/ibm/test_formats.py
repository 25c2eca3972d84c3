"""Stores that earlier releases wrote must stay usable. Never regenerate those in `stores/`."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from pqk.backends.files import FORMAT
from pqk.backends.ibm.journal import Journal
from tests.backends.ibm.lab import ROWS, project


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_paid_results_and_their_journal_open_offline(version, tmp_path):
    store = shutil.copytree(Path(__file__).parent / f"stores/format-{version}", tmp_path / "store")
    projections = project(store, ROWS[:3], limit=None)
    np.testing.assert_array_equal(projections.values, np.loadtxt(store / "expected.txt"))
    (entry,) = Journal(store).entries()
    assert (entry.state, len(entry.rows)) == ("done", 3)
    assert projections.provenance["job_ids"] == [entry.job_id]
