"""The paper's two tasks: classification and clustering."""

import warnings
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.svm import LinearSVC

from uppsne_core.arrays import Ints


def classification_accuracy(features: Any, labels: Ints, share: float, splits: int = 10) -> float:
    """The mean accuracy of a linear SVM (C = 1) that is trained on a random share of the users."""
    accuracies = []
    for seed in range(splits):
        order = np.random.default_rng(seed).permutation(len(labels))
        known, asked = np.split(order, [max(1, round(share * len(labels)))])
        guesses = labels[known[0]]
        if len(np.unique(labels[known])) > 1:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The number of unique classes")  # usual with 1% of the users
                guesses = LinearSVC(random_state=0).fit(features[known], labels[known]).predict(features[asked])
        accuracies.append(np.mean(guesses == labels[asked]))
    return float(np.mean(accuracies))


def clustering_scores(features: Any, labels: Ints, repeats: int = 20) -> tuple[float, float]:
    """The mean accuracy (under the best matching of clusters to labels) and NMI of k-means."""
    scores = []
    for seed in range(repeats):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct profiles than labels
            clusters = KMeans(len(np.unique(labels)), n_init=1, random_state=seed).fit_predict(features)
        table = contingency_matrix(labels, clusters)
        matched = table[linear_sum_assignment(table, maximize=True)].sum()
        scores.append((matched / len(labels), normalized_mutual_info_score(labels, clusters)))
    accuracy, nmi = np.mean(scores, axis=0)
    return float(accuracy), float(nmi)
