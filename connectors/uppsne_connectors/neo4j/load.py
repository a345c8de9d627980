"""`uppsne load`: users and friendships from tables into Neo4j."""

import datetime as dt
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uppsne_connectors.neo4j.database import Batcher, Database
from uppsne_connectors.neo4j.names import quoted, seek
from uppsne_connectors.neo4j.preflight import constraint_statement, key_indexes
from uppsne_core.data.links import Links
from uppsne_core.data.profiles.table import arrow_columns, python_values
from uppsne_core.errors import InputError
from uppsne_core.progress import Progress, quiet

STORABLE = (str, int, float, dt.date, dt.time, dt.timedelta, bytes)


class Loader:
    def __init__(
        self,
        database: Database,
        label: str = "User",
        key: str = "id",
        relationship: str = "FRIEND",
        progress: Progress = quiet,
    ) -> None:
        self._database, self._progress = database, progress
        self._label, self._key, self._type = label, key, quoted(relationship)

    def load(self, keys: pa.Array, attributes: pa.Table, friendships: Links, overwrite: bool = False) -> None:
        """Add what is missing. Loading the same tables twice changes nothing."""
        for name, column in arrow_columns(attributes).items():
            _refuse_unstorable(name, column)
        keys = self._as_stored(keys)
        if self._key not in key_indexes(self._database, self._label):
            self._database.create(constraint_statement(self._label, self._key))
        if not overwrite and self._database.read(f"MATCH (:{quoted(self._label)}) RETURN 1 LIMIT 1"):
            self._refuse_changes(keys, attributes)
        merge = f"MERGE (u:{quoted(self._label)} {{{quoted(self._key)}: row[0]}}) SET u += row[1]"
        self._each_user(merge, keys, attributes, "Loading users")
        self._load_friendships(keys, friendships, overwrite)

    def _as_stored(self, keys: pa.Array) -> pa.Array:
        """Neo4j tells 1 from '1', so keys of another type than those it holds would make every user a second time."""
        key = f"u.{quoted(self._key)}"
        held = self._database.value(f"MATCH (u:{quoted(self._label)}) WHERE {key} IS NOT NULL RETURN {key} LIMIT 1")
        if isinstance(held, int) and not pa.types.is_integer(keys.type):
            words = keys.filter(pc.invert(pc.match_substring_regex(keys, "^(0|-?[1-9][0-9]{0,17})$")))
            with suppress(pa.ArrowInvalid):
                if (numbers := keys.cast(pa.int64())).cast(keys.type).equals(keys):
                    return numbers
            raise InputError(
                f"The database's keys are integers, but the users file has {words[0].as_py()!r}, which makes its keys "
                "text. No user was written. Correct that key, or load under another --label."
            )
        return keys.cast(pa.large_string()) if isinstance(held, str) else keys

    def _match(self, user: str, key: str) -> str:
        return seek(user, self._label, self._key, key)

    def _each_user(self, query: str, keys: pa.Array, attributes: pa.Table, task: str) -> list[Any]:
        def send(batch: slice) -> list[Any]:
            profiles = attributes[batch].to_pylist() if attributes.num_columns else [{}] * len(keys[batch])
            rows = [[key, _properties(profile)] for key, profile in zip(keys[batch].to_pylist(), profiles, strict=True)]
            records = self._database.write(f"UNWIND $rows AS row {query}", rows=rows)
            self._progress(task, batch.stop, len(keys))
            return records

        return [record for records in Batcher(5000).run(len(keys), send) for record in records]

    def _refuse_changes(self, keys: pa.Array, attributes: pa.Table) -> None:
        query = (
            f"{self._match('u', 'row[0]')} UNWIND keys(row[1]) AS name "
            "WITH * WHERE u[name] <> row[1][name] RETURN row[0], name LIMIT 1"
        )
        if changes := self._each_user(query, keys, attributes, "Comparing users"):
            raise InputError(
                f"The file would change values that the database holds, such as {changes[0][1]!r} of user "
                f"{changes[0][0]!r}. No user was written. Add --overwrite, or load under another --label."
            )

    def _load_friendships(self, keys: pa.Array, friendships: Links, overwrite: bool) -> None:
        is_first = not self._database.read(f"MATCH ()-[:{self._type}]->() RETURN 1 LIMIT 1")
        ends = (
            f"UNWIND range(0, size($sources) - 1) AS run {self._match('a', '$sources[run]')} "
            f"UNWIND range($starts[run], $starts[run + 1] - 1) AS i {self._match('b', '$targets[i]')}"
        )
        weight = "$weights[i]" if overwrite else "coalesce(r.weight, $weights[i])"
        weigh = "" if friendships.weights is None else f"SET r.weight = {weight}"
        create, merge = (
            f"{ends} CREATE (a)-[r:{self._type}]->(b) {weigh}",
            f"{ends} MERGE (a)-[r:{self._type}]-{'>' * friendships.directed}(b) {weigh}",
        )

        def send(batch: slice) -> None:
            part = friendships.take(batch)
            sources, starts = np.unique(part.sources, return_index=True)
            parameters = {"sources": keys.take(sources).to_pylist(), "targets": keys.take(part.targets).to_pylist()}
            parameters |= {"starts": [*starts.tolist(), part.size], "weights": part.weights}
            attempts = iter([create] if is_first else [])  # CREATE is faster, but a retry may find the batch there
            self._database.transact(lambda tx: tx.run(next(attempts, merge), parameters).consume())
            self._progress("Loading friendships", batch.stop, friendships.size)

        Batcher(20_000).run(friendships.size, send)


def _refuse_unstorable(name: str, column: pa.ChunkedArray) -> None:
    is_list = (
        pa.types.is_nested(column.type) and hasattr(column.type, "value_type") and not pa.types.is_map(column.type)
    )
    values, fault = pc.list_flatten(column) if is_list else column, None
    if pa.types.is_nested(values.type):
        fault = f"has the type {column.type}"
    elif pa.types.is_uint64(values.type) and (pc.max(values).as_py() or 0) >= 2**63:
        fault = f"holds {pc.max(values).as_py()}"
    elif pa.types.is_decimal(values.type):
        changed = (each for each in values.drop_null().unique().to_pylist() if Decimal(repr(_storable(each))) != each)
        fault = next((f"holds {each}" for each in changed), None)
    elif pa.types.is_temporal(values.type) and not pa.types.is_duration(values.type):
        python_values(name, pa.array(list(pc.min_max(values).values()), values.type))
    if fault:
        raise InputError(
            f"Column {name!r} {fault}, which Neo4j cannot store. No user was written. "
            f"Save it as text, or pass --ignore {name}."
        )


def _properties(profile: dict[str, Any]) -> dict[str, Any]:
    return {name: stored for name, value in profile.items() if (stored := _storable(value)) is not None}


def _storable(value: Any) -> Any:
    if isinstance(value, list):
        return [stored for member in value if (stored := _storable(member)) is not None] or None
    if value is None or value != value:
        return None
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 and abs(value) < 2**63 else float(value)
    return value if isinstance(value, STORABLE) else str(value)
