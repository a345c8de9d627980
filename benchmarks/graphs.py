"""Benchmark graphs: a folder each, laid out as docs/paper.md describes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tomlkit

from uppsne_connectors.files.evaluation import label_codes
from uppsne_connectors.files.options import FileOptions
from uppsne_connectors.files.source import FileSource
from uppsne_connectors.files.tables import read_keyed
from uppsne_core.arrays import Floats, Ints, unit_rows
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.graph import Graph
from uppsne_core.data.links import Links
from uppsne_core.data.profiles.table import Reading, value_table
from uppsne_core.evaluation.labels import classification_accuracy
from uppsne_core.evaluation.neighbours import Ranker, by_cosine
from uppsne_core.evaluation.recall import Task, seekers
from uppsne_core.training.sampling import hidden_at_random

FEWEST_QUERIES = 20
NO_LABELS = np.empty(0, int)


@dataclass
class Benchmark:
    keys: pa.Array
    attributes: pa.Table
    everything: Links
    known: Links
    labels: Ints
    text: Sequence[str] = ()

    @classmethod
    def read(cls, folder: Path, text: Sequence[str] = ()) -> "Benchmark":
        """`text` names the columns whose words count, of which this graph may have none."""
        text = [name for name in text if name in pq.read_schema(folder / "users.parquet").names]
        options = FileOptions(directed=(folder / "directed").exists())
        source = FileSource(folder / "users.parquet", folder / "friendships.parquet", options)
        (keys, attributes), (everything, _) = source.table, source.numbered()
        split, labelled = folder / "known.parquet", folder / "labels.parquet"
        known = source.numbered(split)[0] if split.exists() else hide_some(everything, len(keys))
        labels = label_codes(keys, *read_keyed(labelled, options), "label", folder) if labelled.exists() else NO_LABELS
        return cls(keys, attributes, everything, known, labels, text)

    def graph(self, links: Links | None = None) -> Graph:
        return (self.known if links is None else links).graph(len(self.keys))

    def data(self) -> Dataset:
        return Dataset.of(self.graph(), value_table(self.attributes.to_pydict(), Reading(text=self.text)))

    def write_config(self, folder: Path) -> Path:
        """For the graph as `uppsne load` stores it."""
        graph = {"label": "User", "key": "id", "relationships": ["FRIEND"], "attributes": self.attributes.column_names}
        graph |= {"directed": True} if self.known.directed else {}
        (folder / "uppsne.toml").write_text(tomlkit.dumps({"graph": graph, "output": {"property": "embedding"}}))
        return folder / "uppsne.toml"

    def task(self, newcomers: bool, most_queries: int) -> Task:
        known, hidden = self.graph(), self.graph(self.everything.without(self.known))
        return Task.of(known, hidden, seekers(hidden, (known.degrees == 0) == newcomers, most_queries))

    def recall(self, ranker: Ranker | Ints, newcomers: bool = False, most_queries: int = 2000) -> float:
        """Hidden friends among the ten best non-friends, in percent. An array holds each user's list."""
        if len((task := self.task(newcomers, most_queries)).queries) < FEWEST_QUERIES:
            return np.nan
        return 100 * float((task.recalls(ranker) if callable(ranker) else task.recalls_in(ranker[task.queries])).mean())

    def lists(self, path: Path) -> Ints:
        """From a file of lists whose keys are the users' rows."""
        lists = np.full((len(self.keys), 10), -1)
        for user, found in zip(*pq.read_table(path, columns=["id", "recommended"]).to_pydict().values(), strict=True):
            lists[user, : len(found)] = found
        return lists

    def recalls(self, ranker: Ranker | Ints, most_queries: int = 2000) -> tuple[float, float]:
        """Friends and newcomers."""
        return self.recall(ranker, False, most_queries), self.recall(ranker, True, most_queries)

    def scores(self, vectors: Floats) -> tuple[float, float, float]:
        """Those, and label@5."""
        vectors = unit_rows(vectors)
        label = 100 * classification_accuracy(vectors, self.labels, 0.05, splits=20) if len(self.labels) else np.nan
        return *self.recalls(by_cosine(vectors)), label


def hide_some(links: Links, n_users: int, seed: int = 0) -> Links:
    return links.take(~hidden_at_random(links, n_users, np.random.default_rng(seed)))


def print_row(*cells: object) -> None:
    """A row of a Markdown table."""
    shown = (f"{cell:.1f}".replace("nan", "–") if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)


def print_header(*names: object) -> None:
    print()
    print_row(*names)
    print("|" + "---|" * len(names))
