"""The paper's tables and figures: `python -m benchmarks.paper DATA [PLOTS]`

DATA holds the folders hamilton, rochester and ego-facebook. Without PLOTS, only the paper's own tables are made.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks import paper_peers, peers
from benchmarks.graphs import Benchmark, hide_some, print_header, print_row
from uppsne_core import UPPSNE
from uppsne_core.arrays import unit_rows
from uppsne_core.evaluation.labels import classification_accuracy, clustering_scores
from uppsne_core.evaluation.neighbours import by_cosine
from uppsne_core.evaluation.scorecard import profile_features
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.training.starts import fresh_model

# UPP-SNE's rows in Tables 3 and 4 of Zhang et al. (IJCAI 2017): accuracy in percent, at 1% to 10% of training users.
QUOTED = {
    "hamilton": "85.35 86.89 89.14 90.68 90.76 91.71 91.79 92.07 92.51 92.41",
    "rochester": "83.28 84.88 85.89 86.14 87.20 87.83 87.61 87.82 88.33 88.20",
}
SOLVERS: dict[str, dict[str, Any]] = {"exact": {"solver": "exact", "rounds": 40}, "streaming": {}}
SPLITS = 4  # one has only 40 to 200 newcomers
SWEEPS = {"dimensions": range(32, 257, 32), "walks": range(1, 9), "window": range(4, 21, 2)}


def contenders(benchmark: Benchmark) -> tuple[dict[str, Any], list[float]]:
    """Each method's features on the whole graph, and the exact solver's objective."""
    graph = benchmark.graph(benchmark.everything)
    fits = {
        f"`profile`, {name}": UPPSNE("profile", **options).fit(graph.matrix(), benchmark.attributes)
        for name, options in SOLVERS.items()
    }
    features: dict[str, Any] = {name: fit.embedding_ for name, fit in fits.items()}
    features["`joint`"] = UPPSNE().fit_transform(graph.matrix(), benchmark.attributes)
    features["DeepWalk"] = unit_rows(peers.deepwalk(graph)[0])
    features |= {f"LINE-{order}": paper_peers.line(graph, order) for order in (1, 2)}
    profiles = profile_features(benchmark.data().profiles)
    features |= {"node2vec": paper_peers.node2vec(graph), "TADW": paper_peers.tadw(graph, profiles)}
    features |= {"LANE": paper_peers.lane(graph, profiles), "profile only": profiles}
    return features, fits["`profile`, exact"].losses_


def newcomer_recalls(benchmark: Benchmark, seed: int) -> list[float]:
    """Of an untrained μ and of each solver's, on one random split."""
    split = replace(benchmark, known=hide_some(benchmark.everything, len(benchmark.keys), seed))
    models = [fresh_model(split.data(), ModelSettings(kind="profile"))]
    for options in SOLVERS.values():
        models.append(UPPSNE("profile", **options).fit(split.graph().matrix(), split.attributes).model_)
    return [split.recall(by_cosine(model.vectors), newcomers=True) for model in models]


def print_newcomers(benchmarks: dict[str, Benchmark]) -> None:
    print_header("newcomers' friends found, %", "untrained μ", *SOLVERS)
    for name, benchmark in benchmarks.items():
        print_row(name, *np.mean([newcomer_recalls(benchmark, seed) for seed in range(SPLITS)], axis=0))


def plot_sensitivity(benchmarks: dict[str, Benchmark], path: Path) -> None:
    figure = Figure(figsize=(11, 3), layout="constrained")
    for axes, (setting, values) in zip(figure.subplots(1, 3, sharey=True), SWEEPS.items(), strict=True):
        for name in QUOTED:
            benchmark, adjacency = benchmarks[name], benchmarks[name].graph(benchmarks[name].everything).matrix()
            fits = (
                UPPSNE("profile").set_params(**{setting: value}).fit_transform(adjacency, benchmark.attributes)
                for value in values
            )
            axes.plot(
                values,
                [100 * classification_accuracy(vectors, benchmark.labels, 0.05) for vectors in fits],
                "o-",
                label=name,
            )
        axes.set(xlabel="walks in each round" if setting == "walks" else setting, ylim=(80, 100))
    figure.axes[0].set(ylabel="accuracy at 5%")
    figure.axes[0].legend()
    figure.savefig(path, dpi=90)


def main(data: Path, plots: Path | None = None) -> None:
    benchmarks = {name: Benchmark.read(data / name) for name in (*QUOTED, "ego-facebook")}
    convergence = Figure(figsize=(11, 3), layout="constrained")
    for axes, (name, benchmark) in zip(convergence.subplots(1, 3), benchmarks.items(), strict=True):
        features, objective = contenders(benchmark)
        axes.plot(objective)
        axes.set(title=name, xlabel="iteration", ylabel="objective (Eq. 10)")
        if name in QUOTED:
            print_header(name, *(f"{percent}%" for percent in range(1, 11)))
            for method, matrix in features.items():
                print_row(
                    method,
                    *(
                        100 * classification_accuracy(matrix, benchmark.labels, percent / 100)
                        for percent in range(1, 11)
                    ),
                )
            print_row("UPP-SNE (quoted)", *QUOTED[name].split())
        else:
            print_header(f"k-means on {name}", "accuracy, %", "NMI, %")
            for method, matrix in features.items():
                print_row(method, *(100 * score for score in clustering_scores(matrix, benchmark.labels)))
    if plots is None:
        return
    plots.mkdir(parents=True, exist_ok=True)
    convergence.savefig(plots / "convergence.png", dpi=90)
    print_newcomers(benchmarks)
    plot_sensitivity(benchmarks, plots / "sensitivity.png")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
