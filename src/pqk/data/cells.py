"""What a raw cell means, whether it came as an int, a float or text."""

import re
from collections.abc import Sequence
from numbers import Real
from unicodedata import normalize

import numpy as np
import pandas as pd

from pqk.errors import PQKError, suggestion

# Larger numbers would overflow when they are squared.
LARGEST_NUMBER = 1e100
# How spreadsheets, R and pandas write a missing value. "None" and "-" are often real categories.
MISSING_TEXT = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")

_WHOLE_WITH_POINT = re.compile(r"-?\d+\.0+")
_LONGEST_SHOWN = 60


def level_of(cell: object) -> str | None:
    """A category's one spelling, in which 3, 3.0 and "3" are the same. None if it is missing."""
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return None
    if isinstance(cell, Real) and not isinstance(cell, bool) and cell % 1 == 0:
        return str(int(cell))  # type: ignore[call-overload]
    text = normalize("NFC", str(cell).strip())
    if text in MISSING_TEXT:
        return None
    if text.lower() in ("true", "false"):
        return text.capitalize()
    return text.partition(".")[0] if _WHOLE_WITH_POINT.fullmatch(text) else text


def number_of(cell: object) -> float | None:
    """The cell's number, NaN if it is missing, and None if it is anything else."""
    if (text := level_of(cell)) is None:
        return np.nan
    try:
        return float(text)
    except ValueError:
        return None


def shown(cell: object) -> str:
    """A cell as a message quotes it: escaped, and cut short."""
    text = repr(cell.item() if isinstance(cell, np.generic) else cell)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."


def folded(name: object) -> str:
    """A column's name without its letter case and stray spaces."""
    return " ".join(normalize("NFC", str(name)).casefold().split())


def find_columns(wanted: Sequence[str], present: Sequence[object], holder: str) -> list[int]:
    """The position of each wanted name: spelled exactly, or else but for case and spaces."""
    exact = {name: position for position, name in enumerate(present)}
    if len(exact) == len(present) and all(name in exact for name in wanted):
        return [exact[name] for name in wanted]
    alike: dict[str, list[int]] = {}
    for position, name in enumerate(present):
        alike.setdefault(folded(name), []).append(position)
    claimed = set(wanted)
    positions = []
    for name in wanted:
        near = alike.get(folded(name), [])
        found = [at for at in near if present[at] == name] or [
            at for at in near if present[at] not in claimed
        ]
        if len(found) > 1:
            raise PQKError(f"{holder} has {len(found)} columns named {name!r}; keep one.")
        if not found:
            others = [str(other) for other in present if other not in claimed]
            hint = suggestion(name, others) or f" Its columns are {listed(present)}."
            raise PQKError(f"{holder} has no column {name!r}.{hint}")
        positions += found
    return positions


def listed(items: Sequence[object], most: int = 8) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(shown, items[:most])) + more
