"""Errors that a user can mend."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class PQKError(ValueError):
    """Names what was given and what to do; the command line shows it without a traceback."""


class TooCostlyError(PQKError):
    """No exact engine can simulate the circuit on these rows within its limits."""


class NotMeasuredYet(PQKError):
    """The projections await the user's spending limit, or jobs that are still queued.

    This is an expected stop, not a failure: the same command continues later.
    """


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise PQKError(f"{name} is {value!r}; choose from {', '.join(choices)}.")


def check_range(name: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise PQKError(f"{name} is {value}; choose from {least} to {most:,}.")


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the nearest known name, or nothing if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
