"""One wrong fact breaks constraints for many innocent ones. The blame goes where a change mends most."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from typing import NamedTuple

from reasoner.kg.constraints import slips
from reasoner.kg.constraints.checking import Checker, Effect
from reasoner.kg.constraints.facts import Fact

_GUESS = 1.0  # nats that a change pays if it names no right fact
_TYPO = 5.0  # nats against a name that nothing else has, and that is one slip from a common one
_PROPOSALS = 4  # from breaches, that are tried for a fact


class Blame(NamedTuple):
    gain: float  # nats by which the change mends more than it breaks
    repair: Fact | None  # to take the fact's place
    broken: tuple[int, ...]  # the constraints that the change mends
    is_typo: bool = False


def blame(
    checker: Checker, doubt: Callable[[Fact], float], spared: Collection[Fact] = ()
) -> tuple[dict[Fact, Blame], set[Fact]]:
    """The facts to change, and those that had a part only in breaches which that mends.

    They are taken one by one, by their gain plus the `doubt` that other evidence casts on them.
    """
    facts, proposals = checker.facts, defaultdict[Fact, Counter[Fact]](Counter)
    for index in range(len(checker.constraints)):
        for _, own, lacking in checker.breaches(index):
            if checker.needs_any(index) and len(own) == 1 and _lacks_only(checker, index):
                continue
            others = checker.conflicts(lacking) if lacking else []
            for fact in sorted({*own, *others}, key=str):
                is_replaced = lacking and (fact in others or fact[:2] == lacking[:2])
                proposals[fact].update([lacking] if lacking and is_replaced else [])
    typos = slips.typos(facts)
    for fact, meant in typos.items():
        proposals[fact][meant] += 1

    def best(fact: Fact) -> Blame:
        proposed = [repair for repair, _ in proposals[fact].most_common(_PROPOSALS)]
        repairs = [r for r in (*proposed, *slips.undone(fact, facts)) if r not in facts]
        options = [_judged(checker, fact, r, typos.get(fact) == r, r in proposed) for r in repairs]
        return max([*options, _judged(checker, fact, None, False, False)], key=lambda b: b.gain)

    suspects = [fact for fact in proposals if fact not in spared]
    queue = [(-best(fact).gain - doubt(fact), n, fact) for n, fact in enumerate(suspects)]
    heapq.heapify(queue)
    blamed, cleared = dict[Fact, Blame](), set[Fact]()
    while queue:
        claim, number, fact = heapq.heappop(queue)
        if (found := best(fact)).gain <= 0:
            cleared.add(fact)
        elif (now := -found.gain - doubt(fact)) > claim:  # Another change has mended a part.
            heapq.heappush(queue, (now, number, fact))
        else:
            blamed[fact] = found
            facts.change([fact], _listed(found.repair))
    for fact, found in reversed(blamed.items()):
        facts.change(_listed(found.repair), [fact])
    return blamed, cleared


def _lacks_only(checker: Checker, index: int) -> bool:
    """Whether the constraint is about an entity, so that its breach is a gap and no wrong fact."""
    return len(checker.constraints[index].clause.head.args) == 1


def _judged(
    checker: Checker, fact: Fact, repair: Fact | None, is_typo: bool, is_proposed: bool
) -> Blame:
    effect = checker.effect([fact], _listed(repair))
    if repair is None:  # The right fact is unknown, so the gap that is left does not count.
        effect = Effect(effect.mended, _without_gaps(checker, effect.made))
    gain = checker.weight(effect.mended) - checker.weight(effect.made) + _TYPO * is_typo
    # A slip that is undone must do as well as a removal, and then wins.
    cost = 0 if is_proposed else _GUESS * (0.99 if repair else 1)
    return Blame(gain - cost, repair, tuple(effect.mended), is_typo)


def _without_gaps(checker: Checker, made: Counter[int]) -> Counter[int]:
    return Counter({index: n for index, n in made.items() if not checker.needs_any(index)})


def _listed(fact: Fact | None) -> list[Fact]:
    return [] if fact is None else [fact]
