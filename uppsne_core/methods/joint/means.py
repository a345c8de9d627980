"""Averages over friends, with which training starts and ends."""

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Floats, blocks, unit_rows
from uppsne_core.methods.interface import Runner
from uppsne_core.methods.joint.parameters import JointParameters
from uppsne_core.methods.model import Model

JointModel = Model[JointParameters]
BLOCK = 2048  # users, whose rows fit a core's cache


def unit_means(adjacency: sp.csr_array, table: Floats, runner: Runner, first: int = 0) -> Floats:
    """For each row of the adjacency, the direction of the friends' mean, in the table's columns from `first` on."""
    means = np.empty((adjacency.shape[0], table.shape[1] - first), np.float32)

    def fill(block: slice) -> None:
        means[block] = unit_rows((adjacency[block] @ table)[:, first:])

    runner.map(fill, list(blocks(len(means), BLOCK)))
    return means


def leaning(model: JointModel, vectors: Floats, towards: Floats) -> Floats:
    """Add to the free part of these vectors, in units of its length, which stays."""
    width, length = 2 * model.block, free_length(model)
    return np.hstack([vectors[:, :width], length * unit_rows(vectors[:, width:] + length * towards)])


def free_length(model: JointModel) -> np.float32:
    return np.float32(np.linalg.norm(model.map.amplitudes[model.block :]))
