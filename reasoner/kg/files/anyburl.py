"""Rule files in AnyBURL's format: two counts, a confidence and a rule, separated by tabs."""

import logging
import math
import re
from collections.abc import Callable, Container, Iterator, Mapping
from functools import partial
from string import ascii_uppercase

from reasoner.errors import InputError
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.rules.clauses import from_clause, to_clause, veto_from_clause
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.logic.terms import DIFFERENT, Atom, Clause, Term, Var

Reader = Callable[[], Clause]  # It raises InputError for a name that the graph lacks.

RULE = re.compile(r"^ *[0-9]\S*\s+\S+\s+\S+\s+\S.*\) <=", re.MULTILINE)

_ITSELF = "me_myself_i"  # stands for the atom's other argument
_VARIABLE = re.compile(r"[A-Z]|\?[a-z]\d*")  # AnyBURL's, and AMIE's
_INEQUALITY = re.compile(
    rf"(?<![^\s,])({_VARIABLE.pattern}) ?!= ?({_VARIABLE.pattern})(?![^\s,]),? ?"
)

_log = logging.getLogger(__name__)


def parse_anyburl(text: str, vocabulary: Vocabulary, name: str) -> dict[Rule, float]:
    """Each rule with the confidence that the file gives it."""
    lines = anyburl_lines(text, vocabulary, name)
    found = usable_rules({place: read for place, (read, _) in lines.items()}, vocabulary)
    return {rule: lines[place][1] for rule, place in found.items()}


def anyburl_lines(text: str, vocabulary: Vocabulary, name: str) -> dict[str, tuple[Reader, float]]:
    """By place, how to read each rule, and its confidence.

    AMIE prints this format between the lines of its log, which are passed over.
    """

    def term(name: str, other: str) -> Term | None:
        name = other if name == _ITSELF else name
        return Var(name) if _VARIABLE.fullmatch(name) else known(name, vocabulary.entity_ids)

    def relation(name: str) -> str | None:
        return known(name, vocabulary.relation_ids)

    def read(texts: list[str], tests: list[Atom], place: str) -> Clause:
        head, *body = (unquoted_atom(each, relation, term, place) for each in texts)
        return Clause(head, (*body, *tests))

    lines: dict[str, tuple[Reader, float]] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if " <=" in line or re.match(r"\s*[0-9.]+(\t| +[0-9])", line):
            line, tests = split_inequalities(line)
            texts, confidence = _parse(line.strip(), place := f"{name}:{number}")
            lines[place] = partial(read, texts, tests, place), confidence
    return lines


def known(name: str, ids: Container[str]) -> str | None:
    """As the graph spells it. AMIE adds and removes angle brackets."""
    spellings = name, name.removeprefix("<").removesuffix(">"), f"<{name}>"
    return next((each for each in spellings if each in ids), None)


def split_inequalities(text: str) -> tuple[str, list[Atom]]:
    """The text without AMIE's tests such as `?a!=?b`, and those."""
    tests = [Atom(DIFFERENT, (Var(a), Var(b))) for a, b in _INEQUALITY.findall(text)]
    return (_INEQUALITY.sub("", text).rstrip(", ") if tests else text), tests


def usable_rules(
    readers: Mapping[str, Reader],
    vocabulary: Vocabulary,
    strict: bool = False,
    vetoes: bool = False,
) -> dict[Rule, str]:
    """Another learner's rules, each with its place.

    Unless `strict`, a rule of a form that gridhorn lacks, or with a name that the graph lacks, is
    left out with a warning. A rule to weigh loses its inequalities, which `vetoes` may not.
    """
    rules, left_out, widened = {}, [], []
    for place, read in readers.items():
        try:
            head, body = clause = read()
            if vetoes:
                rules[veto_from_clause(clause, vocabulary, place)] = place
                continue
            atoms = tuple(atom for atom in body if not atom.is_comparison)
            rules[from_clause(Clause(head, atoms), vocabulary, place)] = place
            widened += [place] * (atoms != body)
        except InputError as error:
            left_out.append(str(error))
    if left_out and (strict or not rules):
        raise InputError(left_out[0])
    if left_out:
        _log.warning("warning: %d rules are left out, such as %s", len(left_out), left_out[0])
    if widened:
        _log.warning(
            "warning: %d rules are counted and weighed without their != tests, such as %s",
            *(len(widened), widened[0]),
        )
    return rules


def _parse(line: str, place: str) -> tuple[list[str], float]:
    """The text of each atom, the head first, and the confidence."""
    try:
        _, _, figure, rule = line.split(maxsplit=3)
        head, body = f"{rule} ".split(" <= ")
        if not math.isfinite(confidence := float(figure.replace(",", "."))):  # in any locale
            raise ValueError
    except ValueError:
        raise InputError(
            f"{place}: expected two counts, a confidence and a rule such as h(X,Y) <= b(Y,X)"
        ) from None
    texts = re.split(r"(?<=\))(?:, | +(?=\S+\())", body.strip()) if body.strip() else []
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
        shape = "tested" if each.rule.tests else each.rule.shape
        chain = _chain(clause) if shape == "constant" else body
        if shape not in ("linear", "constant") or chain is None or not _can_spell(clause):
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
