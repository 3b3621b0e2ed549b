"""Results in the words that a terminal, a report and a notebook all use."""

from collections.abc import Sequence

from reasoner.kg import Answer, Duplicate, Prediction, Reason
from reasoner.kg.constraints.constraint import DEPENDENCY
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.prediction.audit import Violation
from reasoner.kg.prediction.contributions import NETWORK
from reasoner.kg.prediction.ranked.results import Premise
from reasoner.logic.labels import Labels
from reasoner.logic.parser import parse_query
from reasoner.logic.terms import format_term
from reasoner.run.constraints import LearnedConstraint
from reasoner.runtime.wording import confidence, counted


def headline(reason: Reason, labels: Labels) -> str:
    if reason.rule is None:
        return f"{reason.name}: {reason.note}"
    return labels.rule(reason.rule)


def evidence(reason: Reason, labels: Labels) -> str:
    facts, said = labels.facts(reason.facts), figures(reason)
    if reason.confidence is None:
        return said or (
            facts and f"{'most of all from' if reason.name == NETWORK else 'such as by'} {facts}"
        )
    return said + (facts and f": {facts}")


def figures(reason: Reason) -> str:
    """Of a rule."""
    if reason.confidence is None:
        return (reason.rule and reason.note) or ""
    parts = [f"confidence {confidence(reason.confidence)}", f"support {reason.support:,}"]
    if others := (reason.rules or 1) - 1:
        parts.append(f"with {counted(others, 'more rule')}")
    if reason.groundings != 1:
        parts.append(f"in one of {reason.groundings:,} ways")
    return ", ".join(parts)


def since(prediction: Prediction, labels: Labels) -> str:
    """The facts of its first reason, if that is a rule in its favour."""
    for reason in prediction.because[:1]:
        if reason.rule and reason.facts and reason.contribution > 0:
            return f"since {labels.facts(reason.facts)}"
    return ""


def alternative(prediction: Prediction, labels: Labels) -> str:
    """To a suspect fact."""
    fact = labels.facts([prediction.fact])
    if prediction.known:
        return f"{fact}, already known"
    parts = fact, chance(prediction.probability), since(prediction, labels)
    return ", ".join(filter(None, parts))


def record(each: LearnedConstraint | Violation) -> str:
    """How well a constraint holds."""
    if each.kind == DEPENDENCY and each.exceptions:  # Its cases are keys, each with many rows.
        return f"{counted(each.cases, 'group')}, {each.exceptions:,} with an exception"
    exceptions = counted(each.exceptions, "exception") if each.exceptions else "no exception"
    return f"{counted(each.cases, 'case')}, {exceptions}"


def pair(each: Duplicate, labels: Labels) -> str:
    return " and ".join(format_term(labels.term(name)) for name in each.entities)


def chance(probability: float | None) -> str:
    return "" if probability is None else f"probability {confidence(probability)}"


def example(facts: Sequence[Triple], labels: Labels) -> str:
    """Of a rule."""
    return ", since ".join(labels.facts(part) for part in (facts[:1], facts[1:]) if part)


def bindings(answer: Answer, labels: Labels) -> str:
    pairs = answer.bindings.items()
    return ", ".join(f"{name} = {format_term(labels.term(e))}" for name, e in pairs) or "true"


def verdict(each: Answer | Premise) -> str:
    is_certain = each.probability == 1
    parts = ["known" * each.known, "" if is_certain else chance(each.probability)]
    return ", ".join(filter(None, parts)) or "predicted"


def premise(each: Premise, labels: Labels) -> str:
    """One atom of an answer, and how it holds."""
    if not each.fact:
        said = "holds"
    elif not each.negated:
        said = verdict(each)
    else:
        said = "not a known fact" + f"; {verdict(each)} that it is false" * bool(each.probability)
    return f"{', '.join(map(labels.text, parse_query(each.atom)))}  {said}"
