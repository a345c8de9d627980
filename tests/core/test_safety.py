"""Bad data is not published, the job does not wedge, and personal data stays private. On the database in memory."""

import os
import resource
import stat
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import botocore.exceptions
import pytest

from tests.memory import Killed, MemorySite
from tests.soak import EVENTS, Soak
from tests.support import cli, cosines
from uppsne_connectors.neo4j.sink import Neo4jSink
from uppsne_connectors.report import pages
from uppsne_core.errors import GateError, InputError, TransientError
from uppsne_core.io.faults import explained
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.pipeline import checkpoints, costs, memory, runner
from uppsne_core.pipeline.figures import Size, VerifyFigures
from uppsne_core.pipeline.health import output_health
from uppsne_core.pipeline.manifest import Options
from uppsne_core.pipeline.store import Store


@pytest.fixture
def site(tmp_path):
    return MemorySite(tmp_path)


def level(site):
    return output_health(site.store.history(), timedelta(hours=1)).level


def test_a_short_soak(site):
    soak = Soak(site)
    for event in [*EVENTS, *[None] * 8]:
        soak.night(event)
    assert soak.events.total() == 20


def test_a_rollback_does_not_disarm_the_gate_and_reports_how_far_the_stored_vectors_moved(site):
    site.run()
    site.befriend(300)
    site.run()
    site.unlink(site.pairs()[::3] + site.pairs()[1::3])
    before = site.vectors()
    restored = site.run(rollback="previous")
    befriended = site.job().encoded(restored.id).data.graph.degrees > 0
    drift = next(check.value for check in restored.figures.gate.checks if check.name == "stability")
    assert drift == pytest.approx(cosines(before, site.vectors())[befriended].median(), abs=2e-3)
    assert drift < 0.995
    with pytest.raises(GateError, match=r"friendships lost .*from 1,500 to 600"):
        site.run()


def test_work_does_not_outlive_its_data_but_is_kept_while_that_stays(site, monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS", 0)
    first, pairs = site.run(), site.pairs()
    site.befriend(100)
    site.kill_in("gate")
    site.unlink(set(site.pairs()) - set(pairs))
    assert site.run().parent == first.id
    assert [run.status for run in site.store.history()] == ["published", "running", "published"]

    site.befriend(100)
    rounds = []

    def dying(task, done, total):
        if task == "Training" and (rounds.append(done) or len(rounds) == 2):
            raise Killed

    with pytest.raises(Killed):
        runner.run_job(site.job(progress=dying), Options())
    runner.run_job(site.job(progress=dying), Options())
    assert rounds[:4] == [0, 1, 1, 2]


def test_slow_erosion_fails_and_one_accept_settles_it(site):
    site.run()
    with pytest.raises(GateError, match=r"friendships lost .* over 3 runs"):
        for _ in range(3):
            site.unlink(site.pairs()[::7])
            site.run()
    runner.accept(site.job(), site.store.history()[-1].id)
    site.unlink(site.pairs()[::7])
    assert not site.run().failed_checks


def test_accepted_twins_stay_accepted_until_they_worsen(site, monkeypatch):
    def add_twins(keys):
        site.add_users(keys)
        site.link([(friend, key) for key in keys for friend in (1, 2, 3)])

    monkeypatch.setattr("uppsne_core.pipeline.gate.TWIN_COSINE", 0.99)
    add_twins(range(1000, 1400))
    with pytest.raises(GateError, match="near-duplicates"):
        site.run()
    runner.accept(site.job(), site.store.history()[-1].id)
    for night in range(2):
        site.link([(10, 20 + night)])
        assert not site.run().failed_checks
    add_twins(range(2000, 4000))
    with pytest.raises(GateError, match=r"near-duplicates .* was accepted"):
        site.run()


@pytest.mark.parametrize("changed", ["place", "address"])
def test_another_database_must_be_adopted(site, changed):
    first = site.run()
    setattr(site.database, changed, "other")
    with pytest.raises(InputError, match=r"another database.*--adopt"):
        site.run()
    assert site.run(adopt=True).lineage == site.run().lineage == first.lineage


@pytest.mark.parametrize(
    ("figures", "expected"),
    [
        ({}, "good"),
        ({"users_without_a_vector": 2}, "warning"),
        ({"users_without_a_vector": 20}, "bad"),
        ({"index_recall": 0.3}, "bad"),
    ],
)
def test_verify_is_acted_on(site, monkeypatch, figures, expected):
    monkeypatch.setattr("tests.memory.MemorySink.verify", lambda self, publication: VerifyFigures(**figures))
    try:
        assert (site.run().status, expected != "bad") == ("published", True)
    except GateError as error:
        assert (expected, "was published, but" in str(error)) == ("bad", True)
    assert level(site) == expected


def test_a_run_that_dies_again_is_not_resumed_again(site):
    site.kill_in("publish")
    site.database.faults["publish"] = 0, Killed()
    with pytest.raises(Killed):
        site.run()
    site.assert_holds(site.run())
    assert [(run.status, run.resumed) for run in site.store.history()] == [("running", True), ("published", False)]


def test_runs_that_keep_dying_are_pruned(tmp_path):
    site = MemorySite(tmp_path, keep_runs=2)
    site.run()
    for night in range(8):
        site.befriend(200, night)
        site.kill_in("gate")
    assert len(list(site.store.root.glob("runs/*/model.npz"))) == 4
    site.assert_holds(site.run(accept=True))


def test_a_damaged_old_manifest_stops_nothing(site):
    old, _, _ = (site.run() for _ in range(3))
    (site.store.folder(old.id) / "manifest.json").write_text('{"form')
    (site.store.folder((run := site.run()).id) / "details.json").write_text("{")
    site.assert_holds(site.run(rollback="previous"))
    assert cli("status", "--state", site.store.root).exit_code == 0
    assert "damaged manifest" in cli("runs", "--state", site.store.root).stdout
    assert run.id in pages.standalone_report(site.store, run)
    with pytest.raises(InputError, match=rf"{old.id}/manifest.json is damaged"):
        site.run(rollback=old.id)


def test_a_missing_file_of_the_parent_is_named_beside_the_last_whole_run(site):
    whole, parent = site.run(), site.run()
    (site.store.folder(parent.id) / "dataset.npz").unlink()
    with pytest.raises(InputError, match=rf"{parent.id}/dataset.npz .*missing.*uppsne rollback {whole.id}"):
        site.run()


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (botocore.exceptions.EndpointConnectionError(endpoint_url="s3"), TransientError),
        (botocore.exceptions.ReadTimeoutError(endpoint_url="s3"), TransientError),
        (botocore.exceptions.NoCredentialsError(), InputError),
        (OSError(28, "No space left on device"), TransientError),
        (KeyError(), type(None)),
    ],
)
def test_storage_errors_are_classed(site, error, kind):
    site.database.faults["extract"] = 0, error
    with pytest.raises(type(error)):
        site.run()
    assert (type(explained(error)), site.store.history()[0].failure.resumable) == (kind, kind is TransientError)


@pytest.mark.parametrize("url", ["gs://bucket/state", "abfs://container/state", "memory://state"])
def test_a_scheme_that_may_commit_half_a_file_is_refused(url):
    with pytest.raises(InputError, match="cannot be written safely"):
        Store(url)


@pytest.mark.parametrize(
    ("membership", "folder", "limit", "held"),
    [("0::/a/b", "a", "memory.max", "anon"), ("5:memory:/a/b\n0::/", "memory/a", "memory.limit_in_bytes", "total_rss")],
)
def test_the_limit_of_a_cgroup_above_ours_counts(tmp_path, monkeypatch, membership, folder, limit, held):
    (tmp_path / folder / "b").mkdir(parents=True)
    (tmp_path / "cgroup").write_text(membership)
    (tmp_path / folder / limit).write_text("123456789\n")
    (tmp_path / folder / "memory.stat").write_text(f"{held} 0\n")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "cgroup")
    assert memory.usable_bytes() == 123456789


def test_a_limit_on_address_space_counts():
    script = "from uppsne_core.pipeline.memory import usable_bytes; print(usable_bytes())"
    limited = subprocess.check_output(
        [sys.executable, "-c", script], preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)
    )
    assert 0 < int(limited) < 10**9


@pytest.mark.parametrize(
    ("users", "transfer", "measured"),
    [(10**6, Neo4jSink.seconds_each, (291, 55, 1280e6)), (10**7, 5e-6, (1729, 399, 8462e6))],
)
def test_the_estimates_are_within_a_quarter_of_the_benchmarks(users, transfer, measured):
    size, settings = Size(users=users, friendships=10 * users, values=round(4.9 * users)), ModelSettings()
    times = [estimate(size, settings, transfer) for estimate in (costs.seconds, costs.later_seconds)]
    assert [*times, costs.needed_bytes(size, settings)] == pytest.approx(measured, rel=0.25)


def test_the_check_stage_reports_the_estimates_and_refuses_by_them(tmp_path, monkeypatch):
    site = MemorySite(tmp_path)
    checked, job = site.run().figures.check, site.job()
    assert checked.memory == costs.needed_bytes(checked, job.model)
    assert checked.seconds == round(costs.seconds(checked, job.model, job.sink.seconds_each))
    monkeypatch.setattr(memory, "usable_bytes", lambda: checked.memory - 1)
    with pytest.raises(InputError, match=r"need about 0\.4 GB"):
        site.run()


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "own.py").write_text("from uppsne_core.compiled.jit import kernel\n@kernel\ndef one():\n    return 1")
    (blocked := tmp_path / "__pycache__").touch()  # a file, in which not even root can make a folder
    env = os.environ | {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked), "NUMBA_CACHE_DIR": ""}
    assert (
        subprocess.check_output([sys.executable, "-Bc", "import own; print(own.one())"], cwd=tmp_path, env=env)
        == b"1\n"
    )


@pytest.mark.parametrize(("parent", "granted"), [(0o755, 0o700), (0o1777, 0o700), (0o2775, 0o770)])
def test_the_state_is_private_unless_its_folder_was_set_up_for_a_group(tmp_path, parent, granted):
    tmp_path.chmod(parent)
    MemorySite(tmp_path).run()
    modes = {stat.S_IMODE(path.stat().st_mode) & 0o777 for path in tmp_path.rglob("*")}
    assert modes == {granted, granted & 0o666}


def test_an_open_state_folder_is_closed(site):
    site.run()
    Path(site.store.root, "runs").chmod(0o755)
    site.run()
    assert stat.S_IMODE((site.store.root / "runs").stat().st_mode) == 0o700


def test_an_errors_text_goes_with_the_runs_data(tmp_path):
    site = MemorySite(tmp_path, keep_runs=2)
    site.database.faults["extract"] = 0, InputError("One weight is 'Ann owes me 5'.")
    with pytest.raises(InputError):
        site.run()
    for _ in range(2):
        site.run()
    assert site.store.history()[0].status == "failed"
    assert not any(b"Ann owes" in file.read_bytes() for file in tmp_path.rglob("*.json"))
