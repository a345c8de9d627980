"""Any vectors against the profile-only baseline, on the user's own data."""

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Floats, Ints, sample_rows, unit_rows
from uppsne_core.data.graph import Graph
from uppsne_core.evaluation.baselines import by_profile
from uppsne_core.evaluation.labels import classification_accuracy, clustering_scores
from uppsne_core.evaluation.neighbours import by_cosine
from uppsne_core.evaluation.recall import Task, seekers

MOST_LABELLED = 50_000
MOST_QUERIES = 2000
Scores = dict[str, tuple[float, float]]  # for each measure: the vectors' score, and the profiles'


def profile_features(profiles: sp.csr_array) -> sp.csr_matrix:
    """The encoded profiles as scikit-learn takes them, without the constant column unless it is the only one."""
    features = sp.csr_matrix(profiles[:, 1:] if profiles.shape[1] > 1 else profiles)
    features.indices, features.indptr = features.indices.astype(np.int32), features.indptr.astype(np.int32)
    return features


def label_scores(vectors: Floats, profiles: sp.csr_array, labels: Ints) -> Scores:
    """Classification and clustering. A label of -1 is missing."""
    users = sample_rows(np.flatnonzero(labels >= 0), MOST_LABELLED)
    ours, theirs, labels = unit_rows(vectors[users]), profile_features(profiles[users]), labels[users]
    scores = {
        f"accuracy at {percent}%": (
            classification_accuracy(ours, labels, percent / 100),
            classification_accuracy(theirs, labels, percent / 100),
        )
        for percent in range(1, 11)
    }
    accuracies, nmis = zip(clustering_scores(ours, labels), clustering_scores(theirs, labels), strict=True)
    return scores | {"k-means accuracy": accuracies, "k-means NMI": nmis}


def friend_scores(vectors: Floats, profiles: sp.csr_array, known: Graph, hidden: Graph) -> Scores:
    """Recall of hidden friends, for users with known friends and for users without."""
    scores, ours, theirs = {}, by_cosine(unit_rows(vectors)), by_profile(profiles)
    for name, group in {"friend recall": known.degrees > 0, "newcomer recall": known.degrees == 0}.items():
        if len(queries := seekers(hidden, group, MOST_QUERIES)):
            task = Task.of(known, hidden, queries)
            scores[name] = task.recall(ours), task.recall(theirs)
    return scores
