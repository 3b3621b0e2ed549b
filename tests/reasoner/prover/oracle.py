"""Random recursive programs, and their meaning by a naive fixpoint."""

import random
from itertools import product

import numpy as np

from reasoner.logic import Atom, Clause, Var
from reasoner.logic.terms import variables
from reasoner.logic.unification import substitute
from reasoner.prover.guide import Encoder, Guide, Lexicon

PREDICATES = [("p", 2), ("q", 2), ("r", 1), ("s", 0), ("t", 3), ("e", 2)]
CONSTANTS = ["a", "b", "c"]
DOMAIN = [*CONSTANTS, "other"]  # One more, which tells "anything" from "each of the three".
VARIABLES = [Var(name) for name in "XYZ"]


def random_goals(rng, length, differences):
    goals = []
    for _ in range(length):
        name, arity = rng.choice([*PREDICATES, *PREDICATES, ("=", 2)])
        goals.append(Atom(name, tuple(rng.choices(VARIABLES * 3 + CONSTANTS, k=arity))))
        bound = variables(goal for goal in goals if not goal.is_comparison)
        if differences and bound and rng.random() < 0.3:
            goals.append(Atom("\\=", (rng.choice(bound), rng.choice(bound + CONSTANTS))))
    return tuple(goals)


def random_program(seed, open_facts, differences):
    """Clauses and some queries. Only with `open_facts` can an answer hold a variable."""
    rng, clauses = random.Random(seed), []
    for _ in range(rng.randint(8, 20)):
        body = random_goals(rng, rng.choice([0, 0, 0, 1, 2, 3]), differences)
        name, arity = rng.choice(PREDICATES[: -1 if body else None])
        bound = (
            VARIABLES[: 2 + bool(body)]
            if open_facts
            else variables(g for g in body if not g.is_comparison)
        )
        clauses.append(Clause(Atom(name, tuple(rng.choices(bound * 2 + CONSTANTS, k=arity))), body))
    return clauses, [random_goals(rng, rng.choice([1, 1, 2]), differences) for _ in range(6)]


def solutions(goals, facts, also=()):
    names = variables([*goals, *also])
    for values in product(DOMAIN, repeat=len(names)):
        bindings = dict(zip(names, values, strict=True))
        if all(_holds(substitute(goal, bindings), facts) for goal in goals):
            yield bindings


def fixpoint(clauses):
    facts = set()
    while True:
        found = {substitute(h, s) for h, body in clauses for s in solutions(body, facts, [h])}
        if found == facts:
            return facts
        facts = found


def instances(atom):
    return {substitute(atom, bindings) for bindings in solutions([], set(), [atom])}


def random_guide(program):
    rng, lexicon = np.random.default_rng(0), Lexicon.of(program, 2)
    layer = (rng.normal(size=(4, 3)), np.zeros(3))
    encoder = Encoder(lexicon, rng.normal(size=(lexicon.num_features, 4)), (layer,))
    return Guide(encoder, ((rng.normal(size=(9, 2)), np.zeros(2)),))


def _holds(atom, facts):
    if atom.is_comparison:
        return (atom.args[0] == atom.args[1]) == (atom.predicate == "=")
    return atom in facts
