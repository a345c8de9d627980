"""`python dying.py STAGE CONFIG [OPTION…]` is `uppsne run`, killed in the middle of that stage's work."""

import os
import signal
import sys

from uppsne_connectors.cli.app import main
from uppsne_connectors.neo4j import sink, source, vectors
from uppsne_core.pipeline import checkpoints, encoded, retention, stages
from uppsne_core.training import work

# For each stage: a function that it calls, and on which call to die.
PLACES = {
    "check": (sink, "check_indexes", 1),
    "extract": (source.Neo4jSource, "friendships", 1),
    "encode": (encoded, "write_arrays", 1),
    "train": (work, "plan_round", 20),
    "gate": (stages, "write_details", 1),
    "publish": (vectors.VectorStore, "_write", 3),
    "verify": (sink, "index_recall", 1),
    "prune": (retention, "prune", 1),
}

if __name__ == "__main__":
    owner, name, fatal = PLACES[sys.argv[1]]
    original, calls = getattr(owner, name), iter(range(1, 10**6))

    def dying(*arguments, **options):
        if next(calls) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*arguments, **options)

    setattr(owner, name, dying)
    vectors.BATCH, vectors.WRITERS, checkpoints.SECONDS = 20, 1, 0
    sys.argv[1:] = ["run", "--config", *sys.argv[2:]]
    main()
