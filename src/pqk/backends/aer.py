"""Simulated measurement: finite shots, noise models and fake devices."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from pqk.arrays import Floats, distinct_rows
from pqk.backends.exact import ExactBackend
from pqk.backends.files import DEFAULT_STORE
from pqk.backends.keys import row_keys
from pqk.backends.mitigation import Mitigation, require_count
from pqk.backends.protocol import Projections, RowOrigin, Runner
from pqk.backends.stored import SLOW_SECONDS, StoredRunner
from pqk.circuits.encoding import Encoding
from pqk.circuits.observables import Observables
from pqk.errors import PQKError

MOST_SHOTS = 10**9
SEED_DECIMALS = 6
NO_MITIGATION = Mitigation(readout=False, noise_factors=(), twirling=False, randomizations=16)


@dataclass(frozen=True)
class Noise:
    """Depolarising probabilities of one- and two-qubit gates, and the chance of a misread bit."""

    one_qubit: float = 0.0
    two_qubit: float = 0.0
    readout: float = 0.0

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not 0 <= value < 0.5:
                raise PQKError(f"backend.noise.{name} is {value}; give 0 or more, below 0.5.")


@dataclass(frozen=True)
class AerBackend:
    """`shots` for each row and basis, under a fake `device`'s noise, or `noise`, or none.

    A row's result depends on the row and `seed` alone. Slow results are kept in `store`.
    """

    name: ClassVar[str] = "aer"
    simulated: ClassVar[bool] = True

    shots: int = 4096
    device: str | None = None
    noise: Noise = field(default_factory=Noise)
    mitigation: Mitigation = NO_MITIGATION
    optimization_level: int = 3
    seed: int = 0
    store: str | None = DEFAULT_STORE
    slow_seconds: float = SLOW_SECONDS

    def __post_init__(self) -> None:
        require_count("shots", self.shots, most=MOST_SHOTS)
        require_count("optimization_level", self.optimization_level, 0, 3)
        require_count("seed", self.seed, 0)
        if self.device and self.noise != Noise():
            raise PQKError(
                "A fake device brings its own noise: set backend.device or backend.noise."
            )

    def prepare(self, encoding: Encoding, observables: Observables) -> Runner:
        runner: Runner
        physics = {"backend": self.name, "seed": int(self.seed), "shots": int(self.shots)}
        if self.device or self.noise != Noise():
            from pqk.backends.noisy import NoisyRunner

            runner = NoisyRunner(self, encoding, observables)
            physics |= {
                "device": self.device,
                "noise": [float(rate) for rate in asdict(self.noise).values()],
                "optimization_level": int(self.optimization_level),
                **self.mitigation.physics(self.shots),
            }
        else:
            runner = SampledRunner(ExactBackend().prepare(encoding, observables), self)
        if self.store is None:
            return runner
        names = [observable.name for observable in observables]
        # The random draws depend on what is measured together.
        physics["observables"] = names
        return StoredRunner(runner, encoding, names, physics, Path(self.store), self.slow_seconds)

    def generators(self, rows: Floats) -> list[np.random.Generator]:
        keys = row_keys(rows, SEED_DECIMALS)
        return [np.random.default_rng([self.seed, int(key, 16)]) for key in keys]

    def provenance(self, plan: "AerPlan") -> dict[str, Any]:
        return {"backend": self.name, "exact": False, "shots": self.shots, "plan": plan.as_dict()}


@dataclass(frozen=True)
class AerPlan:
    rows: int
    shots: int
    noise: str

    def __str__(self) -> str:
        return (
            f"{self.rows:,} distinct rows are simulated, {self.shots:,} shots each: {self.noise}."
        )

    def as_dict(self) -> dict[str, Any]:
        return {"backend": AerBackend.name, **asdict(self)}


@dataclass(frozen=True, eq=False)
class SampledRunner:
    """Shot noise alone: each value is a binomial draw around the exact one, at any width."""

    exact: Runner
    settings: AerBackend

    def plan(self, rows: Floats, origin: RowOrigin | None = None) -> AerPlan:
        self.exact.plan(rows)
        return self._plan(len(distinct_rows(rows)[0]))

    def project(self, rows: Floats, origin: RowOrigin | None = None) -> Projections:
        first, inverse = distinct_rows(rows)
        shots = self.settings.shots
        # Rounded, since a draw at a chance of just one half turns on its last digit.
        chances = np.clip((1 + self.exact.project(rows).values[first].round(9)) / 2, 0, 1)
        draws = zip(self.settings.generators(rows[first]), chances, strict=True)
        values = (
            2 * np.array([random.binomial(shots, chance) for random, chance in draws]) / shots - 1
        )
        errors = np.sqrt((1 - values**2) / shots)
        provenance = self.settings.provenance(self._plan(len(first)))
        return Projections(values[inverse], errors[inverse], provenance)

    def _plan(self, rows: int) -> AerPlan:
        return AerPlan(rows, self.settings.shots, "shot noise alone, drawn around exact values")
