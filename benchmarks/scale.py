"""Synthetic graphs through Neo4j, end to end: `python -m benchmarks.scale [USERS…]`

Each graph has ten friendships for each user, and a further 2% that stay hidden for the recall.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import peers
from benchmarks.graphs import NO_LABELS, Benchmark, print_header, print_row
from uppsne_connectors.config import Config
from uppsne_connectors.demo import CONFIG
from uppsne_connectors.neo4j.load import Loader
from uppsne_core import UPPSNE
from uppsne_core.data.synthetic import synthetic_network
from uppsne_core.evaluation.baselines import by_fastrp
from uppsne_core.evaluation.neighbours import by_cosine
from uppsne_core.pipeline import costs
from uppsne_core.pipeline.folders import MODEL
from uppsne_core.pipeline.states import Run, committed

QUERIES = 6000


def report(title: str, run: Run) -> None:
    print_header(title, *run.stages, "all")
    seconds = [record.seconds or 0.0 for record in run.stages.values()]
    megabytes = [round((record.peak_bytes or 0) / 1e6) for record in run.stages.values()]
    print_row("seconds", *seconds, sum(seconds))
    print_row("peak MB", *megabytes, max(megabytes))
    size = committed(run.figures.check)
    guessed_seconds = costs.seconds(size, run.model)
    print(f"\n{size}. A first run was estimated at {guessed_seconds:.0f} s.")
    print(
        *map(run.figures.counts, ("train", "publish", "verify")),
        flush=True,
    )


def measure(n_users: int, scratch: Path) -> None:
    keys, attributes, everything = synthetic_network(n_users, round(10.2 * n_users))
    order = np.random.default_rng(0).permutation(len(everything.sources))
    benchmark = Benchmark(keys, attributes, everything, everything.take(np.sort(order[: 10 * n_users])), NO_LABELS)
    (path := scratch / "uppsne.toml").write_text(CONFIG)
    store = Config.load(path).store()
    with peers.server(heap="5g") as (database, environment):
        nights = {
            "first night": benchmark.known,
            "1% new friendships": everything.take(np.sort(order[-n_users // 10 :])),
        }
        for title, friendships in nights.items():
            Loader(database).load(
                keys,
                attributes if friendships is benchmark.known else attributes.select([]),
                friendships,
                overwrite=True,
            )
            command = [sys.executable, "-m", "uppsne_connectors", "run", "--config", str(path)]
            subprocess.run(command, env=os.environ | environment, check=True, stdout=subprocess.DEVNULL)
            report(f"{n_users:,} users, {title}", store.history()[-1])
    ours = benchmark.recall(
        by_cosine(UPPSNE.load(str(store.folder(store.history()[0].id) / MODEL)).embedding_), most_queries=QUERIES
    )
    fastrp = max(benchmark.recall(ranker, most_queries=QUERIES) for ranker in by_fastrp(benchmark.graph(), 128))
    print(f"\nHidden friends found on the first night: uppsne {ours:.1f}, FastRP {fastrp:.1f}", flush=True)


if __name__ == "__main__":
    UPPSNE(rounds=1).fit(np.ones((3, 3)))  # so that no run's time includes compiling
    for users in map(int, sys.argv[1:] or ["100000", "1000000"]):
        with TemporaryDirectory() as folder:
            measure(users, Path(folder))
