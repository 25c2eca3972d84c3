"""Errors that a user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class PQKError(ValueError):
    """Names what was given and what to do; the command line shows it without a traceback."""


class TooCostlyError(PQKError):
    """No exact engine can simulate the circuit on these rows within its limits."""


class NotMeasuredYet(PQKError):
    """The projections await the user's spending limit, or jobs that are still queued.

    This is an expected stop, not a failure: the same command continues later.
    """


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the nearest known name, or nothing if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
