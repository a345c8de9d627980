"""From one night to the next, through Neo4j: `python -m benchmarks.nights FOLDER PLOT.png`

First a night with 1% new users and 1% new friendships, then 30 nights that grow the graph from 70% to 100%.
Every figure is of the vectors read back from the database.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from benchmarks import peers
from benchmarks.graphs import Dataset, print_header, print_row
from uppsne_connectors.config import Config
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.job import neo4j_job
from uppsne_connectors.neo4j.load import Loader
from uppsne_core.arrays import Flags, Floats, row_dots
from uppsne_core.evaluation.neighbours import by_cosine
from uppsne_core.pipeline.manifest import Options
from uppsne_core.pipeline.models import load_model
from uppsne_core.pipeline.runner import run_job


class Night(NamedTuple):
    vectors: Floats  # zero for users who have yet to join
    walks: float
    written: float  # in percent
    friends: float
    friends_if_all_written: float

    def cosine_to(self, before: "Night") -> float:
        return float(np.median(row_dots(self.vectors, before.vectors)[before.vectors.any(axis=1)]))


class Simulation:
    """Users and friendships arrive in a fixed random order."""

    def __init__(self, dataset: Dataset, database: Database, state: Path) -> None:
        self.dataset, self.database, rng = dataset, database, np.random.default_rng(0)
        self.user_lots, self.pair_lots = rng.random(len(dataset.keys)), rng.random(len(dataset.known.low))
        graph = {
            "label": "User",
            "key": "id",
            "relationships": ["FRIEND"],
            "attributes": dataset.attributes.column_names,
        }
        self.config = Config.model_validate(
            {"graph": graph, "output": {"property": "embedding"}, "state": {"folder": str(state)}}
        )
        self.loaded: Flags = np.zeros(len(self.pair_lots), bool)

    def night(self, share: float, replace: bool = False) -> Night:
        """Bring the database up to this share of the users, and of the friendships among them, and run."""
        keys, known, joined = self.dataset.keys, self.dataset.known, self.user_lots < share
        due = joined[known.low] & joined[known.high] & (self.pair_lots < share)
        new, rows = known.take(due & ~self.loaded), np.cumsum(joined) - 1
        self.loaded = due
        Loader(self.database).load(
            keys.filter(joined),
            self.dataset.attributes.filter(joined),
            new._replace(low=rows[new.low], high=rows[new.high]),
        )
        run = run_job(job := neo4j_job(self.config, self.database), Options(replace=replace))
        vectors, trained = np.zeros((2, len(keys), run.model.dimensions), np.float32)
        trained[joined] = load_model(job.store.folder(run.id)).vectors
        vectors[joined] = self.database.value("MATCH (u:User) WITH u ORDER BY u.id RETURN collect(u.embedding)")
        friends = [self.dataset.recall(by_cosine(each), most_askers=len(keys)) for each in (vectors, trained)]
        return Night(
            vectors,
            run.figure("train", "walks") or 0,
            100 * (run.figure("publish", "written") or 0) / joined.sum(),
            *friends,
        )


def one_small_change(simulation: Simulation) -> None:
    nights = {"first": simulation.night(0.99), "1% more": simulation.night(1), "no change": simulation.night(1)}
    nights["from scratch"] = simulation.night(1, replace=True)
    first = before = nights["first"]
    print_header(
        "night", "median cosine", "walks, % of the first night's", "written, %", "friends", "if all were written"
    )
    for name, night in nights.items():
        print_row(
            name,
            f"{night.cosine_to(before):.4f}",
            100 * night.walks / first.walks,
            night.written,
            f"{night.friends:.2f}",
            f"{night.friends_if_all_written:.2f}",
        )
        before = night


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
    dataset = Dataset.read(folder)
    with peers.server() as (database, _), TemporaryDirectory() as state:
        one_small_change(Simulation(dataset, database, Path(state, "change")))
        database.write("MATCH (n) DETACH DELETE n")
        a_month_of_growth(Simulation(dataset, database, Path(state, "growth")), plot)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
