"""Training time against DeepWalk and GDS, on two threads: `python -m benchmarks.speed FOLDER…`"""

import sys
import time
from pathlib import Path

from benchmarks import peers
from benchmarks.graphs import Benchmark, print_header, print_row
from uppsne_connectors.neo4j.load import Loader
from uppsne_core.arrays import Floats
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.training.loop import train
from uppsne_core.training.renewal import tuned_model


def timed_fit(benchmark: Benchmark, threads: int, tune: bool = False) -> tuple[Floats, float]:
    """The best of three. As for the peers, the time starts with the graph and the features in memory."""
    data, settings, seconds = benchmark.data(), ModelSettings(threads=threads, tune=tune), []
    for _ in range(3):
        began = time.perf_counter()
        model = tuned_model(data, settings)
        train(model, data, settings)
        seconds.append(time.perf_counter() - began)
    return model.vectors[:], min(seconds)


def main(folders: list[Path]) -> None:
    print_header("graph", "method", "seconds", "× uppsne's time", "friends", "newcomers", "label@5")
    for folder in folders:
        benchmark = Benchmark.read(folder)
        results = {"uppsne": timed_fit(benchmark, 2), "uppsne, one thread": timed_fit(benchmark, 1)}
        results["uppsne, with tuning"] = timed_fit(benchmark, 2, tune=True)
        results["DeepWalk"] = peers.deepwalk(benchmark.graph())
        with peers.server(with_gds=True) as (database, _):
            Loader(database).load(benchmark.keys, benchmark.attributes.select([]), benchmark.known)
            results["GDS FastRP"] = peers.gds(database, "fastRP")
        for name, (vectors, seconds) in results.items():
            print_row(folder.name, name, seconds, f"{seconds / results['uppsne'][1]:.2f}", *benchmark.scores(vectors))


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
