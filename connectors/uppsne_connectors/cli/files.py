"""Commands that read CSV or Parquet files."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option

from uppsne_connectors.cli.context import Accept, Cluster, Json, Replace, Top, connect
from uppsne_connectors.cli.reading import Edges, Users, reads_files
from uppsne_connectors.cli.terminal import console, errors, print_json, print_summary, print_table, progress_bars
from uppsne_connectors.files.options import FileOptions
from uppsne_core.errors import InputError
from uppsne_core.methods.registry import ModelKind
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.pipeline.manifest import Options
from uppsne_core.pipeline.store import Store
from uppsne_core.settings import explained

LEAK = (
    "Recall is too high if the vectors were trained on any of the hidden friendships, which this command cannot tell. "
    "`uppsne compare` hides them itself."
)


@reads_files
def embed(
    options: FileOptions,
    users: Users,
    out: Annotated[Path | None, Option(help="The Parquet file to write, with `id` and `embedding`.")] = None,
    recommend: Annotated[Path | None, Option(help="A Parquet file to write each user's list to.")] = None,
    top: Top = 10,
    exclude: Annotated[Path | None, Option(help="Pairs to keep out of the lists, in the form of the edges.")] = None,
    edges: Annotated[Path | None, Option(help="A row for each friendship, if there are any yet.")] = None,
    model: ModelKind = "joint",
    dimensions: int = 128,
    seed: int = 0,
    rounds: Annotated[int | None, Option(help="Steps for each user. By default 50, or what tuning finds.")] = None,
    threads: Annotated[int | None, Option(help="By default, all cores.")] = None,
    tune: Annotated[bool, Option(help="Choose the hyperparameters on a hold-out of this data.")] = True,
    state: Annotated[str | None, Option(help="A folder that lets each run continue from the last.")] = None,
    cluster: Cluster = None,
    accept: Accept = False,
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Learn vectors from files, with no database."""
    from uppsne_connectors.cluster import DaskWorkers
    from uppsne_connectors.files.sink import FileSink, check_output
    from uppsne_connectors.files.source import FileSource
    from uppsne_core.pipeline.job import Job
    from uppsne_core.pipeline.runner import run_job

    inputs = [path for path in (users, edges, exclude) if path]
    if not (out or recommend):
        raise InputError("There is nothing to write. Give --out for the vectors, or --recommend for the lists.")
    if recommend:
        check_output(recommend, "--recommend", [*inputs, *filter(None, [out])])
    with explained("the options"):
        settings = ModelSettings(
            kind=model, dimensions=dimensions, seed=seed, tune=tune, rounds=rounds, threads=threads
        )
    with TemporaryDirectory(prefix="uppsne-") as scratch, progress_bars() as progress:
        source = FileSource(users, edges, options, exclude)
        job = Job(Store(state or scratch), source, FileSink(out, inputs), settings, progress=progress)
        job.workers = DaskWorkers(cluster) if cluster else None
        manifest = run_job(job, Options(accept=accept, replace=replace))
        if recommend:
            from uppsne_core.pipeline.lists import write_lists

            write_lists(job, recommend, top)
    print_summary(manifest, as_json)


@reads_files
def load(
    options: FileOptions,
    users: Users,
    edges: Edges,
    label: str = "User",
    relationship: str = "FRIEND",
    overwrite: Annotated[bool, Option("--overwrite", help="Change values that the database already holds.")] = False,
    as_json: Json = False,
) -> None:
    """Put users and friendships from files into Neo4j."""
    from uppsne_connectors.files.source import FileSource
    from uppsne_connectors.neo4j.load import Loader

    source = FileSource(users, edges, options)
    (keys, attributes), (friendships, unknown) = source.table, source.numbered()
    with connect() as database, progress_bars() as progress:
        Loader(database, label, options.id_column, relationship, progress).load(
            keys, attributes, friendships, overwrite
        )
    if as_json:
        print_json({"users": len(keys), "friendships": friendships.size, "edges_to_unknown_users": unknown})
        return
    skipped = f" Skipped {unknown:,} edges to unknown users." if unknown else ""
    console.print(f"Loaded {len(keys):,} users and {friendships.size:,} friendships.{skipped}")


@reads_files
def evaluate(
    options: FileOptions,
    vectors: Annotated[Path, Option(help="A Parquet file with `id` and `embedding`, from any method.")],
    users: Users,
    edges: Annotated[Path | None, Option(help="The friendships that the vectors were trained on.")] = None,
    hidden: Annotated[Path | None, Option(help="Friendships to recall. Those in --edges are passed over.")] = None,
    label: Annotated[str | None, Option(help="The column to predict, in --labels or else in --users.")] = None,
    labels: Annotated[
        Path | None, Option(help="A file with the key and a label (by default, the column `label`).")
    ] = None,
    as_json: Json = False,
) -> None:
    """Score any vectors on your own labels and friendships, beside the profile alone."""
    from uppsne_connectors.files.evaluation import evaluate_files
    from uppsne_connectors.files.source import FileSource

    if bool(hidden) != bool(edges) and not (edges and (label or labels)):
        raise InputError("Friend recall needs both --edges, which the vectors were trained on, and --hidden.")
    if not (hidden or label or labels):
        raise InputError("There is nothing to score. Give --label or --labels, or give --edges and --hidden.")
    scores = evaluate_files(
        FileSource(users, edges, options), vectors, hidden, labels, label or ("label" if labels else None)
    )
    if hidden:
        errors.print(LEAK, soft_wrap=True)
    if as_json:
        print_json({name: {"vectors": ours, "profile only": theirs} for name, (ours, theirs) in scores.items()})
        return
    rows = [(name, f"{100 * ours:.1f}", f"{100 * theirs:.1f}") for name, (ours, theirs) in scores.items()]
    print_table(("in percent", "vectors", "profile only"), rows, numeric=["vectors", "profile only"])
