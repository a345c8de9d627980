"""The vector index: its checks, its creation and its recall."""

import time
from typing import Any

import numpy as np

from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.names import Names
from uppsne_core.arrays import sample_rows
from uppsne_core.errors import InputError, TransientError
from uppsne_core.evaluation.neighbours import by_cosine, nearest
from uppsne_core.pipeline.protocols import Publication
from uppsne_core.progress import Progress

QUERIES, TOP, SHORTLIST = 100, 10, 100


def _indexes(database: Database) -> list[dict[str, Any]]:
    query = "SHOW INDEXES YIELD name, type, labelsOrTypes, properties, options, state, populationPercent"
    return [dict(record) for record in database.write(query)]  # on the leader, where the index is built first


def _dimensions(index: dict[str, Any]) -> int | None:
    found: int | None = index["options"]["indexConfig"].get("vector.dimensions")
    return found


def _covers(index: dict[str, Any], label: str, names: Names) -> bool:
    return index["type"] == "VECTOR" and label in index["labelsOrTypes"] and names.vector_name in index["properties"]


def _own_index(database: Database, names: Names) -> dict[str, Any] | None:
    return next((index for index in _indexes(database) if _covers(index, names.searchable_name, names)), None)


def check_indexes(database: Database, names: Names, label: str, dimensions: int, replacing: bool) -> None:
    for index in _indexes(database):
        ours = _covers(index, names.searchable_name, names)
        binding = _covers(index, label, names) or (ours and not replacing)
        if binding and _dimensions(index) not in (None, dimensions):
            raise InputError(
                f"Index {index['name']} holds {_dimensions(index)} dimensions, but this run makes {dimensions}. "
                f"Nothing was written. Set dimensions = {_dimensions(index)}, or publish under another property."
            )
        if ours and index["name"] != names.index_name:
            raise InputError(
                f"These vectors are in index {index['name']!r}. Set output.index to that, or drop the index."
            )
        if not ours and index["name"] == names.index_name:
            raise InputError(f"Another index is already named {names.index_name!r}. Set output.index to a free name.")


def drop_index(database: Database, names: Names, unless_dimensions: int | None = None) -> None:
    index = _own_index(database, names)
    if index and (_dimensions(index) != unless_dimensions or index["state"] == "FAILED"):
        database.write("DROP INDEX $name IF EXISTS", name=index["name"])


def build_index(database: Database, names: Names, dimensions: int, progress: Progress) -> None:
    """Create the index if it is missing, and wait until it is online."""
    database.create(
        f"CREATE VECTOR INDEX {names.index} IF NOT EXISTS FOR (u:{names.searchable}) ON u.{names.vector} "
        f"OPTIONS {{indexConfig: {{`vector.dimensions`: {dimensions}, `vector.similarity_function`: 'cosine', "
        "`vector.quantization.enabled`: false}}"
    )
    while (index := _own_index(database, names)) and index["state"] == "POPULATING":
        progress("Building the index", int(index["populationPercent"]), 100)
        time.sleep(0.1)
    if not index or index["state"] != "ONLINE":
        raise TransientError(f"Index {names.index_name} did not come online. See Neo4j's debug.log, and run again.")
    progress("Building the index", 100, 100)


def index_recall(database: Database, names: Names, publication: Publication) -> float | None:
    """The share of the ten truly nearest stored vectors that the index returns, over a sample of users.

    An exact search of the run's vectors gives a long shortlist, and the database scores what it holds for those users.
    """
    vectors, keys = publication.vectors, publication.keys
    queries = sample_rows(np.flatnonzero(publication.searchable), QUERIES)
    if len(queries) == 0:
        return None
    shortlists, _ = nearest(by_cosine(vectors), queries, len(vectors), SHORTLIST, among=publication.searchable)
    similarity = f"vector.similarity.cosine(u.{names.vector}, $vectors[i])"
    query = (
        "UNWIND range(0, size($vectors) - 1) AS i "
        f"RETURN COLLECT {{ CALL db.index.vector.queryNodes($index, {TOP}, $vectors[i]) YIELD node AS u "
        f"RETURN {similarity} }}, "
        f"COLLECT {{ UNWIND $keys[i] AS key MATCH (u:{names.label} {{{names.key}: key}}) "
        f"WHERE u:{names.searchable} AND u.{names.vector} IS NOT NULL "
        f"RETURN {similarity} AS score ORDER BY score DESC LIMIT {TOP} }}"
    )
    listed = [keys.take(shortlist[shortlist >= 0]).to_pylist() for shortlist in shortlists]
    answers = database.read(query, index=names.index_name, vectors=vectors[queries], keys=listed)
    shares = [min(1, sum(s >= exact[-1] - 1e-7 for s in found) / len(exact)) for found, exact in answers if exact]
    return float(np.mean(shares)) if shares else None
