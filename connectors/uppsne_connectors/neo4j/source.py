"""Users and friendships from Neo4j, in pages along the key's index. Each page is one record, as records are costly."""

import datetime as dt
from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from neo4j import time

from uppsne_connectors.config import GraphSettings
from uppsne_connectors.neo4j.database import Database, TooLarge
from uppsne_connectors.neo4j.names import GraphNames, quoted
from uppsne_connectors.neo4j.preflight import check_graph
from uppsne_core.data.keys import as_keys
from uppsne_core.data.profiles.table import Reading, value_table
from uppsne_core.errors import InputError
from uppsne_core.pipeline.figures import Size
from uppsne_core.pipeline.protocols import Users

FIRST_PAGE, LARGEST_PAGE = 500, 20_000  # users
PAGE_ITEMS = 150_000  # values or friendships that a page aims for
MONTH_SECONDS = 2_629_800
SAMPLE = 2000
LATER_SETTINGS = {"text", "directed"}  # left out of the identity while unset, so that a run from format 1 can go on


def native(value: Any) -> Any:
    """The standard library's form of a Neo4j value."""
    kind = type(value)
    if kind is list:
        return [native(member) for member in value]
    if kind in (time.Date, time.DateTime, time.Time):
        return value.to_native()
    if kind is time.Duration:
        seconds = value.months * MONTH_SECONDS + value.seconds + value.nanoseconds // 1_000_000_000
        return dt.timedelta(days=value.days, seconds=seconds)
    return value


class Neo4jSource:
    def __init__(self, database: Database, graph: GraphSettings) -> None:
        self._database, self._graph, self._names = database, graph, GraphNames(graph)
        self.identity = graph.model_dump_json(exclude=LATER_SETTINGS - graph.model_dump(exclude_defaults=True).keys())
        self.names = [*graph.relationships, *graph.profile]
        self.reading, self.directed = Reading([*graph.categories, *graph.linked], graph.text), graph.directed

    def check(self, established: Collection[str]) -> Size:
        names, users = self._names, check_graph(self._database, self._graph, established)
        share = users / self._database.value(f"MATCH (u:{names.label}) RETURN count(u)")
        edges = sum(
            self._database.value(f"MATCH (:{names.label})-[r:{quoted(name)}]->() RETURN count(r)")
            for name in self._graph.relationships
        )
        sample = self._database.value(
            f"MATCH (u:{names.label}) WHERE rand() < $share AND {names.counts} WITH u LIMIT {SAMPLE} "
            f"RETURN collect([{', '.join(names.values.values())}])",
            share=SAMPLE / users,
        )
        values = len(value_table(self._columns(sample), self.reading))  # which also refuses unusable types
        return Size(users=users, friendships=round(edges * share), values=round(values * users / max(len(sample), 1)))

    def users(self) -> Iterator[Users]:
        profile = f"[{', '.join(self._names.values.values())}]"
        for keys, profiles in self._pages("WITH me AS u, key", profile):
            yield Users(as_keys(keys, "Keys"), self._columns(profiles))

    def friendships(self) -> Iterator[pa.Table]:
        names, weight = self._names, self._graph.weight
        friend = f"[u.{names.key}, r.{quoted(weight)}]" if weight else f"u.{names.key}"
        for keys, lists in self._pages(
            "", f"[(me)-[r:{names.friends}]->(u:{names.label}) WHERE {names.counts} | {friend}]"
        ):
            sources = as_keys(keys, "Keys").take(np.repeat(np.arange(len(keys)), list(map(len, lists))))
            targets, columns = list(chain.from_iterable(lists)), {}
            if weight:
                columns["weight"] = _weights([pair[1] for pair in targets], weight)
                targets = [pair[0] for pair in targets]
            yield pa.table({"source": sources, "target": as_keys(targets, "Keys"), **columns})

    def _columns(self, profiles: list[list[Any]]) -> dict[str, Any]:
        return {name: [native(row[place]) for row in profiles] for place, name in enumerate(self._names.values)}

    def _pages(self, rename: str, item: str) -> Iterator[tuple[list[Any], list[Any]]]:
        """Keys, and a list for each of those users. `item` is about `me`."""
        names = self._names
        users, key = f"MATCH (u:{names.label}) WHERE {names.counts} AND", f"u.{names.key}"
        last = self._database.value(f"{users} {key} IS NOT NULL RETURN {key} ORDER BY {key} LIMIT 1")
        comparison, size, largest = ">=", FIRST_PAGE, LARGEST_PAGE
        while last is not None:
            try:
                keys, lists = self._database.read(
                    f"{users} {key} {comparison} $last WITH u AS me, {key} AS key ORDER BY key LIMIT $size {rename} "
                    f"RETURN collect(key), collect({item})",
                    last=last,
                    size=size,
                )[0]
            except TooLarge:
                if size == 1:
                    raise
                size = largest = size // 2
                continue
            if keys:
                yield keys, lists
            last, comparison = keys[-1] if len(keys) == size else None, ">"
            size = max(1, min(largest, 4 * size, size * PAGE_ITEMS // max(sum(map(len, lists)), 1)))


def _weights(values: list[Any], name: str) -> pa.Array:
    for value in values:
        if value is not None and type(value) not in (int, float):
            raise InputError(
                f"The weight {name!r} must be a number, but one is {value!r}. Correct it, or drop graph.weight."
            )
    return pa.array([1.0 if value is None else float(value) for value in values], pa.float32())
