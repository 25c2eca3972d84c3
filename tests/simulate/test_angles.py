import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit.circuit import ParameterVector

from pqk.errors import PQKError
from pqk.simulate.angles import AngleCollector

X = ParameterVector("x", 3)
# Each keeps its result within every other's domain.
UNARY = [
    lambda e: e.sin(),
    lambda e: e.cos(),
    lambda e: e.arctan(),
    lambda e: (e.sin() / 2).arccos(),
    lambda e: (e.cos() / 2).arcsin(),
    lambda e: e.sin().tan(),
    lambda e: e.cos().exp(),
    lambda e: (e * e + 1).log(),
    lambda e: abs(e + 0.123),
    lambda e: (e + 0.123).sign(),
    lambda e: -e,
    lambda e: 1.5 - e,
    lambda e: e - 1.5,
    lambda e: 3 / (2 + e.sin()),
    lambda e: 2 ** e.sin(),
    lambda e: e.sin() ** 3,
]
BINARY = [
    operator.add,
    operator.sub,
    operator.mul,
    lambda a, b: a / (b.cos() + 2),
    lambda a, b: (a.sin() + 2) ** b.cos(),
]
expressions = st.recursive(
    st.sampled_from(list(X)),
    lambda inner: (
        st.builds(lambda f, e: f(e), st.sampled_from(UNARY), inner)
        | st.builds(lambda f, a, b: f(a, b), st.sampled_from(BINARY), inner, inner)
    ),
    max_leaves=6,
)
ROWS = np.random.default_rng(0).uniform(-2, 2, (4, 3))


def collected(*terms, inputs=X, constants=None):
    collector = AngleCollector(inputs, constants or {})
    for term in terms:
        collector.slot(term, 1, "rx")
    return collector.finish()


@settings(max_examples=150)
@given(expressions)
def test_values_agree_with_binding(expression):
    right = [expression.bind_all(dict(zip(X, row, strict=True))) for row in ROWS]
    np.testing.assert_allclose(collected(expression).evaluate(ROWS)[:, 0], right, atol=1e-12)


@given(expressions)
def test_derivatives_agree_with_finite_differences(expression):
    angles, step = collected(expression), 1e-6
    slopes = [angles.evaluate(ROWS + d) - angles.evaluate(ROWS - d) for d in step * np.eye(3)]
    right = np.hstack(slopes) / (2 * step)
    np.testing.assert_allclose(angles.pull_back(ROWS, np.ones((4, 1))), right, atol=1e-6)


def test_equal_expressions_share_a_slot_and_weights_fold():
    angles = collected(2 * X[0], 2 * X[0], X[1].sin(), inputs=[X[0]], constants={X[1]: 0.5})
    assert [angles.constant(slot) for slot in range(len(angles))] == [None, np.sin(0.5)]


@pytest.mark.parametrize(
    ("expression", "value", "cause"),
    [
        (X[0] * X[2].arccos(), 1.5, "arccos"),
        (X[2].log() + X[1], 0.0, "log"),
        (1 / X[2], 0.0, "divisor"),
        (X[2] ** 0.5, -1.0, "power"),
        (X[2].exp(), 1e4, "overflows"),
    ],
)
def test_a_value_outside_the_domain_is_refused_by_row_column_and_gate(expression, value, cause):
    rows = np.full((3, 3), 0.5)
    rows[1, 2] = value
    with pytest.raises(PQKError, match=rf"Row 1, column 2 \(value {value}\).*gate rx.*{cause}"):
        collected(expression).evaluate(rows)


def test_a_weight_outside_the_domain_is_refused():
    with pytest.raises(PQKError, match="undefined angle"):
        collected(X[0] * X[1].arccos(), inputs=[X[0]], constants={X[1]: 2.0})
