"""The checks that stand between training and publishing. They need no labels."""

from typing import NamedTuple

import numpy as np

from uppsne_core.arrays import Ints, Rows, blocks, row_dots, sample_rows
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.holdout import Split
from uppsne_core.data.links import Links
from uppsne_core.evaluation import neighbours
from uppsne_core.evaluation.recall import standard_error
from uppsne_core.io.tables import carried_over
from uppsne_core.methods.registry import method_of
from uppsne_core.pipeline import scores
from uppsne_core.pipeline.figures import FASTRP, LISTS, NON_FINITE, OURS, Check, GateFigures
from uppsne_core.pipeline.losses import counts_of, loss_checks
from uppsne_core.pipeline.states import Run, committed

FASTRP_LEAD = 1.5  # what a sound run has; times `min_recall_ratio`, the least that passes
FEWEST_USERS = 100  # for a statistic over the vectors
MOST_QUERIES = 1000
LEAST_SPREAD = 0.001
TWIN_COSINE = 0.9999
MOST_TWINS = 0.5
WORSE_TWINS = 0.05


class LastNight(NamedTuple):
    ancestors: list[Run]  # latest first
    vectors: Rows
    rows: Ints  # each of tonight's users' row then, or -1
    links: Links


def judge(run: Run, made: scores.Made, split: Split, last: LastNight | None) -> GateFigures:
    vectors, data = made.scene.vectors, made.data
    broken = sum(int((~(row_dots(part := vectors[block], part) < 2)).sum()) for block in blocks(len(vectors)))
    checks = [Check(name=NON_FINITE, value=broken, limit=0, detail="users with NaN or infinity")]
    if broken:
        return GateFigures(checks=checks)
    held = scores.score_held_out(made, split.held_out)
    shape = _shape_checks(run, vectors, data)
    checks += _recall_checks(run, held, last) + shape
    if last:
        checks.append(_stability(run, vectors, data, last))
    if last and last.ancestors:
        _as_accepted(shape, last.ancestors[0])
        gone = 0 if run.options.rollback else len(last.vectors) - int((last.rows >= 0).sum())
        checks += loss_checks(counts_of(committed(run.figures.encode)), last.ancestors, run.gate, gone)
    has_probes = method_of(run.model.kind).free_vectors  # otherwise μ is the whole model, and learns from everyone
    newcomers, attributes = scores.score_newcomers(made) if has_probes else ([], {})
    return GateFigures(
        checks=checks,
        recall={ranker: scores.recall_of(found) for ranker, found in held.scores.items()} if held else {},
        lead=scores.recall_of(held.scores[OURS] - held.scores[FASTRP]) if held else None,
        groups=newcomers + (scores.degree_groups(held, data.graph.degrees) if held else []),
        foreseen=scores.score_foresight(last.vectors, last.links, split.links, last.rows) if last else None,
        attributes=attributes,
        fitted_on=[round(count) for count in made.ranker.queries],
    )


def _recall_checks(run: Run, held: scores.HeldOut | None, last: LastNight | None) -> list[Check]:
    if held is None:
        detail = f"fewer than {scores.FEWEST_HELD_OUT} friendships are held out"
        return [Check(name="friend recall", value=None, detail=detail)]
    recall = {ranker: float(found.mean()) for ranker, found in held.scores.items()}

    def check(name: str, reference: float, detail: str, of: str = OURS) -> Check:
        wanted = run.gate.min_recall_ratio * reference
        limit = max(0.0, wanted - 3 * (wanted / len(held.task.queries)) ** 0.5)  # three standard errors for luck
        return Check(name=name, value=recall[of], limit=limit, bound="at least", detail=detail)

    reference = recall["profile only"]
    if method_of(run.model.kind).free_vectors:
        # Where friendships are mostly with a few stars, no cosine can keep up with the baselines that see popularity.
        has_communities = recall["mutual friends"] > 2 * recall["most popular"]
        reference = max(reference, has_communities * recall["mutual friends"] / 3, FASTRP_LEAD * recall[FASTRP])
    baselines = ", ".join(f"{ranker} {value:.3f}" for ranker, value in recall.items() if ranker not in (OURS, LISTS))
    checks = [check("friend recall", reference, baselines)]
    if last and checks[0].verdict == "failed":  # keeping the parent's vectors would be no better, unless they are
        parents = held.task.recalls(neighbours.by_cosine(carried_over(last.vectors, last.rows)))
        as_good = float(parents.mean()) - 2 * standard_error(held.scores[OURS] - parents)
        checks[0].limit = min(checks[0].limit or 0, max(as_good, 0))
        checks[0].detail += f", the run before {parents.mean():.3f}"
    if last and last.ancestors and (before := committed(last.ancestors[0].figures.gate).recall):
        harder = min(1, recall["mutual friends"] / max(before["mutual friends"].value, 1e-9))
        checks.append(check("friend recall kept", before[OURS].value * harder, f"it was {before[OURS].value:.3f}"))
    rival = max(OURS, "mutual friends", "most popular", key=recall.__getitem__)  # each of which the ranker can express
    checks.append(check("list recall", recall[rival], f"{rival} {recall[rival]:.3f}", of=LISTS))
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


def _as_accepted(checks: list[Check], parent: Run) -> None:
    """What an operator accepted of the graph's own shape stays accepted while it lasts, unless it worsens."""
    before = {check.name: check for check in committed(parent.figures.gate).checks}
    for check in checks:
        if check.verdict == "failed" and (old := before.get(check.name)) and check.limit is not None:
            check.accepted = old.value if old.verdict == "failed" else old.accepted
            if check.accepted is not None:
                check.limit = check.accepted + WORSE_TWINS if check.bound == "at most" else check.accepted / 2
                check.detail += f"; {check.accepted:.3g} was accepted"
