"""The answers to a ranked query, by name, with each atom's evidence."""

from collections.abc import Callable
from dataclasses import dataclass

from reasoner.kg.data.vocabulary import Triple, Vocabulary
from reasoner.kg.prediction.explanation import Reason
from reasoner.kg.prediction.ranked.cases import Found
from reasoner.kg.prediction.ranked.query import Query
from reasoner.kg.rules.value_tests import as_term
from reasoner.logic.terms import AND, Atom, Term, Var, mapped


@dataclass(frozen=True)
class Premise:
    """One atom of an answer's best binding."""

    atom: str  # as Prolog, with its negation
    fact: Triple | None  # None for an inequality, and for a test of values
    negated: bool
    probability: float | None  # that the atom holds; if it is negated, that its fact does not
    known: bool  # whether the fact is in the graph
    predicted: str | None  # if it is not: `head` or `tail`, the end that its query asked for
    because: tuple[Reason, ...]  # what speaks for a fact that is not


@dataclass(frozen=True)
class Answer:
    bindings: dict[str, str]  # an entity or a value for each variable that does not start with `_`
    probability: float | None  # the product over its distinct facts; None without a calibration
    known: bool  # whether the known facts give it, if a missing fact is taken as false
    because: tuple[Premise, ...]
    exact: bool  # False if the search was cut or guessed, and may have missed something better


def ranked_answers(
    found: Found,
    query: Query,
    names: Vocabulary,
    reasons: Callable[[Triple, int], tuple[Reason, ...]],
    is_calibrated: bool,
) -> list[Answer]:
    rows, answers = found.rows, []
    for row in range(rows.size):
        entities = {node: names.entities[column[row]] for node, column in rows.entities.items()}
        values: dict[Var, Term] = {variable: entities[n] for variable, n in query.nodes.items()}
        shown = {name: entities[node] for name, node in query.asked.items()}
        for link, holders in query.holders.items():
            assert link.test
            found_rows = link.test.witnesses(
                names.values, *(rows.entities[e][row] for e in link.ends)
            )
            for holder, at in zip(holders, found_rows, strict=True):
                if isinstance(holder, Var):
                    values[holder] = as_term(value := names.value_fact(at)[2])
                    shown |= {holder.name: value} if holder.name in shown else {}
        premises = []
        for goal, link, chances, known in zip(
            query.goals, query.links, found.factors, found.known, strict=True
        ):
            head, tail = (entities[end] for end in link.ends)
            fact = None if link.relation is None else (head, names.relations[link.relation], tail)
            predicted = None if known[row] else fact
            atom = _bound(goal, values)
            chance = float(chances[row]) if is_calibrated or not predicted else None
            because = reasons(predicted, found.given[link]) if predicted else ()
            end = ("tail", "head")[found.given[link]] if predicted else None
            premises.append(
                Premise(
                    atom,
                    fact,
                    link.negated and not link.test,
                    chance,
                    bool(known[row]),
                    end,
                    because,
                )
            )
        is_judged = all(each.probability is not None for each in premises)
        answers.append(
            Answer(
                shown,
                float(rows.probabilities[row]) if is_judged else None,
                bool(rows.known[row]),
                tuple(premises),
                bool(found.is_exact or (rows.known[row] and rows.probabilities[row] == 1)),
            )
        )
    return answers


def _bound(goal: Atom, values: dict[Var, Term]) -> str:
    """A test of values is several goals."""
    goal = mapped(goal, lambda term: values[term] if isinstance(term, Var) else term)
    return ", ".join(map(str, goal.args if goal.predicate == AND else [goal]))
