"""Random vocabularies and programs, of the kind on which the paper is evaluated."""

import random
from dataclasses import dataclass

from horn_jax.queries import Queries, draw_queries
from reasoner.errors import InputError, LimitError
from reasoner.logic.terms import Atom, Clause, Term, Var, variables
from reasoner.prover.program import Program

MAX_SIZE = 100_000

_PREDICATES = 20
_VARIABLES = [Var(f"X{number}") for number in range(10)]
_BODY_LENGTHS = (0.80, 0.08, 0.07, 0.03, 0.02)  # the chances of 0 to 4 atoms
_VARIABLE_CHANCE = 0.6  # in a body
_MAX_DRAWS = 200


@dataclass(frozen=True)
class Vocabulary:
    predicates: tuple[tuple[str, int], ...]  # name and arity
    constants: tuple[str, ...]


def draw_vocabulary(size: int, rng: random.Random) -> Vocabulary:
    """For a program of `size` statements: 200, 300 and 400 constants at 250, 375 and 500."""
    predicates = tuple((f"p{number}", rng.randint(1, 2)) for number in range(_PREDICATES))
    return Vocabulary(predicates, tuple(f"a{number}" for number in range(max(2, size * 4 // 5))))


def synthetic_program(
    size: int, seed: int, num_queries: int = 100, vocabulary: Vocabulary | None = None
) -> tuple[Program, Queries]:
    """The first random program that derives enough for `num_queries` to train and to test."""
    if size > MAX_SIZE:
        raise LimitError(f"a synthetic program has at most {MAX_SIZE:,} statements, not {size:,}")
    rng = random.Random(f"program {size} {seed}")
    vocabulary = vocabulary or draw_vocabulary(size, rng)
    for _ in range(_MAX_DRAWS):
        program = Program(draw_clauses(vocabulary, size, rng))
        queries = draw_queries(program, num_queries, seed)
        if len(queries.test) == num_queries:
            return program, queries
    raise InputError(
        f"programs of {size} statements derive too few facts for {2 * num_queries} queries; raise"
        " the size or lower num_queries"
    )


def draw_clauses(vocabulary: Vocabulary, size: int, rng: random.Random) -> list[Clause]:
    """Distinct statements: ground facts, and rules whose head may have a variable of its own."""
    clauses: dict[Clause, None] = {}
    while len(clauses) < size:
        (length,) = rng.choices(range(len(_BODY_LENGTHS)), _BODY_LENGTHS)
        name, arity = rng.choice(vocabulary.predicates)
        chance = 0.5 if length else 0
        atoms = [Atom(name, tuple(_term(vocabulary, chance, rng) for _ in range(arity)))]
        for _ in range(length):
            atoms.append(_body_atom(vocabulary, atoms, rng))
        clauses[Clause(atoms[0], tuple(rng.sample(atoms[1:], length)))] = None
    return list(clauses)


def _body_atom(vocabulary: Vocabulary, earlier: list[Atom], rng: random.Random) -> Atom:
    """One argument is a term that the rule already has, which ties the atom to it."""
    name, arity = rng.choice(vocabulary.predicates)
    used: list[Term] = list(variables(earlier))
    constants: list[Term] = [t for atom in earlier for t in atom.args if not isinstance(t, Var)]
    pool = used if not constants or (used and rng.random() < _VARIABLE_CHANCE) else constants
    args = [rng.choice(pool), *(_term(vocabulary, _VARIABLE_CHANCE, rng) for _ in range(arity - 1))]
    return Atom(name, tuple(rng.sample(args, arity)))


def _term(vocabulary: Vocabulary, variable_chance: float, rng: random.Random) -> Term:
    if rng.random() < variable_chance:
        return rng.choice(_VARIABLES)
    return rng.choice(vocabulary.constants)
