"""Reads the rules that a user brings, to be weighed with the learned ones or to be banned."""

from collections.abc import Callable, Iterator
from pathlib import Path

from reasoner.errors import InputError
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.files.anyburl import anyburl_rules
from reasoner.kg.rules.clauses import from_clause
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.trait_rule import AnyRule, TraitRule
from reasoner.logic.parser import parse_source
from reasoner.logic.terms import DIFFERENT, EQUAL, Clause, Var, variables
from reasoner.runtime.text import read_text


def read_rules(path: str | Path, vocabulary: Vocabulary) -> list[Rule | TraitRule]:
    """A user's own clauses; or AnyBURL's rules, if the file starts with a digit."""
    return [rule for _, rule in placed_rules(path, vocabulary)]


def placed_rules(
    path: str | Path,
    vocabulary: Vocabulary,
    with_ids: Callable[[Clause, str], Clause] = lambda clause, place: clause,
    strict: bool = False,
) -> Iterator[tuple[str, AnyRule]]:
    """Each rule after its place. `with_ids` renames what a clause calls by another name.

    If `strict`, a rule of AnyBURL's that does not suit the graph is an error too.
    """
    text = read_text(path := Path(path).expanduser())
    if text.lstrip()[:1].isdigit():
        found = anyburl_rules(text, vocabulary, str(path), strict)
        yield from ((place, rule) for rule, (place, _) in found.items())
        return
    source = parse_source(text, str(path), numerals_as_names=True)
    if not source.clauses:
        raise InputError(f"{path}: holds no rule")
    for index, clause in enumerate(source.clauses):
        place = source.tokens.place(source.starts[index]) if index in source.starts else str(path)
        if not variables([clause.head]):
            raise InputError(f"{place}: {clause} has no variable in its head, so it is no rule")
        if any(atom.predicate in (EQUAL, DIFFERENT) for atom in clause.body):
            raise InputError(f"{place}: a rule to weigh cannot use {EQUAL} or {DIFFERENT}")
        for variable in variables([clause.head, *clause.body]):
            check_not_a_name(variable, vocabulary, place)
        yield place, from_clause(with_ids(clause, place), vocabulary, place)


def check_not_a_name(variable: Var, vocabulary: Vocabulary, place: str) -> None:
    """Refuses `Paris` where the graph has an entity of that name. One letter is a variable."""
    if len(variable.name) > 1 and variable.name in vocabulary.entity_ids:
        raise InputError(
            f"{place}: {variable.name} is a variable here; write '{variable.name}' for the entity"
        )
