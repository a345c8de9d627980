"""The paper's tables and figures: `python -m benchmarks.paper DATA PLOTS`

DATA holds the folders hamilton, rochester and ego-facebook. The tables are printed, and the plots go to PLOTS.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks import peers
from benchmarks.graphs import Benchmark, hide_some, print_header, print_row
from uppsne_core import UPPSNE
from uppsne_core.arrays import unit_rows
from uppsne_core.evaluation.labels import classification_accuracy, clustering_scores
from uppsne_core.evaluation.neighbours import by_cosine
from uppsne_core.evaluation.scorecard import profile_features
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.training.starts import fresh_model

# Tables 3 and 4 of Zhang, Yin, Zhu and Zhang (IJCAI 2017): accuracy in percent, at 1% to 10% of training users.
QUOTED = {
    "hamilton": {
        "UPP-SNE": "85.35 86.89 89.14 90.68 90.76 91.71 91.79 92.07 92.51 92.41",
        "DeepWalk": "84.64 86.76 87.63 89.40 89.67 90.11 90.37 90.81 90.79 90.51",
        "LINE-1": "80.68 83.16 83.98 86.94 87.36 88.22 89.11 89.56 89.89 89.90",
        "LINE-2": "80.23 82.41 83.03 86.78 86.79 87.87 88.36 89.05 89.15 89.55",
        "node2vec": "85.16 87.46 88.01 90.18 90.14 90.62 90.89 91.45 91.38 91.20",
        "TADW": "81.57 84.00 85.27 87.54 87.48 88.48 88.56 89.92 89.11 89.33",
        "LANE": "79.54 80.04 79.96 81.43 81.16 82.27 82.94 83.62 83.34 84.34",
    },
    "rochester": {
        "UPP-SNE": "83.28 84.88 85.89 86.14 87.20 87.83 87.61 87.82 88.33 88.20",
        "DeepWalk": "82.49 83.58 84.14 84.40 85.08 85.43 85.65 85.71 85.66 86.13",
        "LINE-1": "81.41 81.58 82.19 82.90 83.62 84.21 84.67 84.75 84.87 85.47",
        "LINE-2": "81.33 81.29 81.80 82.43 83.09 83.71 84.16 84.29 84.43 85.15",
        "node2vec": "82.24 82.93 83.29 83.99 84.57 84.99 85.52 85.25 85.33 86.02",
        "TADW": "80.68 80.83 81.44 81.70 81.98 82.33 82.83 83.16 83.32 84.26",
        "LANE": "80.91 80.90 80.84 80.98 81.10 81.09 81.11 81.22 81.17 81.48",
    },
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
    features["profile only"] = profile_features(benchmark.data().profiles)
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


def main(data: Path, plots: Path) -> None:
    benchmarks = {name: Benchmark.read(data / name) for name in (*QUOTED, "ego-facebook")}
    plots.mkdir(parents=True, exist_ok=True)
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
            for method, row in QUOTED[name].items():
                print_row(f"{method} (quoted)", *row.split())
        else:
            print_header(f"k-means on {name}", "accuracy, %", "NMI, %")
            for method, matrix in features.items():
                print_row(method, *(100 * score for score in clustering_scores(matrix, benchmark.labels)))
    convergence.savefig(plots / "convergence.png", dpi=90)
    print_newcomers(benchmarks)
    plot_sensitivity(benchmarks, plots / "sensitivity.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
