"""Commands that read CSV or Parquet files."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from uppsne_connectors.cli.context import Accept, Replace, connect
from uppsne_connectors.cli.terminal import console, print_summary, print_table, progress_bars
from uppsne_core.errors import InputError
from uppsne_core.methods.registry import ModelKind
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.pipeline.manifest import Options
from uppsne_core.pipeline.store import Store
from uppsne_core.settings import explained

if TYPE_CHECKING:
    from uppsne_connectors.files.source import FileSource


def _reading(help: str, *names: str) -> Any:
    return Option(*names, help=help, rich_help_panel="Reading the files")


Users = Annotated[Path, Option(help="A row for each user: a key and any attributes.")]
Edges = Annotated[Path, Option(help="A row for each friendship.")]
IdColumn = Annotated[str, _reading("The users' key.")]
SourceColumn = Annotated[str, _reading("One end of a friendship.")]
TargetColumn = Annotated[str, _reading("Its other end.")]
WeightColumn = Annotated[str | None, _reading("By default 'weight', if there is one. Give '' for none.")]
Ignore = Annotated[list[str] | None, _reading("A column to leave out. May be repeated.")]
Categories = Annotated[list[str] | None, _reading("A column whose numbers are codes. May be repeated.", "--category")]
Lists = Annotated[list[str] | None, _reading("A column to split at , ; or |. May be repeated.", "--list")]
Text = Annotated[list[str] | None, _reading("A column whose words count, such as a bio. May be repeated.")]
Directed = Annotated[bool, _reading("Links go one way, from the source to the target.", "--directed")]
Encoding = Annotated[str | None, _reading("By default UTF-8.")]
Decimal = Annotated[str | None, _reading("The decimal mark, where it is in doubt.")]
DateFormat = Annotated[str | None, _reading("For dates not written as 2024-12-31, such as %d/%m/%Y.")]


def embed(
    context: Context,
    users: Users,
    out: Annotated[Path, Option(help="The Parquet file to write, with `id` and `embedding`.")],
    edges: Annotated[Path | None, Option(help="A row for each friendship, if there are any yet.")] = None,
    model: ModelKind = "joint",
    dimensions: int = 128,
    seed: int = 0,
    threads: Annotated[int | None, Option(help="By default, all cores.")] = None,
    tune: Annotated[bool, Option(help="Choose the hyperparameters on a hold-out of this data.")] = True,
    state: Annotated[str | None, Option(help="A folder that lets each run continue from the last.")] = None,
    accept: Accept = False,
    replace: Replace = False,
    id_column: IdColumn = "id",
    source_column: SourceColumn = "source",
    target_column: TargetColumn = "target",
    weight_column: WeightColumn = None,
    ignore: Ignore = None,
    categories: Categories = None,
    lists: Lists = None,
    text: Text = None,
    directed: Directed = False,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_format: DateFormat = None,
) -> None:
    """Learn vectors from files, with no database."""
    from uppsne_connectors.files.sink import FileSink
    from uppsne_core.pipeline.job import Job
    from uppsne_core.pipeline.runner import run_job

    with explained("the options"):
        settings = ModelSettings(kind=model, dimensions=dimensions, seed=seed, tune=tune, threads=threads)
    with TemporaryDirectory(prefix="uppsne-") as scratch, progress_bars() as progress:
        sink = FileSink(out, (users, edges or users))
        job = Job(Store(state or scratch), _source(context), sink, settings, progress=progress)
        manifest = run_job(job, Options(accept=accept, replace=replace))
    print_summary(manifest)


def load(
    context: Context,
    users: Users,
    edges: Edges,
    label: str = "User",
    relationship: str = "FRIEND",
    overwrite: Annotated[bool, Option("--overwrite", help="Change values that the database already holds.")] = False,
    id_column: IdColumn = "id",
    source_column: SourceColumn = "source",
    target_column: TargetColumn = "target",
    weight_column: WeightColumn = None,
    ignore: Ignore = None,
    categories: Categories = None,
    lists: Lists = None,
    text: Text = None,
    directed: Directed = False,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_format: DateFormat = None,
) -> None:
    """Put users and friendships from files into Neo4j."""
    from uppsne_connectors.neo4j.load import Loader

    source = _source(context)
    (keys, attributes), (friendships, unknown) = source.table, source.numbered()
    with connect() as database, progress_bars() as progress:
        Loader(database, label, id_column, relationship, progress).load(keys, attributes, friendships, overwrite)
    skipped = f" Skipped {unknown:,} edges to unknown users." if unknown else ""
    console.print(f"Loaded {len(keys):,} users and {friendships.size:,} friendships.{skipped}")


def evaluate(
    context: Context,
    vectors: Annotated[Path, Option(help="A Parquet file with `id` and `embedding`, from any method.")],
    users: Users,
    edges: Annotated[Path | None, Option(help="The friendships that the vectors were trained on.")] = None,
    hidden: Annotated[Path | None, Option(help="Friendships to recall. Those in --edges are passed over.")] = None,
    label: Annotated[str | None, Option(help="The column to predict, in --labels or else in --users.")] = None,
    labels: Annotated[
        Path | None, Option(help="A file with the key and a label (by default, the column `label`).")
    ] = None,
    id_column: IdColumn = "id",
    source_column: SourceColumn = "source",
    target_column: TargetColumn = "target",
    weight_column: WeightColumn = None,
    ignore: Ignore = None,
    categories: Categories = None,
    lists: Lists = None,
    text: Text = None,
    directed: Directed = False,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_format: DateFormat = None,
) -> None:
    """Score any vectors on your own labels and friendships, beside the profile alone."""
    from uppsne_connectors.files.evaluation import evaluate_files

    if bool(hidden) != bool(edges) and not (edges and (label or labels)):
        raise InputError("Friend recall needs both --edges, which the vectors were trained on, and --hidden.")
    if not (hidden or label or labels):
        raise InputError("There is nothing to score. Give --label or --labels, or give --edges and --hidden.")
    scores = evaluate_files(_source(context), vectors, hidden, labels, label or ("label" if labels else None))
    rows = [(name, f"{100 * ours:.1f}", f"{100 * theirs:.1f}") for name, (ours, theirs) in scores.items()]
    print_table(("in percent", "vectors", "profile only"), rows, numeric=["vectors", "profile only"])


def _source(context: Context) -> "FileSource":
    """The source that the command's file options describe."""
    from uppsne_connectors.files.source import FileOptions, FileSource

    given = context.params
    options = FileOptions(**{name: given[name] for name in FileOptions.__dataclass_fields__ if given[name] is not None})
    return FileSource(Path(given["users"]), given["edges"] and Path(given["edges"]), options)
