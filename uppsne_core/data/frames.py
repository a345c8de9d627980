"""Users, links and profiles from what a Python program holds. Whatever has labels is matched by them."""

from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from uppsne_core.data.links import Links
from uppsne_core.data.profiles.table import python_values, raw_columns
from uppsne_core.errors import InputError, suggest

KEY = "id"
Columns = dict[str, Sequence[Any]]


class Given(NamedTuple):
    keys: "pd.Index[Any]"
    links: Links
    columns: Columns


def labels(values: Any) -> "pd.Index[Any]":
    index: pd.Index[Any] = pd.Index(values, tupleize_cols=False)
    return index


def gather(graph: Any, profiles: Any, weighted: bool, directed: bool) -> Given:
    """From a networkx graph, a frame of edges, or an adjacency matrix with or without labels."""
    if hasattr(graph, "nodes") and hasattr(graph, "is_directed"):
        keys, edges = labels(list(graph)), list(graph.edges(data="weight", default=1))
        ends = [keys.get_indexer(labels([edge[end] for edge in edges])) for end in range(2)]
        weights = [edge[2] for edge in edges]
        if directed and not graph.is_directed():
            ends, weights = [np.concatenate(ends), np.concatenate(ends[::-1])], 2 * weights
        links = Links.clean(len(keys), ends[0], ends[1], _numbers(weights) if weighted else None, directed)
        if profiles is None:
            return Given(_some(keys), links, raw_columns([graph.nodes[key] for key in graph])[0])
        return Given(_some(keys), links, _matched(keys, profiles))
    if isinstance(graph, pd.DataFrame) and (names := _ends_of(graph)):
        return _from_edges(graph, names, profiles, weighted, directed)
    named, graph = _labelled(graph) if isinstance(graph, pd.DataFrame) else (None, graph)
    links, n_users = Links.from_adjacency(graph, weighted, directed), np.shape(graph)[0]
    if named is not None:
        return Given(named, links, _matched(named, profiles))
    has_keys = isinstance(profiles, pd.DataFrame) and profiles.index.is_unique and len(profiles) == n_users
    return Given(profiles.index if has_keys else pd.RangeIndex(n_users), links, _by_position(profiles, n_users))


def _some(keys: "pd.Index[Any]") -> "pd.Index[Any]":
    if len(keys) == 0:
        raise InputError("There are no users to embed. Check that the graph holds some.")
    return keys


def _numbers(weights: Any) -> Any:
    try:
        return pd.Series(weights).astype(float).fillna(1).to_numpy()
    except (ValueError, TypeError) as error:
        raise InputError(f"Weights must be numbers ({error}). Correct them, or pass weighted=False.") from None


def _ends_of(frame: pd.DataFrame) -> list[Any] | None:
    """The columns that hold the ends of edges, or None for an adjacency."""
    lowered = {str(name).lower(): name for name in frame.columns}
    is_square = frame.shape[0] == frame.shape[1]
    if {"source", "target"} <= lowered.keys() and not (is_square and set(frame.index) == set(frame.columns)):
        return [lowered["source"], lowered["target"]]
    if is_square:
        return None
    if len(rest := [name for spelt, name in lowered.items() if spelt != "weight"]) == 2:
        return rest
    raise InputError(
        f"A frame must be a square adjacency, or edges in the columns 'source' and 'target', but its shape is "
        f"{frame.shape}. Rename the columns that hold the ends."
    )


def _from_edges(edges: pd.DataFrame, names: list[Any], profiles: Any, weighted: bool, directed: bool) -> Given:
    """The users are those with a profile, and then any others whom an edge names."""
    ends = labels(pd.concat([edges[name] for name in names]))
    if ends.hasnans:
        raise InputError(f"{np.count_nonzero(ends.isna()):,} ends of edges are missing. Drop those rows with dropna().")
    keys, columns = (ends[:0], {}) if profiles is None else _keyed(profiles)
    others = ends[keys.get_indexer(ends) < 0].unique()
    if len(keys) and 2 * len(others) > ends.nunique():
        raise InputError(
            f"Most users in the edges have no profile, such as {others[0]!r}, where profiles have keys like "
            f"{keys[0]!r}. Put the same keys in the profiles' index, or in their column {KEY!r}."
        )
    keys = _some(keys.append(others) if len(keys) else labels(pd.factorize(others, sort=True)[1]))
    columns = {name: [*python_values(name, column), *[None] * len(others)] for name, column in columns.items()}
    weight = next((name for name in edges.columns if str(name).lower() == "weight"), None)
    if weighted and weight is None:
        raise InputError("With weighted=True the edges need a column 'weight'. Rename the one that holds it.")
    sources, targets = np.split(keys.get_indexer(ends), 2)
    return Given(
        keys, Links.clean(len(keys), sources, targets, _numbers(edges[weight]) if weighted else None, directed), columns
    )


def _labelled(frame: pd.DataFrame) -> tuple["pd.Index[Any] | None", Any]:
    """An adjacency's keys, and its values with the columns in the order of the rows."""
    rows, columns = frame.index, frame.columns
    if rows.has_duplicates or columns.has_duplicates:
        raise InputError("The adjacency has a label twice. Give each user one row and one column.")
    places = columns.get_indexer(rows)
    places = columns.astype(str).get_indexer(rows.astype(str)) if (places < 0).any() else places  # as from a CSV file
    if (places >= 0).all():
        return rows, frame.to_numpy()[:, places]
    if isinstance(rows, pd.RangeIndex) or isinstance(columns, pd.RangeIndex):
        return columns if isinstance(rows, pd.RangeIndex) else rows, frame.to_numpy()
    raise InputError(f"The adjacency has a row {rows[int(places.argmin())]!r} but no such column. Label both alike.")


def _keyed(profiles: Any) -> tuple["pd.Index[Any]", Columns]:
    """Keys are a frame's index if it has been set, or else the column `id`, or else the rows' numbers."""
    columns, count = raw_columns(profiles)
    index = profiles.index if isinstance(profiles, pd.DataFrame) else pd.RangeIndex(count)
    is_set = index.name is not None or not pd.api.types.is_integer_dtype(index)
    keys = labels(python_values(KEY, columns.pop(KEY))) if KEY in columns and not is_set else index
    if keys.has_duplicates:
        raise InputError(f"Two profiles have the key {keys[keys.duplicated()][0]!r}. Merge or remove one.")
    return keys, columns


def _matched(keys: "pd.Index[Any]", profiles: Any) -> Columns:
    if profiles is None:
        return {}
    theirs, columns = _keyed(profiles)
    if (rows := theirs.get_indexer(keys)).min() >= 0 and len(theirs) == len(keys):
        as_lists = {name: python_values(name, column) for name, column in columns.items()}
        return {name: [column[row] for row in rows] for name, column in as_lists.items()}
    numbers = pd.RangeIndex(len(keys))
    if theirs.equals(pd.RangeIndex(len(theirs))) or (isinstance(keys, pd.RangeIndex) and keys.equals(numbers)):
        return _by_position(profiles, len(keys))  # one side has no labels
    odd = (
        f"User {keys[int(rows.argmin())]!r} has no profile"
        if rows.min() < 0
        else f"There are {len(theirs):,} profiles for {len(keys):,} users"
    )
    raise InputError(
        f"{odd}. Profiles are matched by their index or their column {KEY!r}: reindex them to the graph's users."
    )


def _by_position(profiles: Any, n_users: int) -> Columns:
    columns, count = ({}, n_users) if profiles is None else raw_columns(profiles)
    if count != n_users:
        raise InputError(f"There are {count:,} profiles for {n_users:,} users. Give one row for each user.")
    return columns


def refuse_misspelt(profiles: Any, columns: Columns, seen: Collection[str]) -> None:
    """A column that training never saw is passed over, unless it looks like a slip for one that it did."""
    is_dicts = isinstance(profiles, list | tuple) and all(isinstance(profile, Mapping) for profile in profiles)
    by_lower_case = {name.lower(): name for name in seen}
    for names in {frozenset(map(str, profile)) for profile in profiles} if is_dicts else [frozenset(columns)]:
        if names and names.isdisjoint(seen):
            raise InputError(f"A profile has no column that fit saw, but {min(names)!r}. {suggest(min(names), seen)}")
        for name in sorted(names - {*seen, KEY}):
            swapped = [known for known in by_lower_case if sorted(known) == sorted(name.lower())]
            for near in swapped or get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.75):
                if (meant := by_lower_case[near]) not in names or (
                    not is_dicts and (_filled(columns[name]) > _filled(columns[meant])).any()
                ):
                    raise InputError(f"fit saw no column {name!r}. Did you mean {meant!r}? Rename it, or drop it.")


def _filled(column: Any) -> Any:
    return np.asarray(
        column.is_valid() if isinstance(column, pa.ChunkedArray) else pd.Series(column, dtype=object).notna()
    )
