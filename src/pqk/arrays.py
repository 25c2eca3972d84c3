"""Array types, and finding the distinct rows of an array."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

HASHED_AT_ONCE = 2048


def distinct_rows(rows: Floats) -> tuple[Indices, Indices]:
    """Return `first` and `inverse` such that `rows[first][inverse]` equals `rows`.

    `first` holds the first occurrence of each distinct row, in the order of `rows`.
    """
    owner = np.arange(len(rows)) if rows.shape[1] else np.zeros(len(rows), dtype=np.intp)
    suspects = _sharing_a_hash(rows)
    if len(suspects):
        packed = _bits(rows[suspects])
        keys = packed.view(np.dtype((np.void, packed.itemsize * packed.shape[1]))).ravel()
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        owner[suspects] = suspects[first[inverse]]
    is_first = owner == np.arange(len(rows))
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[owner]


def _sharing_a_hash(rows: Floats) -> Indices:
    """The rows that may have a twin. Sorting hashes is far cheaper than sorting rows."""
    if len(rows) < 2 or not rows.size:
        return np.empty(0, dtype=np.intp)
    multipliers = np.random.default_rng(0).integers(2**64, size=rows.shape[1], dtype=np.uint64)
    hashes = np.empty(len(rows), dtype=np.uint64)
    for start in range(0, len(rows), HASHED_AT_ONCE):
        bits = _bits(rows[start : start + HASHED_AT_ONCE])
        # Round numbers differ only in their high bits, which a product would overflow.
        hashes[start : start + HASHED_AT_ONCE] = (bits ^ (bits >> 32)) @ multipliers
    ordered = np.sort(hashes)
    return np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]]))


def _bits(rows: Floats) -> NDArray[np.uint64]:
    # Adding 0 turns -0 into 0.
    return np.ascontiguousarray(rows + 0.0, dtype=np.float64).view(np.uint64)
