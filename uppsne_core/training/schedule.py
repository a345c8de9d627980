"""How much training each user gets tonight, from how stale they are."""

from typing import NamedTuple

import numpy as np

from uppsne_core.arrays import Flags, Floats
from uppsne_core.methods.fourier import MuRates
from uppsne_core.methods.hyperparameters import Hyperparameters


class Schedule(NamedTuple):
    served: Floats  # each user's staleness if it is seen to tonight, and else 0
    mean: float  # of that, over the users who take steps
    effort: Floats  # each user's chance of a step in a round
    rate_scales: Floats  # of each user's learning rate
    steps: int  # in a round, on average

    @classmethod
    def of(cls, staleness: Floats, members: Flags, given: Hyperparameters) -> "Schedule":
        served = np.where(members & (staleness >= given.least_staleness), staleness, 0)
        mean = float(served[members].mean()) if members.any() else 0.0
        load = np.minimum(1, served + given.shared_staleness * mean) * members
        effort = np.minimum(1, given.steps_per_staleness * load)
        return cls(served, mean, effort, np.sqrt(load), round(effort.sum(dtype=np.float64)))

    @property
    def mu_rate_scales(self) -> MuRates:
        """Slower in the profile block, which is in every user's vector."""
        return np.array([self.mean, self.mean**0.5])
