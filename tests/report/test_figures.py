from io import BytesIO

import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

from pqk.analysis.wording import score_text
from pqk.circuits import ChebyshevMap, ZZMap
from pqk.circuits.encoding import encode
from pqk.report.circuit_figure import circuit_figure
from pqk.report.sweep import sweep_figure
from tests.analysis.studies import AWKWARD

pytestmark = pytest.mark.filterwarnings("error")


def gate_labels(encoding):
    axes = circuit_figure.__wrapped__(encoding).axes[0]
    return axes.get_title("left") or axes.get_title(), [t.get_text() for t in axes.texts]


def test_a_small_circuit_is_drawn_whole():
    title, labels = gate_labels(encode(ChebyshevMap(4, 3), 2))
    assert title == "The whole circuit"
    assert len(labels) == 4 + 32 and "RX\nw4·acos(x0)" in labels


def test_a_large_circuit_is_a_readable_corner_and_a_map_of_all():
    encoding = encode(ZZMap(reps=24), 60)
    figure = circuit_figure.__wrapped__(encoding)
    assert figure.axes[1].images[0].get_array().shape == (60, encoding.circuit.depth())
    assert 30 < len(figure.axes[0].texts) < 150
    assert min(text.get_size() for text in figure.findobj(Text)) >= 6.5
    assert max(Image.open(BytesIO(circuit_figure(encoding))).size) < 1500


def test_odd_gates_and_names_are_drawn_as_text():
    inner = QuantumCircuit(3, name="$x^{$")
    inner.rx(Parameter("$\\no$"), 0)
    circuit = QuantumCircuit(9)
    circuit.append(inner.to_gate(), [8, 0, 2])
    circuit.barrier()
    circuit.ccx(1, 7, 8)
    circuit.swap(3, 4)
    encoding = encode(circuit, 1)
    assert "$X^{$\n$\\no$" in gate_labels(encoding)[1]
    assert Image.open(BytesIO(circuit_figure(encoding))).format == "PNG"


@pytest.mark.parametrize("runs", [1, 4, 500])
def test_a_sweep_of_any_length(runs):
    labels = np.resize(AWKWARD, runs).tolist()
    quantum = [*np.linspace(0.5, 0.9, runs - 1), None]
    image = Image.open(BytesIO(sweep_figure(labels, quantum, [0.7] * runs, "f1_weighted")))
    assert image.height < 2500
    axes = sweep_figure.__wrapped__(labels, quantum, [0.7] * runs, "r2").axes[0]
    np.testing.assert_array_equal(axes.lines[1].get_xdata(), np.array(quantum, float))
    assert axes.get_yticklabels()[0].get_text() == AWKWARD[0]


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.81081, "0.811"), (-1e-16, "0.000"), (2.5e-6, "2.5e-06"), (12345.678, "12,346")],
)
def test_scores_in_any_unit_keep_their_meaning(value, text):
    assert score_text(value) == text
