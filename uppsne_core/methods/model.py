"""What training learns."""

from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Floats, Table, blocks
from uppsne_core.data.profiles.encoder import ProfileEncoder
from uppsne_core.methods.hyperparameters import Hyperparameters
from uppsne_core.methods.trials import Tuning
from uppsne_core.ranking.weights import Weights

H = TypeVar("H", bound=Hyperparameters)


@dataclass
class ProfileMap:
    """The paper's map from a profile to a vector (Eq. 5), which is the vector of a user without friends."""

    encoder: ProfileEncoder
    mu: Floats  # μ: a row for each column of the profile matrix, and a column for each phase
    amplitudes: Floats  # one for each phase; their squares add up to 1

    def __call__(self, profiles: sp.csr_array) -> Floats:
        mapped = np.empty((profiles.shape[0], 2 * len(self.amplitudes)), np.float32)
        for block in blocks(len(mapped)):
            rows = profiles[block]
            used, columns = np.unique(rows.indices, return_inverse=True)
            mu = self.mu[used].astype(np.float64)  # a sum over thousands of tags would lose digits in float32
            phases = (sp.csr_array((rows.data, columns, rows.indptr), (rows.shape[0], len(used))) @ mu).astype(
                np.float32
            )
            mapped[block, 0::2] = np.cos(phases) * self.amplitudes
            mapped[block, 1::2] = np.sin(phases) * self.amplitudes
        return mapped


@dataclass
class Model(Generic[H]):
    """The map, each user's vector, and all that training needs to continue."""

    hyperparameters: H
    map: ProfileMap
    block: int  # how many phases form the profile block, which learns at a rate of its own
    mu_squares: Floats  # Adagrad's sums of squared gradients for each row of μ, in the block and outside it
    vectors: Table  # one unit row for each user
    tables: dict[str, Any]  # what else is kept, as a `Table` with a row for each user
    staleness: Floats  # for each user: the share of their data that training has yet to take in
    tuning: Tuning = field(default_factory=Tuning)  # how the hyperparameters were chosen
    drift: float = 0.0  # the sum of the nights' mean staleness since then
    ranker: Weights = field(default_factory=Weights)

    @property
    def kind(self) -> str:
        return self.hyperparameters.kind

    @property
    def per_user(self) -> dict[str, Any]:
        return {"vectors": self.vectors, **self.tables}

    def replace_table(self, name: str, table: Any) -> None:
        if name == "vectors":
            self.vectors = table
        else:
            self.tables[name] = table
