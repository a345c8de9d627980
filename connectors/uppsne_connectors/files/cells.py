"""The types of text columns: keys, numbers, booleans and lists."""

import json
import re
from ast import literal_eval

import pyarrow as pa
import pyarrow.compute as pc

from uppsne_core.data.profiles.values import NUMBER
from uppsne_core.errors import InputError

INTEGER = r"0|-?[1-9][0-9]{0,17}"
FLOAT = r"-?(0|[1-9][0-9]*)([.][0-9]*)?(e[-+]?[0-9]+)?|nan"
MISSING = ["null", "n/a", "#n/a", "nan", "<na>", "\\n", "#div/0!", "#value!", "#ref!", "#num!", "#name?"]
MISSING_NUMBER = ["na", "none", "-", "–", "?", ".", "inf", "-inf"]  # among words, these may be answers: NA is Namibia
GROUPED = {  # by decimal mark
    ".": r"[-+]?([1-9][0-9]{0,2}([, '’][0-9]{3})+|0|[1-9][0-9]*)?([.][0-9]+)?(e[-+][0-9]+)?",
    ",": r"[-+]?([1-9][0-9]{0,2}([. '’][0-9]{3})+|0|[1-9][0-9]*)(,[0-9]+)?(e[-+][0-9]+)?",
}
CERTAIN_DATES = ["%Y/%m/%d", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y"]  # %b takes a whole month name too
LOCAL_DATE = (
    r"[0-9]{1,2}[./-]([0-9]{1,2}|[a-z]{3})[./-]([0-9]{2}|[0-9]{4})([ ,].*)?|[0-9]{4}/[0-9]{1,2}/[0-9]{1,2}( .*)?"
)
LIST_MEMBER = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^,;\s][^,;]*""")


def _all_match(column: pa.Array, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(column, f"^(?:{pattern})$", ignore_case=True)).as_py())


def _without(column: pa.Array, spellings: list[str]) -> pa.Array:
    return pc.if_else(pc.is_in(pc.utf8_lower(column), pa.array(spellings)), None, column)


def typed_keys(column: pa.Array) -> pa.Array:
    """Integers if that loses nothing, so 007 stays text."""
    if len(column) > 1 and _all_match(column[-1:], "(grand )?totals?:?|sum") and _all_match(column[:-1], "[0-9]+"):
        raise InputError(
            f"The last row's key is {column[-1].as_py()!r}, so it looks like a sum and not a user. Delete it."
        )
    return column.cast(pa.int64()) if _all_match(column, INTEGER) else column


def typed_attribute(
    name: str, column: pa.Array, is_code: bool, is_list: bool, decimal: str | None, date_format: str | None
) -> pa.Array:
    column = _without(column, MISSING)
    if is_list or _all_match(column, r"(?s:\[.*\])"):
        lists = pa.array([cell and _members(cell) for cell in column.to_pylist()], pa.list_(pa.string()))
        members = lists.flatten()
        are_floats = not is_code and _all_match(members, FLOAT) and not _all_match(members, "-?[0-9]+")
        return lists.cast(pa.list_(pa.float64())) if are_floats else lists
    if _all_match(column, "true|false"):
        return pc.equal(pc.utf8_lower(column), "true")
    if is_code:
        return column
    if (numbers := typed_numbers(name, column, decimal)) is not None:
        return numbers
    if (dates := _typed_dates(name, _without(column, MISSING_NUMBER), date_format)) is not None:
        return dates
    # A stray word must not turn a column of 1,5 and 2,5 into text.
    numeric = pc.if_else(pc.match_substring_regex(column, "^[-+]?[0-9][0-9., ]*$"), column, None)
    if 2 * len(numeric.drop_null()) > len(column.drop_null()) and (numbers := typed_numbers(name, numeric, decimal)):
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


def typed_numbers(name: str, column: pa.Array, decimal: str | None) -> pa.Array | None:
    """The column as numbers, or None if it holds anything else."""
    column = _without(column, MISSING + MISSING_NUMBER)
    column = pc.replace_substring_regex(
        column, r"^(?:\(([0-9][0-9.,]*)\)|([0-9][0-9.,]*)-)$", r"-\1\2"
    )  # as accountants write
    if _all_match(column, INTEGER):
        return column.cast(pa.int64())
    if _all_match(column, "-?[0-9]+"):  # too long for an integer, or with leading zeros
        return None
    if decimal != "," and _all_match(column, NUMBER) and (decimal or not _all_match(column, GROUPED[","])):
        return column.cast(pa.float64())
    plain = pc.replace_substring(pc.utf8_normalize(column, "NFKC"), "−", "-")
    marks = [
        mark
        for mark in decimal or GROUPED
        if _all_match(plain, f"{GROUPED[mark]}") and not _all_match(plain, "[-+]|e.*")
    ]
    marked = plain.filter(pc.match_substring_regex(plain, "[.,]"))
    # With a mark in every number, both readings give the same order.
    if len(marks) == 2 and 0 < len(marked) < len(plain.drop_null()):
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


def _members(cell: str) -> list[str]:
    """The members of a list written by JSON, Python or numpy, or by hand with commas, semicolons or bars."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return [member.strip() for member in re.split("[,;|]", cell) if member.strip()]
    if re.fullmatch(r"[-+.e0-9\s]*", cell[1:-1]):
        return [member.removesuffix(".") for member in cell[1:-1].split()]
    members = [member.strip() for member in LIST_MEMBER.findall(cell[1:-1])]
    return [_unquoted(member) for member in members if member not in ("null", "None")]


def _unquoted(member: str) -> str:
    if member[0] not in "'\"":
        return member
    try:
        return str(json.loads(member) if member[0] == '"' else literal_eval(member))
    except (ValueError, SyntaxError):
        return member.strip("'\"")
