"""Commands that look at the database, or clean it."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, confirm

from uppsne_connectors.cli.context import DEFAULT_CONFIG, ConfigFile, connect
from uppsne_connectors.cli.terminal import console, errors, print_table
from uppsne_connectors.config import Config
from uppsne_core.errors import InputError
from uppsne_core.pipeline.states import current

if TYPE_CHECKING:
    from uppsne_connectors.neo4j.similar import Neighbour


def init(
    config: ConfigFile = DEFAULT_CONFIG,
    label: Annotated[str | None, Option(help="The users' label, if the guess is wrong.")] = None,
) -> None:
    """Inspect the database, and write a commented config file."""
    from uppsne_connectors.neo4j.survey import draft_config

    if config.exists():
        raise InputError(f"{config} exists. Delete it, or name another file with --config.")
    with connect() as database:
        draft = draft_config(database, label)
    config.write_text(draft, encoding="utf-8")
    console.print(draft, soft_wrap=True)
    errors.print(f"Wrote {config}")


def similar(key: Annotated[str, Argument(help="The user's key.")], config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Print a user's nearest neighbours, with what they share."""
    from uppsne_connectors.neo4j.similar import neighbours_of

    settings = Config.load(config)
    with connect() as database:
        print_neighbours(neighbours_of(database, settings, key))


def query(
    name: Annotated[str, Argument(help="similar, people-you-may-know, look-alikes, filtered, guess or signup.")],
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Print a cookbook query with your names filled in."""
    from uppsne_connectors.neo4j import cookbook

    print(cookbook.query(name, Config.load(config)), end="")


def remove(
    config: ConfigFile = DEFAULT_CONFIG, yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False
) -> None:
    """Delete all that uppsne put in the database for this output."""
    from uppsne_connectors.neo4j.sink import Neo4jSink

    settings = Config.load(config)
    if not yes:
        confirm(
            f"Delete the vectors in {settings.graph.label}.{settings.output.property}, and their index?", abort=True
        )
    store = settings.store()
    with connect() as database:
        sink = Neo4jSink(database, settings)
        holding, (cleared, others) = sink.holding(), sink.remove()
    if (head := current(store.history())) and head.place == holding.place and head.address in (None, holding.address):
        head.remove()
        store.save(head)
    console.print(f"Removed the vectors of {cleared:,} users. The state folder {store.root} is still there.")
    for other in others:
        console.print(f"Another output is still there: label = {other.label!r}, property = {other.property!r}.")


def print_neighbours(neighbours: list["Neighbour"]) -> None:
    rows = []
    for neighbour in neighbours:
        shared = [f"{name}: {', '.join(values[:5])}" for name, values in neighbour.shared.items()]
        notes = "; ".join(["already friends"] * neighbour.is_friend + shared)
        rows.append((neighbour.key, f"{neighbour.cosine:.3f}", neighbour.mutual_friends, notes))
    print_table(("user", "cosine", "mutual", "in common"), rows, numeric=["user", "cosine", "mutual"])
