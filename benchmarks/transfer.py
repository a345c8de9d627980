"""Moving data, against plain driver loops, and the sign-up query's latency: `python -m benchmarks.transfer FOLDER`"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import neo4j
from upath import UPath

from benchmarks import peers
from benchmarks.graphs import Benchmark, print_header, print_row
from uppsne_connectors.config import Config
from uppsne_connectors.neo4j import cookbook
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.job import neo4j_job
from uppsne_connectors.neo4j.load import Loader
from uppsne_connectors.neo4j.names import Names
from uppsne_connectors.neo4j.record import Claim
from uppsne_connectors.neo4j.vectors import BATCH, VectorStore
from uppsne_connectors.neo4j.writer import Writer
from uppsne_core.pipeline.job import Job
from uppsne_core.pipeline.ledger import Ledger
from uppsne_core.pipeline.manifest import Options
from uppsne_core.pipeline.runner import finish, run_job
from uppsne_core.pipeline.snapshot import write_friendships
from uppsne_core.pipeline.stages import publication_of
from uppsne_core.progress import quiet

WARMING = 2


def median_seconds(
    *works: Callable[[], object], reset: Callable[[], object] = lambda: None, repeats: int = 5
) -> list[float]:
    """The works take turns, so that each meets a server that is equally warm. The first turns only warm it."""
    seconds: list[list[float]] = [[] for _ in works]
    for _ in range(WARMING + repeats):
        for work, own in zip(works, seconds, strict=True):
            began = time.perf_counter()
            work()
            own.append(time.perf_counter() - began)
            reset()
    return [median(own[WARMING:]) for own in seconds]


def compare_reads(database: Database, job: Job, count: int) -> None:
    def row_each(tx: neo4j.Transaction) -> list[tuple[int, int]]:
        return [(row[0], row[1]) for row in tx.run("MATCH (a:User)-[:FRIEND]->(b:User) RETURN a.id, b.id")]

    ours, theirs = median_seconds(
        lambda: write_friendships(job.source, UPath(job.store.root / "scratch")),
        lambda: database.transact(row_each, writing=False),
        repeats=3,
    )
    print_row("extracting friendships", f"{count / ours:,.0f}", f"{count / theirs:,.0f}", theirs / ours)


def compare_writes(database: Database, job: Job, config: Config, run_id: str) -> None:
    publication = publication_of(job, job.store.load(run_id))
    writer = Writer(Claim.for_run(database, config.output_id, publication.run), len(publication.keys))
    store = VectorStore(database, Names(config.graph, config.output), writer, [])
    keys, vectors = publication.keys.to_pylist(), publication.vectors[:]

    def python_lists() -> None:
        for start in range(0, len(keys), BATCH):
            rows = list(zip(keys[start : start + BATCH], vectors[start : start + BATCH].tolist(), strict=True))
            database.write(
                "UNWIND $rows AS row MATCH (u:User {id: row[0]}) "
                "CALL db.create.setNodeVectorProperty(u, 'plain', row[1])",
                rows=rows,
            )

    def reset() -> None:
        store.clear("(u:User)", "true")
        database.write("MATCH (u:User) REMOVE u.plain")

    ours, theirs = median_seconds(
        lambda: store.update(publication, Ledger.blank(len(keys)), quiet), python_lists, reset=reset, repeats=9
    )
    print_row("writing vectors", f"{len(keys) / ours:,.0f}", f"{len(keys) / theirs:,.0f}", theirs / ours)


def signup_milliseconds(database: Database, config: Config, benchmark: Benchmark) -> float:
    profiles = [profile | {"id": -1 - row} for row, profile in enumerate(benchmark.attributes[:300].to_pylist())]
    database.write("UNWIND $profiles AS profile CREATE (u:User) SET u = profile", profiles=profiles)
    query = cookbook.query("signup", config)
    (seconds,) = median_seconds(
        lambda: database.write(query, key=profiles.pop()["id"]), repeats=len(profiles) - WARMING
    )
    return 1000 * seconds


def main(folder: Path) -> None:
    benchmark = Benchmark.read(folder)
    with peers.server() as (database, _), TemporaryDirectory() as scratch:
        Loader(database).load(benchmark.keys, benchmark.attributes, benchmark.everything)
        (path := Path(scratch, "uppsne.toml")).write_text(
            'graph = {label = "User", key = "id", relationships = ["FRIEND"], '
            f"attributes = {json.dumps(benchmark.attributes.column_names)}}}\n"
            'output = {property = "embedding", signup = true}'
        )
        config = Config.load(path)
        job = neo4j_job(config, database)
        run = run_job(job, Options(dry_run=True))
        print_header("work", "uppsne, per second", "driver loop, per second", "ratio")
        compare_reads(database, job, len(benchmark.everything.sources))
        compare_writes(database, job, config, run.id)
        run.options.dry_run = False
        job.store.save(run)
        finish(job, run.id)
        print(f"\nThe sign-up query takes {signup_milliseconds(database, config, benchmark):.1f} ms (median).")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
