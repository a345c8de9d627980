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
            if len(rows) and (np.diff(rows) == 1).all():
                return read(int(rows[0]), int(rows[-1]) + 1)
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


class CarriedOver:
    """Some rows of a table in a file, which are read from there until they are changed."""

    def __init__(self, source: FileRows, rows: Ints, changes: Table) -> None:
        self._source, self._rows, self._changes, self.shape = source, rows, changes, changes.shape
        self._changed = np.zeros(len(rows), bool)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: slice | Ints) -> Floats:
        if (changed := self._changed[rows]).all():
            return self._changes[rows]
        taken, then = aligned((len(changed), *self.shape[1:]), make=np.empty), self._rows[rows]
        for block in blocks(len(taken), SPAN):
            taken[block] = take_rows(self._source, then[block])
        places = np.flatnonzero(changed)
        taken[places] = self._changes[places + (rows.start or 0) if isinstance(rows, slice) else rows[places]]
        return taken

    def __setitem__(self, rows: slice | Ints, values: Floats | Ints) -> None:
        self._changes[rows], self._changed[rows] = values, True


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
    if isinstance(source, FileRows) and isinstance(changes := new_table(len(rows), *source.shape[1:]), Spilled):
        return CarriedOver(source, rows, changes)
    return table_of(lambda block: take_rows(source, rows[block]), len(rows), *source.shape[1:])
