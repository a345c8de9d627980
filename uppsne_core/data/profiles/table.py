"""Profiles as a long table with one row for each value, which holds any mixture of types."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date
from itertools import chain
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from uppsne_core.data.profiles.values import Kind, Token, UnusableValue, is_float_list, tokens, word_tokens
from uppsne_core.errors import InputError

SCHEMA = pa.schema(
    [
        ("user", pa.int32()),
        ("attribute", pa.dictionary(pa.int32(), pa.string())),
        ("kind", pa.int8()),
        ("text", pa.string()),
        ("number", pa.float64()),
    ]
)


class Reading(NamedTuple):
    """The attributes that the settings single out."""

    categories: Collection[str] = ()  # whose numbers are codes
    text: Collection[str] = ()  # whose words count


PLAIN = Reading()


def value_table(columns: Mapping[str, Sequence[Any]], reading: Reading = PLAIN, first_user: int = 0) -> pa.Table:
    """Spell out raw attribute columns, whose rows are the users from `first_user` on."""
    names, parts = pa.array(list(columns), pa.string()), [SCHEMA.empty_table()]
    for code, (name, column) in enumerate(columns.items()):
        try:
            spelt = _spell_column(name, column, first_user, name in reading.categories, name in reading.text)
        except UnusableValue as error:
            raise InputError(
                f"Attribute {name!r} holds a value of type {error}, which cannot be used. "
                "Leave the attribute out, or store it as text, numbers, dates, points or lists of those."
            ) from None
        for users, *rest in spelt:
            attribute = pa.DictionaryArray.from_arrays(np.full(len(users), code, np.int32), names)
            parts.append(pa.table([users, attribute, *rest], schema=SCHEMA))
    return pa.concat_tables(parts)


def _spell_column(name: str, column: Any, first_user: int, is_code: bool, is_text: bool) -> list[list[Any]]:
    """A column of one plain type, or of lists of one, has each distinct value spelt only once."""
    if (array := _uniform(column)) is None:
        return _spell(enumerate(python_values(name, column), first_user), is_code, is_text)
    is_list, owners = pa.types.is_nested(array.type), np.arange(len(array))
    if is_list:
        array, owners = pc.list_flatten(array), np.repeat(owners, pc.list_value_length(array).fill_null(0))
    coded = array.dictionary_encode(null_encoding="encode")
    ((places, *fields),) = _spell(enumerate(python_values(name, coded.dictionary)), is_code or is_list, is_text)
    distinct = {token: number for number, token in enumerate(dict.fromkeys(zip(*fields, strict=True)))}
    numbers = np.array([distinct[token] for token in zip(*fields, strict=True)], np.int64)
    bounds = np.searchsorted(places, np.arange(len(coded.dictionary) + 1)).astype(np.int32)
    lists = pa.ListArray.from_arrays(bounds, numbers).take(coded.indices)
    users, numbers = owners.repeat(np.diff(lists.offsets)), lists.flatten().to_numpy()
    if is_list:
        first = np.sort(np.unique(users * len(distinct) + numbers, return_index=True)[1])
        users, numbers = users[first], numbers[first]
    parts = (
        pa.array([token[part] for token in distinct], kind).take(numbers) for part, kind in enumerate(SCHEMA.types[2:])
    )
    return [[(users + first_user).astype(np.int32), *parts]]


def _uniform(column: Any) -> pa.Array | None:
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        kinds = set(map(type, column)) - {type(None)}
        if kinds == {list}:
            kinds = set(map(type, chain.from_iterable(filter(None, column))))
        if len(kinds) != 1 or not kinds <= {str, int, float, bool, date}:
            return None
        try:
            column = pa.array(column)
        except (OverflowError, UnicodeError, pa.ArrowException):
            return None
    is_list = pa.types.is_list(column.type) or pa.types.is_large_list(column.type)
    kind = column.type.value_type if is_list else column.type
    plain = pa.types.is_integer(kind) or kind in (pa.string(), pa.large_string(), pa.bool_(), pa.date32())
    if plain or (kind == pa.float64() and not is_list):
        return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return None


def python_values(name: str, column: Any) -> Any:
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    if pa.types.is_map(column.type):
        return column.to_pylist(maps_as_pydicts="lossy")
    try:
        return column.to_pylist()
    except (OverflowError, ValueError):
        raise InputError(
            f"Attribute {name!r} holds a date outside the years 1 to 9999. Clear it, or leave it out."
        ) from None


def arrow_columns(table: pa.Table) -> dict[str, Any]:
    return dict(zip(table.column_names, table.columns, strict=True))


def _spell(values: Iterable[tuple[int, Any]], is_code: bool, is_text: bool) -> list[list[Any]]:
    """The users, kinds, texts and numbers: first of the tokens, and then of the lists of floats."""
    users: list[int] = []
    found: list[Token] = []
    floats = {}
    for user, value in values:
        if value is None:
            continue
        if not (is_code or is_text) and is_float_list(value):
            floats[user] = value
        else:
            spelt = word_tokens(value) if is_text else tokens(value, is_code)
            found += spelt
            users += [user] * len(spelt)
    parts: list[list[Any]] = [[users, *([token[part] for token in found] for part in range(3))]]
    if floats:
        owners = np.repeat(np.array(list(floats), np.int32), list(map(len, floats.values())))
        kinds, numbers = np.full(len(owners), Kind.VECTOR, np.int8), np.concatenate(list(floats.values()), dtype=float)
        parts.append([owners, kinds, pa.nulls(len(owners), pa.string()), numbers])
    return parts


def raw_columns(profiles: Any) -> tuple[dict[str, Sequence[Any]], int]:
    """The attribute columns and the number of users, from any form that `UPPSNE.fit` takes."""
    if isinstance(profiles, pa.Table):
        return arrow_columns(profiles), profiles.num_rows
    if sp.issparse(profiles):
        matrix = sp.csr_array(cast(Any, profiles) != 0)
        return {"columns": np.split(matrix.indices, matrix.indptr[1:-1])[: matrix.shape[0]]}, matrix.shape[0]
    try:
        frame = profiles if isinstance(profiles, pd.DataFrame) else pd.DataFrame(profiles, dtype=object)
    except ValueError as error:
        raise InputError(f"Profiles must be a DataFrame or a list of dicts, one for each user ({error}).") from None
    if frame.columns.has_duplicates:
        raise InputError(f"Attribute {frame.columns[frame.columns.duplicated()][0]!r} appears twice. Rename one.")
    return {str(name): column.tolist() for name, column in frame.items()}, len(frame)
