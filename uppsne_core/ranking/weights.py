"""The ranker's weights. It imports no numeric library."""

from pydantic import BaseModel

# For each feature: its weight for a user with d friends is the first + the second / √(1 + d). Newcomers have the third.
# These defaults were fitted to validation splits of eleven graphs at once. Each part is one line of an explanation.
PARTS: dict[str, dict[str, tuple[float, float, float]]] = {
    "vectors": {
        "cosine": (4.0, 1.16, 5.87),
        "cosine²": (3.82, 1.51, 0.53),
        "cosine × friendless": (-0.55, 0.71, 1.01),
    },
    "mutualFriends": {
        "mutual": (-0.31, -1.19, 0.0),
        "any mutual": (0.02, -0.56, 0.0),
        "allocation": (3.91, 1.5, 0.0),
        "allocation × cosine": (-4.66, -0.1, 0.0),
        "mutual × followers": (0.14, 0.11, 0.0),
        "onward": (-0.17, 1.14, 0.0),
    },
    "similarUsers": {
        "guided": (0.59, -0.22, 0.92),
        "guided × followers": (0.3, -0.14, 0.01),
    },
    "popularity": {
        "followers": (0.59, -0.68, 0.03),
        "followers²": (-0.11, 0.31, 0.03),
        "followers × cosine": (-0.05, 0.63, 0.45),
        "follows": (-0.55, 0.23, -0.11),
        "friendless": (1.68, 0.45, 0.36),
    },
    "followsYou": {
        "back": (3.98, 4.11, 0.0),
        "back × returned": (2.27, 2.96, 0.0),
        "back × cosine": (-4.01, 4.61, 0.0),
        "back × followers": (-0.26, -0.45, 0.0),
    },
}
DEFAULTS = [weights for features in PARTS.values() for weights in features.values()]


class Weights(BaseModel):
    """With what they rest on, so that a later night can add its own links."""

    table: list[list[float]] = [list(weights) for weights in zip(*DEFAULTS, strict=True)]
    queries: list[float] = [0, 0]  # how many users with friends, and how many newcomers, they were fitted on
    precisions: list[list[list[float]]] = [[], []]  # the Hessian of each group's loss
