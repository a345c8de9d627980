"""Users and friendships from two files."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from uppsne_connectors.files import cells
from uppsne_connectors.files.delimited import missing_column, read_delimited
from uppsne_connectors.files.options import FileOptions
from uppsne_core.arrays import blocks
from uppsne_core.data.keys import as_keys, check_unique
from uppsne_core.data.links import Links
from uppsne_core.data.profiles.table import Reading, arrow_columns, value_table
from uppsne_core.errors import InputError
from uppsne_core.pipeline.figures import Size
from uppsne_core.pipeline.protocols import Users
from uppsne_core.pipeline.snapshot import number_friendships

BYTES_PER_EDGE = 14  # of a text file, for the size estimate


def is_parquet(path: Path) -> bool:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    return path.suffix.lower() in (".parquet", ".pq")


def read_tables(path: Path, required: Sequence[str], encoding: str | None, edges: bool = False) -> Iterator[pa.Table]:
    """A file in batches, of which there is at least one."""
    if not is_parquet(path):
        yield from read_delimited(path, required, encoding, edges)
        return
    try:
        file = pq.ParquetFile(path)
        for name in required:
            if name not in file.schema_arrow.names:
                raise missing_column(path, name, file.schema_arrow.names)
        yield file.schema_arrow.empty_table()
        yield from (pa.Table.from_batches([batch]) for batch in file.iter_batches(1 << 18))
    except (pa.ArrowInvalid, OSError) as error:
        raise InputError(f"{path} is not a whole Parquet file ({error}). Export it again.") from None


def read_keyed(path: Path, options: FileOptions) -> tuple[pa.Array, pa.Table]:
    """A file's keys, and its other columns as they are."""
    table = pa.concat_tables(read_tables(path, [options.id_column], options.encoding))
    keys = table[options.id_column].combine_chunks()
    keys = as_keys(keys if is_parquet(path) else cells.typed_keys(keys), f"The keys in {path}")
    if len(keys) == 0:
        raise InputError(f"{path} holds no users. Check the file.")
    check_unique(keys)
    unwanted = [name for name in table.column_names if name == options.id_column or name.startswith("__index_level_")]
    return keys, table.drop_columns(unwanted)


class FileSource:
    def __init__(
        self, users: Path, edges: Path | None, options: FileOptions = FileOptions(), excluded: Path | None = None
    ) -> None:
        if options.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {options.decimal!r}.")
        self._users, self._edges, self._excluded, self.options = users, edges, excluded, options
        self.identity = json.dumps([str(users.resolve()), edges and str(edges.resolve()), asdict(options)])
        self.names: list[str] = []
        self._keys: pa.Array | None = None
        self.skipped: dict[str, int] = {}
        self.reading, self.directed = Reading(options.categories, options.text), options.directed

    @cached_property
    def table(self) -> tuple[pa.Array, pa.Table]:
        """The users' keys and attributes."""
        options = self.options
        keys, table = read_keyed(self._users, options)
        for name in [*options.ignore, *options.categories, *options.lists, *options.text]:
            if name not in table.column_names:
                raise missing_column(self._users, name, table.column_names)
        table = table.drop_columns(list(set(options.ignore)))
        for place, name in enumerate(table.column_names):
            if name in options.text and name not in options.lists:
                continue
            if not is_parquet(self._users) or (name in options.lists and not pa.types.is_nested(table[name].type)):
                text, kind = (
                    table[name].cast(pa.string()).combine_chunks(),
                    (name in options.categories, name in options.lists),
                )
                table = table.set_column(
                    place, name, cells.typed_attribute(name, text, *kind, options.decimal, options.date_format)
                )
        return keys, table

    def check(self, established: Collection[str]) -> Size:
        keys, attributes = self.table
        sample = (
            attributes.take(list(range(0, len(keys), -(-len(keys) // 2000)))) if attributes.num_columns else attributes
        )
        values = len(value_table(arrow_columns(sample), self.reading)) * len(keys) // max(len(sample), 1)
        edges = 0
        next(self.exclusions(), None)
        if path := self._edges:
            next(self.friendships())
            edges = pq.read_metadata(path).num_rows if is_parquet(path) else path.stat().st_size // BYTES_PER_EDGE
        return Size(users=len(keys), friendships=edges, values=values)

    def users(self) -> Iterator[Users]:
        keys, attributes = self.table
        yield from (Users(keys[block], arrow_columns(attributes[block])) for block in blocks(len(keys), 1 << 16))
        self.keys()
        del self.table  # the later stages need the memory

    def friendships(self) -> Iterator[pa.Table]:
        return self.edges_in(self._edges) if self._edges else iter(())

    def keys(self) -> pa.Array:
        self._keys = self.table[0] if self._keys is None else self._keys
        return self._keys

    def exclusions(self) -> Iterator[pa.Table]:
        return (
            (table.select(["source", "target"]) for table in self.edges_in(self._excluded))
            if self._excluded
            else iter(())
        )

    def times(self, name: str) -> Iterator[pa.Table]:
        return self.edges_in(self._edges, name) if self._edges else iter(())

    def edges_in(self, path: Path, time: str | None = None) -> Iterator[pa.Table]:
        options = self.options
        ends = {"source": options.source_column, "target": options.target_column}
        for table in read_tables(path, list(ends.values()), options.encoding, edges=True):
            columns = {end: self._edge_keys(table[name].combine_chunks(), path) for end, name in ends.items()}
            unasked = next((name for name in table.column_names if name.lower() == "weight"), "")
            if weight := unasked if options.weight_column is None else options.weight_column:
                if weight not in table.column_names:
                    raise missing_column(path, weight, table.column_names)
                columns["weight"] = self._weights(table[weight].combine_chunks(), weight, path)
            if time:
                if time not in table.column_names:
                    raise missing_column(path, time, table.column_names)
                columns["time"] = table[time]
            yield pa.table(columns)

    def numbered(self, path: Path | None = None) -> tuple[Links, int]:
        """The friendships in a file by the users' rows, and how many edges name an unknown user."""
        return number_friendships(self.edges_in(path) if path else self.friendships(), self.keys(), self.directed)

    def _edge_keys(self, column: pa.Array, path: Path) -> pa.Array:
        keys = as_keys(column, f"The keys in {path}")
        if pa.types.is_large_string(keys.type) and pa.types.is_integer(self.keys().type):
            return pc.replace_substring_regex(keys, r"\.0$", "")  # as pandas saves integers beside a missing value
        return keys

    def _weights(self, column: pa.Array, name: str, path: Path) -> pa.Array:
        is_text = column.null_count < len(column) and column.type in (pa.string(), pa.large_string())
        numbers = cells.typed_numbers(name, column, self.options.decimal) if is_text else column
        with suppress(pa.ArrowException):
            if numbers is not None:
                return numbers.cast(pa.float32(), safe=False)
        raise InputError(f"Column {name!r} of {path} must hold numbers. To ignore it, pass --weight-column ''.")
