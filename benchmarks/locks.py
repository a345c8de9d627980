"""What publishing costs an application that writes all the while: `python -m benchmarks.locks`"""

from pathlib import Path
from tempfile import TemporaryDirectory

import neo4j

from benchmarks import peers
from tests.busy import write_beside_publishing
from tests.support import Deployment
from uppsne_connectors.demo import CONFIG

USERS, RUNS, LOCKED_SECONDS = 5000, 5, 60

if __name__ == "__main__":
    with peers.server() as (database, _), TemporaryDirectory() as folder:
        site = Deployment(database, Path(folder), USERS, 4 * USERS, CONFIG + "[model]\ntune = false\n")
        given = database.credentials
        with neo4j.GraphDatabase.driver(given.uri, auth=(given.username, given.password or "")) as driver:
            waits, aborts = write_beside_publishing(site, driver, LOCKED_SECONDS, RUNS)
    print(f"Of {len(waits):,} transactions, {aborts} were aborted, and the longest took {max(waits):.2f} s.")
