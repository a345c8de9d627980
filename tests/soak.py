"""Seeded nights of growth, damage, kills, rollbacks, accepts, restores and races, on any `Site`.

After each event: the sink holds only vectors of cleared runs of one lineage, rejected data is not published without an
accept, and a healthy night gets through.
"""

from collections import Counter
from contextlib import suppress

import numpy as np
import pytest

from tests.support import run_with, up_to_the_gate
from uppsne_core.errors import GateError, InputError, Overtaken
from uppsne_core.pipeline import runner
from uppsne_core.pipeline.figures import STAGES
from uppsne_core.pipeline.states import current

EVENTS = "grow kill kill damage erode accept rollback restore race restart replace corrupt".split()


class Soak:
    def __init__(self, site, seed=0):
        self.site, self.rng, self.events = site, np.random.default_rng(seed), Counter()
        self.size, self.next_key, self.cleared = len(site.pairs()), max(site.keys()) + 1, {}
        site.run()

    def night(self, event=None):
        event = event or str(self.rng.choice(EVENTS))
        self.events[event] += 1
        self.churn()
        getattr(self, event)()
        self.assert_only_cleared_vectors()
        self.site.assert_holds(self.site.run())
        self.assert_only_cleared_vectors()

    def assert_only_cleared_vectors(self):
        self.cleared |= {run.id: run.lineage for run in self.site.store.history() if run.cleared}
        stamps = {tuple(stamp.split("/")) for stamp in self.site.stamps().values()}
        assert len({lineage for lineage, _ in stamps}) <= 1
        assert all(self.cleared.get(run_id) == lineage for lineage, run_id in stamps)

    def churn(self):
        """One user is replaced by a newcomer with the same friends, and a few friendships change."""
        leaver = int(self.rng.choice(self.site.keys()))
        friends = [sum(pair) - leaver for pair in self.site.pairs() if leaver in pair]
        self.site.replace_user(leaver, self.next_key)
        self.site.link([(friend, self.next_key) for friend in friends])
        self.next_key += 1
        self.site.unlink(self.some_pairs(0.005))
        self.site.befriend(self.size - len(self.site.pairs()), self.next_key)

    def some_pairs(self, share):
        pairs = self.site.pairs()
        return self.rng.permutation(pairs)[: round(share * len(pairs))].tolist()

    def assert_rejected(self):
        before = self.site.stamps()
        with pytest.raises(GateError):
            self.site.run()
        assert self.site.stamps() == before

    def roll_back(self):
        with suppress(InputError):  # the earlier runs may have been pruned
            self.site.assert_holds(self.site.run(rollback="previous"))

    def grow(self):
        self.site.befriend(self.size // 30, self.next_key)
        self.site.run()
        self.site.unlink(self.some_pairs(1 / 31))

    def kill(self):
        self.site.kill_in(str(self.rng.choice(STAGES)))

    def damage(self):
        self.site.unlink(lost := self.some_pairs(0.6))
        self.site.kill_in(
            str(self.rng.choice(["train", "gate"]))
        ) if self.rng.random() < 0.5 else self.assert_rejected()
        if self.rng.random() < 0.5:
            self.roll_back()
            self.assert_rejected()
        self.site.link(lost)
        self.mend()
        judged = [run for run in self.site.store.history() if run.published and not run.options.rollback]
        assert judged[-1].figures.encode.friendships >= self.size

    def erode(self):
        lost = []
        with pytest.raises(GateError):
            for _ in range(3):
                self.site.unlink(gone := self.some_pairs(0.15))
                lost += gone
                self.site.run()
        self.site.link(lost)
        self.mend()

    def accept(self):
        self.site.unlink(lost := self.some_pairs(0.3))
        self.assert_rejected()
        self.site.assert_holds(runner.accept(self.site.job(), self.site.store.history()[-1].id))
        self.site.run()
        self.site.link(lost)
        self.mend()

    def mend(self):
        """Data that comes back may move the vectors far, which is for an operator to accept. It is never a loss."""
        try:
            self.site.run()
        except GateError:
            rejected = self.site.store.history()[-1]
            assert [check.name for check in rejected.failed_checks] == ["stability"]
            runner.accept(self.site.job(), rejected.id)

    def rollback(self):
        self.roll_back()
        self.mend()

    def restore(self):
        backup = self.site.backup()
        self.site.run()
        self.site.restore(backup)

    def race(self):
        job = self.site.job()
        slow, quick = up_to_the_gate(job), up_to_the_gate(job)
        runner.finish(job, quick)
        with pytest.raises(Overtaken):
            runner.finish(job, slow)

    def restart(self):
        run_with(self.site, "Writing vectors", self.site.restart)

    def replace(self):
        self.site.kill_in("publish", replace=True)

    def corrupt(self):
        for _ in range(2):
            self.site.run()
        name = str(self.rng.choice(["manifest.json", "model.npz", "dataset.npz"]))
        path = self.site.store.folder(current(self.site.store.history()).id) / name
        path.write_bytes(path.read_bytes()[:-99])
        with pytest.raises(InputError, match=rf"{name}.*uppsne rollback") as error:
            self.site.run()
        self.site.assert_holds(self.site.run(rollback=str(error.value).split("uppsne rollback ")[1].split("`")[0]))
