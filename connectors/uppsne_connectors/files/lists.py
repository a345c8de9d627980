"""A list in one cell, as JSON, Python, numpy, Postgres, R or Neo4j Browser writes it, or as people type it."""

import json
import re
from ast import literal_eval
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from uppsne_core.errors import InputError

WRAPPED = r"""(?s:\[.*\]|\{.*\}|c\(.*\)|\(['"].*\)|\(\)|set\(\)|character\(0\))"""
MAP = r"""(?s:\{\s*(['"][^'"]*['"]|\w+): .*|\{"[^"]*":.*)"""
QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# A quote that does not end its member is an apostrophe. numpy puts no commas between members.
MEMBER = re.compile(
    rf"""np\.\w+\(({QUOTED}|[^)]*)\)|({QUOTED})(?=\s*(?:[,;]|$)|\s+(?:['"]|None|nan))|([^,;\s][^,;]*)"""
)


def members(name: str, cell: str) -> list[str]:
    if not re.fullmatch(WRAPPED, cell):
        return [member.strip() for member in re.split("[,;|]", cell) if member.strip()]
    with suppress(ValueError):
        return list(_flattened(name, json.loads(cell, parse_int=str, parse_float=str, parse_constant=str) or []))
    inside = "" if cell == "character(0)" else re.split(r"[\[{(]", cell, maxsplit=1)[1][:-1].strip()
    if re.fullmatch(MAP, cell) or re.fullmatch(MAP, inside):
        raise _holds_maps(name)
    if re.search(r"\s\.\.\.\s", inside) and not re.search(r"""['"][^'"]*\w\s\.\.\.\s""", inside):
        raise InputError(
            f"Column {name!r} holds lists that numpy cut short with '...'. Save them with tolist(), or as Parquet."
        )
    if re.fullmatch(r"(?:[-+.e0-9\s]|nan|inf|True|False)*", inside):
        return [member.removesuffix(".") for member in inside.split()]
    found = [
        (_unquoted(scalar or quoted) if scalar or quoted else plain.strip(), plain)
        for scalar, quoted, plain in MEMBER.findall(inside)
    ]
    return [
        member
        for member, plain in found
        if plain.strip() not in ("null", "NULL", "None", "NA" * cell.startswith("c(") or "null")
    ]


def _flattened(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        raise _holds_maps(name)
    if isinstance(value, list):
        yield from (member for each in value for member in _flattened(name, each))
    elif value is not None:
        yield value if isinstance(value, str) else json.dumps(value)


def _holds_maps(name: str) -> InputError:
    return InputError(
        f"Column {name!r} holds maps, which cannot be used. Keep one field of each, or pass --ignore {name}."
    )


def _unquoted(member: str) -> str:
    try:
        return str(literal_eval(member)) if member[0] in "'\"" else member
    except (ValueError, SyntaxError):
        return member[1:-1]
