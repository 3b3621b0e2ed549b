"""Random graphs and bodies, and grounding by trying every assignment."""

import math
from collections import Counter
from itertools import product

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.grounding.proximity import WALKERS
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.rule import make_rule
from reasoner.kg.rules.unary import ANY, unary_rule
from reasoner.kg.rules.weighting import ROUTES

ENTITIES, RELATIONS = 4, 3


def fact_sets():
    """Dense enough for long bodies to hold, and with self-loops."""
    everything = list(product(range(ENTITIES), range(RELATIONS), range(ENTITIES)))

    def draw(seed, density):
        rng = np.random.default_rng(seed)
        return frozenset(fact for fact in everything if rng.random() < density)

    return st.builds(draw, st.integers(0, 10**6), st.sampled_from([0.15, 0.4, 0.7]))


@st.composite
def bodies(draw, max_variables=6):
    """A random tree over the variables, and more atoms anywhere: cycles, parallels and loops."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    order = rng.permutation(draw(st.integers(2, max_variables))).tolist()
    links = [(v, order[rng.integers(i)]) for i, v in enumerate(order) if i]
    links += rng.choice(order, (draw(st.integers(0, 7)), 2)).tolist()
    ends = (rng.permutation(link).tolist() for link in links)
    return tuple({(a, int(rng.integers(RELATIONS)), b): None for a, b in ends})


@st.composite
def with_constants(draw, plain):
    """Bodies in which some inner variables may stand for an entity."""
    body = draw(plain)
    inner = sorted({v for a, _, b in body for v in (a, b) if v > 1})
    entities = draw(st.lists(st.integers(0, ENTITIES - 1), max_size=2, unique=True))
    return body + tuple((v, ~entity, v) for v, entity in zip(inner, entities, strict=False))


@st.composite
def with_constant_head(draw):
    """Bodies in which X or Y is an entity, and which need not join the two."""
    end, entity = draw(st.integers(0, 1)), draw(st.integers(0, ENTITIES - 1))
    atoms = [edge for edge in draw(with_constants(bodies(5))) if draw(st.integers(0, 3))]
    rule = make_rule(RELATIONS, [*atoms, (end, ~entity, end)])
    assume(rule)
    return rule.body


def graph_of(facts, entities=ENTITIES, relations=RELATIONS):
    return Graph(np.array(sorted(facts), np.int32).reshape(-1, 3), entities, relations)


def groundings(facts, body, entities=ENTITIES):
    """The number of satisfying assignments for each pair (X, Y)."""
    variables = 1 + max(max(1, a, b) for a, _, b in body)
    return Counter(
        values[:2]
        for values in product(range(entities), repeat=variables)
        if all(values[a] == ~r or (values[a], r, values[b]) in facts for a, r, b in body)
    )


@st.composite
def unary_rules(draw):
    """Rules of relation 0 whose body is not the head."""
    entities = st.integers(ANY, ENTITIES - 1)
    variable, arc = draw(st.integers(0, 1)), draw(st.integers(ANY, 2 * RELATIONS - 1))
    value = ANY if arc == ANY else draw(entities)
    constant = draw(entities.filter(lambda c: c == ANY or (arc, c) != (variable, value)))
    return unary_rule(0, variable, arc, value, 0 if arc == constant == ANY else constant)


def prior_values(facts, inverse, pair):
    """For a pair (X, Y) of relation 0, whose candidate is X if `inverse`, else Y."""
    candidate = pair[1 - inverse]
    others = facts - {(pair[0], 0, pair[1])}
    return {
        "frequency": math.log1p(sum((t, h)[inverse] == candidate for h, r, t in facts if r == 0)),
        "degree": math.log1p(sum((h, t).count(candidate) for h, _, t in facts)),
        "isolated": not any(candidate in (h, t) for h, _, t in facts),
        "linked": any((h, t) == pair for h, _, t in others),
        "linked_back": any((t, h) == pair for h, _, t in others),
        "itself": pair[0] == pair[1],
    }


def walkers(facts, inverse, pair, route):
    """How many of those that set out from the pair's given end come to its other end."""
    steps = {
        ".": [edge for h, _, t in facts for edge in ((h, t), (t, h))],
        "r": [(t, h) if inverse else (h, t) for h, r, t in facts if r == 0],
    }
    crowd = {pair[inverse]: WALKERS}
    for letter in route:
        before, crowd = crowd, Counter()
        degree = Counter(a for a, _ in steps[letter])
        for a, b in steps[letter]:
            if before.get(a, 0) >= degree[a]:
                crowd[b] += before[a] / degree[a]
    return crowd[pair[1 - inverse]]


def total_score(facts, weighting, inverse, pair):
    counts = {rule: groundings(facts, rule.body)[pair] for rule in weighting.rules}
    weights, priors = weighting.rules, prior_values(facts, inverse, pair)
    for name, route in ROUTES.items():
        n = walkers(facts, inverse, pair, route)
        priors |= {name: n > 0, f"{name}_log": math.log(n or 1)}
    return sum(
        weights[rule].fires + weights[rule].groundings * math.log(n)
        for rule, n in counts.items()
        if n
    ) + sum(weight * priors[name] for name, weight in weighting.priors.items())


def grounder_of(facts, entities=ENTITIES, relations=RELATIONS):
    return Grounder(graph_of(facts, entities, relations))


def data_of(facts):
    names = Vocabulary(tuple(map(str, range(ENTITIES))), tuple(map(str, range(RELATIONS))))
    train = np.array(sorted(facts), np.int32).reshape(-1, 3)
    # A validation fact with the last ids keeps every name in what a learner sees.
    last = np.array([[ENTITIES - 1, RELATIONS - 1, 0]], np.int32)
    return TrainingData(Dataset(names, train, last, last[:0]))
