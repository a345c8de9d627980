"""A user's neighbours, with what they share."""

from functools import partial
from typing import Any, NamedTuple

from uppsne_connectors.config import Config
from uppsne_connectors.neo4j import cookbook
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.names import Names
from uppsne_connectors.neo4j.values import Guard, is_odd, read_values
from uppsne_core.data.profiles.values import Kind, is_float_list, tokens, word_tokens
from uppsne_core.errors import InputError


class Neighbour(NamedTuple):
    key: int | str
    cosine: float
    is_friend: bool
    mutual_friends: int
    shared: dict[str, list[str]]


def neighbours_of(database: Database, config: Config, typed_key: str) -> list[Neighbour]:
    names = Names(config.graph, config.output)
    is_integer = (
        typed_key.removeprefix("-").isdecimal() and str(int(typed_key)) == typed_key and abs(int(typed_key)) < 2**63
    )
    found = database.read(
        f"MATCH (u:{names.label}) WHERE u.{names.key} IN $keys RETURN u.{names.key}, u.{names.vector} IS NOT NULL",
        keys=[typed_key, int(typed_key)] if is_integer else [typed_key],
    )
    if not found:
        raise InputError(f"No {config.graph.label} has {config.graph.key} = {typed_key!r}. Check the key.")
    key, has_vector = found[0]
    if not has_vector:
        raise InputError(f"User {key!r} has no vector yet. Run `uppsne run` first.")
    return describe(database, config, key, database.read(cookbook.query("similar", config), key=key))


def describe(database: Database, config: Config, key: int | str, answers: list[Any]) -> list[Neighbour]:
    """Say what the user shares with each user in the answers to a cookbook query."""
    names = Names(config.graph, config.output)

    def compare(other: int | str, guard: Guard) -> list[list[Any]]:
        records = database.read(
            f"MATCH (me:{names.label} {{{names.key}: $key}}), (u:{names.label} {{{names.key}: $other}}) "
            f"RETURN [{', '.join(map(guard, names.values.values()))}], "
            f"EXISTS {{ (me)-[:{names.friends}]{names.onwards}(u) }}, COUNT {{ "
            f"MATCH (me)-[:{names.friends}]-(both:{names.label})-[:{names.friends}]-(u) RETURN DISTINCT both }}",
            key=key,
            other=other,
        )
        return list(map(list, records))

    own, neighbours = _spelt(config, read_values(partial(compare, key))[0][0]), []
    for answer in answers:
        for profile, is_friend, mutual in read_values(partial(compare, answer["key"])):
            common = [sorted(mine & theirs) for mine, theirs in zip(own, _spelt(config, profile), strict=True)]
            shared = {name: values for name, values in zip(names.values, common, strict=True) if values}
            neighbours.append(Neighbour(answer["key"], answer["cosine"], is_friend, mutual, shared))
    return neighbours


def _spelt(config: Config, values: list[Any]) -> list[set[str]]:
    profile = [
        word_tokens(value) if name in config.graph.text else [] if is_float_list(value) else tokens(value, True)
        for name, value in zip(
            config.graph.profile, (None if is_odd(value) else value for value in values), strict=True
        )
    ]
    return [{text or "" for kind, text, _ in spelt if kind != Kind.PLACE} for spelt in profile]
