"""Schemas as they are found: double labels, two hops, tenants, and keys of another type."""

import json
import re

import pyarrow as pa
import pytest

from tests.support import Deployment, cli, dump
from uppsne_connectors.neo4j import cookbook
from uppsne_connectors.neo4j.load import Loader
from uppsne_connectors.neo4j.names import GraphNames
from uppsne_connectors.neo4j.preflight import with_key
from uppsne_core.data.links import Links
from uppsne_core.errors import InputError

SOCIAL = """
MATCH (u:User) SET u.speaks = ['en', 'en;zh', 'es;en', 'zh', 'zh;es'][u.id % 5]
MERGE (c:City:Place {name: 'City ' + u.id % 6}) CREATE (u)-[:IS_LOCATED_IN]->(c)
MERGE (f:Forum {id: u.id % 9}) CREATE (f)-[:HAS_MEMBER]->(u)
MERGE (t:Tag {name: 'Tag ' + u.id % 7}) CREATE (u)<-[:HAS_CREATOR]-(:Post:Message {id: u.id})-[:HAS_TAG]->(t)
MERGE (m:Comment:Message {id: 1000 + u.id % 5}) CREATE (u)-[:LIKES]->(m)
WITH collect(u) AS users UNWIND users AS u MATCH (p:Post {id: u.id % 4}) CREATE (u)-[:LIKES]->(p)
"""


def test_init_proposes_each_link_once_with_two_hops_and_lists(database, tmp_path):
    site = Deployment(database, tmp_path, 200, 1000)
    database.write(SOCIAL)
    site.path.unlink()
    cli("init", "--config", site.path)
    graph = site.config.graph
    assert sorted((link.path(), link.label) for link in graph.linked.values()) == [
        (["HAS_CREATOR", "HAS_TAG"], "Tag"),
        (["HAS_MEMBER"], "Forum"),
        (["IS_LOCATED_IN"], "City"),
        (["LIKES"], "Message"),
    ]
    columns = site.job().encoded(site.run().id).encoder.columns
    assert [column.text for column in columns if column.attribute == "speaks"] == ["en", "es", "zh"]
    assert [column.text for column in columns if column.attribute == "has_creator_has_tag"][-1] == "tag 6"


def test_one_tenant_is_embedded_and_no_other_is_touched_or_offered(each_database, tmp_path):
    site, database = Deployment(each_database, tmp_path, 200, 1000), each_database
    database.write("DROP CONSTRAINT $name", name=database.value("SHOW CONSTRAINTS YIELD name"))
    database.write("CREATE CONSTRAINT FOR (u:User) REQUIRE (u.tenant, u.id) IS UNIQUE")
    database.write(
        "MATCH (u:User) SET u.tenant = 'a' WITH u WHERE u.id < 150 "
        "CREATE (u)-[:FRIEND]->(:User {id: u.id, tenant: 'b', city: 'Elsewhere', vector: [0.5]})"
    )
    with pytest.raises(InputError, match=r"one tenant with graph\.where, as in u\.tenant"):
        site.run()

    def others():
        return {node: held for node, held in dump(database)[0].items() if held[1].get("tenant") == "b"}

    before = others()
    cli("init", "--config", tmp_path / "new.toml")
    site.path = tmp_path / "new.toml"
    site.path.write_text(re.sub(r'\n *"vector",.*', "", site.path.read_text()).replace('"embedding"', '"vector"'))
    assert (site.config.graph.key, site.config.graph.where) == ("id", "u.tenant = 'a'")
    first, second = site.run(), site.run()
    assert (first.figures.encode.friendships, first.figures.publish.written, second.figures.publish.read) == (
        1000,
        200,
        0,
    )
    me = site.pairs()[0][0]
    for name in ("people-you-may-know", "similar"):
        keys = [row["key"] for row in database.read(cookbook.query(name, site.config), key=me)]
        assert len(set(keys) - {me}) == 10
    assert len(json.loads(cli("similar", me, "--json", "--config", site.path).stdout)) == 10
    cli("forget", me, "--config", site.path)
    cli("remove", "--yes", "--config", site.path)
    assert others() == before


@pytest.mark.parametrize("where", [None, "u.city = 'Nowhere'"])
def test_a_user_is_sought_by_key_under_stale_statistics(each_database, tmp_path, where):
    site, database = Deployment(each_database, tmp_path, 200, 1000), each_database
    database.write("CREATE INDEX FOR (u:User) ON u.city")
    database.write("CALL db.awaitIndexes()")
    names = GraphNames(site.config.graph.model_copy(update={"where": where}))
    query = f"EXPLAIN UNWIND $keys AS key {with_key(database, names, 'key')} RETURN u"
    plan = str(database.transact(lambda tx: tx.run(query, keys=[1, 2]).consume().plan))
    assert "u:User(id) WHERE id = key" in plan and "Scan" not in plan


def test_load_keeps_to_the_type_of_the_keys_that_are_there(database):
    def load(keys, **columns):
        Loader(database).load(pa.array(keys), pa.table(columns), Links.from_adjacency([[0, 1], [0, 0]]))
        return database.value("MATCH (u:User) WITH u ORDER BY u.id RETURN collect(u.id)")

    assert load([1, 2]) == load(["1", "2"]) == [1, 2]
    with pytest.raises(InputError, match="has 'x', which makes its keys text"):
        load(["1", "x"])
    with pytest.raises(InputError, match="Column 'h' holds 9223372036854775808"):
        load([1, 2], h=pa.array([1, 2**63], pa.uint64()))
    database.write("MATCH (u:User) SET u.id = toString(u.id)")
    assert load([2, 3]) == ["1", "2", "3"]
