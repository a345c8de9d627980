"""Tables with a row for each user that stay in a file, so that memory holds only the rows in use."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise
from tempfile import TemporaryFile
from typing import Any
from weakref import finalize

import numpy as np
import numpy.typing as npt

from uppsne_core.arrays import Floats, Ints, Rows, Table, aligned, blocks, take_rows

Array = npt.NDArray[Any]
Reader = Callable[[int, int], Array]  # from the first and the last-but-one row

IN_MEMORY_BYTES = 48 << 20
SPAN = 16_384  # rows that are read at once, at most
GAP = 64  # unwanted rows that cost as much as another read


class FileRows(ABC):
    """Indexing reads those rows, and keeps nothing."""

    gap = GAP

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.shape, self.dtype, self.row_bytes = shape, dtype, dtype.itemsize * math.prod(shape[1:])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | Ints) -> Array:
        with self._reader() as read:
            if isinstance(rows, slice):
                start, stop, _ = rows.indices(len(self))
                return read(start, max(start, stop))
            taken = np.empty((len(rows), *self.shape[1:]), self.dtype)
            for places, start, stop in self._spans(rows):
                taken[places] = read(start, stop)[rows[places] - start]
            return taken

    @abstractmethod
    def _reader(self) -> AbstractContextManager[Reader]: ...

    def _spans(self, rows: Ints) -> Iterator[tuple[Ints, int, int]]:
        """Places in `rows` that lie close together, and the bounds of those rows."""
        order = np.argsort(rows, kind="stable")
        ordered = rows[order]
        breaks = np.flatnonzero((np.diff(ordered) > self.gap) | (np.diff(ordered // SPAN) > 0)) + 1
        for low, high in pairwise([0, *breaks.tolist(), len(rows)] if len(rows) else []):
            yield order[low:high], int(ordered[low]), int(ordered[high - 1]) + 1

    def _from_descriptor(self, descriptor: int, offset: int) -> Reader:
        def read(start: int, stop: int) -> Array:
            rows = aligned((stop - start, *self.shape[1:]), self.dtype, np.empty)
            left, at = rows.reshape(-1).view(np.uint8), offset + start * self.row_bytes
            while len(left):
                if not (count := os.preadv(descriptor, [left.data], at)):
                    raise OSError("A file of vectors became shorter while it was read")
                left, at = left[count:], at + count
            return rows

        return read


class Spilled(FileRows):
    """In a temporary file that has no name, and so goes with the process."""

    def __init__(self, shape: tuple[int, ...], dtype: npt.DTypeLike = np.float32) -> None:
        super().__init__(shape, np.dtype(dtype))
        self._file = TemporaryFile(prefix="uppsne-")  # noqa: SIM115
        self._file.truncate(len(self) * self.row_bytes)
        finalize(self, self._file.close)

    def __setitem__(self, rows: slice | Ints, values: Floats | Ints) -> None:
        if isinstance(rows, slice):
            left = np.ascontiguousarray(values, self.dtype).reshape(-1).view(np.uint8)
            at = (rows.start or 0) * self.row_bytes
            while len(left):
                count = os.pwrite(self._file.fileno(), left.data, at)
                left, at = left[count:], at + count
            return
        for places, start, stop in self._spans(rows):
            span = self[start:stop]
            span[rows[places] - start] = values[places]
            self[start:stop] = span

    def _reader(self) -> AbstractContextManager[Reader]:
        return nullcontext(self._from_descriptor(self._file.fileno(), 0))


def new_table(*shape: int, dtype: npt.DTypeLike = np.float32) -> Table:
    """Of zeros, and in a file if it is large and wide."""
    is_large = np.dtype(dtype).itemsize * math.prod(shape) > IN_MEMORY_BYTES and math.prod(shape[1:]) > 4
    return Spilled(shape, dtype) if is_large else aligned(shape, dtype)


def table_of(rows: Callable[[slice], Floats], *shape: int) -> Table:
    table = new_table(*shape)
    for block in blocks(shape[0], SPAN):
        table[block] = rows(block)
    return table


def copied(source: Rows) -> Table:
    return table_of(source.__getitem__, *source.shape)


def carried_over(source: Rows, rows: Ints) -> Table:
    """These rows of the source, with zeros for -1."""
    return table_of(lambda block: take_rows(source, rows[block]), len(rows), *source.shape[1:])
