"""Checks of the graph against the settings. Neo4j itself answers a misspelt name with no rows."""

from collections.abc import Collection

from uppsne_connectors.config import GraphSettings
from uppsne_connectors.neo4j.database import Database, QueryError
from uppsne_connectors.neo4j.names import GraphNames, quoted
from uppsne_core.errors import InputError, suggest


def check_graph(database: Database, graph: GraphSettings, established: Collection[str]) -> int:
    """Return the number of users."""
    names = GraphNames(graph)
    _require("label", graph.label, _labels(database))
    if not database.read(f"MATCH (u:{names.label}) RETURN 1 LIMIT 1"):
        raise InputError(f"There are no users: no node has the label {graph.label!r}. Load some first.")
    users = _check_keys(database, graph, names)
    for name in set(graph.relationships) - set(established):
        _require_type(database, name, f"(:{names.label})-[:{quoted(name)}]->(:{names.label})")
    for name in set(graph.properties) - set(established):
        _require_property(database, f"(x:{names.label})", name, f"{graph.label} attribute")
    for name, link in graph.linked.items():
        if name not in established:
            _require("label", link.label, _labels(database))
            _require_type(
                database, link.relationship, f"(:{names.label})-[:{quoted(link.relationship)}]-(:{quoted(link.label)})"
            )
            _require_property(database, f"(x:{quoted(link.label)})", link.property, f"{link.label} property")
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


def constraint_statement(label: str, key: str) -> str:
    return f"CREATE CONSTRAINT IF NOT EXISTS FOR (u:{quoted(label)}) REQUIRE u.{quoted(key)} IS UNIQUE"


def _check_keys(database: Database, graph: GraphSettings, names: GraphNames) -> int:
    key, users = f"u.{names.key}", f"MATCH (u:{names.label}) WHERE {names.counts}"
    _require_property(database, f"(x:{names.label})", graph.key, f"{graph.label} key")
    try:
        total, keyed, integers, strings = database.read(
            f"{users} WITH {key} AS key RETURN count(*), count(key), "
            "count(CASE WHEN key IS :: INTEGER NOT NULL THEN 1 END), "
            "count(CASE WHEN key IS :: STRING NOT NULL THEN 1 END)"
        )[0]
    except QueryError as error:
        raise InputError(f"graph.where must be a Cypher condition on `u`. {error}") from None
    if total == 0:
        raise InputError(f"There are no users: no {graph.label} node passes graph.where. Check that condition.")
    if keyed < total:
        raise InputError(
            f"{total - keyed:,} of {total:,} users are missing the key {graph.key!r}. "
            "Give them one, or leave them out with graph.where."
        )
    if total not in (integers, strings):
        raise InputError(
            f"The key {graph.key!r} must be all integers or all strings, but {integers:,} are integers, "
            f"{strings:,} are strings and {total - integers - strings:,} are neither. Convert them to one type."
        )
    unique = key_indexes(database, graph.label).get(graph.key)
    if unique is None:
        statement = constraint_statement(graph.label, graph.key)
        raise InputError(f"The key {graph.key!r} has no index, so each write would scan all users. Run: {statement}")
    if not unique:
        repeated = database.value(
            f"MATCH (u:{names.label}) WHERE {key} IS NOT NULL WITH {key} AS key ORDER BY key "
            "WITH key, count(*) AS nodes WHERE nodes > 1 RETURN key LIMIT 1"
        )
        if repeated is not None:
            raise InputError(
                f"The key {graph.key!r} has duplicates, such as {repeated!r}. Merge them, or use another key."
            )
    return int(total)


def _labels(database: Database) -> list[str]:
    return list(database.value("CALL db.labels() YIELD label RETURN collect(label)"))


def _require(what: str, name: str, known: list[str]) -> None:
    if name not in known:
        ending = suggest(name, known) if known else "The database is empty, so there are no users."
        raise InputError(f"There is no {what} {name!r} in the database. {ending}")


def _require_type(database: Database, name: str, pattern: str) -> None:
    types = database.value("CALL db.relationshipTypes() YIELD relationshipType RETURN collect(relationshipType)")
    if name not in types:
        raise InputError(f"There is no relationship type {name!r} in the database. {suggest(name, types)}")
    if not database.read(f"MATCH {pattern} RETURN 1 LIMIT 1"):
        raise InputError(f"Nothing in the database matches {pattern}. Check the relationship type and the labels.")


def _require_property(database: Database, pattern: str, name: str, what: str) -> None:
    if not database.read(f"MATCH {pattern} WHERE x.{quoted(name)} IS NOT NULL RETURN 1 LIMIT 1"):
        known = database.value(
            f"MATCH {pattern} WITH x LIMIT 10000 UNWIND keys(x) AS name RETURN collect(DISTINCT name)"
        )
        raise InputError(f"There is no {what} {name!r} in the database. {suggest(name, known)}")
