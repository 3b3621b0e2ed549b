"""Queries that are known to be true: derived facts, with constants replaced by variables."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from reasoner.logic.terms import Atom, Var
from reasoner.prover.database.rows import Row, canonical
from reasoner.prover.forward import derive
from reasoner.prover.program import Program

_FORWARD_STEPS = 50_000
_PASSES = 8  # over the derived facts, where they are few


class Queries(NamedTuple):
    """No two are equal up to renaming."""

    train: list[Atom]
    test: list[Atom]


def draw_queries(
    program: Program, number: int, seed: int, test: Sequence[Atom] = (), valid: Sequence[Atom] = ()
) -> Queries:
    """`number` of each kind, or an even split of as many as the program has.

    Test queries are drawn from `test`, if it has any. Training then avoids those and `valid`.
    """
    rng = random.Random(f"queries {seed}")
    facts = derive(program, _FORWARD_STEPS)
    patterns: dict[Row, None] = {}
    for _ in range(_PASSES):
        for fact in rng.sample(facts, len(facts)):
            if len(patterns) == 2 * number:
                break
            opened = {t: ~len(fact) - t for t in fact[1:] if t >= 0 and rng.random() < 0.5}
            patterns[canonical((fact[0], *(opened.get(t, t) for t in fact[1:])))] = None
    # Shuffled, because the few general queries turn up first.
    atoms = [_named(program.atom(row)) for row in rng.sample(list(patterns), len(patterns))]
    if test:
        unseen = {*test, *valid}
        train = [atom for atom in atoms if atom not in unseen][:number]
        return Queries(train, rng.sample(list(test), min(number, len(test))) if train else [])
    return Queries(atoms[::2], atoms[1::2])


def other_queries(program: Program, used: Sequence[Atom], number: int, seed: int) -> list[Atom]:
    """Up to `number` more, of which none is among the `used`."""
    train, test = draw_queries(program, len(used) + number, seed)
    taken = {program.encode([query])[0] for query in used}
    return [query for query in train + test if program.encode([query])[0] not in taken][:number]


def _named(atom: Atom) -> Atom:
    args = (Var(f"X{t.name[1:]}") if isinstance(t, Var) else t for t in atom.args)
    return Atom(atom.predicate, tuple(args))
