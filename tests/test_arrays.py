import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pqk.arrays import distinct_rows

shapes = st.tuples(st.integers(0, 40), st.integers(0, 4))
values = st.sampled_from([0.0, -0.0, 1.0, -1.0, 2.0, 0.1, np.nextafter(0.1, 1)])


def check(rows):
    seen = {}
    owners = [seen.setdefault(tuple(row), index) for index, row in enumerate(rows.tolist())]
    first, inverse = distinct_rows(rows)
    assert first.tolist() == list(seen.values())
    assert first[inverse].tolist() == owners


@given(arrays(float, shapes, elements=values))
def test_distinct_rows_are_first_occurrences_in_order(rows):
    check(rows)


def test_distinct_rows_of_a_long_strided_table():
    check(np.random.default_rng(0).integers(-4, 5, (8, 6000)).astype(float).T[:, ::2])
