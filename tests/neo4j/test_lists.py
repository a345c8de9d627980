"""The ranker in Cypher and in bulk, comparisons, and erasure, on a real server."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.support import Deployment, cli, dump
from uppsne_connectors.demo import CONFIG
from uppsne_connectors.neo4j import cookbook
from uppsne_core.errors import InputError
from uppsne_core.ranking import limits

GUARDED = """
where = "u.banned IS NULL"
relationship_where = "coalesce(r.status, 'accepted') = 'accepted'"
weight = "weight"
exclude = ["BLOCKED"]
[output]
signup = true"""


def lists_of(site):
    cli("recommend", "--out", out := site.path.with_name("lists.parquet"), "--config", site.path)
    return pd.read_parquet(out).set_index("id")


def asker(site):
    search = cookbook.has_search(site.database)
    return lambda key, name="people-you-may-know", **more: site.database.write(
        cookbook.query(name, site.config, search), key=key, **more
    )


@pytest.mark.parametrize("directed", [False, True])
def test_the_query_and_the_file_agree_and_read_the_graph_as_it_is(each_database, tmp_path, directed):
    """So few users are all candidates, and all in reach of the index, so the scores must be equal."""
    config = CONFIG.replace("[output]", f"directed = {str(directed).lower()}\n[output]")
    site = Deployment(each_database, tmp_path, 95, 400, config=config)
    each_database.write(
        f"MATCH (a)-[:FRIEND]->(b) WHERE {not directed} OR (a.id + b.id) % 3 = 0 CREATE (b)-[:FRIEND]->(a)"
    )
    with pytest.raises(InputError, match="is published yet"):
        lists_of(site)
    with pytest.raises(InputError, match="No run is published yet"):
        cli("similar", 1, "--config", site.path)
    site.run()
    friend = site.pairs()[0][0]
    site.add_users([500, 501])
    site.link([[500, friend], [friend, 500]])
    lists, ask = lists_of(site), asker(site)

    assert list(lists.index) == site.keys()
    for key in [*range(0, 95, 3), 500, 501]:
        rows = ask(key)
        assert [row["score"] for row in rows] == pytest.approx(lists.scores[key].tolist(), abs=2e-3), key
        assert len(rows) == 10
    assert ask(500)[0].values("mutual", "cosine") == [1, None]
    assert ask(-1) == []


def test_no_query_or_list_offers_whom_the_settings_rule_out(database, tmp_path):
    site = Deployment(database, tmp_path, config=CONFIG.replace("[output]", GUARDED))
    database.write("MATCH (u:User {id: 0})-[r:FRIEND]-() SET r.weight = 2")
    site.run()
    me, ask = site.pairs()[100][0], asker(site)
    near = [row["key"] for row in ask(me, "similar")]
    offered = [row["key"] for row in ask(me)]
    database.write(
        "MATCH (me:User {id: $me}), (u:User) WHERE u.id IN $keys FOREACH (_ IN [x IN [1] WHERE u.id % 3 = 0] | "
        "SET u.banned = true) FOREACH (_ IN [x IN [1] WHERE u.id % 3 = 1] | CREATE (me)-[:BLOCKED]->(u)) "
        "FOREACH (_ IN [x IN [1] WHERE u.id % 3 = 2] | CREATE (me)<-[:BLOCKED]-(u))",
        me=me,
        keys=(gone := [*near, *offered]),
    )
    city = database.value("MATCH (u:User) WHERE u.id IN $gone AND u.city IS NOT NULL RETURN u.city", gone=gone)
    answers = [ask(me), ask(me, "similar"), ask(me, "filtered", attribute="city", value=city)]
    answers.append(ask(me, "look-alikes", seeds=[me], size=10))
    lists = lists_of(site)
    for keys in [*([row["key"] for row in rows] for rows in answers), lists.recommended[me], ask(me, "signup")[0][1]]:
        assert len(keys) and not set(keys) & set(gone)
    assert not {key for key in gone if key % 3 == 0} & {*lists.index, *np.concatenate(lists.recommended.tolist())}
    assert 'exclude = ["BLOCKED"]' in cli("init", "--config", tmp_path / "new.toml").stdout

    for change in ("r.weight = 0", "r.weight = 1, r.status = 'pending'"):
        database.write(f"MATCH (:User {{id: $me}})-[r:FRIEND]-() SET {change}", me=me)
        assert {row["mutual"] for row in ask(me)} == {0}
        assert [row["score"] for row in ask(me)][:3] == pytest.approx(lists_of(site).scores[me][:3], abs=0.1)

    site.edit('["BLOCKED"]', '["BLOCKS"]')
    with pytest.raises(InputError, match="Did you mean 'BLOCKED'"):
        lists_of(site)


def test_mutual_friends_are_counted_in_full_past_the_limit_on_paths(database, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PATHS", 200)
    site = Deployment(database, tmp_path)
    site.run()
    pairs = {*site.pairs(), *(pair[::-1] for pair in site.pairs())}
    friends = pd.DataFrame(pairs).groupby(0)[1].agg(set)
    for most in (5000, 40):  # below which a candidate's own links are read
        monkeypatch.setattr(limits, "MOST_FRIENDS", most)
        me = friends[friends.map(len).between(25, 35)].index[0]
        rows = asker(site)(int(me))
        assert [row["mutual"] for row in rows] == [len(friends[me] & friends.get(row["key"], set())) for row in rows]


def test_compare_hides_the_latest_links_and_writes_nothing(database, tmp_path):
    site, out = Deployment(database, tmp_path), tmp_path / "plot.html"
    site.run()
    database.write(
        "MATCH (a)-[r:FRIEND]->(b) SET r.since = datetime('2020-01-01T00:00[Europe/Oslo]') "
        "+ duration({days: CASE WHEN (a.id + b.id) % 8 = 0 THEN 9 ELSE 0 END})"
    )
    before, options = dump(database), ("--config", site.path, "--out", out)
    result = json.loads(cli("compare", "--time", "since", "--property", "embedding", "--json", *options).stdout)
    recall = {name: found["value"] for name, found in result["groups"][0]["recall"].items()}
    assert result["hidden"] == sum((a + b) % 8 == 0 for a, b in site.pairs())
    assert recall["your vectors"] > recall["vectors"] > recall["profile only"]
    assert "may have been trained on the hidden links" in result["caveat"] in out.read_text()
    assert dump(database) == before
    for option, message in [("--time", "different values of 'nope'"), ("--property", "No user holds")]:
        with pytest.raises(InputError, match=message):
            cli("compare", option, "nope", *options)


def test_forget_takes_a_user_out_of_neo4j_and_the_next_night_runs(database, tmp_path):
    site = Deployment(database, tmp_path, config=CONFIG + "signup = true\n")
    site.run()
    star, other = site.record()["popular"][:2]
    database.write("MATCH (u:User) WHERE u.id IN $keys SET u.city = 'Atlantis'", keys=[star, other])
    site.run()
    rows = "MATCH (r:UppsneRow) WHERE r.id CONTAINS 'atlantis' RETURN count(r)"
    assert database.value(rows) == 1
    said = cli("forget", star, other, "nobody", "--config", site.path).stdout
    assert all(part in said for part in ("Erased 2 of 3", "embedded again", "elsewhere are untouched", "'nobody'"))
    assert not {star, other} & {*site.vectors().index, *site.stamps(), *site.record()["popular"]}
    assert database.value(rows) == 0
    site.delete_users([other])
    site.assert_holds(site.run())
    assert star in site.vectors().index
