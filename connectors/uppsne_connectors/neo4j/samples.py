"""A sample of a label's nodes, for `uppsne init`."""

from typing import Any

from uppsne_connectors.neo4j.names import quoted
from uppsne_connectors.neo4j.values import Guard, is_odd

SAMPLE = 5000


def sample(label: str) -> str:
    return f"MATCH (u:{quoted(label)}) WHERE rand() < $share WITH u LIMIT {SAMPLE}"


def pairs(node: str, guard: Guard) -> str:
    return f"[name IN keys({node}) | [name, {guard(f'{node}[name]')}]]"


def properties(pairs: list[list[Any]]) -> dict[str, Any]:
    return {name: None if is_odd(value) else value for name, value in pairs}
