"""Publishing to Neo4j, and taking it all out again."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from uppsne_connectors.config import Config
from uppsne_connectors.neo4j import format1, signup
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.index import build_index, check_indexes, drop_index, index_recall
from uppsne_connectors.neo4j.names import CONSTRAINTS, Names, quoted
from uppsne_connectors.neo4j.outputs import Others, Output, other_outputs
from uppsne_connectors.neo4j.record import RECORD, Claim, read_record
from uppsne_connectors.neo4j.vectors import VectorStore
from uppsne_connectors.neo4j.writer import Writer
from uppsne_core.data.keys import as_keys, rows_of
from uppsne_core.errors import InputError, TransientError
from uppsne_core.methods.model import ProfileMap
from uppsne_core.pipeline.figures import PublishFigures, VerifyFigures
from uppsne_core.pipeline.ledger import Ledger
from uppsne_core.pipeline.manifest import Options
from uppsne_core.pipeline.protocols import Holding, Publication
from uppsne_core.pipeline.states import committed
from uppsne_core.progress import Progress

CHEAP_SCAN = 10, 1_000_000  # all nodes are searched each night if they are at most ten for each user, or a million


class Neo4jSink:
    seconds_each = 160e-6

    def __init__(self, database: Database, config: Config) -> None:
        self._database, self._config, self._names = database, config, Names(config.graph, config.output)

    def holding(self) -> Holding:
        names, record = self._names, read_record(self._database, self._names.output_id)
        place, address = self._place()
        if "lineage" in record:
            return Holding(place, frozenset([record["lineage"]]), record["run"], record["serial"], address)
        lineages = self._database.value(f"MATCH (u:{names.label}) RETURN collect(DISTINCT {names.lineage})")
        return Holding(place, frozenset(lineages) - set(self._others().lineages), address=address)

    def check(self, dimensions: int, options: Options, established: bool) -> None:
        if not options.dry_run:
            self._refuse_read_only()
        check_indexes(self._database, self._names, dimensions, options.replace or bool(options.rollback))
        if not established and "lineage" not in read_record(self._database, self._names.output_id):
            self._refuse_taken_property()
        if self._config.output.signup:
            signup.refuse_unservable(self._config)

    def publish(self, publication: Publication, ledger: Callable[[], Ledger], progress: Progress) -> PublishFigures:
        database, names, run = self._database, self._names, publication.run
        place, address = self._place()
        if place != run.place or run.address not in (None, address):
            raise InputError(f"Run {run.id} began on another database. Check NEO4J_URI and NEO4J_DATABASE.")
        if self._config.output.signup:
            signup.refuse_unservable(self._config, publication.map)
        claim, others = Claim.for_run(database, names.output_id, run), self._others()
        for output in others.former if run.parent is None else ():
            self._remove_output(Names.of(output.label, output.property), others)
        vectors = self._vectors(names, claim, others, len(publication.keys))
        drop_index(database, names, unless_dimensions=run.model.dimensions)
        # Vectors of another lineage go before any of this one is written, so that a crash leaves no mixture.
        belongs = f"coalesce(u:{names.label} AND u.{names.stamp} STARTS WITH $lineage AND {names.counts}, false)"
        cleared = vectors.clear(self._nodes_to_search(publication), f"NOT {belongs}", lineage=f"{run.lineage}/")
        format1.move_index(database, names, vectors, run.model.dimensions)
        written = vectors.update(publication, ledger(), progress)
        build_index(database, names, run.model.dimensions, progress)
        format1.remove_label(names, vectors)
        if self._config.output.signup:
            signup.publish_rows(database, claim, publication.map, run.lineage)
        elif "signup" in read_record(database, names.output_id):
            signup.delete_rows(claim)
        claim.note(status="complete", **_ranker_fields(publication))
        return PublishFigures(
            written=written,
            read=vectors.read,
            cleared=cleared,
            searchable=int(publication.searchable.sum()),
            locked=vectors.writer.locked,
            held_by_others=vectors.held_by_others,
        )

    def verify(self, publication: Publication) -> VerifyFigures:
        names, keys = self._names, publication.keys
        read_record(self._database, names.output_id)  # so that the reads below see all that was published
        key_type = "INTEGER" if isinstance(keys[0].as_py(), int) else "STRING"
        lacking = self._database.value(
            f"MATCH (u:{names.label}) WHERE {names.counts} AND u.{names.key} IS :: {key_type} NOT NULL AND NOT "
            f"coalesce(u.{names.stamp} STARTS WITH $lineage AND u.{names.vector} IS NOT NULL, false) "
            f"RETURN collect(u.{names.key})",
            lineage=f"{publication.run.lineage}/",
        )
        missing = int((rows_of(as_keys(lacking, "Keys"), keys) >= 0).sum()) if lacking else 0
        recall = index_recall(self._database, names, publication)
        return VerifyFigures(users_without_a_vector=missing, index_recall=recall)

    def forget(self, keys: list[int | str]) -> list[int | str]:
        """Take these users' vectors out, and their keys out of the record. Return those who are still in the graph."""
        database, names = self._database, self._names
        if record := read_record(database, names.output_id):
            claim = Claim(database, names.output_id).take({}, allowed=[record["run"]], upgrade=False)
            claim.write(f"MATCH {RECORD} SET o.popular = [key IN o.popular WHERE NOT key IN $keys]", keys=keys)
            vectors = self._vectors(names, claim, self._others(), len(keys))
            vectors.clear(f"(u:{names.label} WHERE u.{names.key} IN $keys)", "true", keys=keys)
            if vectors.writer.locked:
                raise TransientError("Your application keeps some of these users locked. Run this again.")
        present = (
            f"MATCH (u:{names.label}) WHERE u.{names.key} IN $keys AND {names.counts} RETURN collect(u.{names.key})"
        )
        return list(database.value(present, keys=keys))

    def forget_values(self, run: str, profile_map: Callable[[], ProfileMap]) -> None:
        """The sign-up rows name values, so they follow a map that has lost some."""
        record = read_record(self._database, self._names.output_id)
        if record.get("run") == run and record.get("signup"):
            claim = Claim(self._database, self._names.output_id).take({}, allowed=[run], upgrade=False)
            signup.publish_rows(self._database, claim, profile_map(), record["lineage"])

    def remove(self) -> tuple[int, list[Output]]:
        """Delete all that was published for this output. Return how many nodes held a vector, and the other outputs."""
        others = self._others()
        every_name = [self._names, *(Names.of(output.label, output.property) for output in others.former)]
        cleared = max(self._remove_output(names, others) for names in every_name)
        for label, constraint in CONSTRAINTS.items():
            if not self._database.read(f"MATCH (n:{label}) RETURN 1 LIMIT 1"):
                self._database.write(f"DROP CONSTRAINT {constraint} IF EXISTS")
        return cleared, others.all

    def _remove_output(self, names: Names, others: Others) -> int:
        database, record = self._database, read_record(self._database, names.output_id)
        claim = Claim(database, names.output_id).take({"status": "removing"}, allowed=[record.get("run")])
        signup.delete_rows(claim)
        drop_index(database, names)
        vectors = self._vectors(names, claim, others, database.value(f"MATCH (u:{self._names.label}) RETURN count(u)"))
        cleared = vectors.clear("(u)", "true")  # a node that lost its user label may still hold a vector
        format1.remove_label(names, vectors)
        claim.delete_record()
        return cleared

    def _refuse_read_only(self) -> None:
        name = self._database.value("CALL db.info() YIELD name RETURN name")
        query = "SHOW DATABASES YIELD name, access WHERE name = $name RETURN collect(DISTINCT access)"
        if self._database.value(query, name=name) == ["read-only"]:
            raise InputError(f"The database {name!r} is read-only. Make it writable, or connect to the one that is.")

    def _refuse_taken_property(self) -> None:
        names, label, way_on = self._names, self._config.graph.label, "Set output.property to another name"
        foreign, example = self._database.read(
            f"MATCH (u:{names.label}) WHERE u.{names.vector} IS NOT NULL AND u.{names.stamp} IS NULL "
            f"AND {names.counts} "
            f"RETURN count(u), min(toStringOrNull(u.{names.key}))"
        )[0]
        if foreign:
            raise InputError(
                f"{foreign:,} {label} nodes, such as {example!r}, hold a property {names.vector_name!r} that uppsne "
                f"did not write. Nothing was written. {way_on}, or remove that property yourself."
            )
        for other in self._others().sharing:
            if self._database.read(f"MATCH (u:{names.label}:{quoted(other.label)}) RETURN 1 LIMIT 1"):
                raise InputError(
                    f"Some {label} nodes also have the label {other.label!r}, whose vectors are in the property "
                    f"{names.vector_name!r} too. Nothing was written. {way_on}."
                )

    def _nodes_to_search(self, publication: Publication) -> str:
        """Only a search of all nodes finds one that has lost the users' label. It is out of the index anyway."""
        most = max(CHEAP_SCAN[0] * len(publication.keys), CHEAP_SCAN[1])
        all_nodes = publication.run.options.replace or self._database.value("MATCH (n) RETURN count(n)") <= most
        return "(u)" if all_nodes else f"(u:{self._names.label})"

    def _place(self) -> tuple[str, str]:
        """The store's id, and the address at which it is reached."""
        store, name = self._database.read("CALL db.info() YIELD id, name RETURN id, name")[0]
        uri = urlsplit(self._database.credentials.uri)
        return store, f"{uri.hostname}:{uri.port or 7687}/{name}"

    def _others(self) -> Others:
        return other_outputs(self._database, self._names)

    def _vectors(self, names: Names, claim: Claim, others: Others, users: int) -> VectorStore:
        per_second = self._config.output.max_writes_per_second
        return VectorStore(self._database, names, Writer(claim, users, per_second), others.lineages)


def _ranker_fields(publication: Publication) -> dict[str, Any]:
    """`repeats` is how many relationships stand for one link: 2 where friendships are stored both ways."""
    figures = publication.run.figures
    stored, links = committed(figures.extract).edges, committed(figures.encode).friendships
    fields = dict(zip(("weights", "few_friend_weights", "newcomer_weights"), publication.ranker.table, strict=True))
    popular = publication.keys.take(publication.popular).to_pylist()
    return fields | {"popular": popular, "repeats": stored / links if links else 1.0}
