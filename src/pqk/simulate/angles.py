"""A circuit's angle expressions, evaluated for all rows at once and each only once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np
from qiskit.circuit import Parameter, ParameterExpression

from pqk.arrays import Floats, Indices
from pqk.errors import PQKError

# Each operation under Qiskit's name for it, then its partial derivatives.
OPERATIONS: dict[str, tuple[Callable[..., Any], Callable[..., tuple[Any, ...]]]] = {
    "ADD": (np.add, lambda a, b: (1, 1)),
    "SUB": (np.subtract, lambda a, b: (1, -1)),
    "MUL": (np.multiply, lambda a, b: (b, a)),
    "DIV": (np.divide, lambda a, b: (np.divide(1, b), -np.divide(a, b * b))),
    "POW": (np.power, lambda a, b: (b * np.power(a, b - 1), np.power(a, b) * np.log(a))),
    "SIN": (np.sin, lambda a: (np.cos(a),)),
    "COS": (np.cos, lambda a: (-np.sin(a),)),
    "TAN": (np.tan, lambda a: (1 / np.cos(a) ** 2,)),
    "ASIN": (np.arcsin, lambda a: (1 / np.sqrt(1 - a * a),)),
    "ACOS": (np.arccos, lambda a: (-1 / np.sqrt(1 - a * a),)),
    "ATAN": (np.arctan, lambda a: (1 / (1 + a * a),)),
    "EXP": (np.exp, lambda a: (np.exp(a),)),
    "LOG": (np.log, lambda a: (1 / a,)),
    "ABS": (np.abs, lambda a: (np.sign(a),)),
    "SIGN": (np.sign, lambda a: (0,)),
    "CONJ": (np.positive, lambda a: (1,)),
}
REFLECTED = {"RSUB": "SUB", "RDIV": "DIV", "RPOW": "POW"}
DOMAINS = {
    "ACOS": "arccos takes values in [-1, 1]",
    "ASIN": "arcsin takes values in [-1, 1]",
    "LOG": "log takes values above 0",
    "DIV": "a divisor cannot be 0",
    "POW": "a power must be real and finite",
}
Postfix = tuple[tuple[Any, Any, Any], ...]


@dataclass(frozen=True, slots=True)
class Node:
    """An operation on earlier nodes, or a "CONSTANT" `value`, or the "INPUT" column `value`."""

    operation: str
    operands: tuple[int, ...] = ()
    value: float = 0


@dataclass(frozen=True, eq=False)
class Angles:
    """Slot s is the value of node `outputs[s]`; `gate_names[s]` is the first gate that uses it."""

    nodes: tuple[Node, ...]
    outputs: tuple[int, ...]
    gate_names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.outputs)

    def constant(self, slot: int) -> float | None:
        """The slot's value if it is the same for every row."""
        node = self.nodes[self.outputs[slot]]
        return node.value if node.operation == "CONSTANT" else None

    def subset(self, slots: Sequence[int]) -> "Angles":
        outputs = tuple(self.outputs[slot] for slot in slots)
        return Angles(self.nodes, outputs, tuple(self.gate_names[slot] for slot in slots))

    def evaluate(self, rows: Floats, row_numbers: Indices | None = None) -> Floats:
        """Return (rows, slots), or refuse the first row for which an angle is undefined."""
        values = self._node_values(rows)
        angles = np.empty((len(self), len(rows)))
        for slot, node in enumerate(self.outputs):
            angles[slot] = values[node]
        if not np.isfinite(angles).all():
            row, slot = np.argwhere(~np.isfinite(angles.T))[0]
            number = row if row_numbers is None else row_numbers[row]
            raise PQKError(f"Row {number}, {self._explain_undefined(rows[row], slot)}")
        return np.ascontiguousarray(angles.T)

    def pull_back(self, rows: Floats, slopes: Floats) -> Floats:
        """Turn derivatives by the angles, (rows, slots), into derivatives by the rows' columns."""
        values = self._node_values(rows)
        totals: list[Any] = [0.0] * len(self.nodes)
        for slot, output in enumerate(self.outputs):
            totals[output] = slopes[:, slot]
        gradient = np.zeros(rows.shape)
        with np.errstate(all="ignore"):
            for index, node in reversed(list(enumerate(self.nodes))):
                if node.operation == "INPUT":
                    gradient[:, int(node.value)] = totals[index]
                elif node.operands:
                    partials = OPERATIONS[node.operation][1](*(values[i] for i in node.operands))
                    for operand, partial in zip(node.operands, partials, strict=True):
                        # On the edge of a domain, one infinite slope must not spoil the others.
                        term = totals[index] * partial
                        totals[operand] = totals[operand] + np.where(np.isfinite(term), term, 0.0)
        return gradient

    def _node_values(self, rows: Floats) -> list[Any]:
        columns = np.ascontiguousarray(rows.T)
        values: list[Any] = []
        with np.errstate(all="ignore"):
            for node in self.nodes:
                if node.operands:
                    function = OPERATIONS[node.operation][0]
                    values.append(function(*[values[i] for i in node.operands]))
                else:
                    is_input = node.operation == "INPUT"
                    values.append(columns[int(node.value)] if is_input else node.value)
        return values

    def _explain_undefined(self, row: Floats, slot: int) -> str:
        values = self._node_values(row[None])
        node = self.nodes[self.outputs[slot]]
        while undefined := [i for i in node.operands if not np.isfinite(values[i]).all()]:
            node = self.nodes[undefined[0]]
        cells = " and ".join(f"column {c} (value {float(row[c])})" for c in self._columns(node))
        return (
            f"{cells} is outside the domain of gate {self.gate_names[slot]}: "
            f"{DOMAINS.get(node.operation, 'its angle overflows')}. "
            "Scale or clip the features, or lower the bandwidth."
        )

    def _columns(self, node: Node) -> list[int]:
        if node.operation == "INPUT":
            return [int(node.value)]
        return sorted({c for i in node.operands for c in self._columns(self.nodes[i])})


class AngleCollector:
    """Gives equal expressions one slot, and folds what does not depend on the inputs."""

    def __init__(self, inputs: Sequence[Parameter], constants: Mapping[Parameter, float]) -> None:
        self._leaves = {p: Node("INPUT", (), column) for column, p in enumerate(inputs)}
        self._leaves |= {p: Node("CONSTANT", (), float(value)) for p, value in constants.items()}
        self._nodes: list[Node] = []
        self._indices: dict[Node, int] = {}
        self._replayed: dict[Postfix, int] = {}
        self._slots: dict[int, int] = {}
        self._gate_names: list[str] = []

    def slot(self, angle: ParameterExpression | float, scale: float, gate_name: str) -> int:
        """The slot of `scale * angle`."""
        known = len(self._nodes)
        index = self._parse(angle)
        if scale != 1:
            index = self._apply("MUL", index, self._parse(scale))
        if index not in self._slots:
            if not all(isfinite(node.value) for node in self._nodes[known:]):
                raise PQKError(f"Gate {gate_name} has an undefined angle; check the weights.")
            self._slots[index] = len(self._slots)
            self._gate_names.append(gate_name)
        return self._slots[index]

    def finish(self) -> Angles:
        return Angles(tuple(self._nodes), tuple(self._slots), tuple(self._gate_names))

    def _parse(self, term: ParameterExpression | complex) -> int:
        if isinstance(term, Parameter):
            return self._index(self._leaves[term])
        if isinstance(term, ParameterExpression):
            # The postfix form that Qiskit pickles and writes to QPY is its only view of the tree.
            # It is also a far quicker key than the expression, whose `==` expands both sides.
            steps = tuple([(step.op, step.lhs, step.rhs) for step in term._qpy_replay])
            if (index := self._replayed.get(steps)) is None:
                index = self._replayed[steps] = self._replay(steps)
            return index
        if term.imag:
            raise PQKError(f"An angle of the circuit holds the complex number {term}; use reals.")
        return self._index(Node("CONSTANT", (), float(term.real)))

    def _replay(self, steps: Postfix) -> int:
        stack: list[int] = []
        for code, *terms in steps:
            stack += [self._parse(term) for term in terms if term is not None]
            name = str(code).removeprefix("OpCode.")
            operation = REFLECTED.get(name, name)
            operands = [stack.pop() for _ in range(OPERATIONS[operation][0].nin)]  # type: ignore[attr-defined]
            stack.append(self._apply(operation, *(operands[:: 1 if name in REFLECTED else -1])))
        return stack.pop()

    def _apply(self, operation: str, *operands: int) -> int:
        nodes = [self._nodes[index] for index in operands]
        if all(node.operation == "CONSTANT" for node in nodes):
            with np.errstate(all="ignore"):
                return self._parse(OPERATIONS[operation][0](*(node.value for node in nodes)))
        return self._index(Node(operation, operands))

    def _index(self, node: Node) -> int:
        index = self._indices.setdefault(node, len(self._nodes))
        if index == len(self._nodes):
            self._nodes.append(node)
        return index
