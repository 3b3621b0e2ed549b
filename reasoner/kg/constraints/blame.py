"""One wrong fact breaks constraints for many others. It is blamed where a change mends most."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import islice, permutations
from typing import NamedTuple

from reasoner.kg.constraints import slips
from reasoner.kg.constraints.checking import Breach, Checker
from reasoner.kg.constraints.constraint import ALWAYS
from reasoner.kg.constraints.facts import End, Fact
from reasoner.kg.constraints.mining.counted import Counted

_GUESS = 1.0  # nats that a change pays if no constraint asks for the fact that it puts in
_TYPO = 5.0  # nats against a name that nothing else has, and that is one slip from a common one
_PLAINER = 2.0  # nats by which a repair must be plainer than what it replaces
_PROPOSALS = 4  # from breaches, that are tried for a fact
_RUNNER_UP = 3  # times its distance from the fact that was blamed, which another's score loses


class Scene(NamedTuple):
    """Of one breach that a fact is in."""

    others: Sequence[Fact] = ()
    lacking: Fact | None = None  # that would mend it too, with no known fact in its way


class Blame(NamedTuple):
    score: float  # nats by which the change mends more than it breaks, plus the fact's doubt
    mends: bool  # whether it does mend more
    repair: Fact | None  # to take the fact's place
    broken: tuple[int, ...]  # the constraints that the change mends
    is_typo: bool
    beside: Mapping[int, Scene]  # by constraint
    is_runner_up: bool = False  # whether another's change mends the same, and is likelier


def blame(
    checker: Checker, accused: "Accused", doubt: Callable[[Fact], float], spared: Collection[Fact]
) -> dict[Fact, Blame]:
    """Facts are blamed one by one, each with the changes before it made.

    `doubt` is what other evidence says against a known fact, or against any value. A fact whose
    breaches another's change mends keeps a score, which is high if the choice was close.
    """
    facts, (proposals, parties, beside, typos) = checker.facts, accused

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
        return Blame(gain + doubt(fact), gain > 0, repair, tuple(mended), is_typo, beside[fact])

    def best(fact: Fact) -> Blame:
        proposed = (repair for repair, _ in proposals[fact].most_common(_PROPOSALS))
        options = [judged(fact, repair, 0) for repair in proposed if repair not in facts]
        guesses = (repair for repair in slips.undone(fact, facts) if repair not in facts)
        if not isinstance(fact[2], str):
            if slips.is_near_miss(fact, checker):  # How odd it is then says nothing of its error.
                return max([*options, _less(judged(fact, None, _GUESS), doubt(fact))], key=_score)
            guesses = (r for r in guesses if doubt(r) < doubt(fact) - _PLAINER)
        options += [judged(fact, repair, _GUESS) for repair in (*guesses, None)]
        return max(options, key=_score)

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
            first[fact] = _less(own, _GUESS + _RUNNER_UP * lead)._replace(is_runner_up=True)
    kept = (f for f, own in first.items() if own.mends or parties[f] & blamed.keys())
    together = Counter(pair for each in blamed.values() for pair in permutations(each.broken, 2))
    final = {fact: blamed.get(fact, first[fact]) for fact in kept}
    return {
        fact: _less(own, _counted_twice(own, together, checker) + _as_gap(own, checker))
        for fact, own in final.items()
    }


def _less(found: Blame, nats: float) -> Blame:
    return found._replace(score=found.score - nats)


def _score(found: Blame) -> float:
    return found.score


def _counted_twice(found: Blame, together: Counter[tuple[int, int]], checker: Checker) -> float:
    """A constraint whose exceptions mostly break a weightier one too adds little surprise."""
    order = sorted(found.broken, key=lambda index: -checker.constraints[index].weight)
    excess = 0.0
    for first, index in ((order[0], index) for index in order[1:]):
        others, exceptions = together[first, index] - 1, checker.constraints[first].exceptions
        if others > 0:
            surprise = math.log(max(exceptions / others, 1))
            excess += max(checker.constraints[index].weight - surprise, 0)
    return excess


def _as_gap(found: Blame, checker: Checker) -> float:
    """Where a missing fact would explain a breach as well, half of its surprise goes to that."""
    is_open = (index for index in found.broken if found.beside.get(index, Scene()).lacking)
    return checker.weight(Counter(is_open)) / 2


def _without_gaps(checker: Checker, data: Counted, breaches: list[Breach]) -> list[Breach]:
    """An entity that several facts take for a type, and that has no other, just lacks a fact."""
    witnesses = defaultdict[End, set[Fact]](set)
    for each in breaches:
        for end in each.wanting:
            witnesses[end] |= each.facts

    def is_gap(each: Breach) -> bool:
        is_own_type = checker.gap(each.constraint) is not None
        return bool(each.wanting) and all(
            len(witnesses[end]) > 1 and (is_own_type or data.kind_of(str(end)) is None)
            for end in each.wanting
        )

    return [each for each in breaches if not is_gap(each)]


class Accused(NamedTuple):
    """For each fact with a part in a breach."""

    proposals: dict[Fact, Counter[Fact]]  # what might replace it
    parties: dict[Fact, set[Fact]]  # the facts of all its breaches
    beside: dict[Fact, dict[int, Scene]]  # by constraint, its first breach
    typos: dict[Fact, Fact]  # each with what was meant


def accused(checker: Checker, data: Counted, most: int | None) -> Accused:
    """Of the breaches, the `most` surprising ones."""
    order = sorted(enumerate(checker.constraints), key=lambda pair: -pair[1].weight)
    each = (breach for index, _ in order for breach in checker.breaches(index))
    breaches = sorted(dict.fromkeys(islice(each, most)), key=lambda own: own.constraint)
    typos = dict(islice(slips.typos(checker.facts).items(), most))
    found = Accused(defaultdict(Counter), defaultdict(set), defaultdict(dict), typos)
    for index, own, lacking, _ in _without_gaps(checker, data, breaches):
        in_the_way = checker.conflicts(lacking) if lacking else []
        for fact in (every := sorted({*own, *in_the_way}, key=str)):
            is_replaced = lacking and (fact in in_the_way or fact[:2] == lacking[:2])
            found.proposals[fact].update(_listed(lacking if is_replaced else None))
            found.parties[fact].update(every)
            others = [other for other in every if other != fact]
            is_open = not in_the_way and checker.constraints[index].form == ALWAYS
            found.beside[fact].setdefault(index, Scene(others, lacking if is_open else None))
    for fact, meant in typos.items():
        found.proposals[fact][meant] += 1
    return found


def _listed(fact: Fact | None) -> list[Fact]:
    return [] if fact is None else [fact]
