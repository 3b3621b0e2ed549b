"""A family of programs on which search is costly: joins of joins, of which many lead nowhere.

Constants have sorts, and each predicate with facts links one sort to another. Every other predicate
has random chains over the layers below as its rules, and nothing makes their sorts meet.
"""

import random
from itertools import pairwise

from horn_jax.queries import Queries
from reasoner.errors import InputError
from reasoner.logic.terms import Atom, Clause, Var
from reasoner.prover import Program, Prover

SIZES = range(400, 2001)

_LAYERS, _WIDTH, _RULES = 4, 5, 8  # above the facts; predicates in each; rules of each
_SORTS = 6
_MAX_DRAWS = 50


def layered_program(size: int, seed: int, number: int = 100) -> tuple[Program, Queries, list[Atom]]:
    """With `number` queries to train, to test and to validate: facts that the top layer derives."""
    if size not in SIZES:
        raise InputError(f"a layered program has {SIZES[0]} to {SIZES[-1]:,} statements")
    rng = random.Random(f"layered {size} {seed}")
    layers = [[f"p{n}_{i}" for i in range(_WIDTH if n else 2 * _WIDTH)] for n in range(_LAYERS + 1)]
    for _ in range(_MAX_DRAWS):
        clauses = _rules(layers, rng)
        clauses = _facts(layers[0], size - len(clauses), rng) + clauses
        prover = Prover(Program(clauses))
        found = (
            (name, answer["X"], answer["Y"])
            for name in layers[-1]
            for answer in prover.prove(f"{name}(X, Y)", all_answers=True).answers
        )
        if len(derived := sorted(found)) >= 3 * number:
            atoms = [Atom(name, (x, y)) for name, x, y in rng.sample(derived, 3 * number)]
            return Program(clauses), Queries(atoms[::3], atoms[1::3]), atoms[2::3]
    raise InputError(
        f"layered programs of {size} statements derive too few facts; lower num_queries"
    )


def _facts(predicates: list[str], number: int, rng: random.Random) -> list[Clause]:
    sorts = [[f"a{i}" for i in range(sort, number * 4 // 9, _SORTS)] for sort in range(_SORTS)]
    ends = {name: rng.choices(sorts, k=2) for name in predicates}
    facts: dict[Clause, None] = {}
    while len(facts) < number:
        name = rng.choice(predicates)
        facts[Clause(Atom(name, tuple(map(rng.choice, ends[name]))))] = None
    return list(facts)


def _rules(layers: list[list[str]], rng: random.Random) -> list[Clause]:
    """One atom of a body is of the layer just below."""
    rules = []
    for level, names in enumerate(layers[1:], 1):
        for name in names * _RULES:
            chain = [Var(letter) for letter in rng.choice(["XAY", "XABY"])]
            below = [layers[level - 1], *rng.choices(layers[:level], k=len(chain) - 2)]
            links = zip(below, pairwise(chain), strict=True)
            body = [Atom(rng.choice(own), tuple(rng.sample(ends, 2))) for own, ends in links]
            rng.shuffle(body)
            rules.append(Clause(Atom(name, (chain[0], chain[-1])), tuple(body)))
    return rules
