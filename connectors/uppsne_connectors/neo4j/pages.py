"""All users in ranges along the key's index, a few ranges at once. Each page is one record, as records are costly."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.faults import TooLarge
from uppsne_connectors.neo4j.names import GraphNames, also
from uppsne_connectors.neo4j.overlap import READERS, in_order

FIRST_PAGE, LARGEST_PAGE = 500, 20_000  # users
PAGE_ITEMS = 150_000  # values or friendships that a page aims for

Ask = Callable[
    [str], list[Any]
]  # from the end of a query, which follows a MATCH of `u`, to the values of its one record
Page = tuple[Any, int]  # what was read, and how many items that holds


class Range(NamedTuple):
    comparison: str  # with `low`
    low: Any
    high: Any  # None leaves it open
    size: int


class Pages:
    def __init__(self, database: Database, names: GraphNames, key_type: str) -> None:
        self._database, self._names, self._key_type = database, names, key_type
        self._size, self._largest = FIRST_PAGE, LARGEST_PAGE

    def read(self, page: Callable[[Ask], Page]) -> Iterator[Any]:
        def read_range(span: Range) -> list[Any]:
            def ask(ending: str) -> list[Any]:
                match = (
                    f"{self._match(span)} AND u.{self._names.key} IS :: {self._key_type}"  # floats sort among integers
                )
                return list(self._database.read(f"{match} {ending}", low=span.low, high=span.high)[0])

            try:
                found, items = page(ask)
            except TooLarge:
                if span.size == 1:
                    raise
                self._size = self._largest = min(self._largest, span.size // 2)
                return [each for part in self._ranges(span) for each in read_range(part)]
            self._size = max(1, min(self._largest, 4 * span.size, span.size * PAGE_ITEMS // max(items, 1)))
            return [found]

        everyone = Range(">=", "" if self._key_type == "STRING" else -(2**63), None, 0)
        for pages in in_order(read_range, self._ranges(everyone), READERS):
            yield from pages

    def _ranges(self, left: Range) -> Iterator[Range]:
        while True:
            size = min(self._size, self._largest)
            last = f"{self._match(left)} RETURN u.{self._names.key} AS key ORDER BY key SKIP $skip LIMIT 1"
            high = self._database.value(last, low=left.low, high=left.high, skip=size - 1)
            yield left._replace(high=left.high if high is None else high, size=size)
            if high is None:
                return
            left = left._replace(comparison=">", low=high)

    def _match(self, span: Range) -> str:
        key = f"u.{self._names.key}"
        below = "true" if span.high is None else f"{key} <= $high"
        return f"MATCH (u:{self._names.label}) WHERE {key} {span.comparison} $low{also(below, self._names.counts)}"
