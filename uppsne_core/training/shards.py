"""Training on a cluster. The users are dealt into shards, which exchange rows through files after each epoch."""

import secrets
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from upath import UPath

from uppsne_core.arrays import Ints, blocks, sample_rows
from uppsne_core.compiled.threads import Runner
from uppsne_core.io.arrays import ArrayFile, write_arrays
from uppsne_core.io.memory import release_memory
from uppsne_core.methods.model import Model
from uppsne_core.methods.registry import method_of
from uppsne_core.progress import log
from uppsne_core.training.shard_files import SQUARES, Assignment, Files, Outcome, run_shard, save_rows, save_shard
from uppsne_core.training.work import Tally, TrainingState, Work

LARGEST_SHARD, SMALLEST_SHARD = 125_000, 1000  # own users
OUTSIDERS = 8192  # who stand for all beyond the halo, as negatives
STALE_SHARE, LONGEST_EPOCH = 0.6, 10  # an epoch's steps for each user × the share of links that cross; rounds


class Cluster(NamedTuple):
    runner: Runner  # whose workers are other processes
    folder: UPath  # which they all reach


def train_in_shards(
    work: Work, state: TrainingState, cluster: Cluster, after_epoch: Callable[[TrainingState], None]
) -> None:
    model, rounds = work.model, work.model.hyperparameters.rounds
    if not work.schedule.steps:
        for _ in range(len(state.losses), rounds):
            state.count(Tally(0, 0, 0))
        return
    files, epoch = Files(cluster.folder, f"cluster-{secrets.token_hex(4)}"), 0
    tables = {name: model.per_user[name] for name in method_of(model.kind).stepped} | {SQUARES: state.squares}
    try:
        owned, length = _deal(work, files, tables, cluster.runner.workers)

        def collect() -> None:
            for shard, users in enumerate(owned):
                file = ArrayFile(files.rows(epoch, shard), "shard")
                for name, table in tables.items():
                    rows = file.rows(f"{shard}.{name}")
                    for block in blocks(len(users)):
                        table[users[block]] = rows[block]

        state.collect = collect
        while (done := len(state.losses)) < rounds:
            write_arrays(files.mu(epoch), {}, {"mu": model.map.mu, "mu_squares": model.mu_squares})
            jobs = [
                Assignment(files, shard, epoch, range(done, min(done + length, rounds))) for shard in range(len(owned))
            ]
            outcomes = cluster.runner.map(run_shard, jobs)
            _merge_mu(model, outcomes)
            for tallies in zip(*(outcome.tallies for outcome in outcomes), strict=True):
                state.count(Tally._make(map(sum, zip(*tallies, strict=True))))
            del outcomes
            files.delete(f"-epoch-{epoch}-")
            epoch += 1
            after_epoch(state)
        collect()
    finally:
        state.collect = lambda: None
        files.delete()


def _deal(work: Work, files: Files, tables: dict[str, Any], workers: int) -> tuple[list[Ints], int]:
    """Write the shards and the first epoch. Return each shard's own users, and the rounds in an epoch."""
    prepared, members = work.prepared, np.flatnonzero(work.prepared.members).astype(np.int32)
    count = max(min(-(-len(members) // (LARGEST_SHARD * workers)) * workers, len(members) // SMALLEST_SHARD), 1)
    in_order = members[np.argsort(work.cuts[0, members], kind="stable")]  # near numbers are near in the graph
    owned, owners = (
        [np.sort(part) for part in np.array_split(in_order, count)],
        np.full(len(prepared.members), -1, np.int32),
    )
    for shard, users in enumerate(owned):
        owners[users] = shard
    held, outsiders, crossing, pattern = [], [], 0, prepared.graph.pattern()
    for shard, users in enumerate(owned):
        needed, friends = np.zeros(len(owners), bool), pattern[users].indices
        needed[users] = needed[friends] = needed[prepared.partners[users].indices] = True
        outsiders.append(sample_rows(members[~needed[members]], OUTSIDERS, seed=shard))
        needed[outsiders[-1]] = True
        held.append(np.flatnonzero(needed & prepared.members).astype(np.int32))
        crossing += int((owners[friends] != shard).sum())
    staleness = crossing / max(len(pattern.indices), 1) * work.schedule.steps / len(members)
    del pattern
    for shard, users in enumerate(held):
        release_memory()
        sent = [theirs[owners[theirs] == shard] for theirs in held]
        save_shard(files.shard(shard), work, users, owners, outsiders[shard], shard, sent)
        release_memory()
        save_rows(files.rows(0, shard), shard, sent, tables)
    length = int(np.clip(STALE_SHARE / max(staleness, 1e-9), 1, LONGEST_EPOCH))
    row_bytes = sum(4 * int(np.prod(table.shape[1:])) for name, table in tables.items() if name != SQUARES)
    halo = (sum(map(len, held)) - len(members)) * row_bytes
    log.info("Training in %d shards, which exchange %.1f MB after every %d rounds", count, halo / 1e6, length)
    release_memory()
    return list(owned), length


def _merge_mu(model: Model[Any], outcomes: list[Outcome]) -> None:
    """Each shard's μ counts by its share of the squared gradients, so a value that one shard holds is left to it."""
    gains = np.array([np.maximum(outcome.mu_squares - model.mu_squares, 0) for outcome in outcomes]) + np.float32(1e-30)
    widths, before = [model.block, model.map.mu.shape[1] - model.block], model.map.mu.copy()
    for outcome, share in zip(outcomes, gains / gains.sum(axis=0), strict=True):
        model.map.mu += share.repeat(widths, axis=1) * (outcome.mu - before)
    model.mu_squares += gains.mean(axis=0)
