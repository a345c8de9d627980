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
from benchmarks.graphs import Dataset, print_header, print_row
from uppsne_connectors.config import Config
from uppsne_connectors.demo import CONFIG
from uppsne_connectors.neo4j.load import Loader
from uppsne_core import UPPSNE
from uppsne_core.evaluation.neighbours import by_cosine
from uppsne_core.pipeline import costs
from uppsne_core.pipeline.manifest import Manifest
from uppsne_core.pipeline.models import load_model
from uppsne_core.pipeline.protocols import Size
from uppsne_core.synthetic import synthetic_network

ASKERS = 6000


def report(title: str, run: Manifest) -> None:
    print_header(title, *run.stages, "all")
    seconds = [record.seconds or 0.0 for record in run.stages.values()]
    megabytes = [round((record.peak_bytes or 0) / 1e6) for record in run.stages.values()]
    print_row("seconds", *seconds, sum(seconds))
    print_row("peak MB", *megabytes, max(megabytes))
    size = Size(*(int(run.figure("check", name) or 0) for name in Size._fields))
    guessed_seconds, guessed_bytes = costs.seconds(size, run.model), costs.needed_bytes(size, run.model)
    print(f"\n{size}. Estimates for a first run: {guessed_seconds:.0f} s and {guessed_bytes / 1e6:.0f} MB.")
    print(
        f"{run.figure('train', 'walks')} walks, {run.stages['publish'].figures}, {run.stages['verify'].figures}",
        flush=True,
    )


def measure(n_users: int, scratch: Path) -> None:
    keys, attributes, everything = synthetic_network(n_users, round(10.2 * n_users))
    order = np.random.default_rng(0).permutation(len(everything.low))
    dataset = Dataset(keys, attributes, everything, everything.take(np.sort(order[: 10 * n_users])), np.empty(0, int))
    (path := scratch / "uppsne.toml").write_text(CONFIG)
    store = Config.load(path).store()
    with peers.server(heap="5g") as (database, environment):
        nights = {"first night": dataset.known, "1% new friendships": everything.take(np.sort(order[-n_users // 10 :]))}
        for title, friendships in nights.items():
            Loader(database).load(
                keys, attributes if friendships is dataset.known else attributes.select([]), friendships, overwrite=True
            )
            command = [sys.executable, "-m", "uppsne_connectors", "run", "--config", str(path)]
            subprocess.run(command, env=os.environ | environment, check=True, stdout=subprocess.DEVNULL)
            report(f"{n_users:,} users, {title}", store.history()[-1])
    ours = dataset.recall(by_cosine(load_model(store.folder(store.history()[0].id)).vectors), most_askers=ASKERS)
    fastrp = {
        name: round(dataset.recall(by_cosine(peers.fastrp(dataset.graph(), weights)), most_askers=ASKERS), 1)
        for name, weights in peers.FASTRP_WEIGHTS.items()
    }
    print(f"\nHidden friends found on the first night: uppsne {ours:.1f}, FastRP {fastrp}", flush=True)


if __name__ == "__main__":
    UPPSNE(rounds=1).fit(np.ones((3, 3)))  # so that no run's time includes compiling
    for users in map(int, sys.argv[1:] or ["100000", "1000000"]):
        with TemporaryDirectory() as folder:
            measure(users, Path(folder))
