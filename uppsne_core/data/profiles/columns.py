"""What a column of the profile matrix stands for, and which columns an attribute's values deserve."""

import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uppsne_core.arrays import Ints, sample_rows
from uppsne_core.data.profiles import bins, places
from uppsne_core.data.profiles.bins import Numbers
from uppsne_core.data.profiles.values import Kind, describe_day

FEWEST_USERS = 2  # a value that one user holds cannot link two
MOST_VALUES = 50_000  # for each attribute; the commonest stay
FULLEST_SQUARE = 0.9  # of the points; a square that holds more says nothing
LARGEST_COMPONENT = 3.0  # of a centred and scaled vector, so that one wild list cannot overflow


class Column(NamedTuple):
    """A category, a word or a square; a bin from `low` up to but not including `high`; or one component of a vector."""

    attribute: str
    kind: Kind
    text: str | None = None
    low: float | None = None  # None leaves that end of a bin open
    high: float | None = None
    centre: float = 0.0  # a component enters the matrix less this, and divided by `scale`
    scale: float = 1.0

    def describe(self) -> str:
        if self.text is not None:
            return places.describe_square(self.text) if self.kind == Kind.PLACE else self.text
        low, high = (
            None if edge is None else describe_day(math.ceil(edge)) if self.kind == Kind.DATE else f"{edge:.10g}"
            for edge in (self.low, self.high)
        )
        if low is None:
            return "any" if high is None else f"under {high}"
        return f"{low} or more" if high is None else f"{low} to under {high}"


class Values(NamedTuple):
    """All values of one kind in one attribute. The members of a list of floats follow each other."""

    attribute: str
    kind: Kind
    users: Ints
    found: pa.ChunkedArray

    def lists(self, length: int) -> tuple[Ints, Numbers]:
        """The users whose list of floats is finite and of this length, and those lists."""
        starts, lengths = self.runs()
        starts = starts[lengths == length]
        lists = self.found.to_numpy()[starts[:, None] + np.arange(length)]
        finite = np.isfinite(lists).all(axis=1)
        return self.users[starts[finite]], lists[finite]

    def runs(self) -> tuple[Ints, Ints]:
        starts = np.flatnonzero(np.diff(self.users, prepend=-1))
        return starts, np.diff(starts, append=len(self.users))


def columns_for(values: Values, old: list[Column]) -> list[Column]:
    """Bins change as little as they can, and a known value or component keeps its column while anyone holds it."""
    attribute, kind, _, found = values
    if kind in (Kind.NUMBER, Kind.DATE):
        if len(found) < FEWEST_USERS:
            return old
        edges = bins.edges(found.to_numpy(), np.array([column.low for column in old[1:]]) if old else None).tolist()
        return [Column(attribute, kind, None, *ends) for ends in zip([None, *edges], [*edges, None], strict=True)]
    if kind == Kind.VECTOR:
        return _components(values, old)
    counts = pa.Table.from_struct_array(pc.value_counts(found))
    worthy = pc.greater_equal(counts["counts"], FEWEST_USERS)
    if kind == Kind.PLACE:
        usual = pc.starts_with(counts["values"], usual_system(values))
        fullest = FULLEST_SQUARE * pc.sum(counts["counts"].filter(usual)).as_py() / len(places.LEVELS)
        worthy = pc.and_(pc.and_(worthy, usual), pc.less_equal(counts["counts"], fullest))
    is_known = pc.is_in(counts["values"], pa.array([column.text for column in old], pa.string()))
    kept = counts.filter(pc.or_(is_known, worthy)).sort_by([("counts", "descending"), ("values", "ascending")])
    return [Column(attribute, kind, text) for text in sorted(kept["values"][:MOST_VALUES].to_pylist())]


def usual_system(points: Values) -> str:
    """How the squares in the commonest coordinate system begin."""
    counts = pc.value_counts(pc.list_element(pc.split_pattern(points.found, " ", max_splits=1), 0)).to_pylist()
    return f"{max(counts, key=lambda entry: (entry['counts'], entry['values']))['values']} "


def is_vector(values: Values) -> bool:
    """Lists of floats are tags instead if they are whole numbers, or if they vary in length and their members recur."""
    numbers, (_, lengths) = values.found.to_numpy(), values.runs()
    numbers = numbers[np.isfinite(numbers)]
    if (numbers == np.floor(numbers)).all():
        return False
    return bool(np.bincount(lengths).max() >= 0.9 * len(lengths) or 2 * len(np.unique(numbers)) > len(numbers))


def _components(values: Values, old: list[Column]) -> list[Column]:
    """Of lists of the commonest length, scaled so that the median one has length 1, as a user's other values have."""
    length = int(np.bincount(values.runs()[1]).argmax())
    users, lists = values.lists(length)
    if len(old) == length or len(users) < FEWEST_USERS:
        return old
    lists = lists[np.argsort(users)[sample_rows(np.arange(len(users)), 20_000)]]
    centres = np.median(lists, axis=0)
    distances = np.hypot.reduce(lists - centres, axis=1)
    scale = float(np.median(distances[distances > 0])) if distances.any() else 1.0
    return [
        Column(values.attribute, Kind.VECTOR, str(place), centre=centre, scale=scale)
        for place, centre in enumerate(centres.tolist())
    ]
