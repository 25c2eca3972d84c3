"""A circuit whose parameters are sorted into features and weights."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

from pqk.arrays import Floats
from pqk.circuits.feature_map import WEIGHT_VECTOR, FeatureMap
from pqk.errors import PQKError, suggestion

# Parameters or their names, or names that a whole vector shares ("theta" for theta[0]...).
Selection = str | Iterable[Parameter | str]


@dataclass(frozen=True, eq=False)
class Encoding:
    """What every backend consumes. Column j of a row is the value of `features[j]`."""

    circuit: QuantumCircuit
    features: tuple[Parameter, ...]
    weights: tuple[Parameter, ...]
    weight_values: Floats

    def with_weights(self, values: ArrayLike) -> Self:
        array = np.asarray(values)
        is_real = array.dtype.kind in "iuf" and np.isfinite(array).all()
        if array.shape != (len(self.weights),) or not is_real:
            raise PQKError(
                f"The circuit has {len(self.weights)} weights; give one finite number for each. "
                f"{array.size} value(s) were given."
            )
        return replace(self, weight_values=array.astype(np.float64))

    def weighted_circuit(self) -> QuantumCircuit:
        """The circuit with its weights assigned, so that only features are left."""
        return self.circuit.assign_parameters(
            dict(zip(self.weights, self.weight_values, strict=True))
        )


def encode(
    circuit: FeatureMap | QuantumCircuit,
    n_features: int,
    features: Selection | None = None,
    weights: Selection | Mapping[Parameter | str, float] | None = None,
    seed: int | None = 0,
) -> Encoding:
    """Size a map and sort its parameters. Weights without values are drawn from [0, 1)."""
    if isinstance(circuit, FeatureMap):
        circuit = circuit.build(n_features)
        weights = _vector(circuit, WEIGHT_VECTOR) if weights is None else weights
    if not isinstance(circuit, QuantumCircuit):
        raise PQKError(
            f"The circuit is a {type(circuit).__name__}; give a map from pqk.circuits or a "
            "parameterised QuantumCircuit."
        )
    inputs, trained = _sort_parameters(circuit, features, weights)
    if len(inputs) != n_features:
        raise PQKError(
            f"The circuit takes {len(inputs)} features, but the rows have {n_features} columns. "
            "If some of its parameters are weights, name them with `weights` or `features`."
        )
    encoding = Encoding(circuit, inputs, trained, np.random.default_rng(seed).random(len(trained)))
    if isinstance(weights, Mapping):
        return encoding.with_weights([v for value in weights.values() for v in np.ravel(value)])
    return encoding


def _sort_parameters(
    circuit: QuantumCircuit, features: Selection | None, weights: Selection | None
) -> tuple[tuple[Parameter, ...], tuple[Parameter, ...]]:
    if features is None:
        trained = _select(circuit, () if weights is None else weights)
        return _others(circuit, trained), trained
    inputs = _select(circuit, features)
    trained = _others(circuit, inputs) if weights is None else _select(circuit, weights)
    if shared := set(inputs) & set(trained):
        raise PQKError(f"Parameter {min(p.name for p in shared)} is both a feature and a weight.")
    if left := _others(circuit, inputs + trained):
        raise PQKError(f"Parameter {left[0].name} is neither a feature nor a weight; name it.")
    return inputs, trained


def _select(circuit: QuantumCircuit, selection: Selection) -> tuple[Parameter, ...]:
    by_name = {parameter.name: parameter for parameter in circuit.parameters}
    items = [selection] if isinstance(selection, str | Parameter) else selection
    names = []
    for name in (getattr(item, "name", str(item)) for item in items):
        members = () if name in by_name else _vector(circuit, name)
        names += [member.name for member in members] or [name]
    for name in names:
        if name not in by_name:
            raise PQKError(f"The circuit has no parameter {name!r}.{suggestion(name, by_name)}")
    if len(set(names)) < len(names):
        raise PQKError(f"Parameter {max(names, key=names.count)} is named twice.")
    return tuple(by_name[name] for name in names)


def _vector(circuit: QuantumCircuit, name: str) -> tuple[Parameter, ...]:
    # OpenQASM has no parameter vectors: Qiskit writes w[3] there as _w_3_.
    element = re.compile(rf"_?{re.escape(name)}[\[_]?\d+[\]_]?")
    return _naturally_sorted(p for p in circuit.parameters if element.fullmatch(p.name))


def _others(circuit: QuantumCircuit, taken: Iterable[Parameter]) -> tuple[Parameter, ...]:
    return _naturally_sorted(set(circuit.parameters) - set(taken))


def _naturally_sorted(parameters: Iterable[Parameter]) -> tuple[Parameter, ...]:
    def key(parameter: Parameter) -> tuple[list[str | int], str]:
        parts = re.split(r"(\d+)", parameter.name)
        return [int(part) if i % 2 else part for i, part in enumerate(parts)], parameter.name

    return tuple(sorted(parameters, key=key))
