"""Checks of the graph against the settings. Neo4j itself answers a misspelt name with no rows."""

from collections.abc import Collection
from difflib import get_close_matches
from typing import Any, NamedTuple

from uppsne_connectors.config import GraphSettings
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.faults import QueryError
from uppsne_connectors.neo4j.names import GraphNames, also, hops, literal, quoted, seek
from uppsne_core.errors import InputError, TransientError, UppsneError, suggest


class KeyCounts(NamedTuple):
    total: int
    keyed: int
    integers: int
    strings: int

    @property
    def usable(self) -> int:
        return max(self.integers, self.strings)

    @property
    def type(self) -> str:
        return "INTEGER" if self.integers >= self.strings else "STRING"


def are_few(count: int, total: int) -> bool:
    """Few enough to skip, so that what an application does to some users stops nobody else's night."""
    return count <= max(5, 0.01 * total)


def count_keys(database: Database, names: GraphNames) -> KeyCounts:
    try:
        records = database.read(
            f"MATCH (u:{names.label}) WHERE {names.counts} WITH u.{names.key} AS key RETURN count(*), count(key), "
            "count(CASE WHEN key IS :: INTEGER NOT NULL THEN 1 END), "
            "count(CASE WHEN key IS :: STRING NOT NULL THEN 1 END)"
        )
    except QueryError as error:
        raise InputError(f"graph.where must be a Cypher condition on `u`. {error}") from None
    return KeyCounts(*records[0])


def check_graph(database: Database, graph: GraphSettings, established: Collection[str]) -> int:
    """Return the number of users."""
    names = GraphNames(graph)
    _require("label", graph.label, _labels(database))
    if not database.read(f"MATCH (u:{names.label}) RETURN 1 LIMIT 1"):
        raise InputError(f"There are no users: no node has the label {graph.label!r}. Load some first.")
    users = _check_keys(database, graph, names, tolerant=bool(established))
    for name in set(graph.relationships) - set(established):
        _require_types(database, [name], f"(:{names.label})-[:{quoted(name)}]->(:{names.label})")
    for name in set(graph.properties) - set(established):
        _require_property(database, f"(x:{names.label})", name, f"{graph.label} attribute")
    for name, link in graph.linked.items():
        if name not in established:
            _require("label", link.label, _labels(database))
            _require_types(database, link.path(), f"(:{names.label}){hops(link.path())}(:{quoted(link.label)})")
            _require_property(database, f"(x:{quoted(link.label)})", link.property, f"{link.label} property")
    if not established:  # later, a type whose last relationship is gone must not stop a night
        check_exclusions(database, graph)
    if graph.relationship_where:
        _check_relationship_condition(database, names, tolerant=bool(established))
    if graph.weight:
        _require_property(database, f"(:{names.label})-[x:{names.friends}]->()", graph.weight, "weight property")
    return users


def key_indexes(database: Database, label: str) -> dict[str, bool]:
    """The label's properties that have an online range index of their own, and whether each is unique."""
    records = database.read(
        "SHOW RANGE INDEXES YIELD entityType, labelsOrTypes, properties, state, owningConstraint "
        "WHERE entityType = 'NODE' AND labelsOrTypes = [$label] AND size(properties) = 1 AND state = 'ONLINE' "
        "RETURN properties[0], owningConstraint IS NOT NULL",
        label=label,
    )
    return {record[0]: record[1] for record in records}


def with_key(database: Database, names: GraphNames, value: str) -> str:
    """A MATCH of one user `u`. A tenant's key may have no index of its own, which a hint could name."""
    hinted = not also(names.counts) or names.key_name in key_indexes(database, names.label_name)
    return seek("u", names.label_name, names.key_name, value, hinted) + also(names.counts)


def composite_keys(database: Database, label: str, key: str | None = None) -> list[list[str]]:
    """The properties of each unique index on several, perhaps only of those that hold this key."""
    query = (
        "SHOW RANGE INDEXES YIELD labelsOrTypes, properties, owningConstraint WHERE labelsOrTypes = [$label] "
        "AND size(properties) > 1 AND owningConstraint IS NOT NULL AND coalesce($key IN properties, true) "
        "RETURN properties"
    )
    return [record[0] for record in database.read(query, label=label, key=key)]


def constraint_statement(label: str, key: str) -> str:
    return f"CREATE CONSTRAINT IF NOT EXISTS FOR (u:{quoted(label)}) REQUIRE u.{quoted(key)} IS UNIQUE"


def _check_keys(database: Database, graph: GraphSettings, names: GraphNames, tolerant: bool) -> int:
    _require_property(database, f"(x:{names.label})", graph.key, f"{graph.label} key")
    total, keyed, integers, strings = counts = count_keys(database, names)
    if total == 0:
        raise InputError(f"There are no users: no {graph.label} node passes graph.where. Check that condition.")
    if counts.usable < total and not (tolerant and counts.usable and are_few(total - counts.usable, total)):
        if keyed < total:
            raise InputError(
                f"{total - keyed:,} of {total:,} users are missing the key {graph.key!r}. "
                "Give them one, or leave them out with graph.where."
            )
        raise InputError(
            f"The key {graph.key!r} must be all integers or all strings, but {integers:,} are integers, "
            f"{strings:,} are strings and {total - integers - strings:,} are neither. Convert them to one type."
        )
    unique = key_indexes(database, graph.label).get(graph.key)
    if unique is None and not (graph.where and _is_sought(database, names)):
        raise _no_index(database, graph)
    if not unique:
        repeated, example = database.read(
            f"MATCH (u:{names.label}) WHERE u.{names.key} IS :: {counts.type} NOT NULL{also(names.counts)} "
            f"WITH u.{names.key} AS key WITH key, count(*) AS nodes WHERE nodes > 1 RETURN sum(nodes - 1), min(key)"
        )[0]
        if repeated and not (tolerant and are_few(repeated, total)):
            raise InputError(
                f"The key {graph.key!r} has duplicates, such as {example!r}. Merge them or use another key, or if they "
                "belong to different tenants, choose one with graph.where."
            )
    return counts.usable


def _is_sought(database: Database, names: GraphNames) -> bool:
    """Whether a composite index finds a user by the key and `where` together, as one on (tenant, id) does."""

    def seeks(plan: Any) -> bool:
        is_seek = "IndexSeek" in plan["operatorType"] and "$key" in plan["args"].get("Details", "")
        return is_seek or any(map(seeks, plan.get("children", ())))

    query = f"EXPLAIN MATCH (u:{names.label}) WHERE u.{names.key} = $key AND {names.counts} RETURN u"
    return seeks(database.transact(lambda tx: tx.run(query, key=0).consume().plan, writing=False))


def _no_index(database: Database, graph: GraphSettings) -> UppsneError:
    unready = database.read(
        "SHOW RANGE INDEXES YIELD name, entityType, labelsOrTypes, properties, state, owningConstraint "
        "WHERE entityType = 'NODE' AND labelsOrTypes = [$label] AND properties = [$key] "
        "RETURN name, state, owningConstraint",
        label=graph.label,
        key=graph.key,
    )
    statement = constraint_statement(graph.label, graph.key)
    if not unready:
        if shared := composite_keys(database, graph.label, graph.key):
            others = " AND ".join(f"u.{quoted(name)} = …" for name in shared[0] if name != graph.key)
            return InputError(
                f"The key {graph.key!r} is indexed only together with other properties. Choose the users of one "
                f"tenant with graph.where, as in {others}, or run: "
                f"CREATE INDEX FOR (u:{quoted(graph.label)}) ON u.{quoted(graph.key)}"
            )
        return InputError(f"The key {graph.key!r} has no index, so each write would scan all users. Run: {statement}")
    name, state, constraint = unready[0]
    if state != "FAILED":
        return TransientError(f"The index {name!r} on the key is still being built. Run again when it is online.")
    drop = f"DROP CONSTRAINT {quoted(constraint)}" if constraint else f"DROP INDEX {quoted(name)}"
    return InputError(
        f"The index {name!r} on the key has failed; SHOW INDEXES YIELD failureMessage says why. "
        f"Mend that, then run: {drop}; {statement}"
    )


def _labels(database: Database) -> list[str]:
    return list(database.value("CALL db.labels() YIELD label RETURN collect(label)"))


def _require(what: str, name: str, known: list[str]) -> None:
    if name not in known:
        ending = suggest(name, known) if known else "The database is empty, so there are no users."
        raise InputError(f"There is no {what} {name!r} in the database. {ending}")


def _check_relationship_condition(database: Database, names: GraphNames, tolerant: bool) -> None:
    try:
        found = database.read(f"MATCH (:{names.label})-[r:{names.friends}]->() WHERE {names.accepted} RETURN 1 LIMIT 1")
    except QueryError as error:
        raise InputError(f"graph.relationship_where must be a Cypher condition on `r`. {error}") from None
    if not (found or tolerant):
        raise InputError("No friendship passes graph.relationship_where. Check that condition.")


def _types(database: Database) -> list[str]:
    return list(database.value("CALL db.relationshipTypes() YIELD relationshipType RETURN collect(relationshipType)"))


def check_exclusions(database: Database, graph: GraphSettings) -> None:
    """A type that nobody has used yet is fine, unless it looks like a slip for one that is in use."""
    types = _types(database)
    others = {name.lower(): name for name in types if name not in (*graph.exclude, *graph.relationships)}
    for name in set(graph.exclude) - set(types):
        if near := get_close_matches(name.lower(), others, n=1, cutoff=0.75):
            raise InputError(
                f"graph.exclude names {name!r}, which the database lacks, so it would rule nobody out. "
                f"Did you mean {others[near[0]]!r}? If not, run: CALL db.createRelationshipType({literal(name)})"
            )


def _require_types(database: Database, wanted: list[str], pattern: str) -> None:
    for name in sorted(set(wanted) - set(types := _types(database))):
        raise InputError(f"There is no relationship type {name!r} in the database. {suggest(name, types)}")
    if not database.read(f"MATCH {pattern} RETURN 1 LIMIT 1"):
        raise InputError(f"Nothing in the database matches {pattern}. Check the relationship type and the labels.")


def _require_property(database: Database, pattern: str, name: str, what: str) -> None:
    if not database.read(f"MATCH {pattern} WHERE x.{quoted(name)} IS NOT NULL RETURN 1 LIMIT 1"):
        known = database.value(
            f"MATCH {pattern} WITH x LIMIT 10000 UNWIND keys(x) AS name RETURN collect(DISTINCT name)"
        )
        raise InputError(f"There is no {what} {name!r} in the database. {suggest(name, known)}")
