"""scikit-learn's handwritten digits."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from pqk.data.dataset import Column, Dataset, Split, digest_of, group_rows
from pqk.data.splits import check_test_size
from pqk.errors import PQKError

_IMAGES = 1797
_FEWEST_IMAGES = 50


@dataclass(frozen=True)
class Digits:
    """The first `images` are split as in sQUlearn's example; the others are spare.

    The split has its own seed, the published one, so that the run's seed leaves it alone.
    """

    kind: Literal["digits"] = "digits"
    images: int = 1000
    test_size: float = 0.33
    split_seed: int = 42

    def __post_init__(self) -> None:
        if not _FEWEST_IMAGES <= self.images <= _IMAGES:
            raise PQKError(
                f"data.images is {self.images}; choose from {_FEWEST_IMAGES} to {_IMAGES}."
            )
        if not 0 <= self.split_seed < 2**32:
            raise PQKError(f"data.split_seed is {self.split_seed}; choose from 0 to {2**32 - 1}.")
        check_test_size(self.test_size)

    def load(self, seed: int = 0) -> Dataset:
        digits = load_digits()
        table = pd.DataFrame(digits.data.astype(np.int64), columns=digits.feature_names)
        return Dataset(
            name="digits",
            table=table,
            target=digits.target,
            target_name="digit",
            task="classification",
            columns=tuple(Column(name, "numeric") for name in table),
            groups=group_rows(table),
            digest=digest_of(table.assign(digit=digits.target)),
            description="Handwritten digits of 8 by 8 pixels, from E. Alpaydin's UCI data set as "
            "shipped with scikit-learn.",
            readings=("pixel_0_0 to pixel_7_7: 64 numbers", "digit: target, 10 classes"),
            image_shape=(8, 8),
        )

    def split(self, dataset: Dataset, seed: int = 0) -> Split:
        train, test = train_test_split(
            np.arange(self.images), test_size=self.test_size, random_state=self.split_seed
        )
        spare = np.arange(self.images, len(dataset))
        # No image repeats, so the tuning folds need no groups.
        return Split(
            dataset.take(train), dataset.take(test), dataset.take(spare) if len(spare) else None
        )
