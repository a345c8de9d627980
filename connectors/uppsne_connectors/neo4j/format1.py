"""The migration from format 1 in Neo4j, whose index covered a label of ours on the application's nodes."""

from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.index import create_statement, indexes
from uppsne_connectors.neo4j.names import Names, quoted
from uppsne_connectors.neo4j.vectors import VectorStore

FIRST_USERS = 30_000  # few enough to index within the half minute that a search waits for a new index


def move_index(database: Database, names: Names, vectors: VectorStore, dimensions: int) -> None:
    """Neo4j cannot rename an index, so one transaction drops it and creates it on the second property."""
    if any(names.old_label in (index["labelsOrTypes"] or ()) for index in indexes(database, names)):
        marked = f"(u:{quoted(names.old_label)})"
        copy = f"SET u.{names.indexed} = u.{names.vector}"
        vectors.sweep(marked, f"u.{names.vector} IS NOT NULL AND u.{names.indexed} IS NULL", copy, most=FIRST_USERS)
        statements = f"DROP INDEX {names.index} IF EXISTS", create_statement(names, dimensions)
        database.transact(lambda tx: [tx.run(statement).consume() for statement in statements])


def remove_label(names: Names, vectors: VectorStore) -> None:
    label = quoted(names.old_label)
    vectors.sweep(f"(u:{label})", "true", f"REMOVE u:{label}")
