"""Candidate rules from walks and from the model, each offered once."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
from scipy import sparse

from grid_jax import encoding
from grid_jax.config import Config
from grid_jax.corpus import Corpus
from reasoner.kg.dataset import Dataset
from reasoner.kg.graph import Graph
from reasoner.kg.rule import Rule, X, Y
from reasoner.kg.traits import AnyRule
from reasoner.storage import Arrays, pack_json, unpack_json
from reasoner.workers import Workers


class Supply:
    def __init__(
        self, workers: Workers[Dataset], corpus: Corpus, imported: Sequence[AnyRule], config: Config
    ) -> None:
        self._workers, self._config = workers, config
        relations = range(workers.context.graph.num_relations)
        self._walks = [self._commonest_first(corpus, relation) for relation in relations]
        self.offered: list[dict[AnyRule, None]] = [{} for _ in relations]  # ordered sets
        self.generated: set[Rule] = set()
        self.imported: list[list[AnyRule]] = [[] for _ in relations]
        for rule in sorted(set(imported), key=str):
            self.imported[rule.relation].append(rule)

    def take(self, quotas: np.ndarray, samples: Sequence[Arrays]) -> list[list[AnyRule]]:
        """For each relation, the imported rules if they are new, and at most its quota of others.

        Where both sources are used, each fills half, and what the other leaves.
        """
        taken = []
        for relation, drawn in enumerate(self._decode(samples)):
            self.generated.update(drawn)
            quota, generated = int(quotas[relation]), iter(drawn)
            walks = iter(()) if self._config.source == "generated" else self._walks[relation]
            imported = self._new(relation, self.imported[relation], None)
            rules = self._new(relation, generated, quota // 2)
            for source in (walks, generated):
                rules += self._new(relation, source, quota - len(rules))
            taken.append(imported + rules)
        return taken

    def _new(self, relation: int, rules: Iterable[AnyRule], number: int | None) -> list[AnyRule]:
        offered = self.offered[relation]
        new = list(islice((rule for rule in rules if rule not in offered), number))
        offered |= dict.fromkeys(new)
        return new

    def _commonest_first(self, corpus: Corpus, relation: int) -> Iterator[Rule]:
        own = np.flatnonzero(corpus.heads == relation)
        for index in own[np.argsort(-corpus.weights[own], kind="stable")]:
            if rule := encoding.decode(relation, corpus.bodies[index], self._config.max_atoms):
                yield rule

    def _decode(self, samples: Sequence[Arrays]) -> list[list[Rule]]:
        if not samples:
            return [[] for _ in self.offered]
        each = encoding.by_relation(samples, len(self.offered))
        tasks = [(self._config, relation, bodies) for relation, bodies in enumerate(each)]
        parts = self._workers.map(_possible_rules, tasks, list(map(len, each)))
        return [list(map(Rule.from_json, unpack_json(part["rules"]))) for part in parts]


def _possible_rules(dataset: Dataset, task: tuple[Config, int, np.ndarray]) -> Arrays:
    """The distinct rules that could have support: the commonest first, then the shortest."""
    config, relation, bodies = task
    times: Counter[Rule] = Counter()
    for body, number in zip(*np.unique(bodies, axis=0, return_counts=True), strict=True):
        rule = encoding.decode(relation, body, config.max_atoms)
        if rule and (config.graph_like or rule.shape == "linear"):
            times[rule] += int(number)
    possible = [rule for rule in times if is_possible(dataset.graph, rule)]
    possible.sort(key=lambda rule: (-times[rule], len(rule.body), hash(rule)))
    return {"rules": pack_json(possible)}


def is_possible(graph: Graph, rule: Rule) -> bool:
    """False if a variable has two edges, the head included, that no entity has together."""
    together = graph.cached("labels together", lambda: _labels_together(graph), 2**22)
    labels: dict[int, list[int]] = {}
    for a, relation, b in (*rule.body, (X, rule.relation, Y)):
        labels.setdefault(a, []).append(2 * relation)
        labels.setdefault(b, []).append(2 * relation + 1)
    return all(together[label].issuperset(own) for own in labels.values() for label in own)


def _labels_together(graph: Graph) -> list[set[int]]:
    heads, relations, tails = graph.facts.T
    cells = np.r_[heads, tails], np.r_[2 * relations, 2 * relations + 1]
    shape = (graph.num_entities, 2 * graph.num_relations)
    has = sparse.csr_array((np.ones(len(cells[0]), bool), cells), shape)
    return [set(row) for row in (has.T @ has).tolil().rows]
