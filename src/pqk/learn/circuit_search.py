"""Tuning the circuit's bandwidth and depth together with C and gamma."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import product
from numbers import Integral

from sklearn.base import clone

from pqk.arrays import Floats
from pqk.backends.protocol import Projections, RowOrigin
from pqk.circuits import FeatureMap
from pqk.circuits.chebyshev import FEWEST_DEFAULT_LAYERS
from pqk.errors import PQKError
from pqk.events import Metric, Note, emit, progress, silenced
from pqk.learn.alignment import Alignment, align_weights
from pqk.learn.candidates import SMALL_TABLE_ROWS
from pqk.learn.problem import Problem, check_candidates
from pqk.learn.projector import QuantumProjector
from pqk.learn.tuning import Grid, Tuned, fit_best, score_grid

_NARROWER = (0.5, 0.25)


@dataclass(frozen=True)
class CircuitSearch:
    """Which circuits to try. An empty list keeps the circuit's own value.

    None sizes the list to the table: the circuit's bandwidth with a half and a quarter of it and,
    on small tables, its depth and one less.
    """

    bandwidth: tuple[float, ...] | None = ()
    depth: tuple[int, ...] | None = ()
    alignment: Alignment = field(default_factory=Alignment)

    def __post_init__(self) -> None:
        if self.bandwidth:
            check_candidates("bandwidth", self.bandwidth)
        for depth in self.depth or ():
            if not isinstance(depth, Integral) or depth < 1:
                raise PQKError(f"Each depth must be a whole number from 1 up, not {depth!r}.")


@dataclass(frozen=True)
class Trial:
    """A circuit setting with its best validation score. `depth` is None if left to the circuit."""

    bandwidth: float
    depth: int | None
    cv_score: float


@dataclass(frozen=True, eq=False)
class ChosenCircuit:
    """`trial` is the winner among `trials`. Trained weights are in the projector's parameters."""

    projector: QuantumProjector
    projections: Projections
    tuned: Tuned
    trial: Trial
    trials: tuple[Trial, ...]
    alignment_curve: tuple[float, ...]


def search_circuits(
    projector: QuantumProjector,
    rows: Floats,
    problem: Problem,
    settings: CircuitSearch,
    origin: RowOrigin | None = None,
    *,
    announce: bool = False,
) -> ChosenCircuit:
    """Project `rows` once for each setting, and fit the model of the first best one.

    The first rows are those of `problem`. Any others are projected with them and play no part.
    """
    n = len(problem.target)
    candidates = _candidates(projector, rows, n, settings, origin)
    if announce:
        announce_plan(candidates[0], rows, origin)
    several = len(candidates) > 1
    trials: list[Trial] = []
    best: tuple[QuantumProjector, Projections, Grid, Trial, tuple[float, ...]] | None = None
    with progress("Trying circuit settings", len(candidates)) as advance:
        for candidate in candidates:
            with silenced() if several else nullcontext():
                curve = _align(candidate, rows[:n], problem, settings.alignment)
            projections = candidate.project(rows, origin)
            grid = score_grid(projections.values[:n], problem)
            trials.append(Trial(float(candidate.bandwidth), _depth(candidate), grid.best_score))
            if best is None or grid.best_score > max(trial.cv_score for trial in trials[:-1]):
                best = candidate, projections, grid, trials[-1], curve
            advance(1)
    assert best is not None
    chosen, projections, grid, trial, curve = best
    for step, value in enumerate(curve if several else ()):
        emit(Metric("alignment", value, step))
    tuned = fit_best(projections.values[:n], problem, grid)
    return ChosenCircuit(chosen, projections, tuned, trial, tuple(trials), curve)


def first_circuit(
    projector: QuantumProjector,
    rows: Floats,
    problem: Problem,
    settings: CircuitSearch,
    origin: RowOrigin | None = None,
) -> QuantumProjector:
    """The first projector that `search_circuits` would use, and on hardware the only one."""
    first = _candidates(projector, rows, len(problem.target), settings, origin)[0]
    _align(first, rows[: len(problem.target)], problem, settings.alignment)
    return first


def announce_plan(projector: QuantumProjector, rows: Floats, origin: RowOrigin | None) -> None:
    # Backends that spend QPU time state their own plan, with its price, when asked to project.
    if projector.backend_.simulated:
        emit(Note(str(projector.plan(rows, origin))))


def _candidates(
    projector: QuantumProjector,
    rows: Floats,
    n_train: int,
    settings: CircuitSearch,
    origin: RowOrigin | None,
) -> list[QuantumProjector]:
    """A fitted projector for each setting, each known to be within the backend's reach.

    A setting that the user asked for is refused if it is not; one of our own is left out.
    """
    bandwidths = list(settings.bandwidth or [projector.bandwidth])
    depths: list[int | None] = list(settings.depth or [None])
    asked = list(product(bandwidths, depths))
    if projector.backend is not None and not projector.backend.simulated:
        if len(asked) > 1:
            emit(Note("Bandwidth and depth are tuned on simulators only: the circuit is as set."))
            asked = [(projector.bandwidth, None)]
        return [_variant(projector, rows, *asked[0])]
    if settings.bandwidth is None:
        bandwidths += [factor * projector.bandwidth for factor in _NARROWER]
    if settings.depth is None and n_train <= SMALL_TABLE_ROWS:
        depths += _shallower(projector)
    candidates, refusals = [], []
    for setting in product(bandwidths, depths):
        try:
            candidate = _variant(projector, rows, *setting)
            if len(bandwidths) * len(depths) > 1:
                candidate.plan(rows, origin)
            candidates.append(candidate)
        except PQKError as refusal:
            if setting in asked:
                raise
            refusals.append(refusal)
    if refusals:
        emit(Note(f"Tuning leaves out {len(refusals)} circuit setting(s). {refusals[0]}"))
    return candidates


def _variant(
    projector: QuantumProjector, rows: Floats, bandwidth: float, depth: int | None
) -> QuantumProjector:
    variant = clone(projector).set_params(bandwidth=bandwidth)
    if depth is not None:
        if not isinstance(variant.circuit, FeatureMap):
            raise PQKError("Only a built-in map has a depth to tune; leave the depth unset.")
        variant.circuit.set_params(**{variant.circuit.depth_parameter: depth})
    return variant.fit(rows)


def _depth(projector: QuantumProjector) -> int | None:
    circuit = projector.circuit
    return (
        circuit.get_params()[circuit.depth_parameter] if isinstance(circuit, FeatureMap) else None
    )


def _shallower(projector: QuantumProjector) -> list[int]:
    # Given weights fit one depth only.
    if not isinstance(projector.circuit, FeatureMap) or projector.weight_values is not None:
        return []
    depth = _depth(projector) or FEWEST_DEFAULT_LAYERS
    return [depth - 1] if depth > 1 else []


def _align(
    projector: QuantumProjector, rows: Floats, problem: Problem, settings: Alignment
) -> tuple[float, ...]:
    """Train the projector's weights in place, and return the alignment at each step."""
    if settings.steps == 0:
        return ()
    aligned = align_weights(projector, rows, problem.target, problem.task, settings, problem.seed)
    projector.set_params(weight_values=aligned.values).fit(rows)
    return tuple(map(float, aligned.curve))
