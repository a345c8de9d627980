"""The vector index: its checks, its creation and its recall."""

import time
from typing import Any

import numpy as np

from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.names import Names
from uppsne_connectors.neo4j.preflight import with_key
from uppsne_core.arrays import sample_rows
from uppsne_core.errors import InputError, TransientError
from uppsne_core.evaluation.neighbours import by_cosine, nearest
from uppsne_core.pipeline.protocols import Publication
from uppsne_core.progress import Progress

QUERIES, TOP, SHORTLIST = 100, 10, 100
TIE = 0.002  # in the index's score; less than a stored vector may lag, so it says nothing of who is nearer


def _all_indexes(database: Database) -> list[dict[str, Any]]:
    query = "SHOW INDEXES YIELD name, type, labelsOrTypes, properties, options, state, populationPercent"
    return [dict(record) for record in database.write(query)]  # on the leader, where the index is built first


def _dimensions(index: dict[str, Any]) -> int | None:
    found: int | None = index["options"]["indexConfig"].get("vector.dimensions")
    return found


def _covers(index: dict[str, Any], label: str, vector: str) -> bool:
    return index["type"] == "VECTOR" and label in index["labelsOrTypes"] and vector in index["properties"]


def _is_ours(index: dict[str, Any], names: Names) -> bool:
    return _covers(index, names.label_name, names.indexed_name) or _covers(index, names.old_label, names.vector_name)


def indexes(database: Database, names: Names) -> list[dict[str, Any]]:
    """This output's index, if there is one."""
    return [index for index in _all_indexes(database) if _is_ours(index, names)]


def check_indexes(database: Database, names: Names, dimensions: int, replacing: bool) -> None:
    for index in _all_indexes(database):
        ours = _is_ours(index, names)
        binding = _covers(index, names.label_name, names.vector_name) or (ours and not replacing)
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
    for index in indexes(database, names):
        if _dimensions(index) != unless_dimensions or index["state"] == "FAILED":
            database.write("DROP INDEX $name IF EXISTS", name=index["name"])


def create_statement(names: Names, dimensions: int) -> str:
    return (
        f"CREATE VECTOR INDEX {names.index} IF NOT EXISTS FOR (u:{names.label}) ON u.{names.indexed} "
        f"OPTIONS {{indexConfig: {{`vector.dimensions`: {dimensions}, `vector.similarity_function`: 'cosine', "
        "`vector.quantization.enabled`: false}}"
    )


def build_index(database: Database, names: Names, dimensions: int, progress: Progress) -> None:
    """Create the index if it is missing, and wait until it is online."""
    if not indexes(database, names):
        database.create(create_statement(names, dimensions))
    while (found := indexes(database, names)) and found[0]["state"] == "POPULATING":
        progress("Building the index", int(found[0]["populationPercent"]), 100)
        time.sleep(0.1)
    if not found or found[0]["state"] != "ONLINE":
        raise TransientError(f"Index {names.index_name} did not come online. See Neo4j's debug.log, and run again.")
    progress("Building the index", 100, 100)


def index_recall(database: Database, names: Names, publication: Publication) -> float | None:
    """The share of the ten truly nearest stored vectors that the index returns, over a sample of users.

    An exact search of the run's vectors gives a shortlist, and the database scores what it holds for those users.
    """
    vectors, keys = publication.vectors, publication.keys
    queries = sample_rows(np.flatnonzero(publication.searchable), QUERIES)
    if len(queries) == 0:
        return None
    shortlists, _ = nearest(by_cosine(vectors), queries, len(vectors), SHORTLIST, among=publication.searchable)
    similarity = f"vector.similarity.cosine(u.{names.indexed}, $vectors[i])"
    query = (
        "UNWIND range(0, size($vectors) - 1) AS i "
        f"RETURN COLLECT {{ CALL db.index.vector.queryNodes($index, {TOP}, $vectors[i]) YIELD node AS u "
        f"RETURN {similarity} }}, "
        f"COLLECT {{ UNWIND $keys[i] AS key {with_key(database, names, 'key')} "
        f"AND {names.usable(f'u.{names.indexed}', str(vectors.shape[1]))} "
        f"RETURN {similarity} AS score ORDER BY score DESC LIMIT {TOP} }}"
    )
    listed = [keys.take(shortlist[shortlist >= 0]).to_pylist() for shortlist in shortlists]
    answers = database.read(query, index=names.index_name, vectors=vectors[queries], keys=listed)
    shares = [min(1, sum(s >= exact[-1] - TIE for s in found) / len(exact)) for found, exact in answers if exact]
    return float(np.mean(shares)) if shares else None
