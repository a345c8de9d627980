import shutil
import time

import numpy as np
import pytest

from tests.support import Deployment, cli, cosines, dump, frames, read_vectors, self_found, wipe
from uppsne_connectors.neo4j import cookbook
from uppsne_connectors.neo4j.load import Loader
from uppsne_connectors.neo4j.record import Claim
from uppsne_core import UPPSNE
from uppsne_core.data.synthetic import synthetic_network
from uppsne_core.errors import GateError, InputError
from uppsne_core.pipeline.manifest import Options
from uppsne_core.pipeline.runner import run_job


@pytest.fixture
def site(database, tmp_path):
    return Deployment(database, tmp_path)


def test_load_and_run_give_the_vectors_of_embed(each_database, tmp_path):
    site, (users, edges) = Deployment(each_database, tmp_path, n_users=0), frames()
    users.sample(frac=1, random_state=0).to_parquet(tmp_path / "users.parquet")
    edges.to_csv(tmp_path / "edges.csv")
    files = "--users", tmp_path / "users.parquet", "--edges", tmp_path / "edges.csv"
    assert "600 users and 6,000 friendships" in cli("load", *files).stdout
    before = dump(each_database)
    assert "Ready: 600 users" in (said := cli("check", "--config", site.path).stdout) and "later night" in said
    cli("run", "--config", site.path, "--dry-run")
    cli("load", *files)
    assert dump(each_database) == before

    assert "600 written" in cli("run", "--config", site.path).stdout
    cli("embed", *files, "--out", tmp_path / "out.parquet")
    assert np.array_equal(site.vectors(), read_vectors(tmp_path / "out.parquet"))
    assert dump(each_database, without_ours=True) == before
    assert site.store.history()[-1].figures.verify.index_recall > 0.95

    site.append("signup = true")
    site.run()
    each_database.write("MATCH (u:User {id: 5}) REMOVE u:User SET u:Former")
    cli("remove", "--config", site.path, "--yes")
    each_database.write("MATCH (u:Former) REMOVE u:Former SET u:User")
    assert dump(each_database) == before


def test_load_changes_no_value_unless_told_to(site):
    keys, attributes, friendships = synthetic_network(400, 3000, seed=1)
    before = dump(site.database)
    with pytest.raises(InputError, match="--overwrite"):
        Loader(site.database).load(keys, attributes, friendships)
    assert dump(site.database) == before
    Loader(site.database).load(keys, attributes, friendships, overwrite=True)
    assert dump(site.database) != before


def test_dormant_crowds_do_not_blind_the_index(each_database, tmp_path):
    site = Deployment(each_database, tmp_path, 1500, 15_000, dormant=0)
    each_database.write(
        "UNWIND range(1500, 5999) AS id CREATE (:User {id: id, city: [null, 'London', 'Berlin'][id % 3]})"
    )
    site.run()
    assert self_found(each_database) >= 0.97
    assert len(site.vectors()) == 6000
    assert each_database.value("MATCH (u:User) WHERE u.id >= 1500 RETURN count(u.embedding_uppsne_User)") <= 2


def test_each_kind_of_damage_is_mended(site):
    site.run()
    for key, damage in enumerate(
        ["null", "[1.0, 2.0]", "'text'", "[x IN u.embedding | -x]", "[x IN u.embedding | 2 * x]"]
    ):
        site.database.write(f"MATCH (u:User {{id: $key}}) SET u.embedding = {damage}", key=key)
    site.database.write("MATCH (u:User) REMOVE u.embedding_uppsne_User")
    run = site.run()
    assert run.figures.publish.written == 5
    assert site.database.value("MATCH (u:User) RETURN count(u.embedding_uppsne_User)") == run.figures.publish.searchable
    site.assert_holds(run)


def test_the_profile_model_through_neo4j(site, tmp_path):
    site.append('signup = true\n[model]\nkind = "profile"')
    first = site.run()
    model = UPPSNE.load(site.store.folder(first.id) / "model.npz")
    assert site.record()["model"] == model.model == "profile"
    assert np.allclose(site.vectors(), model.transform(frames(400, 3000)[0]), atol=1e-6)
    site.database.write("CREATE (:User {id: 1000, city: 'London', hobbies: ['chess']})")
    vector = site.database.write(cookbook.query("signup", site.config), key=1000)[0]["vector"]
    assert np.allclose(vector, model.transform([{"city": "London", "hobbies": ["chess"]}]), atol=1e-5)
    site.befriend(30)
    second = site.run()
    assert (second.parent, second.figures.verify.index_recall > 0.9) == (first.id, True)
    site.assert_holds(second)


def test_a_reimport_gets_the_same_vectors_back(site):
    site.run()
    before = site.vectors()
    wipe(site.database)
    Loader(site.database).load(*synthetic_network(400, 3000))
    assert site.run().figures.train.walks == 0
    assert site.vectors().equals(before)


@pytest.mark.parametrize("record_too", [False, True])
def test_lost_state_stops_the_run_until_a_way_on_is_chosen(site, record_too):
    first = site.run()
    shutil.rmtree(site.config.state_location)
    if record_too:
        site.database.write("MATCH (o:UppsneOutput) DELETE o")
    before = dump(site.database)
    with pytest.raises(InputError, match=r"model is not in .* another property.*--replace"):
        site.run()
    assert dump(site.database) == before

    site.append("[model]\ndimensions = 32")
    replaced = site.run(replace=True)
    assert replaced.lineage != first.lineage
    site.assert_holds(replaced)
    assert replaced.figures.verify.index_recall > 0.95

    vectors = site.vectors()
    site.edit('"embedding"', '"embedding2"')
    site.run()
    assert site.vectors().equals(vectors)
    assert len(site.vectors("embedding2")) == 400


def test_state_of_another_database_or_an_older_night_is_refused(site, servers, tmp_path):
    site.run()
    shutil.copytree(site.config.state_location, tmp_path / "backup")
    site.run()
    shutil.rmtree(site.config.state_location)
    shutil.copytree(tmp_path / "backup", site.config.state_location)
    with pytest.raises(InputError, match="newer than anything in"):
        site.run()
    with type(site.database)(servers("2026.08.1")[1]) as other:
        wipe(other)
        with pytest.raises(InputError, match="belongs to another database"):
            Deployment(other, tmp_path).run()
        moved = Deployment(other, tmp_path, 0)
        moved.assert_holds(adopted := moved.run(adopt=True))
        assert (adopted.lineage, adopted.figures.train.walks) == (site.store.history()[0].lineage, 0)


def test_rollback_restores_vectors_and_state_but_no_deleted_user(site):
    first = site.run()
    before = site.vectors()
    site.database.write("MATCH (a)-[r:FRIEND]->(b) WHERE (a.id + b.id) % 2 = 0 DELETE r")
    site.database.write("MATCH (u:User {id: 3}) DETACH DELETE u CREATE (:User {id: 1000, city: 'London'})")
    with pytest.raises(GateError):
        site.run()
    assert site.vectors().equals(before.drop(3))
    cli("accept", site.store.history()[-1].id, "--config", site.path)
    assert cosines(site.vectors(), before).median() < 0.995

    assert f"a rollback to run {first.id}" in cli("rollback", "--config", site.path).stdout
    restored = site.store.history()[-1]
    assert site.vectors().drop(1000).equals(before.drop(3))
    site.assert_holds(restored)
    assert f"{restored.id} *" in cli("runs", "--config", site.path).stdout
    with pytest.raises(InputError, match="nothing to roll back to"):
        site.run(rollback="previous")
    following = site.run(accept=True)
    assert following.parent == restored.id
    assert following.figures.train.walks > 0


def test_rollback_undoes_a_replace(site):
    first = site.run()
    before = site.vectors()
    site.append("[model]\nseed = 1")
    site.run(replace=True)
    assert site.run(rollback="previous").lineage == first.lineage
    assert site.vectors().equals(before)


def test_an_interrupt_drops_the_batches_that_wait(site, monkeypatch):
    def interrupt(task, *_):
        if task == "Writing vectors":
            raise KeyboardInterrupt

    monkeypatch.setattr("uppsne_connectors.neo4j.vectors.BATCH", 100)
    site.append("max_writes_per_second = 50")
    with pytest.raises(KeyboardInterrupt):
        run_job(site.job(progress=interrupt), Options())
    assert len(site.vectors()) in (100, 125)


def test_the_write_rate_is_limited(site, monkeypatch):
    pauses = []
    monkeypatch.setattr(
        "uppsne_connectors.neo4j.writer.time", type("Clock", (), {"monotonic": lambda: 0, "sleep": pauses.append})
    )
    site.append("max_writes_per_second = 50")
    site.run()
    assert max(pauses) <= 1
    assert sum(pauses) == pytest.approx(400 / 50)


def test_a_night_reads_back_only_what_is_in_doubt(each_database, tmp_path):
    site = Deployment(each_database, tmp_path)
    first = site.run()
    assert (first.figures.publish.read, site.run().figures.publish.read) == (400, 0)
    indexed = each_database.value("MATCH (u:User) WHERE u.embedding_uppsne_User IS NOT NULL RETURN collect(u.id)")
    damage = [
        "SET u.embedding = [x IN u.embedding | 1.5 * x]",
        "SET u.embedding = u.embedding[1..] + u.embedding[0], u.embedding_uppsne_User = u.embedding",
        "SET u.embedding_uppsne_User = [x IN u.embedding | -x]",
        "REMOVE u.embedding_uppsne_User",
        "REMOVE u.embedding_uppsne",
        "REMOVE u.embedding",
    ]
    for key, change in zip(indexed, damage, strict=False):
        each_database.write(f"MATCH (u:User {{id: $key}}) {change}", key=key)
    mended = site.run()
    assert mended.figures.publish.read == len(damage)
    site.assert_holds(mended)
    assert each_database.value("MATCH (u:User) WHERE u.embedding_uppsne_User = u.embedding RETURN count(u)") == len(
        indexed
    )
    for seed in range(3):  # small moves add up until they count
        site.befriend(30, seed)
        site.assert_holds(run := site.run())
    assert run.figures.publish.written < run.figures.publish.read < 400


def test_a_slow_commit_does_not_make_our_other_writer_go_one_user_at_a_time(site, monkeypatch):
    monkeypatch.setattr("uppsne_connectors.neo4j.vectors.BATCH", 100)
    fence, sizes, write_once = Claim._fence, [], Claim.write_once

    def slow(self, tx):
        fence(self, tx)
        time.sleep(0.8 * (len(sizes) in (2, 3)))

    monkeypatch.setattr(Claim, "_fence", slow)
    monkeypatch.setattr(
        Claim, "write_once", lambda *given: (sizes.append(len(given[2]["keys"])), write_once(*given))[1]
    )
    assert site.run().figures.publish.written == 400
    assert set(sizes) == {25}
