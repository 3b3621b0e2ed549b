"""The slips that people make, each undone: a typo, a wrong unit or century, a reversed link."""

from collections.abc import Iterator

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from reasoner.kg.constraints.checking import Checker
from reasoner.kg.constraints.facts import Fact, Facts
from reasoner.kg.data.arcs import Y, arc_of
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
    names, graph, found = facts.vocabulary, facts.graph, dict[Fact, Fact]()
    label = names.labels.entities.label
    for relation, name in enumerate(names.relations):
        pairs, counts = graph.pairs(relation), graph.adjacency(arc_of(relation, Y)).degree
        if not 0 < len(lone := pairs[graph.degrees[pairs[:, 1]] == 1]) <= len(pairs) / 4:
            continue
        order = np.argsort(-counts.values, kind="stable")[:_MAX_NAMES]
        common = (names.entities[e] for e in counts.space.ids[order[counts.values[order] > 1]])
        spellings = {label(tail): tail for tail in common}
        if _are_codes(others := list(spellings)):
            continue
        folded = {other.casefold(): other for other in reversed(others)}
        for head, tail in ((names.entities[h], names.entities[t]) for h, t in lone.tolist()):
            if near := folded.get(label(tail).casefold()) or _nearest(label(tail), others):
                found[head, name, tail] = head, name, spellings[near]
    return found


def _are_codes(spellings: list[str]) -> bool:
    """Among names such as `Q41` and `Q42`, looking alike means nothing."""
    sample = range(0, len(spellings), 1 + len(spellings) // 30)
    alike = sum(bool(_nearest(spellings[n], spellings[:n] + spellings[n + 1 :])) for n in sample)
    return alike > len(sample) / 3


def _nearest(name: str, others: list[str]) -> str | None:
    """One slip of a finger away, or else two if it is long. Of several, the first.

    A slip is a letter added, lost or changed, or two that are swapped.
    """
    slips = (len(name) > 2) + (len(name) >= _LONG)
    found = process.extractOne(name, others, scorer=OSA.distance, score_cutoff=slips)
    return found[0] if found else None
