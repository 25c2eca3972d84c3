"""Test sets and folds that keep groups on one side, and classes in proportion."""

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from pqk.arrays import Floats, Indices
from pqk.data.dataset import Dataset, Split, Task
from pqk.errors import PQKError

Fold = tuple[Indices, Indices]

_TARGET_BANDS = 5


def given_split(dataset: Dataset, *, group_folds: bool = True) -> Split:
    """The split that came with the data."""
    assert dataset.is_test is not None
    return _split(dataset, dataset.is_test, group_folds)


def check_test_size(test_size: float) -> None:
    if not 0.01 <= test_size <= 0.9:
        raise PQKError(f"data.test_size is {test_size}; give a share from 0.01 to 0.9.")


def hold_out(dataset: Dataset, test_size: float, seed: int) -> Split:
    """Set aside about `test_size` of the rows for the test."""
    shares = np.array([1 - test_size, test_size])
    side = _deal(dataset.target, dataset.task, dataset.groups, shares, np.random.default_rng(seed))
    return _split(dataset, side == 1)


def outer_folds(dataset: Dataset, folds: int, repeats: int, seed: int) -> list[Split]:
    """`folds` splits for each repeat in turn. Within a repeat, each row is tested once."""
    check_folds(dataset.target, dataset.task, folds, dataset.groups, dataset.target_name)
    rng = np.random.default_rng(seed)
    splits = []
    for _ in range(repeats):
        fold_of = _deal(dataset.target, dataset.task, dataset.groups, np.ones(folds), rng)
        splits += [_split(dataset, fold_of == fold) for fold in range(folds)]
    return splits


def inner_folds(
    target: np.ndarray, task: Task, folds: int, groups: Indices | None = None
) -> list[Fold]:
    """Training and validation positions for tuning. They depend on no seed.

    Without groups, classes get the unshuffled `StratifiedKFold` of the published search.
    """
    check_folds(target, task, folds, groups)
    if groups is None:
        # Tables are often sorted by a continuous target, which unshuffled folds would extrapolate.
        plain = KFold(folds, shuffle=True, random_state=0)
        if task == "regression":
            return list(plain.split(target))
        return list(StratifiedKFold(folds).split(target, np.unique(target, return_inverse=True)[1]))
    fold_of = _deal(target, task, groups, np.ones(folds), np.random.default_rng(0))
    return [(np.flatnonzero(fold_of != f), np.flatnonzero(fold_of == f)) for f in range(folds)]


def most_folds(target: np.ndarray, task: Task, groups: Indices | None = None) -> int:
    """The largest number of folds that `check_folds` lets these rows have."""
    rows = len(target) // 2 if task == "regression" else _rarest_class(target)[1]
    return rows if groups is None else min(rows, len(np.unique(groups)))


def check_folds(
    target: np.ndarray, task: Task, folds: int, groups: Indices | None, name: str | None = None
) -> None:
    """Refuse folds that could not all be fitted and scored."""
    where = "" if name is None else f" of {name!r}"
    if folds < 2:
        raise PQKError(f"Validation needs at least 2 folds, not {folds}.")
    if task == "regression":
        if len(target) < 2 * folds:
            raise PQKError(
                f"{len(target)} rows are too few for {folds} folds, which need {2 * folds}. "
                "Use more rows or fewer folds."
            )
    else:
        label, count = _rarest_class(target)
        if count == len(target):
            raise PQKError(f"All {count} rows{where} are of one class, {label!r}; two are needed.")
        if count < folds:
            raise PQKError(
                f"Class {label!r}{where} has {count} of the {len(target)} rows, too few for "
                f"{folds} folds. Use fewer folds, or more rows of that class."
            )
    if groups is not None:
        _check_groups(target, task, folds, groups)


def _check_groups(target: np.ndarray, task: Task, folds: int, groups: Indices) -> None:
    rule = "Identical rows, and rows of one group, stay in one fold"
    if (count := len(np.unique(groups))) < folds:
        raise PQKError(
            f"{rule}, which leaves {count} groups for {folds} folds. Use fewer folds, or more "
            "groups."
        )
    if task == "classification":
        for label in np.unique(target).tolist():
            if np.ptp(groups[target == label]) == 0:
                raise PQKError(
                    f"{rule}, and class {label!r} lies in a single group, so it cannot be both "
                    "learned and scored. Add other rows of that class, or remove it."
                )


def _rarest_class(target: np.ndarray) -> tuple[object, int]:
    labels, counts = np.unique(target, return_counts=True)
    return labels.tolist()[counts.argmin()], int(counts.min())


def _split(dataset: Dataset, is_test: np.ndarray, group_folds: bool = True) -> Split:
    train, test = dataset.take(~is_test), dataset.take(is_test)
    if min(len(train), len(test)) < 2:
        raise PQKError(
            f"The split leaves {len(train)} training and {len(test)} test rows, and each side "
            "needs at least 2. Use more distinct rows or groups, fewer filters, or another "
            "data.test_size."
        )
    return Split(train, test, None, train.groups if group_folds else None)


def _deal(
    target: np.ndarray, task: Task, groups: Indices, shares: Floats, rng: np.random.Generator
) -> Indices:
    """Give each row a part: whole groups, largest first, go where their classes lack most.

    scikit-learn's `StratifiedGroupKFold` makes equal parts only, and classes only.
    """
    if task == "regression":
        edges = np.quantile(target, np.linspace(0, 1, _TARGET_BANDS + 1)[1:-1])
        target = np.searchsorted(edges, target)
    strata = np.unique(target, return_inverse=True)[1]
    group_of = np.unique(groups, return_inverse=True)[1]
    members = np.zeros((group_of.max() + 1, strata.max() + 1))
    np.add.at(members, (group_of, strata), 1)
    sizes = members.sum(axis=1)
    # The small constant settles ties in favour of the part with the fewest rows.
    weights = members / members.sum(axis=0) + 1e-9 / len(target)
    shuffled = rng.permutation(len(members))
    filled = np.zeros((len(shares), members.shape[1]))
    part_of = np.empty(len(members), dtype=np.intp)
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        part = ((filled + members[group] / 2) @ weights[group] / shares).argmin()
        filled[part] += members[group]
        part_of[group] = part
    return part_of[group_of]
