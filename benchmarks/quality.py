"""The default model's scores, as the mean of three seeds: `python -m benchmarks.quality FOLDER…`"""

import sys
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.graphs import Benchmark, print_header, print_row
from uppsne_core import UPPSNE
from uppsne_core.evaluation.neighbours import by_cosine, by_mutual_friends


def main(folders: list[Path]) -> None:
    print_header("graph", "friends", "newcomers", "label@5", "FastRP's friends", "Adamic–Adar's friends")
    for folder in folders:
        benchmark = Benchmark.read(folder)
        graph = benchmark.graph()
        seeds = [UPPSNE(random_state=seed).fit_transform(graph.matrix(), benchmark.attributes) for seed in range(3)]
        ours = np.mean([benchmark.scores(vectors) for vectors in seeds], axis=0)
        fastrp = max(
            benchmark.recall(by_cosine(peers.fastrp(graph, weights))) for weights in peers.FASTRP_WEIGHTS.values()
        )
        print_row(folder.name, *ours, fastrp, benchmark.recall(by_mutual_friends(graph)))


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
