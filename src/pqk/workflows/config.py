"""The typed settings of one run, built from Hydra's plain values."""

import re
from dataclasses import dataclass, replace
from typing import Any

from qiskit import QuantumCircuit

from pqk import backends
from pqk.analysis.nested import Comparing
from pqk.backends.protocol import Backend
from pqk.circuits import ChebyshevMap, FeatureMap, HeisenbergMap, PauliMap, ZZMap, load_circuit
from pqk.data.cart import Cart
from pqk.data.dataset import Source
from pqk.data.digits import Digits
from pqk.data.motifs import Motifs
from pqk.data.preprocessing import Preprocessing
from pqk.data.uniform import Uniform
from pqk.data.user_table import UserTable
from pqk.errors import PQKError
from pqk.events import Note, emit
from pqk.learn.circuit_search import CircuitSearch
from pqk.learn.projector import QuantumProjector
from pqk.learn.study import Recipe
from pqk.learn.tuning import Search
from pqk.tracking.registry import Registry
from pqk.workflows.cluster import Dask
from pqk.workflows.compose import Values
from pqk.workflows.invocation import SPENDING_LIMIT, Invocation
from pqk.workflows.sections import UserPath, call, choose, fill, section

SOURCES: dict[str, type[Source]] = {
    source.kind: source for source in (Digits, Cart, Motifs, Uniform, UserTable)
}
MAPS: dict[str, type[FeatureMap] | None] = {
    "zz": ZZMap,
    "pauli": PauliMap,
    "heisenberg": HeisenbergMap,
    "chebyshev": ChebyshevMap,
    "file": None,
}
SECTIONS = [
    "data",
    "preprocessing",
    "circuit",
    "backend",
    "search",
    "tuning",
    "compare",
    "registry",
    "store",
    "dask",
]
PRESET_SCORINGS = ("accuracy", "f1_weighted")
BACKENDS = {
    "exact": "ExactBackend",
    "aer": "AerBackend",
    "ibm": "IBMBackend",
    "recorded": "RecordedBackend",
}


@dataclass(frozen=True)
class General:
    """The settings that belong to no section."""

    name: str
    seed: int
    measurement: str
    output_dir: UserPath | None
    extra_rows: UserPath | None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,99}", self.name):
            raise PQKError(f"name is {self.name!r}; use letters, digits, '.', '-' and '_'.")
        if not 0 <= self.seed < 2**32:
            raise PQKError(f"seed is {self.seed}; choose from 0 to {2**32 - 1}.")


@dataclass(frozen=True)
class Store:
    folder: UserPath
    slow_seconds: float
    source: UserPath | None
    export: UserPath | None


@dataclass(frozen=True)
class Readout:
    """The circuit settings that all circuits have."""

    bandwidth: float
    measured_qubits: tuple[int, ...] | None
    correlators: tuple[str, ...]


@dataclass(frozen=True)
class CircuitFile:
    path: UserPath
    features: str | list[str] | None
    weights: str | list[str] | dict[str, float] | None


@dataclass(frozen=True)
class Config:
    """`values` are the same settings as Hydra composed them, for the record."""

    invocation: Invocation
    values: Values
    general: General
    source: Source
    engineered_labels: bool
    recipe: Recipe
    comparing: Comparing
    registry: Registry
    store: Store
    dask: Dask


def parse_general(values: Values) -> General:
    return fill(General, {k: v for k, v in values.items() if k not in SECTIONS}, "")


def parse_config(values: Values, invocation: Invocation) -> Config:
    general = parse_general(values)
    store = fill(Store, values["store"], "store")
    data = section(values["data"], "data")
    engineered = call(_flag, {"engineered_labels": data.pop("engineered_labels")}, "data")
    source = fill(choose(SOURCES, data.get("kind"), "data"), data, "data")
    backend = _backend(values["backend"], invocation, general, store, source)
    projector = _projector(values["circuit"], general, backend)
    recipe = Recipe(
        fill(Preprocessing, values["preprocessing"], "preprocessing"),
        projector,
        _suiting_the_task(fill(Search, values["search"], "search"), source, invocation),
        _sparing_typed_values(
            fill(CircuitSearch, values["tuning"], "tuning"), projector, invocation
        ),
        general.seed,
    )
    return Config(
        invocation,
        values,
        general,
        source,
        engineered,
        recipe,
        fill(Comparing, values["compare"], "compare"),
        fill(Registry, values["registry"], "registry"),
        store,
        fill(Dask, values["dask"], "dask"),
    )


def _flag(engineered_labels: bool) -> bool:
    return engineered_labels


def _backend(
    values: Any, invocation: Invocation, general: General, store: Store, source: Source
) -> Backend:
    settings = section(values, "backend")
    kind = settings.pop("kind", None)
    backend_class = getattr(backends, choose(BACKENDS, kind, "backend"))
    if settings.pop("max_qpu_minutes", None) is not None:
        emit(Note(f"{SPENDING_LIMIT} in a config file is ignored; only a typed limit counts."))
    folder = str(store.folder.absolute())
    if kind == "ibm":
        limit = {"max_qpu_minutes": invocation.max_qpu_minutes, "invocation": invocation.id}
        settings |= {"store": folder, **limit}
    elif kind == "aer":
        settings |= {"store": folder, "slow_seconds": store.slow_seconds, "seed": general.seed}
    elif kind == "recorded" and isinstance(source, Cart):
        settings |= {"data_folder": source.folder}
    backend = fill(backend_class, settings, "backend")
    return (
        backends.StoredBackend(backend, folder, store.slow_seconds) if kind == "exact" else backend
    )


def _projector(values: Any, general: General, backend: Backend) -> QuantumProjector:
    settings = section(values, "circuit")
    map_class = choose(MAPS, settings.pop("kind", None), "circuit")
    readout = fill(
        Readout, {name: settings.pop(name) for name in Readout.__match_args__}, "circuit"
    )
    circuit: FeatureMap | QuantumCircuit
    roles: dict[str, Any] = {}
    if map_class is None:
        file = fill(CircuitFile, settings, "circuit")
        circuit = load_circuit(file.path)
        roles = {"features": file.features, "weights": file.weights}
    else:
        circuit = map_class()
        call(circuit.__init__, settings, "circuit")  # type: ignore[misc]
    return QuantumProjector(
        circuit,
        **roles,
        bandwidth=readout.bandwidth,
        measurement=general.measurement,
        qubits=readout.measured_qubits,
        correlators=readout.correlators,
        backend=backend,
        random_state=general.seed,
    )


def _suiting_the_task(search: Search, source: Source, invocation: Invocation) -> Search:
    """Presets score classes, which `data.task=regression` does away with."""
    regression = getattr(source, "task", None) == "regression"
    if regression and search.scoring in PRESET_SCORINGS and not invocation.sets("search.scoring"):
        return replace(search, scoring=None)
    return search


def _sparing_typed_values(
    tuning: CircuitSearch, projector: QuantumProjector, invocation: Invocation
) -> CircuitSearch:
    """Automatic tuning leaves alone a bandwidth or depth that the user typed."""
    depth = getattr(projector.circuit, "depth_parameter", None)
    if tuning.bandwidth is None and invocation.sets("circuit.bandwidth"):
        tuning = replace(tuning, bandwidth=())
    if tuning.depth is None and invocation.sets(f"circuit.{depth}"):
        tuning = replace(tuning, depth=())
    return tuning
