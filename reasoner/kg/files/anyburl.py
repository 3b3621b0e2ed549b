"""Rule files in AnyBURL's format: two counts, a confidence and a rule, separated by tabs."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from string import ascii_uppercase

from reasoner.errors import InputError
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.rules.clauses import from_clause, to_clause
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.kg.rules.trait_rule import TraitRule
from reasoner.logic.terms import Atom, Clause, Term, Var

Reader = Callable[[], Clause]  # It raises InputError for a name that the graph lacks.

_ITSELF = "me_myself_i"  # stands for the atom's other argument
_VARIABLES = frozenset(ascii_uppercase)

_log = logging.getLogger(__name__)


def parse_anyburl(text: str, vocabulary: Vocabulary, name: str) -> dict[Rule | TraitRule, float]:
    """Each rule with the confidence that the file gives it."""
    lines = anyburl_lines(text, vocabulary, name)
    found = usable_rules({place: read for place, (read, _) in lines.items()}, vocabulary)
    return {rule: lines[place][1] for rule, place in found.items()}


def anyburl_lines(text: str, vocabulary: Vocabulary, name: str) -> dict[str, tuple[Reader, float]]:
    """By place, how to read each rule, and its confidence."""

    def term(name: str, other: str) -> Term | None:
        name = other if name == _ITSELF else name
        return Var(name) if name in _VARIABLES else name if name in vocabulary.entity_ids else None

    def relation(name: str) -> str | None:
        return name if name in vocabulary.relation_ids else None

    def read(texts: list[str], place: str) -> Clause:
        head, *body = (unquoted_atom(each, relation, term, place) for each in texts)
        return Clause(head, tuple(body))

    lines: dict[str, tuple[Reader, float]] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            texts, confidence = _parse(line.strip(), place := f"{name}:{number}")
            lines[place] = partial(read, texts, place), confidence
    return lines


def usable_rules(
    readers: Mapping[str, Reader], vocabulary: Vocabulary, strict: bool = False
) -> dict[Rule | TraitRule, str]:
    """Another learner's rules, each with its place.

    Unless `strict`, a rule of a form that gridhorn lacks, or with a name that the graph lacks, is
    left out with a warning.
    """
    rules, left_out = {}, []
    for place, read in readers.items():
        try:
            rules[from_clause(read(), vocabulary, place)] = place
        except InputError as error:
            left_out.append(str(error))
    if left_out and (strict or not rules):
        raise InputError(left_out[0])
    if left_out:
        _log.warning("warning: %d rules are left out, such as %s", len(left_out), left_out[0])
    return rules


def _parse(line: str, place: str) -> tuple[list[str], float]:
    """The text of each atom, the head first, and the confidence."""
    try:
        _, _, figure, rule = line.split(maxsplit=3)
        head, body = f"{rule} ".split(" <= ")
        if not math.isfinite(confidence := float(figure)):
            raise ValueError
    except ValueError:
        raise InputError(
            f"{place}: expected two counts, a confidence and a rule such as h(X,Y) <= b(Y,X)"
        ) from None
    texts = body.strip().replace("), ", ")\n").split("\n") if body.strip() else []
    return [head, *texts], confidence


def unquoted_atom(
    text: str,
    relation: Callable[[str], str | None],
    term: Callable[[str, str], Term | None],
    place: str,
) -> Atom:
    """Names may hold commas and brackets, so only the graph can tell them.

    `relation` and `term` give None for an unknown name. `term` also gets the other argument.
    """
    readings = [
        Atom(name, (a, b))
        for start, arguments in _splits(text, "(")
        if (name := relation(start)) and arguments.endswith(")")
        for first, second in _splits(arguments[:-1], ",")
        if (a := term(first, second)) and (b := term(second, first))
    ]
    if len(readings) != 1:
        cause = "can be read in two ways" if readings else "is not an atom over the graph's names"
        raise InputError(f"{place}: {text} {cause}")
    return readings[0]


def _splits(text: str, mark: str) -> Iterator[tuple[str, str]]:
    return ((text[:at], text[at + 1 :]) for at, found in enumerate(text) if found == mark)


def export_anyburl(rules: RuleSet) -> Iterator[str]:
    """A line for each path and each rule with a constant, with held-out counts."""
    unspelled, against = 0, 0
    for each in rules:
        head, body = clause = to_clause(each.rule, rules.vocabulary)
        chain = _chain(clause) if each.rule.shape == "constant" else body
        if each.rule.shape not in ("linear", "constant") or chain is None or not _can_spell(clause):
            unspelled += 1
        elif min(each.weights) < 0 or (not any(each.weights) and min(each.grounding_weights) < 0):
            against += 1
        else:
            counts, text = each.counts.held_out, ", ".join(map(_spell, chain))
            figures = f"{counts.body_size}\t{counts.support}\t{counts.confidence}"
            yield f"{figures}\t{_spell(head)} <= {text}"
    _log.warning(
        "left out %d of %d rules: %d that the format cannot express, and %d of negative weight",
        *(unspelled + against, len(rules), unspelled, against),
    )
    _log.warning(
        "note: the counts let two variables stand for one entity. AnyBURL keeps them distinct, so"
        " it may apply a rule to fewer pairs. It also ranks by confidence, without our weights"
    )


def _chain(clause: Clause) -> tuple[Atom, ...] | None:
    """The body from the head's variable on, with variables from A on; None if it is no chain."""
    at = next(term for term in clause.head.args if isinstance(term, Var))
    names: dict[Term, Term] = {at: at}
    left, chain = list(clause.body), list[Atom]()
    while left:
        onward = [atom for atom in left if at in atom.args]
        if len(onward) != 1 or onward[0].args == (at, at):
            return None
        left.remove(atom := onward[0])
        end = atom.args[1 - atom.args.index(at)]
        if isinstance(end, Var):
            names[at := end] = Var(ascii_uppercase[len(chain)])
        elif left:
            return None
        chain.append(Atom(atom.predicate, tuple(names.get(term, term) for term in atom.args)))
    return tuple(chain)


def _can_spell(clause: Clause) -> bool:
    atoms = [clause.head, *clause.body]
    entities = {term for atom in atoms for term in atom.args if isinstance(term, str)}
    names = entities | {atom.predicate for atom in atoms}
    is_constant = (len(name) > 1 and name != _ITSELF for name in entities)  # to AnyBURL
    return all(is_constant) and all([name] == name.split() for name in names)


def _spell(atom: Atom) -> str:
    names = (term.name if isinstance(term, Var) else term for term in atom.args)
    return f"{atom.predicate}({','.join(map(str, names))})"
