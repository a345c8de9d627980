"""What the pipeline asks of the place it reads from, and of the place it writes to."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import pyarrow as pa
from upath import UPath

from uppsne_core.arrays import Flags, Ints, Rows
from uppsne_core.compiled.threads import Runner
from uppsne_core.data.profiles.table import Reading
from uppsne_core.methods.model import ProfileMap
from uppsne_core.pipeline.figures import PublishFigures, Size, VerifyFigures
from uppsne_core.pipeline.ledger import Ledger
from uppsne_core.pipeline.manifest import Manifest, Options
from uppsne_core.progress import Progress
from uppsne_core.ranking.weights import Weights


class Users(NamedTuple):
    keys: pa.Array  # int64 or large_string
    attributes: dict[str, Sequence[Any]]


class Source(Protocol):
    @property
    def identity(self) -> str:
        """Text that changes whenever the settings ask for other data."""

    @property
    def names(self) -> list[str]:
        """The attributes and relationship types that the settings name."""

    @property
    def reading(self) -> Reading: ...

    @property
    def directed(self) -> bool:
        """Whether a friendship goes only from its source to its target."""

    @property
    def skipped(self) -> Mapping[str, int]:
        """How many users, values or links the reading so far has passed over, by cause."""

    def check(self, established: Collection[str]) -> Size:
        """Refuse what cannot work, and estimate the size. An `established` name may be empty: the gate judges that.

        With any such name the lineage is under way, and a few unusable users are skipped rather than refused.
        """

    def users(self) -> Iterator[Users]: ...

    def friendships(self) -> Iterator[pa.Table]:
        """Tables of `source` and `target` keys, and perhaps `weight`."""

    def keys(self) -> pa.Array:
        """Those of `users`, without the cost of their profiles."""

    def exclusions(self) -> Iterator[pa.Table]:
        """Pairs of `source` and `target`, of whom neither may be recommended to the other."""

    def times(self, name: str) -> Iterator[pa.Table]:
        """The friendships' `source` and `target`, with this property as their `time`."""


@dataclass(frozen=True)
class Holding:
    """What a sink holds now."""

    place: str | None = None
    lineages: frozenset[str] = frozenset()  # of its record if it has one, or else of any vectors that are there
    run: str | None = None
    serial: int = 0
    address: str | None = None


class Publication(NamedTuple):
    run: Manifest
    keys: pa.Array
    vectors: Rows
    map: ProfileMap
    searchable: Flags
    same_above: float  # a stored vector at this cosine or more need not be written
    ranker: Weights
    popular: Ints  # the rows of those who are candidates for every list


class Sink(Protocol):
    @property
    def seconds_each(self) -> float:
        """What a first night spends on one user's way from the source and back."""

    def holding(self) -> Holding: ...

    def check(self, dimensions: int, options: Options, established: bool) -> None:
        """Refuse an output that cannot be written, or that is not ours. An `established` one has a parent run."""

    def publish(self, publication: Publication, ledger: Callable[[], Ledger], progress: Progress) -> PublishFigures:
        """Make the sink hold these vectors, unless another run has published since this one began.

        A sink that asks for the ledger brings it up to date.
        """

    def verify(self, publication: Publication) -> VerifyFigures: ...


class Workers(Protocol):
    """A cluster to train on."""

    def check(self, folder: UPath) -> None:
        """Refuse one that cannot be reached, that runs other code, or that does not see this folder."""

    def connect(self) -> AbstractContextManager[Runner]: ...
