"""A whole circuit at a glance: a pixel for each qubit and layer, coloured by its gate."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from qiskit import QuantumCircuit

from pqk.report.canvas import BLUE, FAINT, GREEN, INK, ORANGE, VERMILION, shortened

MOST_GATES = 50_000
# For the commonest gates in turn; all others share the last.
COLOURS = (FAINT, BLUE, ORANGE, GREEN, VERMILION, INK)


def draw_map(axes: Axes, circuit: QuantumCircuit) -> None:
    names = [name for name in circuit.count_ops() if name != "barrier"]
    kinds = {name: min(rank + 1, len(COLOURS)) for rank, name in enumerate(names)}
    index_of = {qubit: index for index, qubit in enumerate(circuit.qubits)}
    depth = [0] * circuit.num_qubits
    marks = []
    for instruction in circuit.data[:MOST_GATES]:
        if instruction.name in kinds and (qubits := [index_of[q] for q in instruction.qubits]):
            layer = max(depth[qubit] for qubit in qubits)
            for qubit in qubits:
                depth[qubit] = layer + 1
                marks.append((qubit, layer, kinds[instruction.name]))
    grid = np.zeros((circuit.num_qubits, max(1, *depth)), dtype=np.uint8)
    rows, layers, values = np.array(marks, dtype=int).reshape(-1, 3).T
    grid[rows, layers] = values
    colours = ListedColormap(["white", *COLOURS])
    axes.imshow(grid, cmap=colours, vmin=-0.5, vmax=len(COLOURS) + 0.5, aspect="auto")

    whole = len(circuit.data) <= MOST_GATES
    title = "The whole circuit" if whole else f"The first {MOST_GATES:,} gates"
    axes.set(title=title, xlabel="layer", ylabel="qubit")
    axes.locator_params(integer=True)
    if len(names) > len(COLOURS):
        names[len(COLOURS) - 1 :] = ["others"]
    axes.legend(
        [Patch(color=colour) for colour in COLOURS[: len(names)]],
        shortened([name.upper() for name in names], 10),
        loc="lower right",
        bbox_to_anchor=(1.01, 0.98),
        ncols=len(COLOURS),
        fontsize=8,
    )
