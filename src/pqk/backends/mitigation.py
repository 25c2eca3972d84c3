"""Error mitigation, as settings that hardware and Aer share."""

from dataclasses import dataclass
from math import isfinite
from numbers import Integral
from typing import Any

from pqk.errors import PQKError

MOST_NOISE_FACTOR = 25


@dataclass(frozen=True)
class Mitigation:
    """Readout mitigation, zero-noise extrapolation by gate folding, and gate twirling.

    No `noise_factors` means no extrapolation. Twirling and readout mitigation share the shots
    among `randomizations` random versions of the circuit.
    """

    readout: bool = True
    noise_factors: tuple[float, ...] = (1, 3, 5)
    twirling: bool = True
    randomizations: int = 300

    def __post_init__(self) -> None:
        require_count("mitigation.randomizations", self.randomizations)
        factors = self.noise_factors
        in_range = all(isfinite(f) and 1 <= f <= MOST_NOISE_FACTOR for f in factors)
        if not in_range or len(factors) == 1 or len(set(factors)) < len(factors):
            raise PQKError(
                f"mitigation.noise_factors is {list(factors)}; give two or more different numbers "
                f"from 1 to {MOST_NOISE_FACTOR}, or [] for no extrapolation."
            )

    @property
    def factors(self) -> list[float]:
        """The noise factors at which circuits run."""
        return sorted(map(float, self.noise_factors)) or [1.0]

    def split(self, shots: int) -> tuple[int, int]:
        """The number of randomizations, and the shots of each."""
        count = min(self.randomizations, shots) if self.readout or self.twirling else 1
        return int(count), int(-(-shots // count))

    def physics(self, shots: int) -> dict[str, Any]:
        """What the results depend on. This is part of their key in the store."""
        return {
            "readout": bool(self.readout),
            "noise_factors": self.factors,
            "twirling": bool(self.twirling),
            "shots": self.split(shots),
        }


def require_count(name: str, value: object, least: int = 1, most: int | None = None) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= (most or int(value)):
        span = f"from {least} up" if most is None else f"from {least} to {most:,}"
        raise PQKError(f"backend.{name} is {value!r}; give a whole number {span}.")
