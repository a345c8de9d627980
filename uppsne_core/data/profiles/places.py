"""A point as the squares that hold it, on grids of many sizes. Near users then share more values than far ones."""

import math
from collections.abc import Mapping
from typing import Any

LEVELS = range(-4, 11)  # a square's side is 4 ** level: from 400 m of latitude, to a million Cartesian units
SHIFT = 0.3125  # of a side, so that a border of one grid is no border of the next
LARGEST = 1e15
SYSTEMS = {4326: "wgs", 4979: "wgs", 7203: "car", 9157: "car"}  # how Neo4j's name for each system begins
AXES = {("longitude", "latitude"): "wgs", ("x", "y"): "car"}


def squares(value: Any) -> list[str] | None:
    """For one of the Neo4j driver's points, or a mapping as Cypher's `point` takes it. Anything else gives None."""
    if isinstance(value, tuple) and hasattr(value, "srid"):
        system, x, y = SYSTEMS.get(value.srid, f"srid{value.srid}"), *value[:2]
    elif isinstance(value, Mapping) and (axes := next((pair for pair in AXES if set(pair) <= set(value)), None)):
        system, x, y = AXES[axes], value[axes[0]], value[axes[1]]
    else:
        return None
    if not all(isinstance(part, int | float) and abs(part) < LARGEST for part in (x, y)):
        return []
    return [f"{system} {k} {math.floor(x / 4.0**k + SHIFT)} {math.floor(y / 4.0**k + SHIFT)}" for k in LEVELS]


def describe_square(text: str) -> str:
    _, level, *corner = text.split()
    side = 4.0 ** int(level)
    x, y = ((int(number) + 0.5 - SHIFT) * side for number in corner)
    return f"within {side / 2:.2g} of ({x:.5g}, {y:.5g})"
