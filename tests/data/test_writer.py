import csv
from io import StringIO

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from pqk.data.writer import csv_text


def test_formulas_become_text_and_numbers_stay():
    table = pd.DataFrame({"=name": ["=1+1", "@A1", "-1", "+x", "a-b"], "n": [-1, 2, -3, 4, 5]})
    assert csv_text(table) == "'=name,n\n'=1+1,-1\n'@A1,2\n-1,-3\n'+x,4\na-b,5\n"


@given(st.text('=+-@;,\t\r\n" x', max_size=6), st.sampled_from(",;\t"))
def test_no_cell_starts_a_formula_whatever_separates_cells(text, delimiter):
    written = csv_text(pd.DataFrame({"a": ["z"], "b": pd.Categorical([text])}))
    rows = csv.reader(StringIO(written, newline=""), delimiter=delimiter)
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in rows for cell in row)
