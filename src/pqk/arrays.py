"""Array types, and finding the distinct rows of an array."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


def distinct_rows(rows: Floats) -> tuple[Indices, Indices]:
    """Return `first` and `inverse` such that `rows[first][inverse]` equals `rows`.

    `first` holds the first occurrence of each distinct row, in the order of `rows`.
    """
    # Rows compare as bytes, which is several times faster than `axis=0`; adding 0 turns -0 into 0.
    packed = np.ascontiguousarray(rows + 0.0)
    keys = packed.view(np.dtype((np.void, packed.itemsize * packed.shape[1]))).ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    return first[order], rank[inverse]
