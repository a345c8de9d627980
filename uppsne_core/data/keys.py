"""User keys: integers or strings, in one order that no row order can affect."""

from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from uppsne_core.arrays import Hashes, Ints
from uppsne_core.errors import InputError


def as_keys(values: Any, what: str) -> pa.Array:
    """An int64 or large_string array. Whole floats count as integers, as pandas saves them beside a missing value.

    Integers past 64 bits with a sign become text, and so do UUIDs.
    """
    try:
        keys = values if isinstance(values, pa.Array) else pa.array(values)
        keys = keys.dictionary_decode() if pa.types.is_dictionary(keys.type) else getattr(keys, "storage", keys)
        if keys.type == pa.binary(16):
            return pa.array([key and str(UUID(bytes=key)) for key in keys.to_pylist()], pa.large_string())
        if pa.types.is_floating(keys.type):
            keys = pc.if_else(pc.is_nan(keys), None, keys)
            if (pc.max(pc.abs(keys)).as_py() or 0) >= 2 ** (np.finfo(keys.type.to_pandas_dtype()).nmant + 1):
                raise InputError(
                    f"{what} are floats, too large to hold all their digits. Save them as integers or text."
                )
            return keys.cast(pa.int64())
        if pa.types.is_integer(keys.type) or pa.types.is_decimal(keys.type):
            is_wide = not -(2**63) <= (pc.max(keys).as_py() or 0) < 2**63
            return keys.cast(pa.large_string() if is_wide else pa.int64())
        if keys.type in (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.null()):
            return keys.cast(pa.large_string())
        found = f"are of type {keys.type}"
    except (pa.ArrowException, OverflowError) as error:
        found = f"are not ({error})"
    raise InputError(f"{what} must be all integers or all strings, but they {found}. Correct them, or use another key.")


def check_unique(keys: pa.Array) -> None:
    if keys.null_count:
        raise InputError(f"{keys.null_count:,} users have no key. Give each one a key, or remove them.")
    ordered = keys.sort()
    if repeated := pc.unique(ordered[1:].filter(pc.equal(ordered[1:], ordered[:-1])))[:3].to_pylist():
        examples = ", ".join(map(repr, repeated))
        raise InputError(f"Keys must be unique, but some repeat, such as {examples}. Merge or remove the duplicates.")


def rows_of(wanted: Any, keys: pa.Array) -> Ints:
    """Each wanted key's row in `keys`, or -1. Where only one side is text, 7 matches "7" but not "007"."""
    if wanted.type != keys.type:
        wanted, keys = wanted.cast(pa.large_string()), keys.cast(pa.large_string())
    if pa.types.is_integer(keys.type) and len(keys) and not (wanted.null_count or keys.null_count):
        low, high = (end.as_py() for end in pc.min_max(keys).values())
        if high - low < 2 * len(keys):  # such keys are their own hash
            table, numbers = np.full(high - low + 2, -1, np.int32), np.asarray(wanted)
            table[np.asarray(keys) - low] = np.arange(len(keys), dtype=np.int32)
            return table[np.where((low <= numbers) & (numbers <= high), numbers - low, -1)]
    rows: Ints = np.asarray(pc.index_in(wanted, keys).fill_null(-1))
    return rows


def plain_keys(keys: pa.Array) -> pa.Array:
    """With strings in the type that all readers of Parquet know."""
    return keys if pa.types.is_integer(keys.type) else pa.concat_arrays([keys]).cast(pa.string())


def key_hashes(keys: pa.Array) -> Hashes:
    return pd.util.hash_array(keys.to_numpy(zero_copy_only=False), categorize=False)


def keys_to_arrays(keys: pa.Array) -> dict[str, Ints]:
    """Integers as they are. Strings as their UTF-8 bytes, with a 64-bit offset for each."""
    if pa.types.is_integer(keys.type):
        return {"keys": keys.to_numpy()}
    keys = keys.cast(pa.large_string())
    _, offsets, text = keys.buffers()
    bounds = np.frombuffer(offsets, np.int64)[keys.offset : keys.offset + len(keys) + 1]
    return {"keys": np.frombuffer(text, np.uint8), "key_offsets": bounds}


def keys_from_arrays(keys: Ints, offsets: Ints | None) -> pa.Array:
    if offsets is None:
        return pa.array(keys)
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(keys))
