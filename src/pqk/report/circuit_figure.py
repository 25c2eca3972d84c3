"""A circuit drawing that stays readable at any size.

A small circuit is drawn whole. Of a large one the first qubits and gates are drawn, above a map of
all of it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from qiskit.circuit import CircuitInstruction, ParameterExpression

from pqk.circuits.encoding import Encoding
from pqk.report.canvas import GREY, INK, WIDTH, blank, place, png, shortened
from pqk.report.circuit_map import draw_map

MOST_WHOLE_QUBITS = 8
CORNER_QUBITS = 6
MOST_DRAWN_WIRES = 16
# Inches.
WIRE_GAP, BOX_HEIGHT, LETTER, MARGIN, MAP_HEIGHT = 0.42, 0.33, 0.052, 0.45, 2.6

CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
FIXED, FEATURES, WEIGHTS = "#e4e7eb", "#bfe0f5", "#fbe3b0"
CONTROLLED = re.compile(r"(c+)(x|y|z|h|p|s|sx|rx|ry|rz|u|u1|u3|swap)")


@dataclass(frozen=True)
class Box:
    """A gate as drawn: dots on `controls`, and a labelled box on each of `targets`."""

    name: str
    angle: str
    colour: str
    controls: tuple[int, ...]
    targets: tuple[int, ...]

    @property
    def width(self) -> float:
        return max(0.26, LETTER * len(self.angle) + 0.08, 0.075 * len(self.name) + 0.1)

    @property
    def span(self) -> range:
        return range(min(self.controls + self.targets), max(self.controls + self.targets) + 1)


Line = list[list[Box]]


@png
def circuit_figure(encoding: Encoding) -> Figure:
    circuit = encoding.circuit
    wires = circuit.num_qubits if circuit.num_qubits <= MOST_WHOLE_QUBITS else CORNER_QUBITS
    most_lines = min(3, MOST_DRAWN_WIRES // wires) if wires == circuit.num_qubits else 1
    lines, whole = _lines(encoding, wires, most_lines)
    line_height = (wires + 0.6) * WIRE_GAP
    drawing = len(lines) * line_height
    below = 0 if whole else MAP_HEIGHT + 0.2
    figure = blank(drawing + below + 0.35)
    axes = place(figure, 0, below, WIDTH, drawing)
    axes.set(xlim=(0, WIDTH), ylim=(drawing, 0))
    axes.set_axis_off()
    for index, line in enumerate(lines):
        _draw_line(axes, line, wires, index * line_height + WIRE_GAP / 2)
    title = "The whole circuit" if whole else f"The first gates on qubits 0 to {wires - 1}"
    axes.set_title(title, x=0.01)
    names = {FEATURES: "takes features", WEIGHTS: "takes weights only", FIXED: "fixed"}
    used = {box.colour for line in lines for column in line for box in column}
    keys = [Patch(fc=colour, ec=GREY, label=names[colour]) for colour in names if colour in used]
    figure.legend(handles=keys, loc="upper right", ncols=3, fontsize=8)
    if not whole:
        draw_map(place(figure, 0.6, 0.5, WIDTH - 0.8, MAP_HEIGHT - 0.55), circuit)
    return figure


def _lines(encoding: Encoding, wires: int, most_lines: int) -> tuple[list[Line], bool]:
    """Columns of gates, wrapped into lines, and whether they hold the whole circuit."""
    circuit, features = encoding.circuit, set(encoding.features)
    most_columns = most_lines * int(WIDTH / 0.3)
    columns: Line = []
    free = [0] * (wires + 1)
    whole = wires == circuit.num_qubits
    for instruction in circuit.data:
        qubits = [circuit.find_bit(qubit).index for qubit in instruction.qubits]
        if instruction.name == "barrier" or not qubits or min(qubits) >= wires:
            continue
        # A gate that reaches beyond the drawn wires gets a stub towards the next one.
        box = _box(instruction, [min(qubit, wires) for qubit in qubits], features)
        column = max(free[wire] for wire in box.span)
        for wire in box.span:
            free[wire] = column + 1
        if column > 2 * most_columns:
            whole = False
            break
        if column == len(columns):
            columns.append([])
        columns[column].append(box)
    lines: list[Line] = [[]]
    for boxes in columns:
        if sum(map(_column_width, [*lines[-1], boxes])) > WIDTH - MARGIN - 0.2:
            if len(lines) == most_lines:
                return lines, False
            lines.append([])
        lines[-1].append(boxes)
    return lines, whole


def _column_width(boxes: Sequence[Box]) -> float:
    return max(box.width for box in boxes) + 0.07


def _box(instruction: CircuitInstruction, qubits: list[int], features: set) -> Box:
    name, controls = instruction.name, 0
    if match := CONTROLLED.fullmatch(name):
        name, controls = match[2], len(match[1])
    angles = [p for p in instruction.params if isinstance(p, ParameterExpression | float | int)]
    inputs = {p for a in angles if isinstance(a, ParameterExpression) for p in a.parameters}
    return Box(
        "U" if name == "unitary" else shortened([name.upper()], 14)[0],
        shortened([", ".join(map(_angle_text, angles))], 24)[0],
        FEATURES if inputs & features else WEIGHTS if inputs else FIXED,
        tuple(qubits[:controls]),
        tuple(qubits[controls:]),
    )


def _angle_text(angle: ParameterExpression | float) -> str:
    text = re.sub(r"\[(\d+)\]", r"\1", str(angle)).replace(" ", "").replace("*", "·")
    text = re.sub(r"3\.14159265\d*", "π", text)
    return re.sub(r"\d+\.\d+", lambda number: f"{float(number[0]):.3g}", text)


def _draw_line(axes: Axes, line: Line, wires: int, top: float) -> None:
    def height(wire: int) -> float:
        return top + min(wire, wires - 0.45) * WIRE_GAP

    end = MARGIN + sum(map(_column_width, line)) + 0.1
    strokes = [[(MARGIN - 0.05, height(wire)), (end, height(wire))] for wire in range(wires)]
    outlines, colours, dots = [], [], []
    for wire in range(wires):
        axes.text(MARGIN - 0.1, height(wire), f"q{wire}", ha="right", va="center", size=8)
    left = MARGIN
    for boxes in line:
        x = left + _column_width(boxes) / 2
        left += _column_width(boxes)
        for box in boxes:
            strokes.append([(x, height(box.span[0])), (x, height(box.span[-1]))])
            dots += [(x, height(wire)) for wire in box.controls if wire < wires]
            drawn = sorted(wire for wire in box.targets if wire < wires)
            # Targets on neighbouring wires share one tall box.
            joined = len(drawn) > 1 and drawn[-1] - drawn[0] < len(drawn)
            for first, last in (
                [(drawn[0], drawn[-1])] if joined else zip(drawn, drawn, strict=True)
            ):
                y = (height(first) + height(last)) / 2
                half = np.array([box.width, BOX_HEIGHT + (last - first) * WIRE_GAP]) / 2
                outlines.append((x, y) + CORNERS * half)
                colours.append(box.colour)
                label = "\n".join(filter(None, [box.name, box.angle]))
                axes.text(x, y, label, ha="center", va="center", size=6.5, zorder=4)
    axes.add_collection(LineCollection(strokes, colors=INK, linewidths=0.8, zorder=1))
    axes.add_collection(PolyCollection(outlines, fc=colours, ec=GREY, linewidths=0.6, zorder=2))
    if dots:
        axes.plot(*np.transpose(dots), "o", ms=4, color=INK, zorder=3)
