"""Profiles as a long table with one row for each value, which holds any mixture of types."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from uppsne_core.data.profiles.values import Token, UnusableValue, tokens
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


def value_table(
    columns: Mapping[str, Sequence[Any]], categories: Collection[str] = (), first_user: int = 0
) -> pa.Table:
    """Spell out raw attribute columns, whose rows are the users from `first_user` on."""
    users: list[int] = []
    found: list[Token] = []
    counts = []
    for name, column in columns.items():
        before, categorical = len(found), name in categories
        try:
            for user, value in enumerate(column, first_user):
                if value is not None:
                    spelt = tokens(value, categorical)
                    found += spelt
                    users += [user] * len(spelt)
        except UnusableValue as error:
            raise InputError(
                f"Attribute {name!r} holds a value of type {error}, which cannot be used. "
                "Leave the attribute out, or store it as text, numbers, dates or lists of those."
            ) from None
        counts.append(len(found) - before)
    codes = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    attributes = pa.DictionaryArray.from_arrays(codes, pa.array(list(columns), pa.string()))
    return pa.table([users, attributes, *([token[part] for token in found] for part in range(3))], schema=SCHEMA)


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
