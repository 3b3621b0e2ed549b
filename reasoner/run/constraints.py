"""A run's constraints: those that its facts obey and those of a person, and how they are listed."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from reasoner.kg import Dataset
from reasoner.kg.constraints.checking import Checker
from reasoner.kg.constraints.constraint import Constraint, bans, say_the_same
from reasoner.kg.constraints.facts import Facts
from reasoner.kg.constraints.mining.selection import find_constraints, numbered
from reasoner.kg.constraints.own import counted
from reasoner.kg.data.vocabulary import Triple
from reasoner.logic.terms import Clause
from reasoner.run.decisions import ADDED, VETOED, Decisions

_EXAMPLES = 3


@dataclass(frozen=True)
class LearnedConstraint:
    text: str  # in plain words
    clause: Clause  # whose answers are the exceptions
    kind: str
    cases: int
    exceptions: int
    examples: tuple[tuple[Triple, ...], ...]  # for each of the first exceptions, its facts

    def __str__(self) -> str:
        return str(self.clause)


def constraints_of(dataset: Dataset, decisions: Decisions) -> list[Constraint]:
    """A person's own come first. Each has a head of its own, so that all are one program."""
    own = []
    if clauses := decisions.clauses(ADDED):
        facts = Facts(dataset.vocabulary, dataset.shown.graph)
        own = [counted(clause, facts) for clause in clauses]
    vetoes = decisions.clauses(VETOED)
    kept = (
        each
        for each in find_constraints(dataset)
        if not any(say_the_same(each.clause, clause) for clause in clauses)
        and not any(bans(veto, each.clause) for veto in vetoes)
    )
    return numbered([*own, *kept])


def listed(checker: Checker, is_recounted: bool) -> Iterator[LearnedConstraint]:
    """If `is_recounted`, the exceptions are those of the checker's facts, not the learned ones."""
    labels = checker.facts.vocabulary.labels
    for index, each in enumerate(checker.constraints):
        wanted = None if is_recounted else min(_EXAMPLES, each.exceptions)
        found = [facts for _, facts in islice(checker.exceptions(index), wanted)]
        examples = tuple(tuple(map(checker.facts.shown, own)) for own in found[:_EXAMPLES])
        number = len(found) if is_recounted else each.exceptions
        text = each.text(labels)
        yield LearnedConstraint(text, each.clause, each.kind, each.cases, number, examples)
