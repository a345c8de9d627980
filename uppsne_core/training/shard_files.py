"""One shard of a training on a cluster: its file, and the task that takes it through some rounds.

A shard holds its own users, who take steps, and a halo of those whose vectors the steps read. Halo rows stand still
during a task. A task reads and writes only files, so any worker can run it, and can run it again.
"""

from typing import Any, NamedTuple

import numpy as np
from upath import UPath

from uppsne_core.arrays import Floats, Ints, aligned, from_named, named_arrays
from uppsne_core.compiled.threads import open_runner
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.profiles.encoder import ProfileEncoder
from uppsne_core.data.sparse import SparseRows
from uppsne_core.io.arrays import ArrayFile, write_arrays
from uppsne_core.io.memory import release_memory
from uppsne_core.methods.interface import Prepared
from uppsne_core.methods.model import Model, ProfileMap
from uppsne_core.methods.registry import hyperparameters_of, method_of
from uppsne_core.training.schedule import Schedule
from uppsne_core.training.work import Tally, Work

SQUARES = "squares"  # which travel as one more table


class Files(NamedTuple):
    """Where one training's files are. An epoch's files hold the rows from which its tasks start."""

    folder: UPath
    prefix: str

    def shard(self, shard: int) -> UPath:
        return self.folder / f"{self.prefix}-shard-{shard}.npz"

    def rows(self, epoch: int, shard: int) -> UPath:
        """A shard's own rows, with an array for each table and each shard that needs some."""
        return self.folder / f"{self.prefix}-epoch-{epoch}-rows-{shard}.npz"

    def mu(self, epoch: int) -> UPath:
        return self.folder / f"{self.prefix}-epoch-{epoch}-mu.npz"

    def delete(self, kind: str = "") -> None:
        for file in self.folder.iterdir():
            if file.name.startswith(self.prefix + kind):
                file.unlink(missing_ok=True)


class Assignment(NamedTuple):
    files: Files
    shard: int
    epoch: int
    rounds: range


class Outcome(NamedTuple):
    mu: Floats
    mu_squares: Floats
    tallies: list[Tally]


def save_shard(
    path: UPath, work: Work, users: Ints, owners: Ints, outsiders: Ints, shard: int, sent: list[Ints]
) -> None:
    """`users` are all whom the shard holds, and `sent` has, for each shard, which of its own users that one holds."""
    prepared, model, own = work.prepared, work.model, owners[users] == shard
    members = prepared.members[users] & ~np.isin(users, outsiders)
    graph = prepared.graph.among(users)
    release_memory()
    data = Dataset(graph, ProfileEncoder(), work.data.profiles[users], work.data.probes[users])
    arrays = data.arrays() | named_arrays(partners=SparseRows.of(prepared.partners[users][:, users]))
    arrays |= {"members": members, "walks": prepared.walks[users]}
    arrays |= {"effort": work.schedule.effort[users] * own, "rate_scales": work.schedule.rate_scales[users]}
    arrays |= {"cuts": work.cuts[:, users], "owners": owners[users], "amplitudes": model.map.amplitudes}
    arrays |= {f"to.{other}": np.searchsorted(users, rows) for other, rows in enumerate(sent)}
    header = {"kind": model.kind, "hyperparameters": model.hyperparameters.model_dump(), "block": model.block}
    header |= {"seed": [*work.seed, shard], "later": work.later, "mean": work.schedule.mean, "shards": len(sent)}
    header |= {"steps": work.schedule.steps, "beyond": int(prepared.members.sum() - members.sum())}
    write_arrays(path, header, arrays)


def save_rows(path: UPath, shard: int, sent: list[Ints], tables: dict[str, Any]) -> None:
    """Only a shard itself needs its squares."""
    parts = {
        f"{other}.{name}": _Picked(table, rows)
        for other, rows in enumerate(sent)
        for name, table in tables.items()
        if len(rows) and (other == shard or name != SQUARES)
    }
    write_arrays(path, {}, parts)


def run_shard(job: Assignment) -> Outcome:
    files, file = job.files, ArrayFile(job.files.shard(job.shard), "shard")
    header, owners = file.header, file.read("owners")
    tables = {SQUARES: np.zeros((len(owners), 2), np.float32)}
    for other in np.unique(owners).tolist():
        source, places = ArrayFile(files.rows(job.epoch, other), "shard"), np.flatnonzero(owners == other)
        for name in (name.partition(".")[2] for name in source.names if name.startswith(f"{job.shard}.")):
            rows = source.read(f"{job.shard}.{name}")
            if name not in tables:
                tables[name] = aligned((len(owners), *rows.shape[1:]))
            tables[name][places] = rows
    work = _work(file, ArrayFile(files.mu(job.epoch), "shard"), tables)
    beyond = np.resize(np.flatnonzero(~work.prepared.members).astype(np.int32), header["beyond"])
    with open_runner(1) as runner:
        tallies = list(work.rounds(job.rounds, tables[SQUARES], runner, beyond))
    sent = [file.read(f"to.{other}") for other in range(header["shards"])]
    save_rows(files.rows(job.epoch + 1, job.shard), job.shard, sent, tables)
    outcome = Outcome(work.model.map.mu, work.model.mu_squares, tallies)
    del work, tables
    release_memory()
    return outcome


def _work(file: ArrayFile, shared: ArrayFile, tables: dict[str, Floats]) -> Work:
    header, mu, none = file.header, shared.read("mu"), np.empty(0, np.float32)
    data = Dataset.from_arrays(file.read, ProfileEncoder(), width=len(mu))
    given = hyperparameters_of(header["kind"]).model_validate(header["hyperparameters"])
    profile_map = ProfileMap(data.encoder, mu, file.read("amplitudes"))
    model = Model(given, profile_map, header["block"], shared.read("mu_squares"), none, {}, none)
    for name in method_of(model.kind).stepped:
        model.replace_table(name, tables[name])
    partners = from_named(SparseRows, "partners", file.read).matrix(data.graph.n_users)
    prepared = Prepared(data.graph, partners, file.read("members"), file.read("walks"))
    schedule = Schedule(none, header["mean"], file.read("effort"), file.read("rate_scales"), header["steps"])
    return Work(model, data, prepared, schedule, file.read("cuts"), header["seed"], header["later"])


class _Picked:
    """Some rows of a table, which are read as they are written."""

    def __init__(self, table: Any, rows: Ints) -> None:
        self._table, self._rows, self.shape = table, rows, (len(rows), *table.shape[1:])

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, block: slice | Ints) -> Any:
        return self._table[self._rows[block]]
