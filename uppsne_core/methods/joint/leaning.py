"""Leaning a vector towards a goal, with which training starts and ends."""

import numpy as np

from uppsne_core.arrays import Floats, unit_rows
from uppsne_core.methods.joint.parameters import JointParameters
from uppsne_core.methods.model import Model

JointModel = Model[JointParameters]


def leaning(model: JointModel, vectors: Floats, towards: Floats) -> Floats:
    """Add to the free part of these vectors, in units of its length, which stays."""
    width, length = 2 * model.block, free_length(model)
    return np.hstack([vectors[:, :width], length * unit_rows(vectors[:, width:] + length * towards)])


def free_length(model: JointModel) -> np.float32:
    return np.float32(np.linalg.norm(model.map.amplitudes[model.block :]))
