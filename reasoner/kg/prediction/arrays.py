"""Given facts as arrays, for another learner. A known fact is no evidence for itself."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from reasoner.kg.data.arcs import X, Y, arc_of
from reasoner.kg.grounding.grounder import Budget, Frontier, Grounder
from reasoner.kg.grounding.hiding import NOTHING, Hidden
from reasoner.kg.grounding.plan import plans
from reasoner.kg.prediction.answers import Answerers, warn_of_skipped
from reasoner.kg.prediction.features import Direction, score_facts
from reasoner.kg.prediction.ranking import LAST
from reasoner.kg.rules.rule import Rule, unary_apart
from reasoner.kg.rules.rule_set import RuleSet

_LOWEST = -100.0  # stands for the score of a fact that is ruled out, since a learner must scale it


def scores_of(answerers: Answerers, facts: np.ndarray) -> np.ndarray:
    """[N, 2] as a tail and as a head, of [N, 3] facts."""
    found = np.zeros((len(facts), 2))
    for relation in np.unique(facts[:, 1]).tolist():
        ends, rows = (answerers(arc_of(relation, end)) for end in (X, Y)), facts[:, 1] == relation
        directions = [Direction(each.scorer, each.confident) for each in ends]
        found[rows] = score_facts(directions, facts[rows][:, ::2])[0]
    return np.where(found > LAST, found, _LOWEST)


def groundings_of(grounder: Grounder, rules: RuleSet, facts: np.ndarray) -> sparse.csr_array:
    """[N, rules] the ways in which each rule's body holds for each of [N, 3] facts."""
    columns = {each.rule: column for column, each in enumerate(rules)}
    cells = [(np.zeros(0, np.float32), np.zeros(0, int), np.zeros(0, int))]
    for relation in np.unique(facts[:, 1]).tolist():
        rows, own = np.flatnonzero(facts[:, 1] == relation), {e.rule: 0 for e in rules.of(relation)}
        for rule, places, counts in _firings(grounder, relation, list(own), facts[rows][:, ::2]):
            cells.append((counts, rows[places], np.full(len(places), columns[rule])))
    counts, *where = map(np.concatenate, zip(*cells, strict=True))
    indices = tuple(each.astype(np.int32) for each in where)  # scikit-learn takes no others.
    return sparse.csr_array((counts.astype(np.float32), indices), (len(facts), len(rules)))


def _firings(
    grounder: Grounder, relation: int, rules: list[Rule], pairs: np.ndarray
) -> Iterator[tuple[Rule, np.ndarray, np.ndarray]]:
    arc, (heads, tails) = arc_of(relation), np.ascontiguousarray(pairs.T, np.int32)
    is_known = grounder.graph.adjacency(arc).has(heads, tails)
    hidden = Hidden(arc, *(np.where(is_known, end, NOTHING) for end in (heads, tails)))
    (unary, others), skipped = unary_apart(rules), set()
    yield from grounder.types.firings(unary, (heads, tails), hidden)
    frontier = Frontier(grounder, heads, Budget(memory=grounder.memory), hidden)
    for path, rule in plans(others, arc):
        for rows, block, _ in frontier.sweep(path):
            if block is None:
                skipped.add(rule)
            elif len(places := np.flatnonzero(counts := block.picked(tails[rows]).round())):
                yield rule, rows.start + places, counts[places]
    warn_of_skipped(len(skipped), "some facts")
