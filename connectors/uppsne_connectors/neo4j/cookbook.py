"""The queries in `queries/`, with one output's names filled in."""

import re
from collections.abc import Iterable
from importlib.resources import files

from uppsne_connectors.config import Config
from uppsne_connectors.neo4j.names import RECORD_LABEL, Names, literal
from uppsne_connectors.neo4j.values import MONTH_SECONDS
from uppsne_core.data.profiles import columns, places, values, words
from uppsne_core.errors import InputError, suggest


def templates() -> dict[str, str]:
    found = (files(__package__) / "queries").iterdir()
    return {file.name.removesuffix(".cypher"): file.read_text(encoding="utf-8") for file in found}


def query(name: str, config: Config) -> str:
    if name not in templates():
        raise InputError(f"There is no query {name!r}. {suggest(name, templates())}")
    names = Names(config.graph, config.output)
    codes = {*config.graph.categories, *config.graph.text, *config.graph.linked}
    swaps = [(character, " ") for character in values.SPACES] + [(character, "") for character in values.INVISIBLE]
    fragments = {
        part: getattr(names, part)
        for part in ("label", "key", "friends", "onwards", "vector", "stamp", "indexed", "counts")
    } | {
        "model": f"(model:{RECORD_LABEL} {{id: {literal(names.output_id)}}})",
        "usable_copy": names.usable(f"node.{names.indexed}", "model.dimensions"),
        **{
            f"usable_{user}": f"coalesce({user}.{names.stamp} STARTS WITH model.lineage, true)\n  AND "
            + names.usable(f"{user}.{names.vector}", "model.dimensions")
            for user in ("me", "seed", "u")
        },
        "index": literal(names.index_name),
        "output": literal(names.output_id),
        "vector_name": literal(names.vector_name),
        "attributes": ",\n    ".join(
            f"{{name: {literal(attribute)}, value: {value}, code: {str(attribute in codes).lower()}, "
            f"words: {str(attribute in config.graph.text).lower()}}}"
            for attribute, value in names.values.items()
        ),
        "swaps": "[" + ", ".join(f"['\\u{ord(old):04X}', '{new}']" for old, new in swaps) + "]",
        "longest": str(values.LONGEST_TEXT),
        "month": str(MONTH_SECONDS),
        "number": literal(values.NUMBER),
        "date": literal(values.DATE),
        "text_limit": str(words.LONGEST),
        "longest_word": str(words.LONGEST_WORD),
        "letter": _character_class(words.LETTERS),
        "sign": _character_class(words.UNSPACED),
        "levels": f"range({places.LEVELS[0]}, {places.LEVELS[-1]})",
        "shift": str(places.SHIFT),
        "farthest": f"{places.LARGEST:.1f}",
        "component": str(columns.LARGEST_COMPONENT),
    }
    return re.sub(r"<([a-z_]+)>", lambda match: fragments[match[1]], templates()[name])


def _character_class(ranges: Iterable[tuple[int, int]]) -> str:
    return "'[" + "".join(f"\\\\x{{{low:X}}}-\\\\x{{{high:X}}}" for low, high in ranges) + "]'"
