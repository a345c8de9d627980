"""Where a text file's data begins, how its fields are set apart, and what its columns are called."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from uppsne_core.errors import InputError, suggest

DELIMITERS = ",;\t| "
COMMENTS = ("#", "%")
# neo4j-admin's headers, such as `born:int`, `tags:string[]` and `:START_ID(User)`.
TYPED = re.compile(
    r"(?P<name>.*?):(?P<type>id|start_id|end_id|label|type|ignore|int|long|float|double|boolean|byte|short|char|string"
    r"|point|date|localtime|time|localdatetime|datetime|duration)(?P<list>\[\])?(\(.*\))?(\{.*\})?",
    re.IGNORECASE,
)
ROLES = {"id": "id", "source": "start_id", "target": "end_id"}  # which stand in for the default names
LDBC_ENDS = re.compile(r"(\w+)\.id,\1\.id|(\w+)1id,\2[2]id")
NETWORKX_DATA = re.compile(r"\{('.*)?\}\s*$")
SECOND = "\0target"  # the name of the second of two columns that share theirs


class Layout(NamedTuple):
    delimiter: str
    header: list[str]  # with "" for a column that has no name
    skip: int  # lines before the data
    form: Literal["table", "edge list", "networkx", "adjacency list"] = "table"
    types: tuple[str, ...] = ()  # neo4j-admin's for each column, with "[]" for a list
    spelt: tuple[str, ...] = ()  # the header as the file has it


def bare(name: str) -> str:
    """A column's name without neo4j-admin's type."""
    return typed["name"] or f":{typed['type'].upper()}" if (typed := TYPED.fullmatch(name)) else name


def find_layout(path: Path, head: list[str], required: Sequence[str]) -> Layout:
    """Two `required` columns are the ends of edges, which need no header."""
    if head and head[0].lower().startswith("%%matrixmarket"):
        raise InputError(
            f"{path} is a MatrixMarket file, whose ends are 1-based rows of a matrix and not keys. Write the edges "
            "as `source,target` keys, or give `scipy.io.mmread` of it to UPPSNE.fit."
        )
    layout = _header(head, required) or (_edge_list(path, head, required) if len(required) == 2 else None)
    if layout is None:
        raise _no_header(path, head, required)
    if repeated := [name for name in layout.header if name and layout.header.count(name) > 1]:
        raise InputError(f"{path} has two columns named {repeated[0]!r}. Rename one.")
    if {"_id", "_labels", "_start", "_end"} <= set(layout.spelt):
        raise InputError(
            f"{path} mixes nodes and relationships, as apoc.export.csv.all writes them. Export the users and the "
            "friendships apart with apoc.export.csv.query, or read the database itself with `uppsne init`."
        )
    return layout


def missing_column(path: Path, name: str, found: Sequence[str]) -> InputError:
    return InputError(f"{path} has no column {name!r}. {suggest(name, found)} The --…-column options name the columns.")


def _cells(line: str, delimiter: str) -> list[str]:
    return [
        cell.strip() for cell in next(csv.reader([line.strip("\r\n")], delimiter=delimiter, skipinitialspace=True), [])
    ]


def _header(head: list[str], required: Sequence[str]) -> Layout | None:
    """The first line that names the required columns. Whatever stands above it is a title."""
    for number, line in enumerate(head):
        is_comment = line.startswith(COMMENTS)
        for delimiter in DELIMITERS:
            cells = _cells(line.lstrip("#% ") if is_comment and line[1:2] not in DELIMITERS[:-1] else line, delimiter)
            typed = [TYPED.fullmatch(cell) for cell in cells]
            types = tuple((match["type"] + (match["list"] or "")).lower() if match else "" for match in typed)
            if (places := _places(cells, types, required)) is None:
                continue
            if delimiter == " " or is_comment:  # only a header if the rows agree; otherwise it is prose
                below = next((row for row in head[number + 1 :] if row.strip() and not row.startswith(COMMENTS)), "")
                if len(_cells(below, delimiter)) != len(cells):
                    continue
            names = [
                f"\0{place}" if kind == "ignore" else bare(cell)
                for place, (cell, kind) in enumerate(zip(cells, types, strict=True))
            ]
            for place, name in zip(places, _distinct(required), strict=True):
                names[place] = name
            return Layout(delimiter, names, number + 1, "table", types, tuple(cells))
    return None


def _distinct(required: Sequence[str]) -> list[str]:
    return [required[0], SECOND] if len(set(required)) < len(required) else list(required)


def _places(cells: list[str], types: tuple[str, ...], required: Sequence[str]) -> list[int] | None:
    lowered, places = [cell.lower() for cell in cells], list[int]()
    if list(required) == ["source", "target"] and "source" not in lowered:
        pairs = (place for place in range(len(cells)) if LDBC_ENDS.fullmatch(",".join(lowered[place : place + 2])))
        if (first := next(pairs, None)) is not None:
            return [first, first + 1]
    for name in required:
        ways = [(name, cells), (name.lower(), lowered), (name.lower(), [bare(cell).lower() for cell in cells])]
        ways.append((ROLES.get(name, "-"), list(types)))
        found = (place for wanted, among in ways for place, cell in enumerate(among) if cell == wanted)
        if (place := next((place for place in found if place not in places), None)) is None:
            return None
        places.append(place)
    return places


def _edge_list(path: Path, head: list[str], required: Sequence[str]) -> Layout | None:
    """Comments, then two keys on each line. Keys that are words could be a header, so they need a hint."""
    lines, ends = (
        [line for line in head if line.strip() and not line.lstrip().startswith(COMMENTS)],
        _distinct(required),
    )
    if not lines:
        return None
    if ".adjlist" in path.suffixes or any(line.startswith("# GMT ") for line in head[:3]):  # as networkx begins one
        return Layout(" ", ends, 0, "adjacency list")
    plain = [NETWORKX_DATA.sub("{}", line) for line in lines]
    delimiter = next(
        (mark for mark in "\t,;|" if all(mark in line for line in plain[: 1 if mark != "\t" else None])), " "
    )
    cells = plain[0].split() if delimiter == " " else _cells(plain[0], delimiter)
    while cells and not cells[-1]:
        cells.pop()
    if cells[2:] == ["{}"]:
        named = dict.fromkeys(["weight", *(name for line in lines for name in re.findall(r"[{ ]'([^']+)': ", line))])
        return Layout(delimiter, [*ends, *named], 0, "networkx")
    is_list = delimiter in " \t" and (head[0].startswith(COMMENTS) or not {".csv", ".tsv"} & set(path.suffixes))
    if len(cells) < 2 or not (is_list or all(re.fullmatch(r"-?[0-9]+(\.0+|e\+[0-9]+)?", cell) for cell in cells[:2])):
        return None
    return Layout(delimiter, [*ends, *(str(place) for place in range(3, len(cells) + 1))], 0, "edge list")


def _no_header(path: Path, head: list[str], required: Sequence[str]) -> InputError:
    names = " and ".join(map(repr, required))
    if not any(line.strip() for line in head):
        return InputError(f"{path} is empty. It needs a header line with {names}.")
    cells = max((_cells(line, delimiter) for line in head[:10] for delimiter in DELIMITERS[:-1]), key=len)
    if len(set(required)) < len(required) and required[0] in cells:
        return InputError(f"{path} has only one column {required[0]!r}. Name another for the other end.")
    missing = missing_column(path, next((name for name in required if name not in cells), required[0]), cells)
    return InputError(f"{missing} If those are values, the file has no header line: add one with {names}.")
