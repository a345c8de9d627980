"""Reading, writing and clearing the vectors on user nodes."""

import time
from collections import deque
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import numpy.typing as npt

from uppsne_connectors.neo4j.database import Batcher, Database
from uppsne_connectors.neo4j.names import Names
from uppsne_connectors.neo4j.record import Claim
from uppsne_core.arrays import Flags, Floats, row_dots
from uppsne_core.pipeline.protocols import Publication
from uppsne_core.progress import Progress

Keys = npt.NDArray[Any]  # int64, or Python strings

BATCH = 2000
WRITERS = 2  # one packs a batch while the server stores the other's
SIGNUP = "signup"  # stands for the run in the stamp of a vector made in Cypher
CLEARING_PAGE = 100_000


class VectorStore:
    def __init__(self, database: Database, names: Names, claim: Claim, per_second: float | None = None) -> None:
        self._database, self._names, self._claim, self._per_second = database, names, claim, per_second
        self._reads, self._abandoned = Batcher(BATCH), False
        self._writes = Batcher(int(np.clip(per_second or BATCH, 1, BATCH)))
        self._each_user = f"UNWIND range(0, size($keys) - 1) AS i MATCH (u:{names.label} {{{names.key}: $keys[i]}})"

    def update(self, publication: Publication, progress: Progress) -> int:
        """Write each vector that is missing or has moved, and return how many were.

        The comparison is with what the node really holds, so drift cannot add up and no damage goes unseen.
        """
        total, writers, written = len(publication.keys), 1 if self._per_second else WRITERS, 0
        pending: deque[tuple[int, Future[int]]] = deque()
        pool = ThreadPoolExecutor(writers)
        try:
            for batch, held in self._reads.each(total, lambda batch: self._read(publication, batch)):
                pending.append((batch.stop, pool.submit(self._mend, publication, batch, held)))
                while len(pending) > (writers if batch.stop < total else 0):
                    done, result = pending.popleft()
                    written += result.result()
                    progress("Writing vectors", done, total)
        except BaseException:
            self._abandoned = True  # or under a low rate limit, Ctrl-C would wait minutes for the pending batches
            raise
        finally:
            pool.shutdown()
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

    def _read(self, publication: Publication, batch: slice) -> list[list[Any]]:
        """For each user of the batch who holds our stamp: their place in it, their vector, and if they are indexed."""
        names, keys = self._names, publication.keys[batch].to_pylist()
        trained = f"u.{names.stamp} STARTS WITH $lineage AND u.{names.stamp} <> $lineage + '{SIGNUP}'"
        held = f"[i, CASE WHEN {trained} THEN u.{names.vector} END, u:{names.searchable}]"
        query = f"{self._each_user} WHERE u.{names.stamp} IS NOT NULL RETURN collect({held})"
        rows: list[list[Any]] = self._database.value(query, keys=keys, lineage=f"{publication.run.lineage}/")
        return rows

    def _mend(self, publication: Publication, batch: slice, held: list[list[Any]]) -> int:
        """Bring a batch from what it holds to what is published, and return how many vectors that took."""
        keys = publication.keys[batch].to_numpy(zero_copy_only=False)
        wanted, searchable = publication.vectors[batch], publication.searchable[batch]
        rows, same, labelled = [row[0] for row in held], np.zeros(len(keys), bool), np.zeros(len(keys), bool)
        same[rows] = _is_same([row[1] for row in held], wanted[rows], publication.same_above)
        labelled[rows] = [row[2] for row in held]
        self._label(keys[labelled & ~searchable], "REMOVE")
        self._label(keys[same & ~labelled & searchable], "SET")
        stamp = f"{publication.run.lineage}/{publication.run.id}"
        return self._write(keys[~same], wanted[~same], searchable[~same], stamp)

    def _write(self, keys: Keys, vectors: Floats, searchable: Flags, stamp: str) -> int:
        names = self._names
        return self._paced(
            f"{self._each_user} WHERE u.{names.vector} IS NULL OR u.{names.stamp} IS NOT NULL "
            f"SET u.{names.stamp} = $stamp "
            f"FOREACH (_ IN CASE WHEN $searchable[i] THEN [1] ELSE [] END | SET u:{names.searchable}) "
            "WITH u, i CALL db.create.setNodeVectorProperty(u, $name, $vectors[i]) RETURN count(u)",
            {"stamp": stamp, "name": names.vector_name},
            keys=keys,
            vectors=vectors,
            searchable=searchable.tolist(),
        )

    def _label(self, keys: Keys, verb: str) -> None:
        names = self._names
        query = f"{self._each_user} WHERE u.{names.stamp} IS NOT NULL {verb} u:{names.searchable} RETURN count(u)"
        self._paced(query, keys=keys)

    def _paced(self, query: str, fixed: dict[str, Any] | None = None, **columns: Any) -> int:
        """Send the columns in batches, no faster than the limit, and add up the counts returned."""

        def send(batch: slice) -> int:
            if self._abandoned:
                raise CancelledError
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
