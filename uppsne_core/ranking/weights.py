"""The ranker's weights. It imports no numeric library."""

from pydantic import BaseModel

# For each feature: its weight for a user with d friends is the first + the second / √(1 + d). Newcomers have the third.
Three = tuple[float, float, float]

# Each feature's defaults, fitted to validation splits of eleven graphs at once, and then those for a thin graph, fitted
# to five graphs with most of their links taken out. An explanation adds up the features of each part.
PARTS: dict[str, dict[str, tuple[Three, Three]]] = {
    "vectors": {
        "cosine": ((4.0, 1.16, 5.87), (3.43, 0.41, 5.73)),
        "cosine²": ((3.82, 1.51, 0.53), (0.54, -0.9, -1.6)),
        "cosine × friendless": ((-0.55, 0.71, 1.01), (-0.37, 0.91, 0.05)),
    },
    "mutualFriends": {
        "mutual": ((-0.31, -1.19, 0.0), (-0.24, -0.88, 0.0)),
        "any mutual": ((0.02, -0.56, 0.0), (-0.43, -0.34, 0.0)),
        "allocation": ((3.91, 1.5, 0.0), (3.18, 1.51, 0.0)),
        "allocation × cosine": ((-4.66, -0.1, 0.0), (-3.75, 0.6, 0.0)),
        "mutual × followers": ((0.14, 0.11, 0.0), (-0.12, 0.13, 0.0)),
        "onward": ((-0.17, 1.14, 0.0), (-0.61, 0.89, 0.0)),
    },
    "similarUsers": {
        "guided": ((0.59, -0.22, 0.92), (0.29, -0.25, 0.15)),
        "guided × followers": ((0.3, -0.14, 0.01), (0.09, -0.09, 0.05)),
    },
    "popularity": {
        "followers": ((0.59, -0.68, 0.03), (0.65, -0.73, 0.38)),
        "followers²": ((-0.11, 0.31, 0.03), (-0.22, 0.58, 0.2)),
        "followers × cosine": ((-0.05, 0.63, 0.45), (0.17, 0.23, -0.76)),
        "follows": ((-0.55, 0.23, -0.11), (0.12, 0.12, 0.23)),
        "friendless": ((1.68, 0.45, 0.36), (0.0, -0.24, -0.08)),
    },
    "followsYou": {
        "back": ((3.98, 4.11, 0.0), (2.16, 2.88, 0.0)),
        "back × returned": ((2.27, 2.96, 0.0), (2.18, 2.92, 0.0)),
        "back × cosine": ((-4.01, 4.61, 0.0), (-5.04, 3.89, 0.0)),
        "back × followers": ((-0.26, -0.45, 0.0), (-0.41, -0.66, 0.0)),
    },
}
THIN_BELOW = 2  # friends for each user


def _defaults(thin: bool) -> list[list[float]]:
    return [[both[thin][row] for features in PARTS.values() for both in features.values()] for row in range(3)]


class Weights(BaseModel):
    """With what they rest on, so that a later night can add its own links."""

    table: list[list[float]] = _defaults(thin=False)
    queries: list[float] = [0, 0]  # how many users with friends, and how many newcomers, they were fitted on
    precisions: list[list[list[float]]] = [[], []]  # the Hessian of each group's loss

    @classmethod
    def default(cls, n_users: int, n_friendships: int) -> "Weights":
        return cls(table=_defaults(thin=2 * n_friendships < THIN_BELOW * n_users))
