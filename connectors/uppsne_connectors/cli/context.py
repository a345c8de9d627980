"""Options and set-up that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from uppsne_connectors.cli.terminal import progress_bars
from uppsne_connectors.config import ClusterSettings, Config
from uppsne_core.pipeline.store import Store

if TYPE_CHECKING:
    from uppsne_connectors.neo4j.database import Database
    from uppsne_core.pipeline.job import Job

DEFAULT_CONFIG = Path("uppsne.toml")
ConfigFile = Annotated[Path, Option("--config", "-c", help="The settings.")]
State = Annotated[str | None, Option(help="Work on the state folder of `uppsne embed` instead.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Top = Annotated[int, Option(min=1, max=100, help="How many users a list holds.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Train on this Dask scheduler's workers.")]
Accept = Annotated[bool, Option("--accept", help="Publish even if the gate fails.")]
Adopt = Annotated[bool, Option("--adopt", help="Go on with the lineage in a database that has moved.")]
Replace = Annotated[
    bool, Option("--replace", help="Train from scratch, and replace all vectors with incomparable ones.")
]


def store_of(config: Path, state: str | None) -> Store:
    return Store(state) if state else Config.load(config).store()


def connect() -> "Database":
    from uppsne_connectors.neo4j.credentials import Credentials
    from uppsne_connectors.neo4j.database import Database

    return Database(Credentials.from_environment())


@contextmanager
def configured_job(config: Path, cluster: str | None = None) -> Iterator["Job"]:
    settings = Config.load(config)
    if cluster:
        settings = settings.model_copy(update={"cluster": ClusterSettings(address=cluster)})
    from uppsne_connectors.neo4j.job import neo4j_job

    with connect() as database, progress_bars() as progress:
        yield neo4j_job(settings, database, progress)
