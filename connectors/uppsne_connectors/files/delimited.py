"""CSV, TSV and edge lists as people save them, read as text. Nothing is skipped in silence.

Arrow parses each block that is plain. It would mend broken quotes in silence, and does not count lines, so Python's
strict parser takes any block with quotes or a fault.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from uppsne_connectors.files.layout import COMMENTS, Layout, find_layout
from uppsne_connectors.files.streams import not_text, opened
from uppsne_core.errors import InputError

HEAD_LINES = 100  # the header must be among these
BLOCK = 1 << 22  # characters
LONGEST_CELL = 1 << 24


def read_delimited(path: Path, required: Sequence[str], encoding: str | None) -> Iterator[tuple[pa.Table, Layout]]:
    """Batches of trimmed text, with null for an empty cell. The `required` columns get exactly those names."""
    csv.field_size_limit(LONGEST_CELL)
    with opened(path, encoding) as file:
        head = list(islice(file, HEAD_LINES))
        if any("\0" in line for line in head[:1]):
            raise not_text(path, encoding)
        reader = _Reader(path, file, layout := find_layout(path, head, required), required)
        lines = head[layout.skip :] + file.readlines(BLOCK)
        yield reader.parse(lines), layout
        while lines := file.readlines(BLOCK):
            yield reader.parse(lines), layout


class _Reader:
    def __init__(self, path: Path, file: IO[str], layout: Layout, required: Sequence[str]) -> None:
        self._path, self._file, self._layout, self._line = path, file, layout, layout.skip
        self._key, self._needs_key = layout.header.index(required[0]), len(required) == 1
        self._least = max(place for place, name in enumerate(layout.header) if name) + 1
        self._unnamed = [place for place, name in enumerate(layout.header) if not name]
        self._spelt = [name.lower() for name in layout.spelt]

    def parse(self, lines: list[str]) -> pa.Table:
        if (columns := self._plain(lines)) is not None:
            self._line += len(lines)
        else:
            rows = list(self._rows(lines))
            columns = [_trimmed(pa.array([row[place] for row in rows], pa.string())) for place in range(self._least)]
        named = zip(self._layout.header, self._layout.types or self._layout.header, columns, strict=False)
        return pa.table({name: _unwrapped(column) for name, kind, column in named if name and kind != "ignore"})

    def _plain(self, lines: list[str]) -> list[pa.Array] | None:
        text, layout = "".join(lines), self._layout
        marks = '"' if layout.form == "table" else ('"', *COMMENTS)
        if layout.form in ("table", "edge list") and not any(mark in text for mark in marks):
            names = [str(place) for place in range(len(layout.header))]
            with suppress(pa.ArrowInvalid):
                table = arrow_csv.read_csv(
                    # In Arrow's own memory: a thread that let go of Python's as it exits would abort the process.
                    pa.BufferReader(pa.scalar(text, pa.large_string()).as_buffer()),
                    arrow_csv.ReadOptions(column_names=names),
                    arrow_csv.ParseOptions(delimiter=layout.delimiter),
                    arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
                )
                columns = [_trimmed(column.combine_chunks()) for column in table.columns]
                keys, index = columns[self._key], self._unnamed[:1] == [0]
                is_header = self._spelt and pc.any(pc.equal(pc.utf8_lower(keys), self._spelt[self._key])).as_py()
                is_lost = any(len(columns[place].drop_null()) for place in self._unnamed[index:])
                is_lost |= index and not pc.all(pc.utf8_is_decimal(columns[0])).as_py()
                if not (keys.null_count or is_header or is_lost or (layout.delimiter == " " and "\t" in text)):
                    return columns
        return None

    def _rows(self, lines: list[str]) -> Iterator[list[str]]:
        layout, first, more = self._layout, self._line, chain(lines, iter(self._file.readline, ""))
        if layout.form != "table":
            more = chain("" if line.lstrip().startswith(COMMENTS) else line for line in more)
        if layout.form in ("networkx", "adjacency list"):
            for line in islice(more, len(lines)):
                self._line += 1
                yield from self._networkx(line.strip()) if line.strip() else ()
            return
        if layout.delimiter == " ":
            more = chain(line.replace("\t", " ").strip() for line in more)
        reader = csv.reader(more, delimiter=layout.delimiter, skipinitialspace=True, strict=True)
        while reader.line_num < len(lines):
            try:
                row = next(reader)
            except csv.Error as error:
                raise self._fault(
                    f"has broken quotes ({error}). Correct that line.", lines[self._line - first]
                ) from None
            if any(map(str.strip, row)) and not self._is_header(row):
                self._check(row, lines[self._line - first], spans_lines=first + reader.line_num > self._line + 1)
                yield row
            self._line = first + reader.line_num

    def _is_header(self, row: list[str]) -> bool:
        spelt = self._spelt
        return (
            len(row) == len(spelt)
            and row[-1].strip().lower() == spelt[-1]
            and [cell.strip().lstrip("\ufeff").lower() for cell in row] == spelt
        )

    def _check(self, row: list[str], line: str, spans_lines: bool) -> None:
        layout, width = self._layout, len(self._layout.header)
        if len(row) < self._least or any(map(str.strip, row[width:])):
            advice = "Correct that line, and put quotes around text that holds the separator."
            adjacency = " If it is an adjacency list, end its name in .adjlist." * (layout.form == "edge list")
            raise self._fault(f"has {len(row)} fields, but there are {self._least} columns. {advice}{adjacency}", line)
        for place in self._unnamed:  # of which the first may be the row numbers of pandas or R
            if place < len(row) and (cell := row[place].strip()) and not (place == 0 and cell.isdecimal()):
                raise self._fault(
                    f"has {cell!r} in column {place + 1}, which has no name. Name it in the header.", line
                )
        if self._needs_key and not row[self._key].strip():
            raise self._fault("has no key. Give that user one, or delete the line if it is no user.", line)
        if spans_lines and any(self._holds_rows(row, place) for place in range(len(row))):
            raise self._fault(
                "opens quotes that take in the rows below it. Double that quote, and put quotes around the cell.", line
            )

    def _holds_rows(self, row: list[str], place: int) -> bool:
        """Whether the lines of a cell, with the cells around it, make whole rows whose keys look alike."""
        pieces = [piece.split(self._layout.delimiter) for piece in row[place].splitlines() if piece.strip()]
        if len(pieces) < 2:
            return False
        rows = [row[:place] + pieces[0], *pieces[1:-1], pieces[-1] + row[place + 1 :]]
        if len(row) == 1 or any(len(each) != len(row) for each in rows):
            return len(row) == 1
        return len({re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "0", each[self._key]))[:4] for each in rows}) == 1

    def _networkx(self, line: str) -> Iterator[list[str]]:
        if self._layout.form == "adjacency list":
            user, *friends = line.split()
            yield from ([user, friend] for friend in friends)
            return
        *ends, data = line.split(self._layout.delimiter.strip(" ") or None, 2)
        if len(ends) < 2 or not re.fullmatch(r"\{.*\}", data.strip()):
            self._line -= 1
            raise self._fault("is not two keys and a {…}, as the first is. Correct that line.", line)
        found = (
            re.search(rf"'{re.escape(name)}': (?:np\.\w+\()?'?([^,')}}]*)", data) for name in self._layout.header[2:]
        )
        yield [*ends, *(match[1] if match else "" for match in found)]

    def _fault(self, fault: str, line: str) -> InputError:
        if '\\"' in line:
            fault += (
                " It escapes quotes with a backslash: write the file again with doubled ones (in Spark, escape='\"')."
            )
        return InputError(f"Line {self._line + 1:,} of {self._path} {fault}")


def _trimmed(column: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(trimmed := pc.utf8_trim_whitespace(column), ""), None, trimmed)


def _unwrapped(column: pa.Array) -> pa.Array:
    """Neo4j Browser puts every string in quotes of its own."""
    if (
        pc.any(pc.starts_with(column, '"')).as_py()
        and pc.all(pc.match_substring_regex(column, '^(?s:".*"|null)$')).as_py()
    ):
        return _trimmed(pc.replace_substring_regex(column, '^"(?s:(.*))"$', r"\1"))
    return column
