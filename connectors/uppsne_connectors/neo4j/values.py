"""Property values as Python has them. Some that Neo4j can store, the driver or Python cannot."""

from collections.abc import Callable
from itertools import chain
from typing import Any

from neo4j import time
from neo4j.exceptions import BrokenRecordError

Guard = Callable[[str], str]  # from a Cypher expression to one for the same value
MONTH_SECONDS = 2_629_800
PLAIN = {str, int, float, bool, type(None)}


def native(value: Any) -> Any:
    """The standard library's form of a Neo4j value."""
    if (kind := type(value)) in (str, int):
        return value
    if kind is list:
        return [native(member) for member in value] if may_be_odd(value) else value
    if kind in (time.Date, time.DateTime):
        if value.year < 1:  # the driver has a date of its own for the last day of year 0
            raise BrokenRecordError("A value cannot be read.")
        return (value.date() if kind is time.DateTime else value).to_native()
    if kind is time.Time:
        return value.to_native()
    if kind is time.Duration:
        return value.months * MONTH_SECONDS + value.days * 86_400 + value.seconds + value.nanoseconds // 1_000_000_000
    if kind.__name__ == "BrokenHydrationObject":  # inside a list, the Rust extension hands it on instead of raising
        raise BrokenRecordError("A value cannot be read.")
    return value


def may_be_odd(values: list[Any]) -> bool:
    """False if all are plain, or lists of plain values, which is much quicker to see than to look at each."""
    if (kinds := set(map(type, values))) <= PLAIN:
        return False
    members = chain.from_iterable(value for value in values if type(value) is list)
    return not (kinds <= {*PLAIN, list} and set(map(type, members)) <= PLAIN)


def dates_as_text(x: str) -> str:
    """Which is read as the same day, and which the driver unpacks ten times as fast."""
    text = f"CASE WHEN 1000 <= {x}.year <= 9999 THEN toString(date({x})) ELSE {x} END"
    return f"CASE WHEN {x} IS :: DATE | LOCAL DATETIME | ZONED DATETIME THEN {text} ELSE {x} END"


def is_odd(value: Any) -> bool:
    """Bytes, or the empty map that stands in for a date."""
    if type(value) is list:
        return bool(value) and type(value[0]) is not str and any(map(is_odd, value))
    return type(value) in (dict, bytes, bytearray)


def guarded(expression: str) -> str:
    """Dates and durations in forms that the driver is sure to read, and an empty map for a year that it cannot."""

    def one(x: str) -> str:
        return (
            f"CASE WHEN {x} IS :: DATE | LOCAL DATETIME | ZONED DATETIME AND {x} IS NOT NULL "
            f"THEN CASE WHEN 1 <= date({x}).year <= 9999 THEN date({x}) ELSE {{}} END "
            f"WHEN {x} IS :: DURATION THEN {MONTH_SECONDS}.0 * {x}.months + 86400.0 * {x}.days + {x}.seconds "
            f"ELSE {x} END"
        )

    members = f"[member IN held | {one('member')}]"
    temporal = "any(member IN held WHERE member IS :: DATE | LOCAL DATETIME | ZONED DATETIME | DURATION)"
    listed = f"CASE WHEN {temporal} THEN {members} ELSE held END"  # bytes are a list to Cypher, and must stay bytes
    return f"[held IN [{expression}] | CASE WHEN held IS :: LIST<ANY> THEN {listed} ELSE {one('held')} END][0]"


def read_values(read: Callable[[Guard], list[Any]]) -> Any:
    """Nested lists of native values. The guard slows the server, so it is used only where a plain reading fails."""
    try:
        return native(read(str))
    except BrokenRecordError:
        return native(read(guarded))
