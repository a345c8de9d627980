"""CSV, TSV and edge lists as people save them, read as text. Nothing is skipped in silence."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

import fsspec
import pyarrow as pa

from uppsne_core.errors import InputError, suggest

DELIMITERS = ",;\t| "
HEAD_LINES = 100  # the header must be among these
BATCH = 200_000
COMMENTS = ("#", "%")


class Layout(NamedTuple):
    delimiter: str
    header: list[str]
    skip: int  # lines before the data
    is_edge_list: bool = False


def read_delimited(
    path: Path, required: Sequence[str], encoding: str | None, edges: bool = False
) -> Iterator[pa.Table]:
    """Batches of trimmed text, with null for an empty cell. The `required` columns get exactly those names."""
    csv.field_size_limit(1 << 24)
    with _opened(path, encoding) as file:
        head = list(islice(file, HEAD_LINES))
        layout = _find_header(head, required) or (_edge_list(path, head, required) if edges else None)
        if layout is None:
            raise _no_header(path, head, required)
        if repeated := [name for name in layout.header if name and layout.header.count(name) > 1]:
            raise InputError(f"{path} has two columns named {repeated[0]!r}. Rename one.")
        rows = _rows(path, chain(head[layout.skip :], file), layout)
        while True:
            batch = list(islice(rows, BATCH))
            named = {name: place for place, name in enumerate(layout.header) if name}
            yield pa.table(
                {name: pa.array([row[place] or None for row in batch], pa.string()) for name, place in named.items()}
            )
            if len(batch) < BATCH:
                return


@contextmanager
def _opened(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    codec = "utf-8-sig" if (encoding or "utf-8").lower() in ("utf-8", "utf8") else encoding
    try:
        compression = fsspec.utils.infer_compression(path.name)
        with fsspec.filesystem("file").open(
            str(path), "rt", compression=compression, encoding=codec, newline=""
        ) as file:
            yield file
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding or 'UTF-8'} text ({error}). "
            "Name its encoding with --encoding, such as cp1252 or utf-16."
        ) from None
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from None


def _cells(line: str, delimiter: str) -> list[str]:
    return [
        cell.strip() for cell in next(csv.reader([line.strip("\r\n")], delimiter=delimiter, skipinitialspace=True), [])
    ]


def _find_header(head: list[str], required: Sequence[str]) -> Layout | None:
    """The first line that names the required columns. Whatever stands above it is a title."""
    for number, line in enumerate(head):
        is_comment = line.startswith(COMMENTS)
        for delimiter in DELIMITERS:
            cells = _cells(line.lstrip("#% ") if is_comment and line[1:2] not in DELIMITERS[:-1] else line, delimiter)
            lowered = [cell.lower() for cell in cells]
            if not all(name.lower() in lowered for name in required):
                continue
            if delimiter == " " or is_comment:  # only a header if the rows agree; otherwise it is prose
                below = next((row for row in head[number + 1 :] if row.strip() and not row.startswith(COMMENTS)), "")
                if len(_cells(below, delimiter)) != len(cells):
                    continue
            for name in required:
                cells[cells.index(name) if name in cells else lowered.index(name.lower())] = name
            return Layout(delimiter, cells, number + 1)
    return None


def _edge_list(path: Path, head: list[str], required: Sequence[str]) -> Layout | None:
    """SNAP's form: comments, then two keys on each line. Keys that are words could be a header, so they need a hint."""
    first = next((line for line in head if line.strip() and not line.lstrip().startswith(COMMENTS)), "")
    delimiter = next((delimiter for delimiter in ",;" if delimiter in first), " ")
    cells = first.split() if delimiter == " " else _cells(first, delimiter)
    is_list = delimiter == " " and (
        (head and head[0].startswith(COMMENTS)) or not {".csv", ".tsv"} & set(path.suffixes)
    )
    if len(cells) < 2 or not (is_list or all(cell.lstrip("-").isdecimal() for cell in cells[:2])):
        return None
    return Layout(delimiter, [*required[:2], *(str(place) for place in range(3, len(cells) + 1))], 0, is_edge_list=True)


def _no_header(path: Path, head: list[str], required: Sequence[str]) -> InputError:
    if not any(line.strip() for line in head):
        return InputError(f"{path} is empty. It needs a header line with {' and '.join(map(repr, required))}.")
    if "\0" in head[0]:
        return InputError(f"{path} is not UTF-8 text. Save it as CSV or Parquet, or name its encoding with --encoding.")
    cells = max((_cells(line, delimiter) for line in head[:10] for delimiter in DELIMITERS[:-1]), key=len)
    return missing_column(path, next((name for name in required if name not in cells), required[0]), cells)


def missing_column(path: Path, name: str, found: Sequence[str]) -> InputError:
    return InputError(f"{path} has no column {name!r}. {suggest(name, found)} The --…-column options name the columns.")


def _rows(path: Path, lines: Iterator[str], layout: Layout) -> Iterator[list[str]]:
    width, header = len(layout.header), [name.lower() for name in layout.header]
    unnamed = [place for place, name in enumerate(header) if not name and place]  # pandas leaves its index unnamed
    least = max(place for place, name in enumerate(header) if name) + 1
    if layout.is_edge_list:
        lines = ("" if line.lstrip().startswith(COMMENTS) else line for line in lines)
    if layout.delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=layout.delimiter, skipinitialspace=True, strict=True)
    line = layout.skip + 1
    try:
        for cells in reader:
            row = [cell.strip() for cell in cells]
            if any(row) and (row[0].lower() != header[0] or [cell.lower() for cell in row] != header):
                if len(row) < least or any(row[width:]) or any(row[place] for place in unnamed if place < len(row)):
                    raise InputError(
                        f"Line {line:,} of {path} has {len(row)} fields, but there are {least} columns. "
                        "Correct that line, and put quotes around text that holds the separator."
                    )
                yield row
            line = layout.skip + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {line:,} of {path} has broken quotes ({error}). Correct that line.") from None
