"""Profiles as databases really hold them, and `uppsne init`."""

import numpy as np
import pandas as pd
import pytest

from tests.support import Deployment, cli, frames, read_vectors, self_found
from uppsne_connectors.config import Config
from uppsne_connectors.neo4j import cookbook
from uppsne_connectors.neo4j.names import literal
from uppsne_core.errors import InputError
from uppsne_core.pipeline.encoded import EncodedFile

UNTIDY = r"""
UNWIND range(0, 4) AS n CREATE (:School {name: 'School ' + n, opened: 1900})
WITH count(*) AS schools
UNWIND range(0, 299) AS i
CREATE (u:Person {
  userId: 'u' + i, email: 'p' + i + '@example.com', passwordHash: 'x' + i % 2, reach: '+44 20 7946 ' + (1000 + i),
  bio: 'I like to write rather long sentences about number ' + i % 3, handle: 'h' + i, firstName: ['Ann', 'Bo'][i % 2],
  embedding: [k IN range(1, 16) | rand()], home: point({x: i, y: i}), active: i % 30 <> 0, postcode: 10000 + i % 7,
  town: ['London', ' london', 'Paris', ''][i % 4], year: [2009, 2009.0, '2009', 2012][i % 4],
  seen: datetime('2024-01-01T10:00+02:00') + duration({days: i}), tags: [i % 5, 10 + i % 3]})
WITH u, i MATCH (s:School {name: 'School ' + i % 5}) CREATE (u)-[:STUDIED_AT]->(s)
WITH count(*) AS people
MATCH (a:Person), (b:Person) WITH a, b, toInteger(substring(b.userId, 1)) - toInteger(substring(a.userId, 1)) AS gap
FOREACH (_ IN CASE WHEN gap IN [5, 10] THEN [1] ELSE [] END | CREATE (a)-[:KNOWS {strength: gap}]->(b))
FOREACH (_ IN CASE gap WHEN 15 THEN [1] ELSE [] END | CREATE (b)-[:FOLLOWS]->(a))
FOREACH (_ IN CASE gap WHEN 1 THEN [1] ELSE [] END | CREATE (a)-[:BLOCKED]->(b))
"""
ODD = r"""
[graph]
label = 'Пользователь `x` \u0060) DETACH DELETE n //'
key = "the key"
relationships = ["友 達`"]
attributes = ["<label> it's {a}", "where"]
[output]
property = "vec`tor.\\ $x"
signup = true
"""


def test_init_drafts_a_config_that_runs_on_an_untidy_graph(each_database, tmp_path):
    each_database.write(UNTIDY)
    site = Deployment(each_database, tmp_path, n_users=0)
    with pytest.raises(InputError, match="exists"):
        cli("init", "--config", site.path)
    site.path.unlink()
    cli("init", "--config", site.path)
    draft, graph = site.path.read_text(), site.config.graph
    assert (graph.label, graph.key, graph.relationships) == ("Person", "userId", ["FOLLOWS", "KNOWS"])
    assert graph.attributes == ["active", "bio", "home", "postcode", "seen", "tags", "town", "year"]
    assert (graph.categories, graph.linked["studied_at"].property) == (["postcode"], "name")
    assert (graph.text, graph.directed) == (["bio"], False)
    assert site.config.output.property == "uppsne_embedding"
    assert '"town", # category, 75% of users, 2 values' in draft
    reasons = {
        "email": "contact",
        "reach": "contact",
        "passwordHash": "secret",
        "handle": "identifier",
    }
    for name, reason in (reasons | {"embedding": "vector", "BLOCKED": "friendship"}).items():
        assert reason in next(line for line in draft.splitlines() if f'"{name}"' in line)
    assert "example.com" not in draft

    each_database.write(draft.split("run: ")[1].splitlines()[0])
    site.edit('# where = "u.active"', 'weight = "strength"\nwhere = "u.active"')
    run = site.run()
    encoded = EncodedFile(site.store.folder(run.id))
    columns = {
        name: [c.describe() for c in encoded.encoder.columns if c.attribute == name]
        for name in run.figures.encode.coverage
    }
    assert (columns["town"], columns["year"]) == (["london", "paris"], ["under 2012", "2012 or more"])
    assert (len(columns["studied_at"]), len(columns["postcode"]), len(columns["seen"])) == (5, 7, 16)
    assert ("sentences" in columns["bio"], "within 8 of (3, 3)" in columns["home"]) == (True, True)
    assert set(encoded.split.links.weights) == {1, 5, 10}
    assert (run.figures.publish.written, run.figures.encode.edges_to_unknown_users) == (290, 0)

    each_database.write("MATCH (u:Person {userId: 'u1'}) SET u.active = null")
    each_database.write("MATCH (u:Person {userId: 'u2'}) REMOVE u:Person")
    assert site.run().figures.publish.cleared == 2
    assert each_database.value("MATCH (u) RETURN [count(u.uppsne_embedding), count(u.embedding)]") == [288, 300]
    assert each_database.value("MATCH (u) RETURN count(u.uppsne_embedding_uppsne_Person)") == 288
    assert "studied_at: school 3" in cli("similar", "u53", "--config", site.path).stdout


def test_init_accepts_users_without_links_and_sees_direction_once_they_have_some(database, tmp_path):
    site, (users, edges) = Deployment(database, tmp_path, n_users=0), frames(300, 2000)
    users.to_parquet(tmp_path / "users.parquet")
    files = "--users", tmp_path / "users.parquet", "--edges", tmp_path / "edges.parquet", "--directed"
    returned = edges[::3].rename(columns={"source": "target", "target": "source"})
    for links in (edges[:0], pd.concat([edges, returned])):
        links.to_parquet(tmp_path / "edges.parquet")
        cli("load", *files, "--relationship", "LIKES")
        site.path.unlink()
        cli("init", "--config", site.path)
        assert (site.config.graph.relationships, site.config.graph.directed) == (
            ["LIKES"] * any(links.source),
            any(links.source),
        )
        run = site.run(replace=True)
        assert run.figures.encode.friendships == len(links)
        site.assert_holds(run)
        assert len(database.read(cookbook.query("people-you-may-know", site.config), key=int(edges.source[0]))) == 10
    cli("embed", *files, "--out", tmp_path / "out.parquet")
    assert np.array_equal(site.vectors(), read_vectors(tmp_path / "out.parquet"))


def test_odd_names_stay_names(each_database, tmp_path):
    site = Deployment(each_database, tmp_path, n_users=0, config=ODD)
    label = r"`Пользователь ``x`` \u005Cu0060) DETACH DELETE n //`"
    each_database.write(f"CREATE CONSTRAINT FOR (u:{label}) REQUIRE u.`the key` IS UNIQUE")
    each_database.write(
        f"UNWIND range(0, 19) AS i CREATE (:{label} {{`the key`: '`' + i, `<label> it's {{a}}`: i % 2, `where`: 'x'}})"
        f'-[:`友 達```]->(:{label} {{`the key`: "\'" + i}})'
    )
    assert each_database.value("MATCH (n) RETURN labels(n)") == [site.config.graph.label]
    assert site.run().figures.publish.written == 40
    assert each_database.value("MATCH (u) RETURN count(u[$name])", name=site.config.output.property) == 40
    for name in cookbook.templates():
        parameters = {"key": "`1", "seeds": ["`1"], "size": 3, "attribute": "where", "value": "x"}
        assert each_database.write(cookbook.query(name, site.config), **parameters)
    for text in [r"\u0027 \' \\", "a\n'b"]:
        assert each_database.value(f"RETURN {literal(text)}") == text

    site.path.unlink()
    cli("init", "--config", site.path)
    assert Config.load(site.path).graph.relationships == ["友 達`"]


def test_a_hub_a_tag_hoarder_and_a_column_of_ids(database, tmp_path):
    site = Deployment(database, tmp_path)
    database.write("MATCH (u:User) WHERE u.id < 2 SET u.hobbies = [k IN range(1, 10000) | 'tag' + k]")
    database.write(
        "MATCH (hub:User {id: 0}) UNWIND range(1000, 6000) AS id "
        "CREATE (hub)-[:FRIEND]->(:User {id: id, city: 'c' + id})"
    )
    run = site.run()
    assert run.figures.verify.index_recall > 0.9
    assert database.value("MATCH (u:User) WHERE u.id >= 1000 RETURN count(u.embedding_uppsne_User)") in range(40, 100)
    assert self_found(database, "u.id < 400") >= 0.97
    assert np.allclose(np.linalg.norm(site.vectors(), axis=1), 1, atol=1e-5)
    assert 10_000 < run.figures.encode.columns < 10_200


def test_stale_statistics_do_not_make_reading_quadratic(database, tmp_path, monkeypatch):
    site = Deployment(database, tmp_path, 600, 6000)  # the key's index was last sampled while it was empty
    database.write("UNWIND range(600, 2000) AS id CREATE (:User {id: id})")
    hits = []

    def count(plan):
        return plan.get("dbHits", 0) + sum(map(count, plan.get("children", ())))

    def profiled(tx, query, parameters):
        result = tx.run(f"PROFILE {query}", parameters)
        records = list(result)
        hits.append(count(result.consume().profile))
        return records

    source = site.job().source
    monkeypatch.setattr(
        database, "read", lambda query, **given: database.transact(lambda tx: profiled(tx, query, given))
    )
    assert sum(map(len, source.friendships())) >= 6000
    assert 6000 < sum(hits) < 100_000
