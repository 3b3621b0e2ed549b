"""Rule files in AnyBURL's format: two counts, a confidence and a rule, separated by tabs."""

import logging
import math
from collections.abc import Iterator
from string import ascii_uppercase

from reasoner.errors import InputError
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.rules.clauses import from_clause, to_clause
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.kg.rules.trait_rule import TraitRule
from reasoner.logic.terms import Atom, Clause, Term, Var

_ITSELF = "me_myself_i"  # stands for the atom's other argument
_VARIABLES = frozenset(ascii_uppercase)

_log = logging.getLogger(__name__)


def parse_anyburl(text: str, vocabulary: Vocabulary, name: str) -> dict[Rule | TraitRule, float]:
    """Each rule with the confidence that the file gives it."""
    found = anyburl_rules(text, vocabulary, name, strict=False)
    return {rule: confidence for rule, (_, confidence) in found.items()}


def anyburl_rules(
    text: str, vocabulary: Vocabulary, name: str, strict: bool
) -> dict[Rule | TraitRule, tuple[str, float]]:
    """Each rule with its place and its confidence.

    Unless `strict`, a rule of a form that gridhorn lacks, or with a name that the graph lacks, is
    left out with a warning.
    """
    rules, left_out = {}, []
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            place = f"{name}:{number}"
            atoms, confidence = _parse(line.strip(), place)
            try:
                head, *body = (_atom(atom, vocabulary, place) for atom in atoms)
                rules[from_clause(Clause(head, tuple(body)), vocabulary, place)] = place, confidence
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


def _atom(text: str, vocabulary: Vocabulary, place: str) -> Atom:
    """Names are not quoted, and may hold commas and brackets: only the graph can tell them."""

    def term(name: str, other: str) -> Term:
        name = other if name == _ITSELF else name
        return Var(name) if name in _VARIABLES else name

    def is_known(name: str) -> bool:
        return name in _VARIABLES or name == _ITSELF or name in vocabulary.entity_ids

    readings = [
        Atom(relation, (term(first, second), term(second, first)))
        for relation, arguments in _splits(text, "(")
        if relation in vocabulary.relation_ids and arguments.endswith(")")
        for first, second in _splits(arguments[:-1], ",")
        if is_known(first) and is_known(second)
    ]
    if len(readings) != 1:
        cause = "can be read in two ways" if readings else "is not an atom over the graph's names"
        raise InputError(f"{place}: {text} {cause}")
    return readings[0]


def _splits(text: str, mark: str) -> Iterator[tuple[str, str]]:
    return ((text[:at], text[at + 1 :]) for at, found in enumerate(text) if found == mark)


def export_anyburl(rules: RuleSet) -> Iterator[str]:
    """A line for each path and each rule with a constant, with held-out counts."""
    left_out = 0
    for each in rules:
        head, body = clause = to_clause(each.rule, rules.vocabulary)
        chain = _chain(clause) if each.rule.shape == "constant" else body
        if each.rule.shape in ("linear", "constant") and chain is not None and _can_spell(clause):
            counts, text = each.counts.held_out, ", ".join(map(_spell, chain))
            figures = f"{counts.body_size}\t{counts.support}\t{counts.confidence}"
            yield f"{figures}\t{_spell(head)} <= {text}"
        else:
            left_out += 1
    _log.warning("left out %d of %d rules, which the format cannot express", left_out, len(rules))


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
    return entities.isdisjoint({*_VARIABLES, _ITSELF}) and all([n] == n.split() for n in names)


def _spell(atom: Atom) -> str:
    names = (term.name if isinstance(term, Var) else term for term in atom.args)
    return f"{atom.predicate}({','.join(map(str, names))})"
