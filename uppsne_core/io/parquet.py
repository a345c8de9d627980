"""Parquet files, written in batches."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq
from upath import UPath

from uppsne_core.errors import Damaged, InputError
from uppsne_core.io.atomic import atomic


def read_table(path: UPath, columns: list[str] | None = None) -> pa.Table:
    try:
        with path.open("rb") as file:
            return pq.ParquetFile(file).read(columns)
    except (OSError, pa.ArrowInvalid) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.ENOENT):  # Arrow's own have no number
            raise
        raise Damaged(f"{path} is not a whole Parquet file ({error}). Restore it from a backup.") from None


class TableWriter:
    """Appends tables to a Parquet file, whose schema is that of the first."""

    def __init__(self, file: object) -> None:
        self.file = file
        self.writer: pq.ParquetWriter | None = None

    def __call__(self, table: pa.Table) -> None:
        self.writer = self.writer or pq.ParquetWriter(
            self.file,
            table.schema,
            use_dictionary=["attribute", "text"],
            write_statistics=["id"],
            compression="none" if "embedding" in table.column_names else "snappy",  # floats hardly shrink
        )
        if table.schema != self.writer.schema:
            raise InputError("Some keys are integers and others are strings. Convert them to one type.")
        self.writer.write_table(table)


@contextmanager
def parquet_sink(path: object) -> Iterator[TableWriter]:
    with atomic(path) as file:
        write = TableWriter(file)
        try:
            yield write
        finally:
            if write.writer:
                write.writer.close()
