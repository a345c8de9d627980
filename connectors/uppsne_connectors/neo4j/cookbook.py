"""The queries in `queries/`, with one output's names filled in."""

import re
from importlib.resources import files

from uppsne_connectors.config import Config
from uppsne_connectors.neo4j.names import Names, literal
from uppsne_connectors.neo4j.source import MONTH_SECONDS
from uppsne_core.data.profiles import values
from uppsne_core.errors import InputError, suggest


def templates() -> dict[str, str]:
    found = (files(__package__) / "queries").iterdir()
    return {file.name.removesuffix(".cypher"): file.read_text(encoding="utf-8") for file in found}


def query(name: str, config: Config) -> str:
    if name not in templates():
        raise InputError(f"There is no query {name!r}. {suggest(name, templates())}")
    names = Names(config)
    swaps = [(character, " ") for character in values.SPACES] + [(character, "") for character in values.INVISIBLE]
    fragments = {
        part: getattr(names, part) for part in ("label", "key", "friends", "vector", "stamp", "searchable")
    } | {
        "index": literal(names.index_name),
        "output": literal(names.output_id),
        "vector_name": literal(names.vector_name),
        "attributes": ",\n    ".join(
            f"{{name: {literal(attribute)}, value: {value}, code: {str(attribute in config.graph.categories).lower()}}}"
            for attribute, value in names.values.items()
        ),
        "swaps": "[" + ", ".join(f"['\\u{ord(old):04X}', '{new}']" for old, new in swaps) + "]",
        "longest": str(values.LONGEST_TEXT),
        "month": str(MONTH_SECONDS),
        "number": literal(values.NUMBER),
        "date": literal(values.DATE),
    }
    return re.sub(r"<([a-z_]+)>", lambda match: fragments[match[1]], templates()[name])
