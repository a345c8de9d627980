"""`python record.py FOLDER` saves what the installed release writes, as a fixture for all later ones.

It uses only the documented commands, on the empty database that the environment names.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import neo4j
import numpy as np

from uppsne_core import UPPSNE

HERE = Path(__file__).resolve().parent
CONFIG = """\
[graph]
label = "User"
key = "id"
relationships = ["FRIEND"]
attributes = ["town", "tags", "age", "joined"]

[output]
property = "embedding"
signup = true

[model]
dimensions = 16

[state]
folder = "state"
"""
USERS = """
UNWIND range(0, 119) AS i CREATE (:User {id: 'ü' + i, n: i, town: 'Town ' + i % 6, tags: ['a' + i % 3, 'b' + i % 5],
age: 20 + i % 50, joined: toString(date('2020-01-01') + duration({days: 9 * i}))})"""
LINKS = "MATCH (a:User), (b:User) WHERE b.n - a.n IN $gaps AND b.n < 110 CREATE (a)-[:FRIEND]->(b)"
QUERIES = "similar people-you-may-know look-alikes filtered guess signup".split()


def uppsne(*arguments):
    return subprocess.run([sys.executable, "-m", "uppsne_connectors", *arguments], capture_output=True, text=True)


def record_neo4j(driver):
    def ask(query, **parameters):
        return [list(record) for record in driver.execute_query(query, parameters).records]

    Path("uppsne.toml").write_text(CONFIG)
    ask("CREATE CONSTRAINT FOR (u:User) REQUIRE u.id IS UNIQUE")
    ask(USERS)
    for gaps in ([6, 12, 18, 24, 30], [60]):
        ask(LINKS, gaps=gaps)
        uppsne("run").check_returncode()
    ask("MATCH (u:User) REMOVE u.tags")
    assert uppsne("run").returncode == 3
    ask("MATCH (u:User) SET u.tags = ['a' + u.n % 3, 'b' + u.n % 5]")
    database = {
        "nodes": ask("MATCH (n) RETURN labels(n), n {.*, updated: null}"),
        "links": ask("MATCH (a)-->(b) RETURN a.id, b.id"),
        "schema": ask("SHOW CONSTRAINTS YIELD createStatement") + ask("SHOW VECTOR INDEXES YIELD createStatement"),
        "place": ask("CALL db.info() YIELD id")[0][0],
        "queries": {name: uppsne("query", name).stdout for name in QUERIES},
    }
    Path("database.json").write_text(json.dumps(database))


def record_models():
    profiles = [{"town": f"town {user % 3}", "age": user % 4} for user in range(12)]
    for kind in ("joint", "profile"):
        model = UPPSNE(kind, dimensions=8, rounds=7).fit(np.eye(12, k=3), profiles)
        model.save(f"{kind}.npz")
        answers = {"profiles": profiles, "vectors": model.embedding_, "mapped": model.transform(profiles)}
        Path(f"{kind}.json").write_text(json.dumps(answers, default=np.ndarray.tolist))


def record_files():
    for name in ("users.parquet", "edges.parquet"):
        shutil.copy(HERE / "1/files" / name, name)
    files = "--users users.parquet --edges edges.parquet --out out.parquet"
    uppsne("embed", *files.split(), "--state", "state", "--dimensions", "16").check_returncode()
    Path("out.parquet").unlink()


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    for part in ("files", "neo4j"):
        (folder / part).mkdir(parents=True)
    os.chdir(folder / "files")
    record_files()
    os.chdir(folder / "neo4j")
    login = os.environ["NEO4J_USERNAME"], os.environ["NEO4J_PASSWORD"]
    with neo4j.GraphDatabase.driver(os.environ["NEO4J_URI"], auth=login) as driver:
        record_neo4j(driver)
    record_models()
    for lock in list(folder.rglob("lock")):
        lock.unlink()
