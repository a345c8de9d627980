"""What a model is trained on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from uppsne_core.arrays import Flags, Hashes, Ints, blocks, from_named, named_arrays
from uppsne_core.data.graph import Graph
from uppsne_core.data.likeness import look_alikes
from uppsne_core.data.profiles.encoder import ProfileEncoder
from uppsne_core.data.profiles.values import Kind
from uppsne_core.data.sparse import SparseRows, row_hashes


@dataclass(frozen=True)
class Dataset:
    graph: Graph
    encoder: ProfileEncoder
    profiles: sp.csr_array  # X: a row for each user
    probes: Flags  # users whose friends μ does not learn from, so that they can stand in for newcomers

    @classmethod
    def of(cls, graph: Graph, values: pa.Table, last: ProfileEncoder = ProfileEncoder()) -> "Dataset":
        """With an encoder of its own, and no probes."""
        encoder = last.refit(values)
        return cls(graph, encoder, encoder.encode(values, graph.n_users), np.zeros(graph.n_users, bool))

    @classmethod
    def from_arrays(
        cls, array: Callable[[str], Any], encoder: ProfileEncoder, graph: Graph | None = None, width: int = 0
    ) -> "Dataset":
        """Give the `width` of the profile matrix if the encoder is only a blank."""
        rows = from_named(SparseRows, "profiles", array)
        graph = graph or from_named(Graph, "graph", array)
        return cls(graph, encoder, rows.matrix(width or len(encoder.columns) + 1), array("probes"))

    def arrays(self) -> dict[str, Any]:
        return named_arrays(graph=self.graph, profiles=self.profile_rows) | {"probes": self.probes}

    @cached_property
    def profile_rows(self) -> SparseRows:
        return SparseRows.of(self.profiles)

    def look_alikes(self, chosen: Flags) -> sp.csr_array:
        """Vectors are left out, since the map keeps their distances by itself."""
        if (key := np.packbits(chosen).tobytes()) not in self._look_alikes:
            values = self.profiles[:, self.encoder.where(lambda column: column.kind != Kind.VECTOR)]
            self._look_alikes.clear()
            self._look_alikes[key] = look_alikes(values, chosen)
        return self._look_alikes[key]

    @cached_property
    def _look_alikes(self) -> dict[bytes, sp.csr_array]:
        """The last answer, which most of tuning's trials ask for again."""
        return {}

    def profile_hashes(self, renumbered: Ints | None = None) -> Hashes:
        """One number for each user's profile, perhaps under other numbers for the columns."""

        def entries(span: slice) -> Hashes:
            columns = self.profiles.indices[span] if renumbered is None else renumbered[self.profiles.indices[span]]
            codes: Hashes = (columns + 2).astype(np.uint64) << np.uint64(32) | self.profiles.data[span].view(np.uint32)
            return codes

        return row_hashes(self.profiles.indptr, entries)

    def coverage(self, attributes: list[str]) -> dict[str, int]:
        """How many users have a usable value of each attribute."""
        places = {attribute: place for place, attribute in enumerate(attributes)}
        owners = np.array(
            [len(places), *(places.get(column.attribute, len(places)) for column in self.encoder.columns)]
        )
        grouping = sp.csr_array((np.ones(len(owners), np.float32), (np.arange(len(owners)), owners)))
        held = ((abs(self.profiles[users]) @ grouping).indices for users in blocks(self.graph.n_users, 1 << 16))
        counts = np.sum([np.bincount(each, minlength=len(places) + 1) for each in held], axis=0)
        return dict(zip(attributes, counts.tolist(), strict=False))
