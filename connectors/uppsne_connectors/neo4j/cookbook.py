"""The queries in `queries/`, with one output's names filled in."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from importlib.resources import files
from itertools import accumulate, pairwise

from uppsne_connectors.config import Config
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.faults import QueryError
from uppsne_connectors.neo4j.names import RECORD_LABEL, Names, also, literal
from uppsne_connectors.neo4j.values import MONTH_SECONDS
from uppsne_core.errors import InputError, suggest
from uppsne_core.ranking import limits
from uppsne_core.ranking.weights import PARTS

FRAGMENT = r"<([a-z_]+)(?: ((?:[^<>]|<[a-z_]+>)+))?>"  # such as <key>, or <links me>
FETCHED = 100  # from the index, at least, which makes up for its being approximate


def templates() -> dict[str, str]:
    found = (files(__package__) / "queries").iterdir()
    return {file.name.removesuffix(".cypher"): file.read_text(encoding="utf-8") for file in found}


def has_search(database: Database) -> bool:
    try:
        database.read("CYPHER 25 EXPLAIN MATCH (n) SEARCH n IN (VECTOR INDEX none FOR [1.0] LIMIT 1) RETURN n")
    except QueryError as error:
        return not error.code.endswith(("SyntaxError", "ArgumentError"))
    return True


def query(name: str, config: Config, search: bool = False, top: int = 10) -> str:
    """With `search`, the index is read by the SEARCH clause, which only newer servers have."""
    if name not in templates():
        raise InputError(f"There is no query {name!r}. {suggest(name, templates())}")
    names, directed = Names(config.graph, config.output), config.graph.directed
    fragments = _common(names, top) | _ranker(directed) | (_signup(config, names) if name == "signup" else {})
    about: dict[str, Callable[..., str]] = {
        "links": names.links,
        "onward": lambda user: names.links(user, names.onwards),
        "degree": names.degree,
        "followers": lambda user: names.degree(user, before="<-" if directed else "-"),
        "follows": lambda user: names.degree(user, after=names.onwards),
        "search": partial(names.search, search),
    }
    text = re.sub("<directed>(.*\n)", r"\1" if directed else "", templates()[name])
    opening = "CYPHER 25\n" if search and "<search " in text else ""

    def fill(match: re.Match[str]) -> str:
        if match[2] is None:
            return fragments[match[1]]
        return about[match[1]](*(re.sub(FRAGMENT, fill, argument) for argument in match[2].split(", ")))

    return opening + re.sub(FRAGMENT, fill, text)


def _common(names: Names, top: int) -> dict[str, str]:
    fragments = {part: getattr(names, part) for part in ("label", "key", "vector", "stamp", "indexed", "counts")}
    return fragments | {
        "model": f"(model:{RECORD_LABEL} {{id: {literal(names.output_id)}}})",
        "usable_copy": names.usable(f"u.{names.indexed}", "model.dimensions"),
        "usable_u": f"coalesce(u.{names.stamp} STARTS WITH model.lineage, true)\n  AND "
        + names.usable(f"u.{names.vector}", "model.dimensions"),
        "and_counts": also(names.counts),
        "and_allowed": also(names.allowed("me")),
        "and_offered": also(names.counts, names.allowed("me")),
        "top": str(top),
        "fetched": str(max(FETCHED, 3 * top)),
    }


def _ranker(directed: bool) -> dict[str, str]:
    bounds = accumulate(map(len, PARTS.values()), initial=0)
    return {name.lower(): str(value) for name, value in vars(limits).items() if name.isupper()} | {
        "is_out": "toInteger(startNode(r) = me)" if directed else "1",
        "is_in": "toInteger(endNode(r) = me)" if directed else "0",
        "spans": str(list(map(list, pairwise(bounds)))),
        "parts": ", ".join(f"{name}: parts[{place}]" for place, name in enumerate(PARTS)),
    }


def _signup(config: Config, names: Names) -> dict[str, str]:
    from uppsne_core.data.profiles import columns, places, values, words  # slow to import

    codes = {*config.graph.categories, *config.graph.text, *config.graph.linked}
    swaps = [(character, " ") for character in values.SPACES] + [(character, "") for character in values.INVISIBLE]
    return {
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


def _character_class(ranges: Iterable[tuple[int, int]]) -> str:
    return "'[" + "".join(f"\\\\x{{{low:X}}}-\\\\x{{{high:X}}}" for low, high in ranges) + "]'"
