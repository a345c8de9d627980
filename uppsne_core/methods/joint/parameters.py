"""The hyperparameters of `joint`. docs/method.md explains the objective that they enter."""

from uppsne_core.methods.hyperparameters import Hyperparameters


class JointParameters(Hyperparameters):
    kind = "joint"

    walks: int = 32
    negatives: int = 192
    partition_users: int = 2048
    user_rate: float = 0.15
    block_rate: float = 0.22
    mu_rate: float = 0.14
    least_mu_share: float = 0.25

    # The start.
    block_share: float = 0.1  # of the phases
    block_amplitude: float = 0.22  # the length of the profile block within a unit vector
    sketch_steps: int = 3
    sketch_weight: float = 0.18
    kept_mu: float = 0.2  # how much of the old μ a renewal starts with

    # The users' objective.
    inverse_temperature: float = 18.0  # τ
    far_share: float = 0.15  # of the pull, from friends of friends
    far_walks: int = 6
    one_way_boost: float = 3.0  # what a link gains in weight if it is sure to be returned, and has not been yet
    friend_weight: float = 0.1  # what a friend counts for among the negatives
    query_share: float = 0.15  # of the push, from the user's own softmax; the rest is from other users' softmaxes
    degree_power: float = 1.1  # in those, a user of strength d counts for d to this power
    most_repulsion: float = 8.0  # a cap on their push, against its noise
    expansion: float = 1.18  # the push against a pull of 1, while a new space grows out of its start
    later_expansion: float = 1.0  # the same on later nights, when it should keep its size
    profile_prior: float = 0.9  # the pull towards the map of the user's profile is this / d ** prior_power
    prior_power: float = 0.6
    prior_slack: float = 0.06  # within this cosine distance the pull fades, or sparse graphs collapse

    # The objective of μ.
    newcomer_inverse_temperature: float = 16.0
    block_inverse_temperature: float = 2.0
    mu_weight_power: float = 0.8  # a user of strength d counts for d to this power
    crowding_from: float = 1.0  # how many times a typical user's favour one without friends may get, unpushed
    crowding_weight: float = 3.0  # of that push, beside the pull of their look-alikes
    shared_weight: float = 0.01  # how many friends a user's look-alikes count for together

    # The finish: how far a published vector leans towards each goal. Some are times 8 / (d + 8).
    near_lean: float = 0.2  # the friends' mean; by degree
    far_lean: float = 0.0  # the mean of the friends' means
    profile_lean: float = 0.0  # the profile's map; by degree
    centre_lean: float = 0.0  # the mean of everyone
    follower_lean: float = 0.0  # the mean of the followers who are not followed back


PARAMETERS = JointParameters
