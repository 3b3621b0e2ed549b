"""A caller's own function as a source of candidates."""

from collections.abc import Callable, Iterable, Iterator

from reasoner.errors import InputError
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.mining.supply import Source, is_about
from reasoner.kg.rules.clauses import from_clause
from reasoner.kg.rules.rule import Rule
from reasoner.logic.parser import parse_clauses
from reasoner.logic.terms import Clause

# From a relation's name to rules with that head, from the most promising down.
RuleSource = Callable[[str], Iterable[str | Clause]]


def own_source(dataset: Dataset, origin: str, propose: RuleSource) -> Source:
    """`propose` is asked only for as many rules as are weighed."""
    names, seen, place = dataset.vocabulary, dataset.for_learning(), f"source {origin!r}"

    def rules(relation: str) -> Iterator[Rule]:
        for each in propose(relation):
            parsed = (
                parse_clauses(each, place, numerals_as_names=True)
                if isinstance(each, str)
                else [each]
            )
            for clause in parsed:
                if clause.head.predicate != relation:
                    raise InputError(f"{place}: was asked for {relation!r}, and gave {clause}")
                if is_about(seen.graph, rule := from_clause(clause, names, place)):
                    yield rule

    return list(map(rules, seen.vocabulary.relations))
