"""`demo`: a synthetic world of researchers, with a planted rule of each of the four shapes.

In each planted rule every atom matters: without it the rule makes many wrong predictions.
"""

from itertools import product

import numpy as np

from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.vocabulary import Triple, Vocabulary
from reasoner.kg.grounding.grounder import Budget, Grounder
from reasoner.kg.grounding.plan import plan
from reasoner.kg.rules.clauses import from_clause
from reasoner.logic.parser import parse_clauses

PLANTED = """
citizen_of(X, Y) :- born_in(X, A), city_in(A, Y).
funded_by(X, Y) :- works_on(X, A), applied_to(A, Y), won(A, _).
friend_of(X, Y) :- follows(X, Y), writes_to(X, Y).
attends(X, Y) :- works_at(X, A), held_at(Y, A), studies(X, B), about(Y, B).
"""

_DROPPED = 0.04  # of the facts that the planted rules imply
_INVENTED = 0.03  # wrong facts, as a share of those

_GIVEN_NAMES = "ada ben chen dara eli fay gus hana ivo jun kira leo mira noor omar pia".split()
_FAMILY_NAMES = "ash birch cedar elm fir hazel ivy juniper larch maple oak pine rowan yew".split()
_PLACES = "amber copper flint granite iron jade marble onyx opal slate".split()
_TOPICS = "algebra botany chemistry ecology geology linguistics logic optics".split()


def generate() -> Dataset:
    """The same world every time. Only the planted relations have validation and test facts."""
    rng = np.random.default_rng(0)
    given = _background(rng)
    implied = _implied(Dataset.from_triples(given), rng)
    implied = [implied[index] for index in rng.permutation(len(implied))]
    tenth = len(implied) // 10
    return Dataset.from_triples(
        given + implied[2 * tenth :], implied[:tenth], implied[tenth : 2 * tenth]
    )


def _background(rng: np.random.Generator) -> list[Triple]:
    people = [f"{given}_{family}" for given, family in product(_GIVEN_NAMES, _FAMILY_NAMES)]
    cities = [place + ending for place, ending in product(_PLACES, ["ford", "port", "wick"])]
    projects = [f"project_{place}_{n}" for place, n in product(_PLACES, range(1, 7))]
    institutes = [f"{place}_institute" for place in _PLACES]
    seminars = [f"{tree}_seminar_{n}" for tree, n in product(_FAMILY_NAMES, range(1, 8))]

    def link(heads: list[str], relation: str, tails: list[str], each: int) -> list[Triple]:
        chosen = ((head, rng.choice(len(tails), each, replace=False)) for head in heads)
        return [(h, relation, tails[i]) for h, picks in chosen for i in picks if tails[i] != h]

    follows = link(people, "follows", people, 5)
    return [
        *link(people, "born_in", cities, 1),
        *link(cities, "city_in", [f"{place}land" for place in _PLACES], 1),
        *link(people, "works_at", institutes, 1),
        *link(seminars, "held_at", institutes, 1),
        *link(seminars, "about", _TOPICS, 1),
        *link(people, "studies", _TOPICS, 1),
        *link(people, "works_on", projects, 3),
        *link(projects, "applied_to", [f"{tree}_fund" for tree in _FAMILY_NAMES], 1),
        *link(projects[::2], "won", [f"{topic}_prize" for topic in _TOPICS], 1),
        *follows,
        *((head, "writes_to", tail) for head, _, tail in follows if rng.random() < 0.4),
        *link(people, "writes_to", people, 3),
    ]


def _implied(world: Dataset, rng: np.random.Generator) -> list[Triple]:
    """What the planted rules derive from the background, with noise."""
    facts: list[Triple] = []
    names, grounder = world.vocabulary.entities, Grounder(world.graph)
    for clause in parse_clauses(PLANTED):
        relation = clause.head.predicate
        vocabulary = Vocabulary(names, (*world.vocabulary.relations, relation))
        rule = from_clause(clause, vocabulary)
        ((_, block, _),) = grounder.sweep(plan(rule), np.arange(len(names)), Budget())
        assert block is not None
        found = block.as_sparse()
        pairs = np.unique(np.stack([found.rows, found.entities], axis=1), axis=0)
        pairs = pairs[rng.random(len(pairs)) > _DROPPED]
        wrong = rng.permuted(pairs, axis=0)[: round(_INVENTED * len(pairs))]
        facts += {(names[h], relation, names[t]): 0 for h, t in [*pairs, *wrong] if h != t}
    return facts
