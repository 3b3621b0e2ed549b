"""The slips that people make, each undone: a typo, a wrong unit or century, a reversed link."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import takewhile

from reasoner.kg.constraints.checking import Checker
from reasoner.kg.constraints.facts import Fact, Facts
from reasoner.kg.data.values import as_date, shown

_MAX_NAMES = 2000  # that a name is compared with
_LONG = 10  # letters, from which two slips still leave a name its own


def undone(fact: Fact, facts: Facts) -> Iterator[Fact]:
    """What may have been meant, the likeliest first."""
    (head, name, tail), values = fact, facts.vocabulary.values
    if isinstance(tail, str):
        yield tail, name, head
    elif not values.attributes[values.ids[name]].is_date:
        yield from ((head, name, float(f"{tail * 10.0**n:.12g}")) for n in (-3, 3, -6, -2, 2))
    else:
        year, _, rest = str(shown(tail, True)).partition("-")
        for centuries in sorted(range(-10, 11), key=abs)[1:]:
            if (date := as_date(f"{int(year) + 100 * centuries:04}-{rest}")) is not None:
                yield head, name, date


def is_near_miss(fact: Fact, checker: Checker) -> bool:
    """Whether half of a number would mend all that it breaks, so that its unit is not to blame."""
    values = checker.facts.vocabulary.values
    half = fact[0], fact[1], float(fact[2]) / 2
    if values.attributes[values.ids[fact[1]]].is_date or half in checker.facts:
        return False
    return checker.effect([fact], [half]).mended >= checker.effect([fact], []).mended


def typos(facts: Facts) -> dict[Fact, Fact]:
    """Facts whose tail nothing else has, and looks like one that many have; each with that one."""
    names, found = facts.vocabulary, dict[Fact, Fact]()
    pairs = {name: list(facts.pairs(name)) for name in names.relations}
    uses = Counter(end for own in pairs.values() for pair in own for end in pair)
    for name, own in pairs.items():
        counts = Counter(str(tail) for _, tail in own)
        lone = {tail for tail in counts if uses[tail] == 1}
        common = [tail for tail, number in counts.most_common(_MAX_NAMES) if number > 1]
        spellings = {names.labels.entities.label(tail): tail for tail in common}
        if not lone or len(lone) > len(own) / 4 or _are_codes(list(spellings)):
            continue
        for head, tail in own:
            if tail in lone and (
                near := _nearest(names.labels.entities.label(str(tail)), spellings)
            ):
                found[str(head), name, tail] = str(head), name, spellings[near]
    return found


def _are_codes(spellings: list[str]) -> bool:
    """Among names such as `Q41` and `Q42`, looking alike means nothing."""
    sample = spellings[:: 1 + len(spellings) // 30]
    alike = sum(bool(_nearest(name, [s for s in spellings if s != name])) for name in sample)
    return alike > len(sample) / 3


def _nearest(name: str, others: Collection[str]) -> str | None:
    """One slip of a finger away, or else two if it is long. Of several, the first."""
    for slips in range(1, 2 + (len(name) >= _LONG)):
        for other in others:
            if name.casefold() == other.casefold() or (
                len(name) > 2 and _is_within(name, other, slips)
            ):
                return other
    return None


def _is_within(a: str, b: str, slips: int) -> bool:
    """A slip is a letter added, lost or changed, or two that are swapped."""
    if a == b or not slips or abs(len(a) - len(b)) > slips:
        return a == b
    start = len(list(takewhile(bool, map(str.__eq__, a, b))))
    a, b = a[start:], b[start:]
    rests = [(a[1:], b[1:]), (a[1:], b), (a, b[1:]), *[(a[2:], b[2:])] * (a[:2] == b[1::-1])]
    return any(_is_within(*rest, slips - 1) for rest in rests)
