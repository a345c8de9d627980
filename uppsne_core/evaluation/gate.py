"""The checks that stand between training and publishing. They need no labels."""

from typing import NamedTuple

import numpy as np

from uppsne_core.arrays import Floats, Ints, blocks, row_dots, sample_rows
from uppsne_core.evaluation import neighbours
from uppsne_core.graph import Friendships
from uppsne_core.pipeline.manifest import NON_FINITE, Check, Manifest
from uppsne_core.starting import Data

FEWEST_HELD_OUT = 100
FEWEST_USERS = 100  # for a statistic over the vectors
FEWEST_LOST = 5  # so that a tiny graph may lose a few
MOST_ASKERS = 1000
LEAST_SPREAD = 0.001
TWIN_COSINE = 0.9999
MOST_TWINS = 0.5


class LastNight(NamedTuple):
    run: Manifest
    vectors: Floats
    rows: Ints  # each of tonight's users' row then, or -1


def measure_recall(vectors: Floats, data: Data, held_out: Friendships) -> dict[str, float]:
    """Recall of held-out friends for the vectors and each baseline, and how many users were asked."""
    if len(held_out.low) < FEWEST_HELD_OUT:
        return {}
    known, hidden = data.graph, held_out.graph(data.graph.n_users)
    askers = sample_rows(np.flatnonzero(hidden.degrees), MOST_ASKERS)
    rankers = {
        "vectors": neighbours.by_cosine(vectors),
        "profile only": neighbours.by_profile(data.profiles),
        "most popular": neighbours.by_popularity(known),
        "mutual friends": neighbours.by_mutual_friends(known),
    }
    recall = {name: neighbours.friend_recall(ranker, known, hidden, askers) for name, ranker in rankers.items()}
    return recall | {"asked": len(askers)}


def run_checks(run: Manifest, vectors: Floats, data: Data, last: LastNight | None) -> list[Check]:
    """`run` already holds its counts, coverage and recall."""
    broken = sum(int((~(row_dots(vectors[block], vectors[block]) < 2)).sum()) for block in blocks(len(vectors)))
    checks = [Check(name=NON_FINITE, value=broken, limit=0, detail="users with NaN or infinity")]
    if broken:
        return checks
    checks += _recall_checks(run, last) + _shape_checks(run, vectors, data)
    if last:
        checks += [_stability(run, vectors, data, last), *_loss_checks(run, last)]
    return checks


def _recall_checks(run: Manifest, last: LastNight | None) -> list[Check]:
    recall = run.recall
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
    has_communities = run.model.kind == "joint" and recall["mutual friends"] > 2 * recall["most popular"]
    reference = max(recall["profile only"], has_communities * recall["mutual friends"] / 3)
    checks = [check("friend recall", reference, baselines)]
    if last and (before := last.run.recall):
        harder = min(1, recall["mutual friends"] / max(before["mutual friends"], 1e-9))
        checks.append(check("friend recall kept", before["vectors"] * harder, f"it was {before['vectors']:.3f}"))
    return checks


def _shape_checks(run: Manifest, vectors: Floats, data: Data) -> list[Check]:
    """Users with one or two friends may rightly look alike, so these leave them out."""
    users = sample_rows(np.flatnonzero(data.graph.degrees >= 3), 20_000)
    spread = twins = None
    if len(users) >= FEWEST_USERS:
        sample, askers = vectors[users], sample_rows(np.arange(len(users)), MOST_ASKERS)
        spread = float(1 - np.sum(sample.mean(axis=0, dtype=np.float64) ** 2))
        _, cosines = neighbours.nearest(neighbours.by_cosine(sample), askers, len(users), 2)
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
            limit=MOST_TWINS if run.model.kind == "joint" else None,
            detail="share of users with three or more friends whose vector has a twin",
        ),
    ]


def _stability(run: Manifest, vectors: Floats, data: Data, last: LastNight) -> Check:
    users = sample_rows(np.flatnonzero((last.rows >= 0) & (data.graph.degrees > 0)), 50_000)
    median = (
        float(np.median(row_dots(vectors[users], last.vectors[last.rows[users]])))
        if len(users) >= FEWEST_USERS
        else None
    )
    detail = "median cosine to the last run"
    return Check(name="stability", value=median, limit=run.gate.min_stability, bound="at least", detail=detail)


def _loss_checks(run: Manifest, last: LastNight) -> list[Check]:
    def check(name: str, before: float, now: float, limit: float) -> Check:
        lost = max(before - now, 0)
        share = lost / max(before, 1)
        limit = limit if lost >= FEWEST_LOST else max(limit, share)
        return Check(name=name, value=share, limit=limit, detail=f"from {before:,.0f} to {now:,.0f}")

    had, has = (manifest.figure("encode", "friendships") or 0 for manifest in (last.run, run))
    checks = [
        check("users lost", len(last.vectors), int((last.rows >= 0).sum()), run.gate.max_loss),
        check("friendships lost", had, has, run.gate.max_loss),
    ]
    return checks + [
        check(f"coverage lost: {attribute}", before, run.coverage[attribute], run.gate.max_coverage_loss)
        for attribute, before in last.run.coverage.items()
        if attribute in run.coverage
    ]
