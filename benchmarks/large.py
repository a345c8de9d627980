"""A synthetic graph through `uppsne embed --state`, on two nights: `python -m benchmarks.large USERS [OPTIONS]`"""

import json
import multiprocessing
import os
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import pyarrow.parquet as pq
import typer

from benchmarks.graphs import print_header, print_row
from uppsne_core.data.synthetic import synthetic_network

UPPSNE = [sys.executable, "-m", "uppsne_connectors"]


def write_files(n_users: int, folder: Path) -> None:
    """Ten friendships for each user in edges-1, and 1% more in edges-2."""
    users, edges = synthetic_network(n_users, round(10.1 * n_users)).tables()
    pq.write_table(users, folder / "users.parquet")
    pq.write_table(edges.filter(np.random.default_rng(0).random(len(edges)) < 1 / 1.01), folder / "edges-1.parquet")
    pq.write_table(edges, folder / "edges-2.parquet")


def make_files(n_users: int, folder: Path) -> None:
    """In another process, whose memory goes back."""
    if not (folder / "edges-2.parquet").exists():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(write_files, (n_users, folder))


def print_run(title: str, run: dict[str, Any]) -> None:
    print_header(title, *run["stages"], "all")
    seconds, peaks = ([stage[figure] for stage in run["stages"].values()] for figure in ("seconds", "peak_bytes"))
    print_row("seconds", *seconds, sum(seconds))
    print_row("peak MB", *(round(peak / 1e6) for peak in [*peaks, max(peaks)]))
    check, recall = run["figures"]["check"], run["figures"]["gate"]["recall"]
    estimate = check["later_seconds" if run["parent"] else "seconds"]
    print(f"\nEstimated: {estimate} s and {check['memory'] / 1e6:.0f} MB. Beyond 400 MB, the peak is", end=" ")
    print(f"{(max(peaks) - 400e6) / check['users']:.0f} bytes for each user. {run['figures']['publish']}")
    recall |= {"last night's vectors, of the new friendships": run["figures"]["gate"]["foreseen"]}
    found = (f"{name} {each['value']:.1%} ± {100 * each['error']:.1f}" for name, each in recall.items() if each)
    print("Friends found:", ", ".join(found), flush=True)


def main(
    users: int,
    cap_gb: Annotated[float, typer.Option(help="As `ulimit -d` sets it.")] = 20,
    rounds: Annotated[int | None, typer.Option(help="Fewer than the default, and accept what the gate says.")] = None,
    files: Annotated[Path | None, typer.Option(help="A folder in which to keep the graph's files.")] = None,
) -> None:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (int(cap_gb * 1e9),) * 2)

    with TemporaryDirectory() as scratch:
        make_files(users, folder := files or Path(scratch))
        for night, title in enumerate(["first night", "1% new friendships"], 1):
            options = [f"--users={folder}/users.parquet", f"--edges={folder}/edges-{night}.parquet", "--json"]
            options += [f"--state={scratch}/state", f"--out={scratch}/out.parquet"]
            options += [f"--rounds={rounds}", "--accept"] if rounds else []
            before, said = sum(os.times()[2:4]), subprocess.check_output([*UPPSNE, "embed", *options], preexec_fn=cap)
            print_run(f"{users:,} users, {title}", json.loads(said))
            print(f"Processor time: {sum(os.times()[2:4]) - before:.0f} s", flush=True)
            for export in [Path(scratch, "out.parquet"), *Path(scratch).glob("state/vectors/*")]:
                export.unlink()


if __name__ == "__main__":
    typer.run(main)
