"""Should I switch? Links are hidden, a model is trained without them, and it is scored beside the alternatives."""

from collections.abc import Callable, Iterable
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel
from upath import UPath

from uppsne_core.arrays import Floats, unit_rows
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.likeness import tf_idf
from uppsne_core.data.links import Links
from uppsne_core.errors import InputError
from uppsne_core.evaluation import baselines
from uppsne_core.evaluation.crowds import searchable
from uppsne_core.evaluation.neighbours import by_cosine
from uppsne_core.evaluation.recall import Scores, Task, seekers
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.pipeline.costs import needed_bytes
from uppsne_core.pipeline.figures import FASTRP, LISTS, OURS, Group, Recall
from uppsne_core.pipeline.memory import refuse_too_large
from uppsne_core.pipeline.protocols import Source
from uppsne_core.pipeline.scores import FEWEST_QUERIES, Made, recall_of
from uppsne_core.pipeline.snapshot import number_friendships, read_links, read_users, write_snapshot
from uppsne_core.progress import Progress, quiet
from uppsne_core.ranking.features import Scene
from uppsne_core.training.loop import train
from uppsne_core.training.renewal import tuned_model
from uppsne_core.training.sampling import HIDDEN_LINKS, hidden_at_random

FEWEST_HIDDEN = 100
MOST_QUERIES = 2000
YOURS = "your vectors"
TOO_SMALL = (
    "The graph is too small to compare on: {hidden:,} of its {links:,} links could be hidden, and the figures need at "
    "least {least}, of {users} users who have others too. Try again with about {wanted:,} links or more."
)


class Comparison(BaseModel):
    users: int
    links: int
    hidden: int
    hidden_by: str | None  # the time property; None for a random choice
    groups: list[Group]
    rival: str  # the best alternative for users with friends
    lead: Recall  # of the lists over that, on the same users

    @property
    def method(self) -> str:
        how = f"the latest by {self.hidden_by!r}" if self.hidden_by else "at random, with all those of some users"
        return f"{self.hidden:,} of {self.links:,} links were hidden: {how}. uppsne trained without them."

    @property
    def clear(self) -> bool:
        return abs(self.lead.value) > 2 * (self.lead.error or 0)

    @property
    def verdict(self) -> str:
        ours, theirs = (self.groups[0].recall[name].value for name in (LISTS, self.rival))
        relation = "no clear difference" if not self.clear else "clearly more" if ours > theirs else "clearly fewer"
        return f"uppsne's lists find {ours:.1%}, and the best alternative, {self.rival}, {theirs:.1%}: {relation}."

    @property
    def caveat(self) -> str:
        leak = "Your vectors may have been trained on the hidden links. If so, their score is too high to compare."
        return leak if YOURS in self.groups[0].recall else ""


def compare(
    source: Source,
    settings: ModelSettings,
    time: str | None = None,
    yours: Callable[[pa.Array], Floats] | None = None,
    progress: Progress = quiet,
) -> Comparison:
    """`yours` gives other vectors for the keys."""
    size = source.check(())
    refuse_too_large(size, needed_bytes(size, settings))
    with TemporaryDirectory(prefix="uppsne-") as scratch:
        write_snapshot(source, UPath(scratch), progress, size.users, size.friendships)
        keys, values, _ = read_users(UPath(scratch))
        links, _ = read_links(UPath(scratch), keys, source.directed)
    if time:
        hide = ~links.among(_earlier(source.times(time), keys, links.directed, time))
    else:
        hide = hidden_at_random(links, len(keys), np.random.default_rng([settings.seed, 2]))
    known, hidden = (links.take(chosen).graph(len(keys)) for chosen in (~hide, hide))
    groups = {"users with friends": known.degrees > 0, "newcomers": known.degrees == 0}
    friends, _ = asked = [seekers(hidden, group, MOST_QUERIES) for group in groups.values()]
    if hide.sum() < FEWEST_HIDDEN or len(friends) < FEWEST_QUERIES:
        least = {"least": FEWEST_HIDDEN, "users": FEWEST_QUERIES, "wanted": round(FEWEST_HIDDEN / HIDDEN_LINKS)}
        raise InputError(TOO_SMALL.format(hidden=hide.sum(), links=links.size, **least))
    tasks = {
        name: Task.of(known, hidden, each)
        for name, each in zip(groups, asked, strict=True)
        if len(each) >= FEWEST_QUERIES
    }
    theirs = yours(keys) if yours else None

    model = tuned_model(data := Dataset.of(known, values), settings, progress)
    rounds = model.hyperparameters.rounds
    train(model, data, settings, after_round=lambda state: progress("Training", len(state.losses), rounds))
    made = Made(Scene(known, model.vectors[:], searchable(model.vectors, data)), model.ranker, model.map, data)
    scores = {name: _scores(task, made, theirs) for name, task in tasks.items()}
    first = next(iter(scores.values()))
    rival = max((name for name in first if name not in (LISTS, OURS, YOURS)), key=lambda name: first[name].mean())
    return Comparison(
        users=len(keys),
        links=links.size,
        hidden=int(hide.sum()),
        hidden_by=time,
        groups=[Group(name=name, recall={by: recall_of(found[by]) for by in found}) for name, found in scores.items()],
        rival=rival,
        lead=recall_of(first[LISTS] - first[rival]),
    )


def _scores(task: Task, made: Made, theirs: Floats | None) -> dict[str, Scores]:
    graph, vectors = made.data.graph, made.scene.vectors
    scores = made.recalls(task)
    scores[FASTRP] = max(map(task.recalls, baselines.by_fastrp(graph, vectors.shape[1])), key=np.sum)
    rankers = {
        "resource allocation": baselines.by_resource_allocation(graph),
        "most popular": baselines.by_popularity(graph),
        "follow back": baselines.by_following_back(graph) if len(graph.directions) else None,
        "profile only": baselines.by_profile(tf_idf(made.data.profiles)),
        YOURS: None if theirs is None else by_cosine(unit_rows(theirs)),
    }
    return scores | {name: task.recalls(ranker) for name, ranker in rankers.items() if ranker}


def _earlier(batches: Iterable[pa.Table], keys: pa.Array, directed: bool, name: str) -> Links:
    """All links but the latest tenth. One without a time counts as old."""
    tables = [table for table in batches if len(table)]
    times = np.concatenate([np.empty(0), *(_as_numbers(table["time"].to_pandas(), name) for table in tables)])
    if len(np.unique(dated := times[~np.isnan(times)])) < 2:
        raise InputError(f"No two friendships have different values of {name!r}. Check that name, or leave out --time.")
    first = np.quantile(np.nan_to_num(times, nan=dated.min()), 1 - HIDDEN_LINKS, method="higher")
    later = times >= first if first > dated.min() else times > first
    ends = pa.concat_tables(table.select(["source", "target"]) for table in tables).filter(~later)
    return number_friendships(iter([ends]), keys, directed)[0]


def _as_numbers(column: "pd.Series[Any]", name: str) -> Any:
    if column.dtype.kind != "M" and (numbers := pd.to_numeric(column, errors="coerce")).count() == column.count():
        return numbers.to_numpy(float, na_value=np.nan)
    times = pd.to_datetime(column, format="ISO8601", utc=True, errors="coerce")
    if len(odd := column[times.isna() & column.notna()]):
        raise InputError(f"{name!r} must hold numbers or ISO dates, but one value is {odd.iloc[0]!r}. Correct it.")
    return (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float, na_value=np.nan)
