"""What a run's report shows of the users themselves. It is pruned with the run's data."""

import json
from typing import Any

import numpy as np
from upath import UPath

from uppsne_core.arrays import Floats, Rows, sample_rows
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.profiles.values import Kind
from uppsne_core.io.atomic import atomic

MAPPED_USERS = 1200
TOP_VALUES = 8


def write_details(path: UPath, vectors: Rows, data: Dataset) -> None:
    """Each attribute's commonest values, and a 2-D map of some users with their place among those values."""
    connected = np.flatnonzero(data.graph.degrees)
    users = sample_rows(connected if len(connected) else np.arange(len(vectors)), MAPPED_USERS)
    counts = np.bincount(data.profiles.indices, minlength=data.profiles.shape[1])
    commonest: dict[str, list[int]] = {}
    for number in np.argsort(-counts[1:], kind="stable") + 1:
        numbers = commonest.setdefault(data.encoder.columns[number - 1].attribute, [])
        if len(numbers) < TOP_VALUES and counts[number] and data.encoder.columns[number - 1].kind != Kind.VECTOR:
            numbers.append(number)
    attributes: dict[str, Any] = {}
    for attribute, numbers in sorted(commonest.items()):
        if numbers:
            held = data.profiles[users][:, numbers].toarray() > 0
            attributes[attribute] = {
                "top": [[data.encoder.columns[number - 1].describe(), int(counts[number])] for number in numbers],
                "groups": np.where(held.any(axis=1), held.argmax(axis=1), -1).tolist(),
            }
    with atomic(path) as file:
        file.write(json.dumps({"attributes": attributes, "points": _flatten(np.nan_to_num(vectors[users]))}).encode())


def _flatten(vectors: Floats) -> list[list[float]]:
    """The first two principal components."""
    centred = vectors - vectors.mean(axis=0, dtype=np.float64)
    points: list[list[float]] = (centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]).round(4).tolist()
    return points
