import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pqk import PQKError
from pqk.data import reader
from pqk.data.reader import FileFormat, read_batches, read_table
from pqk.data.user_table import UserTable
from pqk.events import listening
from tests.data.tables import trial

TABLE = trial()
CLEAN = TABLE.to_csv(index=False)
GERMAN = TABLE.to_csv(index=False, sep=";", decimal=",")
GROUPED = TABLE.assign(
    count=TABLE["count"].map("{:,}".format), mass=TABLE.mass.map("{:,.1f}".format)
)
SWAPPED = str.maketrans(",.", ".,")
SPELLINGS = {
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "semicolons": TABLE.to_csv(index=False, sep=";"),
    "decimal commas": GERMAN,
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "thousands": GROUPED.to_csv(index=False),
    "German thousands": GROUPED.assign(
        **{
            name: GROUPED[name].astype("str").str.translate(SWAPPED)
            for name in ("Dose (µg)", "count", "mass")
        }
    ).to_csv(index=False, sep=";"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n  \n", 9),
    "title": 'Outcome\n"Trial 7, May",,,,\nExported:,2024\n\n' + CLEAN,
    "separator hint": "sep=;\n" + GERMAN,
    "stray spaces": GERMAN.replace(";", " ; "),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "whole lines quoted": pd.Series(CLEAN.splitlines()).to_csv(index=False, header=False),
    "missing as NA": TABLE.to_csv(index=False, na_rep="NA"),
    "row index": TABLE.to_csv(),
}


def assert_reads_as_clean(path, **settings):
    data = UserTable(path=str(path), target=" outcome", **settings).load()
    pd.testing.assert_frame_equal(data.table, TABLE.iloc[:, :4], check_dtype=False)
    np.testing.assert_array_equal(data.target, TABLE.Outcome)


def written(folder, text, encoding="utf-8"):
    (path := folder / "table, (é) [1].csv").write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_file_reads_the_same_however_it_is_spelled(tmp_path, name):
    assert_reads_as_clean(written(tmp_path, SPELLINGS[name]))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_windows_encoding_is_named_and_then_read(tmp_path, encoding):
    path = written(tmp_path, GERMAN, encoding)
    with pytest.raises(
        PQKError, match=f"not text in the encoding utf-8.*data.encoding.*{encoding}"
    ):
        assert_reads_as_clean(path)
    assert_reads_as_clean(path, encoding=encoding)


def test_a_table_larger_than_one_pack_of_cells_is_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_CELLS_AT_ONCE", 35)
    assert_reads_as_clean(written(tmp_path, CLEAN))


def test_parquet_reads_like_csv(tmp_path):
    TABLE.astype({"site": "category"}).set_axis(TABLE.index[::-1] * 2).to_parquet(tmp_path / "t.pq")
    assert_reads_as_clean(tmp_path / "t.pq")


def test_excel_finds_the_sheet_and_the_header_and_says_so(tmp_path):
    path, notes = tmp_path / "book.XLSX", []
    with path.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as book:
        pd.DataFrame({"Read me": ["A trial"]}).to_excel(book, sheet_name="About", index=False)
        TABLE.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    with listening(notes.append):
        assert_reads_as_clean(path)
    assert "'Data' is read" in notes[0].text
    with pytest.raises(PQKError, match="no column ' outcome'"):
        assert_reads_as_clean(path, sheet="about")
    with pytest.raises(PQKError, match="no sheet 'Raw', only 'About', 'Data'"):
        assert_reads_as_clean(path, sheet="Raw")


def test_excel_numbers_stay_beside_text_with_decimal_commas(tmp_path):
    table = pd.DataFrame({"real": [1.234, 2.345], "typed": ["0,5", "1,234"]})
    table.to_excel(tmp_path / "t.xlsx", index=False)
    read = read_table(tmp_path / "t.xlsx", ["real"], FileFormat())
    assert read.astype(float).to_numpy().tolist() == [[1.234, 0.5], [2.345, 1.234]]


@pytest.mark.parametrize(
    ("text", "as_comma", "as_point"),
    [('x,y\n"1,234",a\n7,b\n', 1.234, 1234), ("x;y\n1.234;a\n7;b\n", 1234, 1.234)],
)
def test_an_ambiguous_number_is_never_guessed(tmp_path, text, as_comma, as_point):
    path = written(tmp_path, text)
    with pytest.raises(PQKError, match=r"row 2, column 'x': 1.234 could.*data.decimal"):
        read_table(path, ["y"], FileFormat())
    for decimal, value in {"comma": as_comma, "point": as_point}.items():
        assert float(read_table(path, ["y"], FileFormat(decimal=decimal)).x.iloc[0]) == value


def test_a_later_batch_cannot_change_what_an_earlier_one_meant(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_ROWS_AT_ONCE", 1)
    path = written(tmp_path, "x;y\n0,5;a\n1.234;b\n1,234;c\n")
    batches = read_batches(path, ["x"], FileFormat(), ["x"])
    assert pd.concat(batches).x.tolist() == [0.5, 1234, 1.234]


@given(
    st.lists(st.floats(-1e15, 1e15), min_size=1, max_size=8),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), (";", ".")]),
)
def test_numbers_come_back_to_the_last_digit(tmp_path_factory, numbers, marks):
    table = pd.DataFrame({"x": [0.5, *numbers], "y": "a"})
    text = table.to_csv(index=False, sep=marks[0], decimal=marks[1])
    path = written(tmp_path_factory.mktemp("numbers"), text)
    assert next(read_batches(path, ["x"], FileFormat(), ["x"])).x.tolist() == table.x.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        ("x,label\n", "header but no rows"),
        ("x,x ,label\n1,2,a\n", "both column 1 and column 2 'x'"),
        ("x;lable\n1,5;a\n", "no column 'label'. Did you mean 'lable'"),
        ("1,2\n3,4\n", "no column 'label'. Its columns are"),
        ("x,z,label\n1,2,a\n\n3,4", "row 4 has 2 cells, but the header in row 1 has 3"),
        ("x,label\n1,5,a\n", "row 2 has 3 cells"),
        ('x,label\n1,"a\n2,b\n3,c\n', "row 2: .*unclosed quote"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(PQKError, match=message):
        read_table(written(tmp_path, text), ["label"], FileFormat())


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.xls", "folder", "absent.csv"])
def test_what_is_not_a_table_is_refused_by_name(tmp_path, name):
    (tmp_path / "folder").mkdir()
    if name.startswith("t."):
        (tmp_path / name).write_text(CLEAN)
    with pytest.raises(PQKError, match=name):
        read_table(tmp_path / name, ["Outcome"], FileFormat())


def test_a_cell_may_hold_a_line_break(tmp_path):
    table = read_table(written(tmp_path, 'x,y\n"a\nb",1\nc,2\n'), ["y"], FileFormat())
    assert table.x.to_dict() == {2: "a\nb", 4: "c"}


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MOST_ROWS", 10, "more than 10 rows"),
        ("MOST_CELLS", 100, "more than 20 rows"),
        ("MOST_COLUMNS", 4, "5 columns; the limit is 4"),
    ],
)
def test_limits_are_refused_before_the_rest_is_read(tmp_path, monkeypatch, limit, value, message):
    monkeypatch.setattr(reader, limit, value)
    with pytest.raises(PQKError, match=message):
        read_table(written(tmp_path, CLEAN + "a broken last row"), ["Outcome"], FileFormat())


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_batches_hold_the_wanted_columns_of_every_row(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(reader, "_ROWS_AT_ONCE", 25)
    getattr(TABLE, f"to_{kind}")(path := tmp_path / f"t.{kind}", index=False)
    batches = list(read_batches(path, ["Site", "mass"], FileFormat(), ["mass"]))
    assert list(map(len, batches)) == [25, 25, 10]
    expected = TABLE[["site", "mass"]].rename(columns={"site": "Site"})
    pd.testing.assert_frame_equal(pd.concat(batches, ignore_index=True), expected)
