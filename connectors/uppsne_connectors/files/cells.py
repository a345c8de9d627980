"""The types of text columns: keys, numbers, booleans and lists."""

from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from uppsne_connectors.files.lists import MAP, WRAPPED, members
from uppsne_core.errors import InputError

INTEGER = r"0|-?[1-9][0-9]*"
WHOLE = r"(0|-?[1-9][0-9]*)([.]0+)?"  # as pandas saves integers beside a missing value
POWER = r"-?[1-9]([.][0-9]+)?(?-i:e)[+]?(0?[0-9]|1[0-4])"  # as R saves round ones
SCIENTIFIC = r"-?(0|[1-9][0-9]*)([.][0-9]+)?(e[-+]?[0-9]{1,3})?"
FLOAT = r"-?(0|[1-9][0-9]*)([.][0-9]*)?(e[-+]?[0-9]+)?|nan"
MISSING = "null NULL n/a N/A #N/A nan NaN NAN NaT <NA> \\N #DIV/0! #VALUE! #REF! #NUM! #NAME?".split()
MISSING_NUMBER = "NA na None none Null Nan - – ? . inf -inf Inf -Inf".split()  # among words, NA may be Namibia
GROUPED = {  # by decimal mark
    ".": r"[-+]?([1-9][0-9]{0,2}([, '’][0-9]{3})+|0|[1-9][0-9]*)?([.][0-9]+)?(e[-+][0-9]+)?",
    ",": r"[-+]?([1-9][0-9]{0,2}([. '’][0-9]{3})+|0|[1-9][0-9]*)(,[0-9]+)?(e[-+][0-9]+)?",
}
CERTAIN_DATES = ["%Y/%m/%d", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y"]  # %b takes a whole month name too
LOCAL_DATE = (
    r"[0-9]{1,2}[./-]([0-9]{1,2}|[a-z]{3})[./-]([0-9]{2}|[0-9]{4})([ ,].*)?|[0-9]{4}/[0-9]{1,2}/[0-9]{1,2}( .*)?"
)


def _all_match(column: pa.Array, pattern: str) -> bool:
    return all(
        pc.all(_matches(part, pattern)).as_py() is not False for part in (column[:100], column)
    ) and column.null_count < len(column)


def _matches(column: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(column, f"^(?:{pattern})$", ignore_case=True)


def _without(column: pa.Array, spellings: list[str]) -> pa.Array:
    return pc.if_else(pc.is_in(column, pa.array(spellings)), None, column)


def _integers(column: pa.Array) -> pa.Array | None:
    with suppress(pa.ArrowInvalid):  # past 64 bits
        return column.cast(pa.int64()) if _all_match(column, INTEGER) else None
    return None


def whole_keys(column: pa.Array, path: Path) -> pa.Array:
    """Keys that are all numbers, each spelt as a plain integer. Others stay as they are."""
    if not pc.any(pc.match_substring_regex(column, "[.eE]")).as_py():
        return column
    if not _all_match(column, f"{WHOLE}|{POWER}"):
        if _all_match(column, f"{WHOLE}|[1-9]([.,][0-9]+)?e[+][0-9]+"):
            example = column.filter(pc.match_substring(column, "+"))[0].as_py()
            raise InputError(
                f"The key {example!r} in {path} has lost digits, as in a spreadsheet. Export the keys as text."
            )
        return column
    powers = pc.match_substring(column, "e").fill_null(False)
    spelt = [f"{Decimal(cell):f}" for cell in column.filter(powers).to_pylist()]
    return pc.replace_substring_regex(pc.replace_with_mask(column, powers, pa.array(spelt, column.type)), r"\.0+$", "")


def typed_keys(column: pa.Array, path: Path) -> pa.Array:
    """Integers if that loses nothing, so 007 stays text."""
    if len(column) > 1 and _all_match(column[-1:], "(grand )?totals?:?|sum") and _all_match(column[:-1], "[0-9]+"):
        raise InputError(
            f"The last key in {path} is {column[-1].as_py()!r}, so that row looks like a sum and not a user. Delete it."
        )
    numbers = _integers(whole := whole_keys(column, path))
    return whole if numbers is None else numbers


class Spelling(NamedTuple):
    """How a file writes numbers and dates."""

    decimal: str | None
    date_format: str | None
    likely_decimal: str | None = "."  # for a column in which every number reads both ways


def typed_list(name: str, lists: pa.Array, is_code: bool) -> pa.Array:
    found = lists.flatten()
    are_floats = not is_code and _all_match(found, FLOAT) and not _all_match(found, "-?[0-9]+")
    return lists.cast(pa.list_(pa.float64())) if are_floats else lists


def typed_attribute(name: str, column: pa.Array, is_code: bool, is_list: bool, spelling: Spelling) -> pa.Array:
    column = _without(column, MISSING)
    wrapped = pc.and_not(_matches(column, WRAPPED), _matches(column, MAP))
    # In some lists of words, such as [deleted], the brackets are part of the word. Most hold several, or quotes.
    several = pc.any(pc.and_(wrapped, pc.match_substring_regex(column, "[,'\"]"))).as_py()
    if is_list or pc.all(wrapped).as_py() or (several and pc.mean(wrapped.cast(pa.int8())).as_py() > 0.25):
        coded = column.dictionary_encode()
        lists = pa.array([members(name, cell) for cell in coded.dictionary.to_pylist()], pa.list_(pa.string()))
        return typed_list(name, lists.take(coded.indices), is_code)
    if _all_match(column, "true|false"):
        return pc.equal(pc.utf8_lower(column), "true")
    if is_code:
        return column
    if (numbers := typed_numbers(name, column, spelling)) is not None:
        return numbers
    if (dates := _typed_dates(name, _without(column, MISSING_NUMBER), spelling.date_format)) is not None:
        return dates
    # A stray word must not turn a column of 1,5 and 2,5 into text.
    numeric = pc.if_else(pc.match_substring_regex(column, "^[-+]?[0-9][0-9., ]*$"), column, None)
    if 2 * len(numeric.drop_null()) > len(column.drop_null()) and (numbers := typed_numbers(name, numeric, spelling)):
        return pc.coalesce(numbers.cast(pa.string()), column)
    return column


def _typed_dates(name: str, column: pa.Array, date_format: str | None) -> pa.Array | None:
    """ISO dates need no reading here, since the encoder knows them."""
    for form in filter(None, [date_format, *CERTAIN_DATES]):
        dates = pc.strptime(column, form, "s", error_is_null=True)
        if dates.null_count == column.null_count < len(column) and (
            form == date_format or _all_match(column, ".*[0-9]{4}.*")
        ):
            return dates.cast(pa.date32())
    if _all_match(column, LOCAL_DATE):
        raise InputError(
            f"Column {name!r} holds dates such as {column.drop_null()[0].as_py()!r}, whose form is not certain. "
            f"Give it with --date-format, such as %d/%m/%Y, or pass --category {name}."
        )
    return None


def typed_numbers(name: str, column: pa.Array, spelling: Spelling) -> pa.Array | None:
    """The column as numbers, or None if it holds anything else."""
    column, decimal = _without(column, MISSING + MISSING_NUMBER), spelling.decimal
    column = pc.replace_substring_regex(
        column, r"^(?:\(([0-9][0-9.,]*)\)|([0-9][0-9.,]*)-)$", r"-\1\2"
    )  # as accountants write
    if (integers := _integers(column)) is not None:
        return integers
    if _all_match(column, "-?[0-9]+"):  # too long for an integer, or with leading zeros
        return None
    if decimal != "," and _all_match(column, SCIENTIFIC) and (decimal or not _all_match(column, GROUPED[","])):
        return column.cast(pa.float64())
    plain = pc.replace_substring(pc.utf8_normalize(column, "NFKC"), "−", "-")
    marks = [
        mark
        for mark in decimal or GROUPED
        if _all_match(plain, f"{GROUPED[mark]}") and not _all_match(plain, "[-+]|e.*")
    ]
    marked = plain.filter(pc.match_substring_regex(plain, "[.,]"))
    if len(marks) == 2 and len(marked) and (len(marked) < len(plain.drop_null()) or not spelling.likely_decimal):
        raise InputError(
            f"In column {name!r}, {marked[0].as_py()!r} may hold a decimal mark or a thousands mark. "
            "Name the decimal mark with --decimal . or --decimal ,"
        )
    if not marks:
        return None
    digits = pc.replace_substring_regex(plain, f"[^-+0-9eE{marks[0]}]", "")
    try:
        return pc.replace_substring(digits, marks[0], ".").cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def typed_weights(name: str, column: pa.Array, spelling: Spelling) -> pa.Array | None:
    """Infinity, which an attribute would take for missing, stays."""
    infinite = _matches(column, "[-+]?inf(inity)?")
    if pc.any(infinite).as_py():
        return pc.if_else(infinite, float("inf"), None)
    if _without(column, MISSING + MISSING_NUMBER).null_count == len(column):
        return pa.nulls(len(column), pa.float32())
    return typed_numbers(name, column, spelling)


def first_word(column: pa.Array) -> str | None:
    """The first cell that is no number."""
    column = _without(column, MISSING + MISSING_NUMBER)
    words = column.filter(pc.invert(_matches(column, f"{SCIENTIFIC}|{GROUPED['.']}|{GROUPED[',']}")))
    return str(words[0].as_py()) if len(words) else None
