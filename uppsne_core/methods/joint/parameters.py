"""The hyperparameters of `joint`. docs/method.md explains the objective that they enter."""

from uppsne_core.methods.hyperparameters import Hyperparameters


class JointParameters(Hyperparameters):
    kind = "joint"

    walks: int = 32
    negatives: int = 192
    partition_users: int = 2048
    user_rate: float = 0.24
    block_rate: float = 0.22
    mu_rate: float = 0.12

    block_share: float = 0.1  # of the phases
    block_amplitude: float = 0.22  # the length of the profile block within a unit vector
    sketch_steps: int = 3
    sketch_weight: float = 0.3

    inverse_temperature: float = 19.0  # τ
    friend_weight: float = 0.1  # what a friend counts for among the negatives
    query_share: float = 0.12  # of a user's gradient, from their own softmax; the rest is from other users' softmaxes
    most_repulsion: float = 8.0  # a cap on the push from those softmaxes, against their noise
    # The centre is the map of zero phases. A user of strength d is pulled there by prior / (d + easing)².
    centre_prior: float = 125.0
    centre_easing: float = 5.0
    centre_fades_from: int = 20_000  # users with friends; more users need more room
    profile_prior: float = 2.2  # the pull towards the map of the user's profile is this / d
    prior_slack: float = 0.03  # within this cosine distance of their goal the pulls fade, or sparse graphs collapse
    newcomer_inverse_temperature: float = 20.0
    newcomer_share: float = 0.04  # the share of users without friends that training assumes
    block_inverse_temperature: float = 1.5

    # At the end, a user of strength d leans smoothing / (d + easing) towards their friends.
    smoothing: float = 8.0
    smoothing_easing: float = 30.0


PARAMETERS = JointParameters
