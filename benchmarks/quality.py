"""`uppsne embed` against its peers: `python -m benchmarks.quality FOLDER… [--text COLUMN] [--keep FOLDER]`"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import typer

from benchmarks import peers
from benchmarks.graphs import Benchmark, print_header, print_row
from uppsne_connectors.files.sink import FileSink, read_vectors
from uppsne_connectors.files.source import FileOptions, FileSource
from uppsne_core.arrays import Floats
from uppsne_core.data.likeness import tf_idf
from uppsne_core.evaluation.baselines import by_fastrp, by_mutual_friends, by_profile
from uppsne_core.evaluation.neighbours import by_cosine
from uppsne_core.pipeline.job import Job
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
        run_job(Job(Store(scratch), source, FileSink(out)), Options())
    return read_vectors(out, keys)


def compare(benchmark: Benchmark, folder: Path, out: Path) -> tuple[float, float]:
    """Print the graph's row, and return our two ratios."""
    vectors, data = embed(benchmark, folder / "users.parquet", out), benchmark.data()
    friends, newcomers = benchmark.recalls(by_cosine(vectors), MOST_QUERIES)
    fastrps = [benchmark.recalls(ranker, MOST_QUERIES) for ranker in by_fastrp(data.graph, 128)]
    fastrps += [benchmark.recalls(by_cosine(each), MOST_QUERIES) for each in peers.fastrp_with_profiles(data)]
    fastrp, profile = np.max(fastrps, axis=0), benchmark.recalls(by_profile(tf_idf(data.profiles)), MOST_QUERIES)
    mutual, peer = benchmark.recall(by_mutual_friends(data.graph), False, MOST_QUERIES), max(fastrp[1], profile[1])
    cells = friends, fastrp[0], f"{friends / fastrp[0]:.2f}", profile[0], mutual, newcomers, peer
    print_row(folder.name, f"{len(vectors):,}", *cells, benchmark.scores(vectors)[2])
    return friends / fastrp[0], newcomers / peer if peer >= 2 else np.nan


def main(
    folders: list[Path],
    text: Annotated[list[str] | None, typer.Option(help="A column whose words count.")] = None,
    keep: Annotated[Path | None, typer.Option(help="A folder for the vectors.")] = None,
) -> None:
    names = "friends", "FastRP", "ratio", "tf-idf", "Adamic–Adar", "newcomers", "best vector peer", "label@5"
    print_header("graph", "users", *names)
    with TemporaryDirectory() as scratch:
        out = keep or Path(scratch)
        ratios = [compare(Benchmark.read(each, text or ()), each, out / f"{each.name}.parquet") for each in folders]
    friends, newcomers = np.exp(np.nanmean(np.log(ratios), axis=0))
    print(f"\nGeometric means: friends {friends:.2f} times FastRP's, newcomers {newcomers:.2f} times the best peer's.")


if __name__ == "__main__":
    typer.run(main)
