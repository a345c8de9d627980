"""One spelling for each raw value.

The sign-up query in `uppsne_connectors.neo4j.signup` applies the same rules in Cypher, and saved models depend on them.
"""

import datetime as dt
import math
import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from enum import IntEnum
from functools import lru_cache
from itertools import repeat
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from uppsne_core.data.profiles.places import squares
from uppsne_core.data.profiles.words import words

NUMBER = r"-?(0|[1-9][0-9]{0,29})([.][0-9]+)?(e[+-][0-9]{1,3})?"  # "007" is a code, not a number
DATE = r"[1-9][0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])([t ][0-9]{2}:.*)?"
SPACES = "\t\n\r"
INVISIBLE = "\u200b\ufeff"
LONGEST_TEXT = 200  # characters; Neo4j's index keys are limited in size, and longer text is prose
LARGEST_EXACT = 2**53

LISTS = list, tuple, set, frozenset, np.ndarray

_is_number, _is_date = re.compile(NUMBER).fullmatch, re.compile(DATE).fullmatch
_BLANKS = str.maketrans(SPACES, " " * len(SPACES), INVISIBLE)
_EPOCH = dt.date(1970, 1, 1).toordinal()


class Kind(IntEnum):
    CATEGORY = 0
    NUMBER = 1
    DATE = 2
    WORD = 3
    PLACE = 4
    VECTOR = 5  # a member of a list of floats


Token = tuple[Kind, str | None, float | None]  # a category, a word or a square has text; the rest, a number


class UnusableValue(Exception):
    """The argument is the name of the value's type."""


def tokens(value: Any, categorical: bool = False) -> list[Token]:
    """What a raw value says about a user. Members of a list are always categories."""
    if isinstance(value, str):
        token = _text_token(value, categorical)
    elif type(value) in LISTS:
        with suppress(TypeError):  # most lists hold only text, and this is several times faster
            return list(filter(None, dict.fromkeys(map(_text_token, value, repeat(True)))))
        return list(dict.fromkeys(token for member in value for token in tokens(member, categorical=True)))
    elif isinstance(value, tuple | dict) and (held := squares(value)) is not None:
        return [(Kind.PLACE, square, None) for square in held]
    else:
        token = _token(value, categorical)
    return [token] if token else []


def word_tokens(value: Any) -> list[Token]:
    """The same for an attribute whose words count."""
    if type(value) in LISTS:
        return list(dict.fromkeys(token for member in value for token in word_tokens(member)))
    return [(Kind.WORD, word, None) for word in words(value)] if isinstance(value, str) else tokens(value, True)


def is_float_list(value: Any) -> bool:
    """Whether a value may be a vector. The encoder decides, as it sees the whole attribute."""
    if type(value) not in (list, tuple, np.ndarray) or len(value) < 2 or isinstance(value[0], str):
        return False
    types = set(map(type, value))
    return types <= {float, np.float64, np.float32, np.float16, int} and types != {int}


def normal_text(text: str) -> str:
    words = unicodedata.normalize("NFKC", text).lower().translate(_BLANKS).split(" ")
    return " ".join(word for word in words if word)


@lru_cache(maxsize=1 << 16)
def _text_token(raw: str, categorical: bool) -> Token | None:
    text = normal_text(raw)
    if text in ("", "nan") or len(text) > LONGEST_TEXT:
        return None
    if match := _is_number(text):
        return _token(float(text) if match[2] or match[3] else int(text), categorical)
    if _is_date(text):  # 30 February counts as a day in March, so that no text can fail a Cypher query
        return _day_token(dt.date(int(text[:4]), int(text[5:7]), 1).toordinal() + int(text[8:10]) - 1, categorical)
    return Kind.CATEGORY, text, None


def _token(value: Any, categorical: bool) -> Token | None:
    if isinstance(value, bool | np.bool_):
        return Kind.CATEGORY, "true" if value else "false", None
    if isinstance(value, np.timedelta64):
        return _token(pd.Timedelta(value), categorical)
    if isinstance(value, int | np.integer):
        return (Kind.CATEGORY, str(value), None) if categorical else (Kind.NUMBER, None, float(value))
    if isinstance(value, float | np.floating | Decimal):
        number = float(value) + 0.0  # so that -0.0 is 0.0
        if not math.isfinite(number):
            return None
        if not categorical:
            return Kind.NUMBER, None, number
        return (
            Kind.CATEGORY,
            str(int(number)) if number.is_integer() and abs(number) < LARGEST_EXACT else repr(number),
            None,
        )
    if value is None or value is pd.NaT or value is pd.NA:
        return None
    if isinstance(value, np.datetime64):
        return _token(pd.Timestamp(value), categorical)
    if isinstance(value, dt.date):
        return _day_token(value.toordinal(), categorical)
    if isinstance(value, dt.time):
        return _token(3600 * value.hour + 60 * value.minute + value.second, categorical)
    if isinstance(value, dt.timedelta):
        return _token(value // dt.timedelta(seconds=1), categorical)
    if isinstance(value, UUID):
        return Kind.CATEGORY, str(value), None
    raise UnusableValue(type(value).__name__)


def _day_token(ordinal: int, categorical: bool) -> Token:
    if categorical:
        return Kind.CATEGORY, dt.date.fromordinal(ordinal).isoformat(), None
    return Kind.DATE, None, float(ordinal - _EPOCH)


def describe_day(days: float) -> str:
    return dt.date.fromordinal(int(days) + _EPOCH).isoformat()
