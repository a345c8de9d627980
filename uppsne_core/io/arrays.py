"""A JSON header and named arrays in one `.npz` file, with no pickle.

The arrays are uncompressed and aligned, so each can be memory-mapped, or read by rows from a disk or a bucket.
"""

import json
import math
import mmap
import os
import struct
import zipfile
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
from numpy.lib import format as npy
from upath import UPath

from uppsne_core.arrays import Rows, blocks
from uppsne_core.errors import Damaged
from uppsne_core.io.atomic import atomic, is_local
from uppsne_core.io.memory import MAPPED
from uppsne_core.io.tables import GAP, SPAN, Array, FileRows, Reader

ALIGNMENT = 64
LOCAL_HEADER, ZIP64_FIELD = struct.Struct("<26xHH"), 20  # what ZIP puts before a member, beside its name
PADDING_FIELD = struct.Struct("<HH")


_checked: dict[tuple[Any, ...], None] = {}  # the local arrays that this process has found whole, oldest first
MOST_CHECKED = 256
_parsed = lru_cache(6)(json.loads)  # each stage opens a run's files anew, and a header may list 100,000 columns


def write_arrays(path: Any, header: Mapping[str, Any], arrays: Mapping[str, Array | Rows]) -> None:
    members = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays}
    with atomic(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in members.items():
            info = zipfile.ZipInfo(f"{name}.npy")
            before = file.tell() + LOCAL_HEADER.size + len(info.filename) + PADDING_FIELD.size + ZIP64_FIELD
            info.extra = PADDING_FIELD.pack(0xD935, -before % ALIGNMENT) + bytes(-before % ALIGNMENT)
            with archive.open(info, "w", force_zip64=True) as member:
                npy.write_array_header_1_0(
                    member, {"descr": array[:0].dtype.str, "fortran_order": False, "shape": array.shape}
                )
                for block in blocks(len(array), max((1 << 21) // max(math.prod(array.shape[1:]), 1), 1)):
                    member.write(np.ascontiguousarray(array[block]).reshape(-1).view(np.uint8).data)


class StoredRows(FileRows):
    """An array in a file of arrays."""

    def __init__(self, path: UPath, offset: int, dtype: np.dtype[Any], shape: tuple[int, ...]) -> None:
        super().__init__(shape, dtype)
        self.path, self.offset, self.gap = path, offset, GAP if is_local(path) else SPAN

    @contextmanager
    def _reader(self) -> Iterator[Reader]:
        def fetch(start: int, stop: int) -> Array:
            ends = {"start": self.offset + start * self.row_bytes, "end": self.offset + stop * self.row_bytes}
            content = self.path.fs.cat_file(self.path.path, **ends) if stop > start else b""
            return np.frombuffer(bytearray(content), self.dtype).reshape(-1, *self.shape[1:])

        if not is_local(self.path):
            yield fetch
            return
        with Path(self.path.path).open("rb", buffering=0) as file:
            yield self._from_descriptor(file.fileno(), self.offset)


class ArrayFile:
    """Each way to an array first holds it against its checksum, unless this process has done so already.

    The header is shared with other readers, so nobody may change it.
    """

    def __init__(self, path: Any, what: str) -> None:
        self.path, self._what = UPath(path), what
        with self._opened() as (_, archive):
            self.names = {name.removesuffix(".npy") for name in archive.namelist()} - {"header"}
        self.header: dict[str, Any] = _parsed(self.read("header").tobytes())

    def read(self, name: str) -> Array:
        with self._opened() as (_, archive), archive.open(f"{name}.npy") as member:
            return npy.read_array(member, allow_pickle=False)

    def check(self) -> None:
        with ThreadPoolExecutor(2) as pool:  # checksums free the GIL
            list(pool.map(self.rows, sorted(self.names)))

    def map(self, name: str) -> Array:
        """The array, which nobody may change. Its pages load when touched. From a bucket it is read whole."""
        if is_local(self.path):
            stored = self.rows(name)
            if len(stored) and stored.offset % ALIGNMENT == 0:
                # Not read-only, or numba would compile each kernel a second time.
                mapped = np.memmap(self.path.path, stored.dtype, "c", stored.offset, stored.shape)
                MAPPED.add(cast(mmap.mmap, mapped.base))
                return np.asarray(mapped)
        return self.read(name)

    def rows(self, name: str) -> StoredRows:
        with self._opened() as (file, archive), archive.open(f"{name}.npy") as member:
            npy.read_magic(member)
            shape, _, dtype = npy.read_array_header_1_0(member)
            within = member.tell()
            identity = (self.path.path, name, *_version(file)) if is_local(self.path) else None
            while identity not in _checked and member.read(1 << 20):
                pass
            if identity:
                _checked[identity] = None
                for oldest in list(_checked)[:-MOST_CHECKED]:
                    _checked.pop(oldest, None)
            file.seek(start := archive.getinfo(member.name).header_offset)
            start += LOCAL_HEADER.size + sum(LOCAL_HEADER.unpack(file.read(LOCAL_HEADER.size)))
            return StoredRows(self.path, start + within, dtype, shape)

    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], zipfile.ZipFile]]:
        try:
            with self.path.fs.open(self.path.path, "rb", block_size=1 << 20) as file, zipfile.ZipFile(file) as archive:
                yield file, archive
        except (FileNotFoundError, zipfile.BadZipFile, KeyError, EOFError, ValueError, NotImplementedError) as error:
            cause = "it is missing" if isinstance(error, FileNotFoundError) else error
            raise Damaged(
                f"{self.path} is not a whole uppsne {self._what} ({cause}). Restore it from a backup."
            ) from None


def _version(file: IO[bytes]) -> tuple[int, ...]:
    status = os.fstat(file.fileno())
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
