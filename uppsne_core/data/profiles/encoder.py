"""The columns of the profile matrix."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from uppsne_core.arrays import Ints
from uppsne_core.data.profiles.values import Kind, describe_day

BINS = 16
FEWEST_USERS = 2  # a value that one user holds cannot link two
MOST_VALUES = 50_000  # for each attribute; the commonest stay
CONSTANT = 0.5  # the value of column 0, which every user holds


class Column(NamedTuple):
    """A category, or a bin that holds the numbers from `low` up to but not including `high`."""

    attribute: str
    kind: Kind
    text: str | None = None
    low: float | None = None  # None leaves that end of a bin open
    high: float | None = None

    def describe(self) -> str:
        if self.text is not None:
            return self.text
        low, high = (
            None if edge is None else describe_day(edge) if self.kind == Kind.DATE else f"{edge:.10g}"
            for edge in (self.low, self.high)
        )
        if low is None:
            return "any" if high is None else f"under {high}"
        return f"{low} or more" if high is None else f"{low} to under {high}"


@dataclass(frozen=True)
class ProfileEncoder:
    """Column 0 of the matrix is a constant, and `columns[k]` is column k + 1."""

    columns: tuple[Column, ...] = ()

    def refit(self, values: pa.Table) -> "ProfileEncoder":
        """An encoder for these values. Bins keep their edges, and a known category stays while anyone holds it."""
        known, columns = self._groups(), []
        for attribute, kind, _, found in _split(values):
            old = [self.columns[number - 1] for number in known.get((attribute, kind), [])]
            if kind == Kind.CATEGORY:
                columns += [Column(attribute, kind, text) for text in _common(found, [column.text for column in old])]
            elif old:
                columns += old
            elif len(found) >= FEWEST_USERS:
                edges = _edges(found.to_numpy()).tolist()
                columns += [
                    Column(attribute, kind, None, *ends) for ends in zip([None, *edges], [*edges, None], strict=True)
                ]
        return ProfileEncoder(tuple(columns))

    def encode(self, values: pa.Table, n_users: int) -> sp.csr_array:
        """The profile matrix: the constant, then each user's known values, which together have length 1."""
        known = self._groups()
        rows, columns = [np.arange(n_users, dtype=np.int32)], [np.zeros(n_users, np.int32)]
        for attribute, kind, users, found in _split(values):
            if not (numbers := known.get((attribute, kind))):
                continue
            group = [self.columns[number - 1] for number in numbers]
            if kind == Kind.CATEGORY:
                places = pc.index_in(found, pa.array([column.text for column in group])).fill_null(-1).to_numpy()
            else:
                places = np.searchsorted(np.array([column.low for column in group[1:]]), found.to_numpy(), side="right")
            rows.append(users[places >= 0])
            columns.append(np.array(numbers, np.int32)[places[places >= 0]])
        row, column = np.concatenate(rows), np.concatenate(columns)
        pattern = sp.csr_array((np.ones(len(row), bool), (row, column)), shape=(n_users, len(self.columns) + 1))
        pattern.sum_duplicates()
        return self.matrix(pattern.indptr, pattern.indices)

    def matrix(self, indptr: Ints, indices: Ints) -> sp.csr_array:
        counts = np.diff(indptr)
        data = np.repeat(np.maximum(counts - 1, 1).astype(np.float32) ** np.float32(-0.5), counts)
        data[indptr[:-1]] = CONSTANT
        return sp.csr_array((data, indices, indptr), shape=(len(counts), len(self.columns) + 1))

    def places_in(self, other: "ProfileEncoder") -> Ints:
        """For each matrix column, its number in the other encoder's matrix, or -1."""
        numbers = {column: number for number, column in enumerate(other.columns, 1)}
        return np.array([0, *(numbers.get(column, -1) for column in self.columns)])

    def to_json(self) -> list[list[Any]]:
        return [list(column) for column in self.columns]

    @classmethod
    def from_json(cls, columns: list[list[Any]]) -> "ProfileEncoder":
        return cls(tuple(Column(attribute, Kind(kind), *rest) for attribute, kind, *rest in columns))

    def _groups(self) -> dict[tuple[str, Kind], list[int]]:
        groups: dict[tuple[str, Kind], list[int]] = {}
        for number, column in enumerate(self.columns, 1):
            groups.setdefault((column.attribute, column.kind), []).append(number)
        return groups


def _split(values: pa.Table) -> Iterator[tuple[str, Kind, Ints, pa.ChunkedArray]]:
    """The users and values of each attribute and kind, in an order that the table's order cannot affect."""
    if values.num_rows == 0:
        return
    attributes = values["attribute"].unify_dictionaries().combine_chunks()
    codes = attributes.indices.to_numpy() * len(Kind) + values["kind"].to_numpy()
    present = np.bincount(codes, minlength=len(attributes.dictionary) * len(Kind))
    for name, code in sorted((name, code) for code, name in enumerate(attributes.dictionary.to_pylist())):
        for kind in Kind:
            if present[code * len(Kind) + kind]:
                chosen = pa.array(codes == code * len(Kind) + kind)
                found = values["text" if kind == Kind.CATEGORY else "number"].filter(chosen)
                yield name, kind, values["user"].filter(chosen).to_numpy(), found


def _common(texts: pa.ChunkedArray, known: list[str | None]) -> list[str]:
    counts = pa.Table.from_struct_array(pc.value_counts(texts))
    is_known = pc.is_in(counts["values"], pa.array(known, pa.string()))
    kept = counts.filter(pc.or_(is_known, pc.greater_equal(counts["counts"], FEWEST_USERS)))
    return sorted(kept.sort_by([("counts", "descending"), ("values", "ascending")])["values"][:MOST_VALUES].to_pylist())


def _edges(numbers: npt.NDArray[np.float64]) -> npt.NDArray[np.float64]:
    """Quantile edges. A very common number gets a bin of its own, and so does each of a few numbers."""
    distinct, counts = np.unique(numbers, return_counts=True)
    if len(distinct) <= 2 * BINS:
        return distinct[1:]
    quantiles = np.searchsorted(np.cumsum(counts), np.arange(1, BINS) * len(numbers) / BINS, side="right")
    common = np.flatnonzero(counts * BINS >= len(numbers))
    starts = np.unique(np.concatenate([quantiles, common, common + 1]))
    edges: npt.NDArray[np.float64] = distinct[starts[(starts > 0) & (starts < len(distinct))]]
    return edges
