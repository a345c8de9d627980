"""A user's neighbours, and what a pair of users shares."""

from typing import Any, NamedTuple

from uppsne_connectors.config import Config
from uppsne_connectors.neo4j import cookbook
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.index import indexes
from uppsne_connectors.neo4j.names import RECORD_LABEL, Names, spellings
from uppsne_connectors.neo4j.values import Guard, is_odd, read_values
from uppsne_core.data.profiles.values import Kind, is_float_list, tokens, word_tokens
from uppsne_core.errors import InputError
from uppsne_core.ranking.limits import CANDIDATES

Key = int | str


class Neighbour(NamedTuple):
    key: Key
    cosine: float | None
    friends: bool
    excluded: bool
    mutual: int
    shared: dict[str, list[str]]
    score: float | None = None  # the ranker's, for a candidate of people-you-may-know
    place: int | None = None
    parts: dict[str, float] | None = None


def neighbours_of(database: Database, config: Config, typed_key: str, top: int = 10) -> list[Neighbour]:
    key, query = (
        _find(database, config, typed_key),
        cookbook.query("similar", config, cookbook.has_search(database), top),
    )
    if not (answers := database.read(query, key=key)):
        raise InputError(f"User {key!r} has no vector yet, or nobody else has. The next run gives them one.")
    return describe(database, config, key, [answer["key"] for answer in answers])


def suggestions(
    database: Database, config: Config, key: Key, top: int = 10, only: Key | None = None
) -> list[Neighbour]:
    """The answers of people-you-may-know, or `only` one user, with their place in it if they have one."""
    answers = database.read(cookbook.query("people-you-may-know", config, cookbook.has_search(database), top), key=key)
    ranked = {
        row["key"]: {"score": row["score"], "place": n, "parts": row["parts"]} for n, row in enumerate(answers, 1)
    }
    found = describe(database, config, key, list(ranked) if only is None else [only])
    return [each._replace(**ranked.get(each.key, {})) for each in found]


def explain_pair(database: Database, config: Config, typed_key: str, typed_other: str) -> list[Neighbour]:
    key, other = (_find(database, config, typed) for typed in (typed_key, typed_other))
    return suggestions(database, config, key, CANDIDATES, only=other)


def describe(database: Database, config: Config, key: Key, others: list[Key]) -> list[Neighbour]:
    names = Names(config.graph, config.output)
    mine, theirs = f"me.{names.vector}", f"u.{names.vector}"
    usable = " AND ".join(names.usable(vector, "dimensions") for vector in (mine, theirs))

    def compare(guard: Guard) -> list[list[Any]]:
        records = database.read(
            f"MATCH (u:{names.label} {{{names.key}: $key}}) WHERE {names.counts} WITH u AS me "
            f"WITH me, COLLECT {{ {names.links('me')} RETURN u }} AS friends, $dimensions AS dimensions "
            f"UNWIND [$key] + $others AS other MATCH (u:{names.label} {{{names.key}: other}}) WHERE {names.counts} "
            f"WITH friends, u AS them, [{', '.join(map(guard, names.values.values()))}] AS profile, "
            f"CASE WHEN {usable} THEN 2 * vector.similarity.cosine({mine}, {theirs}) - 1 END AS cosine, "
            f"EXISTS {{ {names.links('me', names.onwards)} }} AS linked, NOT {names.allowed('me')} AS excluded "
            f"RETURN them.{names.key}, cosine, linked, excluded, "
            f"COUNT {{ {names.links('them')} AND u IN friends RETURN DISTINCT u }}, profile",
            dimensions=config.model.dimensions,
            key=key,
            others=others,
        )
        return list(map(list, records))

    rows = {row[0]: row for row in read_values(compare)}
    neighbours = []
    for *facts, profile in (rows[other] for other in others if {key, other} <= rows.keys()):
        common = [sorted(a & b) for a, b in zip(_spelt(config, rows[key][-1]), _spelt(config, profile), strict=True)]
        shared = {name: values for name, values in zip(names.values, common, strict=True) if values}
        neighbours.append(Neighbour._make([*facts, shared, None, None, None]))
    return neighbours


def _find(database: Database, config: Config, typed_key: str) -> Key:
    names = Names(config.graph, config.output)
    query = f"MATCH (u:{names.label}) WHERE u.{names.key} IN $keys AND {names.counts} RETURN u.{names.key}"
    if (key := database.value(query, keys=spellings(typed_key))) is None:
        who = config.graph.label + " that passes graph.where" * bool(config.graph.where)
        raise InputError(f"No {who} has {config.graph.key} = {typed_key!r}. Check the key.")
    if not database.read(f"MATCH (o:{RECORD_LABEL} {{id: $id}}) RETURN 1", id=names.output_id) or not indexes(
        database, names
    ):
        raise InputError(f"No run is published yet, so user {key!r} has no vector yet. Run `uppsne run` first.")
    found: Key = key
    return found


def _spelt(config: Config, values: list[Any]) -> list[set[str]]:
    profile = [
        word_tokens(value) if name in config.graph.text else [] if is_float_list(value) else tokens(value, True)
        for name, value in zip(
            config.graph.profile, (None if is_odd(value) else value for value in values), strict=True
        )
    ]
    return [{text or "" for kind, text, _ in spelt if kind != Kind.PLACE} for spelt in profile]
