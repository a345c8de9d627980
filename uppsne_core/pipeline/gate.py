"""The checks that stand between training and publishing. They need no labels."""

from typing import NamedTuple

import numpy as np

from uppsne_core.arrays import Ints, Rows, blocks, row_dots, sample_rows
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.links import Links
from uppsne_core.evaluation import neighbours
from uppsne_core.methods.registry import method_of
from uppsne_core.pipeline.figures import NON_FINITE, Check, GateFigures
from uppsne_core.pipeline.states import Run, committed

FEWEST_HELD_OUT = 100
FEWEST_USERS = 100  # for a statistic over the vectors
FEWEST_LOST = 5  # so that a tiny graph may lose a few
MOST_QUERIES = 1000
LEAST_SPREAD = 0.001
TWIN_COSINE = 0.9999
MOST_TWINS = 0.5


class LastNight(NamedTuple):
    run: Run
    vectors: Rows
    rows: Ints  # each of tonight's users' row then, or -1


def measure_recall(vectors: Rows, data: Dataset, held_out: Links) -> dict[str, float]:
    """Recall of held-out friends for the vectors and each baseline, and how many users were asked."""
    if held_out.size < FEWEST_HELD_OUT:
        return {}
    known, hidden = data.graph, held_out.graph(data.graph.n_users)
    queries = sample_rows(np.flatnonzero(hidden.degrees), MOST_QUERIES)
    rankers = {
        "vectors": neighbours.by_cosine(vectors),
        "profile only": neighbours.by_profile(data.profiles),
        "most popular": neighbours.by_popularity(known),
        "mutual friends": neighbours.by_mutual_friends(known),
    }
    recall = {name: neighbours.friend_recall(ranker, known, hidden, queries) for name, ranker in rankers.items()}
    return recall | {"asked": len(queries)}


def judge(run: Run, vectors: Rows, data: Dataset, held_out: Links, last: LastNight | None) -> GateFigures:
    broken = sum(int((~(row_dots(part := vectors[block], part) < 2)).sum()) for block in blocks(len(vectors)))
    checks = [Check(name=NON_FINITE, value=broken, limit=0, detail="users with NaN or infinity")]
    recall = measure_recall(vectors, data, held_out)
    if not broken:
        checks += _recall_checks(run, recall, last) + _shape_checks(run, vectors, data)
        checks += [_stability(run, vectors, data, last), *_loss_checks(run, last)] if last else []
    return GateFigures(recall=recall, checks=checks)


def _recall_checks(run: Run, recall: dict[str, float], last: LastNight | None) -> list[Check]:
    if not recall:
        return [
            Check(name="friend recall", value=None, detail=f"fewer than {FEWEST_HELD_OUT} friendships are held out")
        ]

    def check(name: str, reference: float, detail: str) -> Check:
        wanted = run.gate.min_recall_ratio * reference
        limit = max(0.0, wanted - 3 * (wanted / recall["asked"]) ** 0.5)  # three standard errors for luck
        return Check(name=name, value=recall["vectors"], limit=limit, bound="at least", detail=detail)

    baselines = ", ".join(f"{name} {recall[name]:.3f}" for name in ("profile only", "most popular", "mutual friends"))
    # Where friendships are mostly with a few stars, no cosine can keep up with the two baselines that see popularity.
    has_communities = method_of(run.model.kind).free_vectors and recall["mutual friends"] > 2 * recall["most popular"]
    reference = max(recall["profile only"], has_communities * recall["mutual friends"] / 3)
    checks = [check("friend recall", reference, baselines)]
    if last and (before := committed(last.run.figures.gate).recall):
        harder = min(1, recall["mutual friends"] / max(before["mutual friends"], 1e-9))
        checks.append(check("friend recall kept", before["vectors"] * harder, f"it was {before['vectors']:.3f}"))
    return checks


def _shape_checks(run: Run, vectors: Rows, data: Dataset) -> list[Check]:
    """Users with one or two friends may rightly look alike, so these leave them out."""
    users = sample_rows(np.flatnonzero(data.graph.degrees >= 3), 20_000)
    spread = twins = None
    if len(users) >= FEWEST_USERS:
        sample, queries = vectors[users], sample_rows(np.arange(len(users)), MOST_QUERIES)
        spread = float(1 - np.sum(sample.mean(axis=0, dtype=np.float64) ** 2))
        _, cosines = neighbours.nearest(neighbours.by_cosine(sample), queries, len(users), 2)
        twins = float(np.mean(cosines[:, 1] > TWIN_COSINE))
    return [
        Check(
            name="spread",
            value=spread,
            limit=LEAST_SPREAD,
            bound="at least",
            detail="1 − the mean cosine; 0 is collapse",
        ),
        Check(
            name="near-duplicates",
            value=twins,
            limit=MOST_TWINS if method_of(run.model.kind).free_vectors else None,
            detail="share of users with three or more friends whose vector has a twin",
        ),
    ]


def _stability(run: Run, vectors: Rows, data: Dataset, last: LastNight) -> Check:
    users = sample_rows(np.flatnonzero((last.rows >= 0) & (data.graph.degrees > 0)), 50_000)
    median = (
        float(np.median(row_dots(vectors[users], last.vectors[last.rows[users]])))
        if len(users) >= FEWEST_USERS
        else None
    )
    detail = "median cosine to the last run"
    return Check(name="stability", value=median, limit=run.gate.min_stability, bound="at least", detail=detail)


def _loss_checks(run: Run, last: LastNight) -> list[Check]:
    def check(name: str, before: float, now: float, limit: float) -> Check:
        lost = max(before - now, 0)
        share = lost / max(before, 1)
        limit = limit if lost >= FEWEST_LOST else max(limit, share)
        return Check(name=name, value=share, limit=limit, detail=f"from {before:,.0f} to {now:,.0f}")

    had, has = committed(last.run.figures.encode), committed(run.figures.encode)
    checks = [
        check("users lost", len(last.vectors), int((last.rows >= 0).sum()), run.gate.max_loss),
        check("friendships lost", had.friendships, has.friendships, run.gate.max_loss),
    ]
    return checks + [
        check(f"coverage lost: {attribute}", before, has.coverage[attribute], run.gate.max_coverage_loss)
        for attribute, before in had.coverage.items()
        if attribute in has.coverage
    ]
