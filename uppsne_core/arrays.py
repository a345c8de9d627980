"""Array types, and the few operations that every module needs."""

import math
from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt

Floats: TypeAlias = npt.NDArray[np.float32]
Ints: TypeAlias = npt.NDArray[np.integer[Any]]
Flags: TypeAlias = npt.NDArray[np.bool_]
Hashes: TypeAlias = npt.NDArray[np.uint64]

CACHE_LINE = 64  # bytes


class Rows(Protocol):
    """A table of floats that may still be on a disk. A numpy array is one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice | Ints, /) -> Floats: ...


class Table(Rows, Protocol):
    """One that can be changed too."""

    def __setitem__(self, rows: slice | Ints, values: Floats | Ints, /) -> None: ...


def blocks(length: int, size: int = 32_768) -> Iterator[slice]:
    """Cut a range into slices, so that temporary arrays stay small."""
    return (slice(start, min(start + size, length)) for start in range(0, length, size))


def aligned(shape: tuple[int, ...], dtype: npt.DTypeLike = np.float32, make: Any = np.zeros) -> npt.NDArray[Any]:
    """Starting on a cache line. From numpy's own start, each wide load spans two, and scattered rows cost half more."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room: npt.NDArray[np.uint8] = make(size + CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


def named_arrays(**groups: Any) -> dict[str, Any]:
    """The arrays in some named tuples, as GROUP.FIELD."""
    fields = ((f"{group}.{name}", value) for group, parts in groups.items() for name, value in parts._asdict().items())
    return {name: value for name, value in fields if isinstance(value, np.ndarray)}


def from_named(kind: Any, group: str, array: Callable[[str], Any]) -> Any:
    """The way back, for a named tuple that holds only arrays."""
    return kind._make(array(f"{group}.{name}") for name in kind._fields)


def take_rows(table: Any, rows: Ints) -> Any:
    """The rows, with zeros for -1."""
    taken = table[rows.clip(0)]
    taken[rows < 0] = 0
    return taken


def row_dots(left: Floats, right: Floats) -> Floats:
    dots: Floats = np.einsum("ij,ij->i", left, right)
    return dots


def unit_rows(matrix: Floats) -> Floats:
    """Scale each row to length 1. A zero row stays zero."""
    lengths = np.maximum(np.sqrt(row_dots(matrix, matrix)), np.float32(1e-20))
    return np.divide(matrix, lengths[:, None], dtype=np.float32)


def scramble(values: Hashes) -> Hashes:
    """SplitMix64's output function: a fixed bijection under which near inputs land far apart."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def sample_rows(rows: Ints, limit: int, seed: int = 0) -> Ints:
    """At most `limit` of the rows, in their order."""
    return rows if len(rows) <= limit else np.sort(np.random.default_rng(seed).choice(rows, limit, replace=False))
