"""From one night to the next, through Neo4j: `python -m benchmarks.nights FOLDER PLOT.png`

First a night with 1% new users and 1% new friendships, then 30 nights that grow the graph from 70% to 100%.
Every figure is of the vectors read back from the database.
"""

import sys
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from benchmarks import peers
from benchmarks.graphs import Benchmark, print_header, print_row
from uppsne_connectors.config import Config
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.job import neo4j_job
from uppsne_connectors.neo4j.load import Loader
from uppsne_core.arrays import Flags, Floats, row_dots
from uppsne_core.evaluation.neighbours import by_cosine
from uppsne_core.pipeline.manifest import Options
from uppsne_core.pipeline.runner import run_job
from uppsne_core.pipeline.states import committed

SEEDS = 5  # for the small change, whose cost differs by a few tenths of a point between them


class Night(NamedTuple):
    vectors: Floats  # zero for users who have yet to join
    walks: float
    written: float  # in percent
    friends: float
    friends_if_all_written: float

    def cosine_to(self, before: "Night") -> float:
        return float(np.median(row_dots(self.vectors, before.vectors)[before.vectors.any(axis=1)]))


class Simulation:
    """Users and friendships arrive in a fixed random order, in a database that is emptied first."""

    def __init__(self, benchmark: Benchmark, database: Database, state: Path, seed: int = 0) -> None:
        database.write("MATCH (n) DETACH DELETE n")
        self.benchmark, self.database, rng = benchmark, database, np.random.default_rng(seed)
        self.user_lots, self.pair_lots = rng.random(len(benchmark.keys)), rng.random(len(benchmark.known.sources))
        graph = {
            "label": "User",
            "key": "id",
            "relationships": ["FRIEND"],
            "attributes": benchmark.attributes.column_names,
        }
        self.config = Config.model_validate(
            {
                "graph": graph,
                "output": {"property": "embedding"},
                "model": {"seed": seed},
                "state": {"folder": str(state)},
            }
        )
        self.loaded: Flags = np.zeros(len(self.pair_lots), bool)

    def night(self, share: float, replace: bool = False) -> Night:
        """Bring the database up to this share of the users, and of the friendships among them, and run."""
        keys, known, joined = self.benchmark.keys, self.benchmark.known, self.user_lots < share
        due = joined[known.sources] & joined[known.targets] & (self.pair_lots < share)
        new, rows = known.take(due & ~self.loaded), np.cumsum(joined) - 1
        self.loaded = due
        Loader(self.database).load(
            keys.filter(joined),
            self.benchmark.attributes.filter(joined),
            new._replace(sources=rows[new.sources], targets=rows[new.targets]),
        )
        run = run_job(job := neo4j_job(self.config, self.database), Options(replace=replace))
        vectors, trained = np.zeros((2, len(keys), run.model.dimensions), np.float32)
        trained[joined] = job.trained(run.id).array("vectors")
        vectors[joined] = self.database.value("MATCH (u:User) WITH u ORDER BY u.id RETURN collect(u.embedding)")
        friends = [self.benchmark.recall(by_cosine(each), most_queries=len(keys)) for each in (vectors, trained)]
        return Night(
            vectors,
            committed(run.figures.train).walks,
            100 * committed(run.figures.publish).written / joined.sum(),
            *friends,
        )


def one_small_change(simulations: Iterable[Simulation]) -> None:
    names, figures = ("first", "1% more", "no change", "from scratch"), []
    for simulation in simulations:
        first = simulation.night(0.99)
        nights = [first, simulation.night(1), simulation.night(1), simulation.night(1, replace=True)]
        figures.append(
            [
                [
                    night.cosine_to(before),
                    100 * night.walks / first.walks,
                    night.written,
                    night.friends,
                    night.friends_if_all_written,
                ]
                for before, night in pairwise([first, *nights])
            ]
        )
    print_header(
        "night", "median cosine", "walks, % of the first night's", "written, %", "friends", "if all were written"
    )
    for name, (cosine, walks, written, *friends) in zip(names, np.mean(figures, axis=0), strict=True):
        print_row(name, f"{cosine:.4f}", walks, written, *(f"{score:.2f}" for score in friends))
    changed, fresh = np.array(figures)[:, 1], np.array(figures)[:, 3]
    print(f"\nBy seed, skipping writes costs {np.round(changed[:, 4] - changed[:, 3], 2)} points of friends.")
    print(f"A run from scratch leads by {np.round(fresh[:, 3] - changed[:, 3], 2)}.")


def a_month_of_growth(simulation: Simulation, plot: Path) -> None:
    nights = [simulation.night(share) for share in np.linspace(0.7, 1, 31)]
    fresh = simulation.night(1, replace=True)
    print(f"\nFriends after 30 nights: {nights[-1].friends:.2f}. From scratch: {fresh.friends:.2f}.")
    figure, days = Figure(figsize=(11, 3), layout="constrained"), range(1, len(nights))
    quality, stability, cost = figure.subplots(1, 3)
    quality.plot([night.friends for night in nights], label="continued")
    quality.plot(30, fresh.friends, "o", label="from scratch")
    quality.set(title="Hidden friends found, %", xlabel="night")
    stability.plot(days, [nights[day].cosine_to(nights[day - 1]) for day in days], label="to the night before")
    stability.plot(days, [nights[day].cosine_to(nights[0]) for day in days], label="to the first night")
    stability.set(title="Median cosine", xlabel="night")
    cost.plot(days, [night.written for night in nights[1:]], label="vectors written")
    cost.plot(days, [100 * night.walks / fresh.walks for night in nights[1:]], label="walks")
    cost.set(title="Work, % of a run from scratch", xlabel="night", ylim=(0, 100))
    for axes in (quality, stability, cost):
        axes.legend()
    figure.savefig(plot, dpi=90)


def main(folder: Path, plot: Path) -> None:
    benchmark = Benchmark.read(folder)
    with peers.server() as (database, _), TemporaryDirectory() as state:
        one_small_change(Simulation(benchmark, database, Path(state, str(seed)), seed) for seed in range(SEEDS))
        a_month_of_growth(Simulation(benchmark, database, Path(state, "growth")), plot)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
