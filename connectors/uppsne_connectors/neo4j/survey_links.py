"""Which nodes near the users `uppsne init` proposes as attributes."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.names import hops, quoted
from uppsne_connectors.neo4j.samples import SAMPLE, pairs, properties, sample
from uppsne_connectors.neo4j.values import read_values
from uppsne_core.data.profiles.advice import Advice, advise

LOOKED_AT = 50  # of each user's links of one type


class Proposal(NamedTuple):
    path: list[str]
    label: str
    property: str
    advice: Advice


class LinkSurvey:
    def __init__(self, database: Database, label: str, counts: dict[str, int]) -> None:
        self._database, self._label, self._counts = database, label, counts

    def proposals(self, passed_over: list[str]) -> Iterator[Proposal]:
        """Links count whichever way they point. Where no two users share a node, as with posts, its own links may."""
        types = self._database.value("CALL db.relationshipTypes() YIELD relationshipType AS t RETURN collect(t)")
        for first in sorted(set(types) - set(passed_over)):
            own = self._are_their_own(first)
            onwards = [each for second in sorted(set(types) - {first}) * own for each in self._at([first, second])]
            yield from self._at([first])
            yield from (proposal for proposal in onwards if proposal.advice.use)

    def _are_their_own(self, relationship: str) -> bool:
        shared = self._database.value(
            f"{sample(self._label)} CALL (u) {{ MATCH (u){hops([relationship])}(v) RETURN v LIMIT 5 }} "
            f"RETURN avg(toInteger(EXISTS {{ (v){hops([relationship])}(w:{quoted(self._label)}) WHERE w <> u }}))",
            share=SAMPLE / self._counts[self._label],
        )
        return shared is not None and shared < 0.05

    def _at(self, path: list[str]) -> Iterator[Proposal]:
        for label in self._ends(path):
            if best := self._best_property(path, label):
                yield Proposal(path, label, *best)

    def _ends(self, path: list[str]) -> list[str]:
        """As few labels as cover the nodes at a path's end, so that one with two labels counts once."""
        found = self._database.read(
            f"{sample(self._label)} CALL (u) {{ MATCH (u){hops(path)}(v) RETURN v LIMIT {LOOKED_AT} }} "
            "RETURN DISTINCT labels(v)",
            share=SAMPLE / self._counts[self._label],
        )
        left, chosen = [set(labels) & self._counts.keys() for (labels,) in found if self._label not in labels], []
        while left := list(filter(None, left)):
            covered = Counter(label for labels in left for label in labels)
            chosen.append(min(covered, key=lambda label: (-covered[label], self._counts[label], label)))
            left = [labels for labels in left if chosen[-1] not in labels]
        return chosen

    def _best_property(self, path: list[str], label: str) -> tuple[str, Advice] | None:
        """The one that best names the nodes at the far end, and the advice on it."""
        linked = f"MATCH (u){hops(path)}(v:{quoted(label)}) WITH DISTINCT v"
        found = read_values(
            lambda guard: self._database.value(
                f"{sample(self._label)} RETURN collect(COLLECT {{ {linked} RETURN {pairs('v', guard)} LIMIT 20 }})",
                share=SAMPLE / self._counts[self._label],
            )
        )
        lists = [list(map(properties, nodes)) for nodes in found]
        options = {
            name: advise(f"{' '.join(path)} {label} {name}", [[node.get(name) for node in nodes] for nodes in lists])
            for name in sorted({name for nodes in lists for node in nodes for name in node})
        }
        options = {name: advice for name, advice in options.items() if not advice.is_text}
        return max(options.items(), key=lambda item: (item[1].use, item[1].values, item[0] == "name"), default=None)
