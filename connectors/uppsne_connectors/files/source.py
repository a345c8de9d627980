"""Users and friendships from two files."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uppsne_connectors.files import cells
from uppsne_connectors.files.layout import SECOND, Layout, bare
from uppsne_connectors.files.options import FileOptions
from uppsne_connectors.files.parquet import count_rows, is_parquet
from uppsne_connectors.files.streams import parts_of
from uppsne_connectors.files.tables import column_named, naming, read_tables, read_users
from uppsne_core.arrays import blocks
from uppsne_core.data.keys import as_keys
from uppsne_core.data.links import Links
from uppsne_core.data.profiles.table import Reading, arrow_columns, value_table
from uppsne_core.errors import InputError
from uppsne_core.pipeline.figures import Size
from uppsne_core.pipeline.protocols import Users
from uppsne_core.pipeline.snapshot import number_friendships
from uppsne_core.progress import log

BYTES_PER_EDGE = 14  # of a text file, for the size estimate
SAMPLE = 2000


class FileSource:
    def __init__(
        self, users: Path, edges: Path | None, options: FileOptions = FileOptions(), excluded: Path | None = None
    ) -> None:
        self._users, self._edges, self._excluded, self.options = users, edges, excluded, options
        self.identity = json.dumps([str(users.resolve()), edges and str(edges.resolve()), asdict(options)])
        self.names: list[str] = []
        self.skipped: dict[str, int] = {}
        self._keys: pa.Array | None = None
        self.reading = Reading(
            *([*dict.fromkeys([*names, *map(bare, names)])] for names in (options.categories, options.text))
        )
        self.directed = options.directed

    @cached_property
    def table(self) -> tuple[pa.Array, pa.Table]:
        """The users' keys and attributes."""
        self._keys, attributes = read_users(self._users, self.options)
        return self._keys, attributes

    def keys(self) -> pa.Array:
        return self.table[0] if self._keys is None else self._keys

    def check(self, established: Collection[str]) -> Size:
        keys, attributes = self.table
        rows = np.arange(0, len(keys), -(-len(keys) // SAMPLE))
        with naming(self._users):
            sample = value_table(
                {name: column.take(rows) for name, column in arrow_columns(attributes).items()}, self.reading
            )
        next(self.exclusions(), None)
        edges = 0
        if path := self._edges:
            if not any(map(len, self.friendships())):
                log.warning("%s holds no friendships, so the vectors come from shared values alone.", path)
            edges = (
                count_rows(path)
                if is_parquet(path)
                else sum(part.stat().st_size for part in parts_of(path)) // BYTES_PER_EDGE
            )
        return Size(users=len(keys), friendships=edges, values=len(sample) * len(keys) // len(rows))

    def users(self) -> Iterator[Users]:
        keys, attributes = self.table
        del self.table  # the later stages need the memory
        return (Users(keys[block], arrow_columns(attributes[block])) for block in blocks(len(keys), 1 << 16))

    def friendships(self) -> Iterator[pa.Table]:
        return self._edges_in(self._edges)

    def exclusions(self) -> Iterator[pa.Table]:
        return self._edges_in(self._excluded, weighted=False)

    def times(self, name: str) -> Iterator[pa.Table]:
        return self._edges_in(self._edges, time=name)

    def numbered(self, path: Path | None = None) -> tuple[Links, int]:
        """The friendships in a file by the users' rows, and how many edges name an unknown user."""
        return number_friendships(self._edges_in(path or self._edges), self.keys(), self.directed)

    def _edges_in(self, path: Path | None, time: str | None = None, weighted: bool = True) -> Iterator[pa.Table]:
        options, types = self.options, set[str]()
        if path is None:
            return
        for table, layout in read_tables(path, [options.source_column, options.target_column], options.encoding):
            target = SECOND if options.target_column == options.source_column else options.target_column
            if target not in table.column_names:
                raise InputError(
                    f"{path} has only one column {options.source_column!r}. Name another for the other end."
                )
            ends = {"source": options.source_column, "target": target}
            columns = {end: self._edge_keys(table[name].combine_chunks(), path) for end, name in ends.items()}
            if weighted and (weight := self._weight_column(path, table, layout)):
                columns["weight"] = self._weights(table[weight].combine_chunks(), weight, path, layout)
            if time:
                columns["time"] = table[column_named(path, time, table)]
            if ":TYPE" in table.column_names and weighted:
                types |= set(table[":TYPE"].drop_null().unique().to_pylist())
            if len(types) > 1:
                raise InputError(
                    f"Column ':TYPE' of {path} holds both {min(types)!r} and {max(types)!r}. Keep only the rows that "
                    "are friendships, or delete the column if all are."
                )
            yield pa.table(columns)

    def _edge_keys(self, column: pa.Array, path: Path) -> pa.Array:
        keys = as_keys(column, f"The keys in {path}")
        if pa.types.is_integer(self.keys().type):
            return keys if pa.types.is_integer(keys.type) else cells.whole_keys(keys, path)
        return keys.cast(pa.large_string())

    def _weight_column(self, path: Path, table: pa.Table, layout: Layout | None) -> str:
        if (asked := self.options.weight_column) is not None:
            return asked and column_named(path, asked, table)
        if layout and layout.form == "edge list" and len(layout.header) > 2:
            raise InputError(
                f"{path} has no header line and {len(layout.header)} fields, so column 3 would be lost. Pass "
                "--weight-column 3 if it holds weights, or --weight-column '' to leave it out. Add a header line "
                "if the keys are not the first two fields, or end the name in .adjlist if it is an adjacency list."
            )
        return next((name for name in table.column_names if name.lower() == "weight"), "")

    def _weights(self, column: pa.Array, name: str, path: Path, layout: Layout | None) -> pa.Array:
        spelling = cells.Spelling(self.options.decimal, None, None if layout and layout.delimiter == ";" else ".")
        numbers, fault = column, "must hold numbers"
        if column.type in (pa.string(), pa.large_string()):
            with naming(path):
                numbers = cells.typed_weights(name, column, spelling)
        example = cells.first_word(column) if numbers is None else None
        with suppress(pa.ArrowException):
            if numbers is not None:
                weights = numbers.cast(pa.float32(), safe=False)
                weights = pc.if_else(pc.is_nan(weights), None, weights)  # as pandas marks a missing one
                if not len(bad := column.filter(pc.or_(pc.is_inf(weights), pc.less(weights, 0)))):
                    return weights
                fault, example = "holds weights that are negative or not finite", bad[0].as_py()
        shown = f", such as {example!r}" if numbers is not None else f", but one cell is {example!r}"
        raise InputError(
            f"Column {name!r} of {path} {fault}{shown * (example is not None)}. Correct it, or pass --weight-column ''."
        )
