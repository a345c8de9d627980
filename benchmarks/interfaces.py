"""All that users call, on a synthetic graph and one ten times its size: `python -m benchmarks.interfaces USERS`"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import peers
from benchmarks.dag import dag_times
from benchmarks.graphs import print_header, print_row
from benchmarks.large import UPPSNE
from benchmarks.night import timed
from uppsne_connectors.config import Config
from uppsne_connectors.files.source import FileSource
from uppsne_connectors.neo4j import cookbook
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.report import pages
from uppsne_core import UPPSNE as Estimator
from uppsne_core.data.synthetic import synthetic_network
from uppsne_core.pipeline.health import output_health
from uppsne_core.pipeline.store import Store

FILES = "--users users.csv --edges edges.csv"
UP_TO_A_RUN = {
    "`--version`": "--version",
    "`load`": f"load {FILES}",
    "`init`": "init",
    "`check`": "check",
    "`run`, first night": "run",
    "`run`, with no change": "run",
}
AFTER_A_RUN = {
    "`status`": "status",
    "`report`": "report",
    "`similar`": "similar 5",
    "`recommend`": "recommend",
    "`compare`": "compare",
    "`rollback`": "rollback",
    "`forget`": "forget 7",
}
REPEATS = 200


def dashboard(store: Store) -> None:
    history = store.history()
    view = {"health": output_health(history, timedelta(days=1)), "link": "", "library_url": ""}
    pages.render("nights", True, **view, **pages.nights_view(history))


def each_call(work: Callable[[int], object]) -> float:
    for key in range(REPEATS):
        work(key)
    return timed(lambda: [work(key) for key in range(REPEATS, 2 * REPEATS)]) / REPEATS


def measure(n_users: int, folder: Path, database: Database, environment: dict[str, str]) -> Iterator[tuple[str, float]]:
    users, edges = (table.to_pandas() for table in synthetic_network(n_users, 10 * n_users, seed=1).tables())
    for name, frame in {"users": users, "edges": edges, "known": edges[edges.index % 10 > 0]}.items():
        frame.to_csv(folder / f"{name}.csv", index=False)

    def command(line: str) -> float:
        quiet = partial(subprocess.run, cwd=folder, env=os.environ | environment, check=True, capture_output=True)
        return timed(partial(quiet, [*UPPSNE, *line.split()]))

    yield from ((name, command(line)) for name, line in UP_TO_A_RUN.items())
    yield from dag_times(folder, database.credentials)
    yield from ((name, command(line)) for name, line in AFTER_A_RUN.items())
    config = Config.load(folder / "uppsne.toml")
    store, last = config.store(), config.store().history()[-1]
    for name in ("similar", "people-you-may-know"):
        yield f"Cypher `{name}`", each_call(partial(ask, database, cookbook.query(name, config)))
    yield "`remove`", command("remove --yes")
    users[users.id != 7].to_csv(folder / "left.csv", index=False)
    yield (
        "`evaluate`",
        command(f"evaluate --vectors {store.export(last.id)} --users left.csv --edges known.csv --hidden edges.csv"),
    )
    yield "reading both CSV files", timed(FileSource(folder / "users.csv", folder / "edges.csv").numbered)
    model = Estimator.load(str(store.folder(last.id) / "model.npz"))
    yield "Python `transform` of one profile", each_call(lambda key: model.transform([{"city": "Lagos", "born": 1990}]))
    yield "Python `recommend` for one user", each_call(lambda key: model.recommend(key + 10))
    for night in range(400 - len(store.history())):
        store.save(last.model_copy(update={"id": f"20200101T000000-{night:06x}"}))
    yield "the dashboard's page, with 400 runs", timed(partial(dashboard, store))


def ask(database: Database, query: str, key: int) -> None:
    database.read(query, key=key)


def main(small: int) -> None:
    columns = []
    for n_users in (small, 10 * small):
        with peers.server(heap="2g") as (database, environment), TemporaryDirectory() as scratch:
            columns.append(dict(measure(n_users, Path(scratch), database, environment)))
    print_header("seconds", f"{small:,} users", f"{10 * small:,} users", "ratio")
    for name, seconds in columns[0].items():
        print_row(name, f"{seconds:.3g}", f"{columns[1][name]:.3g}", columns[1][name] / seconds)


if __name__ == "__main__":
    main(int(sys.argv[1]))
