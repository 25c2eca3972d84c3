"""Seeded subsamples, which keep the cost of analysis bounded on large tables."""

import numpy as np

from pqk.arrays import Indices
from pqk.data.dataset import Dataset


def sample_positions(count: int, most: int, seed: int = 0) -> Indices:
    """All of `count` positions, or a random `most` of them, in order."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


def describe_sample(used: int, available: int, noun: str) -> str:
    if used == available:
        return f"all {available:,} {noun}"
    return f"a random {used:,} of the {available:,} {noun}"


def stratified_order(dataset: Dataset, seed: int, least: int = 1) -> Indices:
    """A shuffle that starts with `least` rows of each class, then keeps them in proportion."""
    shuffled = np.random.default_rng(seed).permutation(len(dataset))
    if dataset.task == "regression":
        return shuffled
    _, classes, counts = np.unique(dataset.target, return_inverse=True, return_counts=True)
    by_class = shuffled[np.argsort(classes[shuffled], kind="stable")]
    shares = np.concatenate(
        [(np.arange(count) >= least) * np.arange(count) / count for count in counts]
    )
    return by_class[np.argsort(shares, kind="stable")]
