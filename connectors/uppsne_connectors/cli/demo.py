"""The sandbox, and the demo that runs in one."""

import shlex
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import platformdirs
from typer import Option, Typer

from uppsne_connectors.cli.lists import print_neighbours
from uppsne_connectors.cli.terminal import console, errors, print_summary, progress_bars
from uppsne_connectors.config import Config
from uppsne_core.pipeline.manifest import Options

if TYPE_CHECKING:
    from uppsne_connectors.neo4j.credentials import Credentials

sandbox = Typer(help="A private, real Neo4j on loopback.", no_args_is_help=True)
DEFAULT_HOME = platformdirs.user_data_path("uppsne") / "sandbox"
Home = Annotated[Path, Option(help="The folder for its data.", show_default="in your user data folder")]


@sandbox.command()
def start(
    home: Home = DEFAULT_HOME, version: Annotated[str | None, Option(help="5.26.30 (the default) or 2026.08.1.")] = None
) -> None:
    """Start it, and print the shell lines that point uppsne at it."""
    from uppsne_connectors.neo4j.sandbox import Sandbox

    _print_exports(Sandbox(home, version).start())


@sandbox.command()
def stop(home: Home = DEFAULT_HOME) -> None:
    """Stop it. Its data stays."""
    from uppsne_connectors.neo4j.sandbox import Sandbox

    errors.print("Stopped." if Sandbox(home).stop() else f"No sandbox is running in {home}.")


def demo(
    users: Annotated[int, Option(min=100, help="The size of the synthetic network.")] = 5000,
    keep: Annotated[Path | None, Option(help="Work in this folder, and leave Neo4j running.")] = None,
) -> None:
    """Embed a synthetic network in a sandbox, and ask it for people you may know."""
    from uppsne_connectors.demo import set_up
    from uppsne_connectors.neo4j.database import Database
    from uppsne_connectors.neo4j.job import neo4j_job
    from uppsne_connectors.neo4j.sandbox import Sandbox
    from uppsne_connectors.neo4j.similar import suggestions
    from uppsne_core.pipeline.runner import run_job

    with ExitStack() as stack:
        folder = keep or Path(stack.enter_context(TemporaryDirectory(prefix="uppsne-demo-")))
        server = Sandbox(folder / "neo4j")
        credentials = server.start()
        if not keep:
            stack.callback(server.stop, kill=True)
        database = stack.enter_context(Database(credentials))
        with progress_bars() as progress:
            config = Config.load(set_up(database, folder, users, progress))
            manifest = run_job(neo4j_job(config, database, progress), Options())
        print_summary(manifest)

        key = database.value(
            "MATCH (u:User) WHERE u.school IS NOT NULL AND u.employer IS NOT NULL "
            "AND COUNT { (u)--() } > 15 RETURN min(u.id)"
        )
        console.print(
            f"\nPeople whom user {key} may know, by the Cypher from `uppsne query people-you-may-know`:\n",
            soft_wrap=True,
        )
        print_neighbours(suggestions(database, config, key))
    if keep:
        console.print(
            f"\nNeo4j is still running. Stop it with: uppsne sandbox stop --home {shlex.quote(str(server.home))}"
        )
        _print_exports(credentials)


def _print_exports(credentials: "Credentials") -> None:
    for name, value in credentials.environment().items():
        print(f"export {name}={shlex.quote(value)}")
