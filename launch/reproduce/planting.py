"""Hides graph-like rules in a real graph, each as a new relation, and tells which were found."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from reasoner.errors import InputError
from reasoner.kg import Dataset
from reasoner.kg.data.arcs import orient, relation_of
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.grounding.grounder import Budget, Grounder
from reasoner.kg.grounding.plan import plan
from reasoner.kg.mining.walks import Steps
from reasoner.kg.rules.clauses import from_clause, to_clause
from reasoner.kg.rules.containment import shortenings
from reasoner.kg.rules.rule import Body, Edge, Rule, make_rule
from reasoner.kg.rules.value_tests import ValueTest
from reasoner.logic.terms import Atom, Clause

Pairs = set[tuple[int, int]]

ATOMS = (3, 4, 5) * 4
_MIN_PAIRS, _MAX_PAIRS, _MIN_ENDS = 150, 3000, 15
_LOOSER = 1.25  # times the pairs, for which the body must hold without any one atom
_KEPT, _NOISE = 0.9, 0.05  # of the pairs
_SAME = 0.95  # the F1 between two rules' pairs, from which they count as one rule
_TRIES = 5000


def plant(dataset: Dataset, seed: int) -> tuple[Dataset, list[Rule]]:
    """The training facts, with four fifths of each new relation's; and the rules, in its ids."""
    rng, names = np.random.default_rng(seed), dataset.vocabulary
    grounder, edges = Grounder(dataset.graph), Steps(dataset.graph)
    facts, clauses = names.decode(dataset.train), []
    for index, atoms in enumerate(ATOMS):
        drawn = (_draw(dataset, edges, atoms, rng) for _ in range(_TRIES))
        if not (rule := next((r for r in drawn if r and _is_worthy(grounder, r)), None)):
            raise InputError(f"no body of {atoms} atoms in this graph is fit to be planted")
        pairs = _with_noise(pairs_of(grounder, rule), rng)
        head, body = to_clause(rule._replace(relation=0), names)
        clauses.append(Clause(Atom(name := f"planted_{index}", head.args), body))
        kept = pairs[rng.random(len(pairs)) < 0.8].tolist()
        facts += [(names.entities[h], name, names.entities[t]) for h, t in kept]
    planted = Dataset.from_triples(facts)
    rules = (from_clause(clause, planted.vocabulary) for clause in clauses)
    return planted, list(rules)


def plant_tests(dataset: Dataset, seed: int) -> tuple[list[Triple], list[Clause]]:
    """Six new relations' facts, and their rules: three with a threshold, and three that compare."""
    rng, names = np.random.default_rng(seed), dataset.vocabulary
    grounder, edges = Grounder(dataset.shown.graph), Steps(dataset.shown.graph)
    facts: list[Triple] = []
    bodies: dict[Body, Clause] = {}
    for index, (compares, atoms) in enumerate(product((False, True), (1, 2, 2))):
        drawn = (_draw_tested(dataset, edges, atoms, compares, rng) for _ in range(_TRIES))
        new = (rule for rule in drawn if rule and rule.body not in bodies)
        if not (rule := next((rule for rule in new if _is_worthy(grounder, rule)), None)):
            raise InputError("no rule that tests this graph's values is fit to be planted")
        head, body = to_clause(rule._replace(relation=0), names)
        bodies[rule.body] = Clause(Atom(name := f"planted_{index}", head.args), body)
        pairs = _with_noise(pairs_of(grounder, rule), rng).tolist()
        facts += [(names.entities[h], name, names.entities[t]) for h, t in pairs]
    return facts, list(bodies.values())


def number_found(grounder: Grounder, planted: list[Rule], found: Iterable[Rule]) -> int:
    """A rule that uses a planted relation does not count."""
    heads, hits = {rule.relation for rule in planted}, set()
    true = {rule.relation: pairs_of(grounder, rule) for rule in planted}
    for rule in (each for each in found if not each.is_unary):
        if rule.relation in heads and heads.isdisjoint(atom[1] for atom in rule.atoms):
            own, wanted = pairs_of(grounder, rule), true[rule.relation]
            if 2 * len(own & wanted) >= _SAME * (len(own) + len(wanted)):
                hits.add(rule.relation)
    return len(hits)


def pairs_of(grounder: Grounder, rule: Rule) -> Pairs:
    """Of two entities for which the body holds. It stops once they are too many to matter."""
    found: Pairs = set()
    entities = grounder.graph.everything.ids
    for rows, block, _ in grounder.sweep(plan(rule), entities, Budget(work=1e6)):
        if block is not None and block.size:
            reached = block.as_sparse()
            pairs = np.c_[entities[rows][reached.rows], reached.entities][: 4 * _MAX_PAIRS]
            found.update((head, tail) for head, tail in pairs.tolist() if head != tail)
        if len(found) > 2 * _MAX_PAIRS:
            break
    return found


def _with_noise(pairs: Pairs, rng: np.random.Generator) -> np.ndarray:
    true = np.array(sorted(pairs))
    noise = rng.permuted(true, axis=0)[: round(_NOISE * len(true))]
    return np.r_[true[rng.random(len(true)) < _KEPT], noise]


def _draw(dataset: Dataset, edges: Steps, atoms: int, rng: np.random.Generator) -> Rule | None:
    body, _ = _draw_body(dataset, edges, atoms, rng)
    rule = make_rule(dataset.graph.num_relations, body)
    return rule if rule and len(rule.body) == atoms and rule.shape != "linear" else None


def _draw_tested(
    dataset: Dataset, edges: Steps, atoms: int, compares: bool, rng: np.random.Generator
) -> Rule | None:
    """A chain, with a test that the entities which were drawn have the values for."""
    (body, entities), values = _draw_body(dataset, edges, atoms, rng), dataset.vocabulary.values
    chain = make_rule(dataset.graph.num_relations, body)
    attribute, (first, second) = int(rng.integers(len(values.attributes))), rng.permutation(3)[:2]
    own = {v: values.numbers[values.rows(attribute, entity)] for v, entity in entities.items()}
    if not (chain and chain.shape == "linear" and len(own.get(first, ()))):
        return None
    if not compares:
        test = ValueTest(int(first), attribute, str(rng.choice([">=", "=<"])), float(own[first][0]))
    elif len(own.get(second, ())):
        test = ValueTest(int(first), attribute, "<", 0.0, int(second), attribute)
    else:
        return None
    return make_rule(chain.relation, body, [test])


def _draw_body(
    dataset: Dataset, edges: Steps, atoms: int, rng: np.random.Generator
) -> tuple[list[Edge], dict[int, int]]:
    """Some facts that hang together, with two of their entities as X and Y; and its entities."""
    entities, facts = [int(rng.choice(dataset.train[:, 0]))], set[tuple[int, int, int]]()
    for _ in range(4 * atoms):
        start, other = (rng.choice(entities, 1) for _ in range(2))
        arc, end = edges.between(start, other, rng), other
        if arc[0] < 0 or rng.random() < 0.3:
            arc, end = edges.step(start, rng)
        if len(facts) < atoms and start != end:
            facts.add((int(relation_of(arc[0])), *orient(int(arc[0]), int(start[0]), int(end[0]))))
            entities += {int(end[0])} - set(entities)
    variable = dict(zip(entities, rng.permutation(len(entities)).tolist(), strict=True))
    body = [(variable[head], relation, variable[tail]) for relation, head, tail in facts]
    return body, {number: entity for entity, number in variable.items()}


def _is_worthy(grounder: Grounder, rule: Rule) -> bool:
    pairs = pairs_of(grounder, rule)
    if not _MIN_PAIRS <= len(pairs) <= _MAX_PAIRS:
        return False
    varied = min(len(set(ends)) for ends in zip(*pairs, strict=True)) >= _MIN_ENDS
    looser = (len(pairs_of(grounder, shorter)) for shorter in shortenings(rule))
    return varied and all(number >= _LOOSER * len(pairs) for number in looser)
