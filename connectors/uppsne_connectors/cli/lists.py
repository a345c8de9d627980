"""Commands that use what was published."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from uppsne_connectors.cli.context import DEFAULT_CONFIG, ConfigFile, Json, Top, configured_job, connect
from uppsne_connectors.cli.terminal import console, errors, number, print_json, print_table
from uppsne_connectors.config import Config
from uppsne_core.errors import UppsneError

if TYPE_CHECKING:
    from uppsne_connectors.neo4j.similar import Neighbour


def similar(
    key: Annotated[str, Argument(help="The user's key.")],
    other: Annotated[str | None, Argument(help="A second key, to explain that one pair.")] = None,
    top: Top = 10,
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: Json = False,
) -> None:
    """Print a user's nearest neighbours, with what they share."""
    from uppsne_connectors.neo4j.similar import explain_pair, neighbours_of

    settings = Config.load(config)
    with connect() as database:
        found = (
            neighbours_of(database, settings, key, top)
            if other is None
            else explain_pair(database, settings, key, other)
        )
    if as_json:
        rows = [each._asdict() for each in found]
        print_json(rows if other is None else rows[0])
        return
    print_neighbours(found)
    if other is not None:
        parts = ", ".join(f"{name} {value:+.2f}" for name, value in (found[0].parts or {}).items() if value)
        standing = f"Place {found[0].place} in people-you-may-know, from: {parts}."
        console.print(standing if found[0].place else "Not a candidate for people-you-may-know.", soft_wrap=True)


def query(
    name: Annotated[str, Argument(help="people-you-may-know, similar, look-alikes, filtered, guess or signup.")],
    config: ConfigFile = DEFAULT_CONFIG,
    top: Top = 10,
    portable: Annotated[bool, Option("--portable", help="Leave out SEARCH, even if the server has it.")] = False,
) -> None:
    """Print a cookbook query with your names filled in."""
    from uppsne_connectors.neo4j import cookbook

    text = cookbook.query(name, settings := Config.load(config), top=top)
    if not portable:
        with suppress(UppsneError), connect() as database:
            print(cookbook.query(name, settings, cookbook.has_search(database), top), end="")
            return
        errors.print("Neo4j was not reached, so this is the form that every version runs.", soft_wrap=True)
    print(text, end="")


def recommend(
    out: Annotated[Path, Option(help="The Parquet file to write.")] = Path("recommendations.parquet"),
    top: Top = 10,
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: Json = False,
) -> None:
    """Write a list of people for every user, from the last published run and the graph as it is now."""
    from uppsne_connectors.files.sink import check_output
    from uppsne_core.pipeline.lists import write_lists

    check_output(out, "--out")
    with configured_job(config) as job:
        run, users = write_lists(job, out, top)
    if as_json:
        print_json({"run": run.id, "users": users, "file": str(out)})
        return
    console.print(f"Wrote lists for {users:,} users to {out}, from run {run.id}.", soft_wrap=True)


def print_neighbours(neighbours: list["Neighbour"]) -> None:
    rows, scored = [], any(neighbour.score is not None for neighbour in neighbours)
    for each in neighbours:
        shared = [f"{name}: {', '.join(values[:5])}" for name, values in each.shared.items()]
        notes = "; ".join(["already friends"] * each.friends + ["excluded"] * each.excluded + shared)
        rows.append((each.key, *[number(each.score)] * scored, number(each.cosine), each.mutual, notes))
    header = "user", *["score"] * scored, "cosine", "mutual", "in common"
    print_table(header, rows, numeric=header[:-1])
