"""A file of either kind, as keys and typed columns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from uppsne_connectors.files import cells
from uppsne_connectors.files.delimited import read_delimited
from uppsne_connectors.files.layout import Layout, bare, missing_column
from uppsne_connectors.files.options import FileOptions
from uppsne_connectors.files.parquet import is_parquet, read_parquet
from uppsne_connectors.files.streams import parts_of
from uppsne_core.data.keys import as_keys, check_unique
from uppsne_core.errors import InputError


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Make sure that an error names the file."""
    try:
        yield
    except InputError as error:
        raise error if str(path) in str(error) else InputError(f"{path}: {error}") from None


def read_tables(path: Path, required: Sequence[str], encoding: str | None) -> Iterator[tuple[pa.Table, Layout | None]]:
    """At least one batch, each with the layout of its text."""
    if is_parquet(path):
        yield from ((table, None) for table in read_parquet(path, required))
        return
    first = None
    for part in parts_of(path):
        for table, layout in read_delimited(part, required, encoding):
            if (first := first or layout).header != layout.header:
                raise InputError(f"{part} has other columns than the parts before it. Keep one table in a folder.")
            yield table, layout


def read_keyed(path: Path, options: FileOptions) -> tuple[pa.Array, pa.Table]:
    """A file's keys, and its other columns as they are."""
    return _read_keyed(path, options)[:2]


def read_users(path: Path, options: FileOptions) -> tuple[pa.Array, pa.Table]:
    """The same, with a type for each column of text."""
    keys, table, layout = _read_keyed(path, options)
    ignored, codes, lists, texts = (
        {column_named(path, name, table) for name in names}
        for names in (options.ignore, options.categories, options.lists, options.text)
    )
    table, types = (
        table.drop_columns(list(ignored)),
        dict(zip(layout.header, layout.types, strict=True)) if layout else {},
    )
    spelling = cells.Spelling(options.decimal, options.date_format, _likely_decimal(table, layout))
    for place, name in enumerate(table.column_names):
        is_split = name in lists and not pa.types.is_nested(table[name].type)
        if is_split or (layout and name not in texts and types[name] != "string"):
            with naming(path):
                text = table[name].cast(pa.string()).combine_chunks()
                if types.get(name, "").endswith(("[]", "label")):
                    column = cells.typed_list(
                        name, pc.split_pattern(text, ";"), name in codes or "string" in types[name]
                    )
                else:
                    column = cells.typed_attribute(name, text, name in codes, is_split, spelling)
            table = table.set_column(place, name, column)
    return keys, table


def column_named(path: Path, name: str, table: pa.Table) -> str:
    """An option may give a column with neo4j-admin's type, or without."""
    if not (found := [each for each in (name, bare(name)) if each in table.column_names]):
        raise missing_column(path, name, table.column_names)
    return found[0]


def _read_keyed(path: Path, options: FileOptions) -> tuple[pa.Array, pa.Table, Layout | None]:
    tables, (layout, *_) = zip(*read_tables(path, [options.id_column], options.encoding), strict=True)
    table = pa.concat_tables(tables)
    keys = table[options.id_column].combine_chunks()
    if len(keys) == 0:
        raise InputError(f"{path} holds no users. Check the file.")
    keys = as_keys(cells.typed_keys(keys, path) if layout else keys, f"The keys in {path}")
    with naming(path):
        check_unique(keys)
    unwanted = [name for name in table.column_names if name == options.id_column or name.startswith("__index_level_")]
    return keys, table.drop_columns(unwanted), layout


def _likely_decimal(table: pa.Table, layout: Layout | None) -> str | None:
    """A point, unless semicolons or another column say that the file may be from where a comma is."""
    if layout is None or layout.delimiter == ",":
        return "."
    commas = (pc.any(pc.match_substring_regex(column, "^-?[0-9.]+,[0-9]+$")).as_py() for column in table.columns)
    return None if layout.delimiter == ";" or any(commas) else "."
