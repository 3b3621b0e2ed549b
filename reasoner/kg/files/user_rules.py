"""Reads the rules that a user brings, to be weighed with the learned ones or to be banned."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from reasoner.errors import InputError
from reasoner.kg.constraints.constraint import is_constraint
from reasoner.kg.constraints.own import checked
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.files import amie, anyburl
from reasoner.kg.files.anyburl import Reader, anyburl_lines, usable_rules
from reasoner.kg.files.prolog import from_export
from reasoner.kg.rules.clauses import from_clause, veto_from_clause
from reasoner.kg.rules.rule import Rule
from reasoner.logic.parser import parse_source
from reasoner.logic.terms import Clause, variables
from reasoner.runtime.text import read_text


def read_rules(path: str | Path, vocabulary: Vocabulary) -> list[Rule]:
    """A user's own clauses, our Prolog export, or the output of AnyBURL or AMIE."""
    return [rule for _, rule in placed_rules(path, vocabulary)]


def placed_rules(
    path: str | Path,
    vocabulary: Vocabulary,
    strict: bool = False,
    vetoes: bool = False,
    constraints: dict[Clause, str] | None = None,
) -> Iterator[tuple[str, Rule]]:
    text = read_text(path := Path(path).expanduser())
    return rules_in(text, str(path), vocabulary, strict, vetoes, constraints)


def rules_in(
    text: str,
    path: str,
    vocabulary: Vocabulary,
    strict: bool = False,
    vetoes: bool = False,
    constraints: dict[Clause, str] | None = None,
) -> Iterator[tuple[str, Rule]]:
    """Each rule after its place. In clauses, a label may stand for its id.

    If `strict`, another learner's rule that does not suit the graph is an error too. If they are
    `vetoes`, so is one that would lose an atom or a test. `constraints` takes any such
    clauses, with their places.
    """
    readers: dict[str, Reader] = {}
    if anyburl.RULE.search(text) or (text.lstrip()[:1].isdigit() and not amie.RULE.search(text)):
        readers = {at: read for at, (read, _) in anyburl_lines(text, vocabulary, path).items()}
    else:
        for number, line in enumerate(text.split("\n") if "=>" in text else (), 1):
            if match := amie.RULE.match(line):
                place = f"{path}:{number}"
                readers[place] = partial(amie.amie_clause, match[1], match[2], vocabulary, place)
    if readers:
        if own := re.search(r"^[^%\n]*\) *:-", text, re.MULTILINE):
            number = text.count("\n", 0, own.start()) + 1
            raise InputError(
                f"{path}:{number}: a clause among another learner's rules needs a file of its own"
            )
        found = usable_rules(readers, vocabulary, strict, vetoes)
        yield from ((at, rule) for rule, at in found.items())
        return
    source = parse_source(text, path, numerals_as_names=True)
    is_export = ("predicts", 5) in source.directives.declared
    clauses = {
        index: from_export(clause)
        for index, clause in enumerate(source.clauses)
        if not (is_export and clause.head.predicate == "fact")
    }
    if not clauses:
        raise InputError(f"{path}: holds no rule")
    for index, clause in clauses.items():
        place = source.tokens.place(source.starts[index]) if index in source.starts else path
        if is_constraint(clause) and clause.head.predicate not in vocabulary.labels.relations:
            if constraints is None:
                raise InputError(f"{place}: is a constraint; add it to a run with launch.rules")
            constraints[checked(clause, vocabulary, place)] = place
            continue
        if not variables([clause.head]):
            raise InputError(f"{place}: {clause} has no variable in its head, so it is no rule")
        read = veto_from_clause if vetoes else from_clause
        yield place, read(vocabulary.labels.with_ids(clause, place), vocabulary, place)
