"""Measured projections against their exact counterparts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from pqk.analysis.plain import plain
from pqk.arrays import Floats
from pqk.backends.collapse import Collapse, find_collapse
from pqk.backends.exact import ExactBackend
from pqk.circuits.observables import Observables
from pqk.errors import TooCostlyError
from pqk.events import Note, emit
from pqk.learn.projector import QuantumProjector
from pqk.learn.study import Study, contend

# The exact engines are good to 1e-10.
ZERO = 1e-9


@dataclass(frozen=True)
class Agreement:
    """`correlation` is None where either side is constant, as an exact zero is."""

    rms_error: float
    bias: float
    correlation: float | None
    features: int


@dataclass(frozen=True)
class RetrainedScores:
    """The same search and the same test rows, on measured and on exact projections."""

    measured_cv: float
    measured_test: float
    exact_cv: float
    exact_test: float


@dataclass(frozen=True, eq=False)
class Audit:
    """Keys of `by_pauli` are blocks such as "Z" or "ZZ"; those of `by_feature` are such as "Z3".

    `outside_bloch_ball` counts, of `states` (rows times qubits), those longer than 1.
    `zero_in_theory` names the features that are exactly 0 on every row. `collapse` is that of the
    exact projections, which noise hides in the measured ones.
    """

    measured: Floats
    exact: Floats
    observables: Observables
    overall: Agreement
    by_pauli: dict[str, Agreement]
    by_qubit: dict[int, Agreement]
    by_feature: dict[str, Agreement]
    beyond_one: int
    outside_bloch_ball: int
    states: int
    zero_in_theory: tuple[str, ...]
    rms_of_zeros: float | None
    scores: RetrainedScores | None = None
    collapse: Collapse | None = None

    def as_dict(self) -> dict[str, Any]:
        bulky = ("measured", "exact", "observables", "by_feature")
        counted = {"zero_in_theory": len(self.zero_in_theory), "values": self.measured.size}
        return plain({name: v for name, v in vars(self).items() if name not in bulky} | counted)


def audit_study(study: Study) -> Audit | None:
    """None for exact projections, and for those whose circuit no exact engine can simulate."""
    if is_exact(study.projector):
        return None
    rows = np.vstack([study.classical.train, study.classical.test])
    try:
        exact = exact_twin(study.projector).fit(rows).transform(rows)
    except TooCostlyError:
        emit(Note("There is no audit: no exact engine can simulate this circuit on these rows."))
        return None
    measured, ideal = study.quantum, contend(exact, study.split, study.problem.uncalibrated)
    scores = RetrainedScores(
        measured.tuned.cv_score,
        measured.scores["score"],
        ideal.tuned.cv_score,
        ideal.scores["score"],
    )
    audit = audit_projections(study.projections.values, exact, study.projector.observables_)
    return replace(audit, scores=scores, collapse=find_collapse(rows, exact))


def is_exact(projector: QuantumProjector) -> bool:
    return projector.backend is None or projector.backend.name == ExactBackend.name


def exact_twin(projector: QuantumProjector) -> QuantumProjector:
    """The same projector, unfitted, on the exact backend."""
    twin = clone(projector)
    return twin if is_exact(projector) else twin.set_params(backend=ExactBackend())


def audit_projections(measured: Floats, exact: Floats, observables: Observables) -> Audit:
    def agreement(columns: Any) -> Agreement:
        return _agreement(measured[:, columns], exact[:, columns])

    paulis = np.array([observable.paulis for observable in observables])
    on_qubit: dict[int, list[int]] = {}
    for column, observable in enumerate(observables):
        if len(observable.qubits) == 1:
            on_qubit.setdefault(observable.qubits[0], []).append(column)
    zeros = np.abs(exact).max(axis=0) <= ZERO
    lengths = [np.linalg.norm(measured[:, columns], axis=1) for columns in on_qubit.values()]
    return Audit(
        measured,
        exact,
        observables,
        overall=agreement(slice(None)),
        by_pauli={block: agreement(paulis == block) for block in dict.fromkeys(paulis.tolist())},
        by_qubit={qubit: agreement(columns) for qubit, columns in on_qubit.items()},
        by_feature={o.name: agreement([column]) for column, o in enumerate(observables)},
        beyond_one=int(np.count_nonzero(np.abs(measured) > 1 + ZERO)),
        outside_bloch_ball=sum(int(np.count_nonzero(length > 1 + ZERO)) for length in lengths),
        states=len(measured) * len(on_qubit),
        zero_in_theory=tuple(o.name for o, zero in zip(observables, zeros, strict=True) if zero),
        rms_of_zeros=float(np.sqrt(np.mean(measured[:, zeros] ** 2))) if zeros.any() else None,
    )


def _agreement(measured: Floats, exact: Floats) -> Agreement:
    errors = measured - exact
    varies = min(np.ptp(measured), np.ptp(exact)) > ZERO
    return Agreement(
        rms_error=float(np.sqrt(np.mean(errors**2))),
        bias=float(errors.mean()),
        correlation=float(np.corrcoef(measured.ravel(), exact.ravel())[0, 1]) if varies else None,
        features=measured.shape[1],
    )
