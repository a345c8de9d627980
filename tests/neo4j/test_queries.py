"""The cookbook, and vectors at sign-up."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.support import Deployment, cli
from uppsne_connectors.neo4j import cookbook, signup
from uppsne_connectors.neo4j.values import native
from uppsne_core import UPPSNE
from uppsne_core.data.profiles.values import Kind
from uppsne_core.errors import InputError

VALUES = r"""[
  'London', ' LONDON\u00A0', '\uFF2Condon', 'Sa\u0303o \t Paulo', '\u200BΣΔΣ', 'İzmir', 'Straße',
  '', 'nan', '007', '-0', '1e5',
  2009, 2009.0, '2009', ' 2009.00', -3, 0.5, '0.50', 1e-7, '1e-07', 12345678.5,
  1e22, 1e200, 9007199254740993, '9007199254740993',
  '123456789012345678901234', 0.0 / 0.0, 1.0 / 0.0, true, 'TRUE', false,
  date('2020-03-01'), '2020-03-01', '2020-02-30', '1969-12-31 23:59',
  datetime('2021-06-01T23:30-08:00'), localdatetime('1950-01-01T00:00'),
  time('10:30+01:00'), localtime('23:59:59.9'), duration('P1Y2M3DT4H5.6S'), duration('-PT1.5S'),
  [], ['a', ' A', 'b'], [1, 2], [1.0, 2.5], [true], [date('2020-03-01')], [duration('P1D')], ['2', '2020-03-01T10:00'],
  point({latitude: 59.9, longitude: 10.7}), point({latitude: -12.0, longitude: -77.0, height: 3}), point({x: 1, y: 2}),
  [point({latitude: 59.9, longitude: 10.8})], 'Jazz & ROCK: 24/7 \uFF23afe\u0301🎷', ['jazz piano', '𠮷野家で猫。犬'],
  'हिन्दी भाषा। แมว', reduce(text = '', k IN range(1, 900) | text + ' word' + k), [0.25, 1.5, 2.5], [0.0 / 0.0, 1.0]
]"""
EVERY_KIND = """
[graph]
label = "User"
key = "id"
relationships = ["FRIEND"]
attributes = ["city", "hobbies", "born", "joined", "any", "code", "taste"]
text = ["words"]
categories = ["code"]
linked.club = { relationship = "JOINED", label = "Club", property = "name" }
[output]
property = "embedding"
signup = true
"""


def test_every_cookbook_query(each_database, tmp_path):
    site = Deployment(each_database, tmp_path, 800, 8000)
    each_database.write("MATCH (hub:User {id: 1}), (u:User) WHERE u.id > 300 AND (u)--() MERGE (hub)-[:FRIEND]-(u)")
    each_database.write("UNWIND range(1000, 1009) AS id CREATE (:User {id: id})")
    site.run()
    vectors = site.vectors()
    profiles = "MATCH (u:User) RETURN u.id, u {.city, friends: [(u)--(v) | v.id]} ORDER BY u.id"
    users = dict(map(tuple, each_database.read(profiles)))
    me = next(key for key, user in users.items() if 15 < len(user["friends"]) < 50 and user["city"])
    indexed = each_database.value("MATCH (u:User) WHERE u.embedding_uppsne_User IS NOT NULL RETURN collect(u.id)")
    closeness = (vectors @ vectors.loc[me])[indexed].drop(me).sort_values(ascending=False)

    def ask(name, **parameters):
        text, newer = cli("query", name, "--config", site.path).stdout, cookbook.has_search(each_database)
        assert newer != each_database.value("CALL dbms.components() YIELD versions RETURN versions[0]").startswith("5.")
        assert ("queryNodes" if newer else "SEARCH") not in text
        rows = each_database.read(text, **parameters)
        assert not any(1000 <= row.get("key", 0) < 1010 for row in rows)  # who have neither friends nor a profile
        return rows

    similar = ask("similar", key=me)
    assert [row["key"] for row in similar] == list(closeness.index[:10])
    assert np.allclose([row["cosine"] for row in similar], closeness[:10], atol=1e-5)
    assert len(ask("similar", key=1000)) == 10

    for key in (me, 1):
        suggested, friends = ask("people-you-may-know", key=key), set(users[key]["friends"])
        mutual = [len(friends & set(users[row["key"]]["friends"])) for row in suggested]
        assert len(suggested) == 10
        assert not {row["key"] for row in suggested} & {key, *friends}
        assert [row["mutual"] for row in suggested] == mutual
        assert [row["score"] for row in suggested] == sorted((row["score"] for row in suggested), reverse=True)

    seeds = [me, *closeness.index[:3].tolist()]
    found = each_database.read(  # the index is approximate, so its own answers are what the query must add up
        "MATCH (seed:User) WHERE seed.id IN $seeds "
        "CALL db.index.vector.queryNodes('user_embedding', 54, seed.embedding) YIELD node, score RETURN node.id, score",
        seeds=seeds,
    )
    near = pd.DataFrame(map(tuple, found), columns=["key", "score"]).groupby("key").score.agg(["size", "max"])
    expected = near.drop(seeds, errors="ignore").nlargest(25, ["size", "max"])["size"]
    assert [(row["key"], row["seeds"]) for row in ask("look-alikes", seeds=seeds, size=25)] == list(expected.items())
    assert len(expected) == 25

    city = next(user["city"] for user in users.values() if user["city"] not in (None, users[me]["city"]))
    filtered = ask("filtered", key=me, attribute="city", value=city)
    assert [row["key"] for row in filtered] == [key for key in closeness.index if users[key]["city"] == city][:10]

    jazz = each_database.value("MATCH (u:User) WHERE 'jazz' IN u.hobbies RETURN collect(u.id)")
    listed = ask("filtered", key=me, attribute="hobbies", value="jazz")
    assert [row["key"] for row in listed] == [key for key in closeness.index if key in jazz][:10]

    told = [key for key, user in users.items() if user["city"] and user["friends"]][:30]
    assert np.mean([ask("guess", key=key, attribute="city")[0]["value"] == users[key]["city"] for key in told]) > 0.6

    assert str(closeness.index[0]) in cli("similar", me, "--config", site.path).stdout
    nearest = json.loads(cli("similar", me, "--top", 3, "--json", "--config", site.path).stdout)
    assert [row["key"] for row in nearest] == list(closeness.index[:3])
    best = ask("people-you-may-know", key=me)[0]
    pair = json.loads(cli("similar", me, best["key"], "--json", "--config", site.path).stdout)
    assert (pair["place"], pair["mutual"], pair["friends"]) == (1, best["mutual"], False)
    assert sum(pair["parts"].values()) == pytest.approx(best["score"])
    assert "already friends" in cli("similar", me, users[me]["friends"][0], "--config", site.path).stdout
    with pytest.raises(InputError, match="No User has id = 'nobody'"):
        cli("similar", "nobody", "--config", site.path)


def test_the_signup_query_matches_transform_for_every_kind_of_value(each_database, tmp_path):
    site = Deployment(each_database, tmp_path, config=EVERY_KIND)
    each_database.write(
        f"WITH {VALUES} AS xs MATCH (u:User) SET u.any = xs[u.id % size(xs)], u.code = xs[u.id % size(xs)], "
        "u.words = xs[u.id % size(xs)], u.taste = [sin(u.id), cos(u.id), u.id / 99.0]"
    )
    each_database.write("MATCH (u:User) MERGE (c:Club {name: 'Club ' + u.id % 4}) CREATE (u)-[:JOINED]->(c)")
    run = site.run()
    trained, query = site.vectors(), cookbook.query("signup", site.config, cookbook.has_search(each_database))
    model = UPPSNE.load(site.store.folder(run.id) / "model.npz")
    assert {column.kind for column in model.model_.map.encoder.columns} == set(Kind)
    newcomers = each_database.write(
        f"WITH {VALUES} + ['unseen', 1e6, -1e6, date('2999-01-01'), null] AS xs UNWIND range(0, size(xs) - 1) AS i "
        "MATCH (old:User {id: i})-[:JOINED]->(c) "
        "CREATE (u:User {id: 1000 + i, any: xs[i], code: xs[i], words: xs[i], "
        "taste: [old.taste, [1e9, 0.5, -2.0], [0.5, 0.5], [1.0 / 0.0, 1.0, 1.0]][i % 4], "
        "city: old.city, hobbies: old.hobbies, "
        "born: old.born, joined: old.joined})-[:JOINED]->(c) RETURN u {.*, club: [c.name]}"
    )
    for (profile,) in [*newcomers, *each_database.write("CREATE (u:User {id: 2000}) RETURN u {.*}")]:
        ((vector, neighbours),) = each_database.write(query, key=profile["id"])
        expected = model.transform(
            [{name: native(value) for name, value in profile.items()} | {"city": profile.get("city")}]
        )[0]
        assert np.abs(vector - expected).max() < 1e-5, profile
        assert len(neighbours) == 10

    assert np.array_equal(each_database.write(query, key=5)[0]["vector"], trained.loc[5])
    assert each_database.value("MATCH (u:User {id: 2000}) RETURN u.embedding_uppsne") == f"{run.lineage}/signup"
    site.assert_holds(site.run())
    assert not each_database.read("MATCH (u:User) WHERE u.embedding_uppsne ENDS WITH 'signup' RETURN u")

    replaced = site.run(replace=True)
    assert each_database.value("MATCH (r:UppsneRow) RETURN collect(DISTINCT left(r.id, 8))") == [replaced.lineage]
    site.edit("signup = true", "")
    site.run()
    assert each_database.value("MATCH (r:UppsneRow) RETURN count(r)") == 0
    assert each_database.write(query, key=2000) == []


def test_a_config_that_signup_cannot_serve_is_refused(database, tmp_path, monkeypatch):
    monkeypatch.setattr(signup, "MOST_ROWS", 10)
    site = Deployment(database, tmp_path)
    site.append("signup = true")
    with pytest.raises(InputError, match="the limit is 10"):
        site.run()
    site.edit('"city", "school", "employer", "hobbies", "born", "joined", "premium"', "")
    with pytest.raises(InputError, match="no attributes"):
        site.run()
    assert site.vectors().empty
