"""A busy application beside runs that rewrite every vector."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import neo4j
import numpy as np

OUR_WAITS = "SHOW TRANSACTIONS YIELD * WHERE metaData.app = 'uppsne' RETURN waitTime.seconds"


def write_beside_publishing(site, driver, locked_seconds, runs=1):
    """The seconds that each of its transactions took, and how many were aborted.

    Each writes two random users. Another holds user 0's lock until the first run has waited that long for it.
    """
    stop, waits, aborts, n_users = threading.Event(), [], [], len(site.keys())

    def write_pairs():
        rng = np.random.default_rng(0)
        with driver.session() as session:
            while not stop.is_set():
                began = time.monotonic()
                try:
                    with session.begin_transaction() as tx:
                        for key in rng.integers(1, n_users, 2).tolist():
                            tx.run("MATCH (u:User {id: $key}) SET u.seen = $at", key=key, at=began).consume()
                except neo4j.exceptions.TransientError as error:
                    aborts.append(error)
                waits.append(time.monotonic() - began)

    def publish():
        try:
            for _ in range(runs):
                site.assert_holds(site.run(replace=True))
        finally:
            stop.set()

    site.run()
    with ThreadPoolExecutor(2) as pool, driver.session() as session:
        with session.begin_transaction() as holder:
            holder.run("MATCH (u:User {id: 0}) SET u.seen = 0").consume()
            writing, publishing = pool.submit(write_pairs), pool.submit(publish)
            while not any((row[0] or 0) >= locked_seconds for row in driver.execute_query(OUR_WAITS).records):
                assert not publishing.done(), publishing.result()
                time.sleep(0.2)
        publishing.result(), writing.result()
    return waits, len(aborts)
