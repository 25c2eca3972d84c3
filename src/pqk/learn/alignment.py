"""Training a circuit's weights by centred kernel-target alignment."""

from dataclasses import dataclass
from math import inf
from numbers import Integral, Real

from pqk.errors import PQKError

SMALLEST_BATCH = 4


@dataclass(frozen=True)
class Alignment:
    """Adam on minibatches of training rows. With `steps` 0 the weights stay as drawn."""

    steps: int = 0
    batch_size: int = 128
    learning_rate: float = 0.05

    def __post_init__(self) -> None:
        for name, least in (("steps", 0), ("batch_size", SMALLEST_BATCH)):
            value = getattr(self, name)
            if not isinstance(value, Integral) or int(value) < least:
                raise PQKError(
                    f"The alignment's {name} must be a whole number from {least} up, not {value!r}."
                )
        if not isinstance(self.learning_rate, Real) or not 0 < self.learning_rate < inf:
            raise PQKError(
                f"The alignment's learning_rate must be above 0, not {self.learning_rate!r}."
            )
