"""How well a run's vectors find friends, beside the baselines. Each figure is on something kept from training."""

from typing import NamedTuple

import numpy as np

from uppsne_core.arrays import Floats, Ints, Rows, sample_rows
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.links import Links
from uppsne_core.evaluation import baselines
from uppsne_core.evaluation.neighbours import Wish, by_cosine, nearest_for_each
from uppsne_core.evaluation.recall import TOP, Scores, Task, seekers, standard_error
from uppsne_core.io.memory import release_memory
from uppsne_core.methods.model import ProfileMap
from uppsne_core.pipeline.figures import FASTRP, LISTS, OURS, Group, Recall
from uppsne_core.pipeline.news import made_since
from uppsne_core.ranking.features import Scene
from uppsne_core.ranking.limits import NEAREST
from uppsne_core.ranking.weights import Weights

FEWEST_HELD_OUT = 100
FEWEST_QUERIES = 20
MOST_QUERIES = 1000
MOST_CANDIDATES = 30_000  # among whom the attributes are compared
DEGREE_GROUPS = {"1–2 friends": 1, "3–9 friends": 3, "10–29 friends": 10, "30 or more friends": 30}  # the least


class Made(NamedTuple):
    """What a run would publish, and its data."""

    scene: Scene
    ranker: Weights
    map: ProfileMap
    data: Dataset

    def recalls(self, task: Task, profiles: Floats | None = None) -> dict[str, Scores]:
        """Of the ranker's lists, and of the nearest vectors. With the maps of their `profiles`, users are newcomers."""
        scene, wishes = self.scene, [Wish(NEAREST, among=self.scene.searchable), Wish(TOP, task.barred)]
        (near, _), (top, _) = nearest_for_each(
            by_cosine(scene.vectors, profiles), task.queries, len(scene.vectors), wishes
        )
        lists, _ = scene.candidates(task.queries, profiles, near).best(self.ranker, TOP)
        return {LISTS: task.recalls_in(lists), OURS: task.recalls_in(top)}


class HeldOut(NamedTuple):
    task: Task
    scores: dict[str, Scores]  # for each ranker


def recall_of(scores: Scores) -> Recall:
    return Recall(value=scores.mean(), error=standard_error(scores), users=len(scores))


def score_held_out(made: Made, held_out: Links) -> HeldOut | None:
    vectors, data = made.scene.vectors, made.data
    if held_out.size < FEWEST_HELD_OUT:
        return None
    known, hidden = data.graph, held_out.graph(data.graph.n_users)
    task = Task.of(known, hidden, seekers(hidden, known.degrees > 0, MOST_QUERIES))
    release_memory()
    scores = made.recalls(task)
    release_memory()
    scores |= {
        FASTRP: max(map(task.recalls, baselines.by_fastrp(known, vectors.shape[1])), key=np.sum),
        "profile only": task.recalls(baselines.by_profile(data.profiles)),
        "most popular": task.recalls(baselines.by_popularity(known)),
        "mutual friends": task.recalls(baselines.by_mutual_friends(known)),
    }
    if len(known.directions):
        scores["follow back"] = task.recalls(baselines.by_following_back(known))
    return HeldOut(task, scores)


def degree_groups(held: HeldOut, degrees: Ints) -> list[Group]:
    places = np.searchsorted(list(DEGREE_GROUPS.values()), degrees[held.task.queries], side="right") - 1
    return [
        Group(name=name, recall={ranker: recall_of(scores[inside]) for ranker, scores in held.scores.items()})
        for place, name in enumerate(DEGREE_GROUPS)
        if (inside := places == place).sum() >= FEWEST_QUERIES
    ]


def score_newcomers(made: Made) -> tuple[list[Group], dict[str, Recall]]:
    """The probes search by their profile's map alone, for all their friends. Then again without each attribute."""
    vectors, profile_map, data = made.scene.vectors, made.map, made.data
    task = Task.of(None, data.graph, seekers(data.graph, data.probes, MOST_QUERIES))
    if len(task.queries) < FEWEST_QUERIES:
        return [], {}
    profiles = data.profiles[task.queries]
    found = made.recalls(task, profile_map(profiles)) | {
        "profile only": task.recalls(baselines.by_profile(data.profiles)),
        "most popular": task.recalls(baselines.by_popularity(data.graph)),
    }
    group = Group(name="newcomers", recall={name: recall_of(scores) for name, scores in found.items()})

    others = sample_rows(np.arange(len(vectors)), MOST_CANDIDATES)
    among = np.union1d(sample_rows(np.unique(task.wanted.indices), MOST_CANDIDATES), others)
    task, candidates = Task(task.queries, task.barred[:, among], task.wanted[:, among]), vectors[among]
    whole, added = task.recalls(by_cosine(candidates, profile_map(profiles))), {}
    for attribute in dict.fromkeys(column.attribute for column in data.encoder.columns):
        without = profile_map(data.encoder.without(attribute, profiles))
        added[attribute] = recall_of(whole - task.recalls(by_cosine(candidates, without)))
    return [group], added


def score_foresight(last_vectors: Rows, last_links: Links, links: Links, last_rows: Ints) -> Recall | None:
    """Of the links made since the last run between users whom it knew, the share that its vectors had in a top ten."""
    if links.directed != last_links.directed:
        return None
    hidden = made_since(last_links, links, last_rows).graph(n_users := len(last_vectors))
    queries = seekers(hidden, np.ones(n_users, bool), MOST_QUERIES)
    if len(queries) < FEWEST_QUERIES:
        return None
    asked = np.zeros(n_users, bool)
    asked[queries] = True
    known = last_links.take(asked[last_links.sources] | asked[last_links.targets]).graph(n_users)
    return recall_of(Task.of(known, hidden, queries).recalls(by_cosine(last_vectors)))
