"""What each release really wrote still opens. `formats/record.py` saves a release's database and models."""

import json
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from tests.support import ROOT, Deployment, Nights, cli, cosines, read_vectors
from uppsne_connectors.neo4j.names import quoted
from uppsne_connectors.report import pages
from uppsne_core import UPPSNE
from uppsne_core.errors import InputError
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.pipeline.store import Store


@pytest.fixture(params=sorted(ROOT.glob("tests/formats/[0-9]*")), ids=lambda folder: folder.name)
def released(request):
    return request.param


@pytest.fixture
def site(released, each_database, tmp_path):
    """The database and the state folder after two published nights and a rejected one."""
    database = each_database
    shutil.copytree(released / "neo4j", tmp_path, dirs_exist_ok=True)
    saved, place = json.loads((tmp_path / "database.json").read_text()), database.value("CALL db.info() YIELD id")
    for (statement,) in saved["schema"]:
        database.write(statement)
    for labels in {tuple(labels) for labels, _ in saved["nodes"]}:
        nodes = [properties for own, properties in saved["nodes"] if tuple(own) == labels]
        database.write(f"UNWIND $nodes AS node CREATE (n:{':'.join(map(quoted, labels))}) SET n = node", nodes=nodes)
    database.write("CALL db.awaitIndexes()")
    for manifest in tmp_path.rglob("manifest.json"):  # as if this were the same server
        text = manifest.read_text().replace(saved["place"], place)
        manifest.write_text(re.sub(r"127\.0\.0\.1:\d+", database.credentials.uri.partition("//")[2], text))
    site = Deployment(database, tmp_path, 0, config=(tmp_path / "uppsne.toml").read_text())
    site.link(saved["links"])
    site.queries, site.format = saved["queries"], released.name
    return site


def test_state_of_each_released_format_opens_and_continues(released, tmp_path):
    shutil.copytree(released / "files", tmp_path, dirs_exist_ok=True)
    nights = Nights(tmp_path, model=ModelSettings(dimensions=16))
    (old,), users, edges = (
        nights.store.history(),
        *(pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("users", "edges")),
    )
    vectors, model = (
        read_vectors(nights.store.export(old.id)),
        UPPSNE.load(nights.store.folder(old.id) / "model.npz"),
    )
    alone = ~users.id.isin(edges.to_numpy().ravel())
    assert np.array_equal(model.embedding_, vectors)
    assert np.allclose(model.transform(users[alone]), vectors[alone.to_numpy()], atol=1e-6)
    assert nights.run(users, edges[1:]).parent == old.id
    assert cosines(nights.vectors, vectors).median() > 0.94  # the first night of a renewal

    manifest = tmp_path / "state/runs" / old.id / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="Upgrade uppsne"):
        nights.run(users, edges)


@pytest.mark.parametrize("kind", ["joint", "profile"])
def test_a_saved_model_opens_whole_and_can_be_saved_again(released, kind, tmp_path):
    answers = json.loads((released / f"neo4j/{kind}.json").read_text())
    UPPSNE.load(released / f"neo4j/{kind}.npz").save(tmp_path / "again.npz")
    model = UPPSNE.load(tmp_path / "again.npz")
    assert np.array_equal(model.embedding_, answers["vectors"])
    assert np.allclose(model.transform(answers["profiles"]), answers["mapped"], atol=1e-6)
    assert (model.model, model.rounds, model.model_.hyperparameters.rounds, len(model.losses_)) == (kind, 7, 7, 7)
    assert {table.any() for table in model.model_.tables.values()} == {True}


def test_old_runs_are_shown_with_their_figures(released):
    store = Store(released / "neo4j/state/User.embedding")
    first, _, rejected = history = store.history()
    assert [run.status for run in history] == ["published", "published", "rejected"]
    assert (first.figures.publish.written, first.figures.encode.coverage["town"]) == (120, 120)
    assert (len(first.figures.train.losses), first.figures.verify.users_without_a_vector) == (50, 0)
    assert "coverage lost: tags" in pages.render("nights", link="", library_url="", **pages.nights_view(history))
    assert "town 3" in pages.standalone_report(store, rejected)
    assert first.id in cli("runs", "--state", store.root).stdout


def assert_old_queries_run(site, run, key):
    parameters = {"key": "ü7", "seeds": ["ü7"], "size": 3, "attribute": "town", "value": "Town 2"}
    for name, query in site.queries.items():
        assert (site.format, name) == ("1", "filtered") or site.database.write(query, **parameters)  # see the changelog
    profile = {"town": "TOWN 4", "tags": ["a1", "b0", "new"], "age": 33, "joined": "2021-03-04"}
    site.database.write("CREATE (u:User {id: $key}) SET u += $profile", key=key, profile=profile)
    vector = site.database.write(site.queries["signup"], key=key)[0]["vector"]
    assert np.allclose(vector, UPPSNE.load(site.store.folder(run.id) / "model.npz").transform([profile]), atol=1e-5)


def test_a_lineage_in_neo4j_goes_on_and_rolls_back_and_its_queries_still_run(site):
    (first, second, _), before = site.store.history(), site.vectors()
    site.link([("ü0", "ü42")])
    stop, answers = threading.Event(), []

    def search():
        while not stop.is_set():
            answers.append(len(site.database.read(site.queries["similar"], key="ü7")))

    with ThreadPoolExecutor(1) as pool:
        searching = pool.submit(search)
        try:
            run = site.run()
        finally:
            stop.set()
    assert (searching.result(), set(answers)) == (None, {10})
    assert site.database.value("MATCH (u:User) RETURN collect(DISTINCT labels(u))") == [["User"]]
    assert (run.parent, run.lineage) == (second.id, first.lineage)
    assert cosines(site.vectors(), before).median() > 0.9
    site.assert_holds(run)
    assert_old_queries_run(site, run, "new")

    restored = site.run(rollback=first.id)
    assert site.vectors().drop("new").equals(read_vectors(site.store.export(first.id)))
    assert_old_queries_run(site, restored, "newer")
    site.assert_holds(site.run())


def test_a_run_that_was_rejected_before_the_upgrade_can_be_accepted(site):
    rejected = site.store.history()[-1]
    cli("accept", rejected.id, "--config", site.path)
    site.assert_holds(rejected)
