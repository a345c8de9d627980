"""Parquet files, written in batches."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq
from upath import UPath

from uppsne_core.errors import InputError
from uppsne_core.io.atomic import atomic


def read_table(path: UPath, columns: list[str] | None = None) -> pa.Table:
    with path.open("rb") as file:
        return pq.ParquetFile(file).read(columns)


class TableWriter:
    """Appends tables to a Parquet file, whose schema is that of the first."""

    def __init__(self, file: object) -> None:
        self.file = file
        self.writer: pq.ParquetWriter | None = None

    def __call__(self, table: pa.Table) -> None:
        self.writer = self.writer or pq.ParquetWriter(self.file, table.schema, use_dictionary=["attribute", "text"])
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
