"""The commands, and how errors end them."""

import logging
import sys
from collections.abc import Callable
from importlib import metadata
from typing import Annotated

import typer

from uppsne_connectors.cli import compare, demo, files, graph, lists, runs
from uppsne_connectors.cli.terminal import ConsoleLog, errors
from uppsne_connectors.process import settle_in
from uppsne_core.errors import GateError, TransientError, UppsneError
from uppsne_core.io.faults import explained
from uppsne_core.progress import log

EXIT_CODES = {GateError: 3, TransientError: 75}

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they can show local variables, and so passwords
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"uppsne {metadata.version('uppsne')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """One vector for each user, learned from profiles and friendships."""


def _add(panel: str, *commands: Callable[..., None]) -> None:
    for command in commands:
        app.command(rich_help_panel=panel)(command)


_add("Getting started", demo.demo, graph.init, compare.compare, runs.check)
_add(
    "Every night", runs.run, runs.status, runs.runs, runs.report, runs.accept, runs.rollback, graph.forget, graph.remove
)
_add("Using the vectors", lists.query, lists.recommend, lists.similar)
_add("Files", files.embed, files.load, files.evaluate)
app.add_typer(demo.sandbox, name="sandbox", rich_help_panel="Getting started")


def main() -> None:
    settle_in()
    log.addHandler(ConsoleLog())
    log.setLevel(logging.INFO)
    try:
        app(prog_name="uppsne")
    except Exception as error:
        if (known := error if isinstance(error, UppsneError) else explained(error)) is None:
            raise
        errors.print(f"Error: {known}", soft_wrap=True)
        sys.exit(next((code for kind, code in EXIT_CODES.items() if isinstance(known, kind)), 1))
