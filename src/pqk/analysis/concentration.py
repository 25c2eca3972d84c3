"""Whether the kernel's variation would survive the noise of a finite number of shots."""

from dataclasses import dataclass

import numpy as np

from pqk.arrays import Floats
from pqk.learn.tuning import Tuned

# What the hardware backend takes by default, for projections that have no errors of their own.
NOMINAL_SHOTS = 30_000
CLEAR_RATIO = 10


@dataclass(frozen=True)
class Concentration:
    """The kernel's entries between different rows: their mean, spread, and RMS shift by noise.

    `shots` is None where the noise comes from the measured standard errors.
    """

    mean: float
    spread: float
    noise: float
    shots: int | None

    def __str__(self) -> str:
        source = "the measurement errors" if self.shots is None else f"{self.shots:,} shots"
        if self.spread > CLEAR_RATIO * self.noise:
            outcome = "so the differences between rows stand clear of shot noise"
        elif self.spread > self.noise:
            outcome = "so shot noise blurs the differences between rows"
        else:
            outcome = "so the kernel is concentrated and shot noise hides the rows' differences"
        return (
            f"Kernel entries vary by {self.spread:.2g} around {self.mean:.2g}, and {source} "
            f"would move them by {self.noise:.2g}, {outcome}."
        )


def concentration(
    tuned: Tuned, projections: Floats, errors: Floats | None, seed: int = 0
) -> Concentration:
    """Move the projections by their standard errors, and see how far the tuned kernel moves."""
    shots = None
    if errors is None or not np.isfinite(errors).all():
        shots = NOMINAL_SHOTS
        errors = np.sqrt(np.maximum(1 - projections**2, 0) / shots)
    noisy = projections + errors * np.random.default_rng(seed).normal(size=projections.shape)
    pairs = np.triu_indices(len(projections), 1)
    entries, moved = tuned.kernel(projections)[pairs], tuned.kernel(noisy)[pairs]
    noise = np.sqrt(np.mean((moved - entries) ** 2))
    return Concentration(float(entries.mean()), float(entries.std()), float(noise), shots)
