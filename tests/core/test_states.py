"""A run's states and moves, under faults, on the database in memory."""

import errno
import os
from pathlib import Path

import pytest

from tests.memory import Killed, MemorySite, fail_after
from tests.support import up_to_the_gate
from uppsne_core.errors import GateError, InputError, TransientError
from uppsne_core.pipeline import runner
from uppsne_core.pipeline.figures import STAGES


@pytest.fixture
def site(tmp_path):
    return MemorySite(tmp_path)


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("error", [Killed(), TransientError("gone"), OSError("full")], ids=lambda e: type(e).__name__)
def test_a_night_gets_through_after_one_that_was_cut_short(site, monkeypatch, stage, error):
    first = site.run()
    site.befriend(20)
    fail_after(stage, error, monkeypatch)
    with pytest.raises(type(error)):
        site.run()
    cut_short = site.store.history()[-1]
    assert (cut_short.reached, cut_short.done(stage)) == (stage, False)
    unpublished = "running" if isinstance(error, Killed) else "failed"
    assert cut_short.status == ("published" if stage in ("verify", "prune") else unpublished)
    run = site.run()
    site.assert_holds(run)
    assert run.parent == (cut_short if stage in ("publish", "verify", "prune") else first).id


def test_a_run_that_failed_for_good_is_not_resumed(site, monkeypatch):
    fail_after("train", InputError("bad"), monkeypatch)
    with pytest.raises(InputError):
        site.run()
    assert site.run().parent is None
    assert [run.status for run in site.store.history()] == ["failed", "published"]


def test_an_operators_wish_is_not_carried_out_by_a_plain_run(site, monkeypatch):
    first = site.run()
    fail_after("gate", Killed(), monkeypatch)
    with pytest.raises(Killed):
        site.run(replace=True)
    assert site.run().parent == first.id


def test_a_write_that_died_half_way_is_the_next_runs_start(site):
    site.database.faults["publish"] = 2, Killed()
    with pytest.raises(Killed):
        site.run()
    run = runner.finish(site.job(), up_to_the_gate(site.job()))
    assert (run.parent, run.figures.publish.written) == (site.store.history()[0].id, 100)
    site.assert_holds(run)


def test_repeating_a_stage_voids_the_later_ones_until_publishing_begins(site):
    job = site.job()
    run = runner.run_stage(job, up_to_the_gate(job), "encode")
    assert [stage for stage in STAGES if run.done(stage)] == list(run.stages) == ["check", "extract", "encode"]
    with pytest.raises(InputError, match="lacks the results that publish needs"):
        runner.run_stage(job, run.id, "publish")
    published = runner.finish(job, run.id)
    assert runner.run_stage(job, run.id, "publish") == published
    with pytest.raises(InputError, match="has begun to publish"):
        runner.run_stage(job, run.id, "train")


def test_a_rejected_run_publishes_only_once_it_is_accepted(site):
    first = site.run()
    site.unlink(site.pairs()[::2])
    with pytest.raises(GateError):
        site.run()
    rejected = site.store.history()[-1]
    with pytest.raises(GateError):
        runner.run_stage(site.job(), rejected.id, "publish")
    site.assert_holds(first)
    with pytest.raises(InputError, match="only a rejected run"):
        runner.accept(site.job(), first.id)
    with pytest.raises(InputError, match="never published"):
        site.run(rollback=rejected.id)
    site.assert_holds(runner.accept(site.job(), rejected.id))


def test_settings_that_change_under_a_run_stop_it(site):
    job = site.job()
    run_id, job.source.identity = up_to_the_gate(job), "other"
    with pytest.raises(InputError, match="settings have changed"):
        runner.finish(job, run_id)
    assert site.vectors().empty


def test_a_disk_that_fills_at_any_write(site, monkeypatch):
    site.run()
    fsync, failures = os.fsync, 0
    for room in range(100):
        site.befriend(5, room)
        before, left = site.application_data(), iter(range(room, -100, -1))

        def filling(descriptor, left=left):
            if next(left) <= 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            fsync(descriptor)

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", filling)
            try:
                site.run()
                break
            except OSError:
                failures += 1
        site.assert_holds(site.run())
        assert site.application_data() == before
    assert failures >= 24
    assert not list(Path(site.store.root).rglob("*.draft"))
