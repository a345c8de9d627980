"""The node that says which run an output's vectors come from, and who may write them.

There is no lock to expire. A run claims the record only if it still names the run that this one began from, and each
of its transactions commits only if the claim stands. So of two racing runs one goes on, and a dead run blocks nobody.
"""

import secrets
from functools import partial
from typing import Any

import neo4j

from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.names import CONSTRAINTS, RECORD_LABEL
from uppsne_core.errors import Overtaken, check_format
from uppsne_core.pipeline.manifest import Manifest

FORMAT = 2
RECORD = f"(o:{RECORD_LABEL} {{id: $output}})"
TOUCH = "SET o.updated = datetime()"  # a write takes the node's lock, and only what is read after that is safe


def read_record(database: Database, output: str) -> dict[str, Any]:
    """Read on the leader, whose bookmark then makes later reads at least as new."""
    records = database.write(f"MATCH {RECORD} RETURN properties(o)", output=output)
    record: dict[str, Any] = records[0][0] if records else {}
    check_format("The record in Neo4j", record.get("format", FORMAT), FORMAT)
    return record


def require_constraint(database: Database, label: str) -> None:
    database.create(f"CREATE CONSTRAINT {CONSTRAINTS[label]} IF NOT EXISTS FOR (n:{label}) REQUIRE n.id IS UNIQUE")


class Claim:
    """The right to write one output, until another claim is made."""

    def __init__(self, database: Database, output: str) -> None:
        self._database, self._output, self._token = database, output, secrets.token_hex(8)

    @classmethod
    def for_run(cls, database: Database, output: str, run: Manifest) -> "Claim":
        fields = {"lineage": run.lineage, "run": run.id, "serial": run.serial, "status": "writing"}
        fields |= {"model": run.model.kind, "dimensions": run.model.dimensions}
        return cls(database, output).take(fields, allowed=[run.expected, run.id])

    def take(self, fields: dict[str, Any], allowed: list[str | None], upgrade: bool = True) -> "Claim":
        """Claim the output if its record names one of the `allowed` runs."""

        def work(tx: neo4j.Transaction) -> None:
            named = tx.run(f"MERGE {RECORD} {TOUCH} RETURN o.run", output=self._output).single(strict=True)[0]
            if named not in allowed:
                raise Overtaken(
                    f"The database has moved on to run {named} since this run began, so this one wrote nothing. "
                    "Start a new run if you still need one."
                )
            claimed = fields | {"writer": self._token} | ({"format": FORMAT} if upgrade else {})
            tx.run(f"MATCH {RECORD} SET o += $fields", output=self._output, fields=claimed).consume()

        require_constraint(self._database, RECORD_LABEL)
        self._database.transact(work)
        return self

    def write(self, query: str, /, **parameters: Any) -> Any:
        """Run a query if the claim stands, and return its first value."""
        return self._database.transact(partial(self._first_value, query, parameters), last=self._fence)

    def write_once(self, query: str, parameters: dict[str, Any], patience: float | None) -> Any:
        """The same, but a wait for a lock ends in `Blocked`."""
        work = partial(self._first_value, query, parameters)
        return self._database.transact(work, patience=patience, retry_blocked=False, last=self._fence)

    def _first_value(self, query: str, parameters: dict[str, Any], tx: neo4j.Transaction) -> Any:
        return next(iter(tx.run(query, parameters, output=self._output).value()), None)

    def _fence(self, tx: neo4j.Transaction) -> None:
        """It comes last, so writes can overlap."""
        if tx.run(f"MATCH {RECORD} {TOUCH} RETURN o.writer", output=self._output).value() != [self._token]:
            raise Overtaken(
                "Another run took over the output while this one was writing. That run will finish the job."
            )

    def note(self, **fields: Any) -> None:
        self.write(f"MATCH {RECORD} SET o += $fields", fields=fields)

    def delete_record(self) -> None:
        self._database.write(
            f"MATCH {RECORD} {TOUCH} WITH o WHERE o.writer = $token DELETE o", output=self._output, token=self._token
        )
        if read_record(self._database, self._output):
            raise Overtaken(
                "A run took over the output while it was being removed. Stop the runs, and remove it again."
            )
