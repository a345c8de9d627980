"""`uppsne embed` against its peers: `python -m benchmarks.quality FOLDER… [--text COLUMN] [--keep FOLDER]`"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import typer

from benchmarks import peers
from benchmarks.graphs import Benchmark, print_header, print_row
from uppsne_connectors.files.options import FileOptions
from uppsne_connectors.files.sink import FileSink, read_vectors
from uppsne_connectors.files.source import FileSource
from uppsne_core.arrays import Floats
from uppsne_core.data.likeness import tf_idf
from uppsne_core.evaluation.baselines import (
    by_fastrp,
    by_following_back,
    by_mutual_friends,
    by_popularity,
    by_profile,
    by_resource_allocation,
)
from uppsne_core.evaluation.neighbours import by_cosine
from uppsne_core.pipeline.job import Job
from uppsne_core.pipeline.lists import write_lists
from uppsne_core.pipeline.manifest import Options
from uppsne_core.pipeline.runner import run_job
from uppsne_core.pipeline.store import Store

MOST_QUERIES = 5000


def embed(benchmark: Benchmark, users: Path, out: Path) -> Floats:
    keys, known = benchmark.keys, benchmark.known
    with TemporaryDirectory() as scratch:
        edges = pa.table({"source": keys.take(known.sources), "target": keys.take(known.targets)})
        pq.write_table(edges, path := Path(scratch, "edges.parquet"))
        source = FileSource(users, path, FileOptions(text=benchmark.text, directed=known.directed))
        run_job(job := Job(Store(scratch), source, FileSink(out)), Options())
        write_lists(job, out.with_suffix(".lists.parquet"), 10)
    return read_vectors(out, keys)


def compare(benchmark: Benchmark, folder: Path, out: Path) -> list[float]:
    """Print the graph's row, and return our ratios: the vectors' two, and the lists' two."""
    vectors, data = embed(benchmark, folder / "users.parquet", out), benchmark.data()
    recalls, graph = partial(benchmark.recalls, most_queries=MOST_QUERIES), data.graph
    ours, lists = recalls(by_cosine(vectors)), recalls(benchmark.lists(out.with_suffix(".lists.parquet")))
    fastrps = [*map(recalls, by_fastrp(graph, 128)), *map(recalls, map(by_cosine, peers.fastrp_with_profiles(data)))]
    rankers = {"tf-idf": by_profile(tf_idf(data.profiles)), "ALS": peers.als(graph), "popular": by_popularity(graph)}
    rankers |= {"Adamic–Adar": by_mutual_friends(graph), "allocation": by_resource_allocation(graph)}
    rankers |= {"follow back": by_following_back(graph)} if len(graph.directions) else {}
    found = {"FastRP": tuple(np.max(fastrps, axis=0))} | {name: recalls(ranker) for name, ranker in rankers.items()}
    rival, best = max(found, key=lambda name: found[name][0]), np.max(list(found.values()), axis=0)
    fastrp, vector_peer = found["FastRP"][0], max(found["FastRP"][1], found["tf-idf"][1])
    friends, newcomers = (
        (lists[0], f"{best[0]:.1f} {rival}", ours[0], fastrp),
        (lists[1], best[1], ours[1], vector_peer),
    )
    print_row(folder.name, f"{len(vectors):,}", *friends, *newcomers, benchmark.scores(vectors)[2])
    pairs = [(ours[0], fastrp), (ours[1], vector_peer), (lists[0], best[0]), (lists[1], best[1])]
    return [mine / theirs if theirs >= 2 else np.nan for mine, theirs in pairs]


def main(
    folders: list[Path],
    text: Annotated[list[str] | None, typer.Option(help="A column whose words count.")] = None,
    keep: Annotated[Path | None, typer.Option(help="A folder for the vectors.")] = None,
) -> None:
    friends, newcomers = (
        ("lists", "best peer", "vectors", "FastRP"),
        ("newcomers: lists", "best peer", "vectors", "vector peer"),
    )
    print_header("graph", "users", *friends, *newcomers, "label@5")
    with TemporaryDirectory() as scratch:
        out = keep or Path(scratch)
        ratios = [compare(Benchmark.read(each, text or ()), each, out / f"{each.name}.parquet") for each in folders]
    means = np.exp(np.nanmean(np.log(ratios), axis=0))
    print(
        "\nGeometric means. Vectors: friends {:.2f} times FastRP, newcomers {:.2f} times the best vector peer.".format(
            *means
        )
    )
    print("Lists: {:.2f} and {:.2f} times the best peer.".format(*means[2:]))


if __name__ == "__main__":
    typer.run(main)
