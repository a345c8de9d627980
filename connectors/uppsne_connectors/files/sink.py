"""Vectors in a Parquet file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uppsne_connectors.files.options import FileOptions
from uppsne_connectors.files.parquet import is_parquet
from uppsne_connectors.files.tables import read_keyed
from uppsne_core.arrays import Floats
from uppsne_core.data.keys import rows_of
from uppsne_core.errors import InputError
from uppsne_core.pipeline.export import write_vectors
from uppsne_core.pipeline.figures import PublishFigures, VerifyFigures
from uppsne_core.pipeline.manifest import Options
from uppsne_core.pipeline.protocols import Holding, Publication
from uppsne_core.progress import Progress


def check_output(path: Path, option: str, others: Sequence[Path] = ()) -> None:
    if path.is_dir() or path.suffix.lower() not in (".parquet", ".pq"):
        raise InputError(f"That is written as Parquet, so {option} must name a .parquet file, not {path}.")
    if any(path.resolve().is_relative_to(other.resolve()) for other in others):
        raise InputError(f"{path} is an input or the other output, and would be lost. Name another file with {option}.")


class FileSink:
    """With no path, the vectors stay in the state folder."""

    seconds_each = 5e-6

    def __init__(self, path: Path | None, inputs: Sequence[Path] = ()) -> None:
        self._path, self._inputs = path, inputs

    def holding(self) -> Holding:
        return Holding()

    def check(self, dimensions: int, options: Options, established: bool) -> None:
        if self._path:
            check_output(self._path, "--out", self._inputs)

    def publish(self, publication: Publication, ledger: object, progress: Progress) -> PublishFigures:
        if self._path:
            write_vectors(self._path, publication)
        return PublishFigures(written=len(publication.keys))

    def verify(self, publication: Publication) -> VerifyFigures:
        return VerifyFigures()


def read_vectors(path: Path, keys: pa.Array) -> Floats:
    """The vectors of these users, from a Parquet file with the columns `id` and `embedding`."""
    found, table = read_keyed(path, FileOptions()) if is_parquet(path) else (None, pa.table({}))
    if "embedding" not in table.column_names or not hasattr(table["embedding"].type, "value_type"):
        raise InputError(f"{path} must be a Parquet file with the columns 'id' and 'embedding', a list of numbers.")
    rows = rows_of(keys, found)
    if (rows < 0).any():
        example = keys[int(np.argmin(rows))].as_py()
        raise InputError(
            f"{path} has no vector for {(rows < 0).sum():,} users, such as {example!r}. Give every user one."
        )
    lists = table["embedding"].take(rows)
    numbers = pc.list_flatten(lists).to_numpy().astype(np.float32)
    if len(pc.unique(pc.list_value_length(lists))) != 1 or len(numbers) == 0 or not np.isfinite(numbers).all():
        raise InputError(f"The vectors in {path} must all be finite and of one length. Correct the file.")
    vectors: Floats = numbers.reshape(len(keys), -1)
    return vectors
