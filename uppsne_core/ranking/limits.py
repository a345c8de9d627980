"""How far the search for candidates goes, in Python and in Cypher alike."""

NEAREST, POPULAR, CANDIDATES = 100, 30, 200
MOST_FRIENDS = 5000  # of a hub's, that are looked at
# Paths go through the friends with the fewest links, while links × (place + PATH_SLACK) is within PATHS.
PATHS, PATH_SLACK = 50_000, 10
GUIDES, GUIDE_LINKS = 20, 500  # the nearest users with from one to that many links, whose choices count
BACK_PROMISE, GUIDED_PROMISE = 0.2, 0.1  # beside resource allocation, in choosing the candidates
