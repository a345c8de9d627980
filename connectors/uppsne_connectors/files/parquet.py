"""A Parquet file, or a folder of them, with what pandas keeps beside its columns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from uppsne_connectors.files.layout import missing_column
from uppsne_connectors.files.streams import parts_of
from uppsne_core.errors import InputError

BATCH = 1 << 18


def is_parquet(path: Path) -> bool:
    first = parts_of(path)[0]
    with suppress(pa.ArrowException, OSError):
        return bool(pq.read_metadata(first))
    return bool({".parquet", ".pq"} & {suffix.lower() for suffix in first.suffixes})


def count_rows(path: Path) -> int:
    with _explained(path):
        return sum(pq.read_metadata(part).num_rows for part in parts_of(path))


def read_parquet(path: Path, required: Sequence[str]) -> Iterator[pa.Table]:
    """In batches, of which there is at least one. A folder's name such as `country=NO` is a column too."""
    with _explained(path):
        schema = pa.unify_schemas(list(map(pq.read_schema, parts := parts_of(path))), promote_options="permissive")
    for part in parts:
        with _explained(part), pq.ParquetFile(part, pre_buffer=False) as file:
            first, indexes = 0, (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
            folders = dict(name.split("=", 1) for name in part.relative_to(path).parts[:-1] if "=" in name)
            for batch in file.iter_batches(BATCH) if file.metadata.num_rows else [schema.empty_table()]:
                rows, own = len(batch), batch.schema.names
                columns = {
                    f.name: batch[f.name].cast(f.type) if f.name in own else pa.nulls(rows, f.type) for f in schema
                }
                for index in indexes:  # pandas stores a range of keys as its bounds alone
                    if isinstance(index, dict) and index["name"] in set(required) - set(columns):
                        columns[index["name"]] = index["start"] + index["step"] * np.arange(first, first + rows)
                for name, value in folders.items():
                    columns.setdefault(name, pa.repeat(pa.scalar(_folder_value(value), pa.string()), rows))
                for name in required:
                    if name not in columns:
                        raise missing_column(path, name, list(columns))
                yield pa.table(columns)
                first += rows


def _folder_value(value: str) -> str | None:
    return None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except pa.ArrowTypeError as error:
        raise InputError(f"The parts of {path} do not agree on a column's type ({error}). Export them again.") from None
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise InputError(f"{path} is not a whole Parquet file ({error}). Export it again.") from None
