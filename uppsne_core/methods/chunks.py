"""What goes into a step, and what comes out."""

from collections.abc import Callable
from typing import NamedTuple

from uppsne_core.arrays import Floats, Ints
from uppsne_core.methods.negatives import Negatives


class Chunk(NamedTuple):
    """Some users who take a step together, and all that is particular to that step."""

    users: Ints
    negatives: Negatives
    stream: int  # of random numbers
    rates: Floats  # for each of the users
    squares: Floats  # for each of them: the sum and the count of their squared gradients so far
    learners: int  # how many of them, from the first, give μ a gradient


class Update(NamedTuple):
    """What a step makes of a chunk's users, with a row for each."""

    tables: dict[str, Floats]  # by their names in `Model.per_user`
    squares: Floats
    phase_gradients: Floats  # for the learners only
    loss: float  # summed


Step = Callable[[Chunk], Update]
