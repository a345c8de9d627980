"""A graph database in memory, as a Source and a Sink that can fail on cue. `test_sinks.py` holds it to the real one."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.support import Site
from uppsne_core.arrays import blocks
from uppsne_core.data.keys import as_keys
from uppsne_core.data.profiles.table import Reading
from uppsne_core.data.synthetic import synthetic_network
from uppsne_core.errors import Overtaken
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.pipeline import stages
from uppsne_core.pipeline.figures import PublishFigures, Size, VerifyFigures
from uppsne_core.pipeline.job import Job
from uppsne_core.pipeline.protocols import Holding, Users
from uppsne_core.pipeline.store import Store

BATCH = 50
SMALL = ModelSettings(dimensions=16, tune=False, rounds=10, threads=1)


class Killed(BaseException):
    """As after SIGKILL, the pipeline gets no chance to record it."""


@dataclass
class MemoryDatabase:
    profiles: dict
    links: set
    place: str = "memory"
    address: str = "here"
    held: dict = field(default_factory=dict)  # for each key: the stamp and the vector
    record: dict = field(default_factory=dict)
    faults: dict = field(default_factory=dict)  # for a point: the calls to let pass, and then what to do or raise

    def reach(self, point):
        if point in self.faults:
            passes, fault = self.faults.pop(point)
            if passes:
                self.faults[point] = passes - 1, fault
            elif isinstance(fault, BaseException):
                raise fault
            else:
                fault()


class MemorySource:
    identity, names, reading, directed = "memory", (), Reading(), False

    def __init__(self, database):
        self._database, self.skipped = database, {}

    def check(self, established):
        self._database.reach("check")
        return Size(users=len(self._database.profiles), friendships=len(self._database.links), values=0)

    def users(self):
        profiles = self._database.profiles
        names = sorted({name for profile in profiles.values() for name in profile})
        columns = {name: [profile.get(name) for profile in profiles.values()] for name in names}
        yield Users(as_keys(list(profiles), "Keys"), columns)

    def friendships(self):
        self._database.reach("extract")
        ends = np.array(sorted(self._database.links), np.int64).reshape(-1, 2)
        yield pa.table({"source": ends[:, 0], "target": ends[:, 1]})


class MemorySink:
    seconds_each = 0

    def __init__(self, database):
        self._database = database

    def holding(self):
        database, record = self._database, self._database.record
        if record:
            return Holding(
                database.place, frozenset([record["lineage"]]), record["run"], record["serial"], database.address
            )
        return Holding(
            database.place,
            frozenset(stamp.split("/")[0] for stamp, _ in database.held.values()),
            address=database.address,
        )

    def check(self, dimensions, options, established):
        pass

    def publish(self, publication, ledger, progress):
        database, run, written = self._database, publication.run, 0
        if database.record.get("run") not in (run.expected, run.id):
            raise Overtaken("The database has moved on.")
        database.record = claim = {"lineage": run.lineage, "run": run.id, "serial": run.serial, "status": "writing"}
        foreign = [key for key, (stamp, _) in database.held.items() if not stamp.startswith(run.lineage)]
        for key in foreign:
            del database.held[key]
        for batch in blocks(len(publication.keys), BATCH):
            database.reach("publish")
            if database.record is not claim:
                raise Overtaken("Another run took over.")
            for key, vector in zip(publication.keys[batch].to_pylist(), publication.vectors[batch], strict=True):
                _, held = database.held.get(key, (None, 0))
                if key in database.profiles and np.sum((held - vector) ** 2) > 2 * (1 - publication.same_above):
                    database.held[key], written = (f"{run.lineage}/{run.id}", vector), written + 1
            progress("Writing vectors", batch.stop, len(publication.keys))
        claim["status"] = "complete"
        return PublishFigures(written=written, cleared=len(foreign), searchable=int(publication.searchable.sum()))

    def verify(self, publication):
        self._database.reach("verify")
        users = self._database.profiles.keys() & publication.keys.to_pylist()
        return VerifyFigures(users_without_a_vector=len(users - self._database.held.keys()))


class MemorySite(Site):
    """A synthetic network in memory, and a state folder for it."""

    def __init__(self, folder, n_users=200, n_friendships=1500, database=None, **settings):
        if database is None:
            _, attributes, links = synthetic_network(n_users, n_friendships)
            pairs = set(zip(links.sources.tolist(), links.targets.tolist(), strict=True))
            database = MemoryDatabase(dict(enumerate(attributes.to_pylist())), pairs)
        self.database, self.store, self.settings = database, Store(folder / "state"), {"model": SMALL} | settings

    def job(self, **options):
        return Job(self.store, MemorySource(self.database), MemorySink(self.database), **self.settings | options)

    def on_another_machine(self, folder):
        return MemorySite(folder, database=self.database, **self.settings)

    def keys(self):
        return sorted(self.database.profiles)

    def pairs(self):
        return sorted(self.database.links)

    def vectors(self):
        return pd.DataFrame({key: vector for key, (_, vector) in sorted(self.database.held.items())}).T

    def stamps(self):
        return {key: stamp for key, (stamp, _) in self.database.held.items()}

    def record(self):
        return self.database.record

    def application_data(self):
        return {key: dict(profile) for key, profile in self.database.profiles.items()}, self.pairs()

    def link(self, pairs):
        self.database.links |= set(map(tuple, pairs))

    def unlink(self, pairs):
        self.database.links -= set(map(tuple, pairs))

    def add_users(self, keys):
        self.database.profiles |= {key: {} for key in keys}

    def delete_users(self, keys):
        self.unlink([pair for pair in self.database.links if set(pair) & set(keys)])
        for key in keys:
            del self.database.profiles[key]
            self.database.held.pop(key, None)

    def set_vector(self, key, vector):
        self.database.held[key] = self.database.held[key][0], np.array(vector, np.float32)

    def replace_user(self, old, new):
        self.database.profiles[new] = self.database.profiles[old]
        self.delete_users([old])

    def kill_in(self, stage, **options):
        """Half way through the write, or else once the stage has done its work."""
        with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
            if stage == "publish":
                self.database.faults[stage] = 2, Killed()
            else:
                fail_after(stage, Killed(), patch)
            self.run(**options)

    def restart(self):
        """The real one's transactions are retried, so the run does not notice."""

    def backup(self):
        return dict(self.database.held), dict(self.database.record)

    def restore(self, backup):
        self.database.held, self.database.record = backup


def fail_after(stage, error, monkeypatch):
    """The stage does its work once, but does not get to commit."""
    work = stages.BY_NAME[stage]

    def failing(job, run):
        work(job, run)
        monkeypatch.setitem(stages.BY_NAME, stage, work)
        raise error

    monkeypatch.setitem(stages.BY_NAME, stage, failing)
