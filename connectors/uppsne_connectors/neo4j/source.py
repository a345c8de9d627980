"""Users and friendships from Neo4j."""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import date
from functools import cached_property
from itertools import chain
from statistics import mode
from typing import Any

import numpy as np
import pyarrow as pa

from uppsne_connectors.config import GraphSettings
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.names import LARGEST_WEIGHT, GraphNames, also, quoted
from uppsne_connectors.neo4j.pages import Ask, Page, Pages
from uppsne_connectors.neo4j.preflight import are_few, check_exclusions, check_graph, count_keys
from uppsne_connectors.neo4j.values import Guard, dates_as_text, is_odd, may_be_odd, read_values
from uppsne_core.arrays import Floats
from uppsne_core.data.keys import as_keys, rows_of
from uppsne_core.data.profiles.table import Reading, value_table
from uppsne_core.errors import InputError
from uppsne_core.pipeline.figures import Size
from uppsne_core.pipeline.protocols import Users

SAMPLE = 2000
# Left out of the identity while unset, so that a run from format 1 can go on.
LATER_SETTINGS = {"text", "directed", "lists", "relationship_where"}


class Neo4jSource:
    def __init__(self, database: Database, graph: GraphSettings) -> None:
        self._database, self._graph, self._names = database, graph, GraphNames(graph)
        self.identity = graph.model_dump_json(
            exclude={"exclude", *LATER_SETTINGS - graph.model_dump(exclude_defaults=True).keys()}
        )
        self.skipped: Counter[str] = Counter()
        self.names = [*graph.relationships, *graph.profile]
        self.reading, self.directed = Reading([*graph.categories, *graph.linked], graph.text), graph.directed

    def check(self, established: Collection[str]) -> Size:
        names, users = self._names, check_graph(self._database, self._graph, established)
        share = users / self._database.value(f"MATCH (u:{names.label}) RETURN count(u)")
        edges = sum(
            self._database.value(f"MATCH (:{names.label})-[r:{quoted(name)}]->() RETURN count(r)")
            for name in self._graph.relationships
        )
        sample = read_values(
            lambda guard: self._database.value(
                f"MATCH (u:{names.label}) WHERE rand() < $share AND {names.counts} WITH u LIMIT {SAMPLE} "
                f"RETURN collect({self._profile(guard)})",
                share=SAMPLE / users,
            )
        )
        for name, column in zip(names.values, zip(*sample, strict=True), strict=False):
            if name not in established and 2 * sum(map(is_odd, column)) > len(column) - column.count(None):
                raise InputError(
                    f"Attribute {name!r} holds mostly bytes, or dates outside the years 1 to 9999. Leave it out."
                )
        values = len(value_table(self._usable(list(map(list, zip(*sample, strict=True)))), self.reading))
        self.skipped.clear()
        return Size(users=users, friendships=round(edges * share), values=round(values * users / max(len(sample), 1)))

    def users(self) -> Iterator[Users]:
        counts = count_keys(self._database, names := self._names)
        self._key_type, dated = counts.type, set[str]()
        if unusable := counts.total - counts.usable:
            self.skipped["users without a usable key"] = unusable

        def page(ask: Ask) -> Page:
            def read(guard: Guard) -> list[Any]:
                values = [
                    dates_as_text(value) if name in dated and guard is str else guard(value)
                    for name, value in names.values.items()
                ]
                keys, profiles = ask(f"RETURN collect(u.{names.key}), collect([{', '.join(values)}])")
                first = dict(zip(keys, profiles, strict=True))
                return [len(keys), list(first), *map(list, zip(*first.values(), strict=True))]

            found, keys, *columns = read_values(read)
            for name, column in zip(names.values, columns, strict=False):
                if name not in self._graph.text and date in map(type, column[:200]):
                    dated.add(name)
            return (found, keys, columns), found * len(columns)

        for found, keys, columns in self._pages().read(page):
            if found > len(keys):
                self.skipped["users with another's key"] += found - len(keys)
            if keys:
                yield Users(as_keys(keys, "Keys"), self._usable(columns))

    def keys(self) -> pa.Array:
        keys = [
            key
            for page in self._pages().read(lambda ask: (ask(f"RETURN collect(u.{self._names.key})")[0], 0))
            for key in page
        ]
        return as_keys(keys, "Keys").unique()

    def friendships(self) -> Iterator[pa.Table]:
        names, weight, total, bad = self._names, self._graph.weight, 0, 0
        if not weight:
            yield from (table for table, _ in self._links(names.friends, names.accepted))
            return
        stored = f"r.{quoted(weight)}"
        number = f"coalesce(CASE WHEN {stored} IS :: INTEGER | FLOAT THEN {stored} ELSE -1 END, 1)"
        for table, values in self._links(names.friends, names.accepted, number):
            weights = np.array(values, float)
            usable = (weights >= 0) & (weights <= LARGEST_WEIGHT)
            total, bad = total + len(usable), bad + int((~usable).sum())
            weights = np.where(usable, weights, 0).astype(np.float32)
            yield table.append_column("weight", [weights]).filter(weights > 0)
        if not are_few(bad, total) or 0 < bad == total:
            raise InputError(
                f"The weight {weight!r} must be a number of 0 or more, but on {bad:,} of {total:,} friendships it is "
                "not. Correct them, or drop graph.weight."
            )
        self.skipped += Counter({"friendships with an unusable weight": bad})

    def exclusions(self) -> Iterator[pa.Table]:
        if self._names.excluded:
            check_exclusions(self._database, self._graph)
            yield from (table for table, _ in self._links(self._names.excluded, "true"))

    def times(self, name: str) -> Iterator[pa.Table]:
        text = f"split(toStringOrNull(r.{quoted(name)}), '[')[0]"  # without a zone's name, which is not ISO
        for table, values in self._links(self._names.friends, "true" + also(*self._names.is_link[:2]), text):
            yield table.append_column("time", pa.array(values, pa.string()))

    def stored_vectors(self, name: str, keys: pa.Array) -> Floats:
        """What these users hold in any property, with zeros where that is not a finite list of the usual length."""
        held, parts = f"u.{quoted(name)}", list[tuple[Any, Any]]()
        is_numbers = f"{held} IS :: LIST<FLOAT> OR {held} IS :: LIST<INTEGER>"
        listed = f"coalesce(CASE WHEN {is_numbers} THEN toFloatList({held}) END, [])"
        for found, lists in self._lists(listed):
            parts += zip(
                rows_of(as_keys(found, "Keys"), keys), (np.array(each, np.float32) for each in lists), strict=True
            )
        parts = [(row, vector) for row, vector in parts if row >= 0 and len(vector) and np.isfinite(vector).all()]
        if not parts:
            raise InputError(f"No user holds a list of numbers in {name!r}. Check that property's name.")
        vectors = np.zeros((len(keys), mode(len(vector) for _, vector in parts)), np.float32)
        for row, vector in parts:
            vectors[row] = vector if len(vector) == vectors.shape[1] else 0
        return vectors

    @cached_property
    def _key_type(self) -> str:
        return count_keys(self._database, self._names).type

    def _pages(self) -> Pages:
        return Pages(self._database, self._names, self._key_type)

    def _lists(self, listed: str, user: str = "u") -> Iterator[list[Any]]:
        """Keys, and a list for each of those users."""

        def page(ask: Ask) -> Page:
            keys, lists = found = ask(f"WITH u AS {user} RETURN collect({user}.{self._names.key}), collect({listed})")
            return found, len(keys) + sum(map(len, lists))

        return (found for found in self._pages().read(page) if found[0])

    def _links(self, types: str, condition: str, value: str = "") -> Iterator[tuple[pa.Table, list[Any]]]:
        """The ends of the relationships `r` between users, and a value of each."""
        names, key_type = self._names, self._key_type
        member = f"[u.{names.key}, {value}]" if value else f"u.{names.key}"
        # No WHERE names `u`, or with stale statistics the planner would scan the key's index for each user.
        ends = f"[(me)-[r:{types}]->(u) | CASE WHEN u:{names.label}{also(names.counts, condition)} THEN {member} END]"
        linked = f"[each IN {ends} WHERE each{'[0]' * bool(value)} IS :: {key_type} NOT NULL]"
        for keys, lists in self._lists(linked, "me"):
            sources = as_keys(keys, "Keys").take(np.repeat(np.arange(len(keys)), list(map(len, lists))))
            found = list(chain.from_iterable(lists))
            targets, values = ([pair[0] for pair in found], [pair[1] for pair in found]) if value else (found, [])
            yield pa.table({"source": sources, "target": as_keys(targets, "Keys")}), values

    def _profile(self, guard: Guard) -> str:
        return f"[{', '.join(map(guard, self._names.values.values()))}]"

    def _usable(self, columns: list[list[Any]]) -> dict[str, Any]:
        for name, column in zip(self._names.values, columns, strict=False):
            for row in (row for row, value in enumerate(column) if is_odd(value)) if may_be_odd(column) else ():
                rest = [member for member in column[row] if not is_odd(member)] if type(column[row]) is list else None
                column[row] = rest
                self.skipped[f"unusable values of {name}"] += 1
        return dict(zip(self._names.values, columns, strict=False))
