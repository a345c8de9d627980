"""Nights with faults, as `tests/soak.py` makes them: `python -m benchmarks.soak memory|neo4j NIGHTS`

On Neo4j, each kill is a SIGKILL of `uppsne run`, and each restart is a SIGKILL of the server during a write.
"""

import os
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.memory import MemorySite
from tests.soak import Soak
from tests.support import Deployment
from uppsne_connectors.demo import CONFIG
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.sandbox import Sandbox
from uppsne_core.pipeline import retention


def main(place: str, nights: int) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        if place == "memory":
            site = MemorySite(folder)
        else:
            sandbox = Sandbox(folder / "neo4j")
            database = stack.enter_context(Database(sandbox.start()))
            stack.callback(sandbox.stop, kill=True)
            os.environ.update(database.credentials.environment())
            site = Deployment(database, folder, 200, 1500, CONFIG + "[model]\ndimensions = 16\ntune = false\n")
            site.sandbox = sandbox
        retention.KEPT_MANIFESTS = 40  # or reading the history would take most of the time
        soak = Soak(site)
        for night in range(1, nights + 1):
            soak.night()
            print(f"\r{night} nights", end="", file=sys.stderr)
        print(f"\nNo violation in {nights} nights: {dict(soak.events)}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
