"""What a source held, as Parquet files that are written and read in batches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from upath import UPath

from uppsne_core.arrays import Ints
from uppsne_core.data.keys import as_keys, check_unique, rows_of
from uppsne_core.data.links import Links
from uppsne_core.data.profiles.table import SCHEMA, value_table
from uppsne_core.errors import InputError
from uppsne_core.io.memory import release_memory
from uppsne_core.io.parquet import parquet_sink, read_table
from uppsne_core.pipeline.figures import ExtractFigures
from uppsne_core.pipeline.protocols import Source
from uppsne_core.progress import Progress, quiet

KEYS, VALUES, FRIENDSHIPS = FILES = "raw-keys.parquet", "raw-values.parquet", "raw-friendships.parquet"


class RawUsers(NamedTuple):
    """Users are numbered in the order of their keys."""

    keys: pa.Array
    values: pa.Table
    attributes: list[str]


def write_snapshot(
    source: Source, folder: UPath, progress: Progress = quiet, users: int | None = None, friendships: int | None = None
) -> ExtractFigures:
    """`users` and `friendships` are estimates, for the progress report."""
    n_users = 0
    with parquet_sink(folder / KEYS) as keys, parquet_sink(folder / VALUES) as values:
        for batch in source.users():
            keys(pa.table({"id": batch.keys}, metadata={"attributes": "\0".join(batch.attributes)}))
            values(value_table(batch.attributes, source.reading, n_users))
            n_users += len(batch.keys)
            progress("Reading users", n_users, users and max(users, n_users))
        if n_users == 0:
            raise InputError("There are no users to embed. Check that the source holds some.")
    progress("Reading users", n_users, n_users)
    n_edges = write_friendships(source, folder, progress, friendships)
    return ExtractFigures(users=n_users, edges=n_edges, skipped=dict(source.skipped))


def write_friendships(source: Source, folder: UPath, progress: Progress = quiet, estimate: int | None = None) -> int:
    n_edges = 0
    with parquet_sink(folder / FRIENDSHIPS) as write:
        for table in source.friendships():
            if len(table):
                write(table)
                n_edges += len(table)
                progress("Reading friendships", n_edges, estimate and max(estimate, n_edges))
        if n_edges == 0:
            write(pa.table({"source": pa.array([], pa.int64()), "target": pa.array([], pa.int64())}))
    progress("Reading friendships", n_edges, n_edges)
    return n_edges


def read_users(folder: UPath) -> RawUsers:
    table = read_table(folder / KEYS)
    attributes = [name for name in table.schema.metadata[b"attributes"].decode().split("\0") if name]
    keys = as_keys(table["id"].combine_chunks(), "Keys")
    check_unique(keys)
    order = pc.sort_indices(keys).to_numpy()
    keys, rows = keys.take(order), np.empty(len(order), np.int32)
    rows[order] = np.arange(len(order))
    values = read_table(folder / VALUES)
    values = values.set_column(0, SCHEMA.field("user"), pa.array(rows[values["user"].to_numpy()]))
    return RawUsers(keys, values, attributes)


def read_links(folder: UPath, keys: pa.Array, directed: bool) -> tuple[Links, int]:
    with (folder / FRIENDSHIPS).open("rb") as file:
        return number_friendships(pq.ParquetFile(file, pre_buffer=False).iter_batches(1 << 18), keys, directed)


def number_friendships(
    batches: Iterator[pa.RecordBatch | pa.Table], keys: pa.Array, directed: bool, tolerant: bool = False
) -> tuple[Links, int]:
    """Friendships between rows of `keys`, and the number of edges that name an unknown user."""
    nobody: Ints = np.empty(0, np.int32)
    sources, targets, weights = [nobody], [nobody], []
    unknown, total, example = 0, 0, None
    for batch in _at_least(batches, len(keys)):
        source, target = rows_of(batch["source"], keys), rows_of(batch["target"], keys)
        known = (source >= 0) & (target >= 0)
        if not known.all():
            row = int(np.argmin(known))
            example = batch["source" if source[row] < 0 else "target"][row].as_py()
        unknown, total = unknown + int((~known).sum()), total + len(known)
        sources.append(source[known])
        targets.append(target[known])
        if "weight" in batch.schema.names:
            weights.append(np.asarray(batch["weight"].fill_null(1), np.float32)[known])
    if 2 * unknown > total and not tolerant:
        raise InputError(
            f"{unknown:,} of {total:,} friendships name a user who does not exist, such as {example!r}, where keys "
            f"look like {keys[0].as_py()!r}. Check that users and friendships use the same keys."
        )
    ends = [np.concatenate(parts) for parts in (sources, targets)]
    del sources, targets
    release_memory()
    weighed = np.concatenate(weights) if weights else None
    return Links.clean(len(keys), ends.pop(0), ends.pop(), weighed, directed), unknown  # which can then free them


def _at_least(batches: Iterator[pa.RecordBatch | pa.Table], rows: int) -> Iterator[pa.Table]:
    """Each look-up costs as much as there are keys, so small batches would make the whole quadratic."""
    tables, count = [], 0
    for batch in filter(len, batches):
        tables.append(pa.table(batch))
        if (count := count + len(batch)) >= rows:
            yield pa.concat_tables(tables)
            tables, count = [], 0
    if tables:
        yield pa.concat_tables(tables)
