"""From a table of values to the profile matrix."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from uppsne_core.arrays import Flags, Ints
from uppsne_core.data.profiles.columns import LARGEST_COMPONENT, Column, Values, columns_for, is_vector, usual_system
from uppsne_core.data.profiles.values import Kind, tokens

CONSTANT = 0.5  # the value of column 0, which every user holds


@dataclass(frozen=True)
class ProfileEncoder:
    """Column 0 of the matrix is a constant, and `columns[k]` is column k + 1."""

    columns: tuple[Column, ...] = ()
    reads_vectors: bool = True  # a lineage from format 1 reads lists of floats as tags, as its sign-up query does

    def refit(self, table: pa.Table) -> "ProfileEncoder":
        """An encoder for these values, in which a column that stays keeps its meaning."""

        def stays_vector(values: Values) -> bool:
            return bool(self._held(values)) or (self.reads_vectors and is_vector(values))

        groups = _split(table, stays_vector)
        return replace(self, columns=tuple(c for values in groups for c in columns_for(values, self._held(values))))

    def encode(self, table: pa.Table, n_users: int) -> sp.csr_array:
        """The constant, then each user's known values, which together have length 1, and any vectors beside those."""
        rows: list[Ints] = [np.arange(n_users, dtype=np.int32)]
        columns = [np.zeros(n_users, np.int32)]
        shape, vectors = (n_users, len(self.columns) + 1), []
        for values in _split(table, self._held):
            if not (group := self._held(values)):
                continue
            numbers = np.array(self._numbers[values.attribute, values.kind], np.int32)
            if values.kind == Kind.VECTOR:
                users, lists = values.lists(len(group))
                scaled = (lists - [column.centre for column in group]) / group[0].scale
                entries = scaled.clip(-LARGEST_COMPONENT, LARGEST_COMPONENT).astype(np.float32).ravel()
                vectors.append(sp.csr_array((entries, (users.repeat(len(group)), np.tile(numbers, len(users)))), shape))
            else:
                places = _places(values, group)
                rows.append(values.users[places >= 0])
                columns.append(numbers[places[places >= 0]])
        row, column = np.concatenate(rows), np.concatenate(columns)
        del rows, columns
        pattern = sp.csr_array((np.ones(len(row), bool), (row, column)), shape=shape)
        del row, column
        pattern.sum_duplicates()
        counts = np.diff(pattern.indptr)
        data = np.repeat(np.maximum(counts - 1, 1).astype(np.float32) ** np.float32(-0.5), counts)
        data[pattern.indptr[:-1]] = CONSTANT
        return sum(vectors, sp.csr_array((data, pattern.indices, pattern.indptr), shape=shape))

    def skipped(self, table: pa.Table) -> dict[str, int]:
        """For each attribute, the users whose list is of another length, or whose point is in another system."""
        counts = {}
        for values in _split(table, self._held, (Kind.PLACE, Kind.VECTOR)):
            if values.kind == Kind.VECTOR:
                counts[values.attribute] = len(values.runs()[0]) - len(values.lists(len(self._held(values)))[0])
            elif values.kind == Kind.PLACE:
                usual = pc.starts_with(values.found, usual_system(values)).to_numpy()
                counts[values.attribute] = len(np.unique(values.users[~usual]))
        return {attribute: count for attribute, count in counts.items() if count}

    def without(self, attribute: str, profiles: sp.csr_array) -> sp.csr_array:
        """These rows as they would be encoded if their users had left an attribute blank."""
        blank = self.where(lambda column: column.attribute == attribute)[profiles.indices]
        shared = self.where(lambda column: column.kind != Kind.VECTOR)[profiles.indices] & ~blank
        counts = np.add.reduceat(shared, profiles.indptr[:-1], dtype=np.int32).clip(1).repeat(np.diff(profiles.indptr))
        data = np.where(shared, counts**-0.5, profiles.data * ~blank).astype(np.float32)
        return sp.csr_array((data, profiles.indices, profiles.indptr), shape=profiles.shape)

    def where(self, condition: Callable[[Column], bool]) -> Flags:
        """Which columns of the matrix meet a condition. The constant never does."""
        return np.array([False, *map(condition, self.columns)])

    def places_in(self, other: "ProfileEncoder") -> Ints:
        """For each matrix column, its number in the other encoder's matrix, or -1. A bin's is that of its middle."""
        numbers = {column: number for number, column in enumerate(other.columns, 1)}

        def place(column: Column) -> int:
            if column.text is not None or not (old := other._numbers.get((column.attribute, column.kind))):
                return numbers.get(column, -1)
            low, high = (
                -math.inf if column.low is None else column.low,
                math.inf if column.high is None else column.high,
            )
            return old[sum(low / 2 + high / 2 >= (other.columns[number - 1].low or 0) for number in old[1:])]

        return np.array([0, *map(place, self.columns)])

    def to_json(self) -> dict[str, Any]:
        return {"columns": [list(column) for column in self.columns], "reads_vectors": self.reads_vectors}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "ProfileEncoder":
        return cls(_columns_from(tuple(map(tuple, fields["columns"]))), fields["reads_vectors"])

    def _held(self, values: Values) -> list[Column]:
        return [self.columns[number - 1] for number in self._numbers.get((values.attribute, values.kind), [])]

    @cached_property
    def _numbers(self) -> dict[tuple[str, Kind], list[int]]:
        groups: dict[tuple[str, Kind], list[int]] = {}
        for number, column in enumerate(self.columns, 1):
            groups.setdefault((column.attribute, column.kind), []).append(number)
        return groups


@lru_cache(2)  # tonight's and last night's, which every stage asks for
def _columns_from(rows: tuple[tuple[Any, ...], ...]) -> tuple[Column, ...]:
    return tuple(Column(attribute, Kind(kind), *rest) for attribute, kind, *rest in rows)


def _places(values: Values, group: list[Column]) -> Ints:
    """Each value's place in the group, or -1."""
    places: Ints
    if group[0].text is None:
        places = np.searchsorted(np.array([column.low for column in group[1:]]), values.found.to_numpy(), side="right")
    else:
        places = pc.index_in(values.found, pa.array([column.text for column in group])).fill_null(-1).to_numpy()
    return places


def _split(
    table: pa.Table, stays_vector: Callable[[Values], object], kinds: tuple[Kind, ...] = tuple(Kind)
) -> Iterator[Values]:
    """The values of each attribute and kind, in an order that the table's order cannot affect."""
    if table.num_rows == 0:
        return
    attributes = table["attribute"].unify_dictionaries().combine_chunks()
    codes = attributes.indices.to_numpy() * len(Kind) + table["kind"].to_numpy()
    present = np.bincount(codes, minlength=len(attributes.dictionary) * len(Kind))
    for name, code in sorted((name, code) for code, name in enumerate(attributes.dictionary.to_pylist())):
        groups = {}
        for kind in kinds:
            if present[code * len(Kind) + kind]:
                chosen = pa.array(codes == code * len(Kind) + kind)
                found = table["number" if kind in (Kind.NUMBER, Kind.DATE, Kind.VECTOR) else "text"].filter(chosen)
                groups[kind] = Values(name, kind, table["user"].filter(chosen).to_numpy(), found)
        if Kind.VECTOR in groups and not stays_vector(groups[Kind.VECTOR]):
            groups[Kind.CATEGORY] = _as_tags(groups.pop(Kind.VECTOR), groups.get(Kind.CATEGORY))
        yield from (groups[kind] for kind in sorted(groups))


def _as_tags(floats: Values, others: Values | None) -> Values:
    numbers = floats.found.to_numpy()
    finite = np.isfinite(numbers)
    distinct, codes = np.unique(numbers[finite], return_inverse=True)
    users, codes = np.unique([floats.users[finite], codes], axis=1)
    texts = pa.array([tokens(number, categorical=True)[0][1] for number in distinct], pa.string()).take(codes)
    if others:
        return others._replace(
            users=np.append(users, others.users), found=pa.chunked_array([texts, *others.found.chunks])
        )
    return Values(floats.attribute, Kind.CATEGORY, users, pa.chunked_array([texts]))
