from io import StringIO

import pandas as pd
import pytest

from pqk.data import reader
from tests.commands import pqk, shell
from tests.data.tables import trial

TABLE = trial().replace({"Outcome": {"good": "=1+1"}})
MODEL = "models:/pqk-csv/1"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("predict")
    TABLE.head(45).to_csv(folder / "train.csv", index=False)
    TABLE.tail(15).to_csv(folder / "test.csv", index=False)
    data = ("data.path=train.csv", "data.test_path=test.csv", "data.target=Outcome")
    outcome = pqk(folder, "run", "experiment=csv", *data, "tuning.bandwidth=[1]", "tuning.depth=[]")
    assert outcome.status == 0, outcome.err
    return folder


def printed(folder, *words):
    outcome = pqk(folder, "predict", *words)
    assert outcome.status == 0, outcome.err
    return pd.read_csv(StringIO(outcome.out))


@pytest.mark.parametrize(
    ("model", "side"), [(MODEL, "quantum"), ("models:/pqk-csv-classical/1", "classical")]
)
def test_predictions_are_the_runs_own_and_cannot_run_as_formulas(folder, monkeypatch, model, side):
    monkeypatch.setattr(reader, "_ROWS_AT_ONCE", 4)
    labels = printed(folder, model, "test.csv").prediction
    assert labels.equals(pd.read_csv(folder / "out" / side / "predictions.csv").predicted)
    assert set(labels) == {"'=1+1", "très bad"}


def test_any_format_and_spelling_gives_the_same_scores(folder):
    messy = TABLE.tail(15).iloc[:, ::-1].rename(columns=str.upper)
    messy.to_csv(folder / "messy.csv", sep=";", decimal=",", encoding="utf-16")
    messy.to_excel(folder / "messy.xlsx")
    messy.to_parquet(folder / "messy.parquet")
    clean = printed(folder, MODEL, "test.csv", "--output", "scores")
    for words in (["messy.csv", "--encoding", "utf-16"], ["messy.xlsx"], ["messy.parquet"]):
        assert printed(folder, MODEL, *words, "--output", "scores").equals(clean)


def test_a_fresh_process_writes_utf_8_in_any_locale(folder, pqk_command):
    done = shell(folder, *pqk_command, "predict", MODEL, "test.csv", PYTHONIOENCODING="ascii")
    assert (done.stdout, done.stderr) == (pqk(folder, "predict", MODEL, "test.csv").out, "")


def test_a_late_bad_row_is_named_and_the_output_is_said_to_be_partial(folder, monkeypatch):
    monkeypatch.setattr(reader, "_ROWS_AT_ONCE", 10)
    table = TABLE.astype({"count": object})
    table.loc[24, "count"] = "lots"
    table.to_csv(folder / "late.csv", index=False)
    outcome = pqk(folder, "predict", MODEL, "late.csv")
    assert (outcome.status, len(outcome.out.splitlines())) == (1, 21)
    assert (
        "Row 26, column 'count' is 'lots', not a number. The output stops after 20" in outcome.err
    )


@pytest.mark.parametrize(
    ("model", "file", "message"),
    [
        ("models:/pqk-csv/9", "test.csv", "Cannot get models:/pqk-csv/9"),
        ("models:/pqk-csv@champion", "test.csv", "champion"),
        ("pqk-csv", "test.csv", "There is no model 'pqk-csv'"),
        ("out", "test.csv", "out is not a model that pqk saved"),
        (MODEL, "tset.csv", "no file tset.csv. Did you mean 'test.csv'"),
        (MODEL, "out/quantum/predictions.csv", "no column 'Dose (µg)'"),
    ],
)
def test_mistakes_get_one_line_and_no_output(folder, model, file, message):
    outcome = pqk(folder, "predict", model, file)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert message in outcome.err
