"""Publishing to Neo4j, and taking it all out again."""

from uppsne_connectors.config import Config
from uppsne_connectors.neo4j import signup
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.index import build_index, check_indexes, drop_index, index_recall
from uppsne_connectors.neo4j.names import CONSTRAINTS, Names
from uppsne_connectors.neo4j.record import Claim, read_record
from uppsne_connectors.neo4j.vectors import VectorStore
from uppsne_core.errors import InputError
from uppsne_core.pipeline.figures import PublishFigures, VerifyFigures
from uppsne_core.pipeline.protocols import Holding, Publication
from uppsne_core.progress import Progress


class Neo4jSink:
    def __init__(self, database: Database, config: Config) -> None:
        self._database, self._config, self._names = database, config, Names(config)

    def holding(self) -> Holding:
        names, record = self._names, read_record(self._database, self._names.output_id)
        place = self._place()
        if "lineage" in record:
            return Holding(place, frozenset([record["lineage"]]), record["run"], record["serial"])
        lineages = self._database.value(
            f"MATCH (u:{names.label}) RETURN collect(DISTINCT split(toStringOrNull(u.{names.stamp}), '/')[0])"
        )
        return Holding(place, frozenset(lineages))

    def check(self, dimensions: int, replacing: bool) -> None:
        names, label = self._names, self._config.graph.label
        check_indexes(self._database, names, label, dimensions, replacing)
        foreign = self._database.value(
            f"MATCH (u:{names.label}) WHERE u.{names.vector} IS NOT NULL AND u.{names.stamp} IS NULL RETURN count(u)"
        )
        if foreign:
            raise InputError(
                f"{foreign:,} {label} nodes hold a property {names.vector_name!r} that uppsne did not write. "
                "Nothing was written. Set output.property to another name, or remove that property yourself."
            )
        if self._config.output.signup:
            signup.refuse_unservable(self._config)

    def publish(self, publication: Publication, progress: Progress) -> PublishFigures:
        database, names, run = self._database, self._names, publication.run
        if self._place() != run.place:
            raise InputError(f"Run {run.id} began on another database. Check NEO4J_URI and NEO4J_DATABASE.")
        if self._config.output.signup:
            signup.refuse_unservable(self._config, publication.map)
        claim = Claim.for_run(database, names.output_id, run)
        vectors = self._vectors(claim)
        drop_index(database, names, unless_dimensions=run.model.dimensions)
        # Vectors of another lineage go before any of this one is written, so that a crash leaves no mixture.
        belongs = f"coalesce(u.{names.stamp} STARTS WITH $lineage AND {names.counts}, false)"
        cleared = vectors.clear(f"(u:{names.label})", f"NOT {belongs}", lineage=f"{run.lineage}/")
        cleared += vectors.clear(f"(u:{names.searchable})", f"NOT u:{names.label}")
        written = vectors.update(publication, progress)
        build_index(database, names, run.model.dimensions, progress)
        if self._config.output.signup:
            signup.publish_rows(database, claim, publication)
        elif "signup" in read_record(database, names.output_id):
            signup.delete_rows(claim)
        claim.note(status="complete")
        return PublishFigures(written=written, cleared=cleared, searchable=int(publication.searchable.sum()))

    def verify(self, publication: Publication) -> VerifyFigures:
        names = self._names
        read_record(self._database, names.output_id)  # so that the reads below see all that was published
        users, holders = self._database.read(
            f"MATCH (u:{names.label}) WHERE {names.counts} RETURN count(u), count(u.{names.vector})"
        )[0]
        return VerifyFigures(
            users_without_a_vector=users - holders, index_recall=index_recall(self._database, names, publication)
        )

    def remove(self) -> int:
        """Delete all that was published for this output, and return how many nodes held something."""
        database, names = self._database, self._names
        record = read_record(database, names.output_id)
        claim = Claim(database, names.output_id).take({"status": "removing"}, allowed=[record.get("run")])
        signup.delete_rows(claim)
        drop_index(database, names)
        # A node that lost its user label may still hold a vector, which only its stamp gives away.
        condition = f"u:{names.label} OR u:{names.searchable} OR u.{names.stamp} STARTS WITH $lineage"
        cleared = self._vectors(claim).clear("(u)", condition, lineage=f"{record.get('lineage')}/")
        claim.delete_record()
        for label, constraint in CONSTRAINTS.items():
            if not database.read(f"MATCH (n:{label}) RETURN 1 LIMIT 1"):
                database.write(f"DROP CONSTRAINT {constraint} IF EXISTS")
        return cleared

    def _place(self) -> str:
        return str(self._database.value("CALL db.info() YIELD id RETURN id"))

    def _vectors(self, claim: Claim) -> VectorStore:
        return VectorStore(self._database, self._names, claim, self._config.output.max_writes_per_second)
