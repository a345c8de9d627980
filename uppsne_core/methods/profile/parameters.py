"""The hyperparameters of `profile`."""

from uppsne_core.methods.hyperparameters import Hyperparameters


class ProfileParameters(Hyperparameters):
    kind = "profile"

    walks: int = 4
    negatives: int = 128
    partition_users: int = 0
    user_rate: float = 2.3
    mu_rate: float = 0.5

    window: int = 10  # t
    negatives_per_pair: int = 5  # K


PARAMETERS = ProfileParameters
