"""Benchmark graphs: a folder each, laid out as docs/paper.md describes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from uppsne_connectors.files.evaluation import label_codes
from uppsne_connectors.files.source import FileOptions, FileSource, read_keyed
from uppsne_core.arrays import Floats, Ints, sample_rows, unit_rows
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.graph import Graph
from uppsne_core.data.links import Links
from uppsne_core.data.profiles.encoder import ProfileEncoder
from uppsne_core.data.profiles.table import value_table
from uppsne_core.evaluation.labels import classification_accuracy
from uppsne_core.evaluation.neighbours import Ranker, by_cosine, friend_recall


@dataclass
class Benchmark:
    keys: pa.Array
    attributes: pa.Table
    everything: Links
    known: Links
    labels: Ints

    @classmethod
    def read(cls, folder: Path) -> "Benchmark":
        source = FileSource(folder / "users.parquet", folder / "friendships.parquet")
        (keys, attributes), (everything, _) = source.table, source.numbered()
        split = folder / "known.parquet"
        known = source.numbered(split)[0] if split.exists() else hide_some(everything, len(keys))
        labels = label_codes(keys, *read_keyed(folder / "labels.parquet", FileOptions()), "label", folder)
        return cls(keys, attributes, everything, known, labels)

    def graph(self, friendships: Links | None = None) -> Graph:
        return (self.known if friendships is None else friendships).graph(len(self.keys))

    def data(self) -> Dataset:
        values = value_table(self.attributes.to_pydict())
        encoder = ProfileEncoder().refit(values)
        return Dataset(self.graph(), encoder, encoder.encode(values, len(self.keys)))

    def recall(self, ranker: Ranker, newcomers: bool = False, most_queries: int = 2000) -> float:
        """Hidden friends among the ten nearest non-friends, in percent."""
        known, hidden = self.graph(), self.graph(self.everything.without(self.known))
        queries = np.flatnonzero((hidden.degrees > 0) & ((known.degrees == 0) == newcomers))
        return 100 * friend_recall(ranker, known, hidden, sample_rows(queries, most_queries))

    def scores(self, vectors: Floats) -> tuple[float, float, float]:
        """Friends, newcomers and label@5."""
        vectors = unit_rows(vectors)
        label = 100 * classification_accuracy(vectors, self.labels, 0.05, splits=20)
        return self.recall(by_cosine(vectors)), self.recall(by_cosine(vectors), newcomers=True), label


def hide_some(friendships: Links, n_users: int, seed: int = 0) -> Links:
    """Drop a tenth of the friendships, and every friendship of a twentieth of the users."""
    rng = np.random.default_rng(seed)
    newcomer = rng.random(n_users) < 0.05
    return friendships.take(
        (rng.random(len(friendships.sources)) >= 0.1) & ~newcomer[friendships.sources] & ~newcomer[friendships.targets]
    )


def print_row(*cells: object) -> None:
    """A row of a Markdown table."""
    print("|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def print_header(*names: object) -> None:
    print()
    print_row(*names)
    print("|" + "---|" * len(names))
