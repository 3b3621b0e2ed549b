"""A rule with an atom more: which atoms to try, from the most promising down."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from reasoner.kg.data.arcs import X, Y, arc_of, inverse, orient, relation_of
from reasoner.kg.grounding.plan import plan
from reasoner.kg.mining import evidence
from reasoner.kg.mining.settings import SearchSettings
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.rule import Body, Rule, make_rule

_MIN_KEPT = 0.8  # of the facts that a rule predicts, after an atom is added
_ROWS = 1024  # from which false predictions are drawn
_SHARPNESS = 20.0  # nats for each unit of the log of F1
_DETOURS = 12


class Additions:
    """Of one rule. The head's relation is never added.

    An atom that leads to a new variable may change nothing by itself, and only matter with a second
    atom about that variable. With `detours`, some such pairs count as one addition.
    """

    def __init__(
        self,
        data: TrainingData,
        rule: Rule,
        counts: Counts,
        detours: bool,
        config: SearchSettings,
        rng: np.random.Generator,
    ) -> None:
        self._data, self._rule, self._counts = data, rule, counts
        self._config, self._rng = config, rng
        if config.guidance:
            self._right = self._facts()
            self._pairs = np.r_[self._right, self._errors(evidence.BITS - len(self._right))]
        self._bodies = [rule.body]
        tables = [self._merits(rule.body)]
        if detours:
            self._bodies += islice(self._detours(tables[0]), _DETOURS)
            tables += map(self._merits, self._bodies[1:])
            for table in tables[1:]:
                table[:, : len(table) - 1] = table[:-1, -1] = -np.inf  # All but the new variable.
        found = [np.argwhere(table > -np.inf) for table in tables]
        self._bases = np.arange(len(found)).repeat(list(map(len, found)))
        self._places = np.concatenate(found)
        self._values = np.concatenate([table[table > -np.inf] for table in tables])

    def ranked(self) -> Iterator[tuple[float, Rule]]:
        """Each longer rule after its merit, which has some noise."""
        merits = self._values + self._rng.gumbel(size=len(self._values))
        for index in np.argsort(-merits).tolist():
            body, place = self._bodies[self._bases[index]], self._places[index].tolist()
            is_full = sum({a, b} == set(place[:2]) for a, _, b in body) > 1  # for a matrix
            if not is_full and (longer := make_rule(self._rule.relation, _with(body, *place))):
                yield float(merits[index]), longer

    def _detours(self, merits: np.ndarray) -> Iterator[Body]:
        """Atoms that the rule implies come first: nothing else leads to a rule that has them."""
        body, size = self._rule.body, len(merits)
        implied = [(v, arc_of(r, end)) for a, r, b in body for end, v in ((X, a), (Y, b))]
        order = np.argsort(-merits[:, size], axis=None, kind="stable")
        others = [
            divmod(int(i), merits.shape[2]) for i in order[: _DETOURS * self._config.guidance]
        ]
        for variable, arc in dict.fromkeys([*implied, *others]):
            if merits[variable, size, arc] > -np.inf:
                yield _with(body, variable, size, arc)

    def _merits(self, body: Body) -> np.ndarray:
        """[V, V + 1, 2 R] of an edge of each arc between two variables. The last is a new one."""
        config = self._config
        merits = self._guidance(body) if config.guidance else self._meeting(body)
        merits[np.tril_indices(len(merits), m=len(merits) + 1)] = -np.inf
        merits[:, config.max_variables * (len(body) < config.max_atoms) :] = -np.inf
        merits[..., [arc_of(self._rule.relation, end) for end in (X, Y)]] = -np.inf
        return merits

    def _guidance(self, body: Body) -> np.ndarray:
        """By the F1 to expect, from the facts and the false predictions that would stay."""
        data, counts, split = self._data, self._counts, len(self._right)
        domains = evidence.domains(data.graph, body, self._pairs)
        table = evidence.additions(data.columns, data.graph.num_relations, domains)
        kept, wrong = (
            evidence.share(table, 0, split),
            evidence.share(table, split, len(self._pairs)),
        )
        support = counts.support * kept
        size = support + (counts.body_size - counts.support) * (wrong + 0.01)
        gains = (2 * support + 1) / (size + counts.head_size) / counts.f1 * (kept + 1e-9) ** 2
        return np.where(kept >= _MIN_KEPT, _SHARPNESS * np.log(gains), -np.inf)

    def _meeting(self, body: Body) -> np.ndarray:
        """All alike, if the arc occurs beside those at both of its variables."""
        together = self._data.arcs_together
        allowed = np.ones((2 + max(max(a, b) for a, _, b in body), len(together)), bool)
        for a, relation, b in (*body, (X, self._rule.relation, Y)):
            allowed[a] &= together[arc_of(relation, X)]
            allowed[b] &= together[arc_of(relation, Y)]
        back = inverse(np.arange(len(together)))
        return np.where(allowed[:-1, None] & allowed[None, :, back], 0.0, -np.inf)

    def _facts(self) -> np.ndarray:
        """[N, 2] some that the rule predicts."""
        facts = self._rng.permutation(self._data.examples(self._rule.relation))[: evidence.BITS]
        return facts[evidence.covers(self._data.graph, self._rule.body, facts)][
            : evidence.BITS // 2
        ]

    def _errors(self, number: int) -> np.ndarray:
        """[N, 2] some pairs for which the body holds, and the head does not."""
        graph, path, budget = self._data.graph, plan(self._rule), self._config.search_budget
        heads = self._data.grounder.starts(path).ids
        heads, found, spent = self._rng.permutation(heads)[:_ROWS], [np.zeros((0, 2), int)], 0.0
        for rows, block, work in self._data.grounder.sweep(path, heads, budget):
            if block is not None and block.size:
                reached = block.as_sparse()
                found.append(np.c_[heads[rows][reached.rows], reached.entities])
            if (spent := spent + work) > budget.work:
                break
        pairs = np.concatenate(found)
        pairs = pairs[self._rng.choice(len(pairs), min(len(pairs), 8 * number), replace=False)]
        is_fact = graph.adjacency(arc_of(self._rule.relation)).has(*pairs.T)
        return pairs[~is_fact & (pairs[:, 0] != pairs[:, 1])][:number]


def _with(body: Body, a: int, b: int, arc: int) -> Body:
    head, tail = orient(arc, a, b)
    return *body, (head, relation_of(arc), tail)
