"""A seeded synthetic social network of any size, for the demo, the tests and the benchmarks.

Each active user belongs to a class at a school and to a team at an employer, and finds most friends there. Profiles
are sparse and long-tailed. Dormant accounts have no friends and next to no profile.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from uppsne_core.arrays import Flags, Ints
from uppsne_core.data.links import Links

CITIES = (
    "London Berlin Lagos Mumbai Tokyo Lisbon Toronto Seoul Nairobi Oslo Lima Kraków Hanoi Cairo Perth Zürich".split()
)
SCHOOLS = "College Academy Institute University Polytechnic Conservatory".split()
TRADES = "Bakery Robotics Hospital Studio Logistics Bank Press Energy Foods Transit".split()
HOBBIES = (
    "football cooking hiking films jazz chess cycling gaming yoga climbing poetry sailing "
    "pottery birding karaoke fencing origami curling beekeeping astronomy"
).split()
CIRCLE = 60  # users in a class or a team, on average


class Network(NamedTuple):
    keys: pa.Array
    attributes: pa.Table
    friendships: Links

    def tables(self) -> tuple[pa.Table, pa.Table]:
        """The users and the edges, as `uppsne embed` reads them."""
        edges = {"source": self.keys.take(self.friendships.sources), "target": self.keys.take(self.friendships.targets)}
        return self.attributes.add_column(0, "id", self.keys), pa.table(edges)


def synthetic_network(n_users: int, n_friendships: int, seed: int = 0, dormant: float = 0.1) -> Network:
    rng = np.random.default_rng(seed)
    active = rng.random(n_users) >= dormant
    n_circles = max(2, n_users // CIRCLE)
    n_cities = max(2, round(n_circles**0.5))
    circle_city = np.sort(_long_tail(rng, n_cities, n_circles))
    school_class = rng.integers(n_circles, size=n_users)
    team = (school_class + np.rint(rng.normal(0, 4, n_users)).astype(int)) % n_circles  # most work near home
    city = circle_city[team]

    def told(share: float, by_dormant: float = 0) -> Flags:
        return rng.random(n_users) < np.where(active, share, by_dormant)

    hobby_counts = np.where(told(0.6), rng.integers(1, 5, n_users), 0)
    owners = np.repeat(np.arange(n_users), hobby_counts)
    own_taste = _long_tail(rng, len(HOBBIES), len(owners))
    hobbies = np.where(rng.random(len(owners)) < 0.4, _long_tail(rng, len(HOBBIES), n_circles)[team[owners]], own_taste)
    born = rng.integers(1960, 2006, n_circles)[school_class] + rng.integers(-1, 2, n_users)
    joined = rng.integers(14_000, 20_000, n_users, dtype=np.int32)
    attributes = {
        "city": _named(CITIES, city, told(0.8, 0.5)),
        "school": _named([f"{place} {kind}" for place in CITIES for kind in SCHOOLS], school_class // 3, told(0.5)),
        "employer": _named([f"{place} {trade}" for place in CITIES for trade in TRADES], team // 2, told(0.4)),
        "hobbies": pa.ListArray.from_arrays(np.append(0, np.cumsum(hobby_counts)), pa.array(HOBBIES).take(hobbies)),
        "born": pa.array(born, mask=~told(0.6)),
        "joined": pa.array(joined, pa.date32(), mask=~told(0.9)),
        "premium": pa.array(rng.random(n_users) < 0.15, mask=~told(0.7)),
    }
    circles = {0.45: school_class, 0.4: team, 0.1: city, 0.05: np.zeros(n_users, int)}
    return Network(pa.array(np.arange(n_users)), pa.table(attributes), _befriend(rng, active, circles, n_friendships))


def _long_tail(rng: np.random.Generator, options: int, size: int) -> Ints:
    weights = 1 / np.arange(2, options + 2)
    return rng.choice(options, size, p=weights / weights.sum())


def _named(names: Sequence[str], numbers: Ints, told: Flags) -> pa.Array:
    laps = [divmod(number, len(names)) for number in range(numbers.max() + 1)]
    spelt = [names[place] + (f" {lap + 1}" if lap else "") for lap, place in laps]
    return pa.array(spelt).take(pa.array(numbers, mask=~told))


def _befriend(rng: np.random.Generator, active: Flags, circles: dict[float, Ints], wanted: int) -> Links:
    """Draw both ends of each friendship from one circle, in proportion to how sociable they are."""
    users = np.flatnonzero(active).astype(np.int32)
    sociability = rng.lognormal(0, 0.7, len(users))
    sources, targets = [], []
    for share, circle in circles.items():
        order = np.argsort(circle[users], kind="stable")
        members, groups, running = users[order], circle[users][order], np.append(0, np.cumsum(sociability[order]))
        first = np.searchsorted(running, np.sort(rng.random(int(1.4 * share * wanted))) * running[-1], side="right") - 1
        start, stop = (running[np.searchsorted(groups, groups[first], side=side)] for side in ("left", "right"))
        second = np.searchsorted(running, start + rng.random(len(first)) * (stop - start), side="right") - 1
        sources.append(members[first])
        targets.append(members[np.minimum(second, len(members) - 1)])
    drawn = Links.clean(len(active), np.concatenate(sources), np.concatenate(targets))
    return drawn.take(np.sort(rng.permutation(len(drawn.sources))[:wanted]))
