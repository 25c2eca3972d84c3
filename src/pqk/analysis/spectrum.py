"""A kernel matrix in its eigenbasis, where roots and inverses stay real and finite."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import eigh

from pqk.arrays import Floats


@dataclass(frozen=True, eq=False)
class Spectrum:
    """K = vectors diag(values) vectors', scaled to trace N, with values falling and not below 0."""

    values: Floats
    vectors: Floats

    @classmethod
    def of(cls, kernel: Floats) -> Self:
        values, vectors = eigh((kernel + kernel.T) / 2, driver="evd")
        # Repeated rows make a kernel singular, and rounding then leaves eigenvalues just below 0.
        values = np.maximum(values[::-1], 0)
        if trace := values.sum():
            values *= len(values) / trace
        return cls(values, np.ascontiguousarray(vectors[:, ::-1]))

    @cached_property
    def root(self) -> Floats:
        """The symmetric square root of K."""
        return (self.vectors * np.sqrt(self.values)) @ self.vectors.T

    @property
    def effective_rank(self) -> float:
        """(sum of values)^2 / sum of values^2: 1 for a constant kernel and N for the identity."""
        squares = self.values @ self.values
        return float(self.values.sum() ** 2 / squares) if squares else 0.0
