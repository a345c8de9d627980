"""Dask workers of one thread on loopback, against one machine: `python -m benchmarks.cluster USERS|FOLDER WORKERS…`

For a synthetic graph it prints time and memory, and for a real one recall. 0 workers stands for one machine.
"""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import psutil
import typer
from distributed import LocalCluster

from benchmarks.graphs import Benchmark, print_header, print_row
from benchmarks.large import UPPSNE, make_files
from uppsne_connectors.files.sink import read_vectors
from uppsne_core.evaluation.neighbours import by_cosine


@contextmanager
def workers(count: int) -> Iterator[Any]:
    if not count:
        yield None
        return
    addresses = dict.fromkeys(("dashboard_address", "worker_dashboard_address"), "127.0.0.1:0")
    with LocalCluster(n_workers=count, threads_per_worker=1, host="127.0.0.1", memory_limit=0, **addresses) as cluster:
        yield cluster


def peak_megabytes(process: psutil.Process) -> int:
    """The kernel's own high-water mark, in which mapped pages count."""
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return round(next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e6)


def main(
    graph: str,
    counts: list[int],
    rounds: Annotated[int | None, typer.Option(help="Fewer than the default, and accept what the gate says.")] = None,
    files: Annotated[Path | None, typer.Option(help="A folder in which to keep the synthetic graph's files.")] = None,
) -> None:
    with TemporaryDirectory() as scratch:
        if graph.isdecimal():
            make_files(int(graph), folder := files or Path(scratch))
            benchmark, edges = None, folder / "edges-1.parquet"
        else:
            benchmark, edges = Benchmark.read(folder := Path(graph)), Path(graph, "known.parquet")
        options = [f"--users={folder}/users.parquet", f"--edges={edges}", f"--out={scratch}/out.parquet", "--no-tune"]
        options += [f"--rounds={rounds}", "--accept"] if rounds else []
        print_header("workers", "train stage, seconds", "client's peak MB", "a worker's", "friends", "newcomers")
        for count in counts:
            with workers(count) as cluster:
                more = [f"--cluster={cluster.scheduler_address}"] if cluster else []
                stages = json.loads(subprocess.check_output([*UPPSNE, "embed", "--json", *options, *more]))["stages"]
                peaks = (
                    [peak_megabytes(psutil.Process(each.pid)) for each in cluster.workers.values()] if cluster else []
                )
            ranker = benchmark and by_cosine(read_vectors(Path(scratch, "out.parquet"), benchmark.keys))
            recalls = benchmark.recalls(ranker, 20_000) if benchmark and ranker else ("–", "–")
            client = {name: round(stage["peak_bytes"] / 1e6) for name, stage in stages.items()}
            worst = max(client, key=client.__getitem__)
            print_row(
                count, stages["train"]["seconds"], f"{client[worst]} ({worst})", max(peaks, default="–"), *recalls
            )


if __name__ == "__main__":
    typer.run(main)
