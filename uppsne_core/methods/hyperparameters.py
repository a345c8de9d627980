"""The numbers that decide a model's quality. It imports no numeric library."""

from typing import ClassVar

from uppsne_core.settings import Section


class Hyperparameters(Section):
    """Those that the training loop reads. Each method gives the missing defaults, and adds its own."""

    kind: ClassVar[str]

    rounds: int = 50
    walks: int  # for each user in each round, at most
    negatives: int  # shared by the users of one chunk
    partition_users: int  # about; 0 draws all negatives uniformly
    user_rate: float
    block_rate: float = 0.0  # of μ, in the profile block
    mu_rate: float  # of μ, outside it
    mu_scale: float = 0.14  # the deviation of its random start
    first_block_squares: float = 3e-3  # slows the block's rows of rare values, which would only fit noise
    mu_sample: int = 16_384  # users per round whose gradients reach μ
    least_mu_share: float = 0.125  # of the users, if that is more

    # A user's staleness is the share of their data that training has yet to take in.
    profile_staleness: float = 0.15  # what a changed profile counts for, where all-new friends count for 1
    least_staleness: float = 0.04  # smaller changes wait until they add up
    shared_staleness: float = 0.5  # of the mean, which every user takes on so that the whole space can adapt
    restart_staleness: float = 0.6  # with this much change, the old vector is a worse start than the new friends
    steps_per_staleness: float = 3.0  # a third of the friends changed earns a step in every round
    renewal_drift: float = 0.5  # the sum of the nights' mean staleness at which a lineage tunes and trains again

    def mu_share(self, users: int) -> float:
        """Of this many users in a round, the share who give μ a gradient."""
        return min(1, max(self.mu_sample / max(users, 1), self.least_mu_share))
