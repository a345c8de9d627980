"""Errors whose message names the cause and the next step."""

import difflib
from collections.abc import Iterable

DETAIL = "\nDetails: "  # sets another program's own words apart, at the end of a message


class UppsneError(Exception):
    """A failure that repeating the run will not cure."""


class InputError(UppsneError, ValueError):
    """Settings or data that cannot be used."""


class Damaged(InputError):
    """A stored file is missing or is not what was written."""


class GateError(UppsneError):
    """The run's vectors failed the quality gate, or did not arrive whole."""


class Overtaken(UppsneError):
    """Another run has claimed the output."""


class TransientError(UppsneError):
    """A failure that may pass, so the run is worth repeating."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists some."""
    by_lower_case = {candidate.lower(): candidate for candidate in sorted(known)}
    if nearest := difflib.get_close_matches(name.lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    if not by_lower_case:
        return "There are none."
    return f"Choose from: {', '.join(repr(candidate) for candidate in list(by_lower_case.values())[:20])}."


def check_format(what: str, found: int, known: int) -> None:
    if found > known:
        raise InputError(f"{what} has format {found}, and this uppsne reads up to {known}. Upgrade uppsne.")
