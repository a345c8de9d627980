"""Reading, writing and clearing the vectors on user nodes."""

from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from uppsne_connectors.neo4j.database import Batcher, Database
from uppsne_connectors.neo4j.faults import QueryError
from uppsne_connectors.neo4j.names import Names
from uppsne_connectors.neo4j.overlap import READERS, in_order
from uppsne_connectors.neo4j.preflight import with_key
from uppsne_connectors.neo4j.writer import Writer
from uppsne_core.arrays import Flags, Floats, Ints, blocks, row_dots
from uppsne_core.pipeline.ledger import TOLERANCE, Ledger, probes
from uppsne_core.pipeline.protocols import Publication
from uppsne_core.progress import Progress, log

BATCH, CHECKED = 2000, 10_000  # users who are read at once, and who are checked on the server
WRITERS = 2  # one packs a batch while the server stores the other's
SIGNUP = "signup"  # stands for the run in the stamp of a vector made in Cypher
SWEEP_PAGE = 100_000
OWN_ABOVE = 0.5  # a unit vector without a stamp is ours, saved over by the application, if it is this near ours


class Held(NamedTuple):
    """What the users of a batch hold. All is false for those who are gone, or who no longer pass `where`."""

    present: Flags
    taken: Flags  # by another output
    trained: Flags  # stamped by a run of this lineage
    unstamped: Flags  # with something in the property
    indexed: Flags
    index_agrees: Flags
    vectors: Floats  # zero where there is none of the right length


class VectorStore:
    def __init__(self, database: Database, names: Names, writer: Writer, other_lineages: list[str]) -> None:
        self._database, self._names, self.writer, self._reads = database, names, writer, Batcher(BATCH)
        self._checks, self.read = Batcher(CHECKED), 0
        self._each_user = f"UNWIND range(0, size($keys) - 1) AS i {with_key(database, names, '$keys[i]')} WITH i, u"
        self._is_taken, self._fixed = f"coalesce({names.lineage} IN $others, false)", {"others": other_lineages}
        self._foreign: list[Any] = []

    @property
    def held_by_others(self) -> int:
        return len(self._foreign)

    def update(self, publication: Publication, ledger: Ledger, progress: Progress) -> int:
        """Write each vector that is missing or has moved, and return how many were.

        The comparison is with what the node really holds, so drift cannot add up and no damage goes unseen.
        """
        total, writers, written = len(publication.keys), 1 if self.writer.per_second else WRITERS, 0

        def mend(users: Ints) -> int:
            wanted = publication.vectors[users]
            return sum(
                self._reads.run(len(users), lambda part: self._mend(publication, ledger, users[part], wanted[part]))
            )

        doubts = in_order(partial(self._doubtful, publication, ledger), blocks(total, CHECKED), READERS)
        doubtful = np.concatenate(list(doubts))
        self.read, batches = len(doubtful), [doubtful[batch] for batch in blocks(len(doubtful), BATCH)]
        with closing(in_order(mend, batches, writers, self.writer.abandon)) as counts:
            for users, count in zip(batches, counts, strict=True):
                written += count
                progress("Writing vectors", int(users[-1]) + 1, total)
        progress("Writing vectors", total, total)
        if self._foreign:
            cause = f"{self._names.vector_name!r} holds data that this output did not write"
            log.warning(
                "Left %d users alone, such as %r, whose property %s.", len(self._foreign), self._foreign[0], cause
            )
        return written

    def clear(self, nodes: str, condition: str, **parameters: Any) -> int:
        """Take our properties off the nodes `u` that match. A vector without our stamp stays."""
        names = self._names
        is_ours = f"u.{names.stamp} IS NOT NULL AND NOT {self._is_taken}"
        remove = (
            f"FOREACH (_ IN CASE WHEN {is_ours} THEN [1] ELSE [] END | REMOVE u.{names.vector}, u.{names.stamp}) "
            f"REMOVE u.{names.indexed}"
        )
        due = f"CASE WHEN {condition} THEN {is_ours} OR u.{names.indexed} IS NOT NULL END"  # the cheap test first
        return self.sweep(nodes, due, remove, **parameters)

    def sweep(self, nodes: str, condition: str, change: str, most: int | None = None, **parameters: Any) -> int:
        """Make a change to the nodes `u` that match, after which they must not, and return how many there were."""
        stamp, changed = f"coalesce(toStringOrNull(u.{self._names.stamp}), '')", 0
        find = (
            f"MATCH {nodes} WHERE {condition} WITH u LIMIT {most or SWEEP_PAGE} RETURN collect([elementId(u), {stamp}])"
        )
        # An element id can be reused once its node is deleted, so the stamp is compared again.
        write = f"UNWIND range(0, size($ids) - 1) AS i MATCH (u) WHERE elementId(u) = $ids[i] AND {stamp} = $stamps[i]"
        while found := self._database.value(find, **self._fixed, **parameters):
            ids, stamps = np.array(found, object).T
            changed += self.writer.write(f"{write} {change} RETURN count(u)", self._fixed, ids=ids, stamps=stamps)
            if most or len(found) < SWEEP_PAGE:
                break
        return changed

    def _doubtful(self, publication: Publication, ledger: Ledger, block: slice) -> Ints:
        """The users of a block who may not hold what the ledger says, or for whom that may not be near enough."""
        names, near = self._names, ledger.slack[block] ** 2 <= 2 * (1 - publication.same_above)
        users = np.flatnonzero(near) + block.start

        def matches(vector: str, place: int) -> str:
            return (
                f"CASE WHEN {vector} IS :: LIST<FLOAT NOT NULL> THEN CASE size({vector}) WHEN $width THEN "
                f"abs(vector.similarity.euclidean({vector}, $probe{place}) - $prints{place}[i]) < {TOLERANCE} END END"
            )

        query = (
            # Each mention of a property would decode it again.
            f"{self._each_user}, u.{names.stamp} AS stamp, u.{names.vector} AS vector, u.{names.indexed} AS copy "
            f"WHERE NOT coalesce(stamp STARTS WITH $lineage AND stamp <> $lineage + '{SIGNUP}' "
            f"AND (copy IS NOT NULL) = $searchable[i] AND {matches('vector', 0)} "
            f"AND {matches('coalesce(copy, vector)', 1)}, false) RETURN collect(i)"
        )
        fixed: dict[str, Any] = {"lineage": f"{publication.run.lineage}/", "width": publication.vectors.shape[1]}
        fixed |= {f"probe{place}": probe.tolist() for place, probe in enumerate(probes(fixed["width"]))}

        def differing(part: slice) -> Ints:
            own: Ints = users[part]
            columns = {
                "keys": publication.keys.take(own).to_pylist(),
                "searchable": publication.searchable[own].tolist(),
            }
            columns |= {f"prints{place}": ledger.prints[own, place].tolist() for place in range(2)}
            try:
                return np.take(own, np.array(self._database.value(query, **fixed, **columns), int))
            except QueryError:  # a vector that holds NaN fails the whole query
                return own

        found = [np.flatnonzero(~near) + block.start, *self._checks.run(len(users), differing)]
        return np.unique(np.concatenate(found))

    def _read(self, publication: Publication, keys: list[Any]) -> Held:
        names, width = self._names, publication.vectors.shape[1]
        stamp, vector, indexed = (f"u.{name}" for name in (names.stamp, names.vector, names.indexed))
        rows = self._database.value(
            f"{self._each_user} RETURN collect([i, true, {self._is_taken}, "
            f"{names.lineage} = $lineage AND {stamp} <> $lineage + '/{SIGNUP}', "
            f"{stamp} IS NULL AND {vector} IS NOT NULL, {indexed} IS NOT NULL, {indexed} = {vector}, "
            f"CASE WHEN {vector} IS :: LIST<FLOAT NOT NULL> THEN {vector} END])",
            keys=keys,
            lineage=publication.run.lineage,
            **self._fixed,
        )
        flags, vectors = np.zeros((len(keys), 6), bool), np.zeros((len(keys), width), np.float32)
        if rows:
            flags[[row[0] for row in rows]] = [row[1:-1] for row in rows]
        if whole := [row for row in rows if len(row[-1] or ()) == width]:
            vectors[[row[0] for row in whole]] = np.clip([row[-1] for row in whole], -2, 2)
        return Held._make([*flags.T, vectors])

    def _mend(self, publication: Publication, ledger: Ledger, users: Ints, wanted: Floats) -> int:
        """Bring these users from what they hold to what is published, and return how many vectors that took."""
        keys, searchable = publication.keys.take(users).to_numpy(zero_copy_only=False), publication.searchable[users]
        held = self._read(publication, keys.tolist())
        # For unit vectors |a − b|² = 2 − 2 cos. The distance also shows a wrong length, and is exactly 0 for equals.
        distances = row_dots(held.vectors - wanted, held.vectors - wanted)
        is_unit = np.abs(row_dots(held.vectors, held.vectors) - 1) < 1e-3
        foreign = held.taken | (held.unstamped & ~(is_unit & (distances <= 2 * (1 - OWN_ABOVE))))
        same = held.trained & (distances <= 2 * (1 - publication.same_above))
        self._foreign += keys[foreign].tolist()
        self._index(keys[held.indexed & (foreign | (same & ~searchable))], "null")
        self._index(keys[same & searchable & ~held.index_agrees], f"u.{self._names.vector}")
        due, stamp = held.present & ~foreign & ~same, f"{publication.run.lineage}/{publication.run.id}"
        ledger.note(users, np.where(same[:, None], held.vectors, wanted), wanted)
        return self._write(
            stamp, keys=keys[due], vectors=wanted[due], searchable=searchable[due], own=held.unstamped[due]
        )

    def _write(self, stamp: str, **columns: np.ndarray) -> int:
        names = self._names
        return self.writer.write(
            f"{self._each_user} WHERE (u.{names.vector} IS NULL OR u.{names.stamp} IS NOT NULL OR $own[i]) "
            f"AND NOT {self._is_taken} SET u.{names.stamp} = $stamp "
            f"FOREACH (_ IN CASE WHEN $searchable[i] THEN [] ELSE [1] END | REMOVE u.{names.indexed}) "
            "WITH u, i UNWIND $names[..CASE WHEN $searchable[i] THEN 2 ELSE 1 END] AS name "
            "CALL db.create.setNodeVectorProperty(u, name, $vectors[i]) RETURN count(DISTINCT u)",
            self._fixed | {"stamp": stamp, "names": [names.vector_name, names.indexed_name]},
            **columns,
        )

    def _index(self, keys: np.ndarray, value: str) -> None:
        self.writer.write(f"{self._each_user} SET u.{self._names.indexed} = {value} RETURN count(u)", {}, keys=keys)
