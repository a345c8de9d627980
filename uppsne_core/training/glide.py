"""After a renewal, the published vectors take some nights to reach the new ones."""

from typing import Any

import numpy as np

from uppsne_core.arrays import Flags, Floats, Ints, blocks, row_dots, unit_rows
from uppsne_core.methods.model import Model

LAG = "lag"  # the table that holds how far each published vector is behind; there only while any is
KEPT_SHARES = np.linspace(0, 0.95, 20, dtype=np.float32)


def glide(model: Model[Any], connected: Flags, sample: Ints, before: Floats, least_cosine: float) -> None:
    """Add as little of the lag as keeps the sample's median cosine to the vectors `before` at `least_cosine`.

    Tonight's own change is not damped, so the gate still sees it. Users without friends follow the map at once.
    """
    lag = model.tables.pop(LAG)
    goals, behind = model.vectors[sample], lag[sample]
    for kept in KEPT_SHARES:
        if not len(sample) or np.median(row_dots(before, unit_rows(goals + kept * behind))) >= least_cosine:
            break
    if kept:
        model.tables[LAG] = lag
        for users in blocks(len(lag)):
            lag[users] = lag[users] * (kept * connected[users, None])
            model.vectors[users] = unit_rows(model.vectors[users] + lag[users])
