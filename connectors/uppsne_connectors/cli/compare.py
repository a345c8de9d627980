"""`uppsne compare`, on a database or on files."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from uppsne_connectors.cli.context import DEFAULT_CONFIG, ConfigFile, Json, connect
from uppsne_connectors.cli.reading import reads_files
from uppsne_connectors.cli.terminal import console, print_json, print_table, progress_bars
from uppsne_connectors.config import Config
from uppsne_connectors.files.options import FileOptions
from uppsne_core.errors import InputError
from uppsne_core.io.atomic import atomic
from uppsne_core.methods.settings import ModelSettings


@reads_files
def compare(
    options: FileOptions,
    config: ConfigFile = DEFAULT_CONFIG,
    users: Annotated[Path | None, Option(help="Read this users file and --edges, in place of Neo4j.")] = None,
    edges: Annotated[Path | None, Option(help="A row for each friendship.")] = None,
    time: Annotated[str | None, Option(help="The links' property or column of time. The latest are hidden.")] = None,
    yours: Annotated[str | None, Option("--property", help="Also score the vectors in this property.")] = None,
    vectors: Annotated[Path | None, Option(help="Also score the vectors in this Parquet file.")] = None,
    out: Annotated[Path, Option(help="The HTML file for the plot.")] = Path("uppsne-compare.html"),
    as_json: Json = False,
) -> None:
    """Hide some links, train without them, and see who finds them. Nothing is written to Neo4j."""
    from uppsne_connectors.files.sink import read_vectors
    from uppsne_connectors.files.source import FileSource
    from uppsne_connectors.neo4j.source import Neo4jSource
    from uppsne_connectors.report.pages import comparison_page
    from uppsne_core.pipeline import comparison

    if bool(users) != bool(edges) or (yours and (users or vectors)) or (not users and options != FileOptions()):
        raise InputError(
            "To compare on files, give --users and --edges, and perhaps --vectors. On Neo4j, give none of the options "
            "for reading files, and perhaps one of --property and --vectors."
        )
    if out.is_dir() or out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The plot is a web page, so --out must name a .html file, not {out}.")
    theirs = partial(read_vectors, vectors) if vectors else None
    with ExitStack() as stack:
        progress = stack.enter_context(progress_bars())
        if users:
            result = comparison.compare(FileSource(users, edges, options), ModelSettings(), time, theirs, progress)
        else:
            settings = Config.load(config)
            source = Neo4jSource(stack.enter_context(connect()), settings.graph)
            theirs = partial(source.stored_vectors, yours) if yours else theirs
            result = comparison.compare(source, settings.model, time, theirs, progress)
    with atomic(out) as file:
        file.write(comparison_page(result).encode())
    if as_json:
        print_json(result.model_dump() | {"verdict": result.verdict, "caveat": result.caveat})
        return
    console.print(f"{result.method} Hidden links found in a top ten, with 95% intervals:\n", soft_wrap=True)
    header = [f"{group.name} ({group.recall[result.rival].users:,})" for group in result.groups]
    rows = [(name, *(group.recall[name].describe() for group in result.groups)) for name in result.groups[0].recall]
    print_table(["", *header], rows, numeric=header)
    console.print("\n".join(["", *filter(None, [result.verdict, result.caveat]), f"Wrote {out}"]), soft_wrap=True)
