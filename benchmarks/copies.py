"""Whether quality holds with size: `python -m benchmarks.copies FOLDER [COPIES]`

Copies of a Facebook100 graph lie side by side. Each has its own majors, minors and dorms, and a value that names it.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.graphs import NO_LABELS, Benchmark, print_header, print_row
from uppsne_core.data.links import Links
from uppsne_core.evaluation.baselines import by_fastrp
from uppsne_core.evaluation.neighbours import by_cosine
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.training.loop import train
from uppsne_core.training.renewal import tuned_model

OWN = {"major", "minor", "dorm"}
QUERIES = 4000


def side_by_side(one: Benchmark, copies: int) -> Benchmark:
    n_users, columns = len(one.keys), one.attributes.to_pydict() | {"copy": ["copy"] * len(one.keys)}
    attributes = {
        name: [
            f"{value} {copy}" if value and name in {*OWN, "copy"} else value for copy in range(copies) for value in own
        ]
        for name, own in columns.items()
    }

    def repeated(links: Links) -> Links:
        offsets = np.repeat(np.arange(copies, dtype=np.int32) * n_users, links.size)
        return Links(np.tile(links.sources, copies) + offsets, np.tile(links.targets, copies) + offsets)

    keys = pa.array(np.arange(copies * n_users))
    return Benchmark(keys, pa.table(attributes), repeated(one.everything), repeated(one.known), NO_LABELS)


def main(folder: Path, most: int = 60) -> None:
    print_header("copies", "users", "friends", "newcomers", "FastRP's friends", "tuning, s", "training, s")
    for copies in (1, most):
        benchmark, settings = side_by_side(Benchmark.read(folder), copies), ModelSettings()
        data, began = benchmark.data(), time.perf_counter()
        model, tuned = tuned_model(data, settings), time.perf_counter()
        train(model, data, settings)
        seconds = tuned - began, time.perf_counter() - tuned
        fastrp = max(benchmark.recall(ranker, False, QUERIES) for ranker in by_fastrp(data.graph, 128))
        ours = benchmark.recalls(by_cosine(model.vectors), QUERIES)
        print_row(copies, f"{len(benchmark.keys):,}", *ours, fastrp, *seconds)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
