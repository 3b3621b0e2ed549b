"""One wrong fact breaks constraints for many others. It is blamed where a change mends most."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from typing import NamedTuple

from reasoner.kg.constraints import slips
from reasoner.kg.constraints.checking import Checker
from reasoner.kg.constraints.facts import Fact

_GUESS = 1.0  # nats that a change pays if no constraint asks for the fact that it puts in
_TYPO = 5.0  # nats against a name that nothing else has, and that is one slip from a common one
_PLAINER = 2.0  # nats by which a repair must be plainer than what it replaces
_PROPOSALS = 4  # from breaches, that are tried for a fact
_RUNNER_UP = 3  # times its distance from the fact that was blamed, which another's score loses


class Blame(NamedTuple):
    score: float  # nats by which the change mends more than it breaks, plus the fact's doubt
    mends: bool  # whether it does mend more
    repair: Fact | None  # to take the fact's place
    broken: tuple[int, ...]  # the constraints that the change mends
    is_typo: bool


def blame(
    checker: Checker, doubt: Callable[[Fact], float], spared: Collection[Fact] = ()
) -> dict[Fact, Blame]:
    """Facts are blamed one by one, each with the changes before it made.

    `doubt` is what other evidence says against a known fact, or against any value. A fact whose
    breaches another's change mends keeps a score, which is high if the choice was close.
    """
    facts, typos = checker.facts, slips.typos(checker.facts)
    proposals, parties = _proposals(checker)
    for fact, meant in typos.items():
        proposals[fact][meant] += 1

    def judged(fact: Fact, repair: Fact | None, cost: float) -> Blame:
        mended, made = checker.effect([fact], _listed(repair))
        filled = None, repair and repair[1]  # Only a fact of the wanted kind mends a gap.
        mended = Counter({i: n for i, n in mended.items() if checker.gap(i) in filled})
        if repair is None:  # The right fact is unknown, so no gap counts.
            made = Counter({i: n for i, n in made.items() if not checker.needs_any(i)})
        is_typo = repair is not None and typos.get(fact) == repair
        gain = checker.weight(mended) - checker.weight(made) + _TYPO * is_typo - cost
        if repair and not facts.heads(*repair[1:]) and len(facts.heads(*fact[1:])) > 1:
            gain -= _PLAINER * isinstance(repair[2], str)  # It gives up a usual tail for a new one.
        if repair and not isinstance(repair[2], str) and cost:
            gain -= doubt(repair) - _GUESS  # A guess at a value must be an ordinary one.
        return Blame(gain + doubt(fact), gain > 0, repair, tuple(mended), is_typo)

    def best(fact: Fact) -> Blame:
        proposed = (repair for repair, _ in proposals[fact].most_common(_PROPOSALS))
        options = [judged(fact, repair, 0) for repair in proposed if repair not in facts]
        guesses = (repair for repair in slips.undone(fact, facts) if repair not in facts)
        if not isinstance(fact[2], str):
            is_near = slips.is_near_miss(fact, checker)
            guesses = (r for r in guesses if not is_near and doubt(r) < doubt(fact) - _PLAINER)
        options += [judged(fact, repair, _GUESS) for repair in (*guesses, None)]
        return max(options, key=lambda each: each.score)

    first = {fact: best(fact) for fact in proposals if fact not in spared}
    queue = [(-each.score, n, fact) for n, (fact, each) in enumerate(first.items()) if each.mends]
    heapq.heapify(queue)
    blamed: dict[Fact, Blame] = {}
    while queue:
        claim, number, fact = heapq.heappop(queue)
        if (found := best(fact)).mends and found.score < -claim:  # A part has been mended.
            heapq.heappush(queue, (-found.score, number, fact))
        elif found.mends:
            blamed[fact] = found
            facts.change([fact], _listed(found.repair))
    for fact, found in reversed(blamed.items()):
        facts.change(_listed(found.repair), [fact])

    for fact, own in first.items():
        rivals = [
            first[other].score for other in parties[fact] if other in blamed and other in first
        ]
        if fact not in blamed and rivals:
            lead = max(max(rivals) - own.score, 0)
            first[fact] = own._replace(score=own.score - _GUESS - _RUNNER_UP * lead)
    return {
        f: blamed.get(f, own) for f, own in first.items() if own.mends or parties[f] & blamed.keys()
    }


def _proposals(checker: Checker) -> tuple[dict[Fact, Counter[Fact]], dict[Fact, set[Fact]]]:
    """For each fact with a part in a breach: what might replace it, and the other such facts."""
    proposals, parties = (
        defaultdict[Fact, Counter[Fact]](Counter),
        defaultdict[Fact, set[Fact]](set),
    )
    for index in range(len(checker.constraints)):
        for _, own, lacking in checker.breaches(index):
            in_the_way = checker.conflicts(lacking) if lacking else []
            for fact in sorted(every := {*own, *in_the_way}, key=str):
                is_replaced = lacking and (fact in in_the_way or fact[:2] == lacking[:2])
                proposals[fact].update(_listed(lacking if is_replaced else None))
                parties[fact] |= every
    return proposals, parties


def _listed(fact: Fact | None) -> list[Fact]:
    return [] if fact is None else [fact]
