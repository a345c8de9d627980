"""The options of every command that reads CSV or Parquet files."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from uppsne_connectors.files.options import FileOptions


def _reading(help: str, *names: str) -> Any:
    return Option(*names, help=help, rich_help_panel="Reading the files")


Users = Annotated[Path, Option(help="A row for each user: a key and any attributes.")]
Edges = Annotated[Path, Option(help="A row for each friendship.")]
OPTIONS = {
    "id_column": Annotated[str, _reading("The users' key.")],
    "source_column": Annotated[str, _reading("One end of a friendship.")],
    "target_column": Annotated[str, _reading("Its other end.")],
    "weight_column": Annotated[str | None, _reading("By default 'weight', if there is one. Give '' for none.")],
    "ignore": Annotated[list[str] | None, _reading("A column to leave out. May be repeated.")],
    "categories": Annotated[
        list[str] | None, _reading("A column whose numbers are codes. May be repeated.", "--category")
    ],
    "lists": Annotated[list[str] | None, _reading("A column to split at , ; or |. May be repeated.", "--list")],
    "text": Annotated[list[str] | None, _reading("A column whose words count, such as a bio. May be repeated.")],
    "directed": Annotated[bool, _reading("Links go one way, from the source to the target.", "--directed")],
    "encoding": Annotated[str | None, _reading("By default UTF-8.")],
    "decimal": Annotated[str | None, _reading("The decimal mark, where it is in doubt.")],
    "date_format": Annotated[str | None, _reading("For dates not written as 2024-12-31, such as %d/%m/%Y.")],
}


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Show the command's first parameter, a `FileOptions`, as one option for each field."""

    @wraps(command)
    def with_options(**given: Any) -> None:
        reading = {name: value for name in OPTIONS if (value := given.pop(name)) is not None}
        command(FileOptions(**reading), **given)

    _, *parameters = inspect.signature(command).parameters.values()
    for name, annotation in OPTIONS.items():
        default = None if (default := getattr(FileOptions, name)) == () else default
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        )
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options
