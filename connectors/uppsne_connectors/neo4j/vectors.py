"""Reading, writing and clearing the vectors on user nodes."""

import time
from typing import Any

import numpy as np

from uppsne_connectors.neo4j.database import Batcher, Database
from uppsne_connectors.neo4j.names import Names
from uppsne_connectors.neo4j.record import Claim
from uppsne_core.arrays import Flags, Floats, Ints, row_dots
from uppsne_core.pipeline.protocols import Publication
from uppsne_core.progress import Progress

BATCH = 2000
SIGNUP = "signup"  # stands for the run in the stamp of a vector made in Cypher
CLEARING_PAGE = 100_000


class VectorStore:
    def __init__(self, database: Database, names: Names, claim: Claim, per_second: float | None = None) -> None:
        self._database, self._names, self._claim, self._per_second = database, names, claim, per_second
        self._reads = Batcher(BATCH)
        self._writes = Batcher(int(np.clip(per_second or BATCH, 1, BATCH)))
        self._each_user = f"UNWIND range(0, size($keys) - 1) AS i MATCH (u:{names.label} {{{names.key}: $keys[i]}})"

    def update(self, publication: Publication, progress: Progress) -> int:
        """Write each vector that is missing or has moved, and return how many were.

        The comparison is with what the node really holds, so drift cannot add up and no damage goes unseen.
        """
        run, vectors, written = publication.run, publication.model.vectors, 0
        for batch, (keys, held) in self._reads.each(len(vectors), lambda batch: self._read(publication, batch)):
            rows = np.array([row[0] for row in held], np.int64)
            wanted, searchable = vectors[batch][rows], publication.searchable[batch][rows]
            stale = ~_is_same([row[1] for row in held], wanted, publication.same_above)
            written += self._write([keys[row] for row in rows[stale]], wanted[stale], f"{run.lineage}/{run.id}")
            relabel: Flags = searchable != np.array([row[2] for row in held], bool)
            self._label(keys, rows[relabel & searchable], "SET")
            self._label(keys, rows[relabel & ~searchable], "REMOVE")
            progress("Writing vectors", batch.stop, len(vectors))
        return written

    def clear(self, nodes: str, condition: str, **parameters: Any) -> int:
        """Take our label, stamp and vector off the nodes `u` that match. A vector without our stamp stays."""
        names, cleared = self._names, 0
        ours = f"(u.{names.stamp} IS NOT NULL OR u:{names.searchable})"
        find = (
            f"MATCH {nodes} WHERE {ours} AND ({condition}) RETURN elementId(u), u.{names.stamp} LIMIT {CLEARING_PAGE}"
        )
        # An element id can be reused once its node is deleted, so the stamp is compared again.
        clear = (
            "UNWIND $found AS found MATCH (u) WHERE elementId(u) = found[0] "
            f"AND coalesce(u.{names.stamp}, '') = coalesce(found[1], '') "
            f"FOREACH (_ IN CASE WHEN found[1] IS NULL THEN [] ELSE [1] END | REMOVE u.{names.vector}) "
            f"REMOVE u.{names.stamp}, u:{names.searchable} RETURN count(u)"
        )
        while found := [list(record) for record in self._database.read(find, **parameters)]:
            cleared += self._paced(clear, found=found)
        return cleared

    def _read(self, publication: Publication, batch: slice) -> tuple[list[Any], list[list[Any]]]:
        names, keys = self._names, publication.keys[batch].to_pylist()
        trained = f"u.{names.stamp} STARTS WITH $lineage AND u.{names.stamp} <> $lineage + '{SIGNUP}'"
        held = f"[i, CASE WHEN {trained} THEN u.{names.vector} END, u:{names.searchable}]"
        query = f"{self._each_user} RETURN collect({held})"
        return keys, self._database.value(query, keys=keys, lineage=f"{publication.run.lineage}/")

    def _write(self, keys: list[Any], vectors: Floats, stamp: str) -> int:
        names = self._names
        return self._paced(
            f"{self._each_user} WHERE u.{names.vector} IS NULL OR u.{names.stamp} IS NOT NULL "
            f"SET u.{names.stamp} = $stamp "
            "WITH u, i CALL db.create.setNodeVectorProperty(u, $name, $vectors[i]) RETURN count(u)",
            {"stamp": stamp, "name": names.vector_name},
            keys=keys,
            vectors=vectors,
        )

    def _label(self, keys: list[Any], rows: Ints, verb: str) -> None:
        names = self._names
        query = f"{self._each_user} WHERE u.{names.stamp} IS NOT NULL {verb} u:{names.searchable} RETURN count(u)"
        self._paced(query, keys=[keys[row] for row in rows])

    def _paced(self, query: str, fixed: dict[str, Any] | None = None, **columns: Any) -> int:
        """Send the columns in batches, no faster than the limit, and add up the counts returned."""

        def send(batch: slice) -> int:
            began = time.monotonic()
            count: int = self._claim.write(
                query, **(fixed or {}), **{name: column[batch] for name, column in columns.items()}
            )
            if self._per_second:
                time.sleep(max(0, began + (batch.stop - batch.start) / self._per_second - time.monotonic()))
            return count

        return sum(self._writes.run(len(next(iter(columns.values()))), send))


def _is_same(held: list[Any], wanted: Floats, least_cosine: float) -> Flags:
    whole = [
        row
        for row, value in enumerate(held)
        if type(value) is list and len(value) == wanted.shape[1] and type(value[0]) is float
    ]
    stored = np.zeros_like(wanted)
    if whole:
        stored[whole] = [held[row] for row in whole]
    # For unit vectors |a − b|² = 2 − 2 cos. The distance also shows a wrong length, and is exactly 0 for equals.
    same: Flags = row_dots(stored - wanted, stored - wanted) <= 2 * (1 - least_cosine)
    return same
