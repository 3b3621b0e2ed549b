"""What a run knows beside its rules, and how that bears on the facts that it proposes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reasoner.kg.constraints.blame import Blame
from reasoner.kg.constraints.checking import Checker
from reasoner.kg.constraints.constraint import Constraint
from reasoner.kg.constraints.facts import Fact
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.prediction.answers import Prediction
from reasoner.kg.prediction.explanation import Reason


class Curation(NamedTuple):
    constraints: Callable[[], Sequence[Constraint]]  # Only some questions wait for them.
    confirmed: Collection[Triple] = ()  # never suspect, and never replaced
    rejected: Collection[Triple] = ()  # never proposed
    is_typed: bool = True  # whether an entity of the wrong type is no answer


@dataclass(frozen=True)
class Missing(Prediction):
    replaces: Triple | None = None  # the known fact that cannot stand beside it
    replaced_because: tuple[Reason, ...] = ()  # what speaks for that one
    rests_on: tuple[Triple, ...] = ()  # the suspect facts among its evidence


def admitted(
    found: Prediction,
    checker: Checker,
    confirmed: Collection[Fact],
    belief: Callable[[Triple], float],
) -> Missing | None:
    """None if it breaks a constraint, unless it is likelier than the one fact in its way."""
    rivals = checker.conflicts(found.fact)
    if len(rivals) > 1 or any(rival in confirmed for rival in rivals):
        return None
    replaced = checker.facts.shown(rivals[0]) if rivals else None
    if checker.forbids(found.fact, rivals):
        return None
    if replaced and belief(replaced) >= (found.probability or belief(found.fact)):
        return None
    return Missing(found.fact, found.score, found.probability, False, replaces=replaced)


def suspect_evidence(
    found: Missing, checker: Checker, blamed: dict[Fact, Blame]
) -> tuple[Triple, ...]:
    """A fact is not among them if it is suspect only because the new one is missing."""
    reasons = (reason for reason in found.because if reason.contribution > 0)
    mended = checker.effect([], [found.fact]).mended
    verdicts = {f: blamed.get(checker.facts.read(f)) for each in reasons for f in each.facts}
    return tuple(
        fact
        for fact, own in verdicts.items()
        if own and own.mends and own.score > 0 and (own.is_typo or {*own.broken} - {*mended})
    )
