"""`uppsne init`: a look at a database, written up as a commented config file."""

import re
from typing import Any, NamedTuple

import tomlkit
from tomlkit.items import Item

from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.names import CONSTRAINTS, quoted
from uppsne_connectors.neo4j.preflight import constraint_statement, key_indexes
from uppsne_connectors.neo4j.values import Guard, is_odd, read_values
from uppsne_core.data.profiles.advice import Advice, advise
from uppsne_core.errors import InputError, suggest

SAMPLE = 5000
PEOPLE = re.compile(r"user|person|people|member|account|customer|profile", re.IGNORECASE)
HOSTILE = re.compile(r"block|mute|report|ban|dislike|ignore|flag", re.IGNORECASE)
ONE_WAY = re.compile(r"follow|subscri|trust|fan|endorse|watch", re.IGNORECASE)
MUTUAL = re.compile(r"friend|married|sibling", re.IGNORECASE)
KEY_NAME = re.compile(r"(^|_|(?-i:[a-z](?=[A-Z])))(id|uuid|uid|key)$", re.IGNORECASE)


class Connection(NamedTuple):
    relationship: str
    label: str


def draft_config(database: Database, label: str | None = None) -> str:
    counts = {
        name: database.value(f"MATCH (u:{quoted(name)}) RETURN count(u)")
        for name in database.value("CALL db.labels() YIELD label RETURN collect(label)")
        if name not in CONSTRAINTS and not name.startswith("Uppsne_")
    }
    if label and label not in counts:
        raise InputError(f"There is no label {label!r} in the database. {suggest(label, counts)}")
    connections = {name: _connections(database, name, counts[name]) for name in ([label] if label else counts)}
    friends = {
        name: sorted({way.relationship for way in ways if way.label == name}) for name, ways in connections.items()
    }
    if not any(counts.values()):
        raise InputError("The database holds no users. Load some first.")
    label = max(friends, key=lambda name: (bool(friends[name]), bool(PEOPLE.search(name)), counts[name]))

    share = SAMPLE / counts[label]
    nodes = read_values(
        lambda guard: database.value(f"{_sample(label)} RETURN collect({_pairs('u', guard)})", share=share)
    )
    nodes = list(map(_properties, nodes))
    columns = {name: [node.get(name) for node in nodes] for name in sorted({name for node in nodes for name in node})}
    key, key_note = _key(label, columns, key_indexes(database, label))
    advice = {name: advise(name, column) for name, column in columns.items() if name != key}
    friendly = [name for name in friends[label] if not HOSTILE.search(name)] or friends[label]
    output = "embedding"
    while output in columns and f"{output}_uppsne" not in columns:
        output = f"uppsne_{output}"

    graph = tomlkit.table().add("label", label).add("key", _noted(key, key_note)).add("relationships", friendly)
    if hostile := [name for name in friends[label] if name not in friendly]:
        graph.add(
            "exclude", _noted(hostile, "these do not sound like friendship, so they rule a pair out of every list")
        )
    if friendly:
        graph.add("directed", _noted(*_direction(database, label, counts[label], friendly)))
    else:
        graph.add(tomlkit.comment("No user is linked to another yet, so the vectors come from shared values alone."))
    attributes = tomlkit.array()
    for name, verdict in sorted(advice.items(), key=lambda item: not item[1].use):
        if verdict.use:
            attributes.add_line(name, comment=verdict.note)
        else:
            attributes.add_line(comment=f"{_spelt(name)},  # left out: {verdict.note}")
    attributes.add_line(indent="")
    graph.add("attributes", attributes)
    graph.add("categories", _noted([name for name, verdict in advice.items() if verdict.is_code], "numeric codes"))
    graph.add("text", _noted([name for name, verdict in advice.items() if verdict.is_text], "whose words count"))
    graph.add(tomlkit.comment('where = "u.active"  # a Cypher condition for who counts as a user'))

    graph.add(tomlkit.comment("relationship_where = \"r.status = 'accepted'\"  # and for what counts as a friendship"))
    links, taken = tomlkit.table(), set(advice)
    links.comment("attributes that are nodes")
    for way in connections[label]:
        if way.label != label and way.label in counts and (linked := _linked(database, label, counts[label], way)):
            name = next((name for name in (way.relationship.lower(), "_".join(way)) if name not in taken), "")
            if name:
                taken.add(name)
                (link := tomlkit.inline_table()).update(way._asdict() | {"property": linked[0]})
                if linked[1].use:
                    links.add(name, _noted(link, linked[1].note))
                else:
                    links.add(tomlkit.comment(f"{_spelt(name)} = {_spelt(link)}  # left out: {linked[1].note}"))
    title = f"Drawn up from {len(nodes):,} of {counts[label]:,} users. Read it over, then run `uppsne check`."
    document = tomlkit.document().add(tomlkit.comment(title)).add("graph", graph.add("linked", links))
    return document.add("output", {"property": output}).as_string()


def _sample(label: str) -> str:
    return f"MATCH (u:{quoted(label)}) WHERE rand() < $share WITH u LIMIT {SAMPLE}"


def _pairs(node: str, guard: Guard) -> str:
    return f"[name IN keys({node}) | [name, {guard(f'{node}[name]')}]]"


def _properties(pairs: list[list[Any]]) -> dict[str, Any]:
    return {name: None if is_odd(value) else value for name, value in pairs}


def _connections(database: Database, label: str, count: int) -> list[Connection]:
    records = database.read(
        f"{_sample(label)} CALL (u) {{ MATCH (u)-[r]->(v) RETURN type(r) AS type, v LIMIT 500 }} "
        "UNWIND labels(v) AS label RETURN DISTINCT type, label",
        share=SAMPLE / max(count, 1),
    )
    ways = sorted(Connection(*record) for record in records)
    between_users = {way.relationship for way in ways if way.label == label}
    return [way for way in ways if way.label == label or way.relationship not in between_users]


def _direction(database: Database, label: str, count: int, types: list[str]) -> tuple[bool, str]:
    """Friendships are stored all once or all twice. Of links that go one way, only some are returned."""
    shares = {
        name: database.value(
            f"{_sample(label)} CALL (u) {{ MATCH (u)-[:{quoted(name)}]->(v:{quoted(label)}) "
            "WHERE u <> v RETURN v LIMIT 20 } "
            f"RETURN avg(CASE WHEN EXISTS {{ (v)-[:{quoted(name)}]->(u) }} THEN 1.0 ELSE 0.0 END)",
            share=SAMPLE / count,
        )
        or 0.0
        for name in types
    }
    directed = all(
        share < 0.98 and not MUTUAL.search(name) and (share > 0.02 or ONE_WAY.search(name))
        for name, share in shares.items()
    )
    return directed, ", ".join(f"{share:.0%} of {name} is returned" for name, share in shares.items())


def _key(label: str, columns: dict[str, list[Any]], indexes: dict[str, bool]) -> tuple[str, str]:
    candidates = [
        name
        for name, column in columns.items()
        if set(map(type, column)) - {type(None)} in ({int}, {str})
        and len(set(column) - {None}) == len(column) - column.count(None)
    ]
    if not candidates:
        raise InputError(
            f"No property of {label} is a unique integer or string. Give the users a key, then run this again."
        )
    key = max(
        candidates,
        key=lambda name: (
            None not in columns[name],
            bool(KEY_NAME.search(name)),
            name in indexes,
            indexes.get(name, False),
        ),
    )
    return key, "indexed" if key in indexes else f"not indexed yet; run: {constraint_statement(label, key)}"


def _linked(database: Database, label: str, count: int, way: Connection) -> tuple[str, Advice] | None:
    """The property that best names the nodes at the far end, and the advice on it."""
    linked = f"MATCH (u)-[:{quoted(way.relationship)}]->(v:{quoted(way.label)})"
    found = read_values(
        lambda guard: database.value(
            f"{_sample(label)} RETURN collect(COLLECT {{ {linked} RETURN {_pairs('v', guard)} LIMIT 20 }})",
            share=SAMPLE / count,
        )
    )
    lists = [list(map(_properties, nodes)) for nodes in found]
    options = {
        name: advise(f"{way.relationship} {way.label} {name}", [[node.get(name) for node in nodes] for nodes in lists])
        for name in sorted({name for nodes in lists for node in nodes for name in node})
    }
    options = {name: advice for name, advice in options.items() if not advice.is_text}
    return max(options.items(), key=lambda item: (item[1].use, item[1].values, item[0] == "name"), default=None)


def _noted(value: Any, note: str) -> Item:
    item: Item = tomlkit.item(value)
    return item.comment("".join(character if character.isprintable() else " " for character in note))


def _spelt(value: Any) -> str:
    item: Item = tomlkit.item(value)
    return item.as_string()
