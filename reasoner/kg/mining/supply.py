"""Takes candidate rules from their sources, and offers each rule once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from reasoner.kg.data.graph import Graph
from reasoner.kg.data.labels import relation_of
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.trait_rule import AnyRule

Source = Sequence[Iterator[AnyRule]]  # for each relation, its rules from the best down


class Supply:
    def __init__(self, graph: Graph, imported: Iterable[AnyRule]) -> None:
        # For each relation, its rules with their origin: the source that offered each first.
        self.offered: list[dict[AnyRule, str]] = [{} for _ in range(graph.num_relations)]
        self._imported: list[list[AnyRule]] = [[] for _ in self.offered]
        for rule in sorted(set(imported), key=str):
            if is_about(graph, rule):
                self._imported[rule.relation].append(rule)

    def take(self, quotas: np.ndarray, sources: Mapping[str, Source]) -> list[list[AnyRule]]:
        """For each relation, the imported rules if they are new, and at most its quota of others.

        Each source, named by its origin, fills an equal part, and what the others leave.
        """
        taken = []
        for relation, quota in enumerate(map(int, quotas)):
            imported = self._new(relation, "imported", self._imported[relation], None)
            rules: list[AnyRule] = []
            for origin, source in list(sources.items())[:-1]:
                rules += self._new(relation, origin, source[relation], quota // len(sources))
            for origin, source in reversed(list(sources.items())):
                rules += self._new(relation, origin, source[relation], quota - len(rules))
            taken.append(imported + rules)
        return taken

    def add(self, origins: Mapping[AnyRule, str], taken: list[list[AnyRule]]) -> None:
        """Puts those of some rules that are new before the `taken` ones."""
        for rule, origin in reversed(list(origins.items())):
            taken[rule.relation][:0] = self._new(rule.relation, origin, [rule], None)

    def _new(
        self, relation: int, origin: str, rules: Iterable[AnyRule], number: int | None
    ) -> list[AnyRule]:
        offered = self.offered[relation]
        new = list(islice((rule for rule in rules if rule not in offered), number))
        offered |= dict.fromkeys(new, origin)
        return new


def is_about(graph: Graph, rule: AnyRule) -> bool:
    """False for a rule that uses a name which only test facts have."""
    if isinstance(rule, Rule):
        entities, relations = list(rule.constants.values()), [atom[1] for atom in rule.atoms]
    else:
        entities, relations = [rule.value, rule.constant], [relation_of(rule.label)]
    entities_seen = max(entities, default=0) < graph.num_entities
    return entities_seen and max(rule.relation, *relations) < graph.num_relations
