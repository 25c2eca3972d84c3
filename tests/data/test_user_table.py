import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from pqk import PQKError
from pqk.data import columns
from pqk.data.user_table import UserTable
from tests.data.tables import trial

TABLE = trial()
ROWS = np.arange(len(TABLE))


@pytest.fixture
def source(tmp_path):
    def make(table, test=None, **settings):
        table.to_csv(tmp_path / "train.csv", index=False)
        if test is not None:
            test.to_csv(tmp_path / "test.csv", index=False)
            settings["test_path"] = str(tmp_path / "test.csv")
        return UserTable(path=str(tmp_path / "train.csv"), **{"target": "Outcome"} | settings)

    return make


def with_cell(column, row, cell, table=TABLE):
    changed = table.astype({column: object})
    changed.loc[row, column] = cell
    return changed


@pytest.mark.parametrize(
    ("name", "task"),
    [(name, "classification") for name in ("iris", "wine", "breast_cancer")]
    + [("diabetes", "regression")],
)
def test_scikit_learns_tables_come_through_whole(source, name, task):
    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    data = source(bunch.frame, target="target").load()
    assert data.task == task
    pd.testing.assert_frame_equal(data.table, bunch.data, check_exact=True)
    np.testing.assert_array_equal(data.target, bunch.target)


@pytest.mark.parametrize(
    ("name", "values", "reading"),
    [
        ("n", ROWS[::-1] + 100, "left out as an identifier"),
        ("PatientID", ROWS * 37 % 1009, "left out as an identifier"),
        ("patient_id", ROWS // 2, "left out as an identifier; it may suit data.group"),
        ("name", [f"sample {row}" for row in ROWS], "left out as an identifier or free text"),
        ("well", [f"{row}A" for row in ROWS], "left out as an identifier or free text"),
        ("day", [f"2024-01-{row % 9 + 1:02}" for row in ROWS], "left out as dates"),
        ("blank", np.nan, "left out, as it is empty"),
        ("same", 7, "left out, as all rows have the same value"),
        ("motif_id", ROWS % 4, "category: '0', '1', '2', '3'"),
        ("ticked", np.where(ROWS % 2, "x", ""), "category: 'x', 30 missing"),
        ("strength", np.where(ROWS % 2, "5 mg", "10 mg"), "category: '10 mg', '5 mg'"),
        ("acid", ROWS**2, "number"),
    ],
)
def test_the_run_says_how_it_read_each_column(source, name, values, reading):
    data = source(TABLE.assign(**{name: values})).load()
    assert [line.partition(":")[0] for line in data.readings] == [*TABLE, name]
    assert data.readings[-1].startswith(f"{name}: {reading}")
    assert (name in data.table) == ("left out" not in reading)


def test_settings_drop_keep_and_retype_columns(source):
    table = TABLE.assign(**{"id": ROWS, "a,b": ROWS % 3, "grade": ROWS % 3 * 1.0})
    data = source(table, drop=("MASS,site", "a,b"), keep=("id",), categorical=("Grade",)).load()
    kinds = {column.name: column.kind[:3] for column in data.columns}
    assert kinds == {"Dose (µg)": "num", "count": "num", "id": "num", "grade": "cat"}
    assert set(data.table.grade) == {"0", "1", "2"}


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["-1", "+1"], [-1, 1]),
        ([0.0, 1.0], [0, 1]),
        (["é", "x", "e\u0301", "x"], ["é", "x"]),
        (["01", "02"], ["01", "02"]),
        (["TRUE", "FALSE"], ["TRUE", "FALSE"]),
        (["None", "=1+1"], ["None", "=1+1"]),
        ([0.5, 1.5], ["0.5", "1.5"]),
    ],
)
def test_labels_stay_as_they_were_written(source, labels, expected):
    data = source(TABLE.assign(Outcome=np.resize(labels, 60))).load()
    assert (data.task, data.target[:2].tolist()) == ("classification", expected)


def test_the_task_can_be_chosen(source):
    data = source(TABLE.assign(Outcome=ROWS % 5), task="regression").load()
    assert (data.task, data.target.dtype) == ("regression", np.float64)


def test_groups_and_identical_rows_stay_on_one_side(source):
    table = pd.concat([TABLE.assign(ward=ROWS // 5), TABLE.head(1).assign(ward=11)])
    settings = source(table, group="Ward")
    for seed in range(5):
        split = settings.split(settings.load(), seed)
        tested = set(table.ward.iloc[split.test.table.index])
        assert not tested & set(table.ward.iloc[split.train.table.index])
        assert (0 in tested) == (11 in tested)
    assert "ward" not in split.train.table


def test_a_test_file_is_the_test_side_in_any_column_order(source):
    test = trial(10, seed=1)
    settings = source(TABLE, test.iloc[:, ::-1].rename(columns=str.lower).assign(note="x"))
    split = settings.split(settings.load())
    assert split.test.table.index.tolist() == list(range(60, 70))
    assert split.test.table["count"].tolist() == test["count"].tolist()
    assert split.test.target.tolist() == test.Outcome.tolist()


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (TABLE, {"target": "outcom"}, "no column 'outcom'. Did you mean 'Outcome'"),
        (TABLE, {"drop": ("maas",)}, "no column 'maas'. Did you mean 'mass'"),
        (TABLE, {"drop": ("outcome",)}, "data.drop names 'Outcome'"),
        (TABLE, {"task": "regression"}, "row 2, column 'Outcome'.*data.task=classification"),
        (TABLE, {"group": "mass"}, "row 5, column 'mass': the cell names no group"),
        (TABLE, {"encoding": "klingon"}, "no encoding 'klingon'"),
        (TABLE[["Outcome"]].assign(id=ROWS), {}, "no column to learn from. id: left out"),
        (TABLE.assign(Outcome="good"), {}, "column 'Outcome': 'good' is the class of every row"),
        (
            with_cell("Outcome", 8, "god"),
            {},
            "row 10, column 'Outcome': 'god' is the class of only",
        ),
        (with_cell("Outcome", 8, None), {}, "row 10, column 'Outcome': the cell holds no label"),
        (with_cell("count", 8, "<5"), {}, "row 10, column 'count': '<5' is text among numbers"),
        (with_cell("count", ROWS[:40], "?"), {}, r"row 2, column 'count'.*\(40 rows"),
        (with_cell("count", 8, "inf"), {}, "row 10, column 'count': 'inf' is too large"),
        (TABLE.assign(share=[f"{row}%" for row in ROWS]), {}, "'0%' is not a plain number"),
        (TABLE.assign(weight=[f"{row} kg" for row in ROWS]), {}, "'0 kg' is not a plain number"),
        (TABLE, {"test": TABLE.drop(columns="site")}, "test.csv has no column 'site'"),
        (TABLE, {"test": with_cell("count", 0, "x")}, "test.csv, row 2, column 'count'"),
        (TABLE, {"test": with_cell("Outcome", 1, "odd")}, "test.csv, row 3.*not a class in"),
        (trial(300), {"target": "count", "task": "classification"}, "classes; the limit is 100"),
    ],
)
def test_bad_input_is_named_with_its_column_and_row(source, table, settings, message):
    with pytest.raises(PQKError, match=message):
        source(table, **settings).load()


def test_too_many_categories_are_refused(source, monkeypatch):
    monkeypatch.setattr(columns, "MOST_CATEGORIES", 2)
    with pytest.raises(PQKError, match="'site' has 3 categories; the limit is 2"):
        source(TABLE).load()
