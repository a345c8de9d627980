"""`uppsne init`: a look at a database, written up as a commented config file."""

import re
from collections import Counter
from typing import Any

import tomlkit
from tomlkit.items import Item

from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.names import CONSTRAINTS, literal, quoted
from uppsne_connectors.neo4j.preflight import composite_keys, constraint_statement, key_indexes
from uppsne_connectors.neo4j.samples import SAMPLE, pairs, properties, sample
from uppsne_connectors.neo4j.survey_links import LinkSurvey
from uppsne_connectors.neo4j.values import read_values
from uppsne_core.data.profiles.advice import advise
from uppsne_core.errors import InputError, suggest

PEOPLE = re.compile(r"user|person|people|member|account|customer|profile", re.IGNORECASE)
HOSTILE = re.compile(r"block|mute|report|ban|dislike|ignore|flag", re.IGNORECASE)
ONE_WAY = re.compile(r"follow|subscri|trust|fan|endorse|watch", re.IGNORECASE)
MUTUAL = re.compile(r"friend|married|sibling", re.IGNORECASE)
KEY_NAME = re.compile(r"(^|_|(?-i:[a-z](?=[A-Z])))(id|uuid|uid|key)$", re.IGNORECASE)


def draft_config(database: Database, label: str | None = None) -> str:
    counts = {
        name: database.value(f"MATCH (u:{quoted(name)}) RETURN count(u)")
        for name in database.value("CALL db.labels() YIELD label RETURN collect(label)")
        if name not in CONSTRAINTS and not name.startswith("Uppsne_")
    }
    if label and label not in counts:
        raise InputError(f"There is no label {label!r} in the database. {suggest(label, counts)}")
    friends = {name: _between_users(database, name, counts[name]) for name in ([label] if label else counts)}
    if not any(counts.values()):
        raise InputError("The database holds no users. Load some first.")
    label = max(friends, key=lambda name: (bool(friends[name]), bool(PEOPLE.search(name)), counts[name]))

    share = SAMPLE / counts[label]
    nodes = read_values(
        lambda guard: database.value(f"{sample(label)} RETURN collect({pairs('u', guard)})", share=share)
    )
    nodes = list(map(properties, nodes))
    columns = {name: [node.get(name) for node in nodes] for name in sorted({name for node in nodes for name in node})}
    key, key_note, tenant = _key(label, columns, key_indexes(database, label), composite_keys(database, label))
    marks = {name: mark for name, column in columns.items() if (mark := _separator(column))}
    for name, mark in marks.items():
        columns[name] = [value.split(mark) if isinstance(value, str) else value for value in columns[name]]
    advice = {name: advise(name, column) for name, column in columns.items() if name not in (key, *tenant)}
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
    if marks := {name: mark for name, mark in marks.items() if name in advice and advice[name].use}:
        (separators := tomlkit.inline_table()).update(marks)
        graph.add("lists", _noted(separators, "text that is a list, and its separator"))
    if tenant:
        where = " AND ".join(
            f"u.{quoted(name)} = {literal(value) if isinstance(value, str) else value}"
            for name, value in tenant.items()
        )
        graph.add("where", _noted(where, "the key is unique only within a tenant; this is the largest"))
    else:
        graph.add(tomlkit.comment('where = "u.active"  # a Cypher condition for who counts as a user'))

    graph.add(tomlkit.comment("relationship_where = \"r.status = 'accepted'\"  # and for what counts as a friendship"))
    links, taken = tomlkit.table(), set(advice)
    links.comment("attributes that are nodes")
    for found in LinkSurvey(database, label, counts).proposals(passed_over=friends[label]):
        options = ("_".join(found.path).lower(), "_".join([*found.path, found.label]))
        if name := next((name for name in options if name not in taken), ""):
            taken.add(name)
            path = found.path if len(found.path) > 1 else found.path[0]
            (link := tomlkit.inline_table()).update(
                {"relationship": path, "label": found.label, "property": found.property}
            )
            if found.advice.use:
                links.add(name, _noted(link, found.advice.note))
            else:
                links.add(tomlkit.comment(f"{_spelt(name)} = {_spelt(link)}  # left out: {found.advice.note}"))

    title = f"Drawn up from {len(nodes):,} of {counts[label]:,} users. Read it over, then run `uppsne check`."
    document = tomlkit.document().add(tomlkit.comment(title)).add("graph", graph.add("linked", links))
    return document.add("output", {"property": output}).as_string()


def _between_users(database: Database, label: str, count: int) -> list[str]:
    records = database.read(
        f"{sample(label)} CALL (u) {{ MATCH (u)-[r]->(v) RETURN type(r) AS type, v LIMIT 500 }} "
        f"WITH type WHERE v:{quoted(label)} RETURN DISTINCT type ORDER BY type",
        share=SAMPLE / max(count, 1),
    )
    return [record[0] for record in records]


def _separator(column: list[Any]) -> str | None:
    """The mark at which texts split into fewer distinct members than they are, as "en;zh" does."""
    texts = [value for value in column if isinstance(value, str)]
    for mark in ";|":
        members = {member.strip() for text in texts for member in text.split(mark)}
        if 10 * sum(mark in text for text in texts) > len(texts) and len(members) <= len(set(texts)):
            return mark
    return None


def _direction(database: Database, label: str, count: int, types: list[str]) -> tuple[bool, str]:
    """Friendships are stored all once or all twice. Of links that go one way, only some are returned."""
    shares = {
        name: database.value(
            f"{sample(label)} CALL (u) {{ MATCH (u)-[:{quoted(name)}]->(v:{quoted(label)}) "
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


def _key(
    label: str, columns: dict[str, list[Any]], indexes: dict[str, bool], composites: list[list[str]]
) -> tuple[str, str, dict[str, Any]]:
    """The key, a note on it, and the values of any other properties within which it is unique."""
    for names in composites if not any(indexes.values()) else ():
        key = max(names, key=lambda name: len(set(map(repr, columns.get(name, [])))))
        others = {name: columns.get(name, []) for name in names if name != key}
        if tenants := Counter(row for row in zip(*others.values(), strict=True) if set(map(type, row)) <= {int, str}):
            return key, "indexed", dict(zip(others, tenants.most_common(1)[0][0], strict=True))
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
    return key, "indexed" if key in indexes else f"not indexed yet; run: {constraint_statement(label, key)}", {}


def _noted(value: Any, note: str) -> Item:
    item: Item = tomlkit.item(value)
    return item.comment("".join(character if character.isprintable() else " " for character in note))


def _spelt(value: Any) -> str:
    item: Item = tomlkit.item(value)
    return item.as_string()
