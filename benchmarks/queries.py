"""`people-you-may-know` on each Neo4j version, against the file's lists: `python -m benchmarks.queries FOLDER…`"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from benchmarks.graphs import Benchmark, print_header, print_row
from benchmarks.peers import server
from uppsne_connectors.config import Config
from uppsne_connectors.neo4j import cookbook
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.job import neo4j_job
from uppsne_connectors.neo4j.load import Loader
from uppsne_connectors.neo4j.sandbox import MAIN_CLASSES
from uppsne_core.arrays import Ints, sample_rows
from uppsne_core.pipeline.lists import write_lists
from uppsne_core.pipeline.manifest import Options
from uppsne_core.pipeline.runner import run_job

QUERIES = 1000


def ask(database: Database, query: str, users: Ints, lists: Ints) -> list[float]:
    """Fill in these users' lists, and return the milliseconds that each took."""
    times = []
    for user in users.tolist():
        began, found = time.perf_counter(), [row["key"] for row in database.read(query, key=user)]
        times.append(1000 * (time.perf_counter() - began))
        lists[user, : len(found)] = found
    return times


def measure(benchmark: Benchmark, database: Database, config: Config, out: Path) -> list[float]:
    run_job(job := neo4j_job(config, database), Options())
    write_lists(job, out, 10)
    query, lists = cookbook.query("people-you-may-know", config, cookbook.has_search(database)), benchmark.lists(out)
    ask(database, query, benchmark.task(False, QUERIES).queries, answers := np.full_like(lists, -1))
    times = ask(database, query, sample_rows(np.arange(len(lists)), QUERIES, seed=1), answers)
    hubs = ask(database, query, np.argsort(benchmark.graph().degrees)[-20:], answers)
    return [
        *(benchmark.recall(each, False, QUERIES) for each in (answers, lists)),
        *np.percentile(times, [50, 99]),
        max(hubs),
    ]


def main(folders: list[Path]) -> None:
    print_header(
        "graph", "Neo4j", "friends in Cypher", "in the file", "median ms", "99th percentile", "slowest of 20 hubs"
    )
    for folder in folders:
        benchmark = Benchmark.read(folder)
        for version in MAIN_CLASSES:
            with server(version=version) as (database, _), TemporaryDirectory() as scratch:
                Loader(database).load(benchmark.keys, benchmark.attributes, benchmark.known)
                config = Config.load(benchmark.write_config(Path(scratch)))
                print_row(folder.name, version, *measure(benchmark, database, config, Path(scratch, "lists.parquet")))


if __name__ == "__main__":
    typer.run(main)
