"""Profiles as a long table with one row for each value, which holds any mixture of types."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
import pyarrow as pa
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
            spelt = _spell(enumerate(column, first_user), name in reading.categories, name in reading.text)
        except UnusableValue as error:
            raise InputError(
                f"Attribute {name!r} holds a value of type {error}, which cannot be used. "
                "Leave the attribute out, or store it as text, numbers, dates, points or lists of those."
            ) from None
        for users, *rest in spelt:
            attribute = pa.DictionaryArray.from_arrays(np.full(len(users), code, np.int32), names)
            parts.append(pa.table([users, attribute, *rest], schema=SCHEMA))
    return pa.concat_tables(parts)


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
        return profiles.to_pydict(), profiles.num_rows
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
