"""Whole nights on one server, as commands, beside a peer: `python -m benchmarks.night USERS|FOLDER [--old UPPSNE]`

The peers are GDS (project, FastRP, and write to an indexed property), and perhaps another release's `uppsne` command.
"""

import json
import os
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import psutil
import typer

from benchmarks import peers
from benchmarks.graphs import NO_LABELS, Benchmark, print_header, print_row
from benchmarks.large import UPPSNE, print_run
from uppsne_connectors.config import Config
from uppsne_connectors.neo4j import cookbook
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.load import Loader
from uppsne_core.arrays import sample_rows
from uppsne_core.data.synthetic import synthetic_network
from uppsne_core.evaluation.neighbours import by_cosine, nearest
from uppsne_core.pipeline.folders import Folders

IDLE_PERCENT = 25 / (os.cpu_count() or 1)  # a quarter of one core


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def timed_when_idle(work: Callable[[], object]) -> float:
    """Neo4j goes on merging an index for minutes after writes, which would take a core from the other side."""
    deadline = time.monotonic() + 1800
    while psutil.cpu_percent(2) > IDLE_PERCENT:
        if time.monotonic() > deadline:
            raise RuntimeError("This machine is busy with something else. Run the benchmark when it is idle.")
    return timed(work)


def gds_night(database: Database) -> None:
    database.write("CALL gds.graph.project('night', 'User', {FRIEND: {orientation: 'UNDIRECTED'}})")
    settings = {"embeddingDimension": 128, "concurrency": peers.THREADS, "writeProperty": "fastrp"}
    database.write("CALL gds.fastRP.write('night', $settings)", settings=settings)
    database.write("CALL gds.graph.drop('night') YIELD graphName")
    database.write(
        "CREATE VECTOR INDEX fastrp IF NOT EXISTS FOR (u:User) ON u.fastrp "
        "OPTIONS {indexConfig: {`vector.dimensions`: 128}}"
    )
    database.write("CALL db.awaitIndexes(3600)")


def similar_recall(database: Database, config: Config) -> tuple[float, float]:
    """The percentage of the true ten nearest that `similar` returns, with no allowance for ties, and its ms."""
    store, query = config.store(), cookbook.query("similar", config, cookbook.has_search(database))
    scene = Folders(store).scene(store.history()[-1].id)
    users = sample_rows(np.flatnonzero(scene.searchable), 500)
    exact, _ = nearest(by_cosine(scene.vectors), users, len(scene.vectors), 11, among=scene.searchable)
    began, found = (
        time.perf_counter(),
        [{row["key"] for row in database.read(query, key=user)} for user in users.tolist()],
    )
    milliseconds = 1000 * (time.perf_counter() - began) / len(users)
    return 10 * float(
        np.mean([len(keys & set(true)) for keys, true in zip(found, exact.tolist(), strict=True)])
    ), milliseconds


def main(
    graph: str,
    old: Annotated[Path | None, typer.Option(help="Another release's command.")] = None,
    gds: Annotated[bool, typer.Option(help="Run GDS too.")] = True,
    later: Annotated[int, typer.Option(help="How many later nights, each with 1% new friendships.")] = 3,
) -> None:
    if graph.isdecimal():
        keys, attributes, links = synthetic_network(int(graph), round((10 + later / 10) * int(graph)))
        benchmark = Benchmark(keys, attributes, links, links, NO_LABELS)
    else:
        benchmark = Benchmark.read(Path(graph))
    lots, rows = np.random.default_rng(0).integers(1, 101, benchmark.everything.size), list[tuple[object, ...]]()
    with peers.server(with_gds=gds, heap="3g") as (database, environment), TemporaryDirectory() as scratch:
        path, theirs = benchmark.write_config(Path(scratch)), Path(scratch, "theirs.toml")
        theirs.write_text(path.read_text().replace("embedding", "theirs").replace("directed = true", ""))
        run = partial(subprocess.run, env=os.environ | environment, check=True, stdout=subprocess.DEVNULL)
        sides: dict[str, Callable[[], object]] = {"uppsne": partial(run, [*UPPSNE, "run", "--config", path])}
        if gds:
            sides["GDS"] = partial(gds_night, database)
        if old:
            sides["the other release"] = partial(run, [old, "run", "--config", theirs])
        for night in range(later + 1):
            title, chosen = (f"night {night + 1}", lots == night) if night else ("first night", lots > later)
            profiles = benchmark.attributes.select([]) if rows else benchmark.attributes
            Loader(database).load(benchmark.keys, profiles, benchmark.everything.take(chosen), overwrite=True)
            ours, *others = map(timed_when_idle, sides.values())
            rows.append((title, ours, *(f"{seconds:.1f} ({seconds / ours:.2f} ×)" for seconds in others)))
            print_run(title, json.loads(Config.load(path).store().history()[-1].model_dump_json()))
            if night == 0:  # while the stored vectors are exactly the run's
                share, milliseconds = similar_recall(database, Config.load(path))
                print(f"`similar` finds {share:.1f}% of the true ten, in {milliseconds:.1f} ms.", flush=True)
        print_header("seconds", *sides)
        for row in rows:
            print_row(*row)
        seconds = timed(partial(run, [*UPPSNE, "recommend", "--config", path], cwd=scratch))
        print(f"`uppsne recommend` takes {seconds:.0f} s.")


if __name__ == "__main__":
    typer.run(main)
