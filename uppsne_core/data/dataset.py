"""What a model is trained on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from uppsne_core.data.graph import Graph
from uppsne_core.data.profiles.encoder import ProfileEncoder
from uppsne_core.data.sparse import SparseRows


@dataclass(frozen=True)
class Dataset:
    graph: Graph
    encoder: ProfileEncoder
    profiles: sp.csr_array  # X: a row for each user

    @cached_property
    def profile_rows(self) -> SparseRows:
        return SparseRows.of(self.profiles)

    def coverage(self, attributes: list[str]) -> dict[str, int]:
        """How many users have a usable value of each attribute."""
        places = {attribute: place for place, attribute in enumerate(attributes)}
        owners = np.array(
            [len(places), *(places.get(column.attribute, len(places)) for column in self.encoder.columns)]
        )
        grouping = sp.csr_array((np.ones(len(owners), np.float32), (np.arange(len(owners)), owners)))
        return dict(zip(attributes, np.bincount((self.profiles @ grouping).indices).tolist(), strict=False))
