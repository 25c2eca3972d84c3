import pandas as pd
import pytest

from tests.commands import pqk


def test_engineered_labels_favour_the_quantum_model(tmp_path):
    outcome = pqk(tmp_path, "compare", "experiment=engineered", "compare.repeats=1")
    summary, runs = outcome.summary, outcome.runs
    folds = pd.read_csv(tmp_path / "out/folds.csv", index_col="fold")
    assert summary["verdict"] == "quantum_better"
    assert summary["verdict_sentence"] in outcome.out
    assert "engineered" in outcome.err
    assert set(runs) == {"compare engineered", *folds.columns}
    for name, scores in folds.items():
        assert runs[name].data.metrics["cv_score"] == pytest.approx(scores.mean())
    assert "pqk compare" in (tmp_path / "out/report.html").read_text()


def test_too_few_rows_for_the_folds(tmp_path):
    outcome = pqk(tmp_path, "compare", "experiment=motifs", "data.rows=20", "compare.folds=15")
    assert outcome.status == 1
    assert "too few for 15 folds" in outcome.err
