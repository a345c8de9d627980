"""Training time against DeepWalk and GDS, on two threads: `python -m benchmarks.speed FOLDER…`"""

import sys
import time
from pathlib import Path

from benchmarks import peers
from benchmarks.graphs import Dataset, print_header, print_row
from uppsne_connectors.neo4j.load import Loader
from uppsne_core.arrays import Floats
from uppsne_core.settings import ModelSettings
from uppsne_core.starting import fresh_model
from uppsne_core.training import train


def timed_fit(dataset: Dataset, threads: int) -> tuple[Floats, float]:
    """The best of three. As for the peers, the time starts with the graph and the features in memory."""
    data, settings, seconds = dataset.data(), ModelSettings(threads=threads), []
    for _ in range(3):
        began = time.perf_counter()
        model = fresh_model(data, settings)
        train(model, data, settings)
        seconds.append(time.perf_counter() - began)
    return model.vectors, min(seconds)


def main(folders: list[Path]) -> None:
    print_header("graph", "method", "seconds", "× uppsne's time", "friends", "newcomers", "label@5")
    for folder in folders:
        dataset = Dataset.read(folder)
        results = {"uppsne": timed_fit(dataset, 2), "uppsne, one thread": timed_fit(dataset, 1)}
        results["DeepWalk"] = peers.deepwalk(dataset.graph())
        with peers.server(with_gds=True) as (database, _):
            Loader(database).load(dataset.keys, dataset.attributes.select([]), dataset.known)
            results["GDS Node2Vec"] = peers.gds(database, "node2vec")
            results["GDS FastRP"] = peers.gds(database, "fastRP")
        for name, (vectors, seconds) in results.items():
            print_row(folder.name, name, seconds, f"{seconds / results['uppsne'][1]:.2f}", *dataset.scores(vectors))


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
