"""`uppsne forget` in the state folder."""

import pyarrow.parquet as pq
import pytest

from tests.memory import SMALL, Killed, fail_after
from tests.support import Nights, cli, frames, read_vectors
from uppsne_core.errors import GateError, TransientError
from uppsne_core.pipeline import erasure
from uppsne_core.pipeline.encoded import Encoded
from uppsne_core.pipeline.folders import Folders

SECRETS = "user-7-", "user-8-", "atlantis"


@pytest.fixture
def history(tmp_path, monkeypatch):
    """Two published runs, a rejected one and one that was killed."""
    users, edges = frames(300, 2500)
    users["id"], edges = users.id.map("user-{}-".format), edges.map("user-{}-".format)
    users.loc[[7, 8], "city"] = "Atlantis"
    nights = Nights(tmp_path, model=SMALL)
    runs = [nights.run(users, edges[:-50]), nights.run(users, edges)]
    with pytest.raises(GateError):
        nights.run(users, edges[:1000])
    fail_after("extract", Killed(), monkeypatch)
    with pytest.raises(Killed):
        nights.run(users, edges)
    return nights, runs, users, edges


def traces(nights, vectors):
    """The secrets and the vectors that any file holds."""
    files = [path for path in nights.store.root.rglob("*") if path.is_file()]
    tables = [pq.read_table(str(path)).to_pydict() for path in files if path.suffix == ".parquet"]
    everything = b"".join([*(path.read_bytes() for path in files), repr(tables).encode()])
    return [each for each in [*map(str.encode, SECRETS), *(row.tobytes() for row in vectors)] if each in everything]


def test_no_file_holds_a_forgotten_user_and_the_lineage_goes_on(history):
    nights, (first, second), users, edges = history
    before = read_vectors(nights.store.export(first.id))
    vectors = [each.loc[key].to_numpy() for each in (before, nights.vectors) for key in SECRETS[:2]]
    assert len(traces(nights, vectors)) == 7
    with nights.store.task(rollback=False), pytest.raises(TransientError, match="Another run"):
        cli("forget", *SECRETS[:2], "--state", nights.store.root)

    assert "Erased 2 of 2" in cli("forget", *SECRETS[:2], "--state", nights.store.root).stdout
    assert traces(nights, vectors) == []
    assert read_vectors(nights.store.export(first.id)).equals(before.drop(list(SECRETS[:2])))

    nights.run(users.drop([7, 8]), edges, rollback=first.id)
    assert nights.vectors.equals(before.drop(list(SECRETS[:2])))
    assert traces(nights, vectors) == []
    assert nights.run(users, edges).lineage == second.lineage
    assert len(nights.vectors) == 300


@pytest.mark.parametrize("committed", [False, True])
def test_an_erasure_that_was_killed_harms_nothing_and_can_be_repeated(history, monkeypatch, committed):
    nights, (first, _), users, edges = history
    save, before = Encoded.save, read_vectors(nights.store.export(first.id)).drop(list(SECRETS[:2]))

    def dying(self, folder):
        if committed:
            save(self, folder)
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Encoded, "save", dying)
        erasure.forget(Folders(nights.store), list(SECRETS[:2]))
    nights.run(users.drop([7, 8]), edges, rollback=first.id)
    assert nights.vectors.equals(before)
    erasure.forget(Folders(nights.store), list(SECRETS[:2]))
    assert traces(nights, []) == []
