"""Whether quality holds with age, in memory: `python -m benchmarks.turnover FOLDER…`

Each night, half a percent of the users leave, and strangers take their places in the graph. So over 200 nights
everyone is replaced once, and the graph that a fresh run sees is the same throughout.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.graphs import Benchmark, print_header, print_row
from uppsne_core.arrays import row_dots
from uppsne_core.evaluation.neighbours import by_cosine
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.training.loop import train
from uppsne_core.training.renewal import is_due, renewed, tuned_model
from uppsne_core.training.starts import continued_model

NIGHTS = 200
SCORED_EVERY = 10


def age(name: str, benchmark: Benchmark) -> None:
    data, settings, everyone = benchmark.data(), ModelSettings(), np.arange(len(benchmark.keys))
    model, last_night = tuned_model(data, settings), np.random.default_rng(0).permutation(everyone) % NIGHTS
    train(model, data, settings)
    scores, cosines, renewals = [benchmark.recalls(by_cosine(model.vectors), len(everyone))], [], 0
    for night in range(NIGHTS):
        before = model.vectors
        if is_due(model):
            model, renewals = renewed(model, data, settings), renewals + 1
        model = continued_model(model, data, data, np.where(last_night == night, -1, everyone), settings)
        train(model, data, settings, night + 1)
        cosines.append(np.median(row_dots(before[:], model.vectors[:])))
        if (night + 1) % SCORED_EVERY == 0:
            scores.append(benchmark.recalls(by_cosine(model.vectors), len(everyone)))
    pairs = (
        f"{friends:.1f} / {newcomers:.1f}" for friends, newcomers in (scores[0], scores[-1], np.min(scores, axis=0))
    )
    print_row(name, *pairs, renewals, f"{min(cosines):.3f}")


if __name__ == "__main__":
    print_header("friends / newcomers", "fresh", "after 200 nights", "lowest", "renewals", "least median cosine")
    for folder in map(Path, sys.argv[1:]):
        age(folder.name, Benchmark.read(folder))
